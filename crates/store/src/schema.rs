//! Finds the shapes of documents, and the columns and lanes that a list of shapes needs.
//!
//! A shape is named by its signature. That of raw rows is empty, and the others follow this grammar:
//!
//! ```text
//! signature = element* 0
//! element   = type name 0 | OPEN_DOCUMENT name 0 signature | OPEN_ARRAY name 0 signature
//! ```

use std::collections::{BTreeMap, BTreeSet};

use smallvec::SmallVec;
use stipple_document::{Doc, Kind, Path, Value};

use crate::encoding::Encoding;
use crate::shape::{ColumnId, Container, Leaf, Location, Node, Resolved, Shape};

/// Neither is a BSON type.
const OPEN_DOCUMENT: u8 = 0x43;
const OPEN_ARRAY: u8 = 0x44;

/// Deeper documents and longer arrays are opaque values.
const DEPTH_MAX: usize = 8;
const ARRAY_ELEMENTS_MAX: usize = 8;
/// Documents with more or longer names are raw rows.
const NODES_MAX: usize = 256;
const SIGNATURE_BYTES_MAX: usize = 16 << 10;
/// A shape keeps each of its paths whole, so one long name counts again for every field below it.
const PATHS_BYTES_MAX: usize = 32 << 10;

/// Holds each row's shape. The columns' lanes follow it.
pub(crate) const SHAPE_LANE: usize = 0;
pub(crate) const RAW_SIGNATURE: &[u8] = &[];

/// Appends the signature of `doc`, and its values in order. Gives up on a document too large to be a shape.
pub(crate) fn flatten<'a>(
    doc: Doc<'a>,
    depth: usize,
    signature: &mut Vec<u8>,
    leaves: &mut impl Extend<Value<'a>>,
) -> Option<()> {
    doc.iter().try_for_each(|(name, value)| flatten_field(name, value, depth, signature, leaves))?;
    signature.push(0);
    Some(())
}

/// [`flatten`] for a whole document, in which a field is one opaque value unless all the columns within it are `common`.
/// Those are sorted.
pub(crate) fn flatten_common<'a>(
    doc: Doc<'a>,
    common: &[(Vec<u8>, Kind)],
    signature: &mut Vec<u8>,
    leaves: &mut impl Extend<Value<'a>>,
) -> Option<()> {
    let (mut path, mut own_leaves) = (Vec::new(), SmallVec::<[Value; 16]>::new());
    for (name, value) in doc {
        let start = signature.len();
        let is_flat = flatten_field(name, value, 0, signature, &mut own_leaves).is_some();
        if is_flat && (value.as_container().is_none() || has_only(&mut &signature[start..], &mut path, common)) {
            leaves.extend(own_leaves.drain(..));
        } else {
            signature.truncate(start);
            own_leaves.clear();
            flatten_field(name, value, DEPTH_MAX, signature, leaves)?;
        }
    }
    signature.push(0);
    Some(())
}

#[inline]
fn flatten_field<'a>(
    name: &[u8],
    value: Value<'a>,
    depth: usize,
    signature: &mut Vec<u8>,
    leaves: &mut impl Extend<Value<'a>>,
) -> Option<()> {
    if signature.len() + name.len() > SIGNATURE_BYTES_MAX {
        return None;
    }
    let (tag, members) = match value.as_container().filter(|_| depth < DEPTH_MAX) {
        Some(members) if value.kind == Kind::Document => (OPEN_DOCUMENT, Some(members)),
        Some(members) if is_short_array(members) => (OPEN_ARRAY, Some(members)),
        _ => (value.kind as u8, None),
    };
    signature.push(tag);
    signature.extend_from_slice(name);
    signature.push(0);
    match members {
        Some(members) => flatten(members, depth + 1, signature, leaves)?,
        None => leaves.extend([value]),
    }
    Some(())
}

/// Takes elements up to the end of their container, and says whether each value has one of the sorted `columns`.
/// `prefix` is what their paths start with, and is left as it was.
fn has_only(rest: &mut &[u8], prefix: &mut Vec<u8>, columns: &[(Vec<u8>, Kind)]) -> bool {
    let prefix_bytes = prefix.len();
    while let Some((tag, name)) = next_element(rest).flatten() {
        prefix.extend_from_slice(name);
        let is_known = if tag == OPEN_DOCUMENT || tag == OPEN_ARRAY {
            prefix.push(b'.');
            has_only(rest, prefix, columns)
        } else {
            columns.binary_search_by_key(&(&*prefix, kind_of(tag)), |(path, kind)| (path, Some(*kind))).is_ok()
        };
        prefix.truncate(prefix_bytes);
        if !is_known {
            return false;
        }
    }
    true
}

fn is_short_array(array: Doc) -> bool {
    array.iter().enumerate().all(|(place, (name, value))| {
        place < ARRAY_ELEMENTS_MAX && name == [b'0' + place as u8] && value.as_container().is_none()
    })
}

