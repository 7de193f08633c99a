//! One interpreter's emitted values, by key. Keys are equal as BSON has it, so 1 and 1L are one key.
//!
//! Values are held as BSON. That copies them out of the script's reach at the moment of `emit`.

use std::collections::VecDeque;

use hashbrown::HashMap;
use stipple_document::{DOCUMENT_BYTES_MAX, Key, Kind, Result, Value, ValueBuf, Writer, bail};
use stipple_query::Pace;

/// Also keeps `Math.max.apply` below the interpreter's limit of 65,535 arguments.
pub(crate) const PENDING_VALUES_MAX: usize = 32_768;
pub(crate) const PENDING_BYTES_MAX: usize = 4 << 20;

#[derive(Default)]
pub(crate) struct Groups {
    positions: HashMap<Key, usize>,
    groups: Vec<Group>,
    /// The groups that hold anything other than one reduced value.
    pending: VecDeque<usize>,
    pending_values: usize,
    pending_bytes: usize,
    bytes: usize,
}

struct Group {
    key: ValueBuf,
    /// Each value's type, then its bytes, oldest first.
    values: Vec<u8>,
    is_pending: bool,
}

/// The values of one key, oldest first.
#[derive(Clone)]
pub(crate) struct Values<'a>(pub &'a [u8]);

impl<'a> Iterator for Values<'a> {
    type Item = Value<'a>;

    fn next(&mut self) -> Option<Value<'a>> {
        let (&tag, rest) = self.0.split_first()?;
        let kind = Kind::from_byte(tag).expect("a type comes before each value");
        let (bytes, rest) = rest.split_at(kind.value_bytes(rest).expect("the value is well formed"));
        self.0 = rest;
        Some(Value::new(kind, bytes))
    }
}

/// Appends a value in the form that [`Values`] reads.
pub(crate) fn push_value(values: &mut Vec<u8>, value: Value) {
    values.push(value.kind as u8);
    values.extend_from_slice(value.bytes);
}

impl Groups {
    pub fn add(&mut self, key: Value, value: Value) {
        let position = *self.positions.entry(Key::of(key)).or_insert_with(|| {
            self.bytes += size_of::<(Key, usize, Group)>() + 2 * key.bytes.len();
            self.groups.push(Group { key: key.to_buf(), values: Vec::new(), is_pending: false });
            self.groups.len() - 1
        });
        let group = &mut self.groups[position];
        if !std::mem::replace(&mut group.is_pending, true) {
            self.pending.push_back(position);
        }
        push_value(&mut group.values, value);
        self.pending_values += 1;
        self.pending_bytes += 1 + value.bytes.len();
        self.bytes += 1 + value.bytes.len();
    }

    pub fn held_bytes(&self) -> usize {
        self.bytes
    }

    /// Whether enough values have gathered to be worth reducing now.
    pub fn is_due(&self) -> bool {
        self.pending_values >= PENDING_VALUES_MAX || self.pending_bytes >= PENDING_BYTES_MAX
    }

    /// Replaces the values of one pending key by their reduction. Returns whether there was such a key.
    pub fn reduce_one(&mut self, reduce: impl FnOnce(Value, Values) -> Result<ValueBuf>) -> Result<bool> {
        let Some(position) = self.pending.pop_front() else {
            (self.pending_values, self.pending_bytes) = (0, 0);
            return Ok(false);
        };
        let group = &mut self.groups[position];
        let reduced = reduce(group.key.as_value(), Values(&group.values))?;
        self.bytes -= std::mem::take(&mut group.values).len();
        push_value(&mut group.values, reduced.as_value());
        group.is_pending = false;
        self.bytes += group.values.len();
        Ok(true)
    }

    /// Gives up each key that has been reduced, with its value, and keeps the others.
    pub fn give_reduced(&mut self, mut take: impl FnMut(Value, Value) -> Result<()>) -> Result<()> {
        let mut pace = Pace::default();
        for Group { key, values, is_pending } in std::mem::take(self).groups {
            pace.step(values.len())?;
            for value in Values(&values) {
                if is_pending { self.add(key.as_value(), value) } else { take(key.as_value(), value)? }
            }
        }
        Ok(())
    }
}

/// Appends `{_id: key, value}`.
pub(crate) fn write_result(out: &mut Vec<u8>, key: Value, value: Value) -> Result<()> {
    let start = out.len();
    let mut writer = Writer::after(std::mem::take(out));
    writer.put("_id", key).put("value", value);
    *out = writer.into_buffer();
    if out.len() - start > DOCUMENT_BYTES_MAX {
        bail!(BSONObjectTooLarge, "the result for the key {key} is larger than {DOCUMENT_BYTES_MAX} bytes");
    }
    Ok(())
}
