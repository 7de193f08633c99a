//! Finds the few blob files, among thousands, that can hold a value at the first path of an index.
//!
//! Each file has a small Bloom filter of those values, made when it is first asked for. A table keeps the filters in one
//! array, so ruling a file out touches neither its index nor its pages.

use std::sync::Arc;

use stipple_document::{Key, Kind, Path, Value};
use stipple_host::Workers;

use crate::ids::IdProbe;
use crate::parts::Parts;
use crate::segment::Segment;
use crate::table::Table;

/// Fewer files than this are searched as quickly one by one.
const BLOB_FILES_MIN: usize = 16;
/// Making a filter may read a page of its file, so making more than this is long work.
const QUICKLY_MADE_MAX: usize = 16;

/// With a distinct value in each row of a full file, it lets about 1 in 50 absent values through.
#[derive(Clone, Copy)]
pub(crate) struct Sieve([u64; 16]);

impl Sieve {
    const OPEN: Sieve = Sieve([u64::MAX; 16]);

    /// The word, and the bits there, that stand for a value and for all that equal it.
    fn place(value: Value) -> (usize, u64) {
        let (start, bits) = IdProbe::of(&Key::of(value)).place(size_of::<Sieve>());
        (start / size_of::<u64>(), bits)
    }

    /// None where the file lacks the index, has arrays on the path or is damaged. A search must then look into it.
    fn read(segment: &Segment, path: &Path) -> Option<Sieve> {
        let (index, mut words) = (segment.index(path).filter(|index| index.unsorted().is_empty())?, [0; 16]);
        for position in index.sorted() {
            let (word, bits) = index.with_value(0, position, Sieve::place).ok()?;
            words[word] |= bits;
        }
        Some(Sieve(words))
    }

    fn of(segment: &Segment, path: &Path) -> Sieve {
        if !segment.is_blob_file() {
            return Sieve::OPEN;
        }
        let kept = &segment.key_cache.sieves;
        *kept.get(path).unwrap_or_else(|| {
            let sieve = Arc::new(Sieve::read(segment, path).unwrap_or(Sieve::OPEN));
            kept.set(path, sieve.clone());
            sieve
        })
    }
}

impl Table {
    /// Whether [`Table::sieved`] can be of any use.
    #[inline]
    pub fn has_many_blob_files(&self) -> bool {
        self.parts.blob_files() >= BLOB_FILES_MIN
    }

    /// A view with every row that has one of these values at the path, or in an array there, and with far fewer parts.
    /// None if it would be much the same as the table. Its rows have numbers of their own.
    pub fn sieved(&self, path: &Path, values: &[Value], workers: &Workers) -> Option<Table> {
        let leads_an_index = || self.layout().orders()[1..].iter().any(|paths| paths[0] == *path);
        // These two also match values that do not equal them.
        let is_null = |value: &Value| matches!(value.kind, Kind::Null | Kind::Undefined);
        if !self.has_many_blob_files() || !leads_an_index() || values.iter().any(is_null) {
            return None;
        }
        let mut places: Vec<(usize, u64)> = values.iter().copied().map(Sieve::place).collect();
        places.dedup();
        let passes = |sieve: &Sieve| places.iter().any(|&(word, bits)| sieve.0[word] & bits == bits);
        let sieves = self.sieves(path, workers);
        let kept: Vec<usize> = (0..self.parts().len()).filter(|&part| passes(&sieves[part])).collect();
        (kept.len() * 2 <= self.parts().len()).then(|| {
            let mut view = self.clone();
            view.parts = Parts::of(kept.iter().map(|&part| self.parts[part].clone()), self.layout());
            view
        })
    }

    /// By part.
    fn sieves(&self, path: &Path, workers: &Workers) -> Arc<Vec<Sieve>> {
        let kept = self.parts.kept_sieves();
        let mut sieves = kept.get(path).unwrap_or_default();
        let new = &self.parts()[sieves.len()..];
        if !new.is_empty() {
            let mut add = || Arc::make_mut(&mut sieves).extend(new.iter().map(|part| Sieve::of(&part.segment, path)));
            if new.len() > QUICKLY_MADE_MAX {
                workers.heavy(add)
            } else {
                add()
            }
            kept.set(path, sieves.clone());
        }
        sieves
    }
}
