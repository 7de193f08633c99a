//! A file that has been read: what is known of it, and its good rows as documents. A row that has no `_id` gets one that
//! is the same whenever the same rows are read.

use std::io;

use stipple_document::{Docs, Kind, Value, Writer};
use xxhash_rust::xxh3::Xxh3;

use super::spool::Replay;

const BATCH_BYTES: usize = 4 << 20;
const BATCH_ROWS_MAX: usize = 50_000;
/// The bytes of an `_id` that come from the content of its file. The rest number the row.
const PREFIX_BYTES: usize = 7;

#[derive(Clone, Debug, PartialEq)]
pub struct BadRow {
    /// Of its line, or of its record in a shapefile.
    pub number: u64,
    pub reason: String,
}

pub struct Places {
    pub format: &'static str,
    /// What a row's number counts.
    pub unit: &'static str,
    pub system: Option<String>,
    /// The field that holds the geometries, if any row has one.
    pub geometry_field: Option<String>,
    pub rows: u64,
    /// Whether any row has an `_id` of its own.
    pub has_ids: bool,
    pub bad_row_count: u64,
    /// The first few.
    pub bad_rows: Vec<BadRow>,
    pub notices: Vec<String>,
    /// What a shapefile says of itself.
    pub layer: Option<bson::Document>,
    /// Of its good rows, as documents.
    pub content_hash: u128,
    /// What the `_id`s that it makes start with. It is the start of that hash, unless it is set.
    pub prefix: [u8; PREFIX_BYTES],
    pub(super) replay: Replay,
    pub(super) replayed: u64,
}

pub struct Batch {
    bytes: Vec<u8>,
    /// Of each document's row.
    pub numbers: Vec<u64>,
}

impl Batch {
    pub fn documents(&self) -> Docs<'_> {
        Docs::trusted(&self.bytes)
    }
}

impl Places {
    /// The content hash of a file that had only its first `rows`. It must be asked before any batch is.
    pub fn hash_of_first(&mut self, rows: u64) -> io::Result<u128> {
        let mut content = Xxh3::new();
        for _ in 0..rows {
            let Some((_, document)) = self.replay.next()? else { break };
            content.update(document.as_bytes());
        }
        self.replay.rewind().map(|()| content.digest128())
    }

    /// The next good rows, in the file's order.
    pub fn next_batch(&mut self) -> io::Result<Option<Batch>> {
        let (mut bytes, mut numbers, prefix) = (Vec::new(), Vec::new(), self.prefix);
        while numbers.len() < BATCH_ROWS_MAX
            && self.replay.next_bytes()?.is_some_and(|next| bytes.is_empty() || bytes.len() + next <= BATCH_BYTES)
            && let Some((number, document)) = self.replay.next()?
        {
            let mut out = Writer::after(bytes);
            if document.id().is_none() {
                let mut id = [0; 12];
                id[4..].copy_from_slice(&self.replayed.to_be_bytes());
                id[..PREFIX_BYTES].copy_from_slice(&prefix);
                out.put("_id", Value::new(Kind::ObjectId, &id));
            }
            out.elements(document.body());
            bytes = out.into_buffer();
            numbers.push(number);
            self.replayed += 1;
        }
        Ok((!numbers.is_empty()).then_some(Batch { bytes, numbers }))
    }
}
