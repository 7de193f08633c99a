//! Dates and times as people and programs write them. A cell is read in every order that it allows, and its column
//! chooses among them.

use jiff::civil::Date;

pub(super) const DAY_MS: i64 = 86_400_000;
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
/// As in POSIX, a year of two digits lies in the hundred from this one.
pub(super) const FIRST_SHORT_YEAR: i64 = 1969;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Spelled {
    /// With the day first, the month first and the year first. A spelling that leaves no doubt gives one date for all.
    pub dates: [Option<Date>; 3],
    pub clock: Clock,
    /// As in 31.12.2024, which hardly anybody writes with the month first.
    pub is_dotted: bool,
    pub has_short_year: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Clock {
    pub time_ms: i64,
    pub offset_ms: Option<i64>,
    /// Whether there are parts of a millisecond, which a date cannot hold.
    pub is_finer: bool,
}

#[derive(Clone, Copy)]
enum Part {
    /// With how many digits it has.
    Number(i64, usize),
    Month(i64),
}

struct Cursor<'a>(&'a [u8]);

impl Spelled {
    pub fn read(cell: &[u8]) -> Option<Spelled> {
        use Part::{Month, Number};
        let mut rest = Cursor(cell);
        if rest.name_among(&WEEKDAYS).is_some() {
            rest.gap();
        }
        let first = rest.part()?;
        if let Number(digits, 8) = first {
            return Spelled::compact(digits, rest);
        }
        let (mark, second) = (rest.gap()?, rest.part()?);
        let (same, third) = (rest.gap()?, rest.part()?);
        rest.take("日");
        let (is_marked, has_time) = (mark == same && mark != b' ', !rest.0.is_empty());
        let mut has_short_year = false;
        let mut year = |number: i64, digits| {
            has_short_year |= digits == 2;
            if digits == 2 { FIRST_SHORT_YEAR + (number - FIRST_SHORT_YEAR).rem_euclid(100) } else { number }
        };
        let dates = match [first, second, third] {
            [Number(y, 4), Number(m, ..=2), Number(d, ..=2)] if is_marked => [date(y, m, d); 3],
            [Number(y, 4), Month(m), Number(d, ..=2)] => [date(y, m, d); 3],
            [Number(d, ..=2), Month(m), Number(y, digits @ (2 | 4))]
            | [Month(m), Number(d, ..=2), Number(y, digits @ (2 | 4))] => [date(year(y, digits), m, d); 3],
            [Number(a, ..=2), Number(b, ..=2), Number(y, 4)] if is_marked => [date(y, b, a), date(y, a, b), None],
            // Versions and the numbers of parts look much like these.
            [Number(a, a_digits @ ..=2), Number(b, b_digits @ ..=2), Number(c, 2)]
                if is_marked && (mark == b'/' || has_time || a_digits + b_digits == 4) =>
            {
                [date(year(c, 2), b, a), date(year(c, 2), a, b), date(year(a, 2), b, c).filter(|_| a_digits == 2)]
            }
            _ => return None,
        };
        let is_dotted = mark == b'.' && !has_short_year;
        Some(Spelled { dates, clock: rest.clock()?, is_dotted, has_short_year }).filter(|_| dates != [None; 3])
    }

    /// A date of eight digits, with the time that may follow them at once.
    pub fn of_digits(cell: &[u8]) -> Option<Spelled> {
        let (day, time) = cell.split_at_checked(8).filter(|_| cell.iter().all(u8::is_ascii_digit))?;
        Spelled::read(&[day, if time.is_empty() { b"" } else { b"T" }, time].concat())
    }

    fn compact(digits: i64, rest: Cursor) -> Option<Spelled> {
        let date = date(digits / 10_000, digits / 100 % 100, digits % 100)?;
        let spelled = Spelled { dates: [Some(date); 3], clock: rest.clock()?, is_dotted: false, has_short_year: false };
        (1900..2100).contains(&date.year()).then_some(spelled)
    }
}

fn date(year: i64, month: i64, day: i64) -> Option<Date> {
    Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()
}

