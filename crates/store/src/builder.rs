//! Collects rows for a segment, each as its shape and its words, in memory proportional to the data.

use std::collections::BTreeMap;

use bytes::Bytes;
use smallvec::SmallVec;
use stipple_document::{Doc, Kind, Value};

use crate::documents::RowWords;
use crate::encode::{Encoded, Filtered, encode};
use crate::encoding::Encoding;
use crate::fault::Result;
use crate::fit::Compression;
use crate::interner::Interner;
use crate::layout::Layout;
use crate::schema::{RAW_SIGNATURE, Schema, flatten, flatten_common};
use crate::segment::{SEGMENT_BSON_BYTES_MAX, SEGMENT_ROWS_MAX, Segment};
use crate::shape::{ColumnId, Shape};
use crate::source::{Source, rows_by_shape};

/// Documents of further shapes are raw rows.
pub(crate) const SHAPES_MAX: usize = 1024;
/// A column costs every row of its blocks, so rows are raw if one of their columns has less than this share of rows.
const RARE_COLUMN_ONE_IN: usize = 32;

/// The store takes any well-formed document: whether it suits the shard key and the indexes is the caller's check.
#[derive(Default)]
pub struct SegmentBuilder {
    schema: Schema,
    rows: Vec<RowWords>,
    words: Vec<i64>,
    /// By column.
    interners: Vec<Interner>,
    bson_bytes: u64,
    /// Those that rows may have.
    shape_ids: BTreeMap<Vec<u8>, usize>,
    /// By shape: all ones where the template holds neither a value nor a length.
    masks: Vec<Vec<u8>>,
    signature: Vec<u8>,
    owner: Option<Bytes>,
}

impl SegmentBuilder {
    pub fn new() -> SegmentBuilder {
        SegmentBuilder::default()
    }

    /// Large values that lie within `owner` are not copied before they are encoded.
    pub(crate) fn sharing(owner: Option<Bytes>) -> SegmentBuilder {
        SegmentBuilder { owner, ..SegmentBuilder::default() }
    }

    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    pub fn bson_bytes(&self) -> u64 {
        self.bson_bytes
    }

    /// A full builder must be finished before it is given more.
    pub fn is_full(&self) -> bool {
        self.rows.len() >= SEGMENT_ROWS_MAX || self.bson_bytes >= SEGMENT_BSON_BYTES_MAX
    }

    pub fn push(&mut self, doc: Doc) {
        let row = self.like_previous(doc.as_bytes()).or_else(|| self.flattened(doc, None));
        let row = row.unwrap_or_else(|| self.raw(doc.as_bytes()));
        self.rows.push(row);
        self.bson_bytes += doc.as_bytes().len() as u64;
    }

    /// Adds the selected rows of a block, in order. Those of fixed size never become documents on the way.
    pub fn push_rows(&mut self, segment: &Segment, block: usize, selection: &[u16]) -> Result<()> {
        let (rows, words) = segment.read_words(block, selection)?;
        let mut document = Vec::new();
        for run in rows.chunk_by(|left, right| left.shape == right.shape) {
            let shape = &segment.shapes()[run[0].shape as usize];
            let own = if shape.is_fixed { self.shape_id(&shape.signature) } else { None };
            for row in run {
                let words = &words[row.start as usize..][..shape.lanes.len()];
                if let Some(own) = own {
                    self.rows.push(RowWords { shape: own as u32, start: self.words.len() as u32 });
                    self.words.extend_from_slice(words);
                    self.bson_bytes += shape.template.len() as u64;
                } else {
                    document.clear();
                    segment.write_words(shape, words, &mut document)?;
                    self.push(Doc::trusted(&document));
                }
            }
        }
        Ok(())
    }

    /// Sorts, indexes and encodes the rows. `Segment::from_bytes` opens the result.
    pub fn finish(self, layout: &Layout) -> Bytes {
        self.encode(layout, Filtered::IfShuffled, Compression::Fast).bytes
    }

