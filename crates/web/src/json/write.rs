//! BSON to JSON. Text that is not UTF-8 gains replacement characters.

use bson::Decimal128;
use stipple_document::{Code, Error, Number, Result, Value};
use stipple_formats::json::{Dialect, tagged_long, write_as_string};

/// JavaScript would read a larger integer as a neighbour of it.
const SAFE_INTEGER_MAX: u64 = (1 << 53) - 1;

#[derive(Clone, Copy)]
pub enum Style {
    /// Relaxed Extended JSON, which reads back as the same value.
    Extended,
    /// For map programs, which know nothing of that: ids and dates are strings, and longs and decimals are numbers.
    Plain,
}

impl Dialect for Style {
    type Error = Error;

    const IS_LOSSY: bool = true;

    fn refusal(reason: String) -> Error {
        Error::new(Code::InvalidBSON, reason)
    }

    #[inline]
    fn write_own(self, value: Value, out: &mut Vec<u8>) -> Result<bool> {
        match (self, value.as_number()) {
            (Style::Extended, Some(Number::Int64(number))) if number.unsigned_abs() > SAFE_INTEGER_MAX => {
                tagged_long(number, out)
            }
            (Style::Plain, Some(number @ Number::Decimal(bytes))) if number.to_f64().is_finite() => {
                out.extend_from_slice(Decimal128::from_bytes(bytes).to_string().as_bytes())
            }
            (Style::Plain, None) => return Ok(write_as_string(value, out)),
            _ => return Ok(false),
        }
        Ok(true)
    }
}
