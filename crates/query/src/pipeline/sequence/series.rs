//! One function at work on one partition. It takes a sample of each document, and gives a result for each in turn.

use std::collections::VecDeque;

use stipple_document::{Code, Doc, Error, Key, Kind, Number, Result, Value, ValueBuf, bail};

use super::axis::number_or_date;
use super::frame::Frame;
use super::function::{Function, Method, Ties};
use super::slider::Slider;
use super::summary::{Measure, Sample};
use crate::expr::DAY_MS;
use crate::expr::arithmetic::{Operation, narrowed};
use crate::{Expr, Sort};

pub(super) struct Series {
    taken: i64,
    given: i64,
    /// Those that are known and not yet given.
    results: VecDeque<ValueBuf>,
    /// The places along the sorted field of the documents whose results are not yet known, if the method needs them.
    open: VecDeque<Number>,
    /// The samples that are ahead of the window.
    ahead: VecDeque<(Number, Sample)>,
    slider: Slider,
    /// If the window can retreat: the samples within a day behind it, and its latest edges.
    behind: VecDeque<(Number, Sample)>,
    edges: [Option<Number>; 2],
    /// What a method without a window remembers of earlier documents: a number, and a value.
    memory: Option<(Number, ValueBuf)>,
    latest_place: Option<Number>,
    /// The latest rank, and the key that has it.
    ranked: Option<(Number, Key)>,
    /// Of `results`, `ahead` and `behind`.
    queued_bytes: usize,
}

impl Series {
    pub fn new(method: &Method) -> Series {
        let slider =
            Slider::new(matches!(method, Method::Over(frame, _) if frame.lower.is_some() || frame.can_retreat()));
        let (behind, edges) = Default::default();
        let (taken, given, results, open, ahead, memory, latest_place, ranked, queued_bytes) = Default::default();
        Series { taken, given, results, open, ahead, slider, behind, edges, memory, latest_place, ranked, queued_bytes }
    }

    pub fn held_bytes(&self) -> usize {
        self.queued_bytes + self.open.len() * size_of::<Number>() + self.slider.held_bytes()
    }

    /// `sorted` is the first field of `sortBy`.
    pub fn push(&mut self, function: &Function, sorted: &Expr, doc: Doc) -> Result<()> {
        let sorted = if function.needs_place() { sorted.evaluate(doc)?.or_null().to_buf() } else { ValueBuf::NULL };
        let sample = Sample { sorted, input: function.input.evaluate(doc)?.value().map(Value::to_buf) };
        self.taken += 1;
        let input = sample.input.as_ref().map_or(Value::NULL, ValueBuf::as_value);
        let result = match function.method {
            Method::Over(ref frame, ref measure) => return self.push_framed(frame, measure, sample),
            Method::Interpolate => return self.interpolate(sample.sorted.as_value(), input),
            Method::Rank(Ties::Ignored, _) => narrowed(self.taken, false).into(),
            Method::Rank(ties, ref sort) => self.rank(ties, sort, doc)?.into(),
            Method::MovingAverage(weight) => {
                input.as_number().inspect(|&newest| self.average(weight, newest));
                self.memory.as_ref().map_or(ValueBuf::NULL, |&(average, _)| average.into())
            }
            Method::CarryForward => {
                if !input.is_nullish() {
                    self.memory = Some((Number::Int32(0), input.to_buf()));
                }
                self.memory.as_ref().map_or(ValueBuf::NULL, |(_, last)| last.clone())
            }
        };
        self.settle(result);
        Ok(())
    }

    fn settle(&mut self, result: ValueBuf) {
        self.queued_bytes += size_of::<ValueBuf>() + result.as_value().bytes.len();
        self.results.push_back(result);
    }

    /// Documents tie if they sort alike, as different arrays may. A sort's key ends with the `_id`, which is left out.
    fn rank(&mut self, ties: Ties, sort: &Sort, doc: Doc) -> Result<Number> {
        let key = sort.key(doc)?;
        let key = &key[..key.len() - Key::of(doc.id().unwrap_or(Value::NULL)).len()];
        let rank = match &self.ranked {
            Some((rank, last)) if last[..] == *key => return Ok(*rank),
            Some((rank, _)) if ties == Ties::LeaveNoGaps => Operation::ADD.widening(*rank, Number::Int32(1)),
            _ => narrowed(self.taken, false),
        };
        Ok(self.ranked.insert((rank, Key::from_bytes(key))).0)
    }

    fn average(&mut self, weight: f64, newest: Number) {
        let share = |number, share| Operation::MULTIPLY.widening(number, Number::Double(share));
        let average = match self.memory {
            Some((earlier, _)) => Operation::ADD.widening(share(newest, weight), share(earlier, 1.0 - weight)),
            None if matches!(newest, Number::Decimal(_)) => newest,
            None => Number::Double(newest.to_f64()),
        };
        self.memory = Some((average, ValueBuf::NULL));
    }

