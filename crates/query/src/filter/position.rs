//! Which element of an array made a document match: what `$` stands for in updates and projections.

use stipple_document::{Doc, Kind, Path, Result, Value};

use super::{Comparison, Filter, Test};
use crate::field_path;

impl Filter {
    /// For a document that matches, a position in the outermost array that a condition went through. Alternatives and
    /// negations name none. Of several conditions that do, MongoDB heeds the last in its order of operators and paths.
    pub fn position(&self, doc: Doc) -> Result<Option<usize>> {
        let mut last = None;
        for conjunct in self.conjuncts() {
            let (tests, place) = match conjunct {
                Filter::Field(path, test) => (std::slice::from_ref(conjunct), (test.precedence(), path)),
                Filter::Or(members) if let Some(path) = listed_path(members) => (&members[..], (LIST_PRECEDENCE, path)),
                _ => continue,
            };
            let mut first = None;
            for member in tests {
                if let Filter::Field(path, test) = member {
                    first = first.into_iter().chain(test.position_in(doc, path.as_str())?).min();
                }
            }
            if let Some(position) = first.filter(|_| last.is_none_or(|(known, _)| known <= place)) {
                last = Some((place, position));
            }
        }
        Ok(last.map(|(_, position)| position))
    }
}

const LIST_PRECEDENCE: u8 = 11;

/// The path of alternatives that amount to one `$in`.
fn listed_path(members: &[Filter]) -> Option<&Path> {
    let mut paths = members.iter().map(|member| match member {
        Filter::Field(path, Test::Compare(Comparison::Eq, _) | Test::In(_) | Test::Regex(_)) => Some(path),
        _ => None,
    });
    paths.next()?.filter(|first| paths.all(|path| path == Some(first)))
}

impl Test {
    fn precedence(&self) -> u8 {
        match self {
            Test::AnyDocument(_) => 0,
            Test::AnyValue(_) => 1,
            Test::Size(_) => 2,
            Test::Compare(Comparison::Eq, _) => 3,
            Test::Compare(Comparison::Lte, _) => 4,
            Test::Compare(Comparison::Lt, _) => 5,
            Test::Compare(Comparison::Gt, _) => 6,
            Test::Compare(Comparison::Gte, _) => 7,
            Test::Regex(_) => 8,
            Test::Mod { .. } => 9,
            Test::Exists => 10,
            Test::In(_) => LIST_PRECEDENCE,
            Test::Bits(_) => 12,
            Test::Type(_) => 13,
            _ => 14,
        }
    }

    fn position_in(&self, doc: Doc, dotted: &str) -> Result<Option<usize>> {
        let (name, rest) = field_path::split(dotted);
        let elements = match (doc.get(name), rest) {
            (Some(Value { kind: Kind::Document, bytes }), Some(rest)) => {
                return self.position_in(Doc::trusted(bytes), rest);
            }
            (Some(Value { kind: Kind::Array, bytes }), _) => Doc::trusted(bytes),
            _ => return Ok(None),
        };
        for (position, (name, element)) in elements.iter().enumerate() {
            let passes = match (rest, self) {
                (None, Test::AnyValue(_) | Test::AnyDocument(_)) => self.accepts_element(element)?,
                (None, Test::Size(_)) => false,
                (None, _) => self.accepts(Some(element))?,
                (Some(rest), _) => {
                    element.kind == Kind::Document && self.matches_from(Some(element), Some(rest))?
                        || rest.as_bytes() == name && self.accepts(Some(element))?
                }
            };
            if passes {
                return Ok(Some(position));
            }
        }
        Ok(None)
    }
}
