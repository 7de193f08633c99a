//! The handle through which a state machine's owner writes to and reads from its group.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use parking_lot::Mutex;
use stipple_host::Host;
use stipple_proto::ReplicaStatus;
use stipple_rpc::{GroupId, NodeId};
use tokio::sync::{oneshot, watch};

use crate::inbox::{Event, GroupEvent, Inbox, Proposed};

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
    host: Host,
    inbox: Inbox,
    /// The term in which this replica serves, or 0. `leadership` holds the same, but behind a lock.
    term: AtomicU64,
    leadership: watch::Sender<Option<u64>>,
    /// Another node that probably leads, or 0.
    hint: AtomicU64,
    lease_end_micros: AtomicU64,
    applied: AtomicU64,
    status: Mutex<ReplicaStatus>,
}

/// Ends with the entry's index once it is applied on this replica. Dropping it does not withdraw the entry.
pub struct Proposal(oneshot::Receiver<Result<u64, NotLeader>>);

impl Future for Proposal {
    type Output = Result<u64, NotLeader>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        self.0.poll_unpin(context).map(|answer| answer.unwrap_or(Err(NotLeader { leader: None })))
    }
}

impl Group {
    pub fn id(&self) -> GroupId {
        self.0.id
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
        let _ = self.0.inbox.proposals.send(Proposed { group: self.0.id, term, data, answer });
        Proposal(receiver)
    }

    /// Returns the term once the applied state is sure to hold every write acknowledged before this call. Under the
    /// lease that takes no message and no lock.
    pub async fn read_barrier(&self) -> Result<u64, NotLeader> {
        // Only a leader acknowledges, and only what it has applied. So it is enough that no other has led since.
        let term = self.leadership()?;
        if self.0.host.clock.monotonic() < Duration::from_micros(self.0.lease_end_micros.load(Acquire)) {
            return Ok(term);
        }
        let (answer, receiver) = oneshot::channel();
        self.report(GroupEvent::Read(answer));
        receiver.await.unwrap_or_else(|_| Err(self.not_leader()))
    }

    pub fn status(&self) -> ReplicaStatus {
        ReplicaStatus { applied_index: self.applied(), ..self.0.status.lock().clone() }
    }

    /// Stops this replica on a local fault. The rest of the group carries on without it.
    pub fn stop(&self, reason: impl ToString) {
        let _ = self.0.inbox.events.send(Event::Fault(self.0.id, reason.to_string()));
    }

    pub(crate) fn new(id: GroupId, host: Host, inbox: Inbox, applied: u64) -> Self {
        let (term, leadership, hint, lease_end_micros, status) = Default::default();
        Self(Arc::new(Shared {
            id,
            host,
            inbox,
            term,
            leadership,
            hint,
            lease_end_micros,
            applied: applied.into(),
            status,
        }))
    }

    pub(crate) fn host(&self) -> &Host {
        &self.0.host
    }

    pub(crate) fn report(&self, event: GroupEvent) {
        let _ = self.0.inbox.events.send(Event::Group(self.0.id, event));
    }

    /// Returns `None` if the replica has stopped.
    pub(crate) async fn ask<T>(&self, event: impl FnOnce(oneshot::Sender<T>) -> GroupEvent) -> Option<T> {
        let (sender, receiver) = oneshot::channel();
        self.report(event(sender));
        receiver.await.ok()
    }

    pub(crate) fn not_leader(&self) -> NotLeader {
        NotLeader { leader: Some(self.0.hint.load(Relaxed)).filter(|&node| node != 0) }
    }

    pub(crate) fn set_hint(&self, leader: NodeId) {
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

    pub(crate) fn applied(&self) -> u64 {
        self.0.applied.load(Acquire)
    }

    pub(crate) fn set_applied(&self, index: u64) {
        self.0.applied.fetch_max(index, Release);
    }

    pub(crate) fn set_status(&self, status: ReplicaStatus) {
        *self.0.status.lock() = status;
    }
}