#[derive(Clone, Copy)]
pub(crate) struct ColumnType {
    pub kind: Kind,
    pub encoding: Encoding,
    pub first_lane: usize,
}

/// Columns and lanes are numbered as the shapes first need them, so the signatures alone decide the numbers.
#[derive(Default)]
pub(crate) struct Schema {
    pub shapes: Vec<Shape>,
    pub columns: Vec<ColumnType>,
    column_lanes: usize,
    /// The column of raw rows has no path.
    column_ids: BTreeMap<(Option<Vec<u8>>, Kind), ColumnId>,
}

impl Schema {
    /// The shape lane and the columns' lanes.
    pub fn lanes(&self) -> usize {
        1 + self.column_lanes
    }

    /// The column that has this lane, which is not that of the shapes.
    pub fn column_of_lane(&self, lane: usize) -> ColumnId {
        self.columns.partition_point(|column| column.first_lane <= lane) - 1
    }

    /// The column of one type at a path.
    pub fn column_at(&self, path: &Path, kind: Kind) -> Option<ColumnId> {
        self.column_ids.get(&(Some(path.as_str().into()), kind)).copied()
    }

    /// Each column that has a path, with that and its type, in their order.
    pub fn named_columns(&self) -> impl Iterator<Item = (ColumnId, &[u8], Kind)> {
        self.column_ids.iter().filter_map(|((path, kind), &id)| Some((id, path.as_deref()?, *kind)))
    }

    /// The columns at a top-level field and within it, in the order of their paths.
    pub fn columns_in(&self, field: &Path) -> impl Iterator<Item = ColumnId> {
        let is_inside = |path: &[u8]| path.split(|&byte| byte == b'.').next() == Some(field.as_str().as_bytes());
        self.named_columns().filter(move |(_, path, _)| is_inside(path)).map(|(id, ..)| id)
    }

    /// Adds a shape and returns its number. None if the signature is malformed, or if a path would be ambiguous
    /// because a name is repeated or has a dot.
    pub fn add(&mut self, signature: &[u8]) -> Option<usize> {
        let mut shape = Shape {
            signature: signature.to_vec(),
            template: Vec::new(),
            leaves: Vec::new(),
            containers: Vec::new(),
            nodes: Vec::new(),
            lanes: Vec::new(),
            is_fixed: true,
            location: Location::None,
        };
        if shape.is_raw() {
            self.add_leaf(&mut shape, None, Kind::Document);
        } else {
            // Checking first keeps the columns of a refused shape out of the schema.
            let mut rest = signature;
            is_regular(&mut rest, 0, 0, &mut Tally::default()).filter(|()| rest.is_empty())?;
            self.add_container(&mut shape, &mut &signature[..], &[]);
        }
        self.shapes.push(shape);
        Some(self.shapes.len() - 1)
    }

    /// Reads a regular signature up to its end, and returns its members' columns if all of them are scalars.
    fn add_container(&mut self, shape: &mut Shape, rest: &mut &[u8], prefix: &[u8]) -> Option<Vec<ColumnId>> {
        let (start, first_leaf) = (shape.template.len(), shape.leaves.len());
        let mut members = Some(Vec::new());
        shape.template.extend([0; 4]);
        while let Some((tag, name)) = next_element(rest).expect("the signature is regular") {
            let kind = kind_of(tag).expect("the signature is regular");
            shape.template.extend([&[kind as u8], name, &[0]].concat());
            let path = [prefix, name].concat();
            let place = shape.nodes.len();
            shape.nodes.push((path.clone(), Node::Opaque));
            let node = if tag == OPEN_DOCUMENT || tag == OPEN_ARRAY {
                match self.add_container(shape, rest, &[&path[..], b"."].concat()) {
                    inner if tag == OPEN_DOCUMENT => Node::Document(inner),
                    inner => inner.map_or(Node::Opaque, Node::Array),
                }
            } else {
                let column = self.add_leaf(shape, Some(path), kind);
                if matches!(kind, Kind::Document | Kind::Array) { Node::Opaque } else { Node::Scalar(column) }
            };
            match (&mut members, &node) {
                (Some(members), Node::Scalar(column)) => members.push(*column),
                _ => members = None,
            }
            shape.nodes[place].1 = node;
        }
        shape.template.push(0);
        let template = start..shape.template.len();
        shape.template[start..start + 4].copy_from_slice(&(template.len() as u32).to_le_bytes());
        shape.containers.push(Container { template, leaves: first_leaf..shape.leaves.len() });
        members
    }

    fn add_leaf(&mut self, shape: &mut Shape, path: Option<Vec<u8>>, kind: Kind) -> ColumnId {
        let encoding = Encoding::of(kind);
        let column = *self.column_ids.entry((path, kind)).or_insert_with(|| {
            self.columns.push(ColumnType { kind, encoding, first_lane: 1 + self.column_lanes });
            self.column_lanes += encoding.lanes();
            self.columns.len() - 1
        });
        shape.leaves.push(Leaf { column, encoding, word: shape.lanes.len(), at: shape.template.len() });
        shape.lanes.extend((self.columns[column].first_lane..).take(encoding.lanes()));
        shape.template.resize(shape.template.len() + encoding.template_bytes(), 0);
        shape.is_fixed &= !encoding.has_dictionary();
        column
    }

