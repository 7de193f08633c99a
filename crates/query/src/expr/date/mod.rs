//! Date operators. Each has its time zone as its first argument, which is prepared when it is constant.
//!
//! A null argument gives null. Arguments are read in MongoDB's order, since that decides between null and an error.

pub(super) mod calendar;
mod format;
mod freeform;
mod function;
mod read;
mod syntax;
mod units;
mod zone;

use std::borrow::Cow;

use stipple_document::{Code, Error, Kind, Result, Value, ValueBuf, Writer, bail};

use calendar::{DAY_SECONDS, Local, SECOND_MS};
pub(crate) use function::{DateFunction, Stamp};
pub(super) use syntax::{DIFFERENCE, FROM_PARTS, FROM_STRING, PART, SHIFT, TO_PARTS, TO_STRING, TRUNCATE};
use syntax::{ISO_YEAR_AT, PARTS, YEAR_AT};
use units::Bins;
pub(crate) use units::{Unit, add_in_utc};
use zone::Zone;

use super::{Call, Computed, Expr, Operator};

/// Returns null from the operator if there is nothing.
macro_rules! or_null {
    ($found:expr) => {
        match $found {
            Some(value) => value,
            None => return Ok(Computed::NULL),
        }
    };
}

/// Nothing if the argument is null.
#[inline]
fn given_or<T>(call: Call, position: usize, default: T, parse: impl Fn(Value) -> Result<T>) -> Result<Option<T>> {
    call.optional(position)?.map_or(Ok(Some(default)), |given| given.present().map(parse).transpose())
}

#[inline]
fn zone(call: Call<'_>) -> Result<Option<Cow<'_, Zone>>> {
    match call.prepared() {
        Some(zone) => Ok(Some(Cow::Borrowed(zone))),
        None => Ok(given_or(call, 0, Zone::UTC, Zone::parse)?.map(Cow::Owned)),
    }
}

fn unit(call: Call, position: usize) -> Result<Option<Unit>> {
    call.argument(position)?.present().map(Unit::parse).transpose()
}

fn week_start(call: Call, unit: Unit) -> Result<Option<i64>> {
    if unit == Unit::WEEK { given_or(call, 4, 0, units::parse_week_start) } else { Ok(Some(0)) }
}

/// The seconds of a timestamp, and its increment.
pub(super) fn timestamp_parts(value: Value) -> Option<[u32; 2]> {
    let (words, _) = value.bytes.as_chunks();
    (value.kind == Kind::Timestamp).then(|| [words[1], words[0]].map(u32::from_le_bytes))
}

/// The milliseconds of a date, a timestamp or an ObjectId. MongoDB reads the seconds of an id as signed.
#[inline]
pub(super) fn instant(value: Value) -> Option<i64> {
    let of_id = || Some(i32::from_be_bytes(*value.as_object_id()?.first_chunk()?).into());
    let seconds = || timestamp_parts(value).map(|[seconds, _]| i64::from(seconds)).or_else(of_id);
    value.as_date().or_else(|| Some(seconds()? * SECOND_MS))
}

#[inline]
fn date(call: Call, value: Value, code: i32) -> Result<i64> {
    let refusal = || Error::new(Code(code), format!("{} needs a date, not {}", call.name(), value.kind.name()));
    instant(value).ok_or_else(refusal)
}

fn dated(milliseconds: i64) -> Computed<'static> {
    Computed::Owned(ValueBuf::date(milliseconds))
}

type ReadPart = fn(Local) -> i64;

/// What an operator such as `$hour` reads, and the type that it gives.
#[inline]
fn reader(operator: Operator) -> Option<(ReadPart, Kind)> {
    let read = match operator {
        Operator::Year => Local::year,
        Operator::Month => Local::month,
        Operator::DayOfMonth => Local::day,
        Operator::Hour => Local::hour,
        Operator::Minute => Local::minute,
        Operator::Second => Local::second,
        Operator::Millisecond => Local::millisecond,
        Operator::DayOfYear => Local::day_of_year,
        Operator::DayOfWeek => Local::day_of_week,
        Operator::Week => Local::week,
        Operator::IsoDayOfWeek => Local::iso_day_of_week,
        Operator::IsoWeek => Local::iso_week,
        Operator::IsoWeekYear => return Some((Local::iso_year, Kind::Int64)),
        _ => return None,
    };
    Some((read, Kind::Int32))
}

