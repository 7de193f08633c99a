//! Stipple's column store. It keeps documents as compressed columns in spatial order, and gives every one back byte
//! for byte. Nothing here knows of Raft or the network, and nothing is asynchronous.
//!
//! A [`Store`] holds the [`Table`]s of a replica. A table is a [`Memtable`] and immutable [`Segment`]s, each seen
//! through a [`Part`] that marks its deleted rows. In a segment, each row has a [`Shape`] and each path and type a
//! [`Column`]. `docs/storage-format.md` has the byte layout and the crash argument.

mod activity;
mod assemble;
mod block;
mod block_headers;
mod builder;
mod census;
mod column;
mod column_reader;
mod column_source;
mod decode;
mod deletions;
mod documents;
mod encode;
mod encoding;
mod export;
mod extents;
mod fault;
mod fit;
mod folder;
mod format;
mod gathered;
mod ids;
mod index;
mod interner;
mod lane;
mod lane_writer;
mod layout;
mod locations;
mod manifest;
mod memtable;
mod merge;
mod narrow;
mod packing;
mod pages;
mod part;
mod parts;
mod permute;
mod policy;
mod radix;
mod ranges;
mod schema;
mod scrub;
mod segment;
mod shape;
mod sort;
mod source;
mod spatial;
mod steering;
mod store;
mod strip;
mod table;
mod tiles;

pub use block::ROUNDER;
pub use builder::SegmentBuilder;
pub use column::Column;
pub use column_reader::BatchReader;
pub use column_source::encode_batch;
pub use deletions::BlockBits;
pub use encoding::{Encoding, ValueBytes};
pub use export::{Exported, content_hash};
pub use extents::{Extents, GROUP_BLOCKS, Numbers};
pub use fault::{Fault, Result};
pub use ids::{KeyProbe, ids_rise};
pub use index::{Candidates, Elements, Index};
pub use lane::BLOCK_ROWS;
pub use layout::Layout;
pub use manifest::{Checkpoint, Recovered};
pub use memtable::{Memtable, Page};
pub use merge::{Inputs, Merge, Merged};
pub use narrow::{Keeps, Narrowed, write_kept};
pub use pages::Cache;
pub use part::Part;
pub use policy::Pace;
pub use ranges::{Piece, Survey, SurveyPlan};
pub use scrub::Scrubbed;
pub use segment::{SEGMENT_BSON_BYTES_MAX, SEGMENT_ROWS_MAX, Segment};
pub use shape::{ColumnId, Location, Resolved, Shape};
pub use spatial::{BLOCK_RUNS, BlockBox, FineBoxes, RUN_ROWS, SpatialIndex};
pub use steering::{Choice, IndexUse, Tally};
pub use store::{Edit, Store};
pub use table::{Row, Stats, Table};
