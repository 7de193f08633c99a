//! The hash table of a join: foreign documents, fetched for many keys with one query and listed by key.

use smallvec::SmallVec;
use stipple_document::{Doc, DocBuf, Docs, Kind, Lookup, Path, Result, Value, Writer};
use stipple_host::Host;

use super::Context;
use super::foreign::Foreign;
use crate::filter::{Comparison, Test};
use crate::pace::long_if;
use crate::pipeline::BRIEF_STEPS_MAX;
use crate::spill::{Budget, Claim};
use crate::{Filter, Pace, ValueSet, field_path};

/// Keeps the query that asks for them within the size of a document, give or take the keys of one.
pub(super) const KEY_BYTES_MAX: usize = 4 << 20;

/// Numbers of keys, or of documents.
pub(super) type Numbers = SmallVec<[u32; 2]>;

pub(super) struct Candidates {
    keys: ValueSet,
    /// The documents that have each key that has been fetched, in the order in which they came.
    lists: Vec<Numbers>,
    listed: usize,
    documents: Vec<u8>,
    starts: Vec<usize>,
    claim: Claim,
}

/// What to fetch for each key.
pub(super) struct Wanted<'a> {
    pub foreign: &'a Foreign,
    pub path: &'a Path,
    /// Stages to run after the filter by key. They leave the field at the path alone.
    pub stages: &'a [DocBuf],
    /// Whether a null key finds a document that lacks the field, as it does in a filter.
    pub null_finds_missing: bool,
    pub documents_max: usize,
}

#[derive(PartialEq)]
pub(super) enum Fetched {
    All,
    TooMany,
    TooLarge,
}

impl Candidates {
    pub fn new(host: &Host) -> Candidates {
        let (keys, lists, documents, starts) = Default::default();
        Candidates { keys, lists, listed: 0, documents, starts, claim: Budget::new(host, "a join", false).claim() }
    }

    /// The key's number. Its documents are there after the next [`Candidates::fetch`].
    pub fn add_key(&mut self, key: Value) -> u32 {
        self.keys.insert(key).0 as u32
    }

    pub fn key_count(&self) -> usize {
        self.keys.len()
    }

    pub fn key_bytes(&self) -> usize {
        self.keys.held_bytes()
    }

    pub fn key_number(&self, key: Value) -> Option<u32> {
        self.keys.position(key).map(|position| position as u32)
    }

    pub fn document_count(&self) -> usize {
        self.starts.len()
    }

    pub fn having(&self, key: u32) -> &[u32] {
        &self.lists[key as usize]
    }

    pub fn document(&self, number: u32) -> Doc<'_> {
        Docs::trusted(&self.documents[self.starts[number as usize]..]).next().expect("a document starts there")
    }

    /// Writes each document that has any of the keys over `out`, once.
    pub fn gather(&self, keys: &[u32], out: &mut Vec<u8>) {
        out.clear();
        let mut write = |&number: &u32| out.extend_from_slice(self.document(number).as_bytes());
        if let [key] = keys {
            return self.having(*key).iter().for_each(write);
        }
        let mut numbers: Vec<u32> = keys.iter().flat_map(|&key| self.having(key)).copied().collect();
        numbers.sort_unstable();
        numbers.dedup();
        numbers.iter().for_each(&mut write);
    }

    pub fn held_bytes(&self) -> usize {
        let list_bytes = size_of_val(&self.lists[..]) + self.listed * size_of::<u32>();
        self.keys.held_bytes() + list_bytes + self.documents.len() + size_of_val(&self.starts[..])
    }

    /// Gets the documents of the keys that are new. Unless it gets them all, the table is of no more use.
    pub async fn fetch(&mut self, wanted: Wanted<'_>, context: Context<'_>) -> Result<Fetched> {
        while self.lists.len() < self.keys.len() {
            let (first, mut key_bytes) = (self.lists.len(), 0);
            let fitting = (first..self.keys.len()).take_while(|&number| {
                let before_bytes = key_bytes;
                key_bytes += self.keys.get(number).bytes.len() + size_of::<u64>();
                before_bytes < KEY_BYTES_MAX * 2
            });
            let end = first + fitting.count();
            self.lists.resize(end, Numbers::new());
            let filter = matching(wanted.path, (first..end).map(|number| self.keys.get(number)));
            let stages = [&filter].into_iter().chain(wanted.stages).map(DocBuf::as_doc).collect();
            let mut flow = wanted.foreign.open(stages, &wanted.foreign.scope, context).await?;
            loop {
                let batch = flow.next_batch(context.inner()).await?;
                long_if(batch.count > BRIEF_STEPS_MAX, &context.host.workers, || {
                    self.add(&batch.bytes, first, &wanted)
                })?;
                if self.starts.len() > wanted.documents_max {
                    return Ok(Fetched::TooMany);
                } else if !self.claim.fits(self.held_bytes()) {
                    return Ok(Fetched::TooLarge);
                } else if batch.done {
                    break;
                }
            }
        }
        Ok(Fetched::All)
    }

    /// Lists documents under those of their keys that were asked for, which start at `first_key`.
    fn add(&mut self, documents: &[u8], first_key: usize, wanted: &Wanted) -> Result<()> {
        let (path, mut start, mut pace) = (wanted.path, self.documents.len(), Pace::default());
        let has_positions = path.parts().any(|part| field_path::position(part).is_some());
        self.documents.extend_from_slice(documents);
        for doc in Docs::trusted(documents) {
            pace.step(doc.as_bytes().len())?;
            let number = self.starts.len() as u32;
            self.starts.push(start);
            start += doc.as_bytes().len();
            let mut offer = |key: Value, is_sure: bool| -> Result<()> {
                let at = self.keys.position(key).filter(|&at| at >= first_key);
                if let Some(list) = at.and_then(|at| self.lists.get_mut(at)).filter(|list| list.last() != Some(&number))
                    && (is_sure
                        || Filter::Field(path.clone(), Test::Compare(Comparison::Eq, key.to_buf())).matches(doc)?)
                {
                    list.push(number);
                    self.listed += 1;
                }
                Ok(())
            };
            match path.lookup(doc) {
                Lookup::Found(value) => {
                    offer(value, true)?;
                    value
                        .as_array()
                        .iter()
                        .flat_map(|array| array.values())
                        .try_for_each(|inner| offer(inner, true))?;
                    continue;
                }
                Lookup::Missing => {}
                // A number in the path has several readings, among which the filter chooses.
                Lookup::ThroughArray if has_positions => visit_nested(doc, &mut |value| offer(value, false))?,
                Lookup::ThroughArray => visit_ends(doc.as_value(), Some(path.as_str()), &mut |value| {
                    offer(value, true)?;
                    value.as_array().iter().flat_map(|array| array.values()).try_for_each(|inner| offer(inner, true))
                })?,
            }
            if wanted.null_finds_missing {
                offer(Value::NULL, false)?;
            }
        }
        Ok(())
    }
}

