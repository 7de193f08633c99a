//! Documents with only some of their top-level fields, built without reading the columns of the others.

use std::cell::{Cell, OnceCell};

use stipple_document::{Doc, Docs, Writer};

use crate::documents::Shapes;
use crate::fault::Result;
use crate::segment::Segment;
use crate::shape::{Container, Leaf, Location, Shape};

/// Says by its name whether a top-level field is wanted.
pub type Keeps<'a> = &'a dyn Fn(&[u8]) -> bool;

/// A segment, as if it held only the wanted fields.
pub struct Narrowed<'a> {
    segment: &'a Segment,
    keeps: Keeps<'a>,
    shapes: Vec<OnceCell<Shape>>,
}

impl<'a> Narrowed<'a> {
    pub fn new(segment: &'a Segment, keeps: Keeps<'a>) -> Narrowed<'a> {
        let shapes = segment.shapes().iter().map(|_| OnceCell::new()).collect();
        Narrowed { segment, keeps, shapes }
    }

    /// Like [`Segment::write_rows`].
    pub fn write_rows(&self, rows: &[u32], out: &mut Vec<u8>) -> Result<()> {
        self.write(out, |shapes, out| self.segment.write_rows_as(shapes, rows, out))
    }

    /// Like [`Segment::write_selection`].
    pub fn write_selection(&self, block: usize, selection: &[u16], out: &mut Vec<u8>) -> Result<()> {
        if let Some(documents) = self.segment.raw_documents(block, selection)? {
            documents.into_iter().for_each(|bytes| write_kept(Doc::trusted(bytes), self.keeps, out));
            return Ok(());
        }
        self.write(out, |shapes, out| self.segment.write_selection_as(shapes, block, selection, out))
    }

    fn write<'b>(
        &'b self,
        out: &mut Vec<u8>,
        write: impl FnOnce(Shapes<'b, '_>, &mut Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        let met_raw_row = Cell::new(false);
        let shapes = |number: usize| match &self.segment.shapes()[number] {
            raw if raw.is_raw() => {
                met_raw_row.set(true);
                raw
            }
            whole => self.shapes[number].get_or_init(|| whole.narrowed(self.keeps)),
        };
        let start = out.len();
        write(&shapes, out)?;
        // A raw row comes out whole.
        let built = if met_raw_row.get() { out.split_off(start) } else { Vec::new() };
        Docs::trusted(&built).for_each(|doc| write_kept(doc, self.keeps, out));
        Ok(())
    }
}

/// Appends a document with only the wanted fields.
pub fn write_kept(doc: Doc, keeps: Keeps, out: &mut Vec<u8>) {
    let mut kept = Writer::after(std::mem::take(out));
    doc.iter().filter(|(name, _)| keeps(name)).for_each(|(name, value)| _ = kept.put(name, value));
    *out = kept.into_buffer();
}

impl Shape {
    /// The result can write documents, and knows no paths. The shape is not raw.
    pub(crate) fn narrowed(&self, keeps: Keeps) -> Shape {
        let (mut template, mut leaves, mut containers, mut lanes) = (vec![0; 4], Vec::new(), Vec::new(), Vec::new());
        let (mut start, mut first_leaf) = (4, 0);
        while self.template[start] != 0 {
            let name = self.template[start + 1..].split(|&byte| byte == 0).next().expect("a split has a first piece");
            let value = start + name.len() + 2;
            let (end, end_leaf) = match self.containers.iter().find(|inner| inner.template.start == value) {
                Some(inner) => (inner.template.end, inner.leaves.end),
                None => (value + self.leaves[first_leaf].encoding.template_bytes(), first_leaf + 1),
            };
            if keeps(name) {
                let (dropped_bytes, dropped_leaves) = (start - template.len(), first_leaf - leaves.len());
                template.extend_from_slice(&self.template[start..end]);
                for leaf in &self.leaves[first_leaf..end_leaf] {
                    leaves.push(Leaf { word: lanes.len(), at: leaf.at - dropped_bytes, ..*leaf });
                    lanes.extend_from_slice(&self.lanes[leaf.word..][..leaf.encoding.lanes()]);
                }
                let inside = self.containers.iter().filter(|inner| (start..end).contains(&inner.template.start));
                containers.extend(inside.map(|Container { template, leaves }| Container {
                    template: template.start - dropped_bytes..template.end - dropped_bytes,
                    leaves: leaves.start - dropped_leaves..leaves.end - dropped_leaves,
                }));
            }
            (start, first_leaf) = (end, end_leaf);
        }
        template.push(0);
        let bytes = template.len();
        template[..4].copy_from_slice(&(bytes as u32).to_le_bytes());
        containers.push(Container { template: 0..bytes, leaves: 0..leaves.len() });
        let is_fixed = !leaves.iter().any(|leaf| leaf.encoding.has_dictionary());
        let (signature, nodes) = (self.signature.clone(), Vec::new());
        Shape { signature, template, leaves, containers, nodes, lanes, is_fixed, location: Location::None }
    }
}