    pub(crate) fn encode(mut self, layout: &Layout, filtered: Filtered, compression: Compression) -> Encoded {
        let shapes = self.demote_rare_shapes();
        layout.geo().inspect(|index| self.schema.locate(&index.path));
        let mut holders = vec![Vec::new(); self.schema.lanes()];
        for (id, shape) in self.schema.shapes.iter().enumerate() {
            shape.lanes.iter().enumerate().for_each(|(word, &lane)| holders[lane].push((id, word)));
        }
        encode(&Built { builder: &self, shapes, holders }, layout, filtered, compression)
            .expect("the rows are in memory")
    }

    fn shape_id(&mut self, signature: &[u8]) -> Option<usize> {
        if let Some(&known) = self.shape_ids.get(signature) {
            return Some(known);
        }
        if self.shape_ids.len() >= SHAPES_MAX && signature != RAW_SIGNATURE {
            return None;
        }
        let id = self.schema.add(signature)?;
        let shape = &self.schema.shapes[id];
        let mut mask = vec![0xFF; shape.template.len()];
        shape.leaves.iter().for_each(|leaf| mask[leaf.at..][..leaf.encoding.template_bytes()].fill(0));
        shape.containers.iter().for_each(|container| mask[container.template.start..][..4].fill(0));
        self.masks.push(mask);
        self.interners.resize_with(self.schema.columns.len(), Interner::default);
        self.shape_ids.insert(signature.to_vec(), id);
        Some(id)
    }

