//! Copies a collection into another system.
