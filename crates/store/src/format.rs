//! The stored formats of segments and manifests, as `docs/storage-format.md` describes them.
//!
//! Each kind of file ends with a Protocol Buffers message and a footer that checks it.

use bytes::Bytes;
use prost::Message;

use crate::fault::{Fault, Result};

const VERSION: u32 = 1;
pub(crate) const FOOTER_BYTES: usize = 16;

/// The size of a file's message and footer, as far as an unchecked footer tells.
pub(crate) fn trailer_bytes(file: &[u8]) -> usize {
    let message_bytes = file.last_chunk::<FOOTER_BYTES>().and_then(|footer| footer.first_chunk());
    FOOTER_BYTES + message_bytes.map_or(0, |&bytes| u32::from_le_bytes(bytes) as usize)
}

/// The message at the end of one kind of file.
pub(crate) trait Trailer: Message + Default {
    const MAGIC: [u8; 4];

    fn append_to(&self, file: &mut Vec<u8>) {
        let message = self.encode_to_vec();
        let length = u32::try_from(message.len()).expect("a trailer is smaller than 4 GiB");
        file.reserve_exact(message.len() + FOOTER_BYTES);
        file.extend_from_slice(&message);
        file.extend([length, crc32c::crc32c(&message), VERSION].map(u32::to_le_bytes).as_flattened());
        file.extend(Self::MAGIC);
    }

    /// The message, and how many bytes precede it.
    fn read(name: &str, file: &[u8]) -> Result<(Self, usize)> {
        let damaged = |cause| Fault::damaged(name, cause);
        let (body, footer) = file.split_last_chunk::<FOOTER_BYTES>().ok_or_else(|| damaged("it is cut short"))?;
        let fields = footer.as_chunks::<4>().0;
        let [length, checksum, version] = [0, 1, 2].map(|field| u32::from_le_bytes(fields[field]));
        if fields[3] != Self::MAGIC {
            return Err(damaged("it does not end as such a file does"));
        }
        if version != VERSION {
            return Err(damaged("its format version is unknown"));
        }
        let start = body.len().checked_sub(length as usize).ok_or_else(|| damaged("it is cut short"))?;
        if crc32c::crc32c(&body[start..]) != checksum {
            return Err(damaged("its trailer fails its checksum"));
        }
        Ok((Self::decode(&body[start..]).map_err(|_| damaged("its trailer is malformed"))?, start))
    }
}

#[derive(Message)]
pub(crate) struct SegmentHeader {
    #[prost(uint32, tag = 1)]
    pub rows: u32,
    #[prost(uint64, tag = 2)]
    pub bson_bytes: u64,
    #[prost(fixed32, repeated, tag = 3)]
    pub page_checksums: Vec<u32>,
    /// The shapes' signatures, from which the columns and their lanes follow.
    #[prost(bytes = "vec", repeated, tag = 4)]
    pub shapes: Vec<Vec<u8>>,
    #[prost(message, repeated, tag = 5)]
    pub lanes: Vec<LaneHeader>,
    /// One for each column that has a dictionary, in column order.
    #[prost(message, repeated, tag = 6)]
    pub dictionaries: Vec<DictionaryHeader>,
    #[prost(message, repeated, tag = 7)]
    pub indexes: Vec<IndexHeader>,
    #[prost(message, optional, tag = 8)]
    pub spatial: Option<SpatialHeader>,
    /// The first 16 bytes of the keys of the least and the greatest `_id`.
    #[prost(bytes = "vec", tag = 9)]
    pub least_id: Vec<u8>,
    #[prost(bytes = "vec", tag = 10)]
    pub greatest_id: Vec<u8>,
    #[prost(uint32, tag = 11)]
    pub id_filter_start: u32,
    /// Zero for a segment that has no filter.
    #[prost(uint32, tag = 12)]
    pub id_filter_bytes: u32,
    #[prost(message, repeated, tag = 20)]
    pub elements: Vec<ElementsHeader>,
    /// Only tells that writing it again would gain nothing. It is read as any other.
    #[prost(bool, tag = 21)]
    pub has_best_compression: bool,
}

impl Trailer for SegmentHeader {
    const MAGIC: [u8; 4] = *b"STPS";
}

#[derive(Clone, Message)]
pub(crate) struct LaneHeader {
    #[prost(uint32, tag = 1)]
    pub rows: u32,
    /// The blocks' headers, as `block_headers` writes them.
    #[prost(bytes = "vec", tag = 2)]
    pub blocks: Vec<u8>,
}

#[derive(Clone, Copy, Message)]
pub(crate) struct DictionaryHeader {
    #[prost(uint32, tag = 1)]
    pub entries: u32,
    /// Holds where each entry starts, and where the last one ends, counted from `start`.
    #[prost(uint32, tag = 2)]
    pub offsets_lane: u32,
    #[prost(uint32, tag = 3)]
    pub start: u32,
}

