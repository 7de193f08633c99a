//! The loop that runs all the replicas of a node, which share each sync of the log.
//!
//! Writes are submitted as they come, so the log goes from one sync to the next without waiting for this loop.
//! A failure of the log stops every replica.

use std::collections::BTreeMap;
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use stipple_host::{Host, is_full};
use stipple_rpc::GroupId;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::oneshot;
use tokio::task::yield_now;
use tokio::time::{MissedTickBehavior, interval, sleep};

use crate::inbox::{Event, Inbox};
use crate::limits::{HUNG_TICKS, TICK};
use crate::replica::{Replica, Stall};
use crate::storage::entry_bytes;
use crate::writer::Writer;
use crate::{Group, Log, LogWrite, wire};

/// An idle log is shrunk only if this much has been written since the last time.
const SHRINK_AFTER_BYTES: u64 = 1 << 20;
/// A busy log is purged each time this much has been written.
const PURGE_AFTER_BYTES: u64 = 32 << 20;

const RECLAIM_RETRY_PAUSE: Duration = Duration::from_secs(10);

type Written = oneshot::Sender<Result<(), String>>;

pub(crate) struct Driver {
    host: Host,
    log: Arc<dyn Log>,
    inbox: Inbox,
    replicas: BTreeMap<GroupId, Box<Replica>>,
    /// Writes for groups that are not running.
    loose_writes: Vec<(Option<LogWrite>, Written)>,
    writer: Writer,
    /// How long the sync under way has taken.
    sync_ticks: u64,
    sync_waiters: Vec<Written>,
    /// Why the sync under way does not end.
    stall: Option<Stall>,
    /// Set once the node is shutting down, with those who wait for its leaders to hand over.
    retirement: Option<Vec<oneshot::Sender<()>>>,
    reclaiming: bool,
    bytes_since_shrink: u64,
    bytes_since_purge: u64,
}

impl Driver {
    pub fn new(host: Host, log: Arc<dyn Log>, inbox: Inbox) -> Self {
        Self {
            writer: Writer::start(&host, log.clone(), inbox.clone()),
            host,
            log,
            inbox,
            replicas: BTreeMap::new(),
            loose_writes: Vec::new(),
            sync_ticks: 0,
            sync_waiters: Vec::new(),
            stall: None,
            retirement: None,
            reclaiming: false,
            // An earlier run may have left any amount behind.
            bytes_since_shrink: SHRINK_AFTER_BYTES,
            bytes_since_purge: 0,
        }
    }

