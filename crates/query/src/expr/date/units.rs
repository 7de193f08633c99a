//! Arithmetic in units of time. Days and longer units follow a zone's calendar, and shorter ones have fixed lengths.

use std::ops::Range;

use stipple_document::{Code, Error, Result, Value, bail};

use super::calendar::{self, DAY_MS, DAY_SECONDS, HOUR_MS, Local, MINUTE_MS, SECOND_MS, WEEKDAYS};
use super::zone::Zone;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Milliseconds(i64),
    Days(i64),
    Months(i64),
}

impl Unit {
    pub const WEEK: Unit = Unit::Days(7);

    pub fn parse(given: Value) -> Result<Unit> {
        let Some(name) = given.as_str() else { bail!(5439013, "'unit' must be a string, not {}", given.kind.name()) };
        match Unit::named(name) {
            Some(unit) => Ok(unit),
            None => bail!(FailedToParse, "{given} is not a unit of time, such as \"hour\""),
        }
    }

    pub fn named(name: &str) -> Option<Unit> {
        Some(match name {
            "millisecond" => Unit::Milliseconds(1),
            "second" => Unit::Milliseconds(SECOND_MS),
            "minute" => Unit::Milliseconds(MINUTE_MS),
            "hour" => Unit::Milliseconds(HOUR_MS),
            "day" => Unit::Days(1),
            "week" => Unit::WEEK,
            "month" => Unit::Months(1),
            "quarter" => Unit::Months(3),
            "year" => Unit::Months(12),
            _ => return None,
        })
    }

    /// So many would span every date.
    fn amount_end(self) -> u64 {
        const DAYS: u64 = u64::MAX / DAY_MS as u64 + 1;
        match self {
            Unit::Milliseconds(length) => DAYS.saturating_mul((DAY_MS / length) as u64),
            Unit::Days(length) => DAYS / length as u64,
            Unit::Months(length) => (DAYS / 365 + 1) * 12 / length as u64,
        }
    }

    /// The number of the day, week, month, quarter or year. Shorter units count as days.
    fn period(self, local: Local, week_start: i64) -> i64 {
        match self {
            Unit::Months(length) => local.months().div_euclid(length),
            Unit::WEEK => (local.days + 4 - week_start).div_euclid(7),
            _ => local.days,
        }
    }
}

/// Sunday is 0.
pub fn parse_week_start(given: Value) -> Result<i64> {
    let Some(name) = given.as_str() else {
        bail!(5439015, "'startOfWeek' must be a string, not {}", given.kind.name())
    };
    match calendar::position_of(&WEEKDAYS, name.as_bytes()) {
        Some(weekday) => Ok(weekday),
        None => bail!(5439016, "'startOfWeek' must be a day of the week, not {given}"),
    }
}

pub fn parse_bin_size(given: Value) -> Result<i64> {
    match given.to_i64() {
        Some(size @ 1..) => Ok(size),
        Some(_) => bail!(5439018, "'binSize' must be positive, not {given}"),
        None => bail!(5439017, "'binSize' must be a whole number, not {given}"),
    }
}

pub fn fitting(date: Option<i64>) -> Result<i64> {
    date.ok_or_else(|| overflow(Code::DurationOverflow.0))
}

fn overflow(code: i32) -> Error {
    Error::new(Code(code), "the result is out of the range of dates")
}

/// A day of the month that the new month lacks becomes its last day.
pub fn add(date: i64, unit: Unit, amount: i64, zone: &Zone) -> Result<i64> {
    if amount.unsigned_abs() >= unit.amount_end() {
        bail!(5976500, "an amount of {amount} is more than the range of dates");
    }
    let on_day = |local: Local, days: i64| match days == local.days {
        true => date.div_euclid(SECOND_MS),
        false => zone.instant_seconds(days * DAY_SECONDS + local.time_ms / SECOND_MS, Some(date)),
    };
    let seconds = match unit {
        Unit::Milliseconds(1) => return fitting(date.checked_add(amount)),
        Unit::Milliseconds(length) => date.div_euclid(SECOND_MS) + amount * (length / SECOND_MS),
        Unit::Days(length) => {
            let local = zone.local(date);
            on_day(local, local.days + amount * length)
        }
        Unit::Months(length) => {
            let local = zone.local(date);
            let (year, month, day) = calendar::date_of(local.days);
            let month = month + amount * length;
            on_day(local, calendar::days_of(year, month, day.min(calendar::days_in_month(year, month))))
        }
    };
    let whole = seconds.checked_mul(SECOND_MS).ok_or_else(|| overflow(5166406))?;
    fitting(whole.checked_add(date.rem_euclid(SECOND_MS)))
}

