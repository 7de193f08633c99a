//! Values laid end to end in one allocation, each after its type.

use stipple_document::{Kind, Value};

#[derive(Clone, Debug, Default)]
pub struct ValueList(Vec<u8>);

/// The values of a list, oldest first.
#[derive(Clone)]
pub struct Values<'a>(&'a [u8]);

impl ValueList {
    #[inline]
    pub fn push(&mut self, value: Value) {
        self.0.reserve(1 + value.bytes.len());
        self.0.push(value.kind as u8);
        self.0.extend_from_slice(value.bytes);
    }

    pub(crate) fn append(&mut self, later: &mut ValueList) {
        if self.0.is_empty() { std::mem::swap(self, later) } else { self.0.append(&mut later.0) }
    }

    #[inline]
    pub fn iter(&self) -> Values<'_> {
        Values(&self.0)
    }

    /// The value that took the list from one size to the other.
    #[inline]
    pub(crate) fn between(&self, start: usize, end: usize) -> Value<'_> {
        Value::new(kind(self.0[start]), &self.0[start + 1..end])
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.0.len()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

#[inline]
fn kind(tag: u8) -> Kind {
    Kind::from_byte(tag).expect("a type comes before each value")
}

impl<'a> Iterator for Values<'a> {
    type Item = Value<'a>;

    #[inline]
    fn next(&mut self) -> Option<Value<'a>> {
        let kind = kind(*self.0.split_off_first()?);
        let (bytes, rest) = self.0.split_at(kind.value_bytes(self.0).expect("the value is well formed"));
        self.0 = rest;
        Some(Value::new(kind, bytes))
    }
}
