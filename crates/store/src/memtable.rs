//! A table's newest rows, as whole documents in small pages that clones share until one of them appends.

use std::sync::Arc;

use stipple_document::{Doc, Value, key, location, order};
use stipple_geo::Rect;

use crate::deletions::set_bits;
use crate::ids::KeyProbe;
use crate::layout::Layout;

const PAGE_SLOTS: usize = 64;
const SLOT_BITS: u32 = PAGE_SLOTS as u32 - 1;
/// Appending to a shared page copies it, so a page this large takes no more.
const PAGE_BYTES_MAX: usize = 16 << 10;
/// A memtable that has taken this much, deleted rows included, is due to become a segment.
const FULL_PAGES: usize = 16;
const FULL_BYTES: usize = 1 << 20;
/// A search by `_id` looks at every page, so one long edit must not pile up more than this.
const PAGES_MAX: usize = 4 * FULL_PAGES;
const FEW_PAGES: usize = 2;

#[derive(Clone)]
struct Slots {
    count: usize,
    bytes: Vec<u8>,
    ends: [u32; PAGE_SLOTS],
    id_hashes: [u32; PAGE_SLOTS],
    /// For each key of a unique index, its hash with the slot in place of the lowest bits.
    key_hashes: Vec<u32>,
    boxes: [Rect; PAGE_SLOTS],
    bounds: Rect,
}

#[derive(Clone)]
pub struct Page {
    slots: Arc<Slots>,
    live: u64,
}

impl Page {
    fn new() -> Page {
        let (zeros, boxes) = ([0; PAGE_SLOTS], [Rect::EMPTY; PAGE_SLOTS]);
        let slots = Slots {
            count: 0,
            bytes: Vec::new(),
            ends: zeros,
            id_hashes: zeros,
            key_hashes: Vec::new(),
            boxes,
            bounds: Rect::EMPTY,
        };
        Page { slots: Arc::new(slots), live: 0 }
    }

    fn is_full(&self) -> bool {
        self.slots.count == PAGE_SLOTS || self.slots.bytes.len() >= PAGE_BYTES_MAX
    }

    /// One bit for each slot that holds a live document.
    #[inline]
    pub fn live(&self) -> u64 {
        self.live
    }

    /// One bit for each live slot that may have this key in a unique index.
    #[inline]
    pub fn with_key(&self, key: KeyProbe) -> u64 {
        let (hashes, is_same) = (&self.slots.key_hashes, |own: u32| (own ^ key.hash()) & !SLOT_BITS == 0);
        // With no early exit, the test of a whole page is a few vector instructions.
        if !hashes.iter().fold(false, |any, &own| any | is_same(own)) {
            return 0;
        }
        self.live & hashes.iter().filter(|&&own| is_same(own)).fold(0, |slots, own| slots | 1 << (own & SLOT_BITS))
    }

    /// The live slots, rising.
    #[inline]
    pub fn slots(&self) -> impl Iterator<Item = usize> + use<> {
        set_bits(self.live)
    }

    #[inline]
    pub fn document(&self, slot: usize) -> Doc<'_> {
        let start = slot.checked_sub(1).map_or(0, |previous| self.slots.ends[previous]);
        Doc::trusted(&self.slots.bytes[start as usize..self.slots.ends[slot] as usize])
    }

    /// By slot, the box of the document's locations under the layout's geo index. It is empty if there are none.
    #[inline]
    pub fn boxes(&self) -> &[Rect] {
        &self.slots.boxes[..self.slots.count]
    }

    /// Covers all of `boxes`.
    #[inline]
    pub fn bounds(&self) -> Rect {
        self.slots.bounds
    }
}

#[derive(Clone, Default)]
pub struct Memtable {
    pages: Vec<Page>,
    taken_rows: usize,
    taken_bytes: usize,
    live_rows: usize,
    live_bytes: usize,
}

