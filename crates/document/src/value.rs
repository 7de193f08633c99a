//! One BSON value: its type, and its bytes as they lie in a document.

use std::fmt;

use smallvec::SmallVec;

use crate::{Doc, Number, Writer};

/// A BSON type, numbered as in the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(u8)]
pub enum Kind {
    Double = 1,
    String = 2,
    Document = 3,
    Array = 4,
    Binary = 5,
    Undefined = 6,
    ObjectId = 7,
    Bool = 8,
    Date = 9,
    Null = 10,
    Regex = 11,
    DbPointer = 12,
    Code = 13,
    Symbol = 14,
    CodeWithScope = 15,
    Int32 = 16,
    Timestamp = 17,
    Int64 = 18,
    Decimal = 19,
    MaxKey = 127,
    MinKey = 255,
}

impl Kind {
    #[inline]
    pub fn from_byte(byte: u8) -> Option<Kind> {
        use Kind::*;
        #[rustfmt::skip]
        const NUMBERED: [Kind; 19] = [
            Double, String, Document, Array, Binary, Undefined, ObjectId, Bool, Date, Null,
            Regex, DbPointer, Code, Symbol, CodeWithScope, Int32, Timestamp, Int64, Decimal,
        ];
        match byte {
            1..=19 => Some(NUMBERED[usize::from(byte) - 1]),
            127 => Some(MaxKey),
            255 => Some(MinKey),
            _ => None,
        }
    }

    /// The name that `$type` and error messages use.
    pub fn name(self) -> &'static str {
        match self {
            Kind::Double => "double",
            Kind::String => "string",
            Kind::Document => "object",
            Kind::Array => "array",
            Kind::Binary => "binData",
            Kind::Undefined => "undefined",
            Kind::ObjectId => "objectId",
            Kind::Bool => "bool",
            Kind::Date => "date",
            Kind::Null => "null",
            Kind::Regex => "regex",
            Kind::DbPointer => "dbPointer",
            Kind::Code => "javascript",
            Kind::Symbol => "symbol",
            Kind::CodeWithScope => "javascriptWithScope",
            Kind::Int32 => "int",
            Kind::Timestamp => "timestamp",
            Kind::Int64 => "long",
            Kind::Decimal => "decimal",
            Kind::MaxKey => "maxKey",
            Kind::MinKey => "minKey",
        }
    }

    #[inline]
    pub fn is_number(self) -> bool {
        matches!(self, Kind::Double | Kind::Int32 | Kind::Int64 | Kind::Decimal)
    }

    /// The size of every value of this type, if they all have one size.
    #[inline]
    pub fn fixed_bytes(self) -> Option<usize> {
        match self {
            Kind::Undefined | Kind::Null | Kind::MinKey | Kind::MaxKey => Some(0),
            Kind::Bool => Some(1),
            Kind::Int32 => Some(4),
            Kind::Double | Kind::Date | Kind::Timestamp | Kind::Int64 => Some(8),
            Kind::ObjectId => Some(12),
            Kind::Decimal => Some(16),
            _ => None,
        }
    }

    /// The size that the value at the start of `bytes` claims, which may be more than `bytes` holds.
    #[inline]
    pub fn value_bytes(self, bytes: &[u8]) -> Option<usize> {
        if let Some(size) = self.fixed_bytes() {
            return Some(size);
        }
        let stated = || usize::try_from(i32::from_le_bytes(*bytes.first_chunk()?)).ok();
        match self {
            Kind::String | Kind::Code | Kind::Symbol => Some(stated()? + 4),
            Kind::Binary => Some(stated()? + 5),
            Kind::DbPointer => Some(stated()? + 16),
            Kind::Regex => bytes.iter().enumerate().filter(|(_, byte)| **byte == 0).nth(1).map(|(at, _)| at + 1),
            _ => stated(),
        }
    }
}

/// A borrowed value. `==` means the same type and bytes; [`crate::order`] has MongoDB's equality.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value<'a> {
    pub kind: Kind,
    /// Everything after the element's name, length prefixes included. Always well formed.
    pub bytes: &'a [u8],
}

