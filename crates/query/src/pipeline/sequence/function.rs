//! The functions of `$setWindowFields`, and how they are written.

use stipple_document::{Code, Doc, Error, Number, Result, Value, bail};

use super::axis::Axis;
use super::frame::Frame;
use super::summary::Measure;
use crate::expr::DAY_MS;
use crate::expr::date::Unit;
use crate::group::Accumulator;
use crate::pipeline::options::settings;
use crate::sort::SortField;
use crate::{Expr, Scope, Sort};

const MALFORMED: Code = Code::FailedToParse;

#[derive(Debug)]
pub(super) struct Function {
    pub method: Method,
    /// What it takes from each document.
    pub input: Expr,
}

#[derive(Debug)]
pub(super) enum Method {
    Over(Frame, Measure),
    /// The input is the sorted field.
    Rank(Ties, Sort),
    /// The weight of the newest number.
    MovingAverage(f64),
    CarryForward,
    Interpolate,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Ties {
    Ignored,
    LeaveGaps,
    LeaveNoGaps,
}

impl Function {
    /// `order` is the stage's `sortBy`.
    pub fn parse(field: &str, given: Value, order: &[SortField], scope: &Scope) -> Result<Function> {
        let options = given.as_doc().unwrap_or(Doc::EMPTY);
        let mut calls = options.fields().filter(|&(name, _)| name != "window");
        let (Some((name, argument)), other) = (calls.next(), calls.next()) else {
            bail!(FailedToParse, "field '{field}' of $setWindowFields needs a function, such as {{$sum: 1}}");
        };
        let ties = match name {
            "$documentNumber" => Some(Ties::Ignored),
            "$rank" => Some(Ties::LeaveGaps),
            "$denseRank" => Some(Ties::LeaveNoGaps),
            _ => None,
        };
        let window = options.get("window");
        let takes_window = ties.is_none() && !["$shift", "$expMovingAvg", "$locf", "$linearFill"].contains(&name);
        if let Some(other) = other.map(|(other, _)| other).or(window.filter(|_| !takes_window).map(|_| "window")) {
            let code = if ties.is_some() { Code(5371601) } else { MALFORMED };
            return Err(Error::new(code, format!("{name} cannot have '{other:.100}' beside it")));
        }
        let frame = window.map_or(Ok(Frame::WHOLE), |window| Frame::parse(window, order, scope))?;
        let input = || Expr::parse(argument, scope);
        let (method, input) = match name {
            _ if let Some(ties) = ties => rank(name, ties, argument, order)?,
            "$shift" => shift(argument, order, scope)?,
            "$expMovingAvg" => moving_average(argument, order, scope)?,
            "$locf" => (Method::CarryForward, input()?),
            "$linearFill" if order.len() != 1 => bail!(605001, "$linearFill needs a 'sortBy' of one field"),
            "$linearFill" => (Method::Interpolate, input()?),
            "$derivative" | "$integral" => {
                let (unit_milliseconds, input) = curve(name, argument, order, scope)?;
                if name == "$derivative" && window.is_none() {
                    bail!(FailedToParse, "$derivative needs a 'window'");
                }
                (Method::Over(frame, Measure::Curve { is_area: name == "$integral", unit_milliseconds }), input)
            }
            "$covariancePop" | "$covarianceSamp" => {
                (Method::Over(frame, Measure::Covariance { is_sample: name == "$covarianceSamp" }), input()?)
            }
            "$minMaxScaler" => return Err(Error::unsupported(name)),
            _ => {
                let (accumulator, input) = accumulator(name, argument, scope)?;
                (Method::Over(frame, Measure::Accumulated(accumulator)), input)
            }
        };
        Ok(Function { method, input })
    }

    /// Whether it has no result before the partition has ended.
    pub fn needs_end(&self) -> bool {
        matches!(self.method, Method::Over(Frame { upper: None, .. }, _))
    }

