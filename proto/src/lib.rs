//! The messages that Stipple nodes exchange.
