//! A column of dates. All its cells together settle the order of day, month and year, or else the user must.

use jiff::SignedDuration;
use jiff::civil::{DateTime, datetime};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use super::spelling::{DAY_MS, FIRST_SHORT_YEAR, Spelled};
use crate::Problem;
use crate::lines::quoted;
use crate::notation::Notation;

const EPOCH: DateTime = datetime(1970, 1, 1, 0, 0, 0, 0);
/// The number that spreadsheets give the first day of 1970.
const EXCEL_EPOCH_DAYS: f64 = 25_569.0;
const ORDERS: [&str; 3] = ["dmy", "mdy", "ymd"];

/// How a file writes its dates, where its cells do not say.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DateForm {
    DayFirst,
    MonthFirst,
    YearFirst,
    /// Since 1970. This and the next two are only for the times of readings.
    Seconds,
    Milliseconds,
    /// Days, as spreadsheets number them.
    Excel,
}

impl std::str::FromStr for DateForm {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<DateForm, Self::Err> {
        Ok(match name {
            "dmy" => DateForm::DayFirst,
            "mdy" => DateForm::MonthFirst,
            "ymd" => DateForm::YearFirst,
            "seconds" => DateForm::Seconds,
            "milliseconds" => DateForm::Milliseconds,
            "excel" => DateForm::Excel,
            _ => return Err("it is one of dmy, mdy, ymd, seconds, milliseconds and excel"),
        })
    }
}

/// A zone by its name, such as `Europe/Paris`, or by its offset, such as `+01:00`.
pub fn zone_named(name: &str) -> Result<TimeZone, String> {
    let spelled = Spelled::read(format!("2000-01-01 00:00 {name}").as_bytes());
    let offset = spelled.and_then(|spelled| Offset::from_seconds((spelled.clock.offset_ms? / 1000) as i32).ok());
    let zone = offset.map(TimeZone::fixed).or_else(|| TimeZone::get(name).ok());
    zone.ok_or_else(|| "it is neither a zone such as Europe/Paris nor an offset such as +01:00".to_owned())
}

/// A cell's line, and its text in quotes.
type Witness = Option<(u64, String)>;

pub(super) struct Dates {
    form: Option<DateForm>,
    zone: Option<TimeZone>,
    /// A place in [`ORDERS`], once it is settled.
    order: usize,
    /// By order, the first cell that it cannot read, and the first that it reads unlike the next order.
    misfits: [Witness; 3],
    doubts: [Witness; 3],
    /// The first cell of each kind that calls for a notice.
    zoneless: Witness,
    short: Witness,
    finer: Witness,
    counted: Witness,
    is_dotted: bool,
}

impl Dates {
    pub fn new(form: Option<DateForm>, zone: Option<TimeZone>) -> Dates {
        let (misfits, doubts, zoneless, short, finer, counted) = Default::default();
        Dates { form, zone, order: 0, misfits, doubts, zoneless, short, finer, counted, is_dotted: true }
    }

    pub fn allow(&mut self, line: u64, cell: &[u8], spelled: Spelled) {
        let note = |witness: &mut Witness, applies: bool| {
            if applies && witness.is_none() {
                *witness = Some((line, quoted(cell)));
            }
        };
        let Spelled { dates, clock, is_dotted, has_short_year } = spelled;
        for order in 0..ORDERS.len() {
            note(&mut self.misfits[order], dates[order].is_none());
            note(&mut self.doubts[order], dates[order] != dates[(order + 1) % ORDERS.len()]);
        }
        note(&mut self.zoneless, clock.offset_ms.is_none() && clock.time_ms > 0);
        note(&mut self.short, has_short_year);
        note(&mut self.finer, clock.is_finer);
        self.is_dotted &= is_dotted || dates[0] == dates[1];
    }

    /// Takes a cell of the times of readings, which may be a number too.
    pub fn allow_time(&mut self, line: u64, cell: &[u8], notation: Notation) {
        match self.spelled_time(cell, notation) {
            Some(spelled) => self.allow(line, cell, spelled),
            None if self.form.is_none() && self.counted.is_none() && self.count(cell, notation).is_some() => {
                self.counted = Some((line, quoted(cell)));
            }
            None => {}
        }
    }

