//! Dates in text of unknown layout. The text is a series of phrases, each the longest that fits where it starts.

use super::calendar::{self, SECOND_MS, WEEKDAYS};
use super::read::{Reading, month_named, take, take_fraction, take_number, take_sign, take_zone};
use super::units::Unit;

/// Of two layouts that fit equally far, the earlier counts. Other characters stand for themselves.
///
/// | Symbol | Stands for |
/// | --- | --- |
/// | `Y` `y` `Z` `X` | A year: of four digits, up to four, two, or with a sign |
/// | `M` `m` `b` | A month: of two digits, up to two, or by name |
/// | `D` `d` `j` | A day: of two digits, up to two with a suffix such as "th", or three |
/// | `H` `h`, `I` `i`, `S` `s` | An hour, a minute and a second: of two digits, or up to two |
/// | `f` `p` | A fraction of a second, and "am" or "pm" |
/// | `w` `u` | An ISO week, and its day |
/// | `t` `?` `;` | A `T` if there is one, a `-` if there is one, and either `:` or `.` |
/// | `~` `,` | Any separators, and at least one |
#[rustfmt::skip]
const LAYOUTS: &[&str] = &[
    "Y-M-DTH:I:S.f", "Y-M-DTH:I:S",
    "hp", "h;Ip", "h;i;Sp", "h:I:S;fp", "Th", "th;i", "th;i;s", "th;i;s.f", "tHI", "tHIS",
    "m/d", "m/d/y", "Y-M-D", "X-M-D", "Y/M/D/", "Y/m/d", "Z-M-D", "Y-m", "y-m-d", "d~b~y", "d.m.Y", "d-m-Y", "d.m-Y",
    "d-m.Y", "d.m.Z", "b~Y", "Y~b", "b~d,y", "b~d", "b~d,", "d~b", "YMD", "YMDTh:I:S", "YMDThIS", "Y-m-dTh:i:s",
    "Y:M:D H:I:S", "Yj", "Y.j", "Y-j", "Y?Ww?u", "Y?Ww", "b-D-y", "y-b-D", "d/b/Y:H:I:S", "Y", "b",
    "b~d,h;Ip", "b~d,h;i;Sp", "b~d,th;i", "b~d,th;i;s",
];

/// The first layouts are ISO 8601's, which no other outlasts.
const DECISIVE_LAYOUTS: usize = 2;

/// What one phrase says, and how much text it leaves.
#[derive(Clone, Copy, Default)]
struct Phrase {
    said: Reading,
    has_time: bool,
    week: Option<[i64; 2]>,
    left_bytes: usize,
}

#[derive(Default)]
struct Reader {
    reading: Reading,
    has_date: bool,
    times: u32,
}

pub fn read(text: &[u8]) -> Option<Reading> {
    let (text, mut reader) = (&mut text.trim_ascii(), Reader::default());
    loop {
        take(text, usize::MAX, |byte| b" .,\t\n\0".contains(byte));
        if text.is_empty() {
            return Some(reader.reading);
        }
        let (mut after_words, mut after_zone, mut shifted) = (*text, *text, reader.reading);
        let resets_time = relative(&mut after_words, &mut shifted);
        let zone = take_zone(&mut after_zone);
        // A word that names no zone is an error, unless a phrase is as long.
        let words_left = resets_time.map_or(usize::MAX, |_| after_words.len());
        let zone_left = if zone.is_some() || text[0].is_ascii_alphabetic() { after_zone.len() } else { usize::MAX };
        match longest_layout(text) {
            Some(phrase) if phrase.left_bytes <= words_left.min(zone_left) => {
                let (written, rest) = text.split_at(text.len() - phrase.left_bytes);
                reader.add(phrase, written)?;
                *text = rest;
            }
            _ if words_left <= zone_left => {
                (reader.reading, *text) = (shifted, after_words);
                if let Some(hour) = resets_time? {
                    (reader.reading.time, reader.reading.microsecond, reader.times) =
                        ([hour, 0, 0], 0, u32::from(hour > 0));
                }
            }
            _ if reader.reading.offset_seconds.is_some() => return None,
            _ => (reader.reading.offset_seconds, *text) = (Some(zone?), after_zone),
        }
    }
}

