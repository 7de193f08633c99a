//! The store against independent oracles: the documents that went in, brute force, and a plain map.

mod damage;
mod indexes;
mod model;
mod round_trip;
mod samples;
mod sharding;
