//! What rules a segment out of a search for an `_id` without reading its index: the range of its ids and, where
//! ranges overlap too much to help, a Bloom filter. Neither ever rules out an id that is there.

use std::cmp::Ordering;
use std::ops::Range;

use stipple_document::{Key, Path, Value, order};
use xxhash_rust::xxh3::xxh3_64;

use crate::fault::Result;
use crate::index::Candidates;
use crate::part::Part;
use crate::schema::covering_column;
use crate::segment::Segment;

/// With one word read for each id, this lets about 1 in 50 absent ids through.
const FILTER_BITS_PER_ID: usize = 10;
const FILTER_BITS_SET: u32 = 5;
const WORD_BYTES: usize = 8;
/// Reading this many of a segment's ids in order costs about as much as searching for one.
const IDS_READ_PER_SEARCH: usize = 4;
const IDS_READ_TOGETHER: usize = 1024;

/// Whether each id is greater than the one before, which shows that they all differ.
pub fn ids_rise(ids: &[Value]) -> bool {
    ids.is_sorted_by(|&left, &right| compare_ids(left, right).is_lt())
}

/// [`order::compare`], made quick for the commonest type.
#[inline(always)]
fn compare_ids(left: Value, right: Value) -> Ordering {
    let number = |id: [u8; 12]| {
        let [a, b, c, d, tail @ ..] = id;
        u128::from(u32::from_be_bytes([a, b, c, d])) << 64 | u128::from(u64::from_be_bytes(tail))
    };
    match (left.as_object_id(), right.as_object_id()) {
        (Some(left), Some(right)) => number(left).cmp(&number(right)),
        _ => order::compare(left, right),
    }
}

/// An `_id` in the forms that ranges and filters test.
#[derive(Clone, Copy)]
pub(crate) struct IdProbe {
    /// The start of its key, which never falls as the key rises.
    pub prefix: u128,
    hash: u64,
}

impl IdProbe {
    #[inline]
    pub fn of(key: &Key) -> IdProbe {
        IdProbe { prefix: prefix(key), hash: xxh3_64(key) }
    }

    /// As much of a key as a header keeps.
    pub fn stored(key: &Key) -> Vec<u8> {
        key[..key.len().min(size_of::<u128>())].to_vec()
    }

    /// Where its word starts in a filter of this size, and its bits there.
    #[inline]
    pub fn place(self, filter_bytes: usize) -> (usize, u64) {
        // Under a hashed key the ids of one shard share their high bits, so the low bits are mixed into them.
        let spread = self.hash.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
        let word = (spread * (filter_bytes / WORD_BYTES) as u64) >> 32;
        (word as usize * WORD_BYTES, (0..FILTER_BITS_SET).fold(0, |bits, n| bits | 1 << ((self.hash >> (6 * n)) % 64)))
    }
}

#[inline]
pub(crate) fn prefix(key: &[u8]) -> u128 {
    let (mut bytes, count) = ([0; size_of::<u128>()], key.len().min(size_of::<u128>()));
    bytes[..count].copy_from_slice(&key[..count]);
    u128::from_be_bytes(bytes)
}

/// The prefixes of the least and the greatest of some ids.
#[derive(Clone, Copy)]
pub(crate) struct IdRange {
    pub least: u128,
    pub greatest: u128,
}

impl IdRange {
    #[inline]
    pub fn at(probe: IdProbe) -> IdRange {
        IdRange { least: probe.prefix, greatest: probe.prefix }
    }

    #[inline]
    pub fn meets(self, other: IdRange) -> bool {
        (self.least <= other.greatest) & (other.least <= self.greatest)
    }
}

/// The key of a unique index, in the form that filters and the memtable test.
#[derive(Clone, Copy)]
pub struct KeyProbe(pub(crate) IdProbe);

impl KeyProbe {
    #[inline]
    pub fn of(values: &[Value]) -> KeyProbe {
        let mut key = Key::MIN;
        values.iter().for_each(|&value| key.push(value));
        KeyProbe(IdProbe::of(&key))
    }

    #[inline]
    pub(crate) fn hash(self) -> u32 {
        self.0.hash as u32
    }
}

/// Where a segment's filter is in its file.
pub(crate) struct IdFilter(Range<usize>);

impl IdFilter {
    /// None for a segment that has no filter.
    pub fn open(start: u32, bytes: u32) -> Option<IdFilter> {
        (bytes as usize >= WORD_BYTES).then(|| IdFilter(start as usize..start as usize + bytes as usize))
    }

    pub fn write(count: usize, ids: impl Iterator<Item = Result<IdProbe>>) -> Result<Vec<u8>> {
        let mut words = vec![0u64; (count * FILTER_BITS_PER_ID).div_ceil(64)];
        for id in ids {
            let (start, bits) = id?.place(words.len() * WORD_BYTES);
            words[start / WORD_BYTES] |= bits;
        }
        Ok(words.iter().flat_map(|word| word.to_le_bytes()).collect())
    }

    pub fn stored_bytes(&self) -> usize {
        self.0.len()
    }

    /// False only if the filter was not given this one.
    #[inline]
    pub fn may_hold(&self, segment: &Segment, probe: IdProbe) -> Result<bool> {
        let (offset, bits) = probe.place(self.0.len());
        let word = segment.lanes.pages.get(self.0.start + offset..self.0.start + offset + WORD_BYTES)?;
        Ok(u64::from_le_bytes(word.try_into().expect("it is one word")) & bits == bits)
    }
}

impl Part {
    /// Appends the places of those of the rising `ids` that live rows among `candidates` have, in one pass over both.
    /// It does nothing and says false where searching for each id is better.
    pub(crate) fn merge_ids(&self, candidates: &Candidates, ids: &[Value], places: &mut Vec<usize>) -> Result<bool> {
        let column = covering_column(self.segment.shapes(), &Path::new("_id"));
        let Some(column) = column.filter(|_| candidates.len() <= ids.len() * IDS_READ_PER_SEARCH) else {
            return Ok(false);
        };
        let (mut rows, mut next) = (Vec::with_capacity(candidates.len()), 0);
        candidates.append_to(&mut rows)?;
        rows.retain(|&row| self.is_live(row as usize));
        for rows in rows.chunks(IDS_READ_TOGETHER) {
            self.segment.column(column).visit_values(rows, |_, stored| {
                let is_below = |id: &Value| compare_ids(*id, stored).is_lt();
                if ids.get(next).is_some_and(is_below) {
                    next += ids[next..].partition_point(is_below);
                }
                if ids.get(next).is_some_and(|&id| compare_ids(id, stored).is_eq()) {
                    places.push(next);
                    next += 1;
                }
            })?;
        }
        Ok(true)
    }
}

impl Segment {
    /// Visits the rows that have this `_id` until `visit` says false, and says whether it never did.
    #[inline]
    pub(crate) fn each_with_id(
        &self,
        id: Value,
        probe: IdProbe,
        visit: impl FnMut(usize) -> Result<bool>,
    ) -> Result<bool> {
        if self.may_hold(probe)? { self.id_index().each_equal(id, visit) } else { Ok(true) }
    }

    /// False only if no row has this `_id`.
    #[inline]
    fn may_hold(&self, id: IdProbe) -> Result<bool> {
        self.id_filter.as_ref().map_or(Ok(true), |filter| filter.may_hold(self, id))
    }
}
