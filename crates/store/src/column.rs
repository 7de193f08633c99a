//! One typed column of a segment.
//!
//! A row whose shape lacks the column holds a filler within the block's bounds, so readers must go by the shapes.

use std::ops::Range;

use multiversion::multiversion;
use stipple_document::{Kind, Value};

use crate::encoding::{self, Encoding, ValueBytes};
use crate::fault::Result;
use crate::format::DictionaryHeader;
use crate::lane::{Lane, Lanes};
use crate::schema::ColumnType;

pub(crate) const UNKNOWN_CODE: &str = "a code is not in its dictionary";

/// Row ranges lie within one block, and are decoded to the front of `out`. The methods that give numbers are for
/// columns with one lane: every encoding but `Constant` and `ObjectId`.
#[derive(Clone, Copy)]
pub struct Column<'a> {
    pub(crate) lanes: &'a Lanes,
    pub(crate) of: &'a ColumnType,
    pub(crate) dictionary: &'a DictionaryHeader,
}

impl<'a> Column<'a> {
    #[inline]
    pub fn kind(self) -> Kind {
        self.of.kind
    }

    #[inline]
    pub fn encoding(self) -> Encoding {
        self.of.encoding
    }

    #[inline]
    fn lane(self) -> Lane<'a> {
        debug_assert_eq!(self.of.encoding.lanes(), 1);
        self.lanes.lane(self.of.first_lane)
    }

    /// The least and greatest number in a block, leaving NaN out. Both are NaN when the block holds nothing else.
    #[inline]
    pub fn bounds_f64(self, block: usize) -> (f64, f64) {
        let (min, max) = self.lane().bounds(block);
        (self.of.encoding.to_f64(min), self.of.encoding.to_f64(max))
    }

    #[inline]
    pub fn has_nan(self, block: usize) -> bool {
        self.lane().has_nan(block)
    }

    /// Integers, dates, booleans or dictionary codes. For doubles it gives their bits.
    #[inline]
    pub fn decode_i64(self, rows: Range<usize>, out: &mut [i64]) -> Result<()> {
        self.lane().decode(rows, out)
    }

    /// One of the [`Encoding::lanes`] words of each row, for any encoding.
    #[inline]
    pub fn decode_word(self, word: usize, rows: Range<usize>, out: &mut [i64]) -> Result<()> {
        assert!(word < self.of.encoding.lanes());
        self.lanes.lane(self.of.first_lane + word).decode(rows, out)
    }

    #[inline]
    pub fn get_word(self, word: usize, row: usize) -> Result<i64> {
        assert!(word < self.of.encoding.lanes());
        self.lanes.lane(self.of.first_lane + word).get(row)
    }

    /// The least and greatest of one of the words in a block.
    #[inline]
    pub fn word_bounds(self, word: usize, block: usize) -> (i64, i64) {
        assert!(word < self.of.encoding.lanes());
        self.lanes.lane(self.of.first_lane + word).bounds(block)
    }

    /// The words of an ObjectId. Ids sort as their words do, taken in turn.
    pub fn object_id_words(id: [u8; 12]) -> [i64; 3] {
        let mut words = [0; 3];
        Encoding::ObjectId.peek(&id, &mut words);
        words
    }

    /// Doubles, or integers and codes as the nearest doubles.
    pub fn decode_f64(self, rows: Range<usize>, out: &mut [f64]) -> Result<()> {
        let words = as_words(&mut out[..rows.len()]);
        self.lane().decode(rows, words).map(|()| self.make_doubles(words))
    }

    /// [`Column::decode_f64`] of this column and another of its segment, such as two coordinates, in one pass.
    #[inline]
    pub fn decode_f64_pair(self, other: Column, rows: Range<usize>, out: [&mut [f64]; 2]) -> Result<()> {
        let [own, others] = out.map(|out| as_words(&mut out[..rows.len()]));
        self.lane().decode_pair(other.lane(), rows, [own, others])?;
        self.make_doubles(own);
        other.make_doubles(others);
        Ok(())
    }

    #[inline]
    fn make_doubles(self, words: &mut [i64]) {
        if self.of.encoding != Encoding::Double {
            integers_to_doubles(words);
        }
    }

    #[inline]
    pub fn get_i64(self, row: usize) -> Result<i64> {
        self.lane().get(row)
    }

    #[inline]
    pub fn get_f64(self, row: usize) -> Result<f64> {
        Ok(self.of.encoding.to_f64(self.lane().get(row)?))
    }

    #[inline]
    fn words(self, row: usize, words: &mut [i64; 3]) -> Result<&[i64]> {
        let words = &mut words[..self.of.encoding.lanes()];
        for (lane, word) in (self.of.first_lane..).zip(words.iter_mut()) {
            *word = self.lanes.lane(lane).get(row)?;
        }
        Ok(words)
    }

    #[inline]
    pub(crate) fn ordinal(self, row: usize) -> Result<u128> {
        Ok(encoding::ordinal(self.words(row, &mut [0; 3])?))
    }

    /// The value of a row, for any encoding.
    pub fn value<'b>(self, row: usize, buffer: &'b mut ValueBytes) -> Result<Value<'b>>
    where
        'a: 'b,
    {
        self.value_of(self.words(row, &mut [0; 3])?, buffer)
    }

    /// The value whose words are at the start of `words`.
    #[inline]
    pub fn value_of<'b>(self, words: &[i64], buffer: &'b mut ValueBytes) -> Result<Value<'b>>
    where
        'a: 'b,
    {
        if self.of.encoding.has_dictionary() {
            return self.entry(words[0]);
        }
        self.of.encoding.poke(words, buffer);
        Ok(Value::new(self.of.kind, &buffer[..self.of.encoding.template_bytes()]))
    }

    /// Codes run from zero up to this.
    pub fn dictionary_len(self) -> usize {
        self.dictionary.entries as usize
    }

    pub fn entry(self, code: i64) -> Result<Value<'a>> {
        let (code, offsets) = (self.checked_code(code)? as usize, self.offsets());
        self.checked_entry(self.lanes.pages.get(self.entry_range([offsets.get(code)?, offsets.get(code + 1)?]))?)
    }

    /// All the entries, end to end.
    pub(crate) fn dictionary_bytes(self) -> Result<&'a [u8]> {
        self.lanes.pages.get(self.entry_range([0, self.offsets().get(self.dictionary_len())?]))
    }

    /// The size of an entry, which is not read.
    pub(crate) fn entry_bytes(self, code: i64) -> Result<usize> {
        let (code, offsets) = (self.checked_code(code)? as usize, self.offsets());
        Ok(self.entry_range([offsets.get(code)?, offsets.get(code + 1)?]).len())
    }

    /// Asks the processor for the bounds of an entry, and once those have come, for the entry.
    #[inline]
    pub(crate) fn prefetch_entry(self, code: i64, has_bounds: bool) -> Result<()> {
        let (code, offsets) = (self.checked_code(code)? as usize, self.offsets());
        match has_bounds {
            true => self.lanes.pages.prefetch(self.entry_range([offsets.get(code)?; 2]).start),
            false => offsets.prefetch(code),
        }
        Ok(())
    }

    /// Appends the bytes of each code's entry. All are located before any is read, so that cache misses overlap.
    pub(crate) fn append_entries(self, codes: &[i64], out: &mut Vec<&'a [u8]>) -> Result<()> {
        out.reserve(codes.len());
        if self.dictionary_len() * 2 < codes.len() {
            let mut all = Vec::new();
            self.append_entries(&Vec::from_iter(0..self.dictionary_len() as i64), &mut all)?;
            return codes.iter().try_for_each(|&code| self.checked_code(code).map(|code| out.push(all[code as usize])));
        }
        let mut places = Vec::with_capacity(codes.len() * 2);
        for &code in codes {
            places.extend(self.checked_code(code).map(|code| [code, code + 1])?);
        }
        let mut ends = vec![0; places.len()];
        self.offsets().get_each(&places, &mut ends)?;
        let ranges = ends.as_chunks().0.iter().map(|&ends| self.entry_range(ends));
        ranges.clone().for_each(|range| self.lanes.pages.prefetch(range.start));
        for range in ranges {
            out.push(self.checked_entry(self.lanes.pages.get(range)?)?.bytes);
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn checked_code(self, code: i64) -> Result<u32> {
        let is_known = (0..self.dictionary.entries.into()).contains(&code);
        self.lanes.pages.require(is_known, UNKNOWN_CODE).map(|()| code as u32)
    }

    #[inline(always)]
    fn offsets(self) -> Lane<'a> {
        self.lanes.lane(self.dictionary.offsets_lane as usize)
    }

    #[inline(always)]
    fn entry_range(self, ends: [i64; 2]) -> Range<usize> {
        let [start, end] = ends.map(|at| self.dictionary.start as usize + at as u32 as usize);
        start..end
    }

    #[inline(always)]
    fn checked_entry(self, bytes: &'a [u8]) -> Result<Value<'a>> {
        let has_its_size = self.of.kind.value_bytes(bytes) == Some(bytes.len());
        self.lanes.pages.require(has_its_size, "a dictionary entry has the wrong size")?;
        Ok(Value::new(self.of.kind, bytes))
    }

    /// Shows `visit` the value of each row, with its place among them. They are read in stages, like the entries above.
    pub(crate) fn visit_values(self, rows: &[u32], mut visit: impl FnMut(usize, Value)) -> Result<()> {
        let (lanes, mut entries) = (self.of.encoding.lanes(), Vec::new());
        let mut words = vec![0; rows.len() * lanes];
        for (lane, words) in (self.of.first_lane..).zip(words.chunks_mut(rows.len().max(1))) {
            self.lanes.lane(lane).get_each(rows, words)?;
        }
        if self.of.encoding.has_dictionary() {
            self.append_entries(&words, &mut entries)?;
            entries.into_iter().enumerate().for_each(|(place, bytes)| visit(place, Value::new(self.of.kind, bytes)));
            return Ok(());
        }
        (0..rows.len()).try_for_each(|place| {
            let own: [i64; 3] =
                std::array::from_fn(|lane| if lane < lanes { words[lane * rows.len() + place] } else { 0 });
            self.value_of(&own, &mut [0; 12]).map(|value| visit(place, value))
        })
    }
}

#[inline(always)]
fn as_words(doubles: &mut [f64]) -> &mut [i64] {
    // SAFETY: the two types have the same size and alignment, and any bits are a value of either.
    unsafe { std::slice::from_raw_parts_mut(doubles.as_mut_ptr().cast(), doubles.len()) }
}

#[multiversion(targets = "simd")]
fn integers_to_doubles(words: &mut [i64]) {
    for word in words {
        *word = (*word as f64).to_bits() as i64;
    }
}
