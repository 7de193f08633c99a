//! Dates from text: what a text can say, the pieces that it is made of, and reading by a format.

use stipple_document::{Result, ValueBuf, bail};

use super::calendar::{self, DAY_SECONDS, MONTHS};
use super::format::{Piece, pieces};
use super::zone::Zone;
use super::{freeform, units};

/// What a text says.
#[derive(Clone, Copy, Default)]
pub struct Reading {
    pub year: Option<i64>,
    pub month: Option<i64>,
    pub day: Option<i64>,
    /// The hour, the minute and the second.
    pub time: [i64; 3],
    pub microsecond: i64,
    pub offset_seconds: Option<i64>,
    /// The date moves on to this day of the week, and then by the months, days and seconds.
    pub weekday: Option<i64>,
    pub shift: [i64; 3],
}

/// Without a format, the text can have any of the usual layouts.
pub fn parse(text: &[u8], format: Option<&[u8]>, zone: &Zone) -> Result<i64> {
    let refuse = |cause: &str| -> Result<i64> {
        bail!(ConversionFailure, "cannot read {} as a date: {cause}", ValueBuf::text(text).as_value())
    };
    let reading = match format.map_or_else(|| freeform::read(text), |format| by_format(text, format)) {
        Some(reading) => reading,
        None if format.is_some() => return refuse("it does not fit the format"),
        None => return refuse("its layout or its time zone is unknown"),
    };
    let Reading { year: Some(year), month: Some(month), day: Some(day), time: [hour, minute, second], .. } = reading
    else {
        return refuse("it needs a year, a month and a day");
    };
    if !(1..=12).contains(&month) || !(1..=calendar::days_in_month(year, month)).contains(&day) {
        return refuse("there is no such day");
    } else if hour > 23 || minute > 59 || second > 59 {
        return refuse("there is no such time");
    } else if reading.offset_seconds.is_some() && !zone.is_utc() {
        return refuse("it has a time zone of its own, besides 'timezone'");
    }
    let [months, days, seconds] = reading.shift;
    let wait = |weekday: i64| (weekday - calendar::weekday_of(calendar::days_of(year, month, day))).rem_euclid(7);
    let days = calendar::days_of(year, month + months, day + reading.weekday.map_or(0, wait) + days);
    let local = days * DAY_SECONDS + hour * 3600 + minute * 60 + second;
    let seconds = seconds + reading.offset_seconds.map_or_else(|| zone.instant_seconds(local, None), |it| local - it);
    // What is finer than a millisecond is cut toward 1970.
    Ok(units::fitting(seconds.checked_mul(1_000_000).and_then(|it| it.checked_add(reading.microsecond)))? / 1000)
}

/// Takes the bytes at the start that pass a test, up to a number of them.
pub fn take<'a>(text: &mut &'a [u8], most: usize, passes: impl Fn(&u8) -> bool) -> &'a [u8] {
    let count = text.iter().take(most).take_while(|byte| passes(byte)).count();
    text.split_off(..count).expect("they were counted")
}

