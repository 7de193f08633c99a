//! Dotted paths to fields.

use std::fmt;

use crate::{Doc, Kind, Value};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Path(Box<str>);

/// What a path reaches when it passes through documents only.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lookup<'a> {
    Missing,
    /// The value at the end, which may itself be an array.
    Found(Value<'a>),
    /// An array lies before the end, so the path may reach any number of values.
    ThroughArray,
}

impl Path {
    /// Takes any text: which paths are legal depends on where they are used.
    pub fn new(dotted: impl Into<Box<str>>) -> Path {
        Path(dotted.into())
    }

    #[inline]
    pub fn as_str(&self) -> &str {
        &self.0
    }

    #[inline]
    pub fn parts(&self) -> impl DoubleEndedIterator<Item = &str> + Clone {
        self.0.split('.')
    }

    /// Whether the path can be indexed: no part is empty or starts with `$`.
    pub fn is_plain(&self) -> bool {
        self.parts().all(|part| !part.is_empty() && !part.starts_with('$'))
    }

    #[inline]
    pub fn lookup<'a>(&self, doc: Doc<'a>) -> Lookup<'a> {
        let mut value = doc.as_value();
        for part in self.0.as_bytes().split(|&byte| byte == b'.') {
            if value.kind == Kind::Array {
                return Lookup::ThroughArray;
            }
            match value.as_doc().and_then(|doc| doc.get(part)) {
                Some(inner) => value = inner,
                None => return Lookup::Missing,
            }
        }
        Lookup::Found(value)
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