    /// Makes room for the words of a row.
    #[inline]
    fn allot<'a>(words: &'a mut Vec<i64>, id: usize, shape: &Shape) -> (RowWords, &'a mut [i64]) {
        let start = words.len();
        words.resize(start + shape.lanes.len(), 0);
        (RowWords { shape: id as u32, start: start as u32 }, &mut words[start..])
    }

    /// A document that differs from the previous row's template only in its values needs no parsing.
    #[inline]
    fn like_previous(&mut self, document: &[u8]) -> Option<RowWords> {
        let id = self.rows.last()?.shape as usize;
        let shape = &self.schema.shapes[id];
        if !shape.is_fixed {
            return self.like_with_strings(id, document);
        } else if document.len() != shape.template.len() || !is_like(document, &self.masks[id], &shape.template) {
            return None;
        }
        let (row, words) = Self::allot(&mut self.words, id, shape);
        for leaf in &shape.leaves {
            leaf.encoding.peek(&document[leaf.at..], &mut words[leaf.word..]);
        }
        Some(row)
    }

    /// The same for a shape whose template is cut into pieces by strings. The document is well formed, so where all else
    /// is alike its lengths are right.
    fn like_with_strings(&mut self, id: usize, document: &[u8]) -> Option<RowWords> {
        let (shape, mask) = (&self.schema.shapes[id], &self.masks[id]);
        // Up to `checked` the template is alike, and after that it lies `shift` bytes on in the document.
        let (mut checked, mut shift) = (0, 0);
        let mut is_like_up_to = |end: usize, shift: usize| {
            let piece = std::mem::replace(&mut checked, end)..end;
            let own = document.get(piece.start + shift..end + shift);
            own.is_some_and(|own| is_like(own, &mask[piece.clone()], &shape.template[piece]))
        };
        let string_bytes = |at: usize| Some(4 + u32::from_le_bytes(*document.get(at..)?.first_chunk()?) as usize);
        for leaf in shape.leaves.iter().filter(|leaf| leaf.encoding.has_dictionary()) {
            (leaf.encoding == Encoding::Text && is_like_up_to(leaf.at, shift)).then_some(())?;
            shift += string_bytes(leaf.at + shift)?;
        }
        (document.len() == shape.template.len() + shift && is_like_up_to(shape.template.len(), shift)).then_some(())?;

        let ((row, words), mut shift) = (Self::allot(&mut self.words, id, shape), 0);
        for leaf in &shape.leaves {
            let at = leaf.at + shift;
            if leaf.encoding == Encoding::Text {
                let string = &document[at..at + string_bytes(at).expect("it was measured")];
                words[leaf.word] = self.interners[leaf.column].intern_from(string, self.owner.as_ref()).into();
                shift += string.len();
            } else {
                leaf.encoding.peek(&document[at..], &mut words[leaf.word..]);
            }
        }
        Some(row)
    }

    /// `common` is as for [`flatten_common`].
    fn flattened(&mut self, doc: Doc, common: Option<&[(Vec<u8>, Kind)]>) -> Option<RowWords> {
        let (mut signature, mut values) = (std::mem::take(&mut self.signature), SmallVec::<[Value; 32]>::new());
        signature.clear();
        let flat = match common {
            None => flatten(doc, 0, &mut signature, &mut values),
            Some(common) => flatten_common(doc, common, &mut signature, &mut values),
        };
        let id = flat.and_then(|()| self.shape_id(&signature));
        self.signature = signature;
        let shape = &self.schema.shapes[id?];
        let (row, words) = Self::allot(&mut self.words, id?, shape);
        for (leaf, value) in shape.leaves.iter().zip(values) {
            if leaf.encoding.has_dictionary() {
                words[leaf.word] = self.interners[leaf.column].intern_from(value.bytes, self.owner.as_ref()).into();
            } else {
                leaf.encoding.peek(value.bytes, &mut words[leaf.word..]);
            }
        }
        Some(row)
    }

    fn raw(&mut self, document: &[u8]) -> RowWords {
        let id = self.shape_id(RAW_SIGNATURE).expect("there is always room for the raw shape");
        let shape = &self.schema.shapes[id];
        let (row, words) = Self::allot(&mut self.words, id, shape);
        words[0] = self.interners[shape.leaves[0].column].intern_from(document, self.owner.as_ref()).into();
        row
    }

    fn write_document(&self, row: usize, out: &mut Vec<u8>) -> Result<()> {
        let (RowWords { shape, start }, interners) = (self.rows[row], &self.interners);
        let entry = |column: ColumnId, code| Ok(interners[column].get(code as usize));
        self.schema.shapes[shape as usize].write(&self.words[start as usize..], entry, out)
    }

    /// If many rows would be raw, takes each field of theirs that has a rare column within it for one opaque value.
    /// A field of free-form tags then leaves the rest of its document in columns. `rows` is how many each shape has.
    fn fold_rare_members(&mut self, rows: &[usize]) -> bool {
        let raw_rows = self.shape_ids.get(RAW_SIGNATURE).map_or(0, |&raw| rows[raw]);
        let rare = rare_columns(&self.schema, rows, self.rows.len() - raw_rows);
        let is_odd = |shape: &Shape| shape.is_raw() || shape.leaves.iter().any(|leaf| rare[leaf.column]);
        let odd = Vec::from_iter(self.schema.shapes.iter().map(is_odd));
        let odd_rows = rows.iter().zip(&odd).filter(|(_, odd)| **odd).map(|(rows, _)| rows).sum();
        let has_rare_member = self.schema.named_columns().any(|(id, path, _)| rare[id] && path.contains(&b'.'));
        if is_rare(if has_rare_member { odd_rows } else { raw_rows }, self.rows.len()) {
            return false;
        }
        let common = self.schema.named_columns().filter(|&(id, ..)| !rare[id]);
        let common = Vec::from_iter(common.map(|(_, path, kind)| (path.to_vec(), kind)));
        self.shape_ids.retain(|signature, id| !odd[*id] || signature == RAW_SIGNATURE);
        let mut document = Vec::new();
        for row in 0..self.rows.len() {
            if odd[self.rows[row].shape as usize] {
                document.clear();
                self.write_document(row, &mut document).expect("the rows are in memory");
                let folded = self.flattened(Doc::trusted(&document), Some(&common));
                self.rows[row] = folded.unwrap_or_else(|| self.raw(&document));
            }
        }
        true
    }

    /// Leaves no row with a rare column, and returns the shape of each.
    fn demote_rare_shapes(&mut self) -> Vec<u16> {
        let census = |builder: &SegmentBuilder| {
            let shapes = Vec::from_iter(builder.rows.iter().map(|row| row.shape as u16));
            (rows_by_shape(&builder.schema, &shapes), shapes)
        };
        let (mut rows, mut shapes) = census(self);
        if self.fold_rare_members(&rows) {
            (rows, shapes) = census(self);
        }
        let demoted = shapes_with_rare_columns(&self.schema, &rows);
        let mut document = Vec::new();
        for (row, shape) in shapes.iter_mut().enumerate().filter(|(_, shape)| demoted[usize::from(**shape)]) {
            document.clear();
            self.write_document(row, &mut document).expect("the rows are in memory");
            self.rows[row] = self.raw(&document);
            *shape = self.rows[row].shape as u16;
        }
        shapes
    }
}

