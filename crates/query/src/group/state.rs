//! One accumulator's progress in one group. A state can take values, take another state, and cross the network.

use stipple_document::{Doc, Kind, Result, Value, ValueBuf, Writer, bail, order};

use super::{Accumulator, Sum};
use crate::expr::arithmetic::operand;
use crate::{ValueList, ValueSet};

/// One group cannot be split, so it must fit in memory. Its result could not be a document long before this.
const GROUP_BYTES_MAX: usize = 128 << 20;

#[inline]
pub(super) fn check_group_bytes(held_bytes: usize) -> Result<()> {
    if held_bytes > GROUP_BYTES_MAX {
        bail!(ExceededMemoryLimit, "one group of $group needs more than {GROUP_BYTES_MAX} bytes of memory");
    }
    Ok(())
}

#[derive(Clone, Debug)]
pub enum State {
    Sum(Sum),
    Avg(Sum),
    /// `$min`, `$max`, `$first` and `$last` each keep one of their values.
    Chosen(Accumulator, Option<ValueBuf>),
    Push(ValueList),
    AddToSet(Box<ValueSet>),
    Deviation {
        sample: bool,
        moments: Moments,
    },
}

/// A count, a mean, and the sum of squared distances from the mean. Unlike a sum of squares, it does not cancel.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moments {
    count: f64,
    mean: f64,
    squares: f64,
}

impl Moments {
    /// Takes at least one number.
    pub fn add_all(&mut self, numbers: &[f64]) {
        let (count, first) = (numbers.len() as f64, numbers[0]);
        let mean = first + numbers.iter().map(|number| number - first).sum::<f64>() / count;
        // A number that is not finite makes this NaN.
        let squares = numbers.iter().map(|number| (number - mean) * (number - mean)).sum();
        self.merge(Moments { count, mean, squares });
    }

    fn merge(&mut self, other: Moments) {
        if self.count == 0.0 {
            *self = other;
        } else if other.count > 0.0 {
            let (count, gap) = (self.count + other.count, other.mean - self.mean);
            self.squares += other.squares + gap * gap * (self.count * other.count / count);
            self.mean += gap * other.count / count;
            self.count = count;
        }
    }
}

impl State {
    pub fn new(accumulator: Accumulator) -> State {
        match accumulator {
            Accumulator::Sum => State::Sum(Sum::default()),
            Accumulator::Avg => State::Avg(Sum::default()),
            Accumulator::Min
            | Accumulator::Max
            | Accumulator::First
            | Accumulator::Last
            | Accumulator::Earliest
            | Accumulator::Latest => State::Chosen(accumulator, None),
            Accumulator::Push => State::Push(ValueList::default()),
            Accumulator::AddToSet => State::AddToSet(Box::default()),
            Accumulator::StdDevPop => State::Deviation { sample: false, moments: Moments::default() },
            Accumulator::StdDevSamp => State::Deviation { sample: true, moments: Moments::default() },
        }
    }

    /// The total of a `$sum` or an `$avg`, to be fed in bulk.
    #[inline]
    pub fn sum_mut(&mut self) -> Option<&mut Sum> {
        match self {
            State::Sum(sum) | State::Avg(sum) => Some(sum),
            _ => None,
        }
    }

    /// Takes one document's value, which may be missing. `$min` and `$max` can be given the best of many.
    #[inline]
    pub fn add(&mut self, found: Option<Value>) -> Result<()> {
        let number = || found.map_or(Ok(None), operand);
        match self {
            State::Sum(sum) | State::Avg(sum) => number()?.into_iter().for_each(|number| sum.add(number)),
            State::Deviation { moments, .. } => {
                found.and_then(Value::to_f64).into_iter().for_each(|number| moments.add_all(&[number]))
            }
            State::Chosen(..) => self.keep(found.unwrap_or(Value::NULL)),
            State::Push(_) | State::AddToSet(_) => {
                found.into_iter().for_each(|value| self.keep(value));
                // A kernel adds many values before the whole group is checked.
                check_group_bytes(self.heap_bytes())?;
            }
        }
        Ok(())
    }

    /// Offers a value to a state that holds values, as opposed to figures about them.
    fn keep(&mut self, value: Value) {
        match self {
            State::Chosen(accumulator, chosen) => {
                let replaces = match (*accumulator, &*chosen) {
                    (Accumulator::Min | Accumulator::Max, _) if matches!(value.kind, Kind::Null | Kind::Undefined) => {
                        false
                    }
                    (_, None) | (Accumulator::Last, _) => true,
                    (Accumulator::Min, Some(least)) => order::compare(value, least.as_value()).is_lt(),
                    (Accumulator::Max, Some(greatest)) => order::compare(value, greatest.as_value()).is_gt(),
                    // The values must not break a tie, or two accumulators could choose different documents.
                    (Accumulator::Earliest, Some(held)) => rank(value) < rank(held.as_value()),
                    (Accumulator::Latest, Some(held)) => rank(value) >= rank(held.as_value()),
                    _ => false,
                };
                if replaces {
                    *chosen = Some(value.to_buf());
                }
            }
            State::Push(values) => values.push(value),
            State::AddToSet(set) => _ = set.insert(value),
            _ => unreachable!("the state holds values"),
        }
    }

