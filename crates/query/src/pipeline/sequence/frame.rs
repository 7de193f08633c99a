//! The `window` of a function: which documents around each one it takes.

use stipple_document::{Code, Doc, Number, Result, Value, bail};

use super::axis::Axis;
use crate::expr::date::Unit;
use crate::pipeline::options::settings;
use crate::sort::SortField;
use crate::{Expr, Scope};

/// Both bounds are inclusive distances from the current document. An absent one is the partition's end.
#[derive(Clone, Copy, Debug)]
pub(super) struct Frame {
    /// What the sorted field holds. Without one, a document's place is its number in the partition.
    pub axis: Option<Axis>,
    pub lower: Option<Number>,
    pub upper: Option<Number>,
}

impl Frame {
    pub const WHOLE: Frame = Frame { axis: None, lower: None, upper: None };

    pub fn parse(given: Value, order: &[SortField], scope: &Scope) -> Result<Frame> {
        let Some(given) = given.as_doc() else { bail!(FailedToParse, "'window' must be a document, not {given}") };
        let [documents, range, unit] =
            settings("'window'", given, ["documents", "range", "unit"], Code::FailedToParse)?;
        let (axis, bounds) = match (documents.given, range.given, unit.given) {
            (None, None, None) => return Ok(Frame::WHOLE),
            (Some(bounds), None, None) => (None, bounds),
            (None, Some(bounds), _) => (Some(Axis::of(unit, Code::FailedToParse)?), bounds),
            _ => bail!(FailedToParse, "'window' takes either 'documents', or 'range' with an optional 'unit'"),
        };
        let [lower, upper] = Vec::from_iter(bounds.as_array().unwrap_or(Doc::EMPTY).values().take(3))[..] else {
            bail!(FailedToParse, "the bounds of a window must be an array of two, not {bounds}");
        };
        let is_whole = axis.is_none_or(Axis::has_dates);
        let (lower, upper) = (bound(lower, is_whole, scope)?, bound(upper, is_whole, scope)?);
        if lower.zip(upper).is_some_and(|(lower, upper)| lower.compare(upper).is_gt()) {
            bail!(5339900, "the lower bound of a window cannot exceed the upper one, as in {bounds}");
        }
        match (axis, order) {
            (None, []) if lower.is_some() || upper.is_some() => bail!(5339901, "a window of documents needs 'sortBy'"),
            (None, _) | (_, [SortField { descending: false, .. }]) => Ok(Frame { axis, lower, upper }),
            (_, [_]) => bail!(8947401, "a window with a 'range' needs an ascending 'sortBy'"),
            _ => bail!(5339902, "a window with a 'range' needs a 'sortBy' of one field"),
        }
    }

    /// Whether an edge can move back, by less than a day. Several days can fall on the last of a shorter month.
    pub fn can_retreat(&self) -> bool {
        let moves = |bound: Option<Number>| bound.is_some_and(|distance| distance.to_i64() != Some(0));
        matches!(self.axis, Some(Axis::Dates(Unit::Months(_)))) && (moves(self.lower) || moves(self.upper))
    }

    /// The place of one bound, for the document at `place`.
    pub fn edge(&self, bound: Option<Number>, place: Number) -> Result<Option<Number>> {
        bound.map(|distance| self.axis.unwrap_or(Axis::Numbers).moved(place, distance)).transpose()
    }
}

fn bound(given: Value, is_whole: bool, scope: &Scope) -> Result<Option<Number>> {
    match given.as_str() {
        Some("unbounded") => return Ok(None),
        Some("current") => return Ok(Some(Number::Int32(0))),
        _ => {}
    }
    let number = Expr::parse(given, scope)?.constant().and_then(|constant| constant.or_null().as_number());
    match number.filter(|number| !is_whole || number.to_i64().is_some_and(|whole| i32::try_from(whole).is_ok())) {
        Some(number) => Ok(Some(number)),
        None if is_whole => {
            bail!(FailedToParse, "a bound must be \"unbounded\", \"current\" or an integer, not {given}")
        }
        None => bail!(FailedToParse, "a bound must be \"unbounded\", \"current\" or a number, not {given}"),
    }
}
