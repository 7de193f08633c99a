//! Which rows of a segment lie in some key ranges. An index on the key, as a spatial key always has, finds them at a cost
//! that follows their number. Any other key is read from its columns, for every row.

use std::sync::Arc;

use stipple_document::{Key, KeyField, KeyForm, KeyRange, Kind, Path, ShardKey, Value, key};

use crate::deletions::{BlockBits, offsets};
use crate::fault::Result;
use crate::index::Index;
use crate::lane::BLOCK_ROWS;
use crate::layout::Layout;
use crate::part::Part;
use crate::schema::covering_column;
use crate::segment::Segment;

/// A set of keys, as the rising bounds at which membership changes.
#[derive(PartialEq)]
pub(super) struct Ranges {
    fields: Vec<KeyField>,
    bounds: Vec<Key>,
}

/// The rows in some ranges, whether or not a part has deleted them.
pub(super) struct Selection {
    ranges: Arc<Ranges>,
    /// Only those that have such a row.
    pub blocks: Vec<SelectedBlock>,
}

pub(super) struct SelectedBlock {
    pub block: usize,
    bits: BlockBits,
    bson_bytes: u64,
}

impl Ranges {
    pub fn new(ranges: &[KeyRange], layout: &Layout) -> Arc<Ranges> {
        let mut ranges: Vec<&KeyRange> = ranges.iter().filter(|range| !range.is_empty()).collect();
        ranges.sort_by_key(|range| &range.start);
        let mut bounds: Vec<Key> = Vec::new();
        for range in ranges {
            match bounds.last_mut() {
                Some(end) if *end >= range.start => *end = Ord::max(&*end, &range.end).clone(),
                _ => bounds.extend([range.start.clone(), range.end.clone()]),
            }
        }
        Arc::new(Ranges { fields: layout.key_fields().to_vec(), bounds })
    }

    pub fn contains(&self, key: &Key) -> bool {
        is_within(&self.bounds, key)
    }

    /// Which it is, unless a bound lies among the keys.
    pub fn contains_all_or_none(&self, keys: &KeyRange) -> Option<bool> {
        let passed = self.bounds.partition_point(|bound| *bound <= keys.start);
        self.bounds.get(passed).is_none_or(|next| *next >= keys.end).then_some(passed % 2 == 1)
    }

    /// For a key that is one hash: the least hash at or above each bound, so that no row's key need be encoded.
    fn hash_bounds(&self) -> Result<Vec<i128>> {
        let key_of = |hash: i128| Key::of(Value::new(Kind::Int64, &(hash as i64).to_le_bytes()));
        let hashes = i128::from(i64::MIN)..i128::from(i64::MAX) + 1;
        self.bounds.iter().map(|bound| first_not(hashes.clone(), |hash| Ok(key_of(hash) < *bound))).collect()
    }
}

fn is_within<T: Ord>(bounds: &[T], value: &T) -> bool {
    bounds.partition_point(|bound| bound <= value) % 2 == 1
}

/// A binary search for the first number that is not below.
fn first_not(numbers: std::ops::Range<i128>, is_below: impl Fn(i128) -> Result<bool>) -> Result<i128> {
    let (mut low, mut high) = (numbers.start, numbers.end);
    while low < high {
        let middle = low + (high - low) / 2;
        if is_below(middle)? { low = middle + 1 } else { high = middle }
    }
    Ok(low)
}

impl SelectedBlock {
    pub fn live_in(&self, part: &Part) -> BlockBits {
        let Some(deleted) = part.deleted(self.block) else { return self.bits };
        std::array::from_fn(|word| self.bits[word] & !deleted[word])
    }

    pub fn delete_from(&self, part: &mut Part) -> Result<()> {
        let live = self.live_in(part);
        if live != BlockBits::default() {
            let dead = std::array::from_fn(|word| self.bits[word] ^ live[word]);
            part.deleted_bson_bytes += self.bson_bytes - part.segment.bson_bytes_of(self.block, &dead)?;
            part.deletions.insert_block(self.block, &live);
        }
        Ok(())
    }
}

