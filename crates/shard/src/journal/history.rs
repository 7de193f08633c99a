//! Reading the past: a collection as it was at some time, or the versions of a document.
//!
//! History migrates with its keys, so their present owner answers for all of it, whoever owned them then. Rows of keys
//! that have since left stay behind for change streams, and are passed over here.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use stipple_document::{Doc, Docs, ValueBuf, Writer, bail};
use stipple_proto::journal::Place;
use stipple_proto::{MarkRequest, ReadRequest, ReadTerms, ReplicaRole, ShardRequest, shard_request};
use stipple_query::Past;
use stipple_rpc::GroupClient;
use stipple_store::{Layout, Table};
use tokio::time::{sleep, timeout};

use super::events::{self, Images};
use super::row::{self, Row, Scan};
use super::{Carried, Keeping, LAYOUT};
use crate::Shard;
use crate::change::id_of;
use crate::error::{Result, STALE};
use crate::spans::KeySet;
use crate::standing::Standing;

/// How far another node's clock may be ahead, and so how long a read waits for its time to come.
const SKEW_MAX: Duration = Duration::from_secs(2);
/// A table that is put together for one read is compressed whenever it has gained this much.
const LOOSE_BYTES_MAX: usize = 16 << 20;

/// A collection and its journal, after the same entry.
struct Pinned {
    standing: Arc<Standing>,
    table: Arc<Table>,
    journal: Arc<Table>,
    since_micros: u64,
}

impl Shard {
    /// The table on which to run the query. For versions it holds `{_id: place, event}` for each.
    pub(crate) async fn past(&self, request: &ReadRequest, past: Past) -> Result<Arc<Table>> {
        if let Past::At { time_micros } = past {
            self.await_time(time_micros, request.terms).await?;
        }
        let pinned = self.pin_history(request.collection, request.ownership_version)?;
        if !pinned.standing.frozen.is_empty() {
            return Err(STALE);
        } else if Keeping::of(&pinned.standing.definition).seconds == 0 {
            let namespace = &pinned.standing.definition.namespace;
            bail!(SnapshotTooOld, "{namespace} keeps no history; collMod with 'historySeconds' starts it");
        }
        let table = stipple_query::long(&self.host.workers, || {
            Ok(match past {
                Past::At { time_micros } => self.rewind(&pinned, time_micros),
                Past::VersionsOf(id) => self.versions(&pinned, id),
            })
        })?;
        table.map(Arc::new)
    }

    /// Returns once this replica has every entry up to the time, and no other can follow.
    async fn await_time(&self, time_micros: u64, terms: Option<ReadTerms>) -> Result<()> {
        if time_micros <= self.machine.state().applied_time_micros {
            return Ok(());
        }
        let lead = Duration::from_micros(time_micros).saturating_sub(self.host.clock.wall());
        if lead > SKEW_MAX {
            bail!(InvalidOptions, "the time to read as of is in the future");
        } else if !lead.is_zero() {
            // Raising the log's clock instead would date the next writes ahead, and hide them from a read as of now.
            sleep(lead).await;
        }
        let is_as_follower =
            |terms: &ReadTerms| terms.role() != ReplicaRole::Leader && self.group.leadership().is_err();
        let Some(terms) = terms.filter(is_as_follower) else { return self.reach(time_micros).await };
        // A quiet shard has no later entry until its leader is asked for one.
        let mark = shard_request::Kind::Mark(MarkRequest { reach_micros: time_micros, ..MarkRequest::default() });
        let wait = Duration::from_millis(terms.wait_millis.into());
        let call = GroupClient::of(self.network.clone(), self.group.id()).call(ShardRequest { kind: Some(mark) });
        if timeout(wait, async { call.await.is_ok() && self.group.catch_up().await.is_ok() }).await != Ok(true) {
            bail!(FailedToSatisfyReadPreference, "did not reach the time to read as of within {wait:?}");
        }
        Ok(())
    }

    fn pin_history(&self, collection: u64, ownership_version: u64) -> Result<Pinned> {
        let state = self.machine.state();
        let found = state.collections.get(&collection).filter(|it| it.standing.ownership_version == ownership_version);
        let found = found.ok_or(STALE)?;
        found.table.usable()?;
        Ok(Pinned {
            standing: found.standing.clone(),
            table: found.table.clone(),
            journal: state.journals.table(collection).cloned().unwrap_or_else(|| Table::new(LAYOUT.clone()).into()),
            since_micros: found.history_since_micros,
        })
    }

