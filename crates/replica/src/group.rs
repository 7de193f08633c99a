//! The handle through which a state machine's owner writes to and reads from its group.

use std::pin::{Pin, pin};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use parking_lot::Mutex;
use stipple_host::Host;
use stipple_proto::ReplicaStatus;
use stipple_rpc::{GroupId, NodeId, ReplicaId, node_of};
use tokio::sync::{Notify, oneshot, watch};
use tokio::task::JoinHandle;

use crate::inbox::{Event, GroupEvent, Inbox, Proposed};
use crate::replica::Wish;

/// This replica does not lead, or no longer leads in the given term. A proposal may still take effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the replica is not the leader")]
pub struct NotLeader {
    pub leader: Option<NodeId>,
}

impl From<NotLeader> for stipple_rpc::Error {
    fn from(NotLeader { leader }: NotLeader) -> Self {
        Self::NotLeader { leader }
    }
}

/// This node's replica of one group. Cheap to clone.
#[derive(Clone)]
pub struct Group(Arc<Shared>);

struct Shared {
    id: GroupId,
    replica: ReplicaId,
    host: Host,
    inbox: Inbox,
    /// The term in which this replica serves, or 0. `leadership` holds the same, but behind a lock.
    term: AtomicU64,
    leadership: watch::Sender<Option<u64>>,
    /// Another replica that probably leads, or 0.
    hint: AtomicU64,
    lease_end_micros: AtomicU64,
    /// No other replica has been told of a later commit by this one.
    committed: AtomicU64,
    applied: AtomicU64,
    applied_more: Notify,
    /// On the monotonic clock, or 0. All that was committed before then is applied.
    fresh_micros: AtomicU64,
    clock_floor_micros: AtomicU64,
    status: Mutex<ReplicaStatus>,
    damage: OnceLock<String>,
    audit_wanted: watch::Sender<u64>,
    audit_passed: AtomicU64,
    /// Whether another replica leads, or could.
    has_substitute: AtomicBool,
    /// Whether `status` tells of a full disk.
    is_full: AtomicBool,
    stopped: watch::Sender<bool>,
    /// Whatever works on the replica's behalf holds a receiver.
    work: watch::Sender<()>,
}

/// The index and the time of an [`Entry`](crate::Entry).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub index: u64,
    pub time_micros: u64,
}

/// Ends once the entry is applied on this replica. Dropping it does not withdraw the entry.
pub struct Proposal(oneshot::Receiver<Result<Position, NotLeader>>);

impl Future for Proposal {
    type Output = Result<Position, NotLeader>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        self.0.poll_unpin(context).map(|answer| answer.unwrap_or(Err(NotLeader { leader: None })))
    }
}

impl Group {
    pub fn id(&self) -> GroupId {
        self.0.id
    }

    pub fn replica(&self) -> ReplicaId {
        self.0.replica
    }

    /// The term, once this replica leads and has applied an entry of that term, and so all earlier ones. Unlike
    /// [`Self::read_barrier`], it can be out of date.
    pub fn leadership(&self) -> Result<u64, NotLeader> {
        match self.0.term.load(Acquire) {
            0 => Err(self.not_leader()),
            term => Ok(term),
        }
    }

    pub fn watch_leadership(&self) -> watch::Receiver<Option<u64>> {
        self.0.leadership.subscribe()
    }

    /// Queues `data`, which must not be empty, at once and in call order. Under load it waits in the queue.
    ///
    /// The proposals of a term that take effect are a prefix of those made, so each may build on the ones before it.
    /// Once one has failed, this replica never serves in that term again.
    pub fn propose(&self, term: u64, data: Bytes) -> Proposal {
        assert!(!data.is_empty(), "an empty entry is Raft's own");
        let (answer, receiver) = oneshot::channel();
        let _ = self.0.inbox.send(Event::Proposed(Proposed { group: self.0.id, term, data, answer }));
        Proposal(receiver)
    }

    /// Returns the term once the applied state is sure to hold every write acknowledged before this call. Under the
    /// lease that takes no message and no lock.
    pub async fn read_barrier(&self) -> Result<u64, NotLeader> {
        // Only a leader acknowledges, and only what it has applied. So it is enough that no other has led since.
        let term = self.leadership()?;
        if self.has_lease() {
            return Ok(term);
        }
        let (answer, receiver) = oneshot::channel();
        self.report(GroupEvent::Read(answer));
        receiver.await.unwrap_or_else(|_| Err(self.not_leader()))
    }

    /// Returns once the applied state is sure to hold every entry that any replica had applied before this call. That
    /// is more than [`Self::read_barrier`] promises, since a follower may apply an entry before its leader does.
    ///
    /// It fails if no leader is known, or none answers. A replica that cannot keep up makes it wait without end.
    pub async fn catch_up(&self) -> Result<(), NotLeader> {
        let index = match self.read_barrier().await {
            Ok(_) => self.0.committed.load(Acquire),
            Err(_) => self.ask(GroupEvent::Inquire).await.ok_or_else(|| self.not_leader())??,
        };
        self.await_applied(index).await
    }

