//! Any number of groups. What does not fit is written out as unfinished groups, which are joined again one at a time.

use stipple_document::{Key, Result, Writer};

use super::runs::{Merge, Runs};
use super::{Budget, Claim};
use crate::pace::{Pace, sort_by};
use crate::{GroupSpec, Groups};

pub struct Grouper {
    groups: Groups,
    claim: Claim,
    runs: Runs,
    /// Once it has begun, `groups` holds only the latest group.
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
            let mut pace = Pace::default();
            let keyed = |position| pace.step(0).map(|()| (Key::of(groups.get(position).0), position));
            let mut order = (0..groups.len()).map(keyed).collect::<Result<Vec<_>>>()?;
            sort_by(&mut order, &Ord::cmp)?;
            order.into_iter().try_for_each(|(key, position)| {
                let mut partial = Writer::new();
                groups.write_partial(position, &mut partial)?;
                run.push(&key, partial.finish().as_doc())
            })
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
        if let Some(merge) = &mut self.merge {
            self.groups.clear();
            self.given = 0;
            while let Some((key, partial)) = merge.pop()? {
                self.groups.merge_partial(partial.as_doc())?;
                if merge.next_key() != Some(&key) {
                    break;
                }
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
        self.given == self.groups.len()
            && self.runs.is_empty()
            && self.merge.as_ref().and_then(Merge::next_key).is_none()
    }
}
