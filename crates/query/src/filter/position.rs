//! Which element of an array made a document match: what `$` stands for in updates and projections.

use stipple_document::{Doc, Kind, Result, Value};

use super::{Comparison, Filter, Test};
use crate::field_path;

impl Filter {
    /// For a document that matches, a position in the outermost array that a condition went through. Alternatives and
    /// negations name none. Of several conditions that do, MongoDB heeds the last in its order of operators and paths.
    pub fn position(&self, doc: Doc) -> Result<Option<usize>> {
        let mut last = None;
        for conjunct in self.conjuncts() {
            if let Filter::Field(path, test) = conjunct
                && let Some(position) = test.position_in(doc, path.as_str())?
                && last.is_none_or(|(place, _)| place <= (test.precedence(), path))
            {
                last = Some(((test.precedence(), path), position));
            }
        }
        Ok(last.map(|(_, position)| position))
    }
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
            Test::Mod { .. } => 9,
            Test::Exists => 10,
            Test::In(_) => 11,
            _ => 13,
        }
    }

    fn position_in(&self, doc: Doc, dotted: &str) -> Result<Option<usize>> {
        let (name, rest) = field_path::split(dotted);
        match (doc.get(name), rest) {
            (Some(Value { kind: Kind::Document, bytes }), Some(rest)) => self.position_in(Doc::trusted(bytes), rest),
            (Some(Value { kind: Kind::Array, bytes }), _) => {
                Ok(Doc::trusted(bytes).values().position(|element| match (rest, element.as_doc()) {
                    (Some(rest), inner) => inner.is_some_and(|inner| self.matches_in(inner, rest)),
                    (None, _) => {
                        let mut alone = stipple_document::Writer::new();
                        alone.push(element);
                        let alone = alone.finish_array();
                        let is_whole = matches!(self, Test::AnyValue(_) | Test::AnyDocument(_));
                        self.accepts(Some(if is_whole { alone.as_value() } else { element }))
                    }
                }))
            }
            _ => Ok(None),
        }
    }
}
