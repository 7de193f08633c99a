//! A client for Stipple, built on the official `mongodb` driver.
//!
//! The driver does the pooling, the retries and all of ordinary CRUD: reach it through [`Client::driver`] and
//! [`Collection::driver`]. This crate adds typed calls for what the driver has no method for: sharding, statistics by
//! shard, the `geoNear` and `mapReduce` commands, bulk loads of column batches, [`membership`] and [`backup`].
//!
//! ```no_run
//! use stipple_client::{Client, GeoNear, ShardKey};
//!
//! # async fn example() -> stipple_client::Result<()> {
//! let client = Client::connect("mongodb://127.0.0.1:27017").await?;
//! let points = client.collection("survey", "points");
//! points.shard(&ShardKey::hashed("_id")).await?;
//! points.create_2d_index("Loc", [-180.0, 180.0]).await?;
//! for neighbour in points.geo_near(&GeoNear::new([9.16, 47.76], 10)).await? {
//!     println!("{} at {}", neighbour.document, neighbour.distance);
//! }
//! # Ok(())
//! # }
//! ```

mod arrow;
pub mod backup;
mod bulk;
mod client;
mod collection;
mod error;
pub mod membership;
mod presplit;
mod queries;
mod read_columns;
mod resend;

pub use arrow_array;
pub use bson;
pub use bulk::Loaded;
pub use client::{BalancerStatus, Client, Shard};
pub use collection::{Collection, CollectionStats, Coordinates, Index2d, ShardKey, ShardStats};
pub use error::{Error, Result};
pub use mongodb;
pub use presplit::Expected;
pub use queries::{GeoNear, MapReduce, Neighbour, OutputMode, Reduced};
pub use stipple_document::columns::{Column, ColumnBatch, Columns};
