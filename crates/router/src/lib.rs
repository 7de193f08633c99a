//! Stipple's router: the MongoDB wire protocol over a sharded cluster.