    pub async fn run(mut self, mut events: UnboundedReceiver<Event>) {
        let mut ticks = interval(TICK);
        // A thawed node must not run through an election timeout in an instant.
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                biased;
                _ = ticks.tick() => self.tick(),
                Some(event) = events.recv() => {
                    let brings_writes = matches!(event, Event::Proposed(_) | Event::Messages(_));
                    self.handle(event);
                    // What has already reached the node should share this event's append and sync.
                    if brings_writes {
                        yield_now().await;
                    }
                }
            }
            queued(&mut events).for_each(|event| self.handle(event));
            // Loose writes wait for an idle log, so that their answers vouch for all earlier writes.
            let can_sync = self.writer.is_idle() || self.stall.is_none() && self.loose_writes.is_empty();
            self.each(|replica| replica.advance(can_sync));
            if can_sync {
                self.start_sync();
            }
            if let Some(waiters) = &mut self.retirement
                && self.replicas.values().all(|replica| replica.has_retired())
            {
                waiters.drain(..).for_each(|waiter| _ = waiter.send(()));
            }
        }
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Open(mut replica, opened) => {
                replica.after_sync(move || _ = opened.send(()));
                replica.set_log_stall(self.stall.clone());
                if self.retirement.is_some() {
                    replica.retire();
                }
                let earlier = self.replicas.insert(replica.id(), replica);
                assert!(earlier.is_none(), "a group is opened once");
            }
            Event::Proposed(proposed) => self.with(proposed.group, |replica| replica.queue(proposed)),
            Event::Messages(messages) => {
                for message in messages {
                    let group = message.group;
                    if let Some(message) = wire::decode(message) {
                        self.with(group, |replica| replica.receive(message));
                    }
                }
            }
            Event::Group(group, event) if self.runs(&group) => self.with(group.id(), |replica| replica.handle(event)),
            Event::Stop(group, reason) if self.runs(&group) => self.stop(group.id(), reason.as_deref()),
            Event::Group(..) | Event::Stop(..) => {}
            Event::Write(write, done) => self.loose_writes.push((write, done)),
            Event::Retire(done) => {
                self.retirement.get_or_insert_default().push(done);
                self.each(Replica::retire);
            }
            Event::Synced(result) => self.synced(result),
            Event::LogFull(reason) => self.set_stall(Some(Stall::Full(reason))),
            Event::Reclaimed(succeeded) => {
                self.reclaiming = false;
                if !succeeded {
                    self.bytes_since_shrink += SHRINK_AFTER_BYTES;
                }
            }
        }
    }

    fn runs(&self, group: &Group) -> bool {
        self.replicas.get(&group.id()).is_some_and(|replica| replica.group().is(group))
    }

    fn start_sync(&mut self) {
        let number = self.writer.next_number();
        let mut writes: Vec<_> = self.replicas.values_mut().flat_map(|replica| replica.take_writes(number)).collect();
        for (write, done) in mem::take(&mut self.loose_writes) {
            match write {
                Some(write) => {
                    // What a deleted replica leaves behind is worth giving back.
                    self.bytes_since_shrink += SHRINK_AFTER_BYTES;
                    writes.push(write);
                    self.sync_waiters.push(done);
                }
                None => _ = done.send(Ok(())),
            }
        }
        if !writes.is_empty() {
            let bytes: u64 = writes.iter().flat_map(|write| &write.entries).map(entry_bytes).sum();
            self.bytes_since_shrink += bytes;
            self.bytes_since_purge += bytes;
            if self.writer.is_idle() {
                self.sync_ticks = 0;
            }
            self.writer.submit(writes);
        }
    }

    fn synced(&mut self, result: Result<u64, String>) {
        self.sync_ticks = 0;
        self.set_stall(None);
        match &result {
            &Ok(number) => {
                self.writer.note_synced(number);
                self.each(|replica| replica.synced(number));
            }
            Err(reason) => {
                while let Some(&group) = self.replicas.keys().next() {
                    self.stop(group, Some(reason));
                }
                self.writer = Writer::start(&self.host, self.log.clone(), self.inbox.clone());
            }
        }
        self.sync_waiters.drain(..).for_each(|waiter| _ = waiter.send(result.clone().map(drop)));
    }

    fn set_stall(&mut self, stall: Option<Stall>) {
        if stall != self.stall {
            match &stall {
                Some(stall) => tracing::warn!("{stall}"),
                None => tracing::info!("the log is no longer held up"),
            }
            self.each(|replica| replica.set_log_stall(stall.clone()));
            self.stall = stall;
        }
    }

    fn tick(&mut self) {
        self.sync_ticks += 1;
        if !self.writer.is_idle() && self.stall.is_none() && self.sync_ticks >= HUNG_TICKS {
            self.set_stall(Some(Stall::Hung));
        }
        self.each(Replica::tick);
        // Before the first replica opens, the log may hold much that is still needed.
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
            let groups = self.replicas.values().map(|replica| replica.group().clone()).collect();
            let (reclaim, events) = (reclaim(self.log.clone(), idle, groups), self.inbox.clone());
            self.host.spawn(async move { drop(events.send(Event::Reclaimed(reclaim.await))) });
        }
    }

    fn with(&mut self, group: GroupId, work: impl FnOnce(&mut Replica)) {
        let Some(replica) = self.replicas.get_mut(&group) else { return };
        // The `raft` crate panics on a broken invariant, which need not take the node's other groups with it.
        if catch_unwind(AssertUnwindSafe(|| work(replica))).is_err() {
            self.stop(group, Some("an invariant of Raft was broken"));
        }
    }

    fn each(&mut self, work: impl Fn(&mut Replica)) {
        let mut next = self.replicas.keys().next().copied();
        while let Some(group) = next {
            self.with(group, &work);
            next = self.replicas.range(group..).map(|(&later, _)| later).find(|&later| later > group);
        }
    }

    fn stop(&mut self, group: GroupId, reason: Option<&str>) {
        if let Some(replica) = self.replicas.remove(&group) {
            replica.stop(reason);
        }
    }
}

/// Reclaiming moves live entries, so it can meet damage. That stops the replicas whose entries cannot be read.
async fn reclaim(log: Arc<dyn Log>, idle: bool, groups: Vec<Group>) -> bool {
    let Err(error) = log.clone().reclaim(idle).await else { return true };
    tracing::warn!("the log's space was not reclaimed: {error}");
    if !is_full(&error) {
        for group in groups {
            if let Err(error) = log.clone().load(group.id()).await {
                group.stop(format!("the log cannot be read: {error}"));
            }
        }
    }
    sleep(RECLAIM_RETRY_PAUSE).await;
    false
}

/// Takes only what is queued now, so that a steady stream cannot keep the loop from its other work.
fn queued<T>(queue: &mut UnboundedReceiver<T>) -> impl Iterator<Item = T> {
    (0..queue.len()).map_while(|_| queue.try_recv().ok())
}
