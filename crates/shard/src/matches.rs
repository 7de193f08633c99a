//! The identities of a filter's matches, in order, within the memory of one sort.
//!
//! Those that do not fit are spilled. Deletes must work on a full disk too, so there only the first matches are kept,
//! and the caller scans again for the rest.

use stipple_document::{Code, Doc, Key, Result};
use stipple_host::Host;
use stipple_query::scan::Morsels;
use stipple_query::spill::{Budget, Sorter};
use stipple_query::{Filter, long, poll};
use stipple_store::Table;

use crate::change::Identity;
use crate::spans::KeySet;
use crate::write::{ENTRY_BYTES_MAX, ENTRY_STATEMENTS_MAX};

/// A generous guess at what a sort holds for each match that it is asked to keep.
const KEPT_MATCH_BYTES: usize = 512;
/// A window needs a match to change and one to end at.
const KEPT_MATCHES_MIN: usize = 2;

/// A match, and its place in the order.
pub type Candidate = (Key, Identity);

/// All the matches from the previous window up to `end`.
pub struct Window {
    pub candidates: Vec<Candidate>,
    pub end: Key,
}

pub struct Matches {
    sorter: Sorter,
    /// The match that starts the next window.
    next: Option<Candidate>,
    /// How many more of the sorter's entries are sure to follow without a gap.
    trusted: usize,
}

impl Matches {
    /// Leaves out identities that are not `within` the set.
    pub fn scan(table: &Table, filter: &Filter, within: &KeySet, host: &Host) -> Result<Matches> {
        let morsels = Morsels::new(table, filter)?;
        let budget = Budget::new(host, "a write to many documents", true);
        let key_fields = table.layout().shard_key().map_or(&[][..], |key| key.fields());
        let names: Vec<&str> = key_fields.iter().filter_map(|field| field.path.parts().next()).chain(["_id"]).collect();
        let identifies = |name: &[u8]| names.iter().any(|own| own.as_bytes() == name);
        let attempt = |kept: Option<usize>| {
            let mut sorter = Sorter::new(&budget, kept);
            for morsel in 0..morsels.len() {
                poll()?;
                morsels.visit_kept(morsel, &identifies, |document| {
                    let identity = Identity::of(table, document);
                    let place = identity.place();
                    if within.contains(&place) { sorter.add(place, Doc::trusted(&identity.id)) } else { Ok(()) }
                })?;
            }
            let mut matches = Matches { sorter, next: None, trusted: kept.unwrap_or(usize::MAX) };
            matches.advance()?;
            Ok(matches)
        };
        let mut kept = None;
        loop {
            match if morsels.len() > 1 { long(&host.workers, || attempt(kept)) } else { attempt(kept) } {
                Err(error) if error.code == Code::OutOfDiskSpace && kept != Some(KEPT_MATCHES_MIN) => {
                    let fitting = host.workers.memory().stage_bytes_max() / KEPT_MATCH_BYTES;
                    kept = Some(kept.map_or(fitting, |too_many| too_many / 16).max(KEPT_MATCHES_MIN));
                }
                result => return result,
            }
        }
    }

    /// Whether any further window takes another scan.
    pub fn is_spent(&self) -> bool {
        self.trusted == 0
    }

    /// About one log entry's worth.
    pub fn next_window(&mut self) -> Result<Window> {
        let (mut candidates, mut bytes) = (Vec::new(), 0);
        while candidates.len() < ENTRY_STATEMENTS_MAX
            && bytes < ENTRY_BYTES_MAX
            && !self.is_spent()
            && let Some(candidate) = self.next.take()
        {
            bytes += candidate.0.len();
            candidates.push(candidate);
            self.advance()?;
        }
        Ok(Window { candidates, end: self.next.as_ref().map_or_else(Key::max, |(place, _)| place.clone()) })
    }

    fn advance(&mut self) -> Result<()> {
        self.trusted -= 1;
        self.next = self.sorter.pop()?.map(|(place, id)| {
            let identity = Identity::at(&place, id);
            (place, identity)
        });
        Ok(())
    }
}
