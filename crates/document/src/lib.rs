//! BSON for Stipple: views, order, keys and error codes.
