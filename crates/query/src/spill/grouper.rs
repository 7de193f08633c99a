//! Any number of groups. What does not fit is written out as unfinished groups, in order of their keys' hashes,
//! and they are joined again a few at a time.

use stipple_document::{Doc, Result, Writer};

use super::runs::{Merge, Runs};
use super::{Budget, Claim};
use crate::pace::{Pace, sort_by};
use crate::warm::BATCH_ITEMS;
use crate::{GroupSpec, Groups};

/// A batch of groups ends at this size, so it needs no claim.
const BATCH_BYTES_MAX: usize = 32 << 10;
/// More groups than this outgrow the processor's cache.
const CACHED_GROUPS_MAX: usize = 1 << 15;

pub struct Grouper {
    groups: Groups,
    /// Once there are many groups, additions gather here and are looked up a batch at a time.
    recent: Groups,
    claim: Claim,
    runs: Runs,
    /// Once it has begun, `groups` holds only the latest few.
    merge: Option<Merge>,
    given: usize,
}

impl Grouper {
    pub fn new(spec: &GroupSpec, budget: &Budget) -> Grouper {
        let (groups, recent) = (Groups::new(spec), Groups::new(spec));
        Grouper { groups, recent, claim: budget.claim(), runs: Runs::default(), merge: None, given: 0 }
    }

    /// Adds to the groups that are in memory, and spills them if they no longer fit.
    #[inline]
    pub fn update(&mut self, add: impl FnOnce(&mut Groups) -> Result<()>) -> Result<()> {
        if self.groups.len() <= CACHED_GROUPS_MAX {
            add(&mut self.groups)?;
            return self.make_room();
        }
        add(&mut self.recent)?;
        if self.recent.len() < BATCH_ITEMS && self.recent.held_bytes() < BATCH_BYTES_MAX {
            return Ok(());
        }
        self.absorb_recent()
    }

    fn absorb_recent(&mut self) -> Result<()> {
        let count = self.recent.len();
        if count > 0 {
            self.groups.absorb(&mut self.recent, 0..count)?;
            self.recent.clear();
            self.make_room()?;
        }
        Ok(())
    }

    #[inline]
    fn make_room(&mut self) -> Result<()> {
        if self.claim.fits(self.groups.held_bytes()) { Ok(()) } else { self.spill() }
    }

    fn spill(&mut self) -> Result<()> {
        let groups = self.groups.take();
        self.runs.write(self.claim.budget(), |run| {
            let (mut order, mut partial): (Vec<_>, _) = (groups.keys().slots().collect(), Vec::new());
            sort_by(&mut order, &|left, right| left.hash.cmp(&right.hash))?;
            for batch in order.chunks(BATCH_ITEMS) {
                groups.warm(batch.iter().map(|slot| slot.position as usize));
                for slot in batch {
                    partial.clear();
                    let mut out = Writer::after(partial);
                    groups.write_partial(slot.position as usize, &mut out)?;
                    partial = out.into_buffer();
                    run.push(&slot.hash.to_be_bytes(), Doc::trusted(&partial))?;
                }
            }
            Ok(())
        })?;
        self.claim.release();
        Ok(())
    }

    /// Adds groups of the same spec, whose documents count as coming later.
    pub fn merge(&mut self, mut later: Grouper) -> Result<()> {
        if self.is_empty() {
            *self = later;
            return Ok(());
        }
        self.absorb_recent()?;
        later.absorb_recent()?;
        if !later.runs.is_empty() {
            self.spill()?;
            self.runs.append(later.runs);
        }
        // Its groups are moving here, and must not count twice.
        drop(later.claim);
        let (count, mut pace) = (later.groups.len(), Pace::default());
        for start in (0..count).step_by(BATCH_ITEMS) {
            pace.step(BATCH_BYTES_MAX)?;
            self.groups.absorb(&mut later.groups, start..count.min(start + BATCH_ITEMS))?;
            self.make_room()?;
        }
        Ok(())
    }

    /// The next group, as a position in a table. Nothing may be added after the first call.
    pub fn pop(&mut self) -> Result<Option<(&Groups, usize)>> {
        self.absorb_recent()?;
        if !self.runs.is_empty() {
            self.spill()?;
            self.merge = Some(self.runs.merge(self.claim.budget())?);
        }
        if let Some(merge) = self.merge.as_mut().filter(|_| self.given == self.groups.len()) {
            self.groups.clear();
            self.given = 0;
            let mut latest_hash = [0; 4];
            while let Some((hash, partial)) = merge.first()
                && (self.groups.held_bytes() < BATCH_BYTES_MAX || hash == latest_hash)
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