#[derive(Message)]
pub(crate) struct IndexHeader {
    #[prost(string, tag = 1)]
    pub path: String,
    /// The permutation of the rows. The identity needs none.
    #[prost(uint32, optional, tag = 2)]
    pub lane: Option<u32>,
    /// The rows after these have an array on the path.
    #[prost(uint32, tag = 3)]
    pub sorted_rows: u32,
    /// The BSON type among whose ordinals every value stands, or zero.
    #[prost(uint32, tag = 4)]
    pub ordinal_type: u32,
    /// The index's other paths, and then `_id`.
    #[prost(string, repeated, tag = 5)]
    pub later_paths: Vec<String>,
    /// How many of those order the ties. The next has an array in some row.
    #[prost(uint32, tag = 6)]
    pub ordering_paths: u32,
    #[prost(uint32, tag = 7)]
    pub filter_start: u32,
    /// Zero unless the index is unique, and no row has an array on its paths.
    #[prost(uint32, tag = 8)]
    pub filter_bytes: u32,
    /// It has no lane, and a reader sorts the ids for itself.
    #[prost(bool, tag = 9)]
    pub is_derived: bool,
}

#[derive(Message)]
pub(crate) struct ElementsHeader {
    #[prost(string, tag = 1)]
    pub path: String,
    #[prost(uint32, tag = 2)]
    pub keys: u32,
    #[prost(uint32, tag = 3)]
    pub positions: u32,
    /// Of three: where each key's bytes start, where its positions start, and the row at each position. The first two
    /// also hold where the last key's end.
    #[prost(uint32, tag = 4)]
    pub first_lane: u32,
    #[prost(uint32, tag = 5)]
    pub keys_start: u32,
    #[prost(uint32, tag = 6)]
    pub keys_bytes: u32,
}

#[derive(Message)]
pub(crate) struct SpatialHeader {
    #[prost(string, tag = 1)]
    pub path: String,
    #[prost(double, tag = 2)]
    pub grid_min: f64,
    #[prost(double, tag = 3)]
    pub grid_max: f64,
    /// Four for each block: the least x and y, then the greatest.
    #[prost(double, repeated, tag = 4)]
    pub block_sides: Vec<f64>,
    /// That of the first row of each block, or of its cell if rows are in the order of time too.
    #[prost(fixed64, repeated, tag = 5)]
    pub block_geohashes: Vec<u64>,
    #[prost(uint32, tag = 6)]
    pub runs_start: u32,
    /// Whether a box for each row follows those of the runs, and their fractions.
    #[prost(bool, tag = 7)]
    pub has_row_boxes: bool,
    /// The rising blocks whose runs have fractions of steps.
    #[prost(uint32, repeated, tag = 8)]
    pub refined_blocks: Vec<u32>,
    /// The paths that were searched for dates to order the rows by.
    #[prost(string, repeated, tag = 9)]
    pub time_paths: Vec<String>,
}

#[derive(Message)]
pub(crate) struct Manifest {
    #[prost(uint64, tag = 1)]
    pub applied_index: u64,
    #[prost(bytes = "bytes", tag = 2)]
    pub metadata: Bytes,
    #[prost(message, repeated, tag = 3)]
    pub tables: Vec<TableRecord>,
}

impl Trailer for Manifest {
    const MAGIC: [u8; 4] = *b"STPM";
}

#[derive(Message)]
pub(crate) struct TableRecord {
    #[prost(uint64, tag = 1)]
    pub id: u64,
    #[prost(bytes = "vec", optional, tag = 2)]
    pub shard_key: Option<Vec<u8>>,
    #[prost(bytes = "vec", repeated, tag = 3)]
    pub indexes: Vec<Vec<u8>>,
    #[prost(message, repeated, tag = 4)]
    pub parts: Vec<PartRecord>,
    /// The damaged file that kept a write from being applied.
    #[prost(string, optional, tag = 5)]
    pub condemned_by: Option<String>,
}

#[derive(Message)]
pub(crate) struct PartRecord {
    /// None for a segment held in `inline`.
    #[prost(message, optional, tag = 1)]
    pub file: Option<FileRecord>,
    #[prost(bytes = "bytes", tag = 2)]
    pub inline: Bytes,
    #[prost(message, required, tag = 3)]
    pub deletions: DeletionRecord,
}

/// Enough to tell a segment's file from any other, and to stand in for it when it is lost.
#[derive(Clone, Copy, PartialEq, Message)]
pub(crate) struct FileRecord {
    #[prost(uint64, tag = 1)]
    pub number: u64,
    #[prost(uint32, tag = 2)]
    pub rows: u32,
    #[prost(uint64, tag = 3)]
    pub bson_bytes: u64,
    /// The XXH3-64 of the file's header and footer.
    #[prost(fixed64, tag = 4)]
    pub fingerprint: u64,
}

#[derive(Message)]
pub(crate) struct DeletionRecord {
    #[prost(uint64, tag = 1)]
    pub bson_bytes: u64,
    #[prost(uint32, repeated, tag = 2)]
    pub blocks: Vec<u32>,
    /// The bitmap of each of `blocks`.
    #[prost(uint64, repeated, tag = 3)]
    pub words: Vec<u64>,
}

/// A backup keeps it apart from any manifest.
impl Trailer for DeletionRecord {
    const MAGIC: [u8; 4] = *b"STPD";
}
