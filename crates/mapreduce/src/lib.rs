//! Sandboxed JavaScript map-reduce for Stipple.