impl<'a> Value<'a> {
    pub const NULL: Value<'static> = Value { kind: Kind::Null, bytes: &[] };
    pub const MIN_KEY: Value<'static> = Value { kind: Kind::MinKey, bytes: &[] };
    pub const MAX_KEY: Value<'static> = Value { kind: Kind::MaxKey, bytes: &[] };

    #[inline]
    pub fn new(kind: Kind, bytes: &'a [u8]) -> Value<'a> {
        Value { kind, bytes }
    }

    #[inline]
    pub(crate) fn fixed<const N: usize>(self) -> [u8; N] {
        *self.bytes.first_chunk().expect("a value is as long as its type")
    }

    #[inline]
    pub fn as_number(self) -> Option<Number> {
        match self.kind {
            Kind::Int32 => Some(Number::Int32(i32::from_le_bytes(self.fixed()))),
            Kind::Int64 => Some(Number::Int64(i64::from_le_bytes(self.fixed()))),
            Kind::Double => Some(Number::Double(f64::from_le_bytes(self.fixed()))),
            Kind::Decimal => Some(Number::Decimal(self.fixed())),
            _ => None,
        }
    }

    /// A number of any type, as the nearest double.
    #[inline]
    pub fn to_f64(self) -> Option<f64> {
        self.as_number().map(Number::to_f64)
    }

    /// A number of any type that is exactly a 64-bit integer.
    #[inline]
    pub fn to_i64(self) -> Option<i64> {
        self.as_number()?.to_i64()
    }

    #[inline]
    pub fn as_bool(self) -> Option<bool> {
        (self.kind == Kind::Bool).then(|| self.bytes[0] != 0)
    }

    /// Milliseconds since 1970.
    #[inline]
    pub fn as_date(self) -> Option<i64> {
        (self.kind == Kind::Date).then(|| i64::from_le_bytes(self.fixed()))
    }

    #[inline]
    pub fn as_object_id(self) -> Option<[u8; 12]> {
        (self.kind == Kind::ObjectId).then(|| self.fixed())
    }

    /// A string, if it is UTF-8. As in MongoDB, stored strings need not be.
    #[inline]
    pub fn as_str(self) -> Option<&'a str> {
        str::from_utf8(self.as_text().filter(|_| self.kind == Kind::String)?).ok()
    }

    /// The characters of a string, a symbol or code without a scope.
    #[inline]
    pub fn as_text(self) -> Option<&'a [u8]> {
        matches!(self.kind, Kind::String | Kind::Symbol | Kind::Code).then(|| &self.bytes[4..self.bytes.len() - 1])
    }

    /// The subtype and the data.
    #[inline]
    pub fn as_binary(self) -> Option<(u8, &'a [u8])> {
        (self.kind == Kind::Binary).then(|| (self.bytes[4], &self.bytes[5..]))
    }

    /// The source and the scope.
    pub fn as_code_with_scope(self) -> Option<(&'a [u8], Doc<'a>)> {
        (self.kind == Kind::CodeWithScope).then(|| {
            let rest = &self.bytes[4..];
            let (source, scope) = rest.split_at(Kind::Code.value_bytes(rest).expect("the value is well formed"));
            (&source[4..source.len() - 1], Doc::trusted(scope))
        })
    }

    #[inline]
    pub fn as_doc(self) -> Option<Doc<'a>> {
        (self.kind == Kind::Document).then(|| Doc::trusted(self.bytes))
    }

    /// An array is laid out as a document whose names are its positions.
    #[inline]
    pub fn as_array(self) -> Option<Doc<'a>> {
        (self.kind == Kind::Array).then(|| Doc::trusted(self.bytes))
    }

    /// A document or an array.
    #[inline]
    pub fn as_container(self) -> Option<Doc<'a>> {
        matches!(self.kind, Kind::Document | Kind::Array).then(|| Doc::trusted(self.bytes))
    }

    /// Whether it is null or undefined, which most operators and options treat alike.
    #[inline]
    pub fn is_nullish(self) -> bool {
        matches!(self.kind, Kind::Null | Kind::Undefined)
    }

    /// Whether it is the NaN of doubles or of decimals.
    #[inline]
    pub fn is_nan(self) -> bool {
        matches!(self.kind, Kind::Double | Kind::Decimal) && self.to_f64().is_some_and(f64::is_nan)
    }

    /// Whether MongoDB counts the value as true: all but false, zero, null and undefined.
    pub fn is_truthy(self) -> bool {
        match self.kind {
            Kind::Null | Kind::Undefined => false,
            Kind::Bool => self.bytes[0] != 0,
            _ => self.to_i64() != Some(0),
        }
    }

    #[inline]
    pub fn to_buf(self) -> ValueBuf {
        ValueBuf { kind: self.kind, bytes: SmallVec::from_slice(self.bytes) }
    }
}

