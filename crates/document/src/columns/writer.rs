//! Writes a batch, giving each column the narrowest form that holds it.

use std::ops::Range;

use multiversion::multiversion;

use super::batch::leaves_of;
use super::coded::{Coded, compact_codes};
use super::packed::{Packed, id_tail, put_word};
use crate::{Doc, DocBuf, Kind, Put, Value, Writer};

/// Takes one column for each value of a template, in order, each of that value's type and with a value for every row.
pub struct BatchWriter {
    out: Writer,
    template: Vec<u8>,
    /// The type and the place of the template's values that have no column yet.
    leaves: std::vec::IntoIter<(Kind, Range<usize>)>,
}

impl BatchWriter {
    pub fn new(template: Doc, rows: usize) -> BatchWriter {
        /// More than a column takes besides its values.
        const COLUMN_BYTES: usize = 32;
        let leaves = leaves_of(template);
        let column_bytes = |(kind, _): &(Kind, _)| kind.fixed_bytes().unwrap_or(0) * rows + COLUMN_BYTES;
        let mut out = Writer::new();
        out.reserve(leaves.iter().map(column_bytes).sum::<usize>() + template.as_bytes().len());
        out.put("rows", rows as i32).open_array("columns");
        BatchWriter { out, template: template.as_bytes().to_vec(), leaves: leaves.into_iter() }
    }

    /// Every row has the template's value.
    pub fn constant(&mut self) {
        self.next_leaf();
        self.out.push(Value::NULL);
    }

    /// Booleans, integers, dates or timestamps, or the bits of doubles.
    pub fn words<T: Copy + Ord + Into<i64>>(&mut self, words: &[T]) {
        match self.leaves.as_slice()[0].0 {
            Kind::Int32 | Kind::Int64 | Kind::Date if !words.is_empty() => {
                let [least, greatest] = bounds(words).map(Into::into);
                self.integers(words, Into::into, least, greatest.abs_diff(least));
            }
            _ => self.unnarrowed(words, Into::into),
        }
    }

    pub fn doubles(&mut self, values: &[f64]) {
        self.unnarrowed(values, |value| value.to_bits() as i64);
    }

    pub fn object_ids(&mut self, ids: &[[u8; 12]]) {
        let Some(first) = ids.first() else { return self.constant() };
        let (mut least, mut greatest, mut share_head) = (u64::MAX, 0, true);
        for id in ids {
            let tail = id_tail(*id) as u64;
            (least, greatest, share_head) = (least.min(tail), greatest.max(tail), share_head & (id[..4] == first[..4]));
        }
        if share_head && greatest - least <= u32::MAX.into() {
            self.template[self.leaves.as_slice()[0].1.clone()].copy_from_slice(first);
            self.integers(ids, id_tail, least as i64, greatest - least);
        } else {
            self.whole(ids.as_flattened());
        }
    }

    /// Values of a fixed size as they lie in documents, end to end.
    pub fn values(&mut self, values: &[u8]) {
        match self.leaves.as_slice()[0].1.len() {
            0 => self.constant(),
            1 => self.words(values),
            4 => self.words(&Vec::from_iter(values.as_chunks().0.iter().map(|&own| i32::from_le_bytes(own)))),
            8 => self.words(&Vec::from_iter(values.as_chunks().0.iter().map(|&own| i64::from_le_bytes(own)))),
            12 => self.object_ids(values.as_chunks().0),
            _ => self.whole(values),
        }
    }

    fn whole(&mut self, values: &[u8]) {
        self.next_leaf();
        self.out.push(Binary(|out: &mut Vec<u8>| out.extend_from_slice(values)));
    }

    /// An array with a value of any type for each row. `undefined` stands for a missing one.
    pub fn list(&mut self, values: Doc) {
        self.next_leaf();
        self.out.push(values.as_array_value());
    }

    /// Each row has the string at the place that its code gives.
    pub fn strings(&mut self, codes: &[i64], strings: impl ExactSizeIterator<Item = impl Put>) {
        self.next_leaf();
        let count = strings.len();
        let fill = |out: &mut Vec<u8>| match count {
            ..=0x100 => extend(out, codes, |code| [code as u8]),
            0x101..=0x1_0000 => extend(out, codes, |code| (code as u16).to_le_bytes()),
            _ => extend(out, codes, |code| (code as u32).to_le_bytes()),
        };
        self.out.push_doc().put("codes", Binary(fill)).open_array("strings");
        strings.for_each(|string| _ = self.out.push(string));
        self.out.close().close();
    }

