//! The loop that runs all the replicas of a node, and the one sync at a time that they share.
//!
//! Whatever the replicas want written during one sync goes into the next. Proposals are left in their queue
//! meanwhile: they could not be synced any sooner, and together they make one append.

use std::collections::BTreeMap;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use futures_util::future::{BoxFuture, OptionFuture};
use stipple_host::Host;
use stipple_rpc::GroupId;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::watch;
use tokio::time::{MissedTickBehavior, interval};

use crate::inbox::{Event, Inbox, Proposed};
use crate::limits::TICK;
use crate::replica::Replica;
use crate::storage::entry_bytes;
use crate::{Log, LogWrite, wire};

/// An idle log is shrunk only if this much has been written since the last time.
const SHRINK_AFTER_BYTES: u64 = 1 << 20;
/// A busy log is purged each time this much has been written.
const PURGE_AFTER_BYTES: u64 = 32 << 20;

pub(crate) struct Driver {
    host: Host,
    log: Arc<dyn Log>,
    inbox: Inbox,
    faults: watch::Sender<Option<String>>,
    replicas: BTreeMap<GroupId, Box<Replica>>,
    sync: Option<BoxFuture<'static, io::Result<()>>>,
    reclaiming: bool,
    bytes_since_shrink: u64,
    bytes_since_purge: u64,
}

impl Driver {
    pub fn new(host: Host, log: Arc<dyn Log>, inbox: Inbox, faults: watch::Sender<Option<String>>) -> Self {
        // An earlier run may have left any amount behind.
        let (bytes_since_shrink, bytes_since_purge) = (SHRINK_AFTER_BYTES, 0);
        let replicas = BTreeMap::new();
        Self {
            host,
            log,
            inbox,
            faults,
            replicas,
            sync: None,
            reclaiming: false,
            bytes_since_shrink,
            bytes_since_purge,
        }
    }

    pub async fn run(mut self, mut events: UnboundedReceiver<Event>, mut proposals: UnboundedReceiver<Proposed>) {
        let mut ticks = interval(TICK);
        // A thawed node must not run through an election timeout in an instant.
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let is_syncing = self.sync.is_some();
            tokio::select! {
                biased;
                _ = ticks.tick() => self.tick(),
                Some(result) = OptionFuture::from(self.sync.as_mut()) => self.synced(result),
                Some(event) = events.recv() => self.handle(event),
                Some(proposed) = proposals.recv(), if !is_syncing => self.queue(proposed),
            }
            queued(&mut events).for_each(|event| self.handle(event));
            let can_sync = self.sync.is_none();
            if can_sync {
                queued(&mut proposals).for_each(|proposed| self.queue(proposed));
            }
            self.each(|replica| replica.advance(can_sync));
            if can_sync {
                self.start_sync();
            }
        }
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Open(mut replica, opened) => {
                replica.after_sync(move || _ = opened.send(()));
                let earlier = self.replicas.insert(replica.id(), replica);
                assert!(earlier.is_none(), "a group is opened once");
            }
            Event::Messages(messages) => {
                for message in messages {
                    let group = message.group;
                    if let Some(message) = wire::decode(message) {
                        self.with(group, |replica| replica.receive(message));
                    }
                }
            }
            Event::Group(group, event) => self.with(group, |replica| replica.handle(event)),
            Event::Fault(group, reason) => self.stop(group, &reason),
            Event::Reclaimed(Ok(())) => self.reclaiming = false,
            Event::Reclaimed(Err(error)) => self.stop_all(&error),
        }
    }

    fn queue(&mut self, proposed: Proposed) {
        if let Some(replica) = self.replicas.get_mut(&proposed.group) {
            replica.queue(proposed);
        }
    }

    fn start_sync(&mut self) {
        let writes: Vec<LogWrite> = self.replicas.values_mut().flat_map(|replica| replica.take_writes()).collect();
        if !writes.is_empty() {
            let bytes: u64 = writes.iter().flat_map(|write| &write.entries).map(entry_bytes).sum();
            self.bytes_since_shrink += bytes;
            self.bytes_since_purge += bytes;
            self.sync = Some(self.log.clone().write(writes));
        }
    }

    fn synced(&mut self, result: io::Result<()>) {
        self.sync = None;
        match result {
            Ok(()) => self.each(Replica::synced),
            Err(error) => self.stop_all(&error),
        }
    }

    fn tick(&mut self) {
        self.each(Replica::tick);
        if self.reclaiming || self.replicas.is_empty() {
            return;
        }
        let idle =
            self.bytes_since_shrink >= SHRINK_AFTER_BYTES && self.replicas.values().all(|replica| replica.is_settled());
        if idle || self.bytes_since_purge >= PURGE_AFTER_BYTES {
            if idle {
                self.bytes_since_shrink = 0;
            }
            (self.reclaiming, self.bytes_since_purge) = (true, 0);
            let (reclaim, events) = (self.log.clone().reclaim(idle), self.inbox.events.clone());
            self.host.spawn(async move { drop(events.send(Event::Reclaimed(reclaim.await))) });
        }
    }

    fn with(&mut self, group: GroupId, work: impl FnOnce(&mut Replica)) {
        let Some(replica) = self.replicas.get_mut(&group) else { return };
        // The `raft` crate panics on a broken invariant, which need not take the node's other groups with it.
        if catch_unwind(AssertUnwindSafe(|| work(replica))).is_err() {
            self.stop(group, "an invariant of Raft was broken");
        }
    }

    fn each(&mut self, work: impl Fn(&mut Replica)) {
        let mut next = self.replicas.keys().next().copied();
        while let Some(group) = next {
            self.with(group, &work);
            next = self.replicas.range(group..).map(|(&later, _)| later).find(|&later| later > group);
        }
    }

    fn stop(&mut self, group: GroupId, reason: &str) {
        let Some(replica) = self.replicas.remove(&group) else { return };
        let fault = format!("the replica of group {group} has stopped: {reason}");
        tracing::error!("{fault}");
        replica.stop(fault.clone());
        self.faults.send_modify(|first| _ = first.get_or_insert(fault));
    }

    fn stop_all(&mut self, error: &io::Error) {
        while let Some(&group) = self.replicas.keys().next() {
            self.stop(group, &format!("the log cannot be written: {error}"));
        }
    }
}

/// Takes only what is queued now, so that a steady stream cannot keep the loop from its other work.
fn queued<T>(queue: &mut UnboundedReceiver<T>) -> impl Iterator<Item = T> {
    (0..queue.len()).map_while(|_| queue.try_recv().ok())
}
