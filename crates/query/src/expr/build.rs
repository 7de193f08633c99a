//! Strings, arrays and documents that grow as an operator works. Each is refused as soon as it passes its limit, and a
//! large one polls when it is done, so a small request can neither fill the memory nor run unstoppably.

use std::collections::BTreeMap;

use smallvec::SmallVec;
use stipple_document::{DOCUMENT_BYTES_MAX, DOCUMENT_DEPTH_MAX, Doc, Kind, Put, Result, Value, ValueBuf, Writer, bail};

use super::Computed;
use crate::{Pace, check_built_bytes};

/// An array on its way to a smaller result may be larger than any stored document.
const VALUE_BYTES_MAX: usize = 2 * DOCUMENT_BYTES_MAX;

/// A type, an empty name, a length and an end.
const LEVEL_BYTES_MIN: usize = 7;

#[inline]
pub(super) fn check_held_bytes(held_bytes: usize) -> Result<()> {
    if held_bytes > VALUE_BYTES_MAX {
        bail!(ExceededMemoryLimit, "an expression needs more than the limit of {VALUE_BYTES_MAX} bytes for its values");
    }
    Ok(())
}

/// Values that are fed back into an expression could otherwise deepen past what recursion can bear.
#[inline]
pub(crate) fn check_depth(value: Value) -> Result<()> {
    match value.as_container() {
        Some(_) if value.bytes.len() > DOCUMENT_DEPTH_MAX * LEVEL_BYTES_MIN => {
            Doc::checked(value.bytes, DOCUMENT_DEPTH_MAX).map(drop)
        }
        _ => Ok(()),
    }
}

#[inline]
fn finished(value: ValueBuf) -> Result<Computed<'static>> {
    Pace::default().step(value.as_value().bytes.len())?;
    Ok(Computed::Owned(value))
}

/// A string, laid out as BSON has it.
pub(super) struct Text(Vec<u8>);

impl Text {
    #[inline]
    pub fn with_capacity(bytes: usize) -> Text {
        let mut out = Vec::with_capacity(bytes + 5);
        out.extend_from_slice(&[0; 4]);
        Text(out)
    }

    #[inline]
    pub fn push(&mut self, piece: &[u8]) -> Result<()> {
        // The limit counts the zero that ends a string.
        check_built_bytes(self.0.len() - 4 + piece.len() + 1)?;
        self.0.extend_from_slice(piece);
        Ok(())
    }

    pub fn written(&mut self) -> &mut [u8] {
        &mut self.0[4..]
    }

    #[inline]
    pub fn finish(mut self) -> Result<Computed<'static>> {
        self.0.push(0);
        let length = (self.0.len() - 4) as u32;
        self.0[..4].copy_from_slice(&length.to_le_bytes());
        finished(ValueBuf::from_vec(Kind::String, self.0))
    }
}

/// Bytes that go into a document or an array as a string.
pub(super) struct Piece<'a>(pub &'a [u8]);

impl Put for Piece<'_> {
    #[inline]
    fn put(&self, out: &mut Vec<u8>) -> Kind {
        out.extend_from_slice(&(self.0.len() as u32 + 1).to_le_bytes());
        out.extend_from_slice(self.0);
        out.push(0);
        Kind::String
    }
}

#[derive(Default)]
pub(super) struct Array(pub Writer);

impl Array {
    pub fn of<'a>(elements: impl IntoIterator<Item = Value<'a>>) -> Result<Computed<'static>> {
        let mut array = Array::default();
        elements.into_iter().try_for_each(|element| array.push(element))?;
        array.finish()
    }

    #[inline]
    pub fn push(&mut self, element: impl Put) -> Result<()> {
        self.0.push(element);
        self.check()
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        check_held_bytes(self.0.written_bytes())
    }

    #[inline]
    pub fn finish(self) -> Result<Computed<'static>> {
        finished(self.0.finish_array())
    }
}

/// A document in which a later value takes the place of an earlier one of its name.
#[derive(Default)]
pub(super) struct Merged<'a> {
    fields: SmallVec<[(&'a [u8], Value<'a>); 16]>,
    /// Of the fields after the first few, which are searched in turn.
    positions: BTreeMap<&'a [u8], usize>,
}

impl<'a> Merged<'a> {
    #[inline]
    pub fn set(&mut self, name: &'a [u8], value: Value<'a>) {
        let (count, few) = (self.fields.len(), self.fields.inline_size());
        let position = match self.fields.iter().take(few).position(|(known, _)| *known == name) {
            None if count < few => count,
            None => *self.positions.entry(name).or_insert(count),
            Some(position) => position,
        };
        if position == count { self.fields.push((name, value)) } else { self.fields[position].1 = value }
    }

    pub fn finish(self) -> Result<Computed<'static>> {
        let mut out = Writer::new();
        self.fields.iter().for_each(|(name, value)| _ = out.put(name, value));
        finished(out.finish().into())
    }
}