impl Segment {
    pub(super) fn selection(&self, ranges: &Arc<Ranges>, layout: &Layout) -> Result<Arc<Selection>> {
        if let Some(known) = self.key_cache.selection.lock().as_ref().filter(|known| known.ranges == *ranges) {
            return Ok(known.clone());
        }
        let mut marks = vec![BlockBits::default(); self.blocks()];
        let mut mark = |row: usize| marks[row / BLOCK_ROWS][row % BLOCK_ROWS / 64] |= 1 << (row % 64);
        let whole_index = |path| self.index(path).filter(|index| index.unsorted().is_empty());
        match layout.key_fields() {
            _ if let Some(index) = layout.shard_key().and_then(ShardKey::spatial) => {
                self.mark_by_location(index, ranges, layout, |rows| rows.for_each(&mut mark))?;
            }
            [KeyField { path, form: KeyForm::Hash }] => self.mark_by_hash(path, ranges, mark)?,
            [KeyField { path, .. }] if let Some(index) = whole_index(path) => {
                self.mark_by_index(index, ranges, layout, mark)?;
            }
            fields => self.mark_by_key(fields, ranges, mark)?,
        }
        let marked = marks.into_iter().enumerate().filter(|(_, bits)| *bits != BlockBits::default());
        let blocks = marked
            .map(|(block, bits)| Ok(SelectedBlock { block, bits, bson_bytes: self.bson_bytes_of(block, &bits)? }));
        let selection = Arc::new(Selection { ranges: ranges.clone(), blocks: blocks.collect::<Result<_>>()? });
        *self.key_cache.selection.lock() = Some(selection.clone());
        Ok(selection)
    }

    fn mark_by_index(&self, index: Index, ranges: &Ranges, layout: &Layout, mut mark: impl FnMut(usize)) -> Result<()> {
        let position_of = |bound: &Key| {
            first_not(0..self.rows() as i128, |at| Ok(self.key_at(index.row_at(at as usize)?, layout)? < *bound))
        };
        for [start, end] in ranges.bounds.as_chunks().0 {
            let mut rows = Vec::new();
            index.append_rows(position_of(start)? as usize..position_of(end)? as usize, &mut rows)?;
            rows.into_iter().for_each(|row| mark(row as usize));
        }
        Ok(())
    }

    fn mark_by_hash(&self, path: &Path, ranges: &Ranges, mut mark: impl FnMut(usize)) -> Result<()> {
        let bounds = ranges.hash_bounds()?;
        (0..self.blocks()).try_for_each(|block| {
            self.each_value(block, path, |row, value| {
                if is_within(&bounds, &key::hash(value).into()) {
                    mark(row);
                }
            })
        })
    }

    fn mark_by_key(&self, fields: &[KeyField], ranges: &Ranges, mut mark: impl FnMut(usize)) -> Result<()> {
        let mut keys = vec![Key::MIN; BLOCK_ROWS];
        for block in 0..self.blocks() {
            keys.iter_mut().for_each(Key::clear);
            for field in fields {
                self.each_value(block, &field.path, |row, value| field.push(value, &mut keys[row % BLOCK_ROWS]))?;
            }
            self.block_rows(block).filter(|row| ranges.contains(&keys[row % BLOCK_ROWS])).for_each(&mut mark);
        }
        Ok(())
    }

    /// Shows `visit` each row of a block, with the value that keys see at `path`.
    fn each_value(&self, block: usize, path: &Path, mut visit: impl FnMut(usize, Value)) -> Result<()> {
        let mut rows = self.block_rows(block);
        let shapes = self.block_shape(block).map_or(self.shapes(), |shape| &self.shapes()[shape..=shape]);
        let Some(column) = covering_column(shapes, path).map(|column| self.column(column)) else {
            return rows.try_for_each(|row| self.with_value(row, path, |value| visit(row, value)));
        };
        let mut lanes = [[0; BLOCK_ROWS]; 3];
        for (lane, words) in (column.of.first_lane..).zip(&mut lanes[..column.encoding().lanes()]) {
            self.lanes.lane(lane).decode(rows.clone(), words)?;
        }
        for row in rows {
            visit(row, column.value_of(&[0, 1, 2].map(|lane| lanes[lane][row % BLOCK_ROWS]), &mut [0; 12])?);
        }
        Ok(())
    }

    fn bson_bytes_of(&self, block: usize, bits: &BlockBits) -> Result<u64> {
        self.selection_bytes(block, &offsets(bits).map(|offset| offset as u16).collect::<Vec<_>>())
    }
}