    fn interpolate(&mut self, sorted: Value, input: Value) -> Result<()> {
        let Some(x) = number_or_date(sorted) else {
            bail!(TypeMismatch, "$linearFill needs 'sortBy' to hold numbers or dates, not {sorted}");
        };
        let y = input.as_number();
        if y.is_none() && !input.is_nullish() {
            bail!(TypeMismatch, "$linearFill fills only between numbers, not {input}");
        } else if self.latest_place.replace(x).is_some_and(|latest| latest.compare(x).is_eq()) {
            bail!(6050106, "$linearFill needs 'sortBy' to differ within a partition, but {sorted} is repeated");
        }
        let before = self.memory.as_ref().and_then(|(x, y)| Some((*x, y.as_value().as_number()?)));
        match (before, y) {
            (Some(_), None) => self.open.push_back(x),
            (None, None) => self.settle(ValueBuf::NULL),
            (_, Some(y)) => {
                while let Some(((from_x, from_y), gap)) = before.zip(self.open.pop_front()) {
                    let less = |one, other| Operation::SUBTRACT.widening(one, other);
                    let slope = Operation::DIVIDE.widening(less(y, from_y), less(x, from_x));
                    let rise = Operation::MULTIPLY.widening(less(gap, from_x), slope);
                    self.settle(Operation::ADD.widening(rise, from_y).into());
                }
                self.memory = Some((x, input.to_buf()));
                self.settle(input.to_buf());
            }
        }
        Ok(())
    }

    fn push_framed(&mut self, frame: &Frame, measure: &Measure, sample: Sample) -> Result<()> {
        let sorted = sample.sorted.as_value();
        let place = match frame.axis {
            None => Number::Int64(self.taken - 1),
            Some(axis) => {
                let place = axis.place(sorted).ok_or_else(|| {
                    let of_numbers = if sorted.kind == Kind::Date { 5429413 } else { 5429414 };
                    let code = Code(if axis.has_dates() { 5429513 } else { of_numbers });
                    Error::new(code, format!("a 'range' needs 'sortBy' to hold {}, not {sorted}", axis.describe()))
                })?;
                *self.open.push_back_mut(place)
            }
        };
        self.latest_place = Some(place);
        if frame.upper.is_none() {
            return self.slider.enter(measure, place, sample);
        }
        self.queued_bytes += sample.held_bytes();
        self.ahead.push_back((place, sample));
        Ok(())
    }

    /// Works out the next result if no document to come can change it, and says whether it is known.
    pub fn advance(&mut self, method: &Method, has_ended: bool) -> Result<bool> {
        if !self.results.is_empty() || self.given == self.taken {
            return Ok(!self.results.is_empty());
        }
        let result = match method {
            Method::Over(frame, measure) => {
                let place = self.open.front().copied().unwrap_or(Number::Int64(self.given));
                let upper = frame.edge(frame.upper, place)?;
                let is_within = |place: Number| upper.is_none_or(|upper| place.compare(upper).is_le());
                if !has_ended && self.latest_place.is_none_or(is_within) {
                    return Ok(false);
                }
                let lower = frame.edge(frame.lower, place)?;
                if frame.can_retreat() {
                    self.retreat_to([lower, upper]);
                }
                while let Some((place, sample)) = self.ahead.pop_front_if(|(place, _)| is_within(*place)) {
                    self.queued_bytes -= sample.held_bytes();
                    self.slider.enter(measure, place, sample)?;
                }
                let dropped = |place, sample: Sample| {
                    if frame.can_retreat() {
                        self.queued_bytes += sample.held_bytes();
                        self.behind.push_back((place, sample));
                    }
                };
                lower.map_or(Ok(()), |lower| self.slider.drop_before(measure, lower, dropped))?;
                self.slider.result(measure)?
            }
            // A gap that no number follows.
            _ if has_ended => ValueBuf::NULL,
            _ => return Ok(false),
        };
        self.open.pop_front();
        self.settle(result);
        Ok(true)
    }

    /// If either edge has moved back, every sample that is held lies ahead of the window again.
    fn retreat_to(&mut self, edges: [Option<Number>; 2]) {
        let is_back = |(old, new): (&Option<Number>, Option<Number>)| {
            old.zip(new).is_some_and(|(old, new)| new.compare(old).is_lt())
        };
        if std::mem::replace(&mut self.edges, edges).iter().zip(edges).any(is_back) {
            let within = self.slider.take_samples();
            self.queued_bytes += within.iter().map(|(_, sample)| sample.held_bytes()).sum::<usize>();
            self.ahead = self.behind.drain(..).chain(within).chain(self.ahead.drain(..)).collect();
        } else if let Some(lower) = edges[0] {
            let reach = Operation::SUBTRACT.widening(lower, Number::Int64(DAY_MS));
            while let Some((_, sample)) = self.behind.pop_front_if(|(place, _)| place.compare(reach).is_lt()) {
                self.queued_bytes -= sample.held_bytes();
            }
        }
    }

    /// [`Series::advance`] has said that there is one.
    pub fn take(&mut self) -> ValueBuf {
        let result = self.results.pop_front().expect("a result is known");
        self.given += 1;
        self.queued_bytes -= size_of::<ValueBuf>() + result.as_value().bytes.len();
        result
    }
}
