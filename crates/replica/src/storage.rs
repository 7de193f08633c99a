//! One group's log as the `raft` crate sees it, answered from memory alone.
//!
//! Every entry has a small slot here, but only recent ones keep their data. Raft must wait for older ones, which it
//! needs only for a lagging follower, to be fetched from the disk.

use std::cell::Cell;
use std::collections::VecDeque;
use std::ops::Range;

use raft::eraftpb::{Entry, HardState, Snapshot};
use raft::{GetEntriesContext, RaftState, StorageError};
use stipple_proto::{LogBase, LogState, Membership};
use stipple_rpc::{GroupId, ReplicaId};

use crate::{Fault, LogWrite, StoredLog, wire};

/// Roughly what an entry takes in memory besides its data.
const ENTRY_OVERHEAD_BYTES: u64 = 128;

pub(crate) fn entry_bytes(entry: &Entry) -> u64 {
    entry.data.len() as u64 + ENTRY_OVERHEAD_BYTES
}

pub(crate) struct Storage {
    pub replica: ReplicaId,
    pub term: u64,
    pub vote: u64,
    /// See [`LogState::installs`].
    pub installs: Vec<LogBase>,
    /// The membership at the base, then each change in the log, by index.
    memberships: Vec<(u64, Membership)>,
    /// The index of the membership in force.
    pub membership_index: u64,
    /// What was known to be committed at the start. A leader tells the rest.
    opened_index: u64,
    base_index: u64,
    /// One for the base, then one for each entry.
    slots: VecDeque<Slot>,
    /// The newest entries, among them all that are not yet applied.
    cache: VecDeque<Entry>,
    /// Older entries, held only while Raft is told that they have arrived.
    pub fetched: Vec<Entry>,
    /// Older entries that Raft has asked for.
    pub wanted: Cell<Option<(Range<u64>, GetEntriesContext)>>,
}

#[derive(Clone, Copy)]
struct Slot {
    term: u64,
    time_micros: u64,
    /// A running total, up to and including this entry.
    bytes: u64,
}

impl Storage {
    /// Joins a stored log to a state machine that holds `applied`. The returned write must be synced before the
    /// replica starts: after a killed process, even entries that were read back may not be on the disk.
    pub fn recover(group: GroupId, stored: StoredLog, applied: u64) -> Result<(Self, LogWrite), Fault> {
        let LogState { term, vote, base, installs, replica, membership_index } = stored.state;
        let mut storage = Self {
            replica,
            term,
            vote,
            installs: Vec::new(),
            memberships: Vec::new(),
            membership_index: 0,
            opened_index: applied,
            base_index: 0,
            slots: VecDeque::new(),
            cache: VecDeque::new(),
            fetched: Vec::new(),
            wanted: Cell::new(None),
        };
        storage.reset(base.unwrap_or_default());
        storage.append(&stored.entries);

        let is_unfinished =
            |base: &LogBase| base.index == applied && storage.slot(applied).is_none_or(|slot| slot.term != base.term);
        let installed = installs.into_iter().find(is_unfinished);
        let reset = installed.is_some();
        if let Some(base) = installed {
            if base.term > storage.term {
                (storage.term, storage.vote) = (base.term, raft::INVALID_ID);
            }
            storage.reset(base);
        }
        if storage.slot(applied).is_none() {
            let (base, last) = (storage.base_index, storage.last());
            let cause = "a file is missing from the replica's folder or from `log`";
            return Err(
                format!("group {group} is at entry {applied}, but its log spans {base} to {last}: {cause}").into()
            );
        }
        // Majorities overlap only between neighbouring memberships, so a voter must never be two behind its log. A
        // change is proposed only once the one before it is committed.
        let last_but_one = storage.memberships.iter().rev().nth(1).map_or(0, |(index, _)| *index);
        storage.opened_index = applied.max(membership_index).max(last_but_one);
        storage.membership_index = storage.membership_at(storage.opened_index).0;
        let write = LogWrite { group, reset, entries: Vec::new(), state: Some(storage.state()) };
        Ok((storage, write))
    }

    pub fn state(&self) -> LogState {
        LogState {
            term: self.term,
            vote: self.vote,
            base: self.base_at(self.base_index),
            installs: self.installs.clone(),
            replica: self.replica,
            membership_index: self.membership_index,
        }
    }

    pub fn membership(&self) -> &Membership {
        &self.membership_at(self.membership_index).1
    }

    /// The last change up to `index`, with its own index.
    pub fn membership_at(&self, index: u64) -> &(u64, Membership) {
        &self.memberships[self.memberships.partition_point(|(at, _)| *at <= index).saturating_sub(1)]
    }

    /// What a log that began after `index` would need to know.
    pub fn base_at(&self, index: u64) -> Option<LogBase> {
        let Slot { term, time_micros, .. } = self.slot(index)?;
        Some(LogBase { index, term, time_micros, membership: Some(self.membership_at(index).1.clone()) })
    }

    pub fn base(&self) -> u64 {
        self.base_index
    }

    pub fn last(&self) -> u64 {
        self.base_index + self.slots.len() as u64 - 1
    }

    pub fn last_time_micros(&self) -> u64 {
        self.last_slot().time_micros
    }