/// A `$match` for the documents that have any of the keys at the path.
pub(super) fn matching<'a>(path: &Path, keys: impl Iterator<Item = Value<'a>>) -> DocBuf {
    // In `$in`, a regular expression would be a pattern, and a document could be an operator.
    let is_plain = |key: &Value| match key.as_doc() {
        Some(doc) => doc.iter().next().is_none_or(|(name, _)| !name.starts_with(b"$")),
        None => key.kind != Kind::Regex,
    };
    let (plain, others): (Vec<Value>, Vec<Value>) = keys.partition(is_plain);
    let write_plain = |out: &mut Writer| {
        match plain[..] {
            [key] => out.open_doc(path.as_str()).put("$eq", key).close(),
            _ => plain.iter().fold(out.open_doc(path.as_str()).open_array("$in"), Writer::push).close().close(),
        };
    };
    let mut stage = Writer::new();
    stage.open_doc("$match");
    if others.is_empty() {
        write_plain(&mut stage);
    } else {
        write_plain(stage.open_array("$or").push_doc());
        stage.close();
        others.iter().for_each(|key| _ = stage.push_doc().open_doc(path.as_str()).put("$eq", key).close().close());
        stage.close();
    }
    stage.close();
    stage.finish()
}

/// Visits the keys that a document has at a path. An array at its end counts as its elements.
pub(super) fn visit_keys<'a>(doc: Doc<'a>, path: &Path, mut visit: impl FnMut(Value<'a>)) {
    let mut visit_end = |value: Value<'a>| {
        match value.as_array() {
            Some(array) => array.values().for_each(&mut visit),
            None => visit(value),
        }
        Ok(())
    };
    visit_ends(doc.as_value(), Some(path.as_str()), &mut visit_end).expect("the visit cannot fail");
}

/// In an array, a part of the path names a position if it is a number, and otherwise a field of each document.
fn visit_ends<'a>(
    value: Value<'a>,
    dotted: Option<&str>,
    visit: &mut impl FnMut(Value<'a>) -> Result<()>,
) -> Result<()> {
    let Some((part, rest)) = dotted.map(field_path::split) else { return visit(value) };
    match value.as_array().filter(|_| field_path::position(part).is_none()) {
        Some(array) => {
            array.values().filter(|inner| inner.kind == Kind::Document).try_for_each(|it| visit_ends(it, dotted, visit))
        }
        None => value.as_container().and_then(|it| it.get(part)).map_or(Ok(()), |inner| visit_ends(inner, rest, visit)),
    }
}

fn visit_nested<'a>(container: Doc<'a>, visit: &mut impl FnMut(Value<'a>) -> Result<()>) -> Result<()> {
    container.values().try_for_each(|value| {
        visit(value)?;
        value.as_container().map_or(Ok(()), |inner| visit_nested(inner, visit))
    })
}
