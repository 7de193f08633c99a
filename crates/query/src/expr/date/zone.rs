//! Time zones: fixed offsets, and the named zones of the database that is built in.

use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use stipple_document::{Result, Value, bail};

use super::calendar::{CYCLE_DAYS, DAY_SECONDS, Local, SECOND_MS};

#[derive(Clone, PartialEq)]
pub enum Zone {
    /// Seconds east of Greenwich.
    Fixed(i64),
    Named(TimeZone),
}

impl Zone {
    pub const UTC: Zone = Zone::Fixed(0);

    pub fn parse(given: Value) -> Result<Zone> {
        let Some(name) = given.as_str() else {
            bail!(40517, "a time zone must be a string, not {}", given.kind.name())
        };
        // The library ignores case, and has a zone for unknown ones.
        let named = || jiff::tz::db().get(name).ok().filter(|zone| zone.iana_name() == Some(name)).map(Zone::Named);
        match if name == "UTC" { Some(Zone::UTC) } else { offset_seconds(name).map(Zone::Fixed).or_else(named) } {
            Some(zone) => Ok(zone),
            None => bail!(40485, "{given} is neither the name of a time zone nor an offset such as +05:30"),
        }
    }

    pub fn is_utc(&self) -> bool {
        matches!(self, Zone::Fixed(0))
    }

    #[inline]
    pub fn local(&self, date: i64) -> Local {
        let offset_seconds = match self {
            Zone::Fixed(seconds) => *seconds,
            Zone::Named(zone) => zone.to_offset(known(date.div_euclid(SECOND_MS))).seconds().into(),
        };
        Local::new(date, offset_seconds)
    }

    /// The second at which the clocks show `local_seconds`. A time that they skip moves forward. Of a time that they
    /// show twice, the later is taken, unless the date `like` and the earlier are both in summer time.
    pub fn instant_seconds(&self, local_seconds: i64, like: Option<i64>) -> i64 {
        let zone = match self {
            Zone::Fixed(seconds) => return local_seconds - seconds,
            Zone::Named(zone) => zone,
        };
        let is_summer = |date: i64| zone.to_offset_info(known(date.div_euclid(SECOND_MS))).dst().is_dst();
        let offset = match zone.to_ambiguous_timestamp(Offset::UTC.to_datetime(known(local_seconds))).offset() {
            AmbiguousOffset::Unambiguous { offset } | AmbiguousOffset::Gap { before: offset, .. } => offset,
            AmbiguousOffset::Fold { before, .. } if like.is_some_and(is_summer) => before,
            AmbiguousOffset::Fold { after, .. } => after,
        };
        local_seconds - i64::from(offset.seconds())
    }
}

/// An instant with the same offsets, within the library's years. No zone changes before 1600, and from 2400 on every
/// zone follows a yearly rule.
fn known(seconds: i64) -> Timestamp {
    const CYCLE_SECONDS: i64 = CYCLE_DAYS * DAY_SECONDS;
    let skipped_cycles = (seconds / CYCLE_SECONDS - 2).max(0);
    Timestamp::from_second(seconds.max(-CYCLE_SECONDS) - skipped_cycles * CYCLE_SECONDS).expect("it is in range")
}

/// Reads `±hh`, `±hhmm` or `±hh:mm`.
fn offset_seconds(text: &str) -> Option<i64> {
    let (sign, digits) = match *text.as_bytes() {
        [sign, a, b] => (sign, [a, b, b'0', b'0']),
        [sign, a, b, c, d] | [sign, a, b, b':', c, d] => (sign, [a, b, c, d]),
        _ => return None,
    };
    let weighted = digits.iter().zip([36_000, 3600, 600, 60]);
    let seconds: Option<i64> =
        weighted.map(|(&digit, unit)| Some(i64::from(char::from(digit).to_digit(10)?) * unit)).sum();
    match sign {
        b'+' => seconds,
        b'-' => Some(-seconds?),
        _ => None,
    }
}
