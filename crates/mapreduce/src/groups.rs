//! One interpreter's emitted values, by key. Keys are equal as BSON has it, so 1 and 1L are one key.
//!
//! Values are held as BSON. That copies them out of the script's reach at the moment of `emit`.

use std::collections::VecDeque;

use stipple_document::{DOCUMENT_BYTES_MAX, Result, Value, ValueBuf, Writer, bail};
use stipple_query::{Pace, ValueList, ValueSet, Values};

/// Also keeps `Math.max.apply` below the interpreter's limit of 65,535 arguments.
pub(crate) const PENDING_VALUES_MAX: usize = 32_768;
pub(crate) const PENDING_BYTES_MAX: usize = 4 << 20;

#[derive(Default)]
pub(crate) struct Groups {
    keys: ValueSet,
    /// By the position of the key.
    groups: Vec<Group>,
    /// The groups that hold anything other than one reduced value.
    pending: VecDeque<usize>,
    pending_values: usize,
    pending_bytes: usize,
    bytes: usize,
}

#[derive(Default)]
struct Group {
    values: ValueList,
    is_pending: bool,
}

impl Groups {
    pub fn add(&mut self, key: Value, value: Value) {
        let (position, is_new) = self.keys.insert(key);
        if is_new {
            self.bytes += size_of::<Group>();
            self.groups.push(Group::default());
        }
        let group = &mut self.groups[position];
        if !std::mem::replace(&mut group.is_pending, true) {
            self.pending.push_back(position);
        }
        group.values.push(value);
        self.pending_values += 1;
        self.pending_bytes += 1 + value.bytes.len();
        self.bytes += 1 + value.bytes.len();
    }

    pub fn held_bytes(&self) -> usize {
        self.bytes + self.keys.held_bytes()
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
        let reduced = reduce(self.keys.get(position), group.values.iter())?;
        self.bytes -= std::mem::take(&mut group.values).bytes();
        group.values.push(reduced.as_value());
        group.is_pending = false;
        self.bytes += group.values.bytes();
        Ok(true)
    }

    /// Gives up each key that has been reduced, with its value, and keeps the others.
    pub fn give_reduced(&mut self, mut take: impl FnMut(Value, Value) -> Result<()>) -> Result<()> {
        let (Groups { keys, groups, .. }, mut pace) = (std::mem::take(self), Pace::default());
        for (key, Group { values, is_pending }) in keys.iter().zip(groups) {
            pace.step(values.bytes())?;
            for value in values.iter() {
                if is_pending { self.add(key, value) } else { take(key, value)? }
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
