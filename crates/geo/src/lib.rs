//! Geohashes, distances and shapes.
