//! BSON as Stipple reads it: borrowed views over bytes that were checked once, MongoDB's order of values, keys that
//! sort as bytes, and MongoDB's error codes. Nothing here knows of storage.

pub mod columns;
mod coordinates;
mod doc;
mod error;
mod geo_index;
pub mod geojson;
pub mod gridfs;
mod index;
pub mod key;
mod key_list;
mod key_reader;
pub mod location;
pub mod namespace;
mod number;
pub mod order;
mod path;
mod shard_key;
pub mod spatial_key;
mod validate;
mod value;
mod writer;

pub use coordinates::Coordinates;
pub use doc::{Doc, DocBuf, Docs, Elements};
pub use error::{Code, Error, Result};
pub use geo_index::{GeoIndex, GeoKind};
pub use index::{FieldForm, IndexField, IndexSpec, Series, is_index_option, visit_index_keys};
pub use key::{Key, KeyRange};
pub use key_list::KeyList;
pub use number::Number;
pub use path::{Lookup, Path, Tails};
pub use shard_key::{KeyField, KeyForm, ShardKey};
pub use validate::{check_id, stray_dollar_name};
pub use value::{Kind, Value, ValueBuf};
pub use writer::{Put, Writer};

/// The largest document that can be stored.
pub const DOCUMENT_BYTES_MAX: usize = 16 << 20;

/// The most levels in a stored document. A flat document has one.
pub const DOCUMENT_DEPTH_MAX: usize = 200;