    /// [`BatchWriter::select`] for strings. Those that no chosen row has are left out.
    pub(super) fn select_strings(&mut self, column: Coded, rows: &[u32]) {
        if column.width == 0 {
            return self.constant();
        }
        let mut codes: Vec<i64> = rows.iter().map(|&row| column.code(row as usize) as i64).collect();
        let used = compact_codes(&mut codes);
        self.strings(&codes, used.iter().map(|&code| column.string(code as usize)));
    }

    /// Some rows of a column of a batch that has the same template.
    pub(super) fn select(&mut self, column: Packed, rows: &[u32]) {
        fn gather<const WIDTH: usize>(data: &[u8], rows: &[u32], out: &mut Vec<u8>) {
            let values = data.as_chunks::<WIDTH>().0;
            extend(out, rows, |row| values[row as usize]);
        }
        let gather = match column.width {
            0 => return self.constant(),
            1 => gather::<1>,
            2 => gather::<2>,
            4 => gather::<4>,
            8 => gather::<8>,
            12 => gather::<12>,
            _ => gather::<16>,
        };
        self.next_leaf();
        self.push(column.is_whole(), |out| gather(column.data, rows, out));
    }

    pub fn finish(mut self) -> DocBuf {
        assert!(self.leaves.as_slice().is_empty(), "every value of the template has a column");
        self.out.close().put("template", Doc::trusted(&self.template));
        self.out.finish()
    }

    fn next_leaf(&mut self) -> (Kind, Range<usize>) {
        self.leaves.next().expect("the template has a value for each column")
    }

    /// Offsets would not help these, but they may all be the same.
    fn unnarrowed<T: Copy>(&mut self, values: &[T], word: impl Fn(T) -> i64) {
        let first = values.first().map_or(0, |&value| word(value));
        let span = if values.iter().all(|&value| word(value) == first) { 0 } else { u64::MAX };
        self.integers(values, word, first, span);
    }

    /// No word is more than `span` above `least`.
    fn integers<T: Copy>(&mut self, values: &[T], word: impl Fn(T) -> i64, least: i64, span: u64) {
        let (kind, place) = self.next_leaf();
        let whole_bytes = place.len();
        put_word(kind, least, &mut self.template[place]);
        let offset = |value| word(value).wrapping_sub(least);
        match (span, whole_bytes) {
            (0, _) => _ = self.out.push(Value::NULL),
            (_, 1) => self.push(true, |out| extend(out, values, |value| [word(value) as u8])),
            (..=0xFF, _) => self.push(false, |out| extend(out, values, |value| [offset(value) as u8])),
            (..=0xFFFF, _) => self.push(false, |out| extend(out, values, |value| (offset(value) as u16).to_le_bytes())),
            (_, 4) => self.push(true, |out| extend(out, values, |value| (word(value) as i32).to_le_bytes())),
            (..=0xFFFF_FFFF, _) => {
                self.push(false, |out| extend(out, values, |value| (offset(value) as u32).to_le_bytes()))
            }
            _ => self.push(true, |out| extend(out, values, |value| word(value).to_le_bytes())),
        }
    }

    fn push(&mut self, is_whole: bool, fill: impl Fn(&mut Vec<u8>)) {
        match is_whole {
            true => self.out.push(Binary(fill)),
            false => self.out.push_doc().put("offsets", Binary(fill)).close(),
        };
    }
}

/// Binary data that a function writes in place.
struct Binary<F>(F);

impl<F: Fn(&mut Vec<u8>)> Put for Binary<F> {
    fn put(&self, out: &mut Vec<u8>) -> Kind {
        out.extend_from_slice(&[0; 5]);
        let start = out.len();
        self.0(out);
        let length = (out.len() - start) as u32;
        out[start - 5..start - 1].copy_from_slice(&length.to_le_bytes());
        Kind::Binary
    }
}

#[inline]
fn extend<T: Copy, const WIDTH: usize>(out: &mut Vec<u8>, values: &[T], encode: impl Fn(T) -> [u8; WIDTH]) {
    let start = out.len();
    out.resize(start + values.len() * WIDTH, 0);
    out[start..].as_chunks_mut().0.iter_mut().zip(values).for_each(|(place, &value)| *place = encode(value));
}

/// The least and the greatest of some values, which are not none.
#[multiversion(targets = "simd")]
pub(super) fn bounds<T: Copy + Ord>(values: &[T]) -> [T; 2] {
    let (mut least, mut greatest) = (values[0], values[0]);
    for &value in values {
        (least, greatest) = (least.min(value), greatest.max(value));
    }
    [least, greatest]
}
