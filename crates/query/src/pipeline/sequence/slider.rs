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
    older: Vec<Summary>,
    /// Of the other samples, unless one has left since.
    newer: Option<Summary>,
    result: Option<ValueBuf>,
    pub held_bytes: usize,
    pace: Pace,
}

impl Slider {
    pub fn new(keeps_samples: bool) -> Slider {
        let (samples, older, result, held_bytes, pace) = Default::default();
        Slider { samples, keeps_samples, older, newer: Some(Summary::Empty), result, held_bytes, pace }
    }

    pub fn enter(&mut self, measure: &Measure, place: Number, sample: Sample) -> Result<()> {
        self.result = None;
        self.newer.as_mut().map_or(Ok(()), |newer| measure.add(newer, &sample))?;
        if self.keeps_samples {
            self.held_bytes += sample.held_bytes();
            self.samples.push_back((place, sample));
        }
        Ok(())
    }

    pub fn drop_before(&mut self, measure: &Measure, edge: Number) -> Result<()> {
        while let Some((_, sample)) = self.samples.pop_front_if(|(place, _)| place.compare(edge).is_lt()) {
            (self.result, self.held_bytes) = (None, self.held_bytes - sample.held_bytes());
            if self.older.pop().is_none() {
                self.newer = None;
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
                from_here.join(self.older.last().cloned().unwrap_or(Summary::Empty));
                self.older.push(from_here);
            }
        } else {
            for (_, sample) in &self.samples {
                self.pace.step(0)?;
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
            (_, Some(older)) => {
                let mut all = older.clone();
                all.join(newer.clone());
                measure.finish(&all)?
            }
        };
        Ok(self.result.insert(result).clone())
    }
}
