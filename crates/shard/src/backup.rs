//! A shard's part in a backup: hold writes for a moment, pin the tables, and then hand out their segments.
//!
//! A hold only makes a good cut likely. What proves it is that, when the hold ends, this replica leads and has applied
//! nothing since the pin. So no clock and no failover can make a bad cut count.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use stipple_document::bail;
use stipple_proto::{
    BackupHoldResponse, BackupListRequest, BackupListResponse, BackupPiece, BackupReadRequest, BackupResumeResponse,
    PinnedCollection, PinnedSegment,
};
use stipple_store::{Exported, Segment, Table};
use tokio::time::{Instant, timeout_at};

use crate::Shard;
use crate::error::Result;

const HOLD_MAX: Duration = Duration::from_secs(2);
const PINS_MAX: usize = 4;
const PIN_IDLE_MAX: Duration = Duration::from_secs(300);
/// A pin whose hold nobody ended belongs to an attempt that has been given up.
const UNRESUMED_PIN_LIFE: Duration = Duration::from_secs(10);
const LIST_SEGMENTS_MAX: usize = 32;
const PIECE_BYTES_MAX: usize = 4 << 20;

#[derive(Default)]
pub struct Backups {
    /// The backup that holds writes, and until when.
    hold: Option<(u64, Instant)>,
    /// By backup, with the time at which each expires.
    pins: BTreeMap<u64, (Arc<Pin>, Instant)>,
}

struct Pin {
    applied_index: u64,
    collections: Vec<PinnedCollection>,
    tables: BTreeMap<u64, Arc<Table>>,
    /// By collection, made when it is first listed.
    exports: Mutex<BTreeMap<u64, Vec<Exported>>>,
    /// The segments that have been listed, by hash.
    listed: Mutex<BTreeMap<Bytes, Arc<Segment>>>,
}

impl Backups {
    /// When the hold lapses, if there is one.
    pub fn hold_end(&self) -> Option<Instant> {
        self.hold.map(|(_, end)| end).filter(|&end| Instant::now() < end)
    }

    pub fn pins(&self) -> usize {
        self.pins.len()
    }

    pub fn expire(&mut self) {
        self.hold = self.hold.filter(|&(_, end)| Instant::now() < end);
        self.pins.retain(|_, (_, end)| Instant::now() < *end);
    }

    /// Returns when the hold lapses.
    fn hold(&mut self, backup: u64) -> Result<Instant> {
        self.expire();
        if self.pins.len() >= PINS_MAX && !self.pins.contains_key(&backup) {
            bail!(ConflictingOperationInProgress, "a shard serves at most {PINS_MAX} backups at once");
        }
        match *self.hold.get_or_insert_with(|| (backup, Instant::now() + HOLD_MAX)) {
            (holder, end) if holder == backup => Ok(end),
            _ => bail!(ConflictingOperationInProgress, "another backup is holding the shard's writes"),
        }
    }

    fn pin(&mut self, backup: u64) -> Result<Arc<Pin>> {
        let Some((pin, end)) = self.pins.get_mut(&backup) else {
            bail!(CursorNotFound, "the shard no longer keeps the state that this backup was copying");
        };
        *end = Instant::now() + PIN_IDLE_MAX;
        Ok(pin.clone())
    }
}

impl Shard {
    pub(crate) async fn hold_for_backup(&self, backup: u64) -> Result<BackupHoldResponse> {
        let term = self.group.leadership()?;
        let end = self.backups.lock().hold(backup)?;
        let drained = timeout_at(end, self.drain_lanes(term)).await;
        let pin = self.pin_all();
        let mut backups = self.backups.lock();
        if drained.ok().transpose()?.is_none() || backups.hold != Some((backup, end)) {
            bail!(ConflictingOperationInProgress, "a long write kept the shard from holding still for the backup");
        }
        let (pin, _) = backups.pins.entry(backup).or_insert((Arc::new(pin), Instant::now() + UNRESUMED_PIN_LIFE));
        Ok(BackupHoldResponse { node: self.network.node(), collections: pin.collections.clone() })
    }

    fn pin_all(&self) -> Pin {
        let state = self.machine.state();
        let collections = state.collections.iter().map(|(&collection, found)| PinnedCollection {
            collection,

            ownership_version: found.standing.ownership_version,
            documents: found.table.documents(),
        });
        let tables = state.collections.iter().map(|(&id, found)| (id, found.table.clone()));
        Pin {
            applied_index: state.applied_index,
            collections: collections.collect(),
            tables: tables.collect(),
            exports: Mutex::default(),
            listed: Mutex::default(),
        }
    }

    pub(crate) async fn resume_after_backup(&self, backup: u64) -> BackupResumeResponse {
        let leads = self.group.read_barrier().await.is_ok();
        let applied_index = self.machine.state().applied_index;
        let lasted = leads && self.backups.lock().pin(backup).is_ok_and(|pin| pin.applied_index == applied_index);
        self.end_hold(backup);
        BackupResumeResponse { lasted }
    }

    pub(crate) fn release_backup(&self, backup: u64) {
        self.end_hold(backup);
        // Freeing a view can be slow, so it outlives the lock.
        let _released = self.backups.lock().pins.remove(&backup);
    }

    fn end_hold(&self, backup: u64) {
        self.backups.lock().hold.take_if(|(holder, _)| *holder == backup);
        self.unblocked.notify_waiters();
    }

    pub(crate) async fn list_backup(&self, request: BackupListRequest) -> Result<BackupListResponse> {
        let pin = self.backups.lock().pin(request.backup)?;
        self.host.workers.blocking(move || pin.list(request.collection, request.start as usize)).await
    }

    pub(crate) async fn read_backup(&self, request: BackupReadRequest) -> Result<BackupPiece> {
        let pin = self.backups.lock().pin(request.backup)?;
        let Some(segment) = pin.listed.lock().get(&request.hash).cloned() else {
            bail!(BadValue, "the backup asked for a segment that it has not listed");
        };
        let read = move || segment.read(request.offset, PIECE_BYTES_MAX);
        Ok(BackupPiece { contents: self.host.workers.blocking(read).await? })
    }
}

impl Pin {
    fn list(&self, collection: u64, start: usize) -> Result<BackupListResponse> {
        let Some(table) = self.tables.get(&collection) else {
            bail!(NamespaceNotFound, "the backup did not pin collection {collection} on this shard");
        };
        let mut exports = self.exports.lock();
        let export = match exports.entry(collection) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(table.export()?),
        };
        let segments: Vec<_> =
            export.iter().skip(start).take(LIST_SEGMENTS_MAX).map(|one| self.describe(one)).collect();
        Ok(BackupListResponse { more: start + segments.len() < export.len(), segments })
    }

    fn describe(&self, Exported { hash, segment, deletions, documents }: &Exported) -> PinnedSegment {
        let hash = Bytes::copy_from_slice(&hash.to_be_bytes());
        self.listed.lock().insert(hash.clone(), segment.clone());
        let stored_bytes = segment.stored_bytes() as u64;
        PinnedSegment { hash, stored_bytes, deleted: deletions.clone(), documents: *documents }
    }
}
