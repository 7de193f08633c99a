//! Emitted values by key, in bounded memory. Keys are equal as BSON has it, so 1 and 1L are one key.
//!
//! Values are held as BSON. That copies them out of the script's reach at the moment of `emit`, and
//! lets the same table serve the merge, which often needs no interpreter.

use hashbrown::HashMap;
use stipple_document::{DOCUMENT_BYTES_MAX, Key, Kind, Result, Value, ValueBuf, Writer, bail};

/// Also keeps `Math.max.apply` below the interpreter's limit of 65,535 arguments.
pub(crate) const PENDING_VALUES_MAX: usize = 32_768;
const PENDING_BYTES_MAX: usize = 4 << 20;

pub(crate) struct Groups {
    positions: HashMap<Key, usize>,
    groups: Vec<Group>,
    /// The groups that hold anything other than one reduced value.
    pending: Vec<usize>,
    pending_values: usize,
    pending_bytes: usize,
    bytes: usize,
    bytes_max: usize,
}

struct Group {
    key: ValueBuf,
    /// Each value's type, then its bytes, oldest first.
    values: Vec<u8>,
    is_pending: bool,
}

/// The values of one key, oldest first.
#[derive(Clone)]
pub(crate) struct Values<'a>(&'a [u8]);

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

impl Group {
    fn push(&mut self, value: Value) {
        self.values.push(value.kind as u8);
        self.values.extend_from_slice(value.bytes);
    }
}

impl Groups {
    pub fn new(bytes_max: usize) -> Groups {
        Groups {
            positions: HashMap::new(),
            groups: Vec::new(),
            pending: Vec::new(),
            pending_values: 0,
            pending_bytes: 0,
            bytes: 0,
            bytes_max,
        }
    }

    pub fn add_emitted(&mut self, key: Value, value: Value) -> Result<()> {
        self.add(key, value, false)
    }

    /// A value that came from `reduce` need not go back to it unless another joins it.
    pub fn add_reduced(&mut self, key: Value, value: Value) -> Result<()> {
        self.add(key, value, true)
    }

    fn add(&mut self, key: Value, value: Value, is_reduced: bool) -> Result<()> {
        let position = *self.positions.entry(Key::of(key)).or_insert_with(|| {
            self.bytes += size_of::<(Key, usize, Group)>() + 2 * key.bytes.len();
            self.groups.push(Group { key: key.to_buf(), values: Vec::new(), is_pending: false });
            self.groups.len() - 1
        });
        let group = &mut self.groups[position];
        if !(group.is_pending || is_reduced && group.values.is_empty()) {
            group.is_pending = true;
            self.pending.push(position);
        }
        group.push(value);
        self.pending_values += 1;
        self.pending_bytes += 1 + value.bytes.len();
        self.bytes += 1 + value.bytes.len();
        self.check_size()
    }

    fn check_size(&self) -> Result<()> {
        if self.bytes > self.bytes_max {
            bail!(ExceededMemoryLimit, "the emitted keys and values take more than {} MiB", self.bytes_max >> 20);
        }
        Ok(())
    }

    /// Whether enough values have gathered to be worth reducing now.
    pub fn is_due(&self) -> bool {
        self.pending_values >= PENDING_VALUES_MAX || self.pending_bytes >= PENDING_BYTES_MAX
    }

    pub fn is_reduced(&self) -> bool {
        self.pending.is_empty()
    }

    /// Replaces the values of each pending key by their reduction, unless that is `None`.
    pub fn reduce(&mut self, mut reduce: impl FnMut(Value, Values) -> Result<Option<ValueBuf>>) -> Result<()> {
        for position in std::mem::take(&mut self.pending) {
            let group = &mut self.groups[position];
            let Some(reduced) = reduce(group.key.as_value(), Values(&group.values))? else {
                self.pending.push(position);
                continue;
            };
            self.bytes -= std::mem::take(&mut group.values).len();
            group.push(reduced.as_value());
            group.is_pending = false;
            self.bytes += group.values.len();
            self.check_size()?;
        }
        (self.pending_values, self.pending_bytes) = (0, 0);
        Ok(())
    }

    /// Gives `{_id, value}` documents end to end in order of key, each value passed through `finish`.
    pub fn into_results(self, mut finish: impl FnMut(Value, ValueBuf) -> Result<ValueBuf>) -> Result<Vec<u8>> {
        assert!(self.is_reduced(), "every key has one reduced value");
        let mut positions: Vec<_> = self.positions.into_iter().collect();
        positions.sort_unstable();
        let mut results = Vec::new();
        for (_, position) in positions {
            let Group { key, values, .. } = &self.groups[position];
            let value = Values(values).next().expect("a key has a value").to_buf();
            write_result(&mut results, key.as_value(), finish(key.as_value(), value)?.as_value())?;
            if results.len() > self.bytes_max {
                bail!(ExceededMemoryLimit, "the results take more than {} MiB", self.bytes_max >> 20);
            }
        }
        Ok(results)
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