/// Whether the bytes are those of the template wherever the mask is set. All three are as long.
#[inline(always)]
fn is_like(bytes: &[u8], mask: &[u8], template: &[u8]) -> bool {
    let bytes = bytes.iter().zip(mask).zip(template);
    bytes.fold(0, |differences, ((byte, mask), expected)| differences | (byte ^ expected) & mask) == 0
}

pub(crate) fn is_rare(rows: usize, all_rows: usize) -> bool {
    rows * RARE_COLUMN_ONE_IN < all_rows
}

/// By column, whether it is rare among `all_rows`. `rows` is how many each shape has.
fn rare_columns(schema: &Schema, rows: &[usize], all_rows: usize) -> Vec<bool> {
    let mut by_column = vec![0; schema.columns.len()];
    for (shape, rows) in schema.shapes.iter().zip(rows) {
        shape.leaves.iter().for_each(|leaf| by_column[leaf.column] += rows);
    }
    by_column.into_iter().map(|rows| is_rare(rows, all_rows)).collect()
}

/// By shape, whether its rows should be raw. `rows` is how many each shape has.
pub(crate) fn shapes_with_rare_columns(schema: &Schema, rows: &[usize]) -> Vec<bool> {
    let rare = rare_columns(schema, rows, rows.iter().sum());
    schema.shapes.iter().map(|shape| !shape.is_raw() && shape.leaves.iter().any(|leaf| rare[leaf.column])).collect()
}

/// A builder that has all its rows.
struct Built<'a> {
    builder: &'a SegmentBuilder,
    shapes: Vec<u16>,
    /// By lane: the shapes that have it, each with its place among their words.
    holders: Vec<Vec<(usize, usize)>>,
}

impl Source for Built<'_> {
    fn schema(&self) -> &Schema {
        &self.builder.schema
    }

    fn shapes(&self) -> &[u16] {
        &self.shapes
    }

    fn bson_bytes(&self) -> u64 {
        self.builder.bson_bytes
    }

    fn read_lane(&self, lane: usize, words: &mut Vec<i64>) -> Result<()> {
        // A shape that lacks the lane gives its first word, which spares every row a branch.
        let (mut places, all) = (vec![0; self.builder.schema.shapes.len()], &self.builder.words[..]);
        self.holders[lane].iter().for_each(|&(shape, word)| places[shape] = word);
        let word = |row: &RowWords| all.get(row.start as usize + places[row.shape as usize]).copied().unwrap_or(0);
        words.clear();
        words.extend(self.builder.rows.iter().map(word));
        Ok(())
    }

    fn dictionary(&self, column: ColumnId) -> &Interner {
        &self.builder.interners[column]
    }

    fn write_document(&self, row: usize, out: &mut Vec<u8>) -> Result<()> {
        self.builder.write_document(row, out)
    }
}
