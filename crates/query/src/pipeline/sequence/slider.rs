//! The documents in a window that moves forward, and their summary.
//!
//! Nothing is ever subtracted, so a huge number or a NaN leaves no trace once it is out. For a compact measure the
//! older documents each have a summary from there on, which makes a step take constant time on average.

use std::collections::VecDeque;

use stipple_document::{Number, Result, ValueBuf};

use super::summary::{Measure, Sample, Summary};
use crate::Pace;

pub(super) struct Slider {
    /// By rising place. They are kept only if some may have to leave.
    samples: VecDeque<(Number, Sample)>,
    keeps_samples: bool,
    /// For each of the older samples, last first: the summary of it and the older ones that follow it.
    /// Neighbours that have chosen the same value, which may be large, share one. The number says how many do.
    older: Vec<(Summary, usize)>,
    /// Of the other samples, unless one has left since.
    newer: Option<Summary>,
    result: Option<ValueBuf>,
    samples_bytes: usize,
    pace: Pace,
}

impl Slider {
    pub fn new(keeps_samples: bool) -> Slider {
        let (samples, older, result, samples_bytes, pace) = Default::default();
        Slider { samples, keeps_samples, older, newer: Some(Summary::Empty), result, samples_bytes, pace }
    }

    pub fn held_bytes(&self) -> usize {
        self.samples_bytes + self.newer.as_ref().map_or(0, Summary::heap_bytes)
    }

    pub fn enter(&mut self, measure: &Measure, place: Number, sample: Sample) -> Result<()> {
        self.result = None;
        self.newer.as_mut().map_or(Ok(()), |newer| measure.add(newer, &sample))?;
        if self.keeps_samples {
            self.samples_bytes += sample.held_bytes();
            self.samples.push_back((place, sample));
        }
        Ok(())
    }

    /// Empties it, and returns the samples that it kept.
    pub fn take_samples(&mut self) -> VecDeque<(Number, Sample)> {
        std::mem::replace(self, Slider::new(self.keeps_samples)).samples
    }

    /// `dropped` is given each sample that leaves.
    pub fn drop_before(
        &mut self,
        measure: &Measure,
        edge: Number,
        mut dropped: impl FnMut(Number, Sample),
    ) -> Result<()> {
        while let Some((place, sample)) = self.samples.pop_front_if(|(place, _)| place.compare(edge).is_lt()) {
            (self.result, self.samples_bytes) = (None, self.samples_bytes - sample.held_bytes());
            dropped(place, sample);
            match self.older.last_mut() {
                Some((_, 1)) => _ = self.older.pop(),
                Some((_, sharers)) => *sharers -= 1,
                None => self.newer = None,
            }
        }
        if self.newer.is_some() {
            return Ok(());
        }
        let mut newer = Summary::Empty;
        if measure.is_compact() {
            for (_, sample) in self.samples.iter().rev() {
                let mut from_here = Summary::Empty;
                measure.add(&mut from_here, sample)?;
                from_here.join(self.older.last().map_or(Summary::Empty, |(later, _)| later.clone()));
                let chosen = from_here.chosen().map(|value| (value.kind, value.bytes));
                self.pace.step(chosen.map_or(0, |(_, bytes)| bytes.len()))?;
                match self.older.last_mut() {
                    Some((later, sharers)) if later.chosen().is_some_and(|it| Some((it.kind, it.bytes)) == chosen) => {
                        *sharers += 1
                    }
                    _ => self.older.push((from_here, 1)),
                }
            }
        } else {
            for (_, sample) in &self.samples {
                self.pace.step(sample.held_bytes())?;
                measure.add(&mut newer, sample)?;
            }
        }
        self.newer = Some(newer);
        Ok(())
    }

    pub fn result(&mut self, measure: &Measure) -> Result<ValueBuf> {
        let newer = self.newer.as_ref().expect("it is made anew whenever samples leave");
        let result = match (&self.result, self.older.last()) {
            (Some(result), _) => return Ok(result.clone()),
            (_, None) => measure.finish(newer)?,
            (_, Some((older, _))) => {
                let mut all = older.clone();
                all.join(newer.clone());
                measure.finish(&all)?
            }
        };
        Ok(self.result.insert(result).clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::group::Accumulator;

    #[test]
    fn a_chosen_value_is_not_copied_for_each_document() {
        let (measure, mut slider) = (Measure::Accumulated(Accumulator::Max), Slider::new(true));
        for (place, value) in [1, 2, 3, 9, 4, 5, 6].into_iter().enumerate() {
            let sample = Sample { sorted: ValueBuf::NULL, input: Some(Number::Int32(value).into()) };
            slider.enter(&measure, Number::Int32(place as i32), sample).unwrap();
        }
        for (edge, greatest, summaries) in [(1, 9, 2), (3, 9, 2), (4, 6, 1), (6, 6, 1)] {
            slider.drop_before(&measure, Number::Int32(edge), |_, _| ()).unwrap();
            let result = slider.result(&measure).unwrap();
            assert_eq!((result.as_value().to_i64(), slider.older.len()), (Some(greatest), summaries));
        }
    }
}