    /// The size of the entries that the log holds after `index`.
    pub fn bytes_after(&self, index: u64) -> u64 {
        self.last_slot().bytes - self.total_bytes(index)
    }

    /// The lowest base that would leave at most `bytes` of entries up to `index`.
    pub fn base_within(&self, bytes: u64, index: u64) -> u64 {
        let floor = self.total_bytes(index).saturating_sub(bytes);
        self.base_index + self.slots.partition_point(|slot| slot.bytes < floor) as u64
    }

    pub fn append(&mut self, entries: &[Entry]) {
        let Some(first) = entries.first() else { return };
        assert!(self.base_index < first.index && first.index <= self.last() + 1, "entries continue the log");
        self.cache.truncate(first.index.saturating_sub(self.cache_start()) as usize);
        self.slots.truncate((first.index - self.base_index) as usize);
        self.memberships.retain(|(index, _)| *index < first.index);
        for entry in entries {
            self.memberships.extend(wire::membership(entry).map(|membership| (entry.index, membership)));
            let previous = self.last_slot();
            let time_micros = wire::time_micros(entry).unwrap_or(previous.time_micros);
            self.slots.push_back(Slot { term: entry.term, time_micros, bytes: previous.bytes + entry_bytes(entry) });
        }
        self.cache.extend(entries.iter().cloned());
    }

    /// Drops the data of applied entries, oldest first, until the rest fits.
    pub fn evict(&mut self, applied: u64, bytes_max: u64) {
        while self
            .cache
            .front()
            .is_some_and(|entry| entry.index <= applied && self.bytes_after(entry.index - 1) > bytes_max)
        {
            self.cache.pop_front();
        }
    }

    /// Forgets the entries up to `index`.
    pub fn cut(&mut self, index: u64) {
        self.evict(index, 0);
        self.slots.drain(..(index - self.base_index) as usize);
        self.base_index = index;
        let oldest = self.membership_at(index).0;
        self.memberships.retain(|(at, _)| *at >= oldest);
        self.installs.retain(|install| install.index > index);
        self.slots.shrink_to_fit();
        self.cache.shrink_to_fit();
    }

    /// Forgets every entry, and continues from a snapshot.
    pub fn reset(&mut self, base: LogBase) {
        self.installs.retain(|install| install.index > base.index);
        self.slots = VecDeque::from([Slot { term: base.term, time_micros: base.time_micros, bytes: 0 }]);
        self.cache = VecDeque::new();
        self.base_index = base.index;
        self.memberships = vec![(base.index, base.membership.unwrap_or_default())];
        self.membership_index = base.index;
    }

    fn slot(&self, index: u64) -> Option<Slot> {
        self.slots.get(index.checked_sub(self.base_index)? as usize).copied()
    }

    fn last_slot(&self) -> Slot {
        self.slots[self.slots.len() - 1]
    }

    fn total_bytes(&self, index: u64) -> u64 {
        self.slots[(index.clamp(self.base_index, self.last()) - self.base_index) as usize].bytes
    }

    fn cache_start(&self) -> u64 {
        self.last() + 1 - self.cache.len() as u64
    }
}

impl raft::Storage for Storage {
    fn initial_state(&self) -> raft::Result<RaftState> {
        let hard_state =
            HardState { term: self.term, vote: self.vote, commit: self.opened_index, ..HardState::default() };
        Ok(RaftState::new(hard_state, wire::conf_state(self.membership())))
    }

    fn entries(
        &self,
        low: u64,
        high: u64,
        bytes_max: impl Into<Option<u64>>,
        context: GetEntriesContext,
    ) -> raft::Result<Vec<Entry>> {
        if low <= self.base_index {
            return Err(StorageError::Compacted.into());
        }
        let ceiling = self.total_bytes(low - 1).saturating_add(bytes_max.into().unwrap_or(u64::MAX));
        let fitting = || self.base_index + self.slots.partition_point(|slot| slot.bytes <= ceiling) as u64;
        let high = if self.total_bytes(high - 1) <= ceiling { high } else { fitting().max(low + 1) };
        let start = self.cache_start();
        if low >= start {
            return Ok(self.cache.range((low - start) as usize..(high - start) as usize).cloned().collect());
        }
        if self.fetched.first().is_some_and(|entry| entry.index == low) {
            return Ok(self.fetched.iter().take((high - low) as usize).cloned().collect());
        }
        assert!(context.can_async(), "entries stay in memory until they are applied");
        self.wanted.set(Some((low..high.min(start), context)));
        Err(StorageError::LogTemporarilyUnavailable.into())
    }

    fn term(&self, index: u64) -> raft::Result<u64> {
        let absent = if index < self.base_index { StorageError::Compacted } else { StorageError::Unavailable };
        Ok(self.slot(index).ok_or(absent)?.term)
    }

    fn first_index(&self) -> raft::Result<u64> {
        Ok(self.base_index + 1)
    }

    fn last_index(&self) -> raft::Result<u64> {
        Ok(self.last())
    }

    /// Raft needs only a lower bound on what the follower will get. The real snapshot is taken as it is sent.
    fn snapshot(&self, _: u64, to: ReplicaId) -> raft::Result<Snapshot> {
        Ok(wire::to_snapshot(&self.state().base.unwrap_or_default(), self.replica, to))
    }
}