/// Takes at least one digit, and at most 18.
pub fn take_number(text: &mut &[u8], least: usize, most: usize) -> Option<i64> {
    let digits = take(text, most, u8::is_ascii_digit);
    (digits.len() >= least).then(|| digits.iter().fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0')))
}

/// Takes the digits after a point, as millionths.
pub fn take_fraction(text: &mut &[u8], most: usize) -> Option<i64> {
    let digits = take(text, most, u8::is_ascii_digit);
    let kept = digits.len().min(6);
    Some(take_number(&mut &digits[..kept], 1, kept)? * 10i64.pow(6 - kept as u32))
}

pub fn take_sign(text: &mut &[u8]) -> Option<i64> {
    take(text, 1, |byte| b"+-".contains(byte)).first().map(|&sign| if sign == b'-' { -1 } else { 1 })
}

pub fn month_named(word: &[u8]) -> Option<i64> {
    const ROMAN: [&str; 12] = ["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII"];
    let roman = || ROMAN.iter().position(|numeral| numeral.as_bytes().eq_ignore_ascii_case(word)).map(|at| at as i64);
    let september = word.eq_ignore_ascii_case(b"sept").then_some(8);
    Some(calendar::position_of(&MONTHS, word).or(september).or_else(roman)? + 1)
}

/// Minutes east of Greenwich. Where a name has several meanings, this is MongoDB's.
#[rustfmt::skip]
const ABBREVIATIONS: &[(&str, i64)] = &[
    ("Z", 0), ("UTC", 0), ("GMT", 0), ("UCT", 0), ("WET", 0), ("WEST", 60), ("BST", 60), ("CET", 60), ("CEST", 120),
    ("MET", 60), ("MEST", 120), ("EET", 120), ("EEST", 180), ("MSK", 180), ("MSD", 240), ("IST", 120), ("IDT", 180),
    ("WAT", 60), ("CAT", 120), ("SAST", 120), ("EAT", 180), ("PKT", 300), ("WIB", 420), ("WITA", 480), ("WIT", 540),
    ("HKT", 480), ("KST", 510), ("JST", 540), ("CHST", 600), ("AWST", 480), ("ACST", 570), ("ACDT", 630),
    ("AEST", 600), ("AEDT", 660), ("NZST", 720), ("NZDT", 780), ("SST", -660), ("HST", -600), ("AKST", -540),
    ("AKDT", -480), ("PST", -480), ("PDT", -420), ("MST", -420), ("MDT", -360), ("CST", -360), ("CDT", -300),
    ("EST", -300), ("EDT", -240), ("AST", -240), ("ADT", -180), ("NST", -210),
];

/// Takes an offset, an abbreviation or a military letter, and gives its seconds.
pub fn take_zone(text: &mut &[u8]) -> Option<i64> {
    take(text, usize::MAX, |byte| b" \t(".contains(byte));
    if let [b'G', b'M', b'T', b'+' | b'-', ..] = text {
        *text = &text[3..];
    }
    let seconds = match take_sign(text) {
        Some(sign) => sign * offset_seconds(take(text, 9, |byte| byte.is_ascii_digit() || *byte == b':'))?,
        None => 60 * abbreviated_minutes(take(text, usize::MAX, |byte| byte.is_ascii_alphabetic() || *byte == b'/'))?,
    };
    take(text, usize::MAX, |&byte| byte == b')');
    Some(seconds)
}

fn abbreviated_minutes(word: &[u8]) -> Option<i64> {
    match word.first().filter(|_| word.len() == 1).map(u8::to_ascii_uppercase) {
        Some(letter @ b'A'..=b'I') => Some(i64::from(letter - b'A' + 1) * 60),
        Some(letter @ b'K'..=b'M') => Some(i64::from(letter - b'A') * 60),
        Some(letter @ b'N'..=b'Y') => Some(i64::from(letter - b'M') * -60),
        _ => ABBREVIATIONS.iter().find(|(name, _)| name.as_bytes().eq_ignore_ascii_case(word)).map(|(_, east)| *east),
    }
}

fn offset_seconds(written: &[u8]) -> Option<i64> {
    let parts: [&[u8]; 3] = match written {
        [_] | [_, _] => [written, b"0", b"0"],
        [_, b':', ..] if written.len() <= 4 => [&written[..1], &written[2..], b"0"],
        [_, _, b':', _] | [_, _, b':', _, _] => [&written[..2], &written[3..], b"0"],
        [hours @ .., _, _] if hours.len() <= 2 => [hours, &written[hours.len()..], b"0"],
        [_, _, _, _, _, _] => [&written[..2], &written[2..4], &written[4..]],
        [_, _, b':', _, _, b':', _, _] => [&written[..2], &written[3..5], &written[6..]],
        _ => return None,
    };
    parts.into_iter().try_fold(0, |sum, part| Some(sum * 60 + take_number(&mut { part }, part.len().max(1), 2)?))
}

fn by_format(mut text: &[u8], format: &[u8]) -> Option<Reading> {
    let (text, mut reading, mut iso) = (&mut text, Reading::default(), [None; 3]);
    for piece in pieces(format) {
        match piece {
            Piece::Literal(byte) | Piece::Directive(byte @ b'%') => {
                _ = text.split_off_first().filter(|&&it| it == byte)?
            }
            Piece::Directive(b'Y') => reading.year = Some(take_number(text, 1, 4)?),
            Piece::Directive(b'm') => reading.month = Some(take_number(text, 1, 2)?),
            Piece::Directive(b'b' | b'B') => {
                reading.month = Some(month_named(take(text, 10, u8::is_ascii_alphabetic))?)
            }
            Piece::Directive(b'd') => reading.day = Some(take_number(text, 1, 2)?),
            Piece::Directive(b'j') => {
                // Unlike the day that is written, this one counts from zero.
                let (year, month, day) =
                    calendar::date_of(calendar::days_of(reading.year?, 1, 1) + take_number(text, 1, 3)?);
                (reading.year, reading.month, reading.day) = (Some(year), Some(month), Some(day));
            }
            Piece::Directive(b'H') => reading.time[0] = take_number(text, 1, 2)?,
            Piece::Directive(b'M') => reading.time[1] = take_number(text, 2, 2)?,
            Piece::Directive(b'S') => reading.time[2] = take_number(text, 2, 2)?,
            Piece::Directive(b'L') => reading.microsecond = take_fraction(text, 3)?,
            Piece::Directive(b'G') => iso[0] = Some(take_number(text, 1, 4)?),
            Piece::Directive(b'V') => iso[1] = Some(take_number(text, 1, 2).filter(|week| (1..=53).contains(week))?),
            Piece::Directive(b'u') => iso[2] = Some(take_number(text, 1, 1).filter(|day| (1..=7).contains(day))?),
            Piece::Directive(b'z') => reading.offset_seconds = Some(take_zone(text)?),
            Piece::Directive(b'Z') => reading.offset_seconds = Some(take_sign(text)? * take_number(text, 1, 9)? * 60),
            Piece::Directive(_) => unreachable!("the format was checked"),
        }
    }
    if iso != [None; 3] {
        let iso_year = iso[0].filter(|_| reading.year.or(reading.month).or(reading.day).is_none())?;
        let (year, month, day) =
            calendar::date_of(calendar::days_of_iso(iso_year, iso[1].unwrap_or(1), iso[2].unwrap_or(1)));
        (reading.year, reading.month, reading.day) = (Some(year), Some(month), Some(day));
    }
    text.first().is_none_or(|&byte| byte == 0).then_some(reading)
}
