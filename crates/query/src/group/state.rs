//! One accumulator's progress in one group. A state can take values, take another state, and cross the network.

use stipple_document::{Doc, Kind, Number, Result, Value, ValueBuf, Writer, bail, order};

use super::merged::Merged;
use super::moments::Moments;
use super::quantiles::Digest;
use super::selection::{Selected, rank, unranked};
use super::sum::DecimalSum;
use super::{Accumulator, Sum, array};
use crate::decimal::Decimal;
use crate::{ValueList, ValueSet};

/// One group cannot be split, so it must fit in memory. It may outgrow a document, since a later stage may cut it.
const GROUP_BYTES_MAX: usize = 128 << 20;

#[inline]
pub(super) fn check_group_bytes(held_bytes: usize) -> Result<()> {
    if held_bytes > GROUP_BYTES_MAX {
        bail!(ExceededMemoryLimit, "one group of $group needs more than {GROUP_BYTES_MAX} bytes of memory");
    }
    Ok(())
}

/// What is rare or large is boxed, since every group has a state for each field.
#[derive(Clone, Debug)]
pub enum State {
    Sum(Sum),
    Avg(Sum),
    /// What either becomes once it has had a decimal.
    Decimal(Box<DecimalSum>),
    Chosen(Choice, Option<ValueBuf>),
    /// `flattens` says that each value is an array of what to keep.
    List {
        values: ValueList,
        flattens: bool,
    },
    Set {
        values: Box<ValueSet>,
        flattens: bool,
    },
    Merged(Box<Merged>),
    Selected(Box<Selected>),
    Deviation {
        sample: bool,
        moments: Moments,
    },
    Quantiles(Box<Digest>),
}

/// Which one of its values an accumulator keeps.
#[derive(Clone, Copy, Debug)]
pub enum Choice {
    Min,
    Max,
    First,
    Last,
    Earliest,
    Latest,
}

impl State {
    /// The state of the group with this key.
    #[inline]
    pub fn new(accumulator: &Accumulator, key: Value) -> Result<State> {
        let flattens = matches!(accumulator, Accumulator::ConcatArrays | Accumulator::SetUnion);
        Ok(match accumulator {
            Accumulator::Sum => State::Sum(Sum::default()),
            Accumulator::Avg => State::Avg(Sum::default()),
            Accumulator::Min => State::Chosen(Choice::Min, None),
            Accumulator::Max => State::Chosen(Choice::Max, None),
            Accumulator::First => State::Chosen(Choice::First, None),
            Accumulator::Last => State::Chosen(Choice::Last, None),
            Accumulator::Earliest => State::Chosen(Choice::Earliest, None),
            Accumulator::Latest => State::Chosen(Choice::Latest, None),
            Accumulator::Push | Accumulator::ConcatArrays => State::List { values: ValueList::default(), flattens },
            Accumulator::AddToSet | Accumulator::SetUnion => State::Set { values: Box::default(), flattens },
            Accumulator::MergeObjects => State::Merged(Box::default()),
            Accumulator::StdDevPop => State::Deviation { sample: false, moments: Moments::default() },
            Accumulator::StdDevSamp => State::Deviation { sample: true, moments: Moments::default() },
            Accumulator::Select(selection) => State::Selected(Box::new(selection.start(key)?)),
            Accumulator::Quantiles(fractions) => State::Quantiles(Box::new(Digest::new(fractions.clone()))),
        })
    }

    /// The total of a `$sum` or an `$avg` but for its decimals, to be fed in bulk.
    #[inline]
    pub fn sum_mut(&mut self) -> Option<&mut Sum> {
        match self {
            State::Sum(sum) | State::Avg(sum) => Some(sum),
            State::Decimal(mixed) => Some(&mut mixed.others),
            _ => None,
        }
    }

    /// Takes one document's value, which may be missing. `$min` and `$max` can be given the best of many.
    #[inline]
    pub fn add(&mut self, found: Option<Value>) -> Result<()> {
        let value = found.unwrap_or(Value::NULL);
        match self {
            State::Sum(_) | State::Avg(_) | State::Decimal(_) => {
                value.as_number().into_iter().for_each(|it| self.count(it))
            }
            State::Deviation { moments, .. } => value.to_f64().into_iter().for_each(|number| moments.add(number)),
            State::Quantiles(digest) => value.to_f64().into_iter().for_each(|number| digest.add(number, 1.0)),
            State::Chosen(..) => self.keep(value),
            _ => {
                self.collect(found)?;
                // A kernel adds many values before the whole group is checked.
                check_group_bytes(self.heap_bytes())?;
            }
        }
        Ok(())
    }

