//! Finds a group's leader, remembers it, and sends a request again until one answers.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use stipple_proto::{Request, response};
use tokio::time::{Instant, sleep};

use crate::directory::Listing;
use crate::{Call, Error, GroupId, Message, Network, NodeId};

const PATIENCE: Duration = Duration::from_secs(30);
/// With half of its replicas stopped a group has no quorum, unless it has changed and the directory is about to.
const CRIPPLED_PATIENCE: Duration = Duration::from_secs(3);
const BACKOFF_MIN: Duration = Duration::from_millis(2);
const BACKOFF_MAX: Duration = Duration::from_millis(50);

/// A response, and the node that gave it.
#[derive(Debug)]
pub struct Reply<T> {
    pub node: NodeId,
    pub response: T,
}

/// Follows its node's [`Directory`](crate::Directory), and shares what it learns about the leader through it.
///
/// A call to another node is sent when it is made, and a call to this node runs when it is polled. So to ask several
/// groups at once, make every call first and then await them, best with `join_all`.
#[derive(Clone)]
pub struct GroupClient(Arc<Target>);

struct Target {
    network: Arc<dyn Network>,
    group: GroupId,
    listing: Arc<Listing>,
}

impl GroupClient {
    pub fn of(network: Arc<dyn Network>, group: GroupId) -> Self {
        let listing = network.directory().listing(group);
        Self(Arc::new(Target { network, group, listing }))
    }

    /// Lists the group at `nodes`, unless the directory knows it already.
    pub fn new(network: Arc<dyn Network>, group: GroupId, nodes: Vec<NodeId>) -> Self {
        if network.directory().nodes(group).is_empty() {
            network.directory().set(group, nodes);
        }
        Self::of(network, group)
    }

    pub fn group(&self) -> GroupId {
        self.0.group
    }

    /// Changes the directory, and so every client of the group on this node.
    pub fn set_replicas(&self, nodes: Vec<NodeId>) {
        self.0.network.directory().set(self.0.group, nodes);
    }

    /// The node that last answered as leader. It is only a guess.
    pub fn leader(&self) -> NodeId {
        self.0.leader()
    }

    /// [`Self::call_within`] 30 seconds.
    pub fn call<M: Message>(&self, request: M) -> impl Future<Output = Result<Reply<M::Response>, Error>> + use<M> {
        self.call_within(request, PATIENCE)
    }

    /// Asks the leader, and never returns [`Error::NotLeader`]. `patience` bounds the search for a leader, from the
    /// first failed attempt. A leader that is working on the request may take as long as it needs.
    ///
    /// If faults have left the group without a leader, this fails early, with the text of one.
    pub fn call_within<M: Message>(
        &self,
        request: M,
        patience: Duration,
    ) -> impl Future<Output = Result<Reply<M::Response>, Error>> + use<M> {
        let target = self.0.clone();
        let mut node = self.leader();
        let mut call = target.attempt(node, request.clone());
        async move {
            let mut search = None;
            loop {
                let error = match call.await {
                    Err(error @ (Error::NotLeader { .. } | Error::Unreachable(_) | Error::Stopped(_))) => error,
                    result => {
                        if search.is_some() {
                            target.listing.leader.store(node, Relaxed);
                        }
                        return Ok(Reply { node, response: unwrap::<M>(result?)? });
                    }
                };
                node = search.get_or_insert_with(|| Search::new(patience)).next(&target, node, error).await?;
                call = target.attempt(node, request.clone());
            }
        }
    }

    /// Makes one attempt on one node, for state that only it holds, such as a cursor.
    pub fn call_node<M: Message>(
        &self,
        node: NodeId,
        request: M,
    ) -> impl Future<Output = Result<M::Response, Error>> + use<M> {
        let call = self.0.attempt(node, request);
        async move { unwrap::<M>(call.await?) }
    }
}

impl Target {
    fn leader(&self) -> NodeId {
        match self.listing.leader.load(Relaxed) {
            0 => self.network.node(),
            node => node,
        }
    }

    fn attempt(&self, node: NodeId, request: impl Message) -> Call {
        self.network.call(node, Request { group: self.group, body: Some(request.wrap()) })
    }
}

fn unwrap<M: Message>(body: response::Body) -> Result<M::Response, Error> {
    M::unwrap_response(body).ok_or_else(|| Error::internal("a node answered with the wrong kind of response"))
}

/// Goes round the replicas, hints first. Each is tried once in a round, and a pause separates the rounds.
struct Search {
    started: Instant,
    patience: Duration,
    backoff: Duration,
    tried: Vec<NodeId>,
    /// What each node said whose last answer was that its replica has stopped.
    faults: BTreeMap<NodeId, String>,
    /// Whether an attempt may have taken effect.
    is_in_doubt: bool,
}

impl Search {
    fn new(patience: Duration) -> Self {
        Self {
            started: Instant::now(),
            patience,
            backoff: BACKOFF_MIN,
            tried: Vec::new(),
            faults: BTreeMap::new(),
            is_in_doubt: false,
        }
    }

    async fn next(&mut self, target: &Target, failed: NodeId, error: Error) -> Result<NodeId, Error> {
        self.tried.push(failed);
        self.is_in_doubt |= !matches!(error, Error::Stopped(_));
        match &error {
            Error::Stopped(fault) => self.faults.insert(failed, fault.clone()),
            _ => self.faults.remove(&failed),
        };
        let (nodes, elapsed) = (target.listing.nodes.lock().clone(), self.started.elapsed());
        let faults: Vec<_> = nodes.iter().filter_map(|node| self.faults.get(node)).collect();
        let is_crippled = 2 * faults.len() >= nodes.len() && elapsed >= CRIPPLED_PATIENCE;
        if let Some(&fault) = faults.first().filter(|_| faults.len() == nodes.len() || is_crippled) {
            return Err(if self.is_in_doubt { Error::Unreachable(fault.clone()) } else { Error::internal(fault) });
        }
        if elapsed >= self.patience {
            let cause = faults.first().map_or_else(|| error.to_string(), ToString::to_string);
            let (group, patience) = (target.group, self.patience);
            return Err(Error::Unreachable(format!("group {group} had no leader for {patience:?}: {cause}")));
        }
        let hint = if let Error::NotLeader { leader } = error { leader } else { None };
        if let Some(node) = hint.iter().chain(&nodes).find(|node| !self.tried.contains(node)) {
            return Ok(*node);
        }
        target.network.directory().misses.notify_one();
        sleep(self.backoff).await;
        self.backoff = BACKOFF_MAX.min(self.backoff * 2);
        self.tried.clear();
        Ok(hint.unwrap_or_else(|| target.leader()))
    }
}
