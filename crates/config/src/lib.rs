//! Stipple's config server: catalog, chunk maps and balancer.
