//! One value of a point record: where it lies, how it is stored, and what it becomes in a document.

use std::slice::ChunksExact;

use stipple_document::columns::Column;

use super::bytes_at;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stored {
    Bits {
        shift: u8,
        count: u8,
    },
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    /// BSON has no unsigned type, so a value keeps its bits and may read as negative.
    U64,
    I64,
    F32,
    F64,
}

impl Stored {
    /// In the order of their codes in a description, which start at 1.
    pub const DESCRIBED: [Stored; 10] = {
        use Stored::*;
        [U8, I8, U16, I16, U32, I32, U64, I64, F32, F64]
    };

    /// The least and the greatest value, unless it is floating-point.
    pub fn integer_range(self) -> Option<[i128; 2]> {
        let bits = 8 * self.bytes();
        match self {
            Stored::Bits { count, .. } => Some([0, (1 << count) - 1]),
            Stored::U8 | Stored::U16 | Stored::U32 | Stored::U64 => Some([0, (1 << bits) - 1]),
            Stored::I8 | Stored::I16 | Stored::I32 | Stored::I64 => Some([-1 << (bits - 1), (1 << (bits - 1)) - 1]),
            Stored::F32 | Stored::F64 => None,
        }
    }

    pub fn bytes(self) -> usize {
        match self {
            Stored::Bits { .. } | Stored::U8 | Stored::I8 => 1,
            Stored::U16 | Stored::I16 => 2,
            Stored::U32 | Stored::I32 | Stored::F32 => 4,
            Stored::U64 | Stored::I64 | Stored::F64 => 8,
        }
    }
}

/// Turns a stored number into `(stored * multiplier + addend) / divisor`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scaling {
    pub(crate) multiplier: f64,
    pub(crate) addend: f64,
    pub(crate) divisor: f64,
}

impl Scaling {
    /// Where `scale` and `offset` are short decimals, the sum is made in whole numbers and divided once. The result is
    /// then the double nearest to the decimal, which prints as it was meant and which the store packs as an integer.
    pub fn new(scale: f64, offset: f64) -> Self {
        let exact = (0..=12).map(|decimals| 10u64.pow(decimals) as f64).find_map(|divisor| {
            let (multiplier, addend) = ((scale * divisor).round(), (offset * divisor).round());
            let decimal = multiplier / divisor == scale && addend / divisor == offset;
            let fits = multiplier.abs() * f64::from(u32::MAX) + addend.abs() < (1u64 << f64::MANTISSA_DIGITS) as f64;
            (decimal && fits).then_some(Self { multiplier, addend, divisor })
        });
        exact.unwrap_or(Self { multiplier: scale, addend: offset, divisor: 1.0 })
    }

    #[inline]
    pub fn apply(self, stored: f64) -> f64 {
        (stored * self.multiplier + self.addend) / self.divisor
    }

