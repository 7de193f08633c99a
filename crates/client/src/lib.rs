//! A client for Stipple, built on the official [`mongodb`] driver.
//!
//! The driver does the pooling, the retries, authentication and all of ordinary CRUD: reach it through
//! [`Client::driver`] and [`Collection::driver`]. This crate adds typed calls for what the driver has no method for.
//!
//! | To | Use |
//! | --- | --- |
//! | Shard and index | [`Collection::shard`], [`Collection::create_2d`], [`Collection::presplit`], [`Collection::stats`] |
//! | Load in bulk | [`Collection::load`], [`Collection::load_arrow`] |
//! | Read in bulk | [`Collection::read_columns`], [`Collection::read_arrow`] |
//! | Ask in a survey's units | [`Region`], [`Nearest`], [`Grid`], [`Collection::statistics`], [`Collection::thin`] |
//! | Ask anything else | [`GeoNear`], [`MapReduce`], [`Collection::aggregate`], [`Collection::count`] |
//! | Store and fetch files | [`Client::bucket`], [`files::Bucket`] |
//! | Manage | [`sources`], [`membership`], [`backup`] |
//!
//! A request with options is a builder, which is passed by reference to a call on a [`Collection`]. Results that may be
//! many come as a stream that borrows nothing, and dropping it frees its cursor. Every call needs a tokio runtime, and
//! fails with one [`Error`]. In the examples, `uri` is a connection string such as `mongodb://127.0.0.1:27017`.
//!
//! # Documents and nearest neighbours
//!
//! ```
//! use stipple_client::bson::doc;
//! use stipple_client::{Client, GeoNear, ShardKey};
//!
//! # stipple::scratch::run(async |uri| {
//! let cities = Client::connect(uri).await?.collection("atlas", "cities");
//! cities.create_2d_index("Loc", [-180.0, 180.0]).await?;
//! cities.shard(&ShardKey::spatial("Loc")).await?;
//! cities.driver().insert_one(doc! {"_id": "Lyon", "Loc": [4.84, 45.76]}).await?;
//! cities.driver().insert_one(doc! {"_id": "Oslo", "Loc": [10.75, 59.91]}).await?;
//!
//! let nearest = cities.geo_near(&GeoNear::new([2.35, 48.86], 1).spherical()).await?;
//! assert_eq!(nearest[0].document.get_str("_id")?, "Lyon");
//! # Ok(()) }).unwrap();
//! ```
//!
//! # Columns in, and a survey's questions
//!
//! ```
//! use futures_util::{TryStreamExt, stream};
//! use stipple_client::bson::doc;
//! use stipple_client::{Client, Column, Columns, Grid, Nearest, Region};
//!
//! # stipple::scratch::run(async |uri| {
//! let points = Client::connect(uri).await?.collection("survey", "points");
//!
//! // A slope of 100 by 100 points, a metre apart. Their ids make the load safe to repeat.
//! let column = |value: fn(i32) -> i32| Column::Double((0..10_000).map(|id| value(id).into()).collect());
//! let slope = Columns::default()
//!     .with("_id", Column::Int32((0..10_000).collect()))
//!     .with("X", column(|id| id % 100))
//!     .with("Y", column(|id| id / 100))
//!     .with("Z", column(|id| id % 100 * 2));
//! let loaded = points.load(stream::iter(slope.batches()?), |_| {}).await?;
//! assert_eq!(loaded.inserted, 10_000);
//!
//! let plot = Region::rectangle([10.0, 10.0], [19.0, 19.0]).filter();
//! let statistics = points.statistics(plot.clone(), &["Z"]).await?;
//! assert_eq!((statistics.count, statistics.fields["Z"].max), (100, 38.0));
//!
//! let neighbours = points.nearest(&Nearest::to([5.25, 0.0]).count(10)).await?;
//! assert_eq!(neighbours[0][0].distance, 0.25);
//!
//! let cells: Vec<_> = points.grid(&Grid::new(50.0)).try_collect().await?;
//! assert!(cells.len() == 4 && cells.iter().all(|cell| cell.count == 2500));
//!
//! let sample: Vec<_> = points.thin(doc! {}, 200).try_collect().await?;
//! assert_eq!(sample.len(), 200);
//!
//! // Reclassifying is an ordinary update, and reading columns builds no documents.
//! points.driver().update_many(plot, doc! {"$set": {"Classification": 6}}).await?;
//! let mut batches = points.read_columns([doc! {"$match": {"Classification": 6}}]);
//! let mut rows = 0;
//! while let Some(batch) = batches.try_next().await? {
//!     rows += batch.rows();
//! }
//! assert_eq!(rows, 100);
//! # Ok(()) }).unwrap();
//! ```
//!
//! # Arrow and map-reduce
//!
//! ```
//! use std::sync::Arc;
//!
//! use futures_util::{TryStreamExt, stream};
//! use stipple_client::arrow_array::{ArrayRef, Int32Array, RecordBatch};
//! use stipple_client::bson::doc;
//! use stipple_client::{Client, MapReduce};
//!
//! # stipple::scratch::run(async |uri| {
//! let points = Client::connect(uri).await?.collection("survey", "points");
//! let integers = |values: [i32; 3]| Arc::new(Int32Array::from(values.to_vec())) as ArrayRef;
//! let batch = RecordBatch::try_from_iter([("_id", integers([1, 2, 3])), ("Class", integers([2, 6, 2]))])?;
//! points.load_arrow(stream::iter([batch.clone()]), |_| {}).await?;
//!
//! let read: Vec<_> = points.read_arrow([doc! {"$sort": {"_id": 1}}]).try_collect().await?;
//! assert_eq!(read[0].columns(), batch.columns());
//!
//! let job = MapReduce::new("function () { emit(this.Class, 1); }", "function (_, ones) { return Array.sum(ones); }");
//! let counts = points.map_reduce(&job.filter(doc! {"Class": 2})).await?;
//! assert_eq!(counts[0].value.as_f64(), Some(2.0));
//! # Ok(()) }).unwrap();
//! ```
//!
//! # The cluster, and errors
//!
//! ```
//! use stipple_client::{Client, Error, Region};
//!
//! # stipple::scratch::run(async |uri| {
//! let client = Client::connect(uri).await?;
//! assert_eq!(client.list_shards().await?.len(), 1);
//!
//! let impossible = Region::circle([0.0, 0.0], -1.0).filter();
//! let refusal = client.collection("survey", "points").count(&impossible).await;
//! assert!(matches!(refusal, Err(Error::Refused { message, .. }) if message.contains("radius")));
//! # Ok(()) }).unwrap();
//! ```

mod arrow;
pub mod backup;
mod bulk;
mod client;
mod collection;
mod error;
pub mod files;
mod indexes;
pub mod membership;
mod places;
mod presplit;
mod queries;
mod read_columns;
mod resend;
mod series;
pub mod sources;
mod survey;
mod trash;
mod zones;

pub use arrow_array;
pub use bson;
pub use bulk::Loaded;
pub use client::{BalancerStatus, Client, Shard};
pub use collection::{Collection, CollectionStats, ShardKey, ShardStats};
pub use error::{Error, Result};
pub use indexes::{Coordinates, Index2d};
pub use mongodb;
pub use places::Refusal;
pub use presplit::Expected;
pub use queries::{GeoNear, MapReduce, Neighbour, OutputMode, Reduced};
pub use series::SeriesFields;
pub use stipple_document::columns::{Column, ColumnBatch, Columns};
pub use survey::{Cell, FieldStatistics, Grid, Nearest, Region, Statistics};
pub use trash::{Trash, Trashed};

#[cfg(doctest)]
#[doc = include_str!("../MANUAL")]
struct Manual;
