//! The bounds on journals. The leader decides which rows go, so every replica can answer for the same stretch of time.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use stipple_document::{Docs, Key, KeyRange};
use stipple_proto::journal::{EVENTS_RETENTION, Place};
use stipple_store::{Edit, Table};
use tokio::time::sleep;

use super::row::{self, Row, Scan};
use super::{JOURNAL, Keeping, Mark};
use crate::Shard;
use crate::change;
use crate::error::{Failure, Result};

const TRIM_PERIOD: Duration = Duration::from_secs(1);
/// What one journal may store on one replica, unless its collection says otherwise.
const JOURNAL_BYTES_MAX: u64 = 2 << 30;
/// What is kept on a shard that is short of disk, so that a stream which keeps up goes on.
const SHORTAGE_RETENTION: Duration = Duration::from_secs(60);
/// A trim waits until it can take this share of a journal's time, or of its size.
const STEPS: u64 = 16;

impl Shard {
    pub(crate) async fn keep_trimming(self: Arc<Self>) {
        loop {
            sleep(TRIM_PERIOD).await;
            match self.trim().await {
                Ok(()) | Err(Failure::Call(_)) => {}
                Err(failure) => self.report("trimming journals", failure),
            }
        }
    }

    async fn trim(&self) -> Result<()> {
        self.group.leadership()?;
        let now_micros = self.host.clock.wall().as_micros() as u64;
        let has_lapsed = self.machine.state().journals.ledger.watches.values().any(|it| it.until_micros <= now_micros);
        let mut trims = BTreeMap::new();
        for (collection, table, retention, bytes_max) in self.bounds() {
            let retention_micros = retention.as_micros() as u64;
            let first = Scan::new(table.clone(), Place::default(), Place::MAX).next(Scan::ROWS_MAX, &self.host)?;
            let first_micros = Docs::trusted(&first.bytes).next().map_or(0, |row| Row::of(row).place.time_micros());
            let mut through_micros = now_micros.saturating_sub(retention_micros);
            let stored_bytes = live_bytes(&table);
            if stored_bytes > bytes_max {
                let share = 1.0 - (bytes_max - bytes_max / STEPS) as f64 / stored_bytes as f64;
                through_micros = through_micros.max(self.time_at(&table, share)?);
            } else if first_micros + retention_micros / STEPS > through_micros {
                continue;
            }
            trims.insert(collection, through_micros);
        }
        if trims.is_empty() && !has_lapsed { Ok(()) } else { self.enter(Some(Mark { trims, ..Mark::default() })).await }
    }

    /// Each journal, with how long it keeps rows and how many bytes.
    fn bounds(&self) -> Vec<(u64, Arc<Table>, Duration, u64)> {
        let ceiling = if self.shortage().is_some() { SHORTAGE_RETENTION } else { Duration::MAX };
        let state = self.machine.state();
        let journals = &state.journals;
        let bound = |(&collection, table): (&u64, &Arc<Table>)| {
            let keeping = state.collections.get(&collection).map(|found| Keeping::of(&found.standing.definition));
            let Keeping { seconds, bytes_max } = keeping.unwrap_or_default();
            let mut names = journals.ledger.contents.get(&collection).into_iter().flat_map(|it| it.last_micros.keys());
            let for_streams =
                if names.any(|name| journals.is_watched(name)) { EVENTS_RETENTION } else { Duration::ZERO };
            let retention = for_streams.max(Duration::from_secs(seconds)).min(ceiling);
            (collection, table.clone(), retention, bytes_max.unwrap_or(JOURNAL_BYTES_MAX))
        };
        journals.tables.iter().map(bound).collect()
    }

    /// The time of the row that has this share of the rows before it.
    fn time_at(&self, table: &Arc<Table>, share: f64) -> Result<u64> {
        let (mut scan, mut rest) =
            (Scan::new(table.clone(), Place::default(), Place::MAX), table.documents() as f64 * share);
        let mut time_micros = 0;
        while rest > 0.0 && !scan.is_done() {
            let batch = self.host.workers.heavy(|| scan.next(1, &self.host))?;
            let last = Docs::trusted(&batch.bytes).take(rest.ceil() as usize).last();
            time_micros = last.map_or(time_micros, |row| Row::of(row).place.time_micros());
            rest -= batch.count as f64;
        }
        Ok(time_micros)
    }
}

/// What the rows that are not trimmed take in their segments. Merges give back the rest.
fn live_bytes(table: &Table) -> u64 {
    let share = |part: &stipple_store::Part| {
        (part.segment().stored_bytes() * part.live_rows() / part.segment().rows().max(1)) as u64
    };
    table.parts().iter().map(share).sum()
}

pub fn apply(edit: &mut Edit, collection: u64, through_micros: u64) -> stipple_store::Result<()> {
    let Some(table) = edit.table_mut(collection | JOURNAL) else { return Ok(()) };
    let end = Key::of(row::id(Place::end_of(through_micros).next()).as_value());
    change::unless_damaged(table, |table| table.delete_ranges(&[KeyRange { start: Key::MIN, end }]))?;
    if table.documents() == 0 && table.usable().is_ok() {
        edit.remove(collection | JOURNAL);
    }
    Ok(())
}