impl Reader {
    /// Nothing if the phrase says again what an earlier one did.
    fn add(&mut self, Phrase { said, has_time, week, .. }: Phrase, mut written: &[u8]) -> Option<()> {
        let reading = &mut self.reading;
        if has_time {
            self.times += 1;
            match (self.times, take_number(&mut written, 4, 5).filter(|_| written.is_empty())) {
                (1, _) => (reading.time, reading.microsecond) = (said.time, said.microsecond),
                // After a time, four digits are a year.
                (2, Some(year)) => reading.year = Some(year),
                _ => return None,
            }
        }
        if let Some([week, weekday]) = week {
            reading.shift[1] = calendar::days_of_iso(said.year?, week, weekday) - calendar::days_of(said.year?, 1, 1);
        }
        reading.year = said.year.or(reading.year);
        if said.month.or(said.day).is_some() || week.is_some() {
            reading.month = said.month.or(Some(1));
            reading.day = said.day.or(said.year.map(|_| 1));
            return (!std::mem::replace(&mut self.has_date, true)).then_some(());
        }
        Some(())
    }
}

fn longest_layout(text: &[u8]) -> Option<Phrase> {
    let fitted = |layout: &&str| fit(layout.as_bytes(), text, Phrase::default());
    let (decisive, others) = LAYOUTS.split_at(DECISIVE_LAYOUTS);
    decisive.iter().find_map(fitted).or_else(|| others.iter().filter_map(fitted).min_by_key(|phrase| phrase.left_bytes))
}

/// A number whose width varies is as wide as its range allows.
fn fit(layout: &[u8], mut text: &[u8], mut phrase: Phrase) -> Option<Phrase> {
    let text = &mut text;
    for &symbol in layout {
        let (said, before) = (&mut phrase.said, text.len());
        let mut up_to = |most: i64| {
            let mut rest = *text;
            let pair = take_number(&mut rest, 2, 2).filter(|&number| number <= most).inspect(|_| *text = rest);
            pair.or_else(|| take_number(text, 1, 1).filter(|_| symbol.is_ascii_lowercase()))
        };
        phrase.has_time |= matches!(symbol, b'H' | b'h');
        match symbol {
            b'Y' => said.year = Some(take_number(text, 4, 4)?),
            b'X' => said.year = Some(take_sign(text)? * take_number(text, 4, 9)?),
            b'y' | b'Z' => {
                let year = if symbol == b'y' { take_number(text, 1, 4)? } else { take_number(text, 2, 2)? };
                said.year = Some(match year {
                    ..100 if before - text.len() < 4 => year + if year < 70 { 2000 } else { 1900 },
                    _ => year,
                });
            }
            b'M' | b'm' => said.month = Some(up_to(12)?),
            b'b' => {
                let word = take(text, 10, u8::is_ascii_alphabetic);
                let is_small_numeral = word.iter().all(|letter| b"ivx".contains(letter));
                said.month = Some(month_named(word).filter(|_| !is_small_numeral)?);
            }
            b'D' => said.day = Some(up_to(31)?),
            b'd' => {
                said.day = Some(up_to(31)?);
                *text = [b"st", b"nd", b"rd", b"th"].iter().find_map(|it| text.strip_prefix(*it)).unwrap_or(text);
            }
            b'j' => said.day = Some(take_number(text, 3, 3).filter(|day| (1..=366).contains(day))?),
            b'H' | b'h' => said.time[0] = up_to(24)?,
            b'I' | b'i' => said.time[1] = up_to(59)?,
            b'S' | b's' => said.time[2] = up_to(60)?,
            b'f' => said.microsecond = take_fraction(text, usize::MAX)?,
            b'p' => {
                said.time[0] = Some(said.time[0]).filter(|hour| (1..=12).contains(hour))? % 12 + take_half_day(text)?
            }
            b'w' => phrase.week = Some([take_number(text, 2, 2).filter(|week| (1..=53).contains(week))?, 1]),
            b'u' => phrase.week.as_mut()?[1] = take_number(text, 1, 1).filter(|&day| day <= 7)?,
            b't' => _ = take(text, 1, |byte| b"tT".contains(byte)),
            b'?' => _ = take(text, 1, |&byte| byte == b'-'),
            b'~' => _ = take(text, usize::MAX, |byte| b" \t.-".contains(byte)),
            b',' => _ = take(text, usize::MAX, |byte| b" \t.,".contains(byte)).first()?,
            b';' => _ = take(text, 1, |byte| b":.".contains(byte)).first()?,
            _ => _ = take(text, 1, |byte| byte.eq_ignore_ascii_case(&symbol)).first()?,
        }
    }
    Some(Phrase { left_bytes: text.len(), ..phrase })
}

