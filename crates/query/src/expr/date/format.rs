//! Dates as text, by a format with `%` directives.

use stipple_document::{Result, bail};

use super::calendar::{DAY_MS, HOUR_MS, Local, MINUTE_MS, MONTHS, SECOND_MS};

pub const ISO_UTC: &[u8] = b"%Y-%m-%dT%H:%M:%S.%LZ";
pub const ISO_LOCAL: &[u8] = b"%Y-%m-%dT%H:%M:%S.%L";

pub const READABLE: &[u8] = b"%bBdGHjLmMSuVYzZ";
pub const WRITABLE: &[u8] = b"%bBdGHjLmMSuVYzZwU";

pub enum Piece {
    Literal(u8),
    Directive(u8),
}

/// A `%` at the end is directive 0.
pub fn pieces(format: &[u8]) -> impl Iterator<Item = Piece> {
    let mut bytes = format.iter().copied();
    std::iter::from_fn(move || match bytes.next()? {
        b'%' => Some(Piece::Directive(bytes.next().unwrap_or(0))),
        byte => Some(Piece::Literal(byte)),
    })
}

pub fn check(format: &[u8], directives: &[u8]) -> Result<()> {
    pieces(format).try_for_each(|piece| match piece {
        Piece::Directive(0) if format.ends_with(b"%") => bail!(18535, "the format of a date ends with a lone '%'"),
        Piece::Directive(letter) if !directives.contains(&letter) => {
            bail!(18536, "the format of a date cannot have '%{}' here", letter.escape_ascii())
        }
        _ => Ok(()),
    })
}

/// The span of local time throughout which a format gives one text. Nothing if the text shows the offset.
pub fn resolution_ms(format: &[u8]) -> Option<i64> {
    pieces(format).try_fold(DAY_MS, |finest, piece| {
        Some(finest.min(match piece {
            Piece::Directive(b'z' | b'Z') => return None,
            Piece::Directive(b'H') => HOUR_MS,
            Piece::Directive(b'M') => MINUTE_MS,
            Piece::Directive(b'S') => SECOND_MS,
            Piece::Directive(b'L') => 1,
            _ => DAY_MS,
        }))
    })
}

/// Takes a format that was checked.
pub fn write(format: &[u8], local: Local) -> Result<Vec<u8>> {
    let (mut text, offset_minutes) = (Vec::with_capacity(format.len() + 16), local.offset_seconds / 60);
    for piece in pieces(format) {
        let (number, width) = match piece {
            Piece::Literal(byte) | Piece::Directive(byte @ b'%') => {
                text.push(byte);
                continue;
            }
            Piece::Directive(letter @ (b'b' | b'B')) => {
                let name = MONTHS[local.month() as usize - 1].as_bytes();
                text.extend_from_slice(if letter == b'b' { &name[..3] } else { name });
                continue;
            }
            Piece::Directive(b'z') => {
                text.push(if local.offset_seconds < 0 { b'-' } else { b'+' });
                (offset_minutes.abs() / 60 * 100 + offset_minutes.abs() % 60, 4)
            }
            Piece::Directive(b'Z') => {
                text.extend((offset_minutes < 0).then_some(b'-'));
                (offset_minutes.abs(), 1)
            }
            Piece::Directive(letter @ (b'Y' | b'G')) => {
                match if letter == b'Y' { local.year() } else { local.iso_year() } {
                    year @ 0..=9999 => (year, 4),
                    year => bail!(18537, "a date as text must have a year from 0 to 9999, not {year}"),
                }
            }
            Piece::Directive(b'm') => (local.month(), 2),
            Piece::Directive(b'd') => (local.day(), 2),
            Piece::Directive(b'H') => (local.hour(), 2),
            Piece::Directive(b'M') => (local.minute(), 2),
            Piece::Directive(b'S') => (local.second(), 2),
            Piece::Directive(b'L') => (local.millisecond(), 3),
            Piece::Directive(b'j') => (local.day_of_year(), 3),
            Piece::Directive(b'w') => (local.day_of_week(), 1),
            Piece::Directive(b'u') => (local.iso_day_of_week(), 1),
            Piece::Directive(b'U') => (local.week(), 2),
            Piece::Directive(b'V') => (local.iso_week(), 2),
            Piece::Directive(_) => unreachable!("the format was checked"),
        };
        let (start, mut rest) = (text.len(), number);
        while rest > 0 || text.len() < start + width {
            text.push(b'0' + (rest % 10) as u8);
            rest /= 10;
        }
        text[start..].reverse();
    }
    crate::check_built_bytes(text.len())?;
    Ok(text)
}
