//! What a function makes of a run of documents. The summaries of two runs that follow each other can be joined.

use stipple_document::{Code, Doc, Error, Kind, Number, Result, Value, ValueBuf, bail};

use super::axis::number_or_date;
use crate::expr::arithmetic::Operation;
use crate::group::{Accumulator, State};

#[derive(Debug)]
pub(super) enum Measure {
    Accumulated(Accumulator),
    /// The value is for an empty window, or a missing input.
    FirstOr(ValueBuf),
    Covariance {
        is_sample: bool,
    },
    /// The area under the input as the sorted field goes, or else its mean slope. With a unit, that field holds dates.
    Curve {
        is_area: bool,
        unit_milliseconds: Option<i64>,
    },
}

/// What a function takes from one document.
pub(super) struct Sample {
    /// The first sorted field, if the function needs it.
    pub sorted: ValueBuf,
    pub input: Option<ValueBuf>,
}

#[derive(Clone)]
pub(super) enum Summary {
    Empty,
    Accumulated(State),
    First(ValueBuf),
    /// The sum is of the products of the distances from the means.
    Pairs {
        count: f64,
        means: [f64; 2],
        sum: f64,
    },
    Curve(Box<Curve>),
}

#[derive(Clone)]
pub(super) struct Curve {
    ends: [[Number; 2]; 2],
    area: Number,
}

impl Measure {
    /// Whether a summary stays small however many documents it stands for.
    pub fn is_compact(&self) -> bool {
        use Accumulator::{Avg, First, Last, Max, Min, StdDevPop, StdDevSamp, Sum};
        match self {
            Measure::Accumulated(it) => matches!(it, Sum | Avg | Min | Max | First | Last | StdDevPop | StdDevSamp),
            _ => true,
        }
    }

    /// Adds a document that follows those of the summary.
    pub fn add(&self, summary: &mut Summary, sample: &Sample) -> Result<()> {
        let input = sample.input.as_ref().map(ValueBuf::as_value);
        let one = match (self, &mut *summary) {
            (_, Summary::Accumulated(state)) => return state.add(input),
            (Measure::Accumulated(accumulator), _) => {
                let mut state = State::new(accumulator, Value::NULL)?;
                state.add(input)?;
                Summary::Accumulated(state)
            }
            (Measure::FirstOr(default), _) => Summary::First(input.unwrap_or(default.as_value()).to_buf()),
            (Measure::Covariance { .. }, _) => {
                let mut members = input.and_then(Value::as_array).unwrap_or(Doc::EMPTY).values().map(Value::to_f64);
                let (Some(Some(x)), Some(Some(y)), None) = (members.next(), members.next(), members.next()) else {
                    return Ok(());
                };
                // It is NaN if either is not finite.
                Summary::Pairs { count: 1.0, means: [x, y], sum: 0.0 * x + 0.0 * y + 0.0 }
            }
            (&Measure::Curve { is_area, unit_milliseconds }, _) => {
                let point = point(is_area, unit_milliseconds.is_some(), sample.sorted.as_value(), input)?;
                Summary::Curve(Box::new(Curve { ends: [point; 2], area: Number::Int32(0) }))
            }
        };
        summary.join(one);
        Ok(())
    }

    pub fn finish(&self, summary: &Summary) -> Result<ValueBuf> {
        Ok(match (self, summary) {
            (_, Summary::Accumulated(state)) => state.finish(),
            (Measure::Accumulated(accumulator), _) => State::new(accumulator, Value::NULL)?.finish(),
            (_, Summary::First(value)) | (Measure::FirstOr(value), _) => value.clone(),
            (&Measure::Covariance { is_sample }, &Summary::Pairs { count, sum, .. })
                if count > f64::from(is_sample) =>
            {
                (sum / (count - f64::from(is_sample))).into()
            }
            (&Measure::Curve { is_area, unit_milliseconds }, Summary::Curve(curve)) => {
                let unit = unit_milliseconds.map(Number::Int64);
                let [run, rise] = [0, 1].map(|at| Operation::SUBTRACT.widening(curve.ends[1][at], curve.ends[0][at]));
                if is_area {
                    unit.map_or(curve.area, |unit| Operation::DIVIDE.widening(curve.area, unit)).into()
                } else if run.to_f64() == 0.0 {
                    ValueBuf::NULL
                } else {
                    let slope = Operation::DIVIDE.widening(rise, run);
                    unit.map_or(slope, |unit| Operation::MULTIPLY.widening(slope, unit)).into()
                }
            }
            _ => ValueBuf::NULL,
        })
    }
}