    /// Whether it looks at the first sorted field.
    pub fn needs_place(&self) -> bool {
        matches!(
            self.method,
            Method::Interpolate | Method::Over(Frame { axis: Some(_), .. }, _) | Method::Over(_, Measure::Curve { .. })
        )
    }
}

fn accumulator(name: &str, argument: Value, scope: &Scope) -> Result<(Accumulator, Expr)> {
    let parsed = match Accumulator::plain(name) {
        Some(accumulator) => (accumulator, Expr::parse(argument, scope)?),
        None if !Accumulator::is_known(name) => bail!(FailedToParse, "window function {name:.100} is unknown"),
        None if name == "$count" && !argument.as_doc().is_some_and(Doc::is_empty) => {
            bail!(FailedToParse, "$count takes {{}}, not {argument}")
        }
        None => Accumulator::parse(name, argument, scope)?,
    };
    match &parsed.0 {
        Accumulator::Select(selection) if selection.count.as_ref().is_some_and(|count| count.constant().is_none()) => {
            bail!(5788501, "'n' of {name} must be a constant in a window")
        }
        _ => Ok(parsed),
    }
}

fn rank(name: &str, ties: Ties, argument: Value, order: &[SortField]) -> Result<(Method, Expr)> {
    if !argument.as_doc().is_some_and(Doc::is_empty) {
        bail!(5371603, "{name} takes {{}}, not {argument}");
    } else if order.len() != 1 {
        bail!(5371602, "{name} needs a 'sortBy' of one field");
    }
    Ok((Method::Rank(ties, Sort { fields: order.to_vec() }), Expr::Field(order[0].path.clone())))
}

fn shift(argument: Value, order: &[SortField], scope: &Scope) -> Result<(Method, Expr)> {
    let [output, by, default] =
        settings("$shift", options("$shift", argument)?, ["output", "by", "default"], MALFORMED)?;
    let output = Expr::parse(output.required(output.given, MALFORMED)?, scope)?;
    let offset = by.read("an integer", MALFORMED, |by| i32::try_from(by.to_i64()?).ok())?;
    let offset = Some(Number::Int32(by.required(offset, MALFORMED)?));
    let default = Expr::parse(default.given.unwrap_or(Value::NULL), scope)?;
    match default.constant() {
        None => bail!(FailedToParse, "the 'default' of $shift must be a constant"),
        _ if order.is_empty() => bail!(FailedToParse, "$shift needs 'sortBy'"),
        Some(default) => {
            let frame = Frame { axis: None, lower: offset, upper: offset };
            Ok((Method::Over(frame, Measure::FirstOr(default.or_null().to_buf())), output))
        }
    }
}

fn moving_average(argument: Value, order: &[SortField], scope: &Scope) -> Result<(Method, Expr)> {
    const NAME: &str = "$expMovingAvg";
    let [input, count, alpha] = settings(NAME, options(NAME, argument)?, ["input", "N", "alpha"], MALFORMED)?;
    let input = Expr::parse(input.required(input.given, MALFORMED)?, scope)?;
    let count = count.read("a positive integer", MALFORMED, |count| count.to_i64().filter(|&count| count > 0))?;
    let alpha = alpha.read("between 0 and 1", MALFORMED, |alpha| alpha.to_f64().filter(|&it| it > 0.0 && it < 1.0))?;
    match (count, alpha) {
        _ if order.is_empty() => bail!(FailedToParse, "{NAME} needs 'sortBy'"),
        (Some(count), None) => Ok((Method::MovingAverage(2.0 / (count as f64 + 1.0)), input)),
        (None, Some(alpha)) => Ok((Method::MovingAverage(alpha), input)),
        _ => bail!(FailedToParse, "{NAME} needs either 'N' or 'alpha'"),
    }
}

/// The length of the unit, and the input.
fn curve(name: &str, argument: Value, order: &[SortField], scope: &Scope) -> Result<(Option<i64>, Expr)> {
    let name = if name == "$integral" { "$integral" } else { "$derivative" };
    let [input, unit] = settings(name, options(name, argument)?, ["input", "unit"], MALFORMED)?;
    let input = Expr::parse(input.required(input.given, MALFORMED)?, scope)?;
    let milliseconds = match Axis::of(unit, MALFORMED)? {
        Axis::Numbers => None,
        Axis::Dates(Unit::Milliseconds(length)) => Some(length),
        Axis::Dates(Unit::Days(days)) => Some(days * DAY_MS),
        Axis::Dates(Unit::Months(_)) => bail!(5490710, "the 'unit' of {name} must be a week or shorter"),
    };
    match order {
        [_] => Ok((milliseconds, input)),
        _ => bail!(FailedToParse, "{name} needs a 'sortBy' of one field"),
    }
}

fn options<'a>(name: &str, argument: Value<'a>) -> Result<Doc<'a>> {
    crate::pipeline::options::document(name, argument, MALFORMED.0)
}