pub(super) fn part(call: Call<'_>) -> Result<Computed<'_>> {
    let (read, kind) = reader(call.operator).expect("the operator reads a part");
    let date = date(call, or_null!(call.argument(1)?.present()), 16006)?;
    Ok(super::arithmetic::narrowed(read(or_null!(zone(call)?).local(date)), kind == Kind::Int64).into())
}

pub(super) fn to_parts(call: Call<'_>) -> Result<Computed<'_>> {
    let (given, zone) = (call.argument(1)?, or_null!(zone(call)?));
    let is_iso = or_null!(given_or(call, 2, false, |flag| match flag.as_bool() {
        Some(is_iso) => Ok(is_iso),
        None => bail!(40521, "'iso8601' must be a boolean, not {}", flag.kind.name()),
    })?);
    let local = zone.local(date(call, or_null!(given.present()), 16006)?);
    let (year_at, date) = match is_iso {
        true => (ISO_YEAR_AT, [local.iso_year(), local.iso_week(), local.iso_day_of_week()]),
        false => (YEAR_AT, calendar::date_of(local.days).into()),
    };
    let (time, mut parts) = ([local.hour(), local.minute(), local.second(), local.millisecond()], Writer::new());
    for ((name, _), number) in PARTS[year_at..].iter().zip(date).chain(PARTS[1..].iter().zip(time)) {
        parts.put(name, number as i32);
    }
    Ok(Computed::owned(parts.finish()))
}

pub(super) fn from_parts(call: Call<'_>) -> Result<Computed<'_>> {
    let whole = |at: usize, default| {
        given_or(call, at, default, |given| match given.to_i64() {
            Some(number) => Ok(number),
            None => bail!(40515, "'{}' must be a whole number, not {given}", PARTS[at].0),
        })
    };
    let short = |at: usize, default| match whole(at, default)? {
        Some(number) if i16::try_from(number).is_err() => {
            bail!(31034, "'{}' must be from -32768 to 32767, not {number}", PARTS[at].0)
        }
        number => Result::<_>::Ok(number),
    };
    let minutes = or_null!(short(1, 0)?) * 60 + or_null!(short(2, 0)?);
    let (second, millisecond, zone) = (or_null!(whole(3, 0)?), or_null!(whole(4, 0)?), or_null!(zone(call)?));
    let is_iso = call.arguments[YEAR_AT] == Expr::Absent;
    let at = if is_iso { ISO_YEAR_AT } else { YEAR_AT };
    let days = match (or_null!(whole(at, 0)?), or_null!(short(at + 1, 1)?), or_null!(short(at + 2, 1)?)) {
        (year @ 1..=9999, week, weekday) if is_iso => calendar::days_of_iso(year, week, weekday),
        (year @ 1..=9999, month, day) => calendar::days_of(year, month, day),
        (year, ..) if is_iso => bail!(31095, "'isoWeekYear' must be from 1 to 9999, not {year}"),
        (year, ..) => bail!(40523, "'year' must be from 1 to 9999, not {year}"),
    };
    // MongoDB holds the milliseconds as microseconds.
    units::fitting(millisecond.checked_mul(1000).and(second.checked_mul(SECOND_MS)))?;
    let local_seconds = days * DAY_SECONDS + minutes * 60 + second + millisecond.div_euclid(SECOND_MS);
    let whole_ms = zone.instant_seconds(local_seconds, None).checked_mul(SECOND_MS);
    units::fitting(whole_ms.and_then(|date| date.checked_add(millisecond.rem_euclid(SECOND_MS)))).map(dated)
}

/// The text of the argument `format`, or nothing if it is null.
fn checked_format<'a>(given: &'a Computed, directives: &[u8], type_code: i32) -> Result<Option<&'a [u8]>> {
    let Some(given) = given.present() else { return Ok(None) };
    let refusal = || Error::new(Code(type_code), format!("'format' must be a string, not {}", given.kind.name()));
    let text = given.as_text().filter(|_| given.kind == Kind::String).ok_or_else(refusal)?;
    format::check(text, directives).map(|()| Some(text))
}

pub(super) fn to_string(call: Call<'_>) -> Result<Computed<'_>> {
    let (given, format) = (call.argument(1)?, call.optional(2)?);
    let format = format.as_ref().map(|format| checked_format(format, format::WRITABLE, 18533)).transpose()?;
    let zone = zone(call)?;
    let Some(given) = given.present() else { return Ok(call.optional(3)?.unwrap_or(Computed::NULL)) };
    let zone = or_null!(zone);
    let format = or_null!(format.unwrap_or(Some(if zone.is_utc() { format::ISO_UTC } else { format::ISO_LOCAL })));
    Ok(Computed::Owned(ValueBuf::text(&format::write(format, zone.local(date(call, given, 16006)?))?)))
}

pub(super) fn from_string(call: Call<'_>) -> Result<Computed<'_>> {
    let (given, format) = (call.argument(1)?, call.optional(2)?);
    let format = format.as_ref().map(|format| checked_format(format, format::READABLE, 40684)).transpose()?;
    let zone = zone(call)?;
    let Some(given) = given.present() else { return Ok(call.optional(3)?.unwrap_or(Computed::NULL)) };
    let parsed = match (given.as_text().filter(|_| given.kind == Kind::String), zone, format) {
        (None, ..) => Err(Error::new(Code::ConversionFailure, format!("'dateString' must be a string, not {given}"))),
        (_, None, _) | (_, _, Some(None)) => return Ok(Computed::NULL),
        (Some(text), Some(zone), format) => read::parse(text, format.flatten(), &zone),
    };
    super::convert::or_on_error(parsed.map(ValueBuf::date), call, 4)
}

pub(super) fn to_text(date: i64) -> Result<Vec<u8>> {
    format::write(format::ISO_UTC, Local::new(date, 0))
}

pub(super) fn from_text(text: &[u8]) -> Result<i64> {
    read::parse(text, None, &Zone::UTC)
}

/// As in "Sep  3 12:26:40:7".
pub(super) fn timestamp_text([seconds, increment]: [u32; 2]) -> String {
    let local = Local::new(i64::from(seconds) * SECOND_MS, 0);
    let (month, day) = (&calendar::MONTHS[local.month() as usize - 1][..3], local.day());
    format!("{month} {day:2} {:02}:{:02}:{:02}:{increment}", local.hour(), local.minute(), local.second())
}

/// `$dateAdd` and `$dateSubtract`.
pub(super) fn shift(call: Call<'_>, sign: i64) -> Result<Computed<'_>> {
    let start = call.argument(1)?;
    let (start, unit, amount) = (or_null!(start.present()), or_null!(unit(call, 2)?), call.argument(3)?);
    let (amount, zone) = (or_null!(amount.present()), or_null!(zone(call)?));
    match (date(call, start, 5166403)?, amount.to_i64().map(|amount| amount.checked_mul(sign))) {
        (start, Some(Some(amount))) => units::add(start, unit, amount, &zone).map(dated),
        (_, Some(None)) => bail!(6045000, "$dateSubtract cannot take the least long as its amount"),
        (_, None) => bail!(5166405, "the amount of {} must be a whole number, not {amount}", call.name()),
    }
}

pub(super) fn difference(call: Call<'_>) -> Result<Computed<'_>> {
    let start = call.argument(1)?;
    let (start, end) = (or_null!(start.present()), call.argument(2)?);
    let (end, unit) = (or_null!(end.present()), or_null!(unit(call, 3)?));
    let (week_start, zone) = (or_null!(week_start(call, unit)?), or_null!(zone(call)?));
    units::difference(date(call, start, 5166307)?, date(call, end, 5166307)?, unit, &zone, week_start)
        .map(Computed::owned)
}

pub(super) fn truncate(call: Call<'_>) -> Result<Computed<'_>> {
    let given = call.argument(1)?;
    let (given, size) = (or_null!(given.present()), or_null!(given_or(call, 3, 1, units::parse_bin_size)?));
    let unit = or_null!(unit(call, 2)?);
    let (week_start, zone) = (or_null!(week_start(call, unit)?), or_null!(zone(call)?));
    Bins::new(unit, size, zone.into_owned(), week_start).start_of(date(call, given, 5166307)?).map(dated)
}

/// `$tsSecond` and `$tsIncrement`.
pub(super) fn timestamp_part(call: Call<'_>, position: usize, type_code: i32) -> Result<Computed<'_>> {
    let given = call.argument(0)?;
    match timestamp_parts(or_null!(given.present())) {
        Some(parts) => Ok(Computed::owned(i64::from(parts[position]))),
        None => Err(Error::new(Code(type_code), format!("{} needs a timestamp, not {}", call.name(), given.or_null()))),
    }
}
