//! How a value of each BSON type becomes the words of a column's lanes, and comes back.

use stipple_document::{Kind, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// A type with one value, such as null. It needs no lane.
    Constant,
    Bool,
    Int32,
    /// Also dates and timestamps.
    Int64,
    Double,
    /// Three lanes: the time, the five random bytes, and the counter.
    ObjectId,
    /// Codes of a sorted dictionary of strings, so that codes compare as their strings do.
    Text,
    /// Codes of a dictionary in no useful order.
    Opaque,
}

/// Room for the bytes of any value that is not in a dictionary.
pub type ValueBytes = [u8; 12];

impl Encoding {
    pub(crate) fn of(kind: Kind) -> Encoding {
        match kind {
            Kind::Null | Kind::Undefined | Kind::MinKey | Kind::MaxKey => Encoding::Constant,
            Kind::Bool => Encoding::Bool,
            Kind::Int32 => Encoding::Int32,
            Kind::Int64 | Kind::Date | Kind::Timestamp => Encoding::Int64,
            Kind::Double => Encoding::Double,
            Kind::ObjectId => Encoding::ObjectId,
            Kind::String => Encoding::Text,
            _ => Encoding::Opaque,
        }
    }

    /// How many words a value takes.
    #[inline]
    pub fn lanes(self) -> usize {
        match self {
            Encoding::Constant => 0,
            Encoding::ObjectId => 3,
            _ => 1,
        }
    }

    #[inline]
    pub fn has_dictionary(self) -> bool {
        matches!(self, Encoding::Text | Encoding::Opaque)
    }

    /// The bytes that a value takes in a template. One from a dictionary is inserted later, and takes none.
    #[inline]
    pub(crate) fn template_bytes(self) -> usize {
        match self {
            Encoding::Constant | Encoding::Text | Encoding::Opaque => 0,
            Encoding::Bool => 1,
            Encoding::Int32 => 4,
            Encoding::Int64 | Encoding::Double => 8,
            Encoding::ObjectId => 12,
        }
    }

    /// Turns the value at the start of `bytes` into the words at the start of `words`.
    #[inline(always)]
    pub(crate) fn peek(self, bytes: &[u8], words: &mut [i64]) {
        match self {
            Encoding::Constant | Encoding::Text | Encoding::Opaque => {}
            Encoding::Bool => words[0] = bytes[0].into(),
            Encoding::Int32 => words[0] = i32::from_le_bytes(first(bytes)).into(),
            Encoding::Int64 | Encoding::Double => words[0] = i64::from_le_bytes(first(bytes)),
            Encoding::ObjectId => {
                let rest = u64::from_be_bytes(first(&bytes[4..]));
                let time = u32::from_be_bytes(first(bytes));
                words[..3].copy_from_slice(&[time.into(), (rest >> 24) as i64, (rest & 0xFF_FFFF) as i64]);
            }
        }
    }

    /// Turns the words at the start of `words` into the value at the start of `bytes`.
    #[inline(always)]
    pub fn poke(self, words: &[i64], bytes: &mut [u8]) {
        match self {
            Encoding::Constant | Encoding::Text | Encoding::Opaque => {}
            Encoding::Bool => bytes[0] = words[0] as u8,
            Encoding::Int32 => bytes[..4].copy_from_slice(&(words[0] as i32).to_le_bytes()),
            Encoding::Int64 | Encoding::Double => bytes[..8].copy_from_slice(&words[0].to_le_bytes()),
            Encoding::ObjectId => {
                bytes[..4].copy_from_slice(&(words[0] as u32).to_be_bytes());
                bytes[4..12].copy_from_slice(&(words[1] << 24 | words[2] & 0xFF_FFFF).to_be_bytes());
            }
        }
    }

    /// A number from a column of doubles or integers, as the nearest double.
    #[inline(always)]
    pub(crate) fn to_f64(self, word: i64) -> f64 {
        if self == Encoding::Double { f64::from_bits(word as u64) } else { word as f64 }
    }
}

#[inline(always)]
fn first<const N: usize>(bytes: &[u8]) -> [u8; N] {
    *bytes.first_chunk().expect("a value has the size of its type")
}

/// Integers, dates and ObjectIds have ordinals: numbers below 2^96 that sort as they do. This is the ordinal of the
/// value that has these words.
#[inline(always)]
pub(crate) fn ordinal(words: &[i64]) -> u128 {
    match *words {
        [time, random, counter] => u128::from(time as u32) << 64 | u128::from((random << 24 | counter) as u64),
        _ => words[0].abs_diff(i64::MIN).into(),
    }
}

/// Where `value` stands among the ordinals of a column of type `kind`, if it is one of them.
#[inline]
pub(crate) fn ordinal_of(value: Value, kind: Kind) -> Option<u128> {
    match kind {
        Kind::Int32 | Kind::Int64 => Some(ordinal(&[value.to_i64()?])),
        Kind::Date => Some(ordinal(&[value.as_date()?])),
        Kind::ObjectId if value.kind == kind => {
            let mut words = [0; 3];
            Encoding::ObjectId.peek(value.bytes, &mut words);
            Some(ordinal(&words))
        }
        _ => None,
    }
}
