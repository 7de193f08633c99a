//! A table's parts, with what most requests want to know of them laid out so that no segment need be touched.

use std::ops::Deref;
use std::sync::Arc;

use stipple_geo::Rect;

use crate::extents::{ByField, Extents};
use crate::fault::Result;
use crate::ids::IdRange;
use crate::layout::Layout;
use crate::part::Part;
use crate::sieve::Sieve;

#[derive(Clone, Default)]
pub(crate) struct Parts {
    list: Arc<Vec<Part>>,
    outline: Arc<Outline>,
    live_rows: u64,
    live_bson_bytes: u64,
    has_dead_part: bool,
    blob_files: usize,
    unwritten_blob_bytes: u64,
}

/// By part. Deleting rows leaves it as it is.
#[derive(Clone, Default)]
struct Outline {
    boxes: Vec<Rect>,
    id_ranges: Vec<IdRange>,
    /// These two stay true of the start of any longer list of parts.
    extents: ByField<Extents>,
    sieves: ByField<Vec<Sieve>>,
}

impl Deref for Parts {
    type Target = [Part];

    #[inline]
    fn deref(&self) -> &[Part] {
        &self.list
    }
}

impl Parts {
    pub fn of(parts: impl IntoIterator<Item = Part>, layout: &Layout) -> Parts {
        let mut all = Parts::default();
        parts.into_iter().for_each(|part| all.push(part, layout));
        all
    }

    pub fn push(&mut self, part: Part, layout: &Layout) {
        let outline = Arc::make_mut(&mut self.outline);
        outline.boxes.push(part.segment.spatial(layout).map_or(Rect::EVERYWHERE, |spatial| spatial.bounds()));
        outline.id_ranges.push(part.segment.id_range);
        self.live_rows += part.live_rows() as u64;
        self.live_bson_bytes += part.live_bson_bytes();
        self.has_dead_part |= part.live_rows() == 0;
        if part.segment.is_blob_file() {
            self.blob_files += 1;
            if part.segment.lanes.pages.is_in_memory() {
                self.unwritten_blob_bytes += part.segment.stored_bytes() as u64;
            }
        }
        Arc::make_mut(&mut self.list).push(part);
    }

    /// Lets `delete` mark rows of one part.
    pub fn delete_in(&mut self, number: usize, delete: impl FnOnce(&mut Part) -> Result<()>) -> Result<()> {
        let part = &mut Arc::make_mut(&mut self.list)[number];
        let (rows, bytes) = (part.live_rows(), part.live_bson_bytes());
        let outcome = delete(part);
        self.live_rows -= (rows - part.live_rows()) as u64;
        self.live_bson_bytes -= bytes - part.live_bson_bytes();
        self.has_dead_part |= part.live_rows() == 0;
        outcome
    }

    /// Lets go of the parts that have no live row.
    pub fn drop_dead(&mut self, layout: &Layout) {
        if self.has_dead_part {
            *self = Parts::of(self.iter().filter(|part| part.live_rows() > 0).cloned(), layout);
        }
    }

    #[inline]
    pub fn live_rows(&self) -> u64 {
        self.live_rows
    }

    #[inline]
    pub fn live_bson_bytes(&self) -> u64 {
        self.live_bson_bytes
    }

    #[inline]
    pub fn boxes(&self) -> &[Rect] {
        &self.outline.boxes
    }

    #[inline]
    pub fn blob_files(&self) -> usize {
        self.blob_files
    }

    pub fn unwritten_blob_bytes(&self) -> u64 {
        self.unwritten_blob_bytes
    }

    pub fn kept_sieves(&self) -> &ByField<Vec<Sieve>> {
        &self.outline.sieves
    }

    pub fn kept_extents(&self) -> &ByField<Extents> {
        &self.outline.extents
    }

    /// The parts that could hold an id in this range, with their numbers. The newest come first, since a row that has
    /// been rewritten is dead in all the others.
    #[inline]
    pub fn meeting(&self, ids: IdRange) -> impl Iterator<Item = (usize, &Part)> {
        let ranges = self.outline.id_ranges.iter().enumerate().rev();
        ranges.filter(move |(_, range)| range.meets(ids)).map(|(number, _)| (number, &self.list[number]))
    }
}