    /// Fails if the replica stops first.
    pub async fn await_applied(&self, index: u64) -> Result<(), NotLeader> {
        loop {
            let applied_more = pin!(self.0.applied_more.notified());
            if self.applied() >= index {
                return Ok(());
            }
            tokio::select! {
                biased;
                () = applied_more => {}
                () = self.stopped() => return Err(self.not_leader()),
            }
        }
    }

    /// The applied state holds every entry that was committed this long ago. `None` until the replica has once caught
    /// up with a leader since it opened.
    pub fn staleness(&self) -> Option<Duration> {
        let fresh_micros = Some(self.0.fresh_micros.load(Acquire)).filter(|&micros| micros != 0)?;
        Some(self.0.host.clock.monotonic().saturating_sub(Duration::from_micros(fresh_micros)))
    }

    pub fn is_damaged(&self) -> bool {
        self.0.damage.get().is_some()
    }

    /// Gives whatever this replica proposes from now on a time of at least this. Once one such entry is committed,
    /// that holds under every leader.
    pub fn raise_clock(&self, time_micros: u64) {
        self.0.clock_floor_micros.fetch_max(time_micros, Release);
    }

    pub(crate) fn clock_micros(&self) -> u64 {
        (self.0.host.clock.wall().as_micros() as u64).max(self.0.clock_floor_micros.load(Acquire))
    }

    pub fn status(&self) -> ReplicaStatus {
        let (damage, audit_passed) = (self.0.damage.get().cloned(), self.0.audit_passed.load(Relaxed));
        ReplicaStatus { applied_index: self.applied(), damage, audit_passed, ..self.0.status.lock().clone() }
    }

    /// Names the replicas that the group should have, the preferred leader first. A wish is ignored unless its
    /// version is above all before it. Tell every replica: whichever leads records it in the log, and walks there.
    ///
    /// A step that would cost the group its quorum or its last sound copy waits, and the leader's status says why.
    /// The `non_voting` follow the log, and never lead or count towards a majority.
    pub fn want(&self, version: u64, voters: Vec<ReplicaId>, non_voting: Vec<ReplicaId>) {
        self.report(GroupEvent::Want(Wish { version, voters, non_voting }));
    }

    /// Asks the state machine's owner to read back all that it stores, unless as high a number was asked for before.
    pub fn want_audit(&self, number: u64) {
        self.0.audit_wanted.send_if_modified(|wanted| std::mem::replace(wanted, number.max(*wanted)) < number);
    }

    /// Waits until an audit is wanted that has not been passed, and returns its number.
    pub async fn audit_due(&self) -> u64 {
        let mut wanted = self.0.audit_wanted.subscribe();
        let due = wanted.wait_for(|wanted| *wanted > self.0.audit_passed.load(Relaxed)).await;
        *due.expect("the group holds the sender")
    }

    /// Reports that all stored data was read, and found sound, after [`Self::audit_due`] returned this number.
    pub fn pass_audit(&self, number: u64) {
        self.0.audit_passed.store(number, Relaxed);
    }

    /// Says so while a full disk holds up every proposal.
    pub fn stall(&self) -> Option<String> {
        if self.0.is_full.load(Relaxed) { self.0.status.lock().stall.clone() } else { None }
    }

    /// Reports damage that a read has met. The replica goes on voting and applying, so that damage to several never
    /// costs the quorum, but it leads only if no sound one can. Returns whether another can answer in its place.
    pub fn note_damage(&self, reason: impl ToString) -> bool {
        self.0.damage.get_or_init(|| {
            let reason = reason.to_string();
            tracing::error!("the replica of group {} is damaged: {reason}", self.id());
            self.report(GroupEvent::Damaged);
            reason
        });
        self.0.has_substitute.load(Relaxed)
    }

    /// Stops this replica on a local fault. The rest of the group carries on without it.
    pub fn stop(&self, reason: impl ToString) {
        let _ = self.0.inbox.send(Event::Stop(self.clone(), Some(reason.to_string())));
    }

    /// Ends once the replica has stopped on a fault, or has been closed.
    pub async fn stopped(&self) {
        let _ = self.0.stopped.subscribe().wait_for(|stopped| *stopped).await;
    }

