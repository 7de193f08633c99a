//! Shards at work, through their protocol, on a simulated network and disk.

mod chaos;
mod cluster;
mod definitions;
mod migrations;
mod retries;