    /// Takes what a later state holds, and may leave it empty.
    #[inline]
    pub(super) fn absorb(&mut self, later: &mut State) {
        match (self, later) {
            (State::Sum(sum), State::Sum(later)) | (State::Avg(sum), State::Avg(later)) => sum.merge(*later),
            (State::Deviation { moments, .. }, State::Deviation { moments: later, .. }) => moments.merge(*later),
            (State::Push(values), State::Push(later)) => values.append(later),
            (State::AddToSet(set), State::AddToSet(later)) if set.is_empty() => std::mem::swap(set, later),
            (state, State::Chosen(_, chosen)) => chosen.iter().for_each(|value| state.keep(value.as_value())),
            (state, State::AddToSet(set)) => set.iter().for_each(|value| state.keep(value)),
            _ => unreachable!("the states are of one accumulator"),
        }
    }

    /// Writes the state as a value for [`State::merge_partial`].
    pub(super) fn write_partial(&self, out: &mut Writer) {
        match self {
            State::Sum(sum) | State::Avg(sum) => match sum.as_number(matches!(self, State::Avg(_))) {
                Some(number) => _ = out.put("", ValueBuf::from(number)),
                None => pack(sum.to_words(), out),
            },
            State::Deviation { moments, .. } => {
                pack([moments.count, moments.mean, moments.squares].map(f64::to_bits), out)
            }
            State::Chosen(_, Some(chosen)) => _ = out.put("", chosen.as_value()),
            _ => _ = out.put("", self.finish()),
        }
    }

    #[inline]
    pub(super) fn merge_partial(&mut self, partial: Value) {
        match self {
            State::Sum(sum) | State::Avg(sum) => match partial.as_number() {
                Some(number) => sum.add(number),
                None => sum.merge(Sum::from_words(unpack(partial))),
            },
            State::Deviation { moments, .. } => {
                let [count, mean, squares] = unpack(partial).map(f64::from_bits);
                moments.merge(Moments { count, mean, squares });
            }
            State::Chosen(..) => self.keep(partial),
            State::Push(_) | State::AddToSet(_) => {
                Doc::trusted(partial.bytes).values().for_each(|value| self.keep(value))
            }
        }
    }

    pub fn finish(&self) -> ValueBuf {
        match self {
            State::Sum(sum) => sum.total().into(),
            State::Avg(sum) => sum.mean(),
            State::Chosen(Accumulator::Earliest | Accumulator::Latest, Some(ranked)) => {
                Doc::trusted(ranked.as_value().bytes).values().nth(1).expect("a value follows its rank").to_buf()
            }
            State::Chosen(_, chosen) => chosen.clone().unwrap_or(ValueBuf::NULL),
            State::Push(values) => array(values.iter()),
            State::AddToSet(set) => array(set.iter()),
            State::Deviation { sample, moments } => match moments.count - f64::from(*sample) {
                ..1.0 => ValueBuf::NULL,
                freedom => (moments.squares / freedom).sqrt().into(),
            },
        }
    }

    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        match self {
            State::Chosen(_, Some(value)) => value.as_value().bytes.len(),
            State::Push(values) => values.bytes(),
            State::AddToSet(set) if !set.is_empty() => size_of::<ValueSet>() + set.held_bytes(),
            _ => 0,
        }
    }
}

/// The sort key in a value of [`crate::Expr::Ranked`].
fn rank(ranked: Value<'_>) -> Option<&[u8]> {
    Doc::trusted(ranked.bytes).values().next()?.as_text()
}

fn array<'a>(values: impl Iterator<Item = Value<'a>>) -> ValueBuf {
    let mut array = Writer::new();
    values.for_each(|value| _ = array.push(value));
    array.finish_array()
}

/// Writes a binary value: its length, its subtype and the words.
fn pack<const N: usize>(words: [u64; N], out: &mut Writer) {
    let length = (size_of_val(&words) as u32).to_le_bytes();
    out.put("", Value::new(Kind::Binary, &length)).elements(&[0]).elements(words.map(u64::to_le_bytes).as_flattened());
}

fn unpack<const N: usize>(packed: Value) -> [u64; N] {
    let (words, _) = packed.as_binary().expect("a partial state is binary").1.as_chunks();
    std::array::from_fn(|at| u64::from_le_bytes(words[at]))
}