/// A document without an `_id` is indexed as if it were null.
pub(crate) fn id_of(doc: Doc<'_>) -> Value<'_> {
    doc.id().unwrap_or(Value::NULL)
}

impl Memtable {
    #[inline]
    pub fn pages(&self) -> &[Page] {
        &self.pages
    }

    /// The live documents, oldest first.
    pub fn documents(&self) -> impl Iterator<Item = Doc<'_>> {
        self.pages.iter().flat_map(|page| page.slots().map(|slot| page.document(slot)))
    }

    /// The page and slot of each live document, with a rewritten one in the place of its first version. It is `None`
    /// if the order of the slots is the same, or if there are more than a few.
    pub fn rows_by_arrival(&self) -> Option<Vec<(usize, usize)>> {
        if self.taken_rows == self.live_rows || self.pages.len() > FEW_PAGES {
            return None;
        }
        let hashes = Vec::from_iter(self.pages.iter().flat_map(|page| &page.slots.id_hashes[..page.slots.count]));
        let pages = self.pages.iter().enumerate();
        let mut rows = Vec::from_iter(pages.flat_map(|(number, page)| page.slots().map(move |slot| (number, slot))));
        rows.sort_by_cached_key(|&(page, slot)| {
            hashes.iter().position(|&&it| it == self.pages[page].slots.id_hashes[slot])
        });
        Some(rows)
    }

    pub fn live_rows(&self) -> usize {
        self.live_rows
    }

    pub(crate) fn live_bytes(&self) -> usize {
        self.live_bytes
    }

    pub(crate) fn is_full(&self) -> bool {
        self.taken_rows >= FULL_PAGES * PAGE_SLOTS || self.taken_bytes >= FULL_BYTES
    }

    pub(crate) fn is_too_long_to_search(&self) -> bool {
        self.pages.len() > PAGES_MAX
    }

    pub(crate) fn push(&mut self, doc: Doc, layout: &Layout) {
        if self.pages.last().is_none_or(Page::is_full) {
            self.pages.push(Page::new());
        }
        let page = self.pages.last_mut().expect("there is a page with room");
        let slots = Arc::make_mut(&mut page.slots);
        let (slot, bytes) = (slots.count, doc.as_bytes());
        slots.bytes.extend_from_slice(bytes);
        slots.ends[slot] = slots.bytes.len() as u32;
        slots.id_hashes[slot] = key::hash(id_of(doc)) as u32;
        if let Some(index) = layout.geo() {
            slots.boxes[slot] = location::bounds(doc, &index.path);
            slots.bounds = slots.bounds.union(slots.boxes[slot]);
        }
        for index in layout.indexes().iter().filter(|index| index.needs_duplicate_check()) {
            // The store takes any document, also one that has no keys.
            _ = index.visit_keys(doc, |key| slots.key_hashes.push(KeyProbe::of(key).hash() & !SLOT_BITS | slot as u32));
        }
        slots.count += 1;
        page.live |= 1 << slot;
        self.taken_rows += 1;
        self.taken_bytes += bytes.len();
        self.live_rows += 1;
        self.live_bytes += bytes.len();
    }

    pub(crate) fn delete(&mut self, page: usize, slot: usize) {
        let page = &mut self.pages[page];
        assert!(page.live >> slot & 1 == 1, "a row was deleted twice");
        page.live &= !(1 << slot);
        self.live_rows -= 1;
        self.live_bytes -= page.document(slot).as_bytes().len();
    }

    /// The page and slot of each live document with this `_id`.
    pub(crate) fn with_id(&self, id: Value) -> impl Iterator<Item = (usize, usize)> {
        let hash = if self.pages.is_empty() { 0 } else { key::hash(id) as u32 };
        // With no early exit, the test of a whole page is a few vector instructions.
        let may_hold = move |page: &Page| page.slots.id_hashes.iter().fold(false, |any, &own| any | (own == hash));
        self.pages.iter().enumerate().filter(move |(_, page)| may_hold(page)).flat_map(move |(number, page)| {
            let holds =
                move |&slot: &usize| page.slots.id_hashes[slot] == hash && order::equal(id_of(page.document(slot)), id);
            page.slots().filter(holds).map(move |slot| (number, slot))
        })
    }
}
