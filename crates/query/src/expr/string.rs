//! Operators on strings, by bytes and by code points. Case is that of ASCII letters alone.
//!
//! A stored string need not be UTF-8, so a code point here is any byte with the continuation bytes that follow it.

use memchr::memmem;
use stipple_document::{Number, Result, Value, bail};

use super::build::Text;
use super::convert::coerce_text;
use super::{Call, Computed, OPTIONAL, Syntax};
use crate::decimal::{Decimal, Rounding};

const TRIMMED_CHARACTERS_BYTES_MAX: usize = 4096;
const SEARCH_BOUND_CODES: [i32; 2] = [40096, 40097];

pub(super) const TRIM: Syntax = Syntax::named(50696, 50694, &[("input", 50695), ("chars", OPTIONAL)]);

#[inline]
fn continues(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

#[inline]
pub(super) fn count_code_points(text: &[u8]) -> usize {
    text.iter().filter(|byte| !continues(**byte)).count()
}

/// Where the code point of this number starts, or else the end of the text.
#[inline]
pub(super) fn code_point_offset(text: &[u8], number: usize) -> usize {
    (0..text.len()).filter(|&at| at == 0 || !continues(text[at])).nth(number).unwrap_or(text.len())
}

pub(super) fn concatenate(call: Call<'_>) -> Result<Computed<'_>> {
    let mut joined = Text::with_capacity(59);
    for argument in call.each() {
        let argument = argument?;
        let Some(piece) = call.text_or_null(&argument, 16702)? else { return Ok(Computed::NULL) };
        joined.push(piece)?;
    }
    joined.finish()
}

pub(super) fn length_in_bytes(call: Call<'_>) -> Result<Computed<'_>> {
    Ok(Computed::owned(call.text(&call.argument(0)?, 34473)?.len() as i32))
}

pub(super) fn length_in_code_points(call: Call<'_>) -> Result<Computed<'_>> {
    Ok(Computed::owned(count_code_points(call.text(&call.argument(0)?, 34471)?) as i32))
}

#[inline]
pub(super) fn change_case(call: Call<'_>, change: fn(&mut [u8])) -> Result<Computed<'_>> {
    let given = call.argument(0)?;
    let text = coerce_text(given.or_null())?;
    let mut changed = Text::with_capacity(text.len());
    changed.push(&text)?;
    change(changed.written());
    changed.finish()
}

pub(super) fn compare_without_case(call: Call<'_>) -> Result<Computed<'_>> {
    let (left, right) = (call.argument(0)?, call.argument(1)?);
    let (left, right) = (coerce_text(left.or_null())?, coerce_text(right.or_null())?);
    Ok(Computed::owned(left.iter().map(u8::to_ascii_uppercase).cmp(right.iter().map(u8::to_ascii_uppercase)) as i32))
}

/// A negative length takes the rest.
pub(super) fn substring_by_bytes(call: Call<'_>) -> Result<Computed<'_>> {
    let (given, start, length) = (call.argument(0)?, call.argument(1)?, call.argument(2)?);
    let text = coerce_text(given.or_null())?;
    for (given, code) in [(&start, 16034), (&length, 16035)] {
        if !given.or_null().kind.is_number() {
            return Err(call.refusal(code, "numbers as its start and length", given));
        }
    }
    let whole = |given: &Computed| match given.or_null().as_number() {
        Some(Number::Double(number)) if !(-LONG_END..LONG_END).contains(&number) => {
            Err(call.refusal(31109, "a number that fits in 64 bits", given))
        }
        // A decimal that fits no long counts as negative.
        Some(Number::Decimal(bytes)) if Decimal::from_bytes(bytes).to_i64(Rounding::Nearest).is_none() => Ok(None),
        _ => Ok(nearest_long(given.or_null()).and_then(|whole| usize::try_from(whole).ok())),
    };
    let start = whole(&start)?.ok_or_else(|| call.refusal(50752, "a start that is not negative", &start))?;
    let end = whole(&length)?.map_or(usize::MAX, |length| start.saturating_add(length));
    match [start, end].map(|at| text.get(at).is_some_and(|byte| continues(*byte))) {
        [true, _] => bail!(28656, "{} cannot start at byte {start}, inside a UTF-8 character", call.name()),
        [_, true] => bail!(28657, "{} cannot end at byte {end}, inside a UTF-8 character", call.name()),
        _ => Ok(Computed::text(&text[start.min(text.len())..end.min(text.len())])),
    }
}

const LONG_END: f64 = -(i64::MIN as f64);

/// A number where MongoDB takes any as a long: a double is cut, a decimal is rounded, NaN is 0, and the ends hold.
pub fn nearest_long(value: Value) -> Option<i64> {
    let rounded = match value.as_number()? {
        Number::Decimal(bytes) => Decimal::from_bytes(bytes).to_i64(Rounding::Nearest),
        other => other.to_i64(),
    };
    rounded.or(value.to_f64().map(|number| number as i64))
}

pub(super) fn substring_by_code_points(call: Call<'_>) -> Result<Computed<'_>> {
    let (given, start, length) = (call.argument(0)?, call.argument(1)?, call.argument(2)?);
    let text = coerce_text(given.or_null())?;
    let start = call.integer("start", &start, [34450, 34451])?;
    match (start, call.integer("length", &length, [34452, 34453])?) {
        (_, length @ ..0) => bail!(34454, "the length of $substrCP cannot be negative, but is {length}"),
        (..0, _) => bail!(34455, "the start of $substrCP cannot be negative, but is {start}"),
        (_, length) => {
            let rest = &text[code_point_offset(&text, start as usize)..];
            Ok(Computed::text(&rest[..code_point_offset(rest, length as usize)]))
        }
    }
}

/// The match must end by the end of the search.
pub(super) fn index_of_bytes(call: Call<'_>) -> Result<Computed<'_>> {
    let text = call.argument(0)?;
    let Some(text) = call.text_or_null(&text, 40091)? else { return Ok(Computed::NULL) };
    let sought = call.argument(1)?;
    let (sought, start) = (call.text(&sought, 40092)?, call.search_bound(2, SEARCH_BOUND_CODES)?.unwrap_or(0));
    let end = call.search_bound(3, SEARCH_BOUND_CODES)?.map_or(text.len(), |end| end.min(text.len()));
    let found = text.get(start..end).and_then(|searched| memmem::find(searched, sought));
    Ok(Computed::owned(found.map_or(-1, |offset| (start + offset) as i32)))
}

/// The match must only start before the end of the search.
pub(super) fn index_of_code_points(call: Call<'_>) -> Result<Computed<'_>> {
    let text = call.argument(0)?;
    let Some(text) = call.text_or_null(&text, 40093)? else { return Ok(Computed::NULL) };
    let sought = call.argument(1)?;
    let (sought, start) = (call.text(&sought, 40094)?, call.search_bound(2, SEARCH_BOUND_CODES)?.unwrap_or(0));
    let end = call.search_bound(3, SEARCH_BOUND_CODES)?.unwrap_or(usize::MAX);
    if text.is_empty() && sought.is_empty() && start == 0 {
        return Ok(Computed::owned(0));
    }
    let rest = &text[code_point_offset(text, start)..];
    let offset = memmem::find(rest, sought).filter(|_| !rest.is_empty());
    let found = offset.map(|offset| start + count_code_points(&rest[..offset])).filter(|&found| found < end);
    Ok(Computed::owned(found.map_or(-1, |found| found as i32)))
}

fn is_whitespace(character: &[u8]) -> bool {
    // Beyond ASCII: U+00A0, U+1680, and U+2000 to U+200A.
    matches!(character, [0 | b'\t'..=b'\r' | b' '] | [0xC2, 0xA0] | [0xE1, 0x9A, 0x80] | [0xE2, 0x80, 0x80..=0x8A])
}

pub(super) fn trim(call: Call<'_>, at_start: bool, at_end: bool) -> Result<Computed<'_>> {
    let input = call.argument(0)?;
    let Some(mut text) = call.text_or_null(&input, 50699)? else { return Ok(Computed::NULL) };
    let characters = call.optional(1)?;
    let characters = match characters.as_ref().map(|given| call.text_or_null(given, 50700)).transpose()? {
        Some(None) => return Ok(Computed::NULL),
        Some(Some(list)) if list.len() > TRIMMED_CHARACTERS_BYTES_MAX => {
            bail!(12066800, "'chars' of {} can have at most {TRIMMED_CHARACTERS_BYTES_MAX} bytes", call.name())
        }
        list => list.flatten(),
    };
    let is_trimmed = |character: &[u8]| match characters {
        Some(list) => !character.is_empty() && memmem::find(list, character).is_some(),
        None => is_whitespace(character),
    };
    while let (first, rest) = text.split_at(code_point_offset(text, 1))
        && at_start
        && is_trimmed(first)
    {
        text = rest;
    }
    while let (rest, last) = text.split_at(text.iter().rposition(|byte| !continues(*byte)).unwrap_or(0))
        && at_end
        && is_trimmed(last)
    {
        text = rest;
    }
    Ok(Computed::text(text))
}
