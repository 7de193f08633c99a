//! Where a collection has grown, as a sample of the keys written, so that the config server surveys only those chunks.
//!
//! Nothing is kept until the config server asks, and nothing is stored. Whenever a sample is missing or does not reach
//! back far enough, the answer is every key.

use std::collections::BTreeMap;

use stipple_document::{Doc, Docs, Key, KeyRange};
use stipple_proto::GrowthRequest;
use stipple_store::{Layout, Segment};

use crate::change::{Action, Effect};
use crate::spans::KeySet;

/// Past this, a sample is replaced by one range that covers it.
const SAMPLE_BYTES_MAX: usize = 256 << 10;
/// A sample is given up once it has been covered this often, since its reader has probably turned to another replica.
const COVERINGS_MAX: u32 = 64;

/// By collection.
#[derive(Default)]
pub struct Growth(BTreeMap<u64, Sample>);

#[derive(Default)]
struct Sample {
    /// The collection's `written_bytes` when the sample began.
    since_bytes: u64,
    grain_bytes: u64,
    /// Written since the last key was taken.
    passed_bytes: u64,
    ranges: Vec<KeyRange>,
    held_bytes: usize,
    coverings: u32,
}

impl Growth {
    /// Hands over the collection's sample, and begins the next at `written_bytes`.
    pub fn take(&mut self, request: &GrowthRequest, written_bytes: u64) -> KeySet {
        let grain_bytes = request.grain_bytes.max(1);
        let last = self.0.remove(&request.collection);
        let last = last.filter(|last| (Some(last.since_bytes), last.grain_bytes) == (request.since_bytes, grain_bytes));
        let passed_bytes = last.as_ref().map_or(0, |last| last.passed_bytes);
        let next = Sample { since_bytes: written_bytes, grain_bytes, passed_bytes, ..Sample::default() };
        self.0.insert(request.collection, next);
        last.map_or_else(KeySet::all, |last| KeySet::new(last.ranges))
    }

    pub fn forget(&mut self, collection: u64) {
        self.0.remove(&collection);
    }

    /// For keys that a migration has brought.
    pub fn note_keys(&mut self, collection: u64, keys: &KeySet) {
        if let Some(sample) = self.0.get_mut(&collection) {
            keys.ranges().into_iter().for_each(|range| sample.add(range));
        }
    }

    pub fn note_effects(&mut self, collection: u64, effects: &[Effect], layout: &Layout) {
        if let Some(sample) = self.0.get_mut(&collection) {
            let mut actions = effects.iter().filter_map(|effect| effect.action.as_ref());
            if actions.try_for_each(|action| sample.note(action, layout)).is_err() || sample.coverings > COVERINGS_MAX {
                self.forget(collection);
            }
        }
    }
}

impl Sample {
    fn note(&mut self, action: &Action, layout: &Layout) -> stipple_store::Result<()> {
        match action {
            Action::Insert(documents) | Action::Put(documents) => {
                Docs::trusted(documents).for_each(|document| self.note_document(document, layout));
            }
            Action::Segment(bytes) => {
                let segment = Segment::from_sound_bytes(bytes.clone())?;
                let count = (self.pass(segment.bson_bytes()) as usize).min(segment.rows());
                for number in 0..count {
                    self.add_key(segment.key_at(number * segment.rows() / count, layout)?);
                }
            }
            Action::Delete(_) | Action::DeleteKeys(_) => {}
        }
        Ok(())
    }

    fn note_document(&mut self, document: Doc, layout: &Layout) {
        if self.pass(document.as_bytes().len() as u64) > 0 {
            self.add_key(layout.key_of(document));
        }
    }

    /// How many keys these bytes are to give.
    fn pass(&mut self, bytes: u64) -> u64 {
        let passed_bytes = self.passed_bytes + bytes;
        self.passed_bytes = passed_bytes % self.grain_bytes;
        passed_bytes / self.grain_bytes
    }

    fn add_key(&mut self, key: Key) {
        self.add(KeyRange::prefix(key));
    }

    fn add(&mut self, mut range: KeyRange) {
        self.held_bytes += range.start.len() + range.end.len();
        if self.held_bytes > SAMPLE_BYTES_MAX {
            for other in self.ranges.drain(..) {
                range = KeyRange { start: range.start.min(other.start), end: range.end.max(other.end) };
            }
            (self.held_bytes, self.coverings) = (0, self.coverings + 1);
        }
        self.ranges.push(range);
    }
}
