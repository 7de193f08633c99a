//! Which sources the points of an export come from, and what the points hold that no LAS header describes.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use stipple_document::columns::{Column, Columns};

use super::profile::{LooseField, Profile};
use crate::las::Header;

/// A file that was loaded.
#[derive(Clone)]
pub struct Origin {
    pub name: String,
    /// How the `_id` of each of its points starts.
    pub prefix: [u8; 7],
    pub points: u64,
    /// The least and the greatest coordinates that it was loaded with.
    pub bounds: Option<[[f64; 3]; 2]>,
    /// Absent for a text or PLY file.
    pub header: Option<Header>,
    /// The steps that its coordinates were rounded to, if they were converted to another system. An axis that
    /// did not change has none.
    pub converted: Option<[Option<f64>; 3]>,
    /// Whether its system was given to the loader rather than read from its records.
    pub system_supplied: bool,
    /// The length of its record of waveform samples, with that record's header.
    pub waveform_bytes: u64,
}

pub(super) struct Origins {
    list: Vec<Origin>,
    by_prefix: HashMap<[u8; 7], usize>,
    any_las: bool,
}

impl Origins {
    pub fn new(list: Vec<Origin>) -> Self {
        let any_las = list.iter().any(|origin| origin.header.is_some());
        Self { by_prefix: list.iter().map(|origin| origin.prefix).zip(0..).collect(), any_las, list }
    }
}

/// An origin that is a LAS file.
#[derive(Clone, Copy)]
pub(super) struct LasOrigin<'a> {
    pub index: usize,
    pub origin: &'a Origin,
    pub header: &'a Header,
}

/// Consecutive rows of a batch that come from one origin, or from none.
pub(super) struct Run {
    pub origin: Option<usize>,
    pub is_las: bool,
    pub rows: Range<usize>,
}

pub(super) struct Census {
    origins: Arc<Origins>,
    present: BTreeSet<usize>,
    /// Absent in a guess.
    points: Option<u64>,
    /// The points of text and PLY files, where there are LAS files too.
    headerless: Profile,
    /// The points of no LAS file.
    loose: Profile,
}

impl Census {
    pub fn new(origins: Arc<Origins>) -> Self {
        let (headerless, loose) = Default::default();
        Self { origins, present: BTreeSet::new(), points: Some(0), headerless, loose }
    }

    /// The guess that every origin takes part. An empty one counts only if all are.
    pub fn of_all(origins: Arc<Origins>) -> Self {
        let all_empty = origins.list.iter().all(|origin| origin.points == 0);
        let present = (0..origins.list.len()).filter(|&index| all_empty || origins.list[index].points > 0).collect();
        Self { present, points: None, ..Self::new(origins) }
    }

    pub fn emptied(&self) -> Self {
        Self::new(self.origins.clone())
    }

    pub fn is_guess(&self) -> bool {
        self.points.is_none()
    }

    /// In a guess, as many as were loaded.
    pub fn points(&self) -> u64 {
        self.points.unwrap_or_else(|| self.present.iter().map(|&index| self.origins.list[index].points).sum())
    }

    pub fn has_sources_of(&self, other: &Census) -> bool {
        self.present == other.present
    }

    pub fn has_only_las(&self) -> bool {
        !self.present.is_empty() && self.las().len() == self.present.len()
    }

    pub fn las(&self) -> Vec<LasOrigin<'_>> {
        let origins = self.present.iter().map(|&index| (index, &self.origins.list[index]));
        origins
            .filter_map(|(index, origin)| Some(LasOrigin { index, origin, header: origin.header.as_ref()? }))
            .collect()
    }

    /// The fields that shape the file besides those of its LAS sources. Inserted documents take the layout of the
    /// LAS sources beside them, so that one of them cannot change every other record.
    pub fn loose_fields(&self) -> &[LooseField] {
        if self.las().is_empty() { &self.loose.0 } else { &self.headerless.0 }
    }

    pub fn add(&mut self, batch: &Columns) -> Vec<Run> {
        self.points = Some(self.points() + batch.rows() as u64);
        let runs = self.runs(batch);
        for run in &runs {
            self.present.extend(run.origin);
            if !run.is_las {
                self.loose.add(batch, &run.rows);
                if run.origin.is_some() && self.origins.any_las {
                    self.headerless.add(batch, &run.rows);
                }
            }
        }
        runs
    }

    fn runs(&self, batch: &Columns) -> Vec<Run> {
        let Some(Column::ObjectId(ids)) = batch.get("_id") else {
            return vec![Run { origin: None, is_las: false, rows: 0..batch.rows() }];
        };
        let mut end = 0;
        let runs = ids.chunk_by(|left, right| left[..7] == right[..7]).map(|ids| {
            let origin = self.origins.by_prefix.get(&ids[0][..7]).copied();
            let is_las = origin.is_some_and(|index| self.origins.list[index].header.is_some());
            end += ids.len();
            Run { origin, is_las, rows: end - ids.len()..end }
        });
        runs.collect()
    }
}
