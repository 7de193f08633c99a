//! One column of a batch whose values have one type and size, read where it lies.

use std::borrow::Cow;

use crate::{Kind, Value};

/// A column whose values are whole, or are offsets above the template's value, or all equal the template's value.
#[derive(Clone, Copy)]
pub struct Packed<'a> {
    /// The template's value.
    pub(super) base: Value<'a>,
    pub(super) data: &'a [u8],
    /// The bytes of each row in `data`.
    pub(super) width: usize,
    pub(super) rows: usize,
}

impl<'a> Packed<'a> {
    pub fn kind(self) -> Kind {
        self.base.kind
    }

    pub(super) fn is_whole(self) -> bool {
        self.width == self.base.bytes.len()
    }

    /// A column of doubles or integers, as the nearest doubles.
    pub fn to_doubles(self) -> Option<Vec<f64>> {
        match self.kind() {
            Kind::Double => Some(self.map(|bits| f64::from_bits(bits as u64))),
            Kind::Int32 | Kind::Int64 => Some(self.map(|integer| integer as f64)),
            _ => None,
        }
    }

    /// Each row's value as it lies in a document, end to end.
    pub fn to_bytes(self) -> Cow<'a, [u8]> {
        match self.kind() {
            _ if self.is_whole() => self.data.into(),
            _ if self.width == 0 => self.base.bytes.repeat(self.rows).into(),
            Kind::Int32 => self.map(|word| (word as i32).to_le_bytes()).into_flattened().into(),
            Kind::ObjectId => {
                let mut ids = Vec::new();
                self.append_ids(&mut ids, |id| id);
                ids.into_flattened().into()
            }
            _ => self.map(i64::to_le_bytes).into_flattened().into(),
        }
    }

    /// Puts a row's value over a copy of the template's.
    #[inline]
    pub(super) fn overwrite(self, row: usize, value: &mut [u8]) {
        let own = &self.data[row * self.width..][..self.width];
        if self.is_whole() {
            value.copy_from_slice(own);
        } else if self.width > 0 {
            put_word(self.kind(), word_of(self.base).wrapping_add(offset_of(own)), value);
        }
    }

    /// Whether an offset takes the template's value past the greatest of its type.
    pub(super) fn overflows(self) -> bool {
        let greatest = match self.kind() {
            Kind::Int32 => i32::MAX.into(),
            Kind::ObjectId => -1,
            _ => i64::MAX,
        };
        let room = greatest.wrapping_sub(word_of(self.base)) as u64;
        room >> (8 * self.width) == 0 && self.data.chunks(self.width).any(|own| offset_of(own) as u64 > room)
    }

    pub(super) fn map<T>(self, convert: impl Fn(i64) -> T) -> Vec<T> {
        let mut values = Vec::new();
        self.append_words(&mut values, convert);
        values
    }

    /// Appends what `convert` makes of each row of a column of ObjectIds.
    #[inline]
    pub fn append_ids<T>(self, values: &mut Vec<T>, convert: impl Fn([u8; 12]) -> T) {
        if self.is_whole() {
            return values.extend(self.data.as_chunks().0.iter().map(|&id| convert(id)));
        }
        let base: [u8; 12] = self.base.fixed();
        self.append_words(values, |tail| {
            let mut id = base;
            put_word(Kind::ObjectId, tail, &mut id);
            convert(id)
        });
    }

    /// Appends what `convert` makes of each row's number: a boolean, an integer, the bits of a double, or the last
    /// eight bytes of an ObjectId.
    #[inline]
    pub fn append_words<T>(self, values: &mut Vec<T>, convert: impl Fn(i64) -> T) {
        fn each<const WIDTH: usize, T>(data: &[u8], values: &mut Vec<T>, read: impl Fn([u8; WIDTH]) -> T) {
            values.extend(data.as_chunks().0.iter().map(|&own| read(own)));
        }
        let (data, base) = (self.data, word_of(self.base));
        let above = |offset: u32| convert(base.wrapping_add(offset.into()));
        match (self.width, self.is_whole()) {
            (0, _) => values.extend((0..self.rows).map(|_| convert(base))),
            (1, false) => each(data, values, |own| above(u8::from_le_bytes(own).into())),
            (2, false) => each(data, values, |own| above(u16::from_le_bytes(own).into())),
            (4, false) => each(data, values, |own| above(u32::from_le_bytes(own))),
            (1, true) => each(data, values, |[own]| convert(own.into())),
            (4, true) => each(data, values, |own| convert(i32::from_le_bytes(own).into())),
            (8, true) => each(data, values, |own| convert(i64::from_le_bytes(own))),
            (12, true) => each(data, values, |id| convert(id_tail(id))),
            (width, _) => unreachable!("values of {width} bytes are not numbers"),
        }
    }
}

#[inline]
pub(super) fn id_tail([_, _, _, _, tail @ ..]: [u8; 12]) -> i64 {
    i64::from_be_bytes(tail)
}

#[inline]
fn offset_of(bytes: &[u8]) -> i64 {
    bytes.iter().rev().fold(0, |offset, &byte| offset << 8 | i64::from(byte))
}

#[inline]
fn word_of(value: Value) -> i64 {
    match value.kind {
        Kind::Bool => value.bytes[0].into(),
        Kind::Int32 => i32::from_le_bytes(value.fixed()).into(),
        Kind::ObjectId => id_tail(value.fixed()),
        _ => i64::from_le_bytes(value.fixed()),
    }
}

/// The inverse of [`word_of`]. An ObjectId keeps its first four bytes.
#[inline]
pub(super) fn put_word(kind: Kind, word: i64, value: &mut [u8]) {
    match kind {
        Kind::ObjectId => value[4..].copy_from_slice(&word.to_be_bytes()),
        _ => value.copy_from_slice(&word.to_le_bytes()[..value.len()]),
    }
}
