//! Calls between Stipple nodes.
