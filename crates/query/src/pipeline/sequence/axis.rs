//! Places along a sorted field, which holds numbers or dates. A date is its milliseconds.

use stipple_document::{Code, Number, Result, Value, ValueBuf};

use crate::expr::arithmetic::Operation;
use crate::expr::date::{Unit, add_in_utc};
use crate::pipeline::options::Setting;

#[derive(Clone, Copy, Debug)]
pub(super) enum Axis {
    Numbers,
    /// Distances are whole numbers of the unit.
    Dates(Unit),
}

impl Axis {
    /// The code is for a unit that is not a string.
    pub fn of(unit: Setting, code: Code) -> Result<Axis> {
        unit.text(code)?;
        unit.given.map_or(Ok(Axis::Numbers), |unit| Unit::parse(unit).map(Axis::Dates))
    }

    pub fn has_dates(self) -> bool {
        matches!(self, Axis::Dates(_))
    }

    /// Nothing for a value of another kind.
    pub fn place(self, value: Value) -> Option<Number> {
        if self.has_dates() { value.as_date().map(Number::Int64) } else { value.as_number() }
    }

    pub fn value(self, place: Number) -> ValueBuf {
        match place {
            Number::Int64(milliseconds) if self.has_dates() => ValueBuf::date(milliseconds),
            _ => place.into(),
        }
    }

    pub fn moved(self, place: Number, distance: Number) -> Result<Number> {
        match (self, place, distance.to_i64()) {
            (Axis::Dates(unit), Number::Int64(date), Some(amount)) => add_in_utc(date, unit, amount).map(Number::Int64),
            _ => Ok(Operation::ADD.widening(place, distance)),
        }
    }

    pub fn describe(self) -> &'static str {
        if self.has_dates() { "dates, since there is a 'unit'" } else { "numbers, since there is no 'unit'" }
    }
}

/// A number, or a date as its milliseconds.
pub(super) fn number_or_date(value: Value) -> Option<Number> {
    value.as_number().or(value.as_date().map(Number::Int64))
}
