//! Copies of a document with a field set or left out, for the stages that do not look into arrays on the way.

use stipple_document::{Doc, DocBuf, Kind, Path, Put, Result, Value, Writer};

use crate::expr::check_depth;
use crate::field_path;

/// Writes the fields of `doc` with one of them set. A new name goes last, so that case is a copy and an append.
pub(super) fn set(doc: Doc, dotted: &str, value: &impl Put, out: &mut Writer) {
    let (name, rest) = field_path::split(dotted);
    let (mut elements, mut before, mut current) = (doc.iter(), 0, None);
    while let Some((found, value)) = elements.next() {
        if found == name.as_bytes() {
            current = value.as_doc();
            break;
        }
        before = doc.body().len() - elements.rest().len();
    }
    out.elements(&doc.body()[..before]);
    match rest {
        None => out.put(name, value),
        Some(rest) => {
            set(current.unwrap_or(Doc::EMPTY), rest, value, out.open_doc(name));
            out.close()
        }
    };
    out.elements(elements.rest());
}

/// [`set`] for each of two fields that is wanted, in turn.
#[inline]
pub(super) fn set_both(
    doc: Doc,
    first: Option<(&Path, impl Put)>,
    second: Option<(&Path, impl Put)>,
    out: &mut Writer,
) {
    match (first, second) {
        (None, None) => _ = out.elements(doc.body()),
        (Some((path, value)), None) => set(doc, path.as_str(), &value, out),
        (None, Some((path, value))) => set(doc, path.as_str(), &value, out),
        (Some((first, one)), Some((second, other))) => {
            let mut halfway = Writer::new();
            set(doc, first.as_str(), &one, &mut halfway);
            set(halfway.finish().as_doc(), second.as_str(), &other, out);
        }
    }
}

/// Appends the document with a value at the path. What is in the way and is not a document becomes one.
#[inline]
pub(super) fn write_with(doc: Doc, path: &Path, value: Value, out: &mut Vec<u8>) -> Result<()> {
    let (start, mut result) = (out.len(), Writer::after(std::mem::take(out)));
    set(doc, path.as_str(), &value, &mut result);
    *out = result.into_buffer();
    // A plain value under a plain name deepens nothing.
    let may_deepen = value.as_container().is_some() || path.as_str().contains('.');
    if may_deepen { check_depth(Value::new(Kind::Document, &out[start..])) } else { Ok(()) }
}

/// [`write_with`], into a document of its own.
pub(super) fn with(doc: Doc, path: &Path, value: Value) -> Result<DocBuf> {
    let mut out = Vec::with_capacity(doc.as_bytes().len() + path.as_str().len() + value.bytes.len() + 2);
    write_with(doc, path, value, &mut out).map(|()| DocBuf::trusted(out))
}

pub(super) fn write_without(doc: Doc, dotted: &str, out: &mut Writer) {
    let (first, rest) = field_path::split(dotted);
    for (name, value) in doc {
        match (name == first.as_bytes(), rest, value.as_doc()) {
            (true, None, _) => {}
            (true, Some(rest), Some(inner)) => {
                write_without(inner, rest, out.open_doc(name));
                out.close();
            }
            _ => _ = out.put(name, value),
        }
    }
}