    /// Tells every shape where its location is, under a geo index on `path`.
    pub fn locate(&mut self, path: &Path) {
        for shape in 0..self.shapes.len() {
            self.shapes[shape].location = self.location_at(&self.shapes[shape], path);
        }
    }

    pub fn location_at(&self, shape: &Shape, path: &Path) -> Location {
        let is_plain = |column: ColumnId| matches!(self.columns[column].kind, Kind::Double | Kind::Int32 | Kind::Int64);
        let member = |name| shape.resolve(&format!("{path}.{name}"));
        match shape.resolve(path.as_str()) {
            Resolved::Missing | Resolved::Column(_) | Resolved::Array([]) => Location::None,
            Resolved::Array(&[x, y, ..]) | Resolved::Document(&[x, y, ..]) if is_plain(x) && is_plain(y) => {
                Location::Columns { x, y, geojson_type: None }
            }
            Resolved::Complex => match ["type", "coordinates", "geometries", "crs"].map(member) {
                [Resolved::Column(name), Resolved::Array(&[x, y, ..]), Resolved::Missing, Resolved::Missing]
                    if self.columns[name].kind == Kind::String
                        && is_plain(x)
                        && is_plain(y)
                        && !self.starts_with_number(shape, path) =>
                {
                    Location::Columns { x, y, geojson_type: Some(name) }
                }
                _ => Location::Document,
            },
            _ => Location::Document,
        }
    }

    /// Such a document may also be a legacy pair.
    fn starts_with_number(&self, shape: &Shape, path: &Path) -> bool {
        let mut from_here = shape.nodes.iter().skip_while(|(own, _)| own != path.as_str().as_bytes());
        matches!(from_here.nth(1), Some((_, Node::Scalar(first))) if self.columns[*first].kind.is_number())
    }
}

impl Shape {
    /// The names of the fields of the document at a path, in order, if each has a place of its own in the shape.
    pub fn members(&self, dotted: &str) -> Option<Vec<&str>> {
        self.nodes.iter().find(|(path, node)| path == dotted.as_bytes() && matches!(node, Node::Document(_)))?;
        let inner = self.nodes.iter().filter_map(|(path, _)| path.strip_prefix(dotted.as_bytes())?.strip_prefix(b"."));
        inner.filter(|name| !name.contains(&b'.')).map(|name| str::from_utf8(name).ok()).collect()
    }
}

/// The one column that holds the value at `path` in all of `shapes`.
pub(crate) fn covering_column<'a>(shapes: impl IntoIterator<Item = &'a Shape>, path: &Path) -> Option<ColumnId> {
    let mut resolved = shapes.into_iter().map(|shape| shape.resolve(path.as_str()));
    let first @ Resolved::Column(column) = resolved.next()? else { return None };
    resolved.all(|other| other == first).then_some(column)
}

fn kind_of(tag: u8) -> Option<Kind> {
    match tag {
        OPEN_DOCUMENT => Some(Kind::Document),
        OPEN_ARRAY => Some(Kind::Array),
        _ => Kind::from_byte(tag),
    }
}

/// Takes an element's tag and name, or the end of a container. None if the signature is cut short.
fn next_element<'a>(rest: &mut &'a [u8]) -> Option<Option<(u8, &'a [u8])>> {
    let tag = *rest.split_off_first()?;
    if tag == 0 {
        return Some(None);
    }
    let name = &rest[..rest.iter().position(|&byte| byte == 0)?];
    *rest = &rest[name.len() + 1..];
    Some(Some((tag, name)))
}

#[derive(Default)]
struct Tally {
    nodes: usize,
    paths_bytes: usize,
}

/// Takes one container, if it is well formed and within the limits, and no name in it is repeated or has a dot.
fn is_regular(rest: &mut &[u8], depth: usize, prefix_bytes: usize, tally: &mut Tally) -> Option<()> {
    let mut names = BTreeSet::new();
    while let Some((tag, name)) = next_element(rest)? {
        kind_of(tag)?;
        let path_bytes = prefix_bytes + name.len() + 1;
        tally.nodes += 1;
        tally.paths_bytes += path_bytes;
        let is_too_large = depth > DEPTH_MAX || tally.nodes > NODES_MAX || tally.paths_bytes > PATHS_BYTES_MAX;
        if is_too_large || name.contains(&b'.') || !names.insert(name) {
            return None;
        }
        if tag == OPEN_DOCUMENT || tag == OPEN_ARRAY {
            is_regular(rest, depth + 1, path_bytes, tally)?;
        }
    }
    Some(())
}
