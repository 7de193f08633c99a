//! The types that a field can be given, and which values each one takes. Only `real` rounds.

use std::fmt;
use std::str::FromStr;

use bson::Decimal128;
use stipple_document::{Kind, Number, Value};
use stipple_formats::json::hex_digits;

use crate::{Error, Result, fail};

const GENERIC_SUBTYPE: u8 = 0;
const UUID_SUBTYPE: u8 = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    Smallint,
    Integer,
    Bigint,
    Real,
    Double,
    Numeric,
    Boolean,
    Text,
    Timestamp,
    Bytea,
    Uuid,
    Json,
    Point,
    Geometry,
}

/// Each type with its name in a list of fields, and in PostgreSQL's catalog.
const TYPES: [(Type, &str, &str); 14] = [
    (Type::Smallint, "smallint", "int2"),
    (Type::Integer, "integer", "int4"),
    (Type::Bigint, "bigint", "int8"),
    (Type::Real, "real", "float4"),
    (Type::Double, "double", "float8"),
    (Type::Numeric, "numeric", "numeric"),
    (Type::Boolean, "boolean", "bool"),
    (Type::Text, "text", "text"),
    (Type::Timestamp, "timestamp", "timestamptz"),
    (Type::Bytea, "bytea", "bytea"),
    (Type::Uuid, "uuid", "uuid"),
    (Type::Json, "json", "jsonb"),
    (Type::Geometry, "geometry", "geometry"),
    (Type::Point, "point", "geometry"),
];

