//! How lately and how fast each table has been written to. A table that has gone quiet and needs no more upkeep is
//! forgotten until its next write.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};

use crate::policy::Pace;

/// A table is quiet once this many ticks have passed without an edit.
const QUIET_TICKS: u8 = 3;
/// A table is being loaded while it has lately gained this many rows in whole segments.
const LOADING_ROWS_MIN: u64 = 1 << 16;

#[derive(Clone, Copy, Default)]
struct Recent {
    idle_ticks: u8,
    /// Each tick halves it.
    loaded_rows: u64,
}

impl Recent {
    fn pace(self) -> Pace {
        match self.idle_ticks {
            QUIET_TICKS.. => Pace::Quiet,
            // The first tick may follow an edit at once, so only the second shows a pause.
            0 | 1 if self.loaded_rows >= LOADING_ROWS_MIN => Pace::Loading,
            _ => Pace::Steady,
        }
    }
}

#[derive(Default)]
pub(crate) struct Activity {
    unsettled: BTreeMap<u64, Recent>,
    /// The table that was last offered a merge.
    last_turn: u64,
}

impl Activity {
    pub fn note_write(&mut self, table: u64, loaded_rows: u64) {
        let recent = self.unsettled.entry(table).or_default();
        // The cap lets a load of any speed be forgotten within three ticks.
        *recent = Recent { idle_ticks: 0, loaded_rows: (recent.loaded_rows + loaded_rows).min(4 * LOADING_ROWS_MIN) };
    }

    /// Returns the tables that are quiet, but not yet settled.
    pub fn tick(&mut self) -> Vec<u64> {
        for recent in self.unsettled.values_mut() {
            *recent = Recent { idle_ticks: recent.idle_ticks.saturating_add(1), loaded_rows: recent.loaded_rows / 2 };
        }
        self.tables_at(Pace::Quiet)
    }

    /// The unsettled tables that have this pace.
    pub fn tables_at(&self, pace: Pace) -> Vec<u64> {
        self.unsettled.iter().filter(|(_, recent)| recent.pace() == pace).map(|(&table, _)| table).collect()
    }

    pub fn pace_of(&self, table: u64) -> Pace {
        self.unsettled.get(&table).map_or(Pace::Quiet, |recent| recent.pace())
    }

    /// That of the busiest table.
    pub fn pace(&self) -> Pace {
        self.unsettled.values().map(|recent| recent.pace()).max().unwrap_or(Pace::Quiet)
    }

    pub fn unsettled_tables(&self) -> usize {
        self.unsettled.len()
    }

    /// The unsettled tables take turns, so that none waits for all of another's merges.
    pub fn next_turn(&mut self) -> Option<u64> {
        let later = self.unsettled.range((Excluded(self.last_turn), Unbounded));
        self.last_turn = *later.chain(&self.unsettled).next()?.0;
        Some(self.last_turn)
    }

    pub fn forget(&mut self, table: u64) {
        self.unsettled.remove(&table);
    }
}
