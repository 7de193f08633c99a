//! A sort in memory. When only the first few documents are wanted, it holds at most twice that many.

use stipple_document::{Doc, DocBuf, Key, Result};

use crate::{BLOCKING_BYTES_MAX, check_blocking_bytes};

type Entry = (Key, DocBuf);

pub(super) struct Sorter {
    entries: Vec<Entry>,
    wanted: usize,
    /// Enough documents are known to come before any with this key or a greater one.
    cutoff: Option<Key>,
    held_bytes: usize,
    sorted: bool,
}

fn entry_bytes((key, doc): &Entry) -> usize {
    size_of::<Entry>() + key.len() + doc.as_bytes().len()
}

impl Sorter {
    pub fn new(wanted: Option<usize>) -> Sorter {
        Sorter { entries: Vec::new(), wanted: wanted.unwrap_or(usize::MAX), cutoff: None, held_bytes: 0, sorted: false }
    }

    pub fn add(&mut self, key: Key, doc: Doc) -> Result<()> {
        if self.cutoff.as_ref().is_some_and(|cutoff| key >= *cutoff) {
            return Ok(());
        }
        let entry = (key, doc.to_buf());
        self.held_bytes += entry_bytes(&entry);
        self.entries.push(entry);
        if self.entries.len() / 2 >= self.wanted || self.held_bytes > BLOCKING_BYTES_MAX {
            self.trim();
        }
        check_blocking_bytes("$sort", self.held_bytes)
    }

    fn trim(&mut self) {
        if self.entries.len() > self.wanted {
            let (_, (cutoff, _), _) =
                self.entries.select_nth_unstable_by(self.wanted, |left, right| left.0.cmp(&right.0));
            self.cutoff = Some(cutoff.clone());
            self.held_bytes -= self.entries.drain(self.wanted..).map(|entry| entry_bytes(&entry)).sum::<usize>();
        }
    }

    /// The next document in order. None may be added after the first call.
    pub fn pop(&mut self) -> Option<Entry> {
        if !std::mem::replace(&mut self.sorted, true) {
            self.trim();
            self.entries.sort_unstable_by(|left, right| right.0.cmp(&left.0));
        }
        self.entries.pop()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }
}
