//! The least and greatest number that a field has in each part of a table, each group of its blocks, and each block.
//!
//! They are gathered from the blocks' headers when first asked for, and kept for as long as the parts are. A search by
//! any numeric fields can thus pass over a part or a group at the cost of one comparison, with no index.

use std::sync::Arc;

use parking_lot::Mutex;
use stipple_document::{Kind, Path};

use crate::part::Part;
use crate::segment::Segment;
use crate::shape::{ColumnId, Resolved, Shape};
use crate::table::Table;

pub const GROUP_BLOCKS: usize = 32;

/// The extents of this many fields are kept, the latest ones.
const KEPT_FIELDS_MAX: usize = 8;

/// The least and the greatest, leaving NaN out. Deleted rows count.
type Span = [f64; 2];
const NO_NUMBER: Span = [f64::INFINITY, f64::NEG_INFINITY];
const ANY_NUMBER: Span = [f64::NEG_INFINITY, f64::INFINITY];

/// Where the documents of a shape keep a field, if it is one number and not in an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numbers {
    None,
    Column(ColumnId),
    /// Only the document can tell.
    Document,
}

impl Segment {
    pub fn numbers(&self, shape: &Shape, path: &Path) -> Numbers {
        match shape.resolve(path.as_str()) {
            Resolved::Column(id) => match self.column(id).kind() {
                Kind::Double | Kind::Int32 | Kind::Int64 => Numbers::Column(id),
                Kind::Decimal => Numbers::Document,
                _ => Numbers::None,
            },
            Resolved::Complex => Numbers::Document,
            Resolved::Missing | Resolved::Array(_) | Resolved::Document(_) => Numbers::None,
        }
    }
}

/// Those of one field.
#[derive(Clone, Default)]
pub struct Extents {
    parts: Vec<Span>,
    within: Vec<Arc<Within>>,
}

struct Within {
    groups: Vec<Span>,
    blocks: Vec<Span>,
}

impl Extents {
    #[inline]
    pub fn parts(&self) -> &[[f64; 2]] {
        &self.parts
    }

    #[inline]
    pub fn groups(&self, part: usize) -> &[[f64; 2]] {
        &self.within[part].groups
    }

    #[inline]
    pub fn blocks(&self, part: usize) -> &[[f64; 2]] {
        &self.within[part].blocks
    }

    fn push(&mut self, Part { segment, .. }: &Part, path: &Path) {
        let by_shape: Vec<Numbers> = segment.shapes().iter().map(|shape| segment.numbers(shape, path)).collect();
        let mut distinct = Vec::new();
        for &numbers in &by_shape {
            distinct.extend((!distinct.contains(&numbers)).then_some(numbers));
        }
        let of_block = |block: usize| {
            let present = segment.block_shape(block).map_or(&distinct[..], |shape| &by_shape[shape..=shape]);
            union(present.iter().map(|numbers| match *numbers {
                Numbers::None => NO_NUMBER,
                Numbers::Column(id) => segment.column(id).bounds_f64(block).into(),
                Numbers::Document => ANY_NUMBER,
            }))
        };
        let blocks: Vec<Span> = (0..segment.blocks()).map(of_block).collect();
        let groups: Vec<Span> = blocks.chunks(GROUP_BLOCKS).map(|group| union(group.iter().copied())).collect();
        self.parts.push(union(groups.iter().copied()));
        self.within.push(Arc::new(Within { groups, blocks }));
    }
}

fn union(spans: impl Iterator<Item = Span>) -> Span {
    spans.fold(NO_NUMBER, |[least, greatest], [min, max]| [least.min(min), greatest.max(max)])
}

/// What is known of a list of parts. It stays true of the start of any longer list.
#[derive(Default)]
pub(crate) struct KeptExtents(Mutex<Vec<(Path, Arc<Extents>)>>);

impl Clone for KeptExtents {
    fn clone(&self) -> KeptExtents {
        KeptExtents(Mutex::new(self.0.lock().clone()))
    }
}

impl Table {
    pub fn extents(&self, path: &Path) -> Arc<Extents> {
        let mut kept = self.parts.kept_extents().0.lock();
        let position = kept.iter().position(|(known, _)| known == path).unwrap_or_else(|| {
            kept.truncate(KEPT_FIELDS_MAX - 1);
            kept.insert(0, (path.clone(), Arc::default()));
            0
        });
        let extents = &mut kept[position].1;
        for part in &self.parts()[extents.parts.len()..] {
            Arc::make_mut(extents).push(part, path);
        }
        extents.clone()
    }
}