/// The hour at which it starts.
fn take_half_day(text: &mut &[u8]) -> Option<i64> {
    take(text, usize::MAX, |byte| b" \t".contains(byte));
    let mut letter = || {
        let letter = text.split_off_first()?.to_ascii_lowercase();
        take(text, 1, |&byte| byte == b'.');
        Some(letter)
    };
    let hour = match [letter()?, letter()?] {
        [b'a', b'm'] => 0,
        [b'p', b'm'] => 12,
        _ => return None,
    };
    text.first().is_none_or(|byte| b" \t\0".contains(byte)).then_some(hour)
}

/// Takes a phrase that moves the date, such as "Friday", "+2 days" or "@1600000000". It may also give a new hour.
fn relative(text: &mut &[u8], reading: &mut Reading) -> Option<Option<i64>> {
    // No sum of shifts this small can overflow.
    const SHIFT_MAX: i64 = 1 << 40;
    let take_word = |text: &mut &[u8]| {
        take(text, usize::MAX, |byte| b" \t".contains(byte));
        take(text, 16, u8::is_ascii_alphabetic).to_ascii_lowercase()
    };
    let is_instant = !take(text, 1, |&byte| byte == b'@').is_empty();
    let sign = take_sign(text).unwrap_or(1);
    let amount = match take_number(text, 1, 12) {
        Some(seconds) if is_instant => {
            let fraction = take(text, 1, |&byte| byte == b'.').first().and_then(|_| take_fraction(text, 6));
            let (year, month, day, offset_seconds) = (Some(1970), Some(1), Some(1), Some(0));
            let (microsecond, shift) = (sign * fraction.unwrap_or(0), [0, 0, sign * seconds]);
            *reading = Reading { year, month, day, microsecond, offset_seconds, shift, ..*reading };
            return Some(None);
        }
        Some(amount) => sign * amount,
        None => match &take_word(text)[..] {
            b"next" => 1,
            b"last" | b"previous" => -1,
            b"this" => 0,
            b"now" => return Some(None),
            b"noon" => return Some(Some(12)),
            b"midnight" | b"today" => return Some(Some(0)),
            word @ (b"tomorrow" | b"yesterday") => {
                reading.shift[1] = if word == b"tomorrow" { 1 } else { -1 };
                return Some(Some(0));
            }
            b"ago" => {
                reading.shift = reading.shift.map(|amount| -amount);
                return Some(None);
            }
            word => {
                reading.weekday = Some(calendar::position_of(&WEEKDAYS, word)?);
                return Some(Some(0));
            }
        },
    };
    let word = take_word(text);
    let (position, length) = match str::from_utf8(word.strip_suffix(b"s").unwrap_or(&word)).ok()? {
        "sec" => (2, 1),
        "min" => (2, 60),
        "fortnight" => (1, 14),
        "quarter" | "millisecond" => return None,
        name => match Unit::named(name)? {
            Unit::Months(length) => (0, length),
            Unit::Days(length) => (1, length),
            Unit::Milliseconds(length) => (2, length / SECOND_MS),
        },
    };
    reading.shift[position] += amount * length;
    (reading.shift[position].abs() < SHIFT_MAX).then_some(None)
}
