//! One value of a point record: where it lies, how it is stored, and what it becomes in a document.

use stipple_document::columns::Column;

use super::bytes_at;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stored {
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
    /// BSON has no unsigned type, so an unsigned value keeps its bits and may read as negative.
    I64,
    F32,
    F64,
}

impl Stored {
    pub fn bytes(self) -> usize {
        match self {
            Stored::Bits { .. } | Stored::U8 | Stored::I8 => 1,
            Stored::U16 | Stored::I16 => 2,
            Stored::U32 | Stored::I32 | Stored::F32 => 4,
            Stored::I64 | Stored::F64 => 8,
        }
    }
}

/// Turns a stored number into `(stored * multiplier + addend) / divisor`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scaling {
    multiplier: f64,
    addend: f64,
    divisor: f64,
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

    fn apply(self, stored: f64) -> f64 {
        (stored * self.multiplier + self.addend) / self.divisor
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Dimension {
    pub offset: usize,
    pub stored: Stored,
    pub scaling: Option<Scaling>,
}

impl Dimension {
    /// This dimension of each record: a double if it is scaled, else the narrowest BSON type that holds it.
    pub fn column(&self, records: &[&[u8]]) -> Column {
        let stored = self.stored_column(records);
        let Some(scaling) = self.scaling else { return stored };
        Column::Double(match stored {
            Column::Int32(values) => values.into_iter().map(|value| scaling.apply(value.into())).collect(),
            Column::Int64(values) => values.into_iter().map(|value| scaling.apply(value as f64)).collect(),
            Column::Double(values) => values.into_iter().map(|value| scaling.apply(value)).collect(),
            Column::ObjectId(_) | Column::Array(_) => unreachable!("a dimension is a number"),
        })
    }

    fn stored_column(&self, records: &[&[u8]]) -> Column {
        match self.stored {
            Stored::Bits { shift, count } => {
                Column::Int32(self.read(records, |[byte]| (byte >> shift) & ((1 << count) - 1)))
            }
            Stored::U8 => Column::Int32(self.read(records, u8::from_le_bytes)),
            Stored::I8 => Column::Int32(self.read(records, i8::from_le_bytes)),
            Stored::U16 => Column::Int32(self.read(records, u16::from_le_bytes)),
            Stored::I16 => Column::Int32(self.read(records, i16::from_le_bytes)),
            Stored::I32 => Column::Int32(self.read(records, i32::from_le_bytes)),
            Stored::U32 => Column::Int64(self.read(records, u32::from_le_bytes)),
            Stored::I64 => Column::Int64(self.read(records, i64::from_le_bytes)),
            Stored::F32 => Column::Double(self.read(records, f32::from_le_bytes)),
            Stored::F64 => Column::Double(self.read(records, f64::from_le_bytes)),
        }
    }

    fn read<const N: usize, S, T: From<S>>(&self, records: &[&[u8]], decode: impl Fn([u8; N]) -> S) -> Vec<T> {
        records.iter().map(|record| decode(bytes_at(record, self.offset)).into()).collect()
    }
}
