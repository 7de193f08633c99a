//! One replica of one shard: it owns ranges of keys, and serves reads and writes on them.
//!
//! The leader evaluates each write and proposes its effects, with a retry record, to the shard's Raft group. Every
//! replica applies them to its own store. `shard.proto` describes the requests. Nothing here knows the wire protocol.

mod backup;
mod blob_pace;
mod change;
mod cursors;
mod define;
mod donor;
mod error;
mod expiry;
mod growth;
mod handover;
mod insert;
mod journal;
mod lane;
mod machine;
mod matches;
mod multi;
mod read;
mod recipient;
mod records;
mod reservation;
mod rows;
mod rules;
mod service;
mod settle;
mod shortage;
mod sizes;
mod spans;
mod standing;
mod state;
mod statement;
mod terms;
#[cfg(test)]
mod tests;
mod unique;
mod upkeep;
mod verify;
mod write;

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use stipple_host::Host;
use stipple_replica::{Fault, Group, Replicas};
use stipple_rpc::{GroupId, Network};
use stipple_store::{Cache, Compression, Store};
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::backup::Backups;
pub use crate::change::attachments_of;
use crate::cursors::Cursors;
use crate::lane::Lanes;
use crate::machine::Machine;
use crate::rules::ParsedRules;
use crate::shortage::ShortFollowers;

/// Where a node keeps its log, in its data folder.
pub const LOG_FOLDER: &str = "log";

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Between one pass of the scrub and the next.
    pub scrub_pause: Duration,
    /// For all the replicas of a node together.
    pub scrub_bytes_per_second: u64,
    /// What all open cursors may hold between batches. Past it, a read that needs a cursor is refused.
    pub cursors_bytes_max: usize,
    pub compression: Compression,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            scrub_pause: Duration::from_secs(3600),
            scrub_bytes_per_second: 2 << 20,
            cursors_bytes_max: 512 << 20,
            compression: Compression::Fast,
        }
    }
}

pub struct Shard {
    host: Host,
    network: Arc<dyn Network>,
    replicas: Replicas,
    group: Group,
    limits: Limits,
    machine: Arc<Machine>,
    lanes: Mutex<Lanes>,
    parsed_rules: Mutex<ParsedRules>,
    cursors: Mutex<Cursors>,
    backups: Mutex<Backups>,
    short_followers: Mutex<ShortFollowers>,
    /// The migrations that this replica is donating, and whose commit it has not yet proposed.
    unproposed: Mutex<BTreeSet<u64>>,
    /// When a change stream was last given events.
    streamed_at: Mutex<Option<Instant>>,
    /// Woken when a backup's hold or a reservation ends before its time.
    unblocked: Notify,
    /// Held during a merge, so that an index build and the background never work on the same segments.
    merging: tokio::sync::Mutex<()>,
    blob_pace: blob_pace::BlobPace,
}

impl Shard {
    /// Opens this node's replica of the shard `group`, which [`Replicas::create`] has made, and serves it until it is
    /// stopped. Other groups are found through the network's directory.
    pub async fn start(
        host: Host,
        network: Arc<dyn Network>,
        replicas: &Replicas,
        cache: &Arc<Cache>,
        group: GroupId,
        limits: Limits,
    ) -> Result<Arc<Shard>, Fault> {
        let (store, recovered) = host.workers.heavy(|| Store::open(host.disk.clone(), &folder(group), cache))?;
        let store = store.with_copies_in(LOG_FOLDER.as_ref());
        let machine = Arc::new(Machine::new(group, store.with_compression(limits.compression), recovered, &host)?);
        let shard = Arc::new(Shard {
            group: replicas.open(group, machine.clone()).await?,
            replicas: replicas.clone(),
            host,
            network,
            limits,
            machine,
            lanes: Mutex::default(),
            parsed_rules: Mutex::default(),
            cursors: Mutex::default(),
            backups: Mutex::default(),
            short_followers: Mutex::default(),
            unproposed: Mutex::default(),
            streamed_at: Mutex::default(),
            unblocked: Notify::new(),
            merging: tokio::sync::Mutex::default(),
            blob_pace: Default::default(),
        });
        shard.network.services().register(group, shard.clone());
        shard.group.spawn(shard.clone().tidy());
        shard.group.spawn(shard.clone().keep_checkpoints());
        shard.group.spawn(shard.clone().write_blob_files());
        shard.group.spawn(shard.clone().keep_merging());
        shard.group.spawn(shard.clone().keep_expiring());
        shard.group.spawn(shard.clone().keep_trimming());
        shard.group.spawn(shard.clone().scrub());
        shard.group.spawn(shard.clone().announce_shortage());
        shard.group.spawn(shard.clone().resolve_doubts());
        Ok(shard)
    }

    pub fn group(&self) -> &Group {
        &self.group
    }

    /// Open cursors and backup pins. No other replica can take them over, so they fail when this one stops.
    pub fn readers(&self) -> usize {
        self.cursors.lock().count() + self.backups.lock().pins()
    }

    pub fn stored_bytes(&self) -> u64 {
        self.machine.store.stored_bytes()
    }

    /// Ends the replica's tasks, and returns once nothing can touch its folder. Its memory goes with the last handle.
    pub async fn stop(&self) {
        self.replicas.close(self.group.id()).await;
        let machine = self.machine.clone();
        self.host.workers.blocking(move || machine.close()).await;
    }

    /// Removes the folder of a replica that is not running.
    pub async fn delete(host: &Host, group: GroupId) -> io::Result<()> {
        let disk = host.disk.clone();
        host.workers.blocking(move || disk.remove_folder(&folder(group))).await
    }

    /// Short work stays on its thread, since handing the thread's other tasks away costs more than the work.
    fn heavy_if<T>(&self, long: bool, work: impl FnOnce() -> T) -> T {
        if long { self.host.workers.heavy(work) } else { work() }
    }
}

fn folder(group: GroupId) -> PathBuf {
    PathBuf::from(format!("shard-{group}"))
}
