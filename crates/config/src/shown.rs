//! The migrations that this replica is driving, and the latest that it has seen to their ends. They are only for show,
//! so they stay in memory, and a new leader starts with none.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::Mutex;
use stipple_proto::{MigrationPhase, MigrationStatus};

use crate::catalog::Collection;
use crate::error::Result;
use crate::format::Migrate;
use crate::leader::Leader;
use crate::shards::span_of;

const ENDED_MIGRATIONS_MAX: usize = 64;

/// By id, each with its start on the monotonic clock.
#[derive(Default)]
pub struct ShownMigrations(Mutex<BTreeMap<u64, (MigrationStatus, Duration)>>);

/// Shows a migration as running. If it is dropped first, the term is over and the outcome is the next leader's to show.
pub struct Shown<'a> {
    leader: &'a Leader,
    id: u64,
}

fn is_running(migration: &MigrationStatus) -> bool {
    matches!(migration.phase(), MigrationPhase::Moving | MigrationPhase::Finishing)
}

impl Leader {
    pub fn show(&self, collection: &Collection, migration: &Migrate) -> Result<Shown<'_>> {
        let (catalog, clock) = (self.catalog()?, &self.server.host.clock);
        let spans = migration.ranges.iter().map(|range| span_of(range, migration.donor));
        let status = MigrationStatus {
            id: migration.id,
            namespace: collection.namespace().to_owned(),
            donor: catalog.shard_name(migration.donor).to_owned(),
            recipient: catalog.shard_name(migration.recipient).to_owned(),
            chunks: spans.map(|span| collection.chunks.count_in(span)).sum(),
            phase: MigrationPhase::Moving.into(),
            started_millis: clock.wall().as_millis() as u64,
            elapsed_millis: 0,
        };
        self.server.shown.0.lock().insert(migration.id, (status, clock.monotonic()));
        Ok(Shown { leader: self, id: migration.id })
    }

    /// The newest first.
    pub fn shown_migrations(&self) -> Vec<MigrationStatus> {
        let mut entries = self.server.shown.0.lock();
        for (status, started) in entries.values_mut().filter(|(status, _)| is_running(status)) {
            status.elapsed_millis = self.millis_since(*started);
        }
        entries.values().rev().map(|(status, _)| status.clone()).collect()
    }

    fn millis_since(&self, started: Duration) -> u64 {
        self.server.host.clock.monotonic().saturating_sub(started).as_millis() as u64
    }
}

impl Shown<'_> {
    pub fn enter(&self, phase: MigrationPhase) {
        if let Some((status, started)) = self.leader.server.shown.0.lock().get_mut(&self.id) {
            status.set_phase(phase);
            status.elapsed_millis = self.leader.millis_since(*started);
        }
    }
}

impl Drop for Shown<'_> {
    fn drop(&mut self) {
        let mut entries = self.leader.server.shown.0.lock();
        let mut ended = entries.iter().rev().filter(|(_, (status, _))| !is_running(status));
        let surplus = ended.nth(ENDED_MIGRATIONS_MAX).map(|(id, _)| *id);
        entries.retain(|id, (status, _)| if is_running(status) { *id != self.id } else { Some(*id) != surplus });
    }
}
