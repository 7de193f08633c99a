//! A shape is all of a document but its values: names, types and nesting. With a row's words, it gives back the
//! document byte for byte.

use std::ops::Range;

use smallvec::SmallVec;

use crate::encoding::Encoding;
use crate::fault::Result;

/// A column's place in its segment.
pub type ColumnId = usize;

/// What a path reaches in every document of a shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resolved<'a> {
    Missing,
    /// A value that is neither an array nor a document.
    Column(ColumnId),
    /// An array of only such values, in order.
    Array(&'a [ColumnId]),
    /// A document of only such values, in order.
    Document(&'a [ColumnId]),
    /// Only the document can tell: there is an array on the way, or deeper nesting, or the row is raw BSON.
    Complex,
}

/// Where the documents of a shape keep the location at some path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    None,
    /// Exactly one point, in columns of doubles or integers. With a `geojson_type`, a row has it only if that column
    /// says `Point` and the point is on the globe, which is so wherever an index has checked.
    Columns {
        x: ColumnId,
        y: ColumnId,
        geojson_type: Option<ColumnId>,
    },
    /// Only the document can tell.
    Document,
}

/// One value of a shape.
#[derive(Clone, Copy)]
pub(crate) struct Leaf {
    pub column: ColumnId,
    pub encoding: Encoding,
    /// The place of its first word among the row's words.
    pub word: usize,
    /// Its place in the template.
    pub at: usize,
}

/// A document or array whose length depends on the dictionary values inside it.
pub(crate) struct Container {
    pub template: Range<usize>,
    pub leaves: Range<usize>,
}

pub(crate) enum Node {
    Scalar(ColumnId),
    /// An array or document kept whole in a dictionary.
    Opaque,
    Array(Vec<ColumnId>),
    /// The members, if all of them are scalars.
    Document(Option<Vec<ColumnId>>),
}

pub struct Shape {
    pub(crate) signature: Vec<u8>,
    /// The document with zeros for its values, and without those that come from dictionaries.
    pub(crate) template: Vec<u8>,
    pub(crate) leaves: Vec<Leaf>,
    pub(crate) containers: Vec<Container>,
    /// Every path, parents before their members.
    pub(crate) nodes: Vec<(Vec<u8>, Node)>,
    /// The lane of each of a row's words.
    pub(crate) lanes: Vec<usize>,
    /// Whether every document has the size of the template.
    pub(crate) is_fixed: bool,
    pub(crate) location: Location,
}

impl Shape {
    /// Whether its rows are kept whole, as the one value of an opaque column.
    pub fn is_raw(&self) -> bool {
        self.signature.is_empty()
    }

    /// At the path of the geo index that the segment was built with.
    pub fn location(&self) -> Location {
        self.location
    }

    pub fn resolve(&self, dotted: &str) -> Resolved<'_> {
        if self.is_raw() {
            return Resolved::Complex;
        }
        for (path, node) in &self.nodes {
            match (dotted.as_bytes().strip_prefix(&path[..]), node) {
                (Some([]), Node::Scalar(column)) => return Resolved::Column(*column),
                (Some([]), Node::Array(members)) => return Resolved::Array(members),
                (Some([]), Node::Document(Some(members))) => return Resolved::Document(members),
                (Some([]), _) | (Some([b'.', ..]), Node::Opaque | Node::Array(_)) => return Resolved::Complex,
                _ => {}
            }
        }
        Resolved::Missing
    }

    /// Appends the document that has these words. `entry` looks up a code in a column's dictionary.
    #[inline]
    pub(crate) fn write<'a>(
        &self,
        words: &[i64],
        entry: impl Fn(ColumnId, i64) -> Result<&'a [u8]>,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        if !self.is_fixed {
            return self.write_variable(words, &entry, out);
        }
        let start = out.len();
        out.extend_from_slice(&self.template);
        let document = &mut out[start..];
        for leaf in &self.leaves {
            leaf.encoding.poke(&words[leaf.word..], &mut document[leaf.at..]);
        }
        Ok(())
    }

    fn write_variable<'a>(
        &self,
        words: &[i64],
        entry: &dyn Fn(ColumnId, i64) -> Result<&'a [u8]>,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let (start, mut copied) = (out.len(), 0);
        // For each leaf, and for the end, how many bytes the dictionaries have inserted before it.
        let mut inserted = SmallVec::<[usize; 32]>::new();
        for leaf in &self.leaves {
            inserted.push(out.len() - start - copied);
            let value_bytes = leaf.encoding.template_bytes();
            out.extend_from_slice(&self.template[copied..leaf.at + value_bytes]);
            copied = leaf.at + value_bytes;
            if leaf.encoding.has_dictionary() {
                out.extend_from_slice(entry(leaf.column, words[leaf.word])?);
            } else {
                let at = out.len() - value_bytes;
                leaf.encoding.poke(&words[leaf.word..], &mut out[at..]);
            }
        }
        inserted.push(out.len() - start - copied);
        out.extend_from_slice(&self.template[copied..]);
        for Container { template, leaves } in &self.containers {
            let length = template.len() + inserted[leaves.end] - inserted[leaves.start];
            out[start + template.start + inserted[leaves.start]..][..4].copy_from_slice(&(length as u32).to_le_bytes());
        }
        Ok(())
    }
}
