//! The values of a PLY property, from text or bytes to a column.
//!
//! On the way a value is a word of 64 bits: a double's if the property is a float, and else an integer's.

use bson::Bson;
use stipple_document::columns::Column;

use super::header::{Encoding, Scalar};
use crate::notation::Notation;

impl Scalar {
    /// The value at the start of `bytes`.
    #[inline]
    pub(super) fn decode(self, bytes: &[u8], encoding: Encoding) -> u64 {
        fn word<const BYTES: usize>(bytes: &[u8]) -> u64 {
            let mut word = [0; 8];
            word[..BYTES].copy_from_slice(&bytes[..BYTES]);
            u64::from_le_bytes(word)
        }
        let spare_bits = 64 - 8 * self.bytes();
        let word = match self.bytes() {
            1 => word::<1>(bytes),
            2 => word::<2>(bytes),
            4 => word::<4>(bytes),
            _ => word::<8>(bytes),
        };
        let word = if encoding == Encoding::BigEndian { word.swap_bytes() >> spare_bits } else { word };
        match self {
            Scalar::Signed { .. } => ((word << spare_bits) as i64 >> spare_bits) as u64,
            Scalar::Float { bytes: 4 } => f64::from(f32::from_bits(word as u32)).to_bits(),
            _ => word,
        }
    }

    /// Text keeps all its digits, even where the header says `float`. An integer must fit its column.
    pub(super) fn parse(self, text: &[u8]) -> Option<u64> {
        let number = Notation::POINT.number(text)?;
        match self {
            Scalar::Float { .. } => Some(number.to_bits()),
            _ if self.is_narrow() => (f64::from(number as i32) == number).then_some(number as i64 as u64),
            Scalar::Signed { .. } => str::from_utf8(text).ok()?.parse().ok().map(i64::cast_unsigned),
            Scalar::Unsigned { .. } => str::from_utf8(text).ok()?.parse().ok(),
        }
    }

    #[inline]
    pub(super) fn double(self, word: u64) -> f64 {
        if matches!(self, Scalar::Float { .. }) { f64::from_bits(word) } else { word as i64 as f64 }
    }

    fn is_narrow(self) -> bool {
        matches!(self, Scalar::Signed { bytes: ..=4 } | Scalar::Unsigned { bytes: ..=2 })
    }

    pub(super) fn column(self, words: Vec<u64>) -> Column {
        let words = words.into_iter();
        match self {
            Scalar::Float { .. } => Column::Double(words.map(f64::from_bits).collect()),
            _ if self.is_narrow() => Column::Int32(words.map(|word| word as i32).collect()),
            _ => Column::Int64(words.map(u64::cast_signed).collect()),
        }
    }

    /// An array for each row, of the given lengths.
    pub(super) fn lists(self, words: Vec<u64>, lengths: &[usize]) -> Column {
        let (items, mut positions) = (self.column(words), 0..);
        let mut list = |length| positions.by_ref().take(length).filter_map(|position| items.value(position)).collect();
        Column::Values(lengths.iter().map(|&length| Some(Bson::Array(list(length)))).collect())
    }
}
