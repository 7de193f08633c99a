//! Reshaping documents: the projection of `find`, `$project`, `$addFields` and `$unset`.
//!
//! A first pass keeps or drops stored fields, and a second adds computed ones. Last, `find` may cut arrays short.

mod parse;

use stipple_document::{Doc, DocBuf, Kind, Path, Result, Value, ValueBuf, Writer, bail};

use crate::expr::{Operator, Window, check_depth};
use crate::path_tree::{Node, PathTree};
use crate::{Expr, Filter, check_built_bytes, field_path};

#[derive(Clone, Debug)]
pub struct Projection {
    /// Whether the fields that are not listed are dropped.
    inclusive: bool,
    listed: PathTree<Listing>,
    computed: PathTree<Computation>,
    slices: PathTree<Window>,
    /// The path before a positional `$`, and the filter that picks its element.
    position: Option<Box<(Path, Filter)>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Listing {
    /// Kept by an inclusion, and dropped by an exclusion.
    Flagged,
    /// An `_id` that goes the other way.
    Opposed,
    /// Kept by both.
    Kept,
    /// In an exclusion the stored value holds the place of the computed one. In an inclusion that goes last.
    Computed,
}

#[derive(Clone, Debug)]
enum Computation {
    Expr(Expr),
    /// `$elemMatch`, as a filter on the whole document.
    FirstMatch(Filter),
}

impl Projection {
    fn new() -> Projection {
        let (listed, computed, slices) = (PathTree::new(), PathTree::new(), PathTree::new());
        Projection { inclusive: false, listed, computed, slices, position: None }
    }

    /// Whether the result is the same without the top-level fields that [`Projection::keeps`] refuses.
    pub(crate) fn only_selects(&self) -> bool {
        self.computed.is_empty() && self.position.is_none()
    }

    /// Whether it has a positional `$`.
    pub fn is_positional(&self) -> bool {
        self.position.is_some()
    }

    /// Whether it drops every field that it does not name.
    pub(crate) fn is_inclusive(&self) -> bool {
        self.inclusive
    }

    /// Names the top-level fields that it computes from, as [`Expr::note_reads`] does, and those that it includes.
    pub(crate) fn note_reads<'a>(&'a self, note: &mut impl FnMut(&'a str) -> bool) -> bool {
        self.position.is_none()
            && self.listed.children().all(|(name, _)| !self.inclusive || !self.keeps(name.as_bytes()) || note(name))
            && self.computed.all_leaves(&mut |name, computation| match computation {
                Computation::Expr(expr) => expr.note_reads(note),
                Computation::FirstMatch(_) => note(name),
            })
    }

    /// Whether dropping those fields is all that it does.
    pub(crate) fn only_drops_fields(&self) -> bool {
        let is_flat = self.listed.children().all(|(_, node)| matches!(node, Node::Leaf(_)));
        self.only_selects() && self.slices.is_empty() && is_flat
    }

    /// Whether any of a stored top-level field is in the result, or holds a place in it.
    pub(crate) fn keeps(&self, name: &[u8]) -> bool {
        match self.listed.get(name) {
            None => !self.inclusive,
            Some(Node::Leaf(listing)) => self.keeps_whole(*listing),
            Some(Node::Branch(_)) => true,
        }
    }

    #[inline]
    fn keeps_whole(&self, listing: Listing) -> bool {
        match listing {
            Listing::Flagged => self.inclusive,
            Listing::Opposed | Listing::Computed => !self.inclusive,
            Listing::Kept => true,
        }
    }

    pub(crate) fn computed_names(&self) -> impl Iterator<Item = &str> {
        self.computed.children().map(|(name, _)| name)
    }

    /// An expression over the input that gives what the path does in the result, if there is a plain one.
    pub(crate) fn source(&self, path: &Path) -> Option<Expr> {
        let (name, rest) = field_path::split(path.as_str());
        match (self.computed.get(name.as_bytes()), self.listed.get(name.as_bytes())) {
            _ if self.position.is_some() || !self.slices.is_empty() => None,
            // Each copy of a `$rand` would draw a number of its own.
            (Some(Node::Leaf(Computation::Expr(expr))), _) if rest.is_none() => {
                (!expr.contains(|inner| matches!(inner, Expr::Call(Operator::Rand, _)))).then(|| expr.clone())
            }
            (Some(_), _) | (_, Some(Node::Branch(_))) => None,
            _ => Some(if self.keeps(name.as_bytes()) { Expr::Field(path.clone()) } else { Expr::Missing }),
        }
    }

    pub fn apply(&self, doc: Doc) -> Result<DocBuf> {
        let selected = (!self.listed.is_empty() || self.computed.is_empty()).then(|| {
            let mut out = Writer::new();
            self.select(&self.listed, Some(&self.computed), doc, &mut out);
            out.finish()
        });
        let mut result = match selected {
            Some(selected) if self.computed.is_empty() => selected,
            _ => {
                let result = add(&self.computed, selected.as_ref().map_or(doc, DocBuf::as_doc), doc)?;
                check_built_bytes(result.as_bytes().len())?;
                // Each stage could otherwise deepen its input, past what later recursion can bear.
                check_depth(result.as_doc().as_value())?;
                result
            }
        };
        if let Some((path, filter)) = self.position.as_deref() {
            result = keep_position(result.as_doc(), path.as_str(), filter.position(doc)?)?;
        }
        Ok(if self.slices.is_empty() { result } else { slice(&self.slices, result.as_doc()) })
    }