    /// The stored number that gives `value`, before it is rounded.
    #[inline]
    pub fn invert(self, value: f64) -> f64 {
        (value * self.divisor - self.addend) / self.multiplier
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dimension {
    pub offset: usize,
    pub stored: Stored,
    pub scaling: Option<Scaling>,
}

impl Dimension {
    /// Whether rounding a scaled value gives back every stored number. A step must then dwarf the error of a double.
    pub(crate) fn is_invertible(&self) -> bool {
        self.scaling.is_none_or(|Scaling { multiplier, addend, .. }| {
            let largest = multiplier.abs() * f64::from(u32::MAX) + addend.abs();
            let is_small_integer = self.stored.bytes() <= 4 && self.stored != Stored::F32;
            is_small_integer && multiplier.is_normal() && largest * f64::EPSILON * 16.0 < multiplier.abs()
        })
    }

    /// A column with room for `rows`: of doubles if it is scaled, else of the narrowest BSON type that holds it.
    pub(crate) fn empty_column(&self, rows: usize) -> Column {
        match self.stored {
            _ if self.scaling.is_some() => Column::Double(Vec::with_capacity(rows)),
            Stored::F32 | Stored::F64 => Column::Double(Vec::with_capacity(rows)),
            Stored::U32 | Stored::U64 | Stored::I64 => Column::Int64(Vec::with_capacity(rows)),
            _ => Column::Int32(Vec::with_capacity(rows)),
        }
    }

    /// Adds this dimension of each record to a column that `empty_column` made.
    pub(crate) fn append(&self, records: ChunksExact<u8>, column: &mut Column) {
        use Stored::*;
        match (column, self.stored) {
            (Column::Double(values), _) => self.append_doubles(records, values),
            (Column::Int32(values), Bits { shift, count }) => {
                self.read(records, values, |[byte]| (i32::from(byte) >> shift) & ((1 << count) - 1))
            }
            (Column::Int32(values), U8) => self.read(records, values, |bytes| u8::from_le_bytes(bytes).into()),
            (Column::Int32(values), I8) => self.read(records, values, |bytes| i8::from_le_bytes(bytes).into()),
            (Column::Int32(values), U16) => self.read(records, values, |bytes| u16::from_le_bytes(bytes).into()),
            (Column::Int32(values), I16) => self.read(records, values, |bytes| i16::from_le_bytes(bytes).into()),
            (Column::Int32(values), I32) => self.read(records, values, i32::from_le_bytes),
            (Column::Int64(values), U32) => self.read(records, values, |bytes| u32::from_le_bytes(bytes).into()),
            (Column::Int64(values), U64 | I64) => self.read(records, values, i64::from_le_bytes),
            _ => unreachable!("the column was made for this dimension"),
        }
    }

    pub(crate) fn append_doubles(&self, records: ChunksExact<u8>, values: &mut Vec<f64>) {
        let first = values.len();
        match self.stored {
            Stored::Bits { .. } => unreachable!("flags are not scaled"),
            Stored::U8 => self.read(records, values, |bytes| u8::from_le_bytes(bytes).into()),
            Stored::I8 => self.read(records, values, |bytes| i8::from_le_bytes(bytes).into()),
            Stored::U16 => self.read(records, values, |bytes| u16::from_le_bytes(bytes).into()),
            Stored::I16 => self.read(records, values, |bytes| i16::from_le_bytes(bytes).into()),
            Stored::U32 => self.read(records, values, |bytes| u32::from_le_bytes(bytes).into()),
            Stored::I32 => self.read(records, values, |bytes| i32::from_le_bytes(bytes).into()),
            Stored::U64 => self.read(records, values, |bytes| u64::from_le_bytes(bytes) as f64),
            Stored::I64 => self.read(records, values, |bytes| i64::from_le_bytes(bytes) as f64),
            Stored::F32 => self.read(records, values, |bytes| widen(f32::from_le_bytes(bytes))),
            Stored::F64 => self.read(records, values, f64::from_le_bytes),
        }
        if let Some(scaling) = self.scaling {
            values[first..].iter_mut().for_each(|value| *value = scaling.apply(*value));
        }
    }

    fn read<const N: usize, T>(&self, records: ChunksExact<u8>, values: &mut Vec<T>, decode: impl Fn([u8; N]) -> T) {
        let offset = self.offset;
        values.extend(records.map(|record| decode(bytes_at(record, offset))));
    }
}

const PAYLOAD_SHIFT: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
const SINGLE_PAYLOAD: u32 = (1 << (f32::MANTISSA_DIGITS - 1)) - 1;

/// Unlike a cast, this keeps every bit of a NaN.
pub fn widen(value: f32) -> f64 {
    if !value.is_nan() {
        return value.into();
    }
    let (sign, payload) = (u64::from(value.to_bits() >> 31), u64::from(value.to_bits() & SINGLE_PAYLOAD));
    f64::from_bits(sign << 63 | f64::INFINITY.to_bits() | payload << PAYLOAD_SHIFT)
}

/// The inverse of [`widen`]. Other doubles become the nearest single.
pub fn narrow(value: f64) -> f32 {
    let (sign, payload) = ((value.to_bits() >> 63) as u32, (value.to_bits() >> PAYLOAD_SHIFT) as u32 & SINGLE_PAYLOAD);
    if value.is_nan() && payload != 0 {
        f32::from_bits(sign << 31 | f32::INFINITY.to_bits() | payload)
    } else {
        value as f32
    }
}
