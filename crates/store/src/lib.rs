//! Stipple's column store.