    /// Puts each document that has changed since back as its first later change found it.
    fn rewind(&self, pinned: &Pinned, time_micros: u64) -> Result<Table> {
        if time_micros < pinned.since_micros {
            let (namespace, seconds) = (&pinned.standing.definition.namespace, pinned.since_micros.div_ceil(1_000_000));
            bail!(SnapshotTooOld, "the history of {namespace} on one shard begins {seconds} s after 1970");
        }
        let (mut table, mut seen) = (Loose::of(Table::clone(&pinned.table)), HashSet::new());
        table.table.waive_checks();
        let scan = Scan::new(pinned.journal.clone(), Place::end_of(time_micros), Place::MAX);
        self.visit(scan, &pinned.standing.owned, pinned.table.layout(), |row| {
            let (key, id) = (row.shard_key(pinned.table.layout()), id_of(row.key.expect("a write has a key")));
            let mut identity = key.clone();
            identity.push(id);
            if seen.insert(identity) {
                table.table.delete(&key, id)?;
                row.before.map(|before| table.add(before)).transpose()?;
            }
            Ok(())
        })?;
        Ok(table.table)
    }

    fn versions(&self, pinned: &Pinned, id: ValueBuf) -> Result<Table> {
        let scan = Scan::new(pinned.journal.clone(), Place::end_of(pinned.since_micros), Place::MAX);
        let mut table = Loose::of(Table::new(LAYOUT.clone()));
        self.visit(Scan { only: Some(id), ..scan }, &pinned.standing.owned, pinned.table.layout(), |row| {
            let mut version = Writer::new();
            version.put("_id", row::id(row.place)).open_doc("event");
            events::write(row, Images { after: true, before: true }, &mut version);
            version.close();
            table.add(version.finish().as_doc())
        })?;
        Ok(table.table)
    }

    /// Visits the scan's rows that concern these keys, in order.
    fn visit(
        &self,
        mut scan: Scan,
        keys: &KeySet,
        layout: &Layout,
        mut visit: impl FnMut(&Row) -> Result<()>,
    ) -> Result<()> {
        while !scan.is_done() {
            stipple_query::poll()?;
            for stored in Docs::trusted(&scan.next(1, &self.host)?.bytes) {
                let row = Row::of(stored);
                if keys.contains(&row.shard_key(layout)) {
                    visit(&row)?;
                }
            }
        }
        Ok(())
    }

    /// The next piece of the keys' history between two places, of which it moves the first on.
    pub(crate) fn next_history(
        &self,
        standing: &Standing,
        keys: &KeySet,
        carried: &mut Place,
        through: Place,
    ) -> Result<Option<Carried>> {
        if Keeping::of(&standing.definition).seconds == 0 || *carried >= through {
            return Ok(None);
        }
        let pinned = self.pin_history(standing.definition.id, standing.ownership_version)?;
        let mut scan = Scan::new(pinned.journal, Place::end_of(pinned.since_micros).max(*carried), through);
        let batch = self.host.workers.heavy(|| scan.next(1, &self.host))?;
        *carried = scan.after;
        let moves = |stored: &Doc| keys.contains(&Row::of(*stored).shard_key(pinned.table.layout()));
        let rows: Vec<&[u8]> = Docs::trusted(&batch.bytes).filter(moves).map(Doc::as_bytes).collect();
        Ok(Some(Carried { rows: rows.concat().into(), history_since_micros: pinned.since_micros }))
    }
}

/// A table that no store looks after.
struct Loose {
    table: Table,
    added_bytes: usize,
}

impl Loose {
    fn of(table: Table) -> Loose {
        Loose { table, added_bytes: 0 }
    }

    fn add(&mut self, document: Doc) -> Result<()> {
        self.table.insert(document);
        self.added_bytes += document.as_bytes().len();
        if self.added_bytes > LOOSE_BYTES_MAX {
            self.table.seal()?;
            self.added_bytes = 0;
        }
        Ok(())
    }
}