/// For error messages: cut to a readable length.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN_BYTES_MAX: usize = 512;
        let mut writer = Writer::new();
        let holder = (self.bytes.len() <= SHOWN_BYTES_MAX).then(|| {
            writer.put("", *self);
            writer.finish()
        });
        let parsed = holder.and_then(|holder| bson::Document::from_reader(holder.as_bytes()).ok());
        match parsed.as_ref().and_then(|holder| holder.get("")) {
            Some(value) => write!(f, "{value}"),
            None => write!(f, "<{} of {} bytes>", self.kind.name(), self.bytes.len()),
        }
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({self})", self.kind.name())
    }
}

/// An owned value. Numbers, ids and short strings need no allocation.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ValueBuf {
    kind: Kind,
    bytes: SmallVec<[u8; 16]>,
}

impl ValueBuf {
    pub const NULL: ValueBuf = ValueBuf { kind: Kind::Null, bytes: SmallVec::new_const() };

    /// Takes over `bytes`, which are a well-formed value of this type.
    pub fn from_vec(kind: Kind, bytes: Vec<u8>) -> ValueBuf {
        ValueBuf { kind, bytes: SmallVec::from_vec(bytes) }
    }

    pub fn date(milliseconds: i64) -> ValueBuf {
        Value::new(Kind::Date, &milliseconds.to_le_bytes()).to_buf()
    }

    /// An ObjectId of two big-endian parts. `head` is usually the seconds since 1970.
    #[inline]
    pub fn object_id(head: u32, tail: u64) -> ValueBuf {
        let bytes = (u128::from(head) << 64 | u128::from(tail)).to_be_bytes();
        Value::new(Kind::ObjectId, &bytes[4..]).to_buf()
    }

    /// A string of any bytes.
    pub fn text(text: &[u8]) -> ValueBuf {
        let mut bytes = SmallVec::with_capacity(text.len() + 5);
        bytes.extend_from_slice(&(text.len() as u32 + 1).to_le_bytes());
        bytes.extend_from_slice(text);
        bytes.push(0);
        ValueBuf { kind: Kind::String, bytes }
    }

    #[inline]
    pub fn as_value(&self) -> Value<'_> {
        Value { kind: self.kind, bytes: &self.bytes }
    }
}

impl fmt::Debug for ValueBuf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_value().fmt(f)
    }
}

macro_rules! owned_from {
    ($($source:ty => |$value:ident| $built:expr,)+) => {$(
        impl From<$source> for ValueBuf {
            #[inline]
            fn from($value: $source) -> ValueBuf {
                $built
            }
        }
    )+};
}

owned_from! {
    i32 => |value| Value::new(Kind::Int32, &value.to_le_bytes()).to_buf(),
    i64 => |value| Value::new(Kind::Int64, &value.to_le_bytes()).to_buf(),
    f64 => |value| Value::new(Kind::Double, &value.to_le_bytes()).to_buf(),
    bool => |value| Value::new(Kind::Bool, &[u8::from(value)]).to_buf(),
    &str => |value| ValueBuf::text(value.as_bytes()),
    Value<'_> => |value| value.to_buf(),
    crate::DocBuf => |value| ValueBuf::from_vec(Kind::Document, value.into_bytes()),
    Number => |value| match value {
        Number::Int32(value) => value.into(),
        Number::Int64(value) => value.into(),
        Number::Double(value) => value.into(),
        Number::Decimal(bytes) => Value::new(Kind::Decimal, &bytes).to_buf(),
    },
}
