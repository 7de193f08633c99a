//! Date operators whose arguments are constant but for the date, as functions that the column kernels can call.

use multiversion::multiversion;
use stipple_document::{Kind, Result, Value, ValueBuf};

use super::calendar::{DAY_MS, Local};
use super::syntax::constant;
use super::units::{self, Bins, Unit};
use super::zone::Zone;
use super::{format, reader};
use crate::Expr;
use crate::expr::Operator;

/// Within this of 1970, and in bins of at most this, doubles truncate exactly. It is some 35,000 years.
const GRID_MS_MAX: i64 = 1 << 50;

#[derive(Clone, PartialEq)]
pub enum DateFunction {
    Part(Operator, Zone),
    Truncate(Bins),
    Shift(Unit, i64, Zone),
    /// What the clocks show, rounded down to so many milliseconds, as if it were a date in UTC.
    Clock(i64, Zone),
}

/// The format of a `$dateToString`, to be applied to the results of a [`DateFunction::Clock`].
#[derive(Clone, PartialEq)]
pub struct Stamp(Box<[u8]>);

/// Nothing unless the argument is absent or a good constant.
fn known<T>(argument: &Expr, default: Option<T>, parse: impl Fn(Value) -> Result<T>) -> Option<T> {
    if *argument == Expr::Absent { default } else { constant(argument, parse).ok()? }
}

fn zone(arguments: &[Expr]) -> Option<Zone> {
    known(&arguments[0], Some(Zone::UTC), Zone::parse)
}

impl DateFunction {
    /// The function, the type that it gives, and the argument that it takes.
    pub fn of(operator: Operator, arguments: &[Expr]) -> Option<(DateFunction, Kind, &Expr)> {
        let unit = || known(&arguments[2], None, Unit::parse);
        let (function, kind) = match operator {
            Operator::DateTrunc => {
                let size = known(&arguments[3], Some(1), units::parse_bin_size)?;
                let week_start = known(&arguments[4], Some(0), units::parse_week_start)?;
                (DateFunction::Truncate(Bins::new(unit()?, size, zone(arguments)?, week_start)), Kind::Date)
            }
            Operator::DateAdd | Operator::DateSubtract => {
                let amount = arguments[3].constant()?.value()?.to_i64()?;
                let amount = if operator == Operator::DateAdd { amount } else { amount.checked_neg()? };
                (DateFunction::Shift(unit()?, amount, zone(arguments)?), Kind::Date)
            }
            _ => {
                let (_, kind) = reader(operator)?;
                (DateFunction::Part(operator, zone(arguments)?), kind)
            }
        };
        Some((function, kind, &arguments[1]))
    }

    /// Whether no date gives less than an earlier one, and none gives NaN between two that do not.
    pub fn is_rising(&self) -> bool {
        matches!(self, DateFunction::Truncate(bins) if grid(bins).is_some())
    }

    /// Gives NaN where the operator fails, and may for a very distant date. One that a double does not hold exactly may
    /// give anything.
    pub fn apply(&self, dates: &[f64], out: &mut [f64]) {
        fn each(dates: &[f64], out: &mut [f64], mut function: impl FnMut(i64) -> Option<i64>) {
            for (out, &date) in out.iter_mut().zip(dates) {
                *out = function(date as i64).map_or(f64::NAN, |result| result as f64);
            }
        }
        match self {
            DateFunction::Part(operator, zone) => {
                let (read, _) = reader(*operator).expect("the operator reads a part");
                each(dates, out, |date| Some(read(zone.local(date))))
            }
            DateFunction::Truncate(bins) if let Some((origin, width)) = grid(bins) => {
                truncate(dates, origin as f64, width as f64, out)
            }
            DateFunction::Truncate(bins) => {
                let (mut day, mut start, mut previous) = (0..0, None, i64::MIN);
                each(dates, out, |date| {
                    if !day.contains(&date) {
                        // Dates in no order would not repay the search for their days.
                        day = if date.abs_diff(previous) < DAY_MS as u64 / 4 { bins.day_around(date) } else { 0..0 };
                        (start, previous) = (bins.start_of(date).ok(), date);
                    }
                    start
                })
            }
            DateFunction::Shift(unit, amount, zone) => {
                each(dates, out, |date| units::add(date, *unit, *amount, zone).ok())
            }
            DateFunction::Clock(resolution_ms, zone) => each(dates, out, |date| {
                let Local { days, time_ms, .. } = zone.local(date);
                days.checked_mul(DAY_MS)?.checked_add(time_ms - time_ms % resolution_ms)
            }),
        }
    }
}

fn grid(bins: &Bins) -> Option<(i64, i64)> {
    bins.grid().filter(|&(_, width)| width <= GRID_MS_MAX)
}

#[multiversion(targets = "simd")]
fn truncate(dates: &[f64], origin: f64, width: f64, out: &mut [f64]) {
    for (out, &date) in out.iter_mut().zip(dates) {
        let start = origin + ((date - origin) / width).floor() * width;
        *out = if date.abs() <= GRID_MS_MAX as f64 { start } else { f64::NAN };
    }
}

impl Stamp {
    /// Splits a `$dateToString` into a function of its date, which is given too, and what writes that as text.
    pub fn of(arguments: &[Expr]) -> Option<(DateFunction, Stamp, &Expr)> {
        let format = arguments[2].constant()?;
        let format = super::checked_format(&format, format::WRITABLE, 0).ok()??;
        let clock = DateFunction::Clock(format::resolution_ms(format)?, zone(arguments)?);
        Some((clock, Stamp(format.into()), &arguments[1]))
    }

    pub fn write(&self, clock: i64) -> Result<ValueBuf> {
        Ok(ValueBuf::text(&format::write(&self.0, Local::new(clock, 0))?))
    }
}
