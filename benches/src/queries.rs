//! Asks the instances of one query in turn, and checks a sample of the answers once the clock has stopped.

use std::time::Duration;

use anyhow::{Context, Result};
use stipple_document::Doc;

use crate::address::Address;
use crate::case::Case;
use crate::check::{Depth, check};
use crate::data::Dataset;
use crate::drive::{Pace, Timing, drive};
use crate::line::{Measure, Output, Query};
use crate::options::Options;
use crate::wire::Answer;

/// A server that answers faster than one for each of these, or for long, meets the same short queries again.
const CASE_MICROSECONDS: usize = 25;
const SHORT_CASES_MAX: usize = 40_000;
/// Counts of cases are odd, so answers that are kept at any power of two's stride still cover different ones.
const SCAN_CASES: usize = 3;
const KEPT_BYTES_MAX: usize = 8 << 20;
const KEPT_MIN: usize = 2;
/// How many points the brute force of one line may visit, beyond its first [`KEPT_MIN`] passes.
const VISITS_MAX: usize = 20_000_000;
const SAMPLED_ROWS_MAX: usize = 1000;
/// A reply adds a type and a name to each document.
const ELEMENT_BYTES: usize = 10;

pub struct Queries<'a> {
    dataset: Dataset<'a>,
    cases: Vec<Case>,
    messages: Vec<Vec<u8>>,
    /// About the size of an answer, if it is the whole collection.
    answer_bytes: usize,
}

/// Timed, but not yet to be believed.
pub struct Asked<'a> {
    queries: &'a Queries<'a>,
    timing: Timing,
    sample: Sample<()>,
}

impl<'a> Queries<'a> {
    pub fn new(query: Query, measure: Measure, dataset: Dataset<'a>, options: &Options) -> Self {
        let count = match measure {
            Measure::Rate { .. } => {
                (options.window().as_micros() as usize / CASE_MICROSECONDS).min(SHORT_CASES_MAX) | 1
            }
            Measure::Scan => SCAN_CASES,
            Measure::First { requests } => requests,
        };
        let cases = query.cases(&dataset, count, &mut fastrand::Rng::with_seed(options.seed));
        let (rows, is_everything) =
            (dataset.rows(0).len(), query.filter.is_empty() && matches!(query.output, Output::Documents));
        let sampled = rows.min(SAMPLED_ROWS_MAX);
        let answer_bytes =
            if is_everything { rows * (dataset.insert(0, 0..sampled).len() / sampled + ELEMENT_BYTES) } else { 0 };
        Self { messages: cases.iter().map(|case| case.message(&dataset)).collect(), cases, dataset, answer_bytes }
    }

    /// Asks once, and again while `goes_on` holds for the number of requests sent and the time so far.
    pub fn ask(&self, address: &Address, pace: Pace, goes_on: impl Fn(usize, Duration) -> bool) -> Result<Asked<'_>> {
        let mut sample = Sample::default();
        let next =
            |sent, elapsed| (sent == 0 || goes_on(sent, elapsed)).then(|| &self.messages[sent % self.cases.len()]);
        let timing = drive(address, pace.with_room(self.answer_bytes), next, |request, answer| {
            sample.offer(request, (), answer);
            Ok(())
        })?;
        Ok(Asked { queries: self, timing, sample })
    }
}

impl Asked<'_> {
    /// Returns the timing only if the answers are right, with a word on how many were checked.
    pub fn check(self) -> Result<(Timing, String)> {
        let Queries { dataset, cases, .. } = self.queries;
        let passes_max = (VISITS_MAX / dataset.rows(0).len()).max(KEPT_MIN).min(cases.len());
        let check = |request, (), answer: &[Doc], depth| check(&cases[request % cases.len()], dataset, answer, depth);
        Ok((self.timing, self.sample.check(passes_max, check)?))
    }
}

/// Answers from all through a run, each with its request's number and whatever else its check needs.
#[derive(Default)]
pub struct Sample<T> {
    kept: Vec<(usize, T, Vec<u8>)>,
    kept_bytes: usize,
    halvings: u32,
}

impl<T> Sample<T> {
    pub fn offer(&mut self, request: usize, beside: T, Answer(bytes): Answer) {
        if request.is_multiple_of(1 << self.halvings) {
            self.kept.push((request, beside, bytes.to_vec()));
            self.kept_bytes += bytes.len();
            if self.kept_bytes > KEPT_BYTES_MAX && self.kept.len() > KEPT_MIN {
                self.halvings += 1;
                self.kept.retain(|(request, ..)| request.is_multiple_of(1 << self.halvings));
                self.kept_bytes = self.kept.iter().map(|(.., bytes)| bytes.len()).sum();
            }
        }
    }

    /// Checks them in the order of their requests, about `passes_max` of them by brute force, and says how many.
    pub fn check(
        mut self,
        passes_max: usize,
        mut check: impl FnMut(usize, T, &[Doc], Depth) -> Result<()>,
    ) -> Result<String> {
        self.kept.sort_by_key(|(request, ..)| *request);
        let count = self.kept.len();
        // A multiple of the number of cases would meet the same one each time.
        let stride = (count.div_ceil(passes_max)..).find(|stride| stride % SCAN_CASES != 0).unwrap_or(1);
        for (rank, (request, beside, bytes)) in self.kept.into_iter().enumerate() {
            let depth = if rank % stride == 0 { Depth::BruteForce } else { Depth::Glance };
            let outcome = check(request, beside, &Answer(&bytes).documents()?, depth);
            outcome.with_context(|| format!("wrong answer to request {request}"))?;
        }
        Ok(format!("{} checked in full", count.div_ceil(stride)))
    }
}
