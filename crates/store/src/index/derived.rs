//! The order of `_id` in a segment that does not store it. Readings are seldom sought by `_id`, and that order would be
//! a third of their bytes, so it is worked out from their ids when it is needed.
//!
//! A process keeps the latest of these up to a bound. A segment whose order is needed again and again has it stored by
//! its next merge.

use std::collections::VecDeque;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::Index;
use crate::fault::Result;
use crate::radix::sort_rows;
use crate::segment::SEGMENT_ROWS_MAX;

/// At four bytes each.
const KEPT_ROWS_MAX: usize = 16 * SEGMENT_ROWS_MAX;
const DERIVATIONS_MAX: u32 = 3;

/// Oldest first, and how many rows they have.
static KEPT: Mutex<(VecDeque<Arc<Vec<u32>>>, usize)> = Mutex::new((VecDeque::new(), 0));

#[derive(Default)]
pub(super) struct Derived {
    rows: Mutex<Weak<Vec<u32>>>,
    derivations: AtomicU32,
}

impl Derived {
    /// The row at each position of `index`, whose values all have ordinals.
    pub fn rows(&self, index: Index) -> Result<Arc<Vec<u32>>> {
        let mut known = self.rows.lock();
        if let Some(rows) = known.upgrade() {
            return Ok(rows);
        }
        let (count, mut keys) = (index.segment.rows(), [Vec::new(), Vec::new()]);
        for row in 0..count {
            let ordinal = index.ordinal_in(0, row)?;
            keys[0].push((ordinal >> 64) as i64);
            keys[1].push(ordinal as i64 ^ i64::MIN);
        }
        let rows = Arc::new(sort_rows((0..count as u32).collect(), &keys));
        *known = Arc::downgrade(&rows);
        self.derivations.fetch_add(1, Relaxed);
        let (kept, kept_rows) = &mut *KEPT.lock();
        kept.push_back(rows.clone());
        *kept_rows += count;
        while *kept_rows > KEPT_ROWS_MAX {
            *kept_rows -= kept.pop_front().expect("they have rows").len();
        }
        Ok(rows)
    }

    pub fn is_worth_storing(&self) -> bool {
        self.derivations.load(Relaxed) >= DERIVATIONS_MAX
    }
}

#[cfg(test)]
mod tests {
    use bson::oid::ObjectId;
    use bson::{DateTime, rawdoc};
    use stipple_document::{Doc, Kind, Path, Series, Value};

    use super::*;
    use crate::{Layout, Merge, Segment, SegmentBuilder, Table};

    #[test]
    fn an_order_that_is_derived_again_and_again_is_stored_by_a_merge() {
        let series = Series { time: Path::new("t"), meta: Some(Path::new("m")) };
        let layout = Arc::new(Layout::new(None, series.first_indexes().unwrap()));
        let (mut table, mut builder) = (Table::new(layout.clone()), SegmentBuilder::new());
        for n in 0..100 {
            let id = ObjectId::from_bytes([n; 12]);
            builder.push(Doc::from(&rawdoc! {"_id": id, "t": DateTime::from_millis(n.into()), "m": i32::from(n % 7)}));
        }
        table.add_segment(Segment::from_bytes(builder.finish(&layout)).unwrap());
        let merge = |table: &mut Table| {
            assert!(Merge::of_whole(1, table, &[&table.parts()[0]]).run().unwrap().apply(table).unwrap());
            table.parts()[0].segment.clone()
        };
        let finds_all =
            |table: &Table| (0..100).all(|n| table.find_id(Value::new(Kind::ObjectId, &[n; 12])).unwrap().is_some());
        let segment = merge(&mut table);
        for _ in 0..DERIVATIONS_MAX {
            assert!(segment.fits(&layout) && finds_all(&table));
            *segment.permutations[0].derived.as_ref().unwrap().rows.lock() = Weak::new();
        }
        assert!(!segment.fits(&layout));
        let rewritten = merge(&mut table);
        assert!(finds_all(&table) && rewritten.fits(&layout) && rewritten.permutations[0].derived.is_none());
    }
}