/// A value in the form of a type.
#[derive(Debug, PartialEq)]
pub enum Cell<'a> {
    Smallint(i16),
    Integer(i32),
    Bigint(i64),
    Real(f32),
    Double(f64),
    /// `NaN`, `Infinity`, `-Infinity`, or digits with a sign, a point and an exponent that are all optional.
    Numeric(String),
    Boolean(bool),
    Text(&'a str),
    ObjectId([u8; 12]),
    /// Milliseconds since 1970.
    Timestamp(i64),
    Bytea(&'a [u8]),
    Uuid(&'a [u8]),
    /// JSON and geometries, which are checked as they are written.
    Whole(Value<'a>),
}

/// Why a document has no form in the target.
#[derive(Debug, PartialEq)]
pub struct Misfit(Box<str>);

impl Misfit {
    #[cold]
    pub fn new(cause: impl fmt::Display) -> Misfit {
        Misfit(cause.to_string().into())
    }

    #[cold]
    pub fn of(value: Value, wanted: &str) -> Misfit {
        Misfit::new(format_args!("the {} {value} does not fit {wanted}", value.kind.name()))
    }

    #[cold]
    pub fn in_field(self, name: &str) -> Misfit {
        Misfit::new(format_args!("field {name}: {self}"))
    }
}

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl FromStr for Type {
    type Err = Error;

    fn from_str(given: &str) -> Result<Type> {
        match TYPES.iter().find(|(_, name, _)| *name == given) {
            Some((found, ..)) => Ok(*found),
            None => fail!("there is no type {given:?}: the types are {}", TYPES.map(|(_, name, _)| name).join(", ")),
        }
    }
}

impl Type {
    fn names(self) -> (&'static str, &'static str) {
        TYPES.iter().find(|(listed, ..)| *listed == self).map(|&(_, own, sql)| (own, sql)).expect("all are listed")
    }

    pub fn name(self) -> &'static str {
        self.names().0
    }

    pub fn sql_name(self) -> &'static str {
        self.names().1
    }

    pub fn of_sql_name(given: &str) -> Option<Type> {
        let given = if given == "varchar" { "text" } else { given };
        TYPES.iter().find(|(.., name)| *name == given).map(|(found, ..)| *found)
    }

    #[inline]
    pub fn convert(self, value: Value<'_>) -> Result<Cell<'_>, Misfit> {
        self.cell(value).ok_or_else(|| Misfit::of(value, self.name()))
    }

    #[inline]
    fn cell(self, value: Value<'_>) -> Option<Cell<'_>> {
        let binary = |wanted| value.as_binary().filter(|(subtype, _)| *subtype == wanted).map(|(_, bytes)| bytes);
        Some(match self {
            Type::Smallint => Cell::Smallint(value.to_i64()?.try_into().ok()?),
            Type::Integer => Cell::Integer(value.to_i64()?.try_into().ok()?),
            Type::Bigint => Cell::Bigint(value.to_i64()?),
            Type::Real => {
                let number = value.to_f64()?;
                Cell::Real(Some(number as f32).filter(|near| near.is_finite() == number.is_finite())?)
            }
            Type::Double => Cell::Double(exact_double(value.as_number()?)?),
            Type::Numeric => Cell::Numeric(digits(value.as_number()?)),
            Type::Boolean => Cell::Boolean(value.as_bool()?),
            Type::Text if value.kind == Kind::ObjectId => Cell::ObjectId(value.as_object_id()?),
            Type::Text => Cell::Text(value.as_str()?),
            Type::Timestamp => Cell::Timestamp(value.as_date()?),
            Type::Bytea => Cell::Bytea(binary(GENERIC_SUBTYPE)?),
            Type::Uuid => Cell::Uuid(binary(UUID_SUBTYPE).filter(|bytes| bytes.len() == 16)?),
            Type::Json | Type::Point | Type::Geometry => Cell::Whole(value),
        })
    }
}

#[inline]
pub fn exact_double(number: Number) -> Option<f64> {
    match number {
        Number::Double(number) => Some(number),
        _ => Some(number.to_f64()).filter(|near| number.compare(Number::Double(*near)).is_eq()),
    }
}

/// A double has the fewest digits that read back as it.
fn digits(number: Number) -> String {
    match number {
        _ if number.to_f64().is_nan() => "NaN".to_owned(),
        Number::Int32(number) => number.to_string(),
        Number::Int64(number) => number.to_string(),
        Number::Double(f64::INFINITY) => "Infinity".to_owned(),
        Number::Double(f64::NEG_INFINITY) => "-Infinity".to_owned(),
        Number::Double(number) => format!("{number:e}"),
        Number::Decimal(bytes) => Decimal128::from_bytes(bytes).to_string(),
    }
}

/// For the text of a finite [`Cell::Numeric`]: all its digits, and the power of ten of the last.
pub fn digits_and_power(text: &str) -> Option<(String, i32)> {
    let unsigned = text.trim_start_matches('-');
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = whole.starts_with(|first: char| first.is_ascii_digit()).then(|| format!("{whole}{fraction}"))?;
    Some((all, exponent.parse::<i32>().ok()? - fraction.len() as i32))
}

/// The same with no zero at either end.
pub fn significant(text: &str) -> Option<(String, i32)> {
    let (all, power) = digits_and_power(text)?;
    let zeros = all.len() - all.trim_end_matches('0').len();
    Some((all.trim_matches('0').to_owned(), power + zeros as i32))
}

#[inline]
pub fn hex(bytes: &[u8], out: &mut Vec<u8>) {
    bytes.iter().for_each(|&byte| out.extend_from_slice(&hex_digits(byte)));
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_long_fits_only_the_types_that_hold_it_exactly(bits: i64, shift in 0..64u32) {
            let number = bits >> shift;
            let bytes = number.to_le_bytes();
            let fits = |wanted: Type| wanted.convert(Value::new(Kind::Int64, &bytes)).is_ok();
            prop_assert_eq!(fits(Type::Smallint), (-32768..32768).contains(&number));
            prop_assert_eq!(fits(Type::Integer), (-(1 << 31)..1 << 31).contains(&number));
            prop_assert_eq!(fits(Type::Double), number as f64 as i128 == i128::from(number));
            prop_assert!(fits(Type::Bigint) && fits(Type::Numeric) && !fits(Type::Text) && !fits(Type::Boolean));
        }
    }

    #[test]
    fn a_double_is_never_cut_and_only_real_rounds_it() {
        let fits = |number: f64, wanted: Type| wanted.convert(Value::new(Kind::Double, &number.to_le_bytes())).is_ok();
        assert!(fits(3.0, Type::Smallint) && fits(0.1, Type::Real) && fits(f64::NAN, Type::Real));
        assert!(!fits(3.5, Type::Bigint) && !fits(1e19, Type::Bigint) && !fits(f64::NAN, Type::Bigint));
        assert!(!fits(1e39, Type::Real));
    }
}