    /// Chooses the order, and gives what the user should know of the column.
    pub fn settle(&mut self, name: &str) -> Result<Vec<String>, Problem> {
        let mut notices = Vec::new();
        let fits = |order: usize| self.misfits[order % ORDERS.len()].is_none();
        let doubt = (0..ORDERS.len()).filter(|&it| fits(it) && fits(it + 1)).find_map(|it| self.doubts[it].as_ref());
        let given = self.form.map(|form| form as usize).filter(|&order| order < ORDERS.len());
        // One slip, such as 31/04/24, would leave only the order that puts the year first, so that must be asked for.
        self.order = match (given, (0..DateForm::YearFirst as usize).find(|&order| fits(order)), doubt) {
            (Some(order), ..) | (None, Some(order), None) => order,
            (None, Some(order), Some((_, cell))) if self.is_dotted => {
                notices
                    .push(format!("{name} has dots, so {cell} is read with the day first; --dates mdy says otherwise"));
                order
            }
            (None, Some(_), Some((line, cell))) => {
                let choices = (0..ORDERS.len()).filter(|&it| fits(it)).map(|it| format!("--dates {}", ORDERS[it]));
                let choices = Vec::from_iter(choices).join(" or ");
                let reason = format!(
                    "{name} is {cell}, which is ambiguous: no row settles the order of day, month and year; give {choices}"
                );
                return Err(Problem::Line { line: *line, reason });
            }
            (None, None, _) => {
                let [(line, cell), (other_line, other)] = [0, 1].map(|it| self.misfits[it].clone().unwrap_or_default());
                let reason = format!(
                    "{name} is {cell}, which cannot have the day first, but {other} on line {other_line} cannot have \
                     the month first; mend one, or give the order with --dates"
                );
                return Err(Problem::Line { line, reason });
            }
        };
        let last_year = FIRST_SHORT_YEAR + 99;
        let remarks = [
            (
                &self.zoneless,
                self.zone.is_none(),
                "has no zone, so it is taken for UTC; a load with --timezone would add the rows anew",
            ),
            (&self.short, true, &format!("is taken to lie between {FIRST_SHORT_YEAR} and {last_year}")),
            (&self.finer, true, "is cut to whole milliseconds"),
            (&self.counted, true, "is taken to count from 1970: seconds, or with 13 digits milliseconds"),
        ];
        for (witness, _, remark) in remarks.into_iter().filter(|(_, applies, _)| *applies) {
            notices.extend(witness.iter().map(|(_, cell)| format!("{name}, such as {cell}, {remark}")));
        }
        Ok(notices)
    }

    /// The milliseconds since 1970, or the rest of a sentence that says why there are none.
    pub fn instant(&self, Spelled { dates, clock, .. }: Spelled) -> Result<i64, String> {
        let date = dates[self.order].ok_or_else(|| format!("is no date in the order {}", ORDERS[self.order]))?;
        let local_ms = date.duration_since(EPOCH.date()).as_millis() as i64 + clock.time_ms;
        clock.offset_ms.map_or_else(|| self.in_zone(local_ms), |offset_ms| Ok(local_ms - offset_ms))
    }

    /// [`Dates::instant`] for the time of a reading.
    pub fn time(&self, cell: &[u8], notation: Notation) -> Result<i64, String> {
        match (self.spelled_time(cell, notation), self.count(cell, notation)) {
            (Some(spelled), _) => self.instant(spelled),
            (None, Some(local_ms)) if self.form == Some(DateForm::Excel) => self.in_zone(local_ms),
            (None, Some(instant)) => Ok(instant),
            (None, None) if notation.number(cell).is_some() && !cell.iter().any(u8::is_ascii_alphabetic) => {
                Err("is ambiguous; say what it is with --dates seconds, milliseconds, excel or ymd".to_owned())
            }
            (None, None) => Err("is not a date".to_owned()),
        }
    }

    fn spelled_time(&self, cell: &[u8], notation: Notation) -> Option<Spelled> {
        match self.form {
            _ if notation.number(cell).is_none() => Spelled::read(cell),
            Some(DateForm::Seconds | DateForm::Milliseconds | DateForm::Excel) => None,
            // Ten digits may as well be seconds.
            form => Spelled::of_digits(cell).filter(|_| cell.len() != 10 || form == Some(DateForm::YearFirst)),
        }
    }

    /// The milliseconds that a number stands for. Unless its unit is given, its size must leave no doubt.
    fn count(&self, cell: &[u8], notation: Notation) -> Option<i64> {
        // A spreadsheet that writes 1.71138E+12 has rounded away the time.
        let number = notation.number(cell).filter(|_| !cell.iter().any(u8::is_ascii_alphabetic))?;
        let milliseconds = match self.form {
            Some(DateForm::Seconds) => number * 1000.0,
            Some(DateForm::Milliseconds) => number,
            Some(DateForm::Excel) => (number - EXCEL_EPOCH_DAYS) * DAY_MS as f64,
            _ if (1e8..4e9).contains(&number) && Spelled::of_digits(cell).is_none() => number * 1000.0,
            _ if (1e12..4e12).contains(&number) => number,
            _ => return None,
        };
        (milliseconds.abs() < 1e15).then_some(milliseconds.round() as i64)
    }

    fn in_zone(&self, local_ms: i64) -> Result<i64, String> {
        let Some(zone) = &self.zone else { return Ok(local_ms) };
        let local = EPOCH.saturating_add(SignedDuration::from_millis(local_ms));
        let remedy = "if the file keeps one offset all year, give that, as in --timezone +01:00";
        match zone.to_ambiguous_timestamp(local).offset() {
            AmbiguousOffset::Unambiguous { offset } => Ok(local_ms - i64::from(offset.seconds()) * 1000),
            // Some zones skip midnight, and the day then starts when the clocks have gone forward.
            AmbiguousOffset::Gap { before, .. } if local_ms % DAY_MS == 0 => {
                Ok(local_ms - i64::from(before.seconds()) * 1000)
            }
            AmbiguousOffset::Gap { .. } => Err(format!("the clocks of its zone skip; {remedy}")),
            AmbiguousOffset::Fold { .. } => Err(format!("is ambiguous, as the clocks show it twice; {remedy}")),
        }
    }
}
