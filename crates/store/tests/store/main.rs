//! The store against independent oracles: the documents that went in, brute force, and a plain map.

mod backup;
mod batches;
mod blobs;
mod damage;
mod full_disk;
mod indexes;
mod merges;
mod model;
mod reindexing;
mod round_trip;
mod samples;
mod series;
mod sharding;
