//! The least and greatest number that a field has in each part of a table, each group of its blocks, and each block.
//!
//! They are gathered from the blocks' headers when first asked for, and kept for as long as the parts are. A search by
//! any numeric fields can thus pass over a part or a group at the cost of one comparison, with no index.
//!
//! Headers say nothing of a number in a raw row or a decimal, so a block that may have one is **loose**: it spans every
//! number, and every search must open it. [`Table::tighten_extents`] reads such rows, once for each segment.

use std::sync::Arc;

use parking_lot::Mutex;
use stipple_document::{Docs, Kind, Lookup, Path};

use crate::fault::Result;
use crate::lane::BLOCK_ROWS;
use crate::narrow::Narrowed;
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
    is_loose: bool,
}

/// Those of one field in one segment.
pub(crate) struct Within {
    groups: Vec<Span>,
    blocks: Vec<Span>,
    loose_blocks: Vec<usize>,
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

    /// Whether [`Table::tighten_extents`] has anything to do.
    #[inline]
    pub fn is_loose(&self) -> bool {
        self.is_loose
    }

    fn push(&mut self, segment: &Segment, path: &Path) {
        let within = segment.read_extents.get(path).unwrap_or_else(|| Arc::new(Within::from_headers(segment, path)));
        self.is_loose |= !within.loose_blocks.is_empty();
        self.parts.push(union(within.groups.iter().copied()));
        self.within.push(within);
    }
}

impl Within {
    fn new(blocks: Vec<Span>, loose_blocks: Vec<usize>) -> Within {
        let groups = blocks.chunks(GROUP_BLOCKS).map(|group| union(group.iter().copied())).collect();
        Within { groups, blocks, loose_blocks }
    }

    fn from_headers(segment: &Segment, path: &Path) -> Within {
        let field = Field::new(segment, path);
        let (distinct, mut loose_blocks) = (distinct(field.by_shape.iter().copied()), Vec::new());
        let of_block = |block: usize| {
            let present = segment.block_shape(block).map_or(&distinct[..], |shape| &field.by_shape[shape..=shape]);
            if present.contains(&Numbers::Document) {
                loose_blocks.push(block);
                return ANY_NUMBER;
            }
            field.span_of_columns(block, present)
        };
        let blocks = (0..segment.blocks()).map(of_block).collect();
        Within::new(blocks, loose_blocks)
    }
}

/// One field of one segment.
struct Field<'a> {
    segment: &'a Segment,
    path: &'a Path,
    by_shape: Vec<Numbers>,
}

impl<'a> Field<'a> {
    fn new(segment: &'a Segment, path: &'a Path) -> Field<'a> {
        Field { segment, path, by_shape: segment.shapes().iter().map(|shape| segment.numbers(shape, path)).collect() }
    }

    fn span_of_columns(&self, block: usize, present: &[Numbers]) -> Span {
        union(present.iter().map(|numbers| match *numbers {
            Numbers::Column(id) => self.segment.column(id).bounds_f64(block).into(),
            Numbers::None | Numbers::Document => NO_NUMBER,
        }))
    }

    /// `narrowed` keeps the field.
    fn read_span(&self, block: usize, narrowed: &Narrowed) -> Result<Span> {
        let (rows, mut shapes, mut documents) = (self.segment.block_rows(block), [0; BLOCK_ROWS], Vec::new());
        self.segment.shape_ids(rows.clone(), &mut shapes)?;
        let by_row = shapes[..rows.len()].iter().map(|&shape| self.by_shape[shape as usize]);
        let unknown = by_row.clone().zip(0..).filter(|(numbers, _)| *numbers == Numbers::Document);
        let selection: Vec<u16> = unknown.map(|(_, offset)| offset).collect();
        if !selection.is_empty() {
            narrowed.write_selection(block, &selection, &mut documents)?;
        }
        let spans = Docs::trusted(&documents).filter_map(|doc| match self.path.lookup(doc) {
            Lookup::Found(value) => value.to_f64().map(|number| [number; 2]),
            _ => None,
        });
        Ok(union(spans.chain([self.span_of_columns(block, &distinct(by_row))])))
    }
}

fn distinct(all: impl Iterator<Item = Numbers>) -> Vec<Numbers> {
    let mut distinct = Vec::new();
    all.for_each(|numbers| distinct.extend((!distinct.contains(&numbers)).then_some(numbers)));
    distinct
}

fn union(spans: impl Iterator<Item = Span>) -> Span {
    spans.fold(NO_NUMBER, |[least, greatest], [min, max]| [least.min(min), greatest.max(max)])
}

/// What is known of the latest fields.
pub(crate) struct ByField<T>(Mutex<Vec<(Path, Arc<T>)>>);

impl<T> Default for ByField<T> {
    fn default() -> ByField<T> {
        ByField(Mutex::default())
    }
}

impl<T> Clone for ByField<T> {
    fn clone(&self) -> ByField<T> {
        ByField(Mutex::new(self.0.lock().clone()))
    }
}

impl<T> ByField<T> {
    pub fn get(&self, path: &Path) -> Option<Arc<T>> {
        self.0.lock().iter().find(|(known, _)| known == path).map(|(_, kept)| kept.clone())
    }

    fn forget(&self, path: &Path) {
        self.0.lock().retain(|(known, _)| known != path);
    }

    pub fn set(&self, path: &Path, value: Arc<T>) {
        let mut kept = self.0.lock();
        kept.retain(|(known, _)| known != path);
        kept.insert(0, (path.clone(), value));
        kept.truncate(KEPT_FIELDS_MAX);
    }
}

impl Table {
    pub fn extents(&self, path: &Path) -> Arc<Extents> {
        let kept = self.parts.kept_extents();
        let mut extents = kept.get(path).unwrap_or_default();
        if extents.parts.len() < self.parts().len() {
            let longer = Arc::make_mut(&mut extents);
            self.parts()[longer.parts.len()..].iter().for_each(|part| longer.push(&part.segment, path));
            kept.set(path, extents.clone());
        }
        extents
    }

    /// Gives the loose blocks of a field their true spans. `pause` is called before each, and may end the work.
    pub fn tighten_extents(
        &self,
        path: &Path,
        pause: impl Fn() -> stipple_document::Result<()>,
    ) -> stipple_document::Result<()> {
        let keeps = |name: &[u8]| path.parts().next().map(str::as_bytes) == Some(name);
        for (part, within) in self.parts().iter().zip(&self.extents(path).within) {
            let segment = &*part.segment;
            if within.loose_blocks.is_empty() || segment.read_extents.get(path).is_some() {
                continue;
            }
            let (field, narrowed) = (Field::new(segment, path), Narrowed::new(segment, &keeps));
            let mut blocks = within.blocks.clone();
            for &block in &within.loose_blocks {
                pause()?;
                // Any search then opens a damaged block, and reports it if it needs its rows.
                blocks[block] = field.read_span(block, &narrowed).unwrap_or(ANY_NUMBER);
            }
            segment.read_extents.set(path, Arc::new(Within::new(blocks, Vec::new())));
        }
        self.parts.kept_extents().forget(path);
        Ok(())
    }
}
