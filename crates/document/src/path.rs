//! Dotted paths to fields.

use std::fmt;

use smallvec::SmallVec;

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

/// What may be left of one path at one place in a document.
///
/// A number in a path names both a position in an array and a field of the array's documents. Trying the two readings
/// one after the other takes exponential time, so a walk follows all readings together and visits each value once.
#[derive(Clone, Default)]
pub struct Tails<'a>(SmallVec<[&'a str; 4]>);

impl<'a> Tails<'a> {
    pub fn of(dotted: &'a str) -> Tails<'a> {
        Tails(smallvec::smallvec![dotted])
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Removes the tails that start with this name. Returns whether one ends there, and what is left of the others.
    pub fn take(&mut self, name: &[u8]) -> (bool, Tails<'a>) {
        let (mut ends, mut inner) = (false, Tails::default());
        self.0.retain(|tail| {
            match tail.as_bytes().strip_prefix(name).filter(|_| !name.contains(&b'.')) {
                Some([]) => ends = true,
                Some([b'.', ..]) => inner.0.push(&tail[name.len() + 1..]),
                _ => return true,
            }
            false
        });
        (ends, inner)
    }

    pub fn join(&mut self, other: &Tails<'a>) {
        self.0.extend_from_slice(&other.0);
        self.0.sort_unstable_by_key(|tail| tail.len());
        self.0.dedup_by_key(|tail| tail.len());
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
