//! The Gregorian calendar, for every year that a date can have. Days count from 1970-01-01.

pub const SECOND_MS: i64 = 1000;
pub const MINUTE_MS: i64 = 60 * SECOND_MS;
pub const HOUR_MS: i64 = 60 * MINUTE_MS;
pub const DAY_MS: i64 = 24 * HOUR_MS;
pub const DAY_SECONDS: i64 = DAY_MS / SECOND_MS;

/// The calendar repeats after 400 years, weekdays included.
pub const CYCLE_DAYS: i64 = 146_097;
/// Years are computed from March, so that a leap day comes last. This is 0000-03-01.
const FIRST_MARCH: i64 = -719_468;

pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/// The position of a name, written whole or as its first three letters, in either case.
pub fn position_of(names: &[&str], word: &[u8]) -> Option<i64> {
    let is_named = |name: &&str| [*name, &name[..3]].iter().any(|form| form.as_bytes().eq_ignore_ascii_case(word));
    names.iter().position(is_named).map(|at| at as i64)
}

/// A month or a day outside its range carries over.
pub fn days_of(year: i64, month: i64, day: i64) -> i64 {
    let (year, month) = (year + (month - 3).div_euclid(12), (month - 3).rem_euclid(12));
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    FIRST_MARCH + year * 365 + leap_days + (153 * month + 2) / 5 + day - 1
}

pub fn days_in_month(year: i64, month: i64) -> i64 {
    days_of(year, month + 1, 1) - days_of(year, month, 1)
}

/// The year, the month and the day.
#[inline]
pub fn date_of(days: i64) -> (i64, i64, i64) {
    let quarters = 4 * (days - FIRST_MARCH) + 3;
    let (century, in_century) = (quarters.div_euclid(CYCLE_DAYS), quarters.rem_euclid(CYCLE_DAYS) | 3);
    let (year, in_year) = (century * 100 + in_century / 1461, in_century % 1461 / 4);
    let month = (5 * in_year + 2) / 153;
    (year + month / 10, (month + 2) % 12 + 1, in_year - (153 * month + 2) / 5 + 1)
}

/// Sunday is 0.
pub fn weekday_of(days: i64) -> i64 {
    (days + 4).rem_euclid(7)
}

/// Week 1 holds 4 January, and Monday is day 1.
pub fn days_of_iso(year: i64, week: i64, weekday: i64) -> i64 {
    let fourth = days_of(year, 1, 4);
    fourth - weekday_of(fourth - 1) + (week - 1) * 7 + weekday - 1
}

/// What a zone's clocks show at an instant.
#[derive(Clone, Copy)]
pub struct Local {
    pub days: i64,
    pub time_ms: i64,
    pub offset_seconds: i64,
}

impl Local {
    #[inline]
    pub fn new(date: i64, offset_seconds: i64) -> Local {
        let time_ms = date.rem_euclid(DAY_MS) + offset_seconds * SECOND_MS;
        let days = date.div_euclid(DAY_MS) + time_ms.div_euclid(DAY_MS);
        Local { days, time_ms: time_ms.rem_euclid(DAY_MS), offset_seconds }
    }

    pub fn seconds(self) -> i64 {
        self.days * DAY_SECONDS + self.time_ms / SECOND_MS
    }

    pub fn year(self) -> i64 {
        date_of(self.days).0
    }

    pub fn month(self) -> i64 {
        date_of(self.days).1
    }

    /// Counted from January of year 0.
    pub fn months(self) -> i64 {
        let (year, month, _) = date_of(self.days);
        year * 12 + month - 1
    }

    pub fn day(self) -> i64 {
        date_of(self.days).2
    }

    pub fn hour(self) -> i64 {
        self.time_ms / HOUR_MS
    }

    pub fn minute(self) -> i64 {
        self.time_ms / MINUTE_MS % 60
    }

    pub fn second(self) -> i64 {
        self.time_ms / SECOND_MS % 60
    }

    pub fn millisecond(self) -> i64 {
        self.time_ms % SECOND_MS
    }

    pub fn day_of_year(self) -> i64 {
        self.days - days_of(self.year(), 1, 0)
    }

    /// Sunday is 1.
    pub fn day_of_week(self) -> i64 {
        weekday_of(self.days) + 1
    }

    /// Week 1 starts on the year's first Sunday.
    pub fn week(self) -> i64 {
        (self.day_of_year() - self.day_of_week() + 7) / 7
    }

    pub fn iso_day_of_week(self) -> i64 {
        weekday_of(self.days - 1) + 1
    }

    /// An ISO week belongs to the year of its Thursday.
    fn thursday(self) -> Local {
        Local { days: self.days + 4 - self.iso_day_of_week(), ..self }
    }

    pub fn iso_week(self) -> i64 {
        (self.thursday().day_of_year() + 6) / 7
    }

    pub fn iso_year(self) -> i64 {
        self.thursday().year()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_calendar_agrees_with_the_library() {
        let (random, epoch) = (&mut fastrand::Rng::with_seed(1), jiff::civil::date(1970, 1, 1));
        for days in (0..20_000).map(|_| random.i64(-4_000_000..2_900_000)) {
            let (expected, local) = (epoch + jiff::Span::new().days(days), Local::new(days * DAY_MS, 0));
            let (year, month, day) = date_of(days);
            assert_eq!((year, month, day), (expected.year().into(), expected.month().into(), expected.day().into()));
            let iso = expected.iso_week_date();
            let found = (local.iso_year(), local.iso_week(), local.iso_day_of_week());
            assert_eq!(found, (iso.year().into(), iso.week().into(), iso.weekday().to_monday_one_offset().into()));
            assert_eq!([days_of(year, month, day), days_of_iso(found.0, found.1, found.2)], [days; 2]);
        }
    }
}
