//! The document that `$mergeObjects` builds. A field keeps its first place, and takes its last value.

use stipple_document::{Doc, Value, ValueBuf, Writer};

use crate::ValueSet;

#[derive(Clone, Debug, Default)]
pub struct Merged {
    names: ValueSet,
    values: Vec<ValueBuf>,
    value_bytes: usize,
}

impl Merged {
    pub(super) fn add(&mut self, later: Doc) {
        for (name, value) in later {
            let (position, is_new) = self.names.insert(ValueBuf::text(name).as_value());
            self.values.extend(is_new.then_some(ValueBuf::NULL));
            let earlier = std::mem::replace(&mut self.values[position], value.to_buf());
            self.value_bytes = self.value_bytes + value.bytes.len() - earlier.as_value().bytes.len();
        }
    }

    pub(super) fn finish(&self) -> ValueBuf {
        let mut out = Writer::new();
        self.names
            .iter()
            .filter_map(Value::as_text)
            .zip(&self.values)
            .for_each(|(name, value)| _ = out.put(name, value));
        out.finish().into()
    }

    pub(super) fn held_bytes(&self) -> usize {
        size_of::<Merged>() + self.names.held_bytes() + size_of_val(&self.values[..]) + self.value_bytes
    }
}
