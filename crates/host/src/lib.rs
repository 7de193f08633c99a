//! The clock, randomness, disk and threads that a Stipple node runs on.