    #[inline]
    fn count(&mut self, number: Number) {
        if let Number::Decimal(bytes) = number {
            self.add_decimals(Decimal::from_bytes(bytes));
        }
        self.sum_mut().expect("the state is a sum").add(number);
    }

    /// Adds the total of decimals that are counted elsewhere.
    fn add_decimals(&mut self, total: Decimal) {
        match self {
            State::Decimal(mixed) => mixed.decimals = mixed.decimals + total,
            &mut (State::Sum(others) | State::Avg(others)) => {
                let is_mean = matches!(self, State::Avg(_));
                *self = State::Decimal(Box::new(DecimalSum { decimals: Decimal::ZERO + total, others, is_mean }));
            }
            _ => unreachable!("the state is a sum"),
        }
    }

    /// For the states that grow.
    fn collect(&mut self, found: Option<Value>) -> Result<()> {
        let flattens = matches!(self, State::List { flattens: true, .. } | State::Set { flattens: true, .. });
        match (&mut *self, found.map(|value| (value, value.kind))) {
            (State::Selected(selected), _) => selected.offer(found.unwrap_or(Value::NULL)),
            (_, None) | (State::Merged(_), Some((_, Kind::Null | Kind::Undefined))) => {}
            (State::Merged(merged), Some((value, Kind::Document))) => merged.add(Doc::trusted(value.bytes)),
            (State::Merged(_), Some((value, _))) => bail!(5911200, "$mergeObjects takes only documents, not {value}"),
            (_, Some((value, _))) if !flattens => self.keep(value),
            (_, Some((value, Kind::Array))) => self.keep_each(value),
            (_, Some((value, _))) => bail!(TypeMismatch, "$concatArrays and $setUnion take only arrays, not {value}"),
        }
        Ok(())
    }

    fn keep_each(&mut self, array: Value) {
        Doc::trusted(array.bytes).values().for_each(|value| self.keep(value))
    }

    /// Offers a value to a state that holds values, as opposed to figures about them.
    fn keep(&mut self, value: Value) {
        match self {
            State::Chosen(choice, chosen) => {
                let replaces = match (*choice, &*chosen) {
                    (Choice::Min | Choice::Max, _) if value.is_nullish() => false,
                    (_, None) | (Choice::Last, _) => true,
                    (Choice::First, _) => false,
                    // Of equal numbers, MongoDB keeps the type of the last.
                    (Choice::Min, Some(least)) => order::compare(value, least.as_value()).is_le(),
                    (Choice::Max, Some(greatest)) => order::compare(value, greatest.as_value()).is_ge(),
                    // The values must not break a tie, or two accumulators could choose different documents.
                    (Choice::Earliest, Some(held)) => rank(value) < rank(held.as_value()),
                    (Choice::Latest, Some(held)) => rank(value) >= rank(held.as_value()),
                };
                if replaces {
                    *chosen = Some(value.to_buf());
                }
            }
            State::List { values, .. } => values.push(value),
            State::Set { values, .. } => _ = values.insert(value),
            State::Selected(selected) => selected.offer(value),
            State::Merged(merged) => merged.add(Doc::trusted(value.bytes)),
            _ => unreachable!("the state holds values"),
        }
    }

    /// Takes what a later state holds, and may leave it empty.
    #[inline]
    pub(crate) fn absorb(&mut self, later: &mut State) {
        match (self, later) {
            (state, State::Sum(later) | State::Avg(later)) => state.sum_mut().expect("both are sums").merge(*later),
            (state, State::Decimal(later)) => {
                state.add_decimals(later.decimals);
                state.sum_mut().expect("both are sums").merge(later.others);
            }
            (State::Deviation { moments, .. }, State::Deviation { moments: later, .. }) => moments.merge(*later),
            (State::Quantiles(digest), State::Quantiles(later)) => {
                later.points.iter().for_each(|&[number, weight]| digest.add(number, weight))
            }
            (State::List { values, .. }, State::List { values: later, .. }) => values.append(later),
            (State::Set { values, .. }, State::Set { values: later, .. }) if values.is_empty() => {
                std::mem::swap(values, later)
            }
            (state, State::Chosen(_, chosen)) => chosen.iter().for_each(|value| state.keep(value.as_value())),
            (state, State::Set { values, .. }) => values.iter().for_each(|value| state.keep(value)),
            (state, State::Selected(later)) => later.best().into_iter().for_each(|value| state.keep(value)),
            (state, State::Merged(later)) => state.keep(later.finish().as_value()),
            _ => unreachable!("the states are of one accumulator"),
        }
    }

