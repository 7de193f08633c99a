//! Fills a dataset's collections, with their `2d` indexes in place from the start.

use std::borrow::Cow;
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::data::{Dataset, Moment};
use crate::drive::{Pace, drive};
use crate::fields::Field;
use crate::options::{Key, Options};
use crate::server::Server;
use crate::wire::{Answer, Connection};

pub const LOAD_PACE: Pace = Pace::flat_out(2);
const CREATE_PACE: Pace = Pace::flat_out(8);
/// A larger load is streamed, whatever its suite asks for.
const READY_MADE_ROWS_MAX: usize = 4_000_000;

/// The messages that fill a dataset's collections.
pub struct Load<'a> {
    pub dataset: Dataset<'a>,
    batches: Vec<(usize, Range<usize>)>,
    /// Empty if the load is streamed.
    ready_made: Vec<Vec<u8>>,
}

pub struct Loaded {
    pub creating: Duration,
    pub inserting: Duration,
    /// How much of `inserting` the client spent on making batches, while the server may have had another to work on.
    pub generating: Duration,
}

impl<'a> Load<'a> {
    pub fn new(dataset: Dataset<'a>) -> Self {
        let batches = dataset.batches();
        let is_streamed = dataset.data.is_streamed || dataset.cloud.count > READY_MADE_ROWS_MAX;
        let ready_made = batches.iter().filter(|_| !is_streamed);
        let ready_made = ready_made.map(|(collection, rows)| dataset.insert(*collection, rows.clone())).collect();
        Self { dataset, batches, ready_made }
    }

    pub fn run(&self, server: &Server, options: &Options) -> Result<Loaded> {
        let Self { dataset, batches, ready_made } = self;
        let data = dataset.data;
        let shard = || server.shard(&dataset.collection(0), options.key, dataset.path(Field::Location));
        // A spatial key takes its grid from the index, so it must come second.
        let shards_first = options.key != Key::Spatial;
        if data.is_sharded && shards_first {
            shard()?;
        }
        let index = [&[Field::Location], data.beside_location].concat();
        let create = |collection, _| (collection < data.collections).then(|| dataset.create_index(collection, &index));
        let creating = drive(&server.address, CREATE_PACE, create, |_, _| Ok(()))?.elapsed;
        if data.is_sharded && !shards_first {
            shard()?;
        }
        if !data.index.is_empty() {
            Connection::open(&server.address)?.exchange(&dataset.create_index(0, data.index))?;
        }

        let mut generating = Duration::ZERO;
        let batch = |serial: usize, _| {
            let (collection, rows) = batches.get(serial)?.clone();
            if let Some(message) = ready_made.get(serial) {
                return Some(Cow::Borrowed(message.as_slice()));
            }
            let start = Instant::now();
            let message = dataset.insert(collection, rows);
            generating += start.elapsed();
            Some(Cow::Owned(message))
        };
        let inserted = |serial: usize, answer: Answer| answer.expect_count("n", batches[serial].1.len());
        let inserting = drive(&server.address, LOAD_PACE, batch, inserted)?.elapsed;
        if data.moment != Moment::RightAfterLoad {
            server.settle(&dataset.collection(0), data.is_sharded, options.settle)?;
        }
        Ok(Loaded { creating, inserting, generating })
    }
}
