//! Starts a node's Raft loop, and creates, opens, closes and deletes replicas on it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use stipple_host::Host;
use stipple_proto::{LogBase, LogState, Membership, ReplicaStatus};
use stipple_rpc::{GroupId, Network, ReplicaId, incarnation_of, node_of};
use tokio::sync::mpsc::unbounded_channel;
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::apply::Machine;
use crate::driver::Driver;
use crate::inbox::{Event, Inbox};
use crate::replica::Replica;
use crate::snapshot::{Receiver, staging_folder};
use crate::storage::Storage;
use crate::{Fault, Group, Limits, Log, LogWrite, StateMachine};

const RETIREMENT_PATIENCE: Duration = Duration::from_secs(3);
const LOOP_ENDED: &str = "replication has stopped";

/// The replicas of one node, at most one of each group. They run until the host stops. Cheap to clone.
#[derive(Clone)]
pub struct Replicas {
    host: Host,
    node: Node,
    inbox: Inbox,
    /// Those that are open, or have stopped on a fault and are not yet closed.
    groups: Arc<Mutex<BTreeMap<GroupId, Group>>>,
    /// Held from reading a group's log until what follows from that is written.
    changing: Arc<tokio::sync::Mutex<()>>,
}

/// What the replicas of a node have in common.
#[derive(Clone)]
pub(crate) struct Node {
    pub network: Arc<dyn Network>,
    pub log: Arc<dyn Log>,
    pub limits: Limits,
}

impl Node {
    /// Makes the fault the answer to calls for the group, and returns it in full.
    pub fn announce_fault(&self, group: GroupId, reason: &str) -> String {
        let prefix = format!("the replica of group {group} on node {} has stopped: ", self.network.node());
        // A fault that ended `open` comes back through `mark_faulted`.
        let fault = format!("{prefix}{}", reason.replace(&prefix, ""));
        tracing::error!("{fault}");
        self.network.services().set_fault(group, Some(fault.clone()));
        fault
    }
}

impl Replicas {
    pub fn start(host: Host, network: Arc<dyn Network>, log: Arc<dyn Log>) -> Self {
        Self::start_with(host, network, log, Limits::default())
    }

    pub fn start_with(host: Host, network: Arc<dyn Network>, log: Arc<dyn Log>, limits: Limits) -> Self {
        let (inbox, queue) = unbounded_channel();
        let events = inbox.clone();
        host.spawn(Driver::new(host.clone(), log.clone(), inbox.clone()).run(queue));
        network.services().receive_raft(move |messages| drop(events.send(Event::Messages(messages))));
        Self { host, node: Node { network, log, limits }, inbox, groups: Arc::default(), changing: Arc::default() }
    }

    /// Notes a new replica in the log, unless it is there already. With `founders`, the preferred leader first, it
    /// founds a group. With none it waits, empty, for the group's leader to want it.
    ///
    /// An id that has ever run must not be created anew: it would have forgotten its votes and acknowledgements.
    pub async fn create(&self, group: GroupId, replica: ReplicaId, founders: &[ReplicaId]) -> Result<(), Fault> {
        assert_eq!(node_of(replica), self.node.network.node(), "a replica is created on its own node");
        assert!(founders.is_empty() || founders.contains(&replica), "only a founder starts with members");
        let _changing = self.changing.lock().await;
        self.write(None).await?;
        match self.node.log.clone().load(group).await {
            Ok(Some(stored)) if stored.state.replica == replica => return Ok(()),
            Ok(Some(_)) => return Err(format!("the log still holds another replica of group {group}").into()),
            Ok(None) => {}
            Err(error) if incarnation_of(replica) == 0 => return Err(error.into()),
            // The damage lies in what came before this replica.
            Err(_) => self.write(Some(LogWrite::forget(group))).await?,
        }
        let membership = Membership { voters: founders.to_vec(), wanted: founders.to_vec(), ..Membership::default() };
        let base = LogBase { membership: Some(membership), ..LogBase::default() };
        let state = Some(LogState { replica, base: Some(base), ..LogState::default() });
        self.write(Some(LogWrite { group, reset: true, entries: Vec::new(), state })).await
    }