impl Cursor<'_> {
    /// In any letter case.
    fn take(&mut self, text: &str) -> bool {
        let is_next = self.0.get(..text.len()).is_some_and(|start| start.eq_ignore_ascii_case(text.as_bytes()));
        self.0 = &self.0[if is_next { text.len() } else { 0 }..];
        is_next
    }

    fn take_any(&mut self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.take(text))
    }

    fn blanks(&mut self) -> bool {
        std::iter::from_fn(|| self.take_any(&[" ", "\u{a0}", "\u{202f}"]).then_some(())).count() > 0
    }

    /// The mark between two parts of a date.
    fn gap(&mut self) -> Option<u8> {
        let mark = match self.0 {
            [mark @ (b'-' | b'/' | b'.' | b','), ..] => self.0.split_off_first().map(|_| *mark),
            _ => self.take_any(&["年", "月"]).then_some(b'-'),
        };
        let is_blank = self.blanks();
        mark.or(is_blank.then_some(b' '))
    }

    /// A number of up to nine digits, and how many it has.
    fn number(&mut self) -> Option<(i64, usize)> {
        let count = self.0.iter().take(9).take_while(|byte| byte.is_ascii_digit()).count();
        let digits = self.0.split_off(..count).filter(|_| count > 0)?;
        Some((digits.iter().fold(0, |number, digit| number * 10 + i64::from(digit - b'0')), count))
    }

    /// Three letters of a name are enough.
    fn name_among(&mut self, names: &[&str]) -> Option<usize> {
        let word = &self.0[..self.0.iter().take_while(|byte| byte.is_ascii_alphabetic()).count()];
        let starts = |name: &&str| name.as_bytes().get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word));
        let position = (word.len() >= 3).then(|| names.iter().position(starts))??;
        self.0 = &self.0[word.len()..];
        Some(position)
    }

    fn part(&mut self) -> Option<Part> {
        let Some((number, digits)) = self.number() else {
            return self.name_among(&MONTHS).map(|month| Part::Month(month as i64 + 1));
        };
        self.take_any(&["st", "nd", "rd", "th"]);
        Some(Part::Number(number, digits))
    }

    /// All that follows the date: nothing, or a time of day and perhaps its offset from UTC.
    fn clock(mut self) -> Option<Clock> {
        if self.0.is_empty() {
            return Some(Clock::default());
        }
        let is_iso = self.take("T");
        (is_iso | self.take_any(&["_", ",", " at "]) | self.blanks()).then_some(())?;
        let is_compact = !self.0.iter().take(3).any(|&byte| byte == b':');
        let (hour, minute, second) = match self.number()? {
            (digits, 6) => (digits / 10_000, digits / 100 % 100, Some(digits % 100)),
            (digits, 4) => (digits / 100, digits % 100, None),
            (hour, ..=2) if is_compact => (hour, 0, None),
            (hour, ..=2) => (hour, self.after_colon()?, self.after_colon()),
            _ => return None,
        };
        let nanoseconds = match second.is_some() && self.take_any(&[".", ","]) {
            true => self.number().map(|(fraction, digits)| fraction * 10i64.pow(9 - digits as u32))?,
            false => 0,
        };
        // Neither the span 10:00-11:00 nor the time 10-15 has an offset.
        if !is_iso && second.is_none() && self.0.starts_with(b"-") {
            return None;
        }
        self.blanks();
        let hour = match (self.take_any(&["am", "a.m."]), self.take_any(&["pm", "p.m."])) {
            (false, false) => hour,
            (is_am, is_pm) if is_am != is_pm && (1..=12).contains(&hour) => hour % 12 + 12 * i64::from(is_pm),
            _ => return None,
        };
        let second = second.unwrap_or(0);
        let time_ms = ((hour * 60 + minute) * 60 + second) * 1000 + nanoseconds / 1_000_000;
        let clock = Clock { time_ms, offset_ms: self.offset()?, is_finer: nanoseconds % 1_000_000 != 0 };
        (self.0.is_empty() && minute < 60 && second < 60 && time_ms <= DAY_MS).then_some(clock)
    }

    fn after_colon(&mut self) -> Option<i64> {
        let [b':', tens @ b'0'..=b'9', ones @ b'0'..=b'9', rest @ ..] = self.0 else { return None };
        self.0 = rest;
        Some(i64::from((tens - b'0') * 10 + (ones - b'0')))
    }

    /// Nothing if it is malformed, and `Some(None)` if there is none.
    fn offset(&mut self) -> Option<Option<i64>> {
        self.blanks();
        let is_utc = self.take_any(&["Z", "UTC", "GMT"]);
        let sign = if self.take("+") { 1 } else { -i64::from(self.take("-")) };
        let (hours, minutes) = match sign {
            0 => return Some(is_utc.then_some(0)),
            _ => match self.number()? {
                (digits, 4) => (digits / 100, digits % 100),
                (hours, ..=2) => (hours, self.after_colon().unwrap_or(0)),
                _ => return None,
            },
        };
        let offset_minutes = sign * (hours * 60 + minutes);
        (minutes < 60 && (-12 * 60..=14 * 60).contains(&offset_minutes)).then_some(Some(offset_minutes * 60_000))
    }
}
