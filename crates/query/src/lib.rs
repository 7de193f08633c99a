//! Filters, updates and pipelines over Stipple's column store.
