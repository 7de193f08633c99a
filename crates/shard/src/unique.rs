//! Unique indexes. Each starts with the shard key, so all the documents that could share a key are on one shard, and
//! its leader decides during a write's turn, on a table that holds every earlier write.

use std::collections::HashSet;

use smallvec::SmallVec;
use stipple_document::{Code, Doc, DocBuf, Error, FieldForm, IndexSpec, Key, Result, Value, Writer};
use stipple_host::Host;
use stipple_query::scan::{KeyHolders, Morsels};
use stipple_query::spill::{Budget, Sorter};
use stipple_query::{Filter, long};
use stipple_store::Table;

pub struct UniqueIndex {
    spec: IndexSpec,
    members: Filter,
    namespace: String,
}

/// A document's keys in one index, in its order and without repeats, each with its values.
type Keys<'a> = SmallVec<[(Key, SmallVec<[Value<'a>; 2]>); 1]>;

impl UniqueIndex {
    pub fn new(spec: &IndexSpec, namespace: &str) -> Result<UniqueIndex> {
        Ok(UniqueIndex { spec: spec.clone(), members: Filter::of_members(spec)?, namespace: namespace.to_owned() })
    }

    fn keys<'a>(&'a self, doc: Doc<'a>) -> Result<Keys<'a>> {
        let mut keys = Keys::new();
        if !self.spec.is_partial || self.members.matches(doc)? {
            self.spec.visit_keys(doc, |values| {
                let mut key = Key::MIN;
                for (field, &value) in self.spec.fields.iter().zip(values) {
                    key.push_directed(value, field.form == FieldForm::Descending);
                }
                keys.push((key, SmallVec::from_slice(values)));
            })?;
        }
        keys.sort_by(|left, right| left.0.cmp(&right.0));
        keys.dedup_by(|next, kept| next.0 == kept.0);
        Ok(keys)
    }

    /// What a reservation holds for a new document. It may be mistaken for an `_id`, which only makes a writer wait.
    pub fn reserve(&self, doc: Doc, reserved: &mut Vec<Key>) {
        reserved.extend(self.keys(doc).into_iter().flatten().map(|(key, _)| key));
    }

    /// Whether `after` has a key that `before` lacks. A write that gives it none needs no table.
    pub fn gains_keys(&self, before: Option<Doc>, after: Doc) -> Result<bool> {
        Ok(!self.gained(before, after)?.is_empty())
    }

    fn gained<'a>(&'a self, before: Option<Doc<'a>>, after: Doc<'a>) -> Result<Keys<'a>> {
        let (mut keys, held) =
            (self.keys(after)?, before.map(|before| self.keys(before)).transpose()?.unwrap_or_default());
        keys.retain(|(key, _)| held.binary_search_by(|(own, _)| own.cmp(key)).is_err());
        Ok(keys)
    }

    /// Refuses `after` if some other document of the table has one of its keys.
    pub fn check(&self, table: &Table, before: Option<Doc>, after: Doc) -> Result<()> {
        let holders = KeyHolders::new(table, &self.spec, &self.members);
        for (_, values) in self.gained(before, after)? {
            if holders.is_taken(&values)? {
                return Err(duplicate(&self.namespace, &self.spec, &values));
            }
        }
        Ok(())
    }

    /// Refuses a table in which two documents share a key. The keys are sorted, on disk if need be.
    pub fn check_table(&self, table: &Table, host: &Host) -> Result<()> {
        let morsels = Morsels::new(table, &self.members)?;
        let mut sorter = Sorter::new(&Budget::new(host, "the build of a unique index", true), None);
        let names: Vec<&str> = self.spec.fields.iter().filter_map(|field| field.path.parts().next()).collect();
        let is_read = |name: &[u8]| self.spec.is_partial || names.iter().any(|own| own.as_bytes() == name);
        long(&host.workers, || {
            for morsel in 0..morsels.len() {
                morsels.visit_kept(morsel, &is_read, |doc| {
                    let mut keys = self.keys(doc)?.into_iter();
                    keys.try_for_each(|(key, values)| sorter.add(key, key_value(&self.spec, &values).as_doc()))
                })?;
            }
            let mut previous = None;
            while let Some((key, values)) = sorter.pop()? {
                if previous.as_ref() == Some(&key) {
                    return Err(duplicate(&self.namespace, &self.spec, &Vec::from_iter(values.as_doc().values())));
                }
                previous = Some(key);
            }
            Ok(())
        })
    }
}

/// The keys of a table, and of the documents that one batch has added to it so far.
pub struct TakenKeys<'a> {
    indexes: Vec<(&'a UniqueIndex, KeyHolders<'a>, HashSet<Key>)>,
}

impl<'a> TakenKeys<'a> {
    /// An index that is only prepared to be unique may hold duplicates, which a batch that `restores` brings back.
    pub fn new(indexes: &'a [UniqueIndex], table: &'a Table, restores: bool) -> TakenKeys<'a> {
        let open =
            |index: &'a UniqueIndex| (index, KeyHolders::new(table, &index.spec, &index.members), HashSet::new());
        TakenKeys { indexes: indexes.iter().filter(|index| index.spec.is_unique || !restores).map(open).collect() }
    }

    /// Takes all the keys of a new document, or none.
    pub fn take(&mut self, doc: Doc) -> Result<()> {
        let mut all = SmallVec::<[Keys; 2]>::new();
        for &(index, ref holders, ref added) in &self.indexes {
            let keys = index.keys(doc)?;
            for (key, values) in &keys {
                if added.contains(key) || holders.is_taken(values)? {
                    return Err(duplicate(&index.namespace, &index.spec, values));
                }
            }
            all.push(keys);
        }
        for ((_, _, added), keys) in self.indexes.iter_mut().zip(all) {
            added.extend(keys.into_iter().map(|(key, _)| key));
        }
        Ok(())
    }
}

fn key_value(index: &IndexSpec, values: &[Value]) -> DocBuf {
    let mut key = Writer::new();
    index.fields.iter().zip(values).for_each(|(field, value)| _ = key.put(field.path.as_str(), value));
    key.finish()
}

/// Drivers and object mappers read the index's name and the key out of this message, so it keeps MongoDB's form.
pub fn duplicate(namespace: &str, index: &IndexSpec, values: &[Value]) -> Error {
    let pairs: Vec<_> =
        index.fields.iter().zip(values).map(|(field, value)| format!("{}: {value}", field.path)).collect();
    let (name, pairs) = (&index.name, pairs.join(", "));
    let message = format!("E11000 duplicate key error collection: {namespace} index: {name} dup key: {{ {pairs} }}");
    let mut details = Writer::new();
    details.put("keyPattern", index.key()).put("keyValue", key_value(index, values));
    Error::new(Code::DuplicateKey, message).with_details(details.finish())
}
