//! The messages that Stipple nodes exchange, generated from the `.proto` files beside this crate's manifest.

// Boxing the larger variants would cost an allocation on every request.
#![allow(clippy::large_enum_variant)]

include!(concat!(env!("OUT_DIR"), "/stipple.rs"));

pub mod cluster_time;
pub mod journal;
mod key_range;
