//! The values that a dotted path reaches in a document, by the rules of filters.

use stipple_document::{Doc, Kind, Tails, Value};

use crate::field_path;

/// Offers each value to `accepts` until it takes one. `None` is a missing value.
pub(super) struct Walk<F> {
    pub accepts: F,
    /// Whether an array at the end of the path is offered element by element, after it was offered whole.
    pub opens_arrays: bool,
}

impl<'a, F: FnMut(Option<Value<'a>>) -> bool> Walk<F> {
    /// Starts from what the first part of a path found.
    #[inline]
    pub fn any(&mut self, mut found: Option<Value<'a>>, mut rest: Option<&str>) -> bool {
        while let Some(dotted) = rest {
            match found {
                Some(Value { kind: Kind::Document, bytes }) => {
                    let name;
                    (name, rest) = field_path::split(dotted);
                    found = Doc::trusted(bytes).get(name);
                }
                Some(array @ Value { kind: Kind::Array, .. }) => return self.through(array, dotted),
                _ => return (self.accepts)(None),
            }
        }
        self.at_end(found)
    }

    #[inline]
    fn at_end(&mut self, found: Option<Value<'a>>) -> bool {
        let elements = found.and_then(Value::as_array).filter(|_| self.opens_arrays);
        (self.accepts)(found) || elements.is_some_and(|all| all.values().any(|element| (self.accepts)(Some(element))))
    }

    /// In an array, the next part names a field of each document, and also a position if it is a number.
    fn through(&mut self, array: Value<'a>, dotted: &str) -> bool {
        if dotted.starts_with(|first: char| first.is_ascii_digit()) {
            return self.by_tails(array, &Tails::of(dotted));
        }
        let (name, rest) = field_path::split(dotted);
        Doc::trusted(array.bytes).values().filter_map(Value::as_doc).any(|doc| self.any(doc.get(name), rest))
    }

    /// A path that leads nowhere in a document finds a missing value, and in an array finds nothing.
    fn by_tails(&mut self, container: Value<'a>, tails: &Tails) -> bool {
        let (in_array, mut unmet) = (container.kind == Kind::Array, tails.clone());
        let found = Doc::trusted(container.bytes).iter().any(|(name, value)| {
            let (ends, mut inner) = unmet.take(name);
            if in_array && value.kind == Kind::Document {
                inner.join(tails);
            }
            ends && if in_array { (self.accepts)(Some(value)) } else { self.at_end(Some(value)) }
                || !inner.is_empty()
                    && match value.as_container() {
                        Some(_) => self.by_tails(value, &inner),
                        None => !in_array && (self.accepts)(None),
                    }
        });
        found || !in_array && !unmet.is_empty() && (self.accepts)(None)
    }
}

/// Every value that the path reaches, with arrays at its end left whole.
pub(super) fn reached<'a>(doc: Doc<'a>, dotted: &str) -> Vec<Value<'a>> {
    let mut values = Vec::new();
    let accepts = |found| {
        values.extend(found);
        false
    };
    Walk { accepts, opens_arrays: false }.any(Some(doc.as_value()), Some(dotted));
    values
}
