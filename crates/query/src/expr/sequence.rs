//! Operators on arrays and strings.

use stipple_document::{Kind, Result, Value, ValueBuf, bail};

use super::{Call, Computed};
use crate::check_built_bytes;

pub(super) fn element_at(call: Call<'_>) -> Result<Computed<'_>> {
    let (array, index) = (call.argument(0)?, call.argument(1)?);
    let (Some(array), Some(index)) = (array.present(), index.present()) else { return Ok(Computed::NULL) };
    let Some(array) = array.as_array() else { bail!(28689, "$arrayElemAt needs an array, not {}", array.kind.name()) };
    let position = match index.to_i64().map(i32::try_from) {
        Some(Ok(index @ 0..)) => Some(index as usize),
        Some(Ok(index)) => array.values().count().checked_add_signed(index as isize),
        _ if index.kind.is_number() => bail!(28691, "the index of $arrayElemAt must be a 32-bit integer, not {index}"),
        _ => bail!(28690, "the index of $arrayElemAt must be a number, not {}", index.kind.name()),
    };
    Ok(position.and_then(|position| array.values().nth(position)).map_or(Computed::Missing, Computed::owned))
}

pub(super) fn size(call: Call<'_>) -> Result<Computed<'_>> {
    let argument = call.argument(0)?;
    match argument.value().and_then(Value::as_array) {
        Some(array) => Ok(Computed::owned(array.values().count() as i32)),
        None => {
            bail!(17124, "$size needs an array, not {}", argument.value().map_or("missing", |value| value.kind.name()))
        }
    }
}

pub(super) fn concatenate(call: Call<'_>) -> Result<Computed<'_>> {
    let mut joined = Vec::new();
    for argument in call.each() {
        match argument?.present() {
            None => return Ok(Computed::NULL),
            Some(piece) if piece.kind == Kind::String => joined.extend_from_slice(piece.as_text().unwrap_or_default()),
            Some(piece) => bail!(16702, "$concat takes only strings, not {}", piece.kind.name()),
        }
        check_built_bytes(joined.len())?;
    }
    Ok(Computed::Owned(ValueBuf::text(&joined)))
}
