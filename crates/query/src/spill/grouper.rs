//! Any number of groups. What does not fit is written out as unfinished groups, in order of their keys' hashes,
//! and they are joined again a few at a time.

use stipple_document::{Doc, Result, Writer};

use super::runs::{Merge, Runs};
use super::{Budget, Claim};
use crate::pace::{Pace, sort_by};
use crate::{GroupSpec, Groups};

/// About this much of the spilled groups is joined at a time.
const JOINED_BYTES: usize = 32 << 10;

pub struct Grouper {
    groups: Groups,
    claim: Claim,
    runs: Runs,
    /// Once it has begun, `groups` holds only the latest few.
    merge: Option<Merge>,
    given: usize,
}

impl Grouper {
    pub fn new(spec: &GroupSpec, budget: &Budget) -> Grouper {
        Grouper { groups: Groups::new(spec), claim: budget.claim(), runs: Runs::default(), merge: None, given: 0 }
    }

    /// Adds to the groups that are in memory, and spills them if they no longer fit.
    #[inline]
    pub fn update(&mut self, add: impl FnOnce(&mut Groups) -> Result<()>) -> Result<()> {
        add(&mut self.groups)?;
        if self.claim.fits(self.groups.held_bytes()) { Ok(()) } else { self.spill() }
    }

    fn spill(&mut self) -> Result<()> {
        let groups = self.groups.take();
        self.runs.write(self.claim.budget(), |run| {
            let (mut order, mut partial): (Vec<_>, _) = (groups.keys().slots().collect(), Vec::new());
            sort_by(&mut order, &|left, right| left.hash.cmp(&right.hash))?;
            for slot in order {
                partial.clear();
                let mut out = Writer::after(partial);
                groups.write_partial(slot.position as usize, &mut out)?;
                partial = out.into_buffer();
                run.push(&slot.hash.to_be_bytes(), Doc::trusted(&partial))?;
            }
            Ok(())
        })?;
        self.claim.release();
        Ok(())
    }

    /// Adds groups of the same spec, whose documents count as coming later.
    pub fn merge(&mut self, later: Grouper) -> Result<()> {
        if self.is_empty() {
            *self = later;
            return Ok(());
        }
        if !later.runs.is_empty() {
            self.spill()?;
            self.runs.append(later.runs);
        }
        // Its groups are moving here, and must not count twice.
        drop(later.claim);
        let mut pace = Pace::default();
        later.groups.consume(|key, states| {
            pace.step(key.bytes.len())?;
            self.update(|groups| groups.merge_states(key, states))
        })
    }

    /// The next group, as a position in a table. Nothing may be added after the first call.
    pub fn pop(&mut self) -> Result<Option<(&Groups, usize)>> {
        if !self.runs.is_empty() {
            self.spill()?;
            self.merge = Some(self.runs.merge(self.claim.budget())?);
        }
        if let Some(merge) = self.merge.as_mut().filter(|_| self.given == self.groups.len()) {
            self.groups.clear();
            self.given = 0;
            let mut latest_hash = [0; 4];
            while let Some((hash, partial)) = merge.first()
                && (self.groups.held_bytes() < JOINED_BYTES || hash == latest_hash)
            {
                latest_hash.copy_from_slice(hash);
                self.groups.merge_partial(partial)?;
                merge.advance()?;
            }
        }
        if self.given == self.groups.len() {
            return Ok(None);
        }
        self.given += 1;
        Ok(Some((&self.groups, self.given - 1)))
    }

    pub(crate) fn held_bytes(&self) -> usize {
        self.groups.held_bytes() + self.merge.as_ref().map_or(0, Merge::held_bytes)
    }

    pub fn is_empty(&self) -> bool {
        self.given == self.groups.len() && self.runs.is_empty() && self.merge.as_ref().and_then(Merge::first).is_none()
    }
}
