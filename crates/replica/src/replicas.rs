//! Starts a node's Raft loop, and opens groups on it.

use std::sync::Arc;

use stipple_host::Host;
use stipple_proto::{LogBase, LogState, Membership};
use stipple_rpc::{GroupId, Network, NodeId};
use tokio::sync::mpsc::unbounded_channel;
use tokio::sync::{oneshot, watch};

use crate::apply::Machine;
use crate::driver::Driver;
use crate::inbox::{Event, Inbox};
use crate::replica::Replica;
use crate::snapshot::Receiver;
use crate::storage::Storage;
use crate::{Fault, Group, Limits, Log, StateMachine, StoredLog};

/// The replicas of one node. They run until the host stops. Cheap to clone.
#[derive(Clone)]
pub struct Replicas {
    host: Host,
    node: Node,
    inbox: Inbox,
    fault: watch::Receiver<Option<String>>,
}

/// What the replicas of a node have in common.
#[derive(Clone)]
pub(crate) struct Node {
    pub network: Arc<dyn Network>,
    pub log: Arc<dyn Log>,
    pub limits: Limits,
}

impl Replicas {
    pub fn start(host: Host, network: Arc<dyn Network>, log: Arc<dyn Log>) -> Self {
        Self::start_with(host, network, log, Limits::default())
    }

    pub fn start_with(host: Host, network: Arc<dyn Network>, log: Arc<dyn Log>, limits: Limits) -> Self {
        let (events, event_queue) = unbounded_channel();
        let (proposals, proposal_queue) = unbounded_channel();
        let (faults, fault) = watch::channel(None);
        let inbox = Inbox { events: events.clone(), proposals };
        host.spawn(Driver::new(host.clone(), log.clone(), inbox.clone(), faults).run(event_queue, proposal_queue));
        network.services().receive_raft(move |messages| drop(events.send(Event::Messages(messages))));
        Self { host, node: Node { network, log, limits }, inbox, fault }
    }

    /// Starts this node's replica of a group, which must not be running. Leadership gravitates to the first of
    /// `voters`. They become the members only if the log does not know the group yet.
    pub async fn open(&self, id: GroupId, voters: Vec<NodeId>, state: Arc<dyn StateMachine>) -> Result<Group, Fault> {
        let preferred = *voters.first().ok_or("a group needs at least one voter")?;
        let stored = self.node.log.clone().load(id).await?.unwrap_or_else(|| {
            let base = LogBase { membership: Some(Membership { voters, learners: Vec::new() }), ..LogBase::default() };
            StoredLog { state: LogState { base: Some(base), ..LogState::default() }, entries: Vec::new() }
        });
        let applied = state.applied_index();
        let (storage, first_write) = Storage::recover(id, stored, applied)?;

        let group = Group::new(id, self.host.clone(), self.inbox.clone(), applied);
        let (machine, applier) = Machine::start(group.clone(), state);
        let replica =
            Replica::new(self.node.clone(), group.clone(), machine.clone(), applier, storage, first_write, preferred)?;
        let receiver = Receiver::start(group.clone(), machine).await?;
        let (opened, synced) = oneshot::channel();
        let _ = self.inbox.events.send(Event::Open(Box::new(replica), opened));
        if synced.await.is_err() {
            return Err(self.fault().await.into());
        }
        self.node.network.services().register(id, Arc::new(receiver));
        Ok(group)
    }

    /// Waits until a replica of this node has stopped on a fault, and says why the first one did.
    pub async fn fault(&self) -> String {
        let mut fault = self.fault.clone();
        let reason = fault.wait_for(Option::is_some).await.ok().and_then(|reason| reason.clone());
        reason.unwrap_or_else(|| "replication has stopped".to_owned())
    }
}
