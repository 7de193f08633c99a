//! Finds a group's leader, remembers it, and sends a request again until one answers.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use stipple_proto::{Request, response};
use tokio::time::{Instant, sleep};

use crate::{Call, Error, GroupId, Message, Network, NodeId};

const PATIENCE: Duration = Duration::from_secs(30);
const BACKOFF_MIN: Duration = Duration::from_millis(2);
const BACKOFF_MAX: Duration = Duration::from_millis(50);

/// A response, and the node that gave it.
#[derive(Debug)]
pub struct Reply<T> {
    pub node: NodeId,
    pub response: T,
}

/// Clones share what they learn about the leader.
///
/// A call to another node is sent when it is made, and a call to this node runs when it is polled. So to ask several
/// groups at once, make every call first and then await them, best with `join_all`.
#[derive(Clone)]
pub struct GroupClient(Arc<Target>);

struct Target {
    network: Arc<dyn Network>,
    group: GroupId,
    replicas: Mutex<Vec<NodeId>>,
    leader: AtomicU64,
}

impl GroupClient {
    /// `replicas` must not be empty. The first is tried first, so it should be the preferred leader.
    pub fn new(network: Arc<dyn Network>, group: GroupId, replicas: Vec<NodeId>) -> Self {
        let leader = AtomicU64::new(replicas[0]);
        Self(Arc::new(Target { network, group, replicas: Mutex::new(replicas), leader }))
    }

    pub fn group(&self) -> GroupId {
        self.0.group
    }

    pub fn set_replicas(&self, replicas: Vec<NodeId>) {
        assert!(!replicas.is_empty(), "a group has at least one replica");
        *self.0.replicas.lock() = replicas;
    }

    /// The node that last answered as leader. It is only a guess.
    pub fn leader(&self) -> NodeId {
        self.0.leader.load(Relaxed)
    }

    /// [`Self::call_within`] 30 seconds.
    pub fn call<M: Message>(&self, request: M) -> impl Future<Output = Result<Reply<M::Response>, Error>> + use<M> {
        self.call_within(request, PATIENCE)
    }

    /// Asks the leader, and never returns [`Error::NotLeader`]. `patience` bounds the search for a leader, from the
    /// first failed attempt. A leader that is working on the request may take as long as it needs.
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
                    Err(error @ (Error::NotLeader { .. } | Error::Unreachable(_))) => error,
                    result => {
                        if search.is_some() {
                            target.leader.store(node, Relaxed);
                        }
                        return Ok(Reply { node, response: unwrap::<M>(result?)? });
                    }
                };
                let search = search.get_or_insert_with(|| Search::new(patience));
                if Instant::now() >= search.deadline {
                    let group = target.group;
                    return Err(Error::Unreachable(format!("group {group} had no leader for {patience:?}: {error}")));
                }
                node = search.next(&target, node, &error).await;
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
    fn attempt(&self, node: NodeId, request: impl Message) -> Call {
        self.network.call(node, Request { group: self.group, body: Some(request.wrap()) })
    }
}

fn unwrap<M: Message>(body: response::Body) -> Result<M::Response, Error> {
    M::unwrap_response(body).ok_or_else(|| Error::internal("a node answered with the wrong kind of response"))
}

/// Goes round the replicas, hints first. Each is tried once in a round, and a pause separates the rounds.
struct Search {
    deadline: Instant,
    backoff: Duration,
    tried: Vec<NodeId>,
}

impl Search {
    fn new(patience: Duration) -> Self {
        Self { deadline: Instant::now() + patience, backoff: BACKOFF_MIN, tried: Vec::new() }
    }

    async fn next(&mut self, target: &Target, failed: NodeId, error: &Error) -> NodeId {
        self.tried.push(failed);
        let hint = if let Error::NotLeader { leader } = error { *leader } else { None };
        let replicas = target.replicas.lock().clone();
        if let Some(node) = hint.iter().chain(&replicas).find(|node| !self.tried.contains(node)) {
            return *node;
        }
        sleep(self.backoff).await;
        self.backoff = BACKOFF_MAX.min(self.backoff * 2);
        self.tried.clear();
        hint.unwrap_or_else(|| target.leader.load(Relaxed))
    }
}
