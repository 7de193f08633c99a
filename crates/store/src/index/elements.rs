//! The rows of one segment by the index keys at a path on which some of them have arrays: an inverted list.
//!
//! Every row is listed, once under each of its keys. The keys are [`Key`] bytes, in order, so a range of values is a
//! range of positions. Like any index, the list knows nothing of deletions.

use std::ops::Range;

use stipple_document::{Key, KeyRange, Path};

use super::append_rows;
use crate::block::LANE_ROWS_MAX;
use crate::draft::Draft;
use crate::fault::Result;
use crate::format::ElementsHeader;
use crate::ids::prefix;
use crate::interner::Interner;
use crate::lane::Lanes;
use crate::lane_writer::LaneWriter;
use crate::segment::Segment;
use crate::sort::Values;
use crate::source::Source;

pub(crate) struct ElementList {
    path: Path,
    header: ElementsHeader,
}

/// Adds the list of a path to a draft, unless no row has an array there, or a lane cannot list them all. Searches then
/// test those rows. `stored` is the order in which the source's rows are stored.
pub(super) fn invert(source: &dyn Source, path: &Path, stored: &[u32], draft: &mut Draft) -> Result<()> {
    let mut values = Values::read(source, path)?;
    if !values.may_have_arrays() {
        return Ok(());
    }
    let (mut distinct, mut key, mut has_arrays) = (Interner::default(), Key::MIN, false);
    // By key, how many rows have it and the latest that does. Then each key and row, in the order of rows.
    let (mut seen, mut pairs) = (Vec::<(u32, u32)>::new(), Vec::<(u32, u32)>::new());
    for (&row, place) in stored.iter().zip(0..) {
        has_arrays |= values.visit_keys(row, |value| {
            key.clear();
            key.push(value);
            let code = distinct.intern(&key);
            seen.resize(distinct.len(), (0, u32::MAX));
            let (count, latest) = &mut seen[code as usize];
            if std::mem::replace(latest, place) != place {
                *count += 1;
                pairs.push((code, place));
            }
        })?;
        if pairs.len() >= LANE_ROWS_MAX as usize {
            return Ok(());
        }
    }
    if !has_arrays {
        return Ok(());
    }
    let mut codes: Vec<(u128, usize)> = (0..distinct.len()).map(|code| (prefix(distinct.get(code)), code)).collect();
    codes.sort_unstable_by(|left, right| {
        left.0.cmp(&right.0).then_with(|| distinct.get(left.1).cmp(distinct.get(right.1)))
    });
    let (mut keys, mut offsets, mut starts, mut next) = (Vec::new(), vec![0], vec![0], vec![0; codes.len()]);
    for (rank, &(_, code)) in codes.iter().enumerate() {
        keys.extend_from_slice(distinct.get(code));
        offsets.push(keys.len() as u32);
        next[code] = starts[rank];
        starts.push(starts[rank] + seen[code].0);
    }
    let mut rows = vec![0; pairs.len()];
    for (code, place) in pairs {
        rows[next[code as usize] as usize] = place;
        next[code as usize] += 1;
    }
    let (positions, (keys_start, keys_bytes)) = (rows.len() as u32, draft.add_piece(keys));
    let [first_lane, ..] =
        [offsets, starts, rows].map(|words| draft.add_lane(LaneWriter::of(&words, |&word| word.into())));
    let (path, keys) = (path.to_string(), codes.len() as u32);
    draft.header.elements.push(ElementsHeader { path, keys, positions, first_lane, keys_start, keys_bytes });
    Ok(())
}

impl ElementList {
    pub fn open(mut header: ElementsHeader, lanes: &Lanes) -> Result<ElementList> {
        let lengths = [header.keys as usize + 1, header.keys as usize + 1, header.positions as usize];
        let is_whole = (header.first_lane as usize..).zip(lengths).all(|(lane, length)| lanes.has(lane, length));
        lanes.pages.require(is_whole, "an index of elements does not match its lanes")?;
        Ok(ElementList { path: Path::new(std::mem::take(&mut header.path)), header })
    }
}

#[derive(Clone, Copy)]
pub struct Elements<'a> {
    pub(crate) segment: &'a Segment,
    pub(crate) list: &'a ElementList,
}

impl<'a> Elements<'a> {
    #[inline]
    pub fn path(self) -> &'a Path {
        &self.list.path
    }

    /// The positions of the rows under these keys, and whether a row may have several of them.
    pub fn positions(self, keys: &KeyRange) -> Result<(Range<usize>, bool)> {
        let count = self.list.header.keys as usize;
        let first = self.keys_below(&keys.start, 0..count)?;
        // Most searches are for one value, which one more comparison confirms.
        let nearby = count.min(first + 2);
        let last = match self.keys_below(&keys.end, first..nearby)? {
            last if last < nearby => last,
            _ => self.keys_below(&keys.end, nearby..count)?,
        };
        let (start, end) = (self.word(1, first)?, self.word(1, last)?);
        let is_sound = start <= end && end <= self.list.header.positions as usize;
        self.segment.lanes.pages.require(is_sound, "an index of elements names no position")?;
        Ok((start..end, last > first + 1))
    }

    /// Appends the rows at these positions. Those under one key rise.
    pub fn append_rows(self, positions: Range<usize>, rows: &mut Vec<u32>) -> Result<()> {
        append_rows(self.segment, self.list.header.first_lane as usize + 2, positions, rows)
    }

    pub(crate) fn stored_bytes(self) -> usize {
        let lanes = (self.list.header.first_lane as usize..).take(3);
        lanes.map(|lane| self.segment.lanes.lane(lane).stored_bytes()).sum::<usize>()
            + self.list.header.keys_bytes as usize
    }

    /// The first of these keys that is not below `bound`, or their end.
    fn keys_below(self, bound: &[u8], Range { mut start, mut end }: Range<usize>) -> Result<usize> {
        let keys_start = self.list.header.keys_start as usize;
        while start < end {
            let middle = start.midpoint(end);
            let key = keys_start + self.word(0, middle)?..keys_start + self.word(0, middle + 1)?;
            if self.segment.lanes.pages.get(key)? < bound { start = middle + 1 } else { end = middle }
        }
        Ok(start)
    }

    fn word(self, lane: usize, at: usize) -> Result<usize> {
        Ok(self.segment.lanes.lane(self.list.header.first_lane as usize + lane).get(at)? as u32 as usize)
    }
}