    fn select(&self, listed: &PathTree<Listing>, computed: Option<&PathTree<Computation>>, doc: Doc, out: &mut Writer) {
        for (name, value) in doc {
            match listed.get(name) {
                None if !self.inclusive => _ = out.put(name, value),
                Some(Node::Leaf(listing)) if self.keeps_whole(*listing) => _ = out.put(name, value),
                Some(Node::Branch(listed)) => {
                    let computed = match computed.and_then(|computed| computed.get(name)) {
                        Some(Node::Branch(computed)) => Some(computed),
                        _ => None,
                    };
                    if let Some(value) = self.select_within(listed, computed, value) {
                        out.put(name, value);
                    }
                }
                _ => {}
            }
        }
    }

    fn select_within(
        &self,
        listed: &PathTree<Listing>,
        computed: Option<&PathTree<Computation>>,
        value: Value,
    ) -> Option<ValueBuf> {
        // A plain value holds the place of the document that the second pass will put there.
        let Some(inner) = value.as_container() else {
            return (!self.inclusive || computed.is_some()).then(|| value.to_buf());
        };
        let mut out = Writer::new();
        if value.kind == Kind::Document {
            self.select(listed, computed, inner, &mut out);
            return Some(out.finish().into());
        }
        inner
            .values()
            .filter_map(|element| self.select_within(listed, computed, element))
            .for_each(|kept| _ = out.push(kept));
        Some(out.finish_array())
    }
}

/// Cuts the arrays at the ends of the paths. On the way it enters the documents of an array, but no array in an array.
fn slice(slices: &PathTree<Window>, doc: Doc) -> DocBuf {
    let mut out = Writer::new();
    for (name, value) in doc {
        match (slices.get(name), value.as_array(), value.as_doc()) {
            (Some(Node::Leaf(window)), Some(array), _) => {
                window.of(array).fold(out.open_array(name), Writer::push).close()
            }
            (Some(Node::Branch(inner)), Some(array), _) => {
                let sliced = |element: Value| element.as_doc().map_or(element.to_buf(), |it| slice(inner, it).into());
                array.values().map(sliced).fold(out.open_array(name), Writer::push).close()
            }
            (Some(Node::Branch(inner)), _, Some(doc)) => out.put(name, slice(inner, doc)),
            _ => out.put(name, value),
        };
    }
    out.finish()
}

/// Leaves one element in the first array on the path.
fn keep_position(doc: Doc, dotted: &str, position: Option<usize>) -> Result<DocBuf> {
    let ((first, rest), mut out) = (field_path::split(dotted), Writer::new());
    for (name, value) in doc {
        match (value.as_array(), value.as_doc().zip(rest)) {
            _ if name != first.as_bytes() => out.put(name, value),
            (Some(array), _) => match position.map(|position| array.values().nth(position)) {
                None => bail!(51246, "'{first}.$' needs a filter that matches an element of an array"),
                Some(None) => bail!(51247, "'{first}' has no element at the position that the filter matched"),
                Some(Some(element)) => out.open_array(name).push(element).close(),
            },
            (_, Some((inner, rest))) => out.put(name, keep_position(inner, rest, position)?),
            _ => out.put(name, value),
        };
    }
    Ok(out.finish())
}

/// A computed field takes the place of a stored one of its name, or else goes last.
fn add(computed: &PathTree<Computation>, doc: Doc, root: Doc) -> Result<DocBuf> {
    let mut out = Writer::new();
    computed.join(doc, |name, current, node| {
        match node {
            None => current.into_iter().for_each(|value| _ = out.put(name, value)),
            Some(Node::Leaf(Computation::FirstMatch(filter))) => {
                let array = root.get(name).and_then(Value::as_array);
                if let Some(element) = filter.position(root)?.and_then(|position| array?.values().nth(position)) {
                    out.open_array(name).push(element).close();
                }
            }
            Some(Node::Leaf(Computation::Expr(expr))) => {
                expr.evaluate(root)?.value().into_iter().for_each(|value| _ = out.put(name, value))
            }
            Some(Node::Branch(inner)) => _ = out.put(name, add_within(inner, current.unwrap_or(Value::NULL), root)?),
        }
        check_built_bytes(out.written_bytes())
    })?;
    Ok(out.finish())
}

fn add_within(computed: &PathTree<Computation>, value: Value, root: Doc) -> Result<ValueBuf> {
    let Some(array) = value.as_array() else {
        return add(computed, value.as_doc().unwrap_or(Doc::EMPTY), root).map(ValueBuf::from);
    };
    let mut out = Writer::new();
    for element in array.values() {
        check_built_bytes(out.push(add_within(computed, element, root)?).written_bytes())?;
    }
    Ok(out.finish_array())
}