pub fn add_in_utc(date: i64, unit: Unit, amount: i64) -> Result<i64> {
    add(date, unit, amount, &Zone::UTC)
}

/// How many boundaries of the unit lie between two dates.
pub fn difference(start: i64, end: i64, unit: Unit, zone: &Zone, week_start: i64) -> Result<i64> {
    let (from, to) = (zone.local(start), zone.local(end));
    Ok(match unit {
        Unit::Milliseconds(1) => end.checked_sub(start).ok_or_else(|| overflow(5166308))?,
        Unit::Milliseconds(length) => {
            let length = length / SECOND_MS;
            let shown = to.seconds().div_euclid(length) - from.seconds().div_euclid(length);
            shown + (from.offset_seconds - to.offset_seconds) / length
        }
        _ => unit.period(to, week_start) - unit.period(from, week_start),
    })
}

/// Equal spans of time, one of which starts with the year 2000 in the zone, or with its first week.
#[derive(Clone, PartialEq)]
pub struct Bins {
    unit: Unit,
    size: i64,
    zone: Zone,
    week_start: i64,
    origin: i64,
    origin_period: i64,
}

impl Bins {
    pub fn new(unit: Unit, size: i64, zone: Zone, week_start: i64) -> Bins {
        let new_year = calendar::days_of(2000, 1, 1);
        let wait = if unit == Unit::WEEK { (week_start - calendar::weekday_of(new_year)).rem_euclid(7) } else { 0 };
        let midnight = (new_year + wait) * DAY_MS;
        let origin = midnight - zone.local(new_year * DAY_MS).offset_seconds * SECOND_MS;
        Bins { unit, size, zone, week_start, origin, origin_period: unit.period(Local::new(midnight, 0), week_start) }
    }

    /// The start of one bin and the milliseconds of each, if they all have as many.
    pub fn grid(&self) -> Option<(i64, i64)> {
        let length = match (self.unit, &self.zone) {
            (Unit::Milliseconds(length), _) => length,
            (Unit::Days(days), Zone::Fixed(_)) => days * DAY_MS,
            _ => return None,
        };
        Some((self.origin, self.size.checked_mul(length)?))
    }

    /// For bins that follow the calendar, some dates that share one with this: its day, unless the clocks change then.
    pub fn day_around(&self, date: i64) -> Range<i64> {
        let local = self.zone.local(date);
        let midnight = date.saturating_sub(local.time_ms);
        let day = midnight..midnight.saturating_add(DAY_MS);
        let is_steady = |end: i64| self.zone.local(end).offset_seconds == local.offset_seconds;
        let is_whole = !matches!(self.unit, Unit::Milliseconds(_)) && is_steady(day.start) && is_steady(day.end - 1);
        if is_whole { day } else { date..date }
    }

    #[inline]
    pub fn start_of(&self, date: i64) -> Result<i64> {
        if let Unit::Milliseconds(length) = self.unit {
            let width = self.size.checked_mul(length).ok_or_else(|| overflow(5439002))?;
            let elapsed = date.checked_sub(self.origin).ok_or_else(|| overflow(5439000))?;
            return date.checked_sub(elapsed.rem_euclid(width)).ok_or_else(|| overflow(5439001));
        }
        if self.size > 100_000_000_000 {
            bail!(5439006, "a 'binSize' of {} is too large", self.size);
        }
        let elapsed = self.unit.period(self.zone.local(date), self.week_start) - self.origin_period;
        add(self.origin, self.unit, elapsed - elapsed.rem_euclid(self.size), &self.zone)
    }
}
