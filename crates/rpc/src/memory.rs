//! A network inside one process, whose nodes can crash or be cut off. It follows tokio's clock, which a test can pause.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use stipple_host::Host;
use stipple_proto::{RaftMessage, Request};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, sleep_until};

use crate::{Call, Error, Lane, Network, NodeId, Services, node_of};

const LATENCY: Duration = Duration::from_millis(1);
/// How long a caller takes to notice that it is cut off.
const SILENCE: Duration = Duration::from_secs(1);

/// Clones are the same network.
#[derive(Clone, Default)]
pub struct MemoryCluster(Arc<Mutex<Nodes>>);

#[derive(Default)]
struct Nodes {
    running: BTreeMap<NodeId, Arc<MemoryNetwork>>,
    isolated: BTreeSet<NodeId>,
}

struct MemoryNetwork {
    cluster: MemoryCluster,
    node: NodeId,
    host: Host,
    services: Services,
    /// Raft messages on their way to this node, and when each arrives.
    incoming: UnboundedSender<(Instant, RaftMessage)>,
}

impl MemoryCluster {
    /// Adds a node. If it was running, it crashes first.
    pub fn join(&self, node: NodeId, host: Host) -> Arc<dyn Network> {
        self.crash(node);
        let (incoming, mut queue) = unbounded_channel();
        let network =
            Arc::new(MemoryNetwork { cluster: self.clone(), node, host, services: Services::default(), incoming });
        let receiver = network.clone();
        network.host.spawn(async move {
            while let Some((arrival, message)) = queue.recv().await {
                sleep_until(arrival).await;
                receiver.services.deliver(vec![message]);
            }
        });
        self.0.lock().running.insert(node, network.clone());
        network
    }

    /// Takes a node off the network, and stops its host.
    pub fn crash(&self, node: NodeId) {
        let network = self.0.lock().running.remove(&node);
        if let Some(network) = network {
            network.host.stop();
            network.services.clear();
        }
    }

    /// Silently drops all that passes between this node and the others.
    pub fn isolate(&self, node: NodeId) {
        self.0.lock().isolated.insert(node);
    }

    pub fn heal(&self) {
        self.0.lock().isolated.clear();
    }

    fn connects(&self, from: NodeId, to: NodeId) -> bool {
        let nodes = self.0.lock();
        !nodes.isolated.contains(&from) && !nodes.isolated.contains(&to)
    }
}

impl MemoryNetwork {
    /// Finds a running node, unless this one has crashed itself.
    fn peer(&self, to: NodeId) -> Option<Arc<MemoryNetwork>> {
        let nodes = self.cluster.0.lock();
        nodes.running.get(&self.node).filter(|current| std::ptr::eq(&***current, self))?;
        nodes.running.get(&to).cloned()
    }
}

impl Network for MemoryNetwork {
    fn node(&self) -> NodeId {
        self.node
    }

    fn services(&self) -> &Services {
        &self.services
    }

    fn call(&self, to: NodeId, request: Request) -> Call {
        if to == self.node {
            return self.services.dispatch(request);
        }
        let (cluster, from) = (self.cluster.clone(), self.node);
        let (mut sender, mut answer) = oneshot::channel();
        if let Some(peer) = self.peer(to) {
            let cluster = cluster.clone();
            peer.host.clone().spawn(async move {
                let exchange = async {
                    cross(&cluster, from, to).await?;
                    let result = peer.services.serve(request).await;
                    cross(&cluster, to, from).await.map(|()| result)
                };
                tokio::select! {
                    biased;
                    () = sender.closed() => {}
                    result = exchange => if let Some(result) = result {
                        let _ = sender.send(result);
                    },
                }
            });
        } else {
            drop(sender);
        }
        Box::pin(async move {
            let unreachable = || Err(Error::Unreachable(format!("cannot reach node {to}")));
            loop {
                tokio::select! {
                    biased;
                    answer = &mut answer => return answer.unwrap_or_else(|_| unreachable()),
                    () = sleep(SILENCE) => if !cluster.connects(from, to) {
                        return unreachable();
                    },
                }
            }
        })
    }

    fn send(&self, _: Lane, message: RaftMessage) -> bool {
        let to = node_of(message.to);
        let Some(peer) = self.peer(to) else { return false };
        !self.cluster.connects(self.node, to) || peer.incoming.send((Instant::now() + LATENCY, message)).is_ok()
    }
}

/// Takes as long as one message does, or as long as it takes to find that it was lost.
async fn cross(cluster: &MemoryCluster, from: NodeId, to: NodeId) -> Option<()> {
    let connected = cluster.connects(from, to);
    sleep(if connected { LATENCY } else { SILENCE }).await;
    connected.then_some(())
}