    /// Starts the replica of a group that the log holds. It must not be running, but it may have stopped on a fault.
    pub async fn open(&self, id: GroupId, state: Arc<dyn StateMachine>) -> Result<Group, Fault> {
        let _changing = self.changing.lock().await;
        self.write(None).await?;
        let stored = self.node.log.clone().load(id).await?;
        let stored = stored.ok_or_else(|| format!("the folder `log` holds no replica of group {id}"))?;
        let applied = state.applied_index();
        let (storage, first_write) = Storage::recover(id, stored, applied)?;
        self.clear_staging(id).await?;

        let group = Group::new(id, storage.replica, self.host.clone(), self.inbox.clone(), applied);
        let machine = Machine::start(group.clone(), state);
        let replica = Replica::new(self.node.clone(), group.clone(), machine.clone(), storage, first_write)
            .inspect_err(|_| group.set_stopped(None))?;
        let services = self.node.network.services();
        services.set_fault(id, None);
        services.register(id, Arc::new(Receiver::new(group.clone(), machine)));
        self.groups.lock().insert(id, group.clone());
        let (opened, synced) = oneshot::channel();
        let _ = self.inbox.send(Event::Open(Box::new(replica), opened));
        if synced.await.is_err() {
            group.stopped().await;
            return Err(group.status().fault.unwrap_or_else(|| LOOP_ENDED.to_owned()).into());
        }
        Ok(group)
    }

    /// Stands in for a replica that could not be opened, so that callers and [`Self::statuses`] learn why.
    pub fn mark_faulted(&self, id: GroupId, replica: ReplicaId, reason: impl ToString) {
        let group = Group::new(id, replica, self.host.clone(), self.inbox.clone(), 0);
        group.set_stopped(Some(self.node.announce_fault(id, &reason.to_string())));
        if let Some(earlier) = self.groups.lock().insert(id, group) {
            let _ = self.inbox.send(Event::Stop(earlier, None));
        }
    }

    /// Stops a replica and its services. On return its state machine is not being called, and never will be again.
    pub async fn close(&self, id: GroupId) {
        if let Some(group) = self.group(id) {
            group.close().await;
        }
        self.groups.lock().remove(&id);
        self.node.network.services().unregister(id);
    }

    /// Closes a replica and erases its log. The state machine's files are for its owner to remove afterwards.
    pub async fn delete(&self, id: GroupId) -> Result<(), Fault> {
        self.close(id).await;
        let _changing = self.changing.lock().await;
        self.clear_staging(id).await?;
        self.write(Some(LogWrite::forget(id))).await
    }

    /// Hands over every leadership that another replica can take, once its proposals have ended, and takes no more.
    /// The replicas go on as followers. It waits at most 3 seconds.
    pub async fn retire(&self) {
        let (done, retired) = oneshot::channel();
        let _ = self.inbox.send(Event::Retire(done));
        let _ = timeout(RETIREMENT_PATIENCE, retired).await;
    }

    pub fn group(&self, id: GroupId) -> Option<Group> {
        self.groups.lock().get(&id).cloned()
    }

    pub fn statuses(&self) -> Vec<ReplicaStatus> {
        self.groups.lock().values().map(Group::status).collect()
    }

    async fn write(&self, write: Option<LogWrite>) -> Result<(), Fault> {
        let (done, written) = oneshot::channel();
        let _ = self.inbox.send(Event::Write(write, done));
        Ok(written.await.map_err(|_| LOOP_ENDED)??)
    }

    async fn clear_staging(&self, id: GroupId) -> std::io::Result<()> {
        let disk = self.host.disk.clone();
        self.host.workers.blocking(move || disk.remove_folder(&staging_folder(id))).await
    }
}