    /// Writes the state as a value for [`State::merge_partial`].
    pub(super) fn write_partial(&self, out: &mut Writer) {
        match self {
            State::Sum(sum) | State::Avg(sum) => match sum.as_number(matches!(self, State::Avg(_))) {
                Some(number) => _ = out.put("", ValueBuf::from(number)),
                None => pack(&sum.to_words(), out),
            },
            State::Decimal(mixed) => {
                pack(&mixed.others.to_words(), out.open_doc("").put("", ValueBuf::from(mixed.decimals)));
                out.close();
            }
            State::Deviation { moments, .. } => {
                pack(&[moments.count, moments.mean, moments.squares].map(f64::to_bits), out)
            }
            State::Quantiles(digest) => {
                pack(&Vec::from_iter(digest.points.as_flattened().iter().map(|it| it.to_bits())), out)
            }
            State::Chosen(_, Some(chosen)) => _ = out.put("", chosen.as_value()),
            State::Selected(selected) => _ = out.put("", array(selected.best())),
            _ => _ = out.put("", self.finish()),
        }
    }

    #[inline]
    pub(super) fn merge_partial(&mut self, partial: Value) {
        match self {
            State::Sum(_) | State::Avg(_) | State::Decimal(_) => match (partial.as_number(), partial.as_doc()) {
                (Some(Number::Decimal(total)), _) => self.add_decimals(Decimal::from_bytes(total)),
                (Some(number), _) => self.count(number),
                (_, Some(parts)) => parts.values().for_each(|part| self.merge_partial(part)),
                _ => self.sum_mut().expect("the state is a sum").merge(Sum::from_words(unpack(packed(partial)))),
            },
            State::Deviation { moments, .. } => {
                let [count, mean, squares] = unpack(packed(partial)).map(f64::from_bits);
                moments.merge(Moments { count, mean, squares });
            }
            State::Quantiles(digest) => {
                let points = packed(partial).chunks(2).map(|point| unpack(point).map(f64::from_bits));
                points.for_each(|[number, weight]| digest.add(number, weight));
            }
            State::Chosen(..) | State::Merged(_) => self.keep(partial),
            State::List { .. } | State::Set { .. } | State::Selected(_) => self.keep_each(partial),
        }
    }

    pub fn finish(&self) -> ValueBuf {
        match self {
            State::Sum(sum) => sum.total().into(),
            State::Avg(sum) => sum.mean(),
            State::Decimal(mixed) => mixed.finish().into(),
            State::Chosen(Choice::Earliest | Choice::Latest, Some(ranked)) => unranked(ranked.as_value()).to_buf(),
            State::Chosen(_, chosen) => chosen.clone().unwrap_or(ValueBuf::NULL),
            State::List { values, .. } => array(values.iter()),
            State::Set { values, .. } => array(values.iter()),
            State::Merged(merged) => merged.finish(),
            State::Selected(selected) => selected.finish(),
            State::Deviation { sample, moments } => moments.deviation(*sample),
            State::Quantiles(digest) => digest.finish(),
        }
    }

    #[inline]
    pub(crate) fn heap_bytes(&self) -> usize {
        match self {
            State::Sum(_) | State::Avg(_) | State::Deviation { .. } | State::Chosen(_, None) => 0,
            State::Decimal(_) => size_of::<DecimalSum>(),
            State::Chosen(_, Some(value)) => value.as_value().bytes.len(),
            State::List { values, .. } => values.bytes(),
            State::Set { values, .. } => size_of::<ValueSet>() + values.held_bytes(),
            State::Merged(merged) => merged.held_bytes(),
            State::Selected(selected) => selected.held_bytes(),
            State::Quantiles(digest) => digest.held_bytes(),
        }
    }
}

/// Writes a binary value: its length, its subtype and the words.
fn pack(words: &[u64], out: &mut Writer) {
    let length = (size_of_val(words) as u32).to_le_bytes();
    out.put("", Value::new(Kind::Binary, &length)).elements(&[0]);
    words.iter().for_each(|word| _ = out.elements(&word.to_le_bytes()));
}

fn packed(partial: Value<'_>) -> &[[u8; 8]] {
    partial.as_binary().expect("the partial state is binary").1.as_chunks().0
}

fn unpack<const N: usize>(words: &[[u8; 8]]) -> [u64; N] {
    std::array::from_fn(|at| u64::from_le_bytes(words[at]))
}
