//! A seeded generator of scans that look like terrain.