fn point(is_area: bool, has_unit: bool, sorted: Value, input: Option<Value>) -> Result<[Number; 2]> {
    let (name, input) = (if is_area { "$integral" } else { "$derivative" }, input.unwrap_or(Value::NULL));
    let code = |of_area: i32, of_slope: i32| Code(if is_area { of_area } else { of_slope });
    let refusal = |code, wanted| Error::new(code, format!("{name} needs {wanted}"));
    let x = match (number_or_date(sorted), sorted.kind == Kind::Date, has_unit) {
        (Some(x), is_date, _) if is_date == has_unit => x,
        (_, _, true) => return Err(refusal(code(5423901, 5624900), "'sortBy' to hold dates, since there is a 'unit'")),
        (_, true, _) => return Err(refusal(code(5423902, 5624901), "a 'unit', since 'sortBy' holds dates")),
        _ => return Err(refusal(code(5423902, 5624902), "'sortBy' to hold numbers or dates")),
    };
    match (number_or_date(input), is_area) {
        (Some(y), _) if !is_area || input.kind != Kind::Date => Ok([x, y]),
        (_, true) => bail!(5423900, "the input of $integral must be a number, not {input}"),
        (_, false) => bail!(5624903, "the input of $derivative must be a number or a date, not {input}"),
    }
}

impl Summary {
    pub fn heap_bytes(&self) -> usize {
        if let Summary::Accumulated(state) = self { state.heap_bytes() } else { 0 }
    }

    /// The one value that it keeps, if it is of such a measure.
    pub fn chosen(&self) -> Option<Value<'_>> {
        match self {
            Summary::Accumulated(State::Chosen(_, chosen)) => chosen.as_ref().map(ValueBuf::as_value),
            _ => None,
        }
    }

    pub fn join(&mut self, later: Summary) {
        match (self, later) {
            (_, Summary::Empty) | (Summary::First(_), _) => {}
            (empty @ Summary::Empty, later) => *empty = later,
            (Summary::Accumulated(state), Summary::Accumulated(mut later)) => state.absorb(&mut later),
            (Summary::Pairs { count, means, sum }, Summary::Pairs { count: more, means: others, sum: added }) => {
                let (gaps, share) = ([0, 1].map(|at| others[at] - means[at]), more / (*count + more));
                *sum += added + gaps[0] * gaps[1] * *count * share;
                (*means, *count) = ([0, 1].map(|at| means[at] + gaps[at] * share), *count + more);
            }
            (Summary::Curve(curve), Summary::Curve(later)) => {
                let ([x, y], [next_x, next_y]) = (curve.ends[1], later.ends[0]);
                let (width, sides) = (Operation::SUBTRACT.widening(next_x, x), Operation::ADD.widening(y, next_y));
                let between = Operation::DIVIDE.widening(Operation::MULTIPLY.widening(sides, width), Number::Int32(2));
                curve.area = Operation::ADD.widening(Operation::ADD.widening(curve.area, between), later.area);
                curve.ends[1] = later.ends[1];
            }
            _ => unreachable!("the summaries are of one measure"),
        }
    }
}

impl Sample {
    /// With room for a summary of its own.
    pub fn held_bytes(&self) -> usize {
        let input_bytes = self.input.as_ref().map_or(0, |input| input.as_value().bytes.len());
        size_of::<(Number, Sample, Summary)>() + input_bytes
    }
}
