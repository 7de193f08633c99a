//! A Rust client for Stipple.
