//! The `hint` of a write, on its way to the shards, which look up its index.

use bytes::Bytes;
use stipple_document::{Result, Value, Writer};
use stipple_query::Hint;

/// For `WriteStatement::hint`. An error fails the whole command.
pub fn of_statement(given: Option<Value>) -> Result<Bytes> {
    let Some(given) = given else { return Ok(Bytes::new()) };
    Hint::check_type(given)?;
    let mut holder = Writer::new();
    holder.put("hint", given);
    Ok(holder.into_buffer().into())
}