    /// Starts a task that is cut short, with `None`, when the replica stops. Closing the replica waits for that.
    pub fn spawn<T: Send + 'static>(&self, task: impl Future<Output = T> + Send + 'static) -> JoinHandle<Option<T>> {
        let (group, work) = (self.clone(), self.begin_work());
        self.0.host.spawn(async move {
            let _work = work?;
            tokio::select! {
                biased;
                () = group.stopped() => None,
                result = task => Some(result),
            }
        })
    }

    pub(crate) fn new(id: GroupId, replica: ReplicaId, host: Host, inbox: Inbox, applied: u64) -> Self {
        let (term, leadership, hint, lease_end_micros) = Default::default();
        let (damage, has_substitute, is_full, stopped, work) = Default::default();
        Self(Arc::new(Shared {
            id,
            replica,
            host,
            inbox,
            term,
            leadership,
            hint,
            lease_end_micros,
            committed: applied.into(),
            applied: applied.into(),
            applied_more: Notify::new(),
            fresh_micros: AtomicU64::default(),
            clock_floor_micros: AtomicU64::default(),
            status: Mutex::new(ReplicaStatus { group: id, replica, ..ReplicaStatus::default() }),
            damage,
            audit_wanted: watch::Sender::default(),
            audit_passed: AtomicU64::default(),
            has_substitute,
            is_full,
            stopped,
            work,
        }))
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Runs work that may block, unless the replica has stopped. Closing the replica waits for it.
    pub(crate) async fn blocking<T: Send + 'static>(&self, job: impl FnOnce() -> T + Send + 'static) -> Option<T> {
        let work = self.begin_work()?;
        let job = move || {
            let _work = work;
            job()
        };
        Some(self.0.host.workers.blocking(job).await)
    }

    /// Like [`Self::blocking`], for computing at low priority.
    pub(crate) async fn bulk<T: Send + 'static>(&self, job: impl FnOnce() -> T + Send + 'static) -> Option<T> {
        let work = self.begin_work()?;
        let job = async move {
            let _work = work;
            job()
        };
        Some(self.0.host.workers.bulk(job).await)
    }

    fn begin_work(&self) -> Option<watch::Receiver<()>> {
        Some(self.0.work.subscribe()).filter(|_| !*self.0.stopped.borrow())
    }

    /// Stops the replica, and returns once nothing works on its behalf.
    pub(crate) async fn close(&self) {
        let _ = self.0.inbox.send(Event::Stop(self.clone(), None));
        self.stopped().await;
        self.0.work.closed().await;
    }

    pub(crate) fn set_stopped(&self, fault: Option<String>) {
        let ReplicaStatus { group, replica, term, membership, .. } = self.status();
        let status = ReplicaStatus { group, replica, term, membership, fault, ..ReplicaStatus::default() };
        self.set_status(status, false, true);
        self.set_hint(raft::INVALID_ID);
        self.set_leadership(None);
        self.0.stopped.send_replace(true);
    }

    pub(crate) fn host(&self) -> &Host {
        &self.0.host
    }

    pub(crate) fn report(&self, event: GroupEvent) {
        let _ = self.0.inbox.send(Event::Group(self.clone(), event));
    }

    /// Returns `None` if the replica has stopped.
    pub(crate) async fn ask<T>(&self, event: impl FnOnce(oneshot::Sender<T>) -> GroupEvent) -> Option<T> {
        let (sender, receiver) = oneshot::channel();
        self.report(event(sender));
        receiver.await.ok()
    }

    pub(crate) fn not_leader(&self) -> NotLeader {
        NotLeader { leader: Some(node_of(self.0.hint.load(Relaxed))).filter(|&node| node != 0) }
    }

    pub(crate) fn set_hint(&self, leader: ReplicaId) {
        self.0.hint.store(leader, Relaxed);
    }

    /// Any change ends the lease.
    pub(crate) fn set_leadership(&self, term: Option<u64>) {
        self.set_lease_end(Duration::ZERO);
        self.0.term.store(term.unwrap_or(0), Release);
        self.0.leadership.send_replace(term);
    }

    pub(crate) fn set_lease_end(&self, end: Duration) {
        self.0.lease_end_micros.store(end.as_micros().try_into().unwrap_or(u64::MAX), Release);
    }

    pub(crate) fn has_lease(&self) -> bool {
        self.0.host.clock.monotonic() < Duration::from_micros(self.0.lease_end_micros.load(Acquire))
    }

    pub(crate) fn set_committed(&self, index: u64) {
        self.0.committed.store(index, Release);
    }

    pub(crate) fn set_fresh_as_of(&self, time: Duration) {
        self.0.fresh_micros.fetch_max((time.as_micros() as u64).max(1), Release);
    }

    pub(crate) fn applied(&self) -> u64 {
        self.0.applied.load(Acquire)
    }

    pub(crate) fn set_applied(&self, index: u64) {
        self.0.applied.fetch_max(index, Release);
        self.0.applied_more.notify_waiters();
    }

    pub(crate) fn set_status(&self, status: ReplicaStatus, is_full: bool, has_substitute: bool) {
        *self.0.status.lock() = status;
        self.0.is_full.store(is_full, Relaxed);
        self.0.has_substitute.store(has_substitute, Relaxed);
    }
}
