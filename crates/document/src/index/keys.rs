//! The keys that an index has for a document: one, or one for each element of the arrays on its paths.
//!
//! A missing field gives null, and an empty array undefined. Paths that pass through one array take their values from
//! the same element, and paths through different arrays are refused, so keys never multiply.

use smallvec::{SmallVec, smallvec};

use super::{FieldForm, IndexField, IndexSpec};
use crate::{Doc, Kind, Lookup, Path, Result, Value, bail};

/// How far one path has been followed.
#[derive(Clone, Copy)]
enum Step<'a> {
    /// The rest of the path is inside the value. With nothing left, it ends at the value or at its elements.
    At(Value<'a>, Option<&'a str>, End),
    Found(Value<'a>),
    Missing,
}

/// What a path makes of an array at its end.
#[derive(Clone, Copy, PartialEq)]
enum End {
    Elements,
    /// A pair of coordinates is one location.
    Whole,
}

type Steps<'a> = SmallVec<[Step<'a>; 4]>;

/// Shows `visit` each key of an index on this path alone. Keys may repeat.
pub fn visit_index_keys<'a>(path: &'a Path, doc: Doc<'a>, mut visit: impl FnMut(Value<'a>)) -> Result<()> {
    expand(smallvec![Step::At(doc.as_value(), Some(path.as_str()), End::Elements)], &mut |key, _| visit(key[0]))
}

/// `visit` gets each key, and whether any of its values is really in the document.
fn expand<'a>(mut steps: Steps<'a>, visit: &mut impl FnMut(&[Value<'a>], bool)) -> Result<()> {
    // A path that names a position goes on through its array, which counts all the same.
    let (mut outermost, mut array) = (None, None);
    for step in &mut steps {
        let passed;
        (*step, passed) = step.advance()?;
        let reached = if let Step::At(reached, ..) = *step { Some(reached) } else { None };
        share(&mut outermost, passed.or(reached))?;
        share(&mut array, reached)?;
    }
    let Some(array) = array else {
        let value = |step: &Step<'a>| if let Step::Found(value) = *step { value } else { Value::NULL };
        let key: SmallVec<[Value; 4]> = steps.iter().map(value).collect();
        visit(&key, steps.iter().any(|step| matches!(step, Step::Found(_))));
        return Ok(());
    };
    let mut elements = Doc::trusted(array.bytes).values();
    let first = elements.next();
    let mut each = [first].into_iter().chain(elements.map(Some));
    each.try_for_each(|element| expand(steps.iter().map(|step| step.enter(element)).collect(), visit))
}

/// Notes the array that a path has met, unless another path has met a different one.
fn share<'a>(shared: &mut Option<Value<'a>>, met: Option<Value<'a>>) -> Result<()> {
    if met.is_some_and(|met| !std::ptr::eq(shared.get_or_insert(met).bytes, met.bytes)) {
        bail!(CannotIndexParallelArrays, "cannot index parallel arrays: two fields are in different arrays");
    }
    Ok(())
}

impl<'a> Step<'a> {
    /// Follows the path until it ends, or meets an array whose elements each give keys. Also returns the first array
    /// in which it took a position.
    #[inline]
    fn advance(mut self) -> Result<(Step<'a>, Option<Value<'a>>)> {
        let mut passed = None;
        while let Step::At(value, rest, end) = self {
            let is_array = value.kind == Kind::Array;
            let Some(rest) = rest else {
                return Ok((if is_array && end == End::Elements { self } else { Step::Found(value) }, passed));
            };
            let (part, rest) = rest.split_once('.').map_or((rest, None), |(part, rest)| (part, Some(rest)));
            let container = value.as_container().filter(|_| !is_array || is_position(part));
            let has_field = |element: Value| element.as_doc().is_some_and(|doc| doc.get(part).is_some());
            self = match container.and_then(|container| container.get(part)) {
                Some(_) if is_array && Doc::trusted(value.bytes).values().any(has_field) => {
                    bail!(16746, "'{part}' in an indexed path is both a position in an array and a field in it")
                }
                Some(element) if is_array && rest.is_none() => Step::Found(element),
                Some(inner) => Step::At(inner, rest, end),
                None if is_array => break,
                None => Step::Missing,
            };
            passed = passed.or(is_array.then_some(value));
        }
        Ok((self, passed))
    }

    /// Steps into one element of the array that was met. An empty array has none.
    #[inline]
    fn enter(self, element: Option<Value<'a>>) -> Step<'a> {
        match (self, element) {
            (Step::Found(_) | Step::Missing, _) => self,
            (Step::At(_, None, _), _) => Step::Found(element.unwrap_or(Value::new(Kind::Undefined, &[]))),
            (Step::At(_, rest, end), Some(element)) if element.kind == Kind::Document => Step::At(element, rest, end),
            _ => Step::Missing,
        }
    }
}

fn is_position(part: &str) -> bool {
    part.starts_with(|first: char| first.is_ascii_digit())
}

/// Whether some arrays leave a document without keys.
pub(super) fn are_restricted(fields: &[IndexField]) -> bool {
    fields.len() > 1 || fields[0].form == FieldForm::Hashed || fields[0].path.parts().any(is_position)
}

impl IndexSpec {
    /// Visits the keys that the index has for a document which its filter takes. A geo field gives its stored value.
    pub fn visit_keys<'a>(&'a self, doc: Doc<'a>, mut visit: impl FnMut(&[Value<'a>])) -> Result<()> {
        let start = |field: &'a IndexField| {
            Step::At(
                doc.as_value(),
                Some(field.path.as_str()),
                if field.form.is_geo() { End::Whole } else { End::Elements },
            )
        };
        let is_location = |(field, value): (&IndexField, &Value)| {
            field.form.is_geo() && value.as_container().is_some_and(|location| !location.is_empty())
        };
        expand(self.fields.iter().map(start).collect(), &mut |key, is_present| {
            let is_held = match self.geo() {
                Some(_) => self.fields.iter().zip(key).any(is_location),
                None => is_present || !self.is_sparse,
            };
            if is_held {
                visit(key);
            }
        })
    }

    pub(super) fn check_keys(&self, doc: Doc) -> Result<()> {
        let with_array = self.fields.iter().find(|field| match field.path.lookup(doc) {
            Lookup::Missing => false,
            Lookup::Found(value) => value.kind == Kind::Array,
            Lookup::ThroughArray => true,
        });
        match with_array {
            None => Ok(()),
            Some(field) if self.fields.iter().any(|field| field.form == FieldForm::Hashed) => {
                bail!(16766, "hashed index '{}' cannot hold the array on '{}'", self.name, field.path)
            }
            Some(_) => self.visit_keys(doc, |_| ()).map_err(|mut error| {
                error.message += &format!(" (index '{}')", self.name);
                error
            }),
        }
    }
}
