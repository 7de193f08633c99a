//! The network between processes: long-lived gRPC streams, each carrying many calls at once.
//!
//! A node keeps four connections to each peer, so that nothing delays a heartbeat, and neither log entries nor bulky
//! calls delay a short call. Each has a bounded queue: a call beyond the bound fails as unreachable, and a Raft
//! message is dropped.

mod peer;
mod server;

use std::collections::BTreeMap;
use std::future::ready;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Poll, ready};

use futures_util::Stream;
use futures_util::stream::poll_fn;
use parking_lot::RwLock;
use stipple_host::Host;
use stipple_proto::{RaftMessage, Request};
use tokio::net::TcpListener;
use tokio::sync::mpsc::UnboundedReceiver;

use self::peer::Peer;
use crate::tls::PeerTls;
use crate::{Call, Error, Lane, Network, NodeId, Services, node_of};

/// The metadata that names the cluster and node that a stream is meant for.
const CALLEE_KEY: &str = "stipple-callee-bin";
/// A frame takes no more messages once it is this large.
const FRAME_BYTES: usize = 256 << 10;
/// Well above the largest client message, since a shard's partial results can be larger still.
const MESSAGE_BYTES_MAX: usize = 1 << 30;
const FRAME_BYTES_MAX: usize = MESSAGE_BYTES_MAX + 2 * FRAME_BYTES;
const WINDOW_BYTES: u32 = 16 << 20;

pub struct GrpcNetwork {
    host: Host,
    cluster: String,
    node: NodeId,
    tls: Option<Arc<PeerTls>>,
    services: Services,
    peers: RwLock<BTreeMap<NodeId, Arc<Peer>>>,
    /// Whether a call is queued that its connection has yet to pick up.
    unsent: Arc<AtomicBool>,
}

impl GrpcNetwork {
    /// Only nodes with the same `cluster` id can reach each other. With `tls`, it makes and takes no call without it.
    pub fn new(host: Host, cluster: &str, node: NodeId, tls: Option<PeerTls>) -> Arc<Self> {
        let (services, peers, unsent) = Default::default();
        Arc::new(Self { host, cluster: cluster.to_owned(), node, tls: tls.map(Arc::new), services, peers, unsent })
    }

    /// Answers other nodes until the host stops.
    pub fn serve(self: &Arc<Self>, listener: TcpListener) {
        self.host.spawn(server::serve(self.clone(), listener));
    }

    fn name_of(&self, node: NodeId) -> String {
        format!("node {node} of cluster {}", self.cluster)
    }
}

impl Network for GrpcNetwork {
    fn node(&self) -> NodeId {
        self.node
    }

    fn services(&self) -> &Services {
        &self.services
    }

    fn set_peer(&self, node: NodeId, address: &str) {
        let mut peers = self.peers.write();
        if node != self.node && peers.get(&node).is_none_or(|peer| peer.address != address) {
            let peer = Peer::start(&self.host, self.name_of(node), address, self.tls.clone(), self.unsent.clone());
            peers.insert(node, peer).inspect(|former| former.stop());
        }
    }

    fn remove_peer(&self, node: NodeId) {
        self.peers.write().remove(&node).inspect(|former| former.stop());
    }

    fn call(&self, to: NodeId, request: Request) -> Call {
        if to != self.node {
            return match self.peers.read().get(&to) {
                Some(peer) => peer.call(request),
                None => Box::pin(ready(Err(Error::Unreachable(format!("node {to} has no known address"))))),
            };
        }
        let call = self.services.dispatch(request);
        if self.peers.read().is_empty() {
            return call;
        }
        let unsent = self.unsent.clone();
        Box::pin(async move {
            // Tokio runs a task that this one woke on this same thread, so remote calls would wait for the local one.
            if unsent.swap(false, Relaxed) {
                tokio::task::yield_now().await;
            }
            call.await
        })
    }

    fn send(&self, lane: Lane, message: RaftMessage) -> bool {
        self.peers.read().get(&node_of(message.to)).is_some_and(|peer| peer.send(lane, message))
    }
}

/// Packs whatever is queued into as few frames as it can. `add` returns an item's size.
///
/// It never waits for more, but lets the tasks that are ready run first, so that what they send shares a system call.
fn frames<T, F: Default>(mut queue: UnboundedReceiver<T>, add: impl Fn(&mut F, T) -> usize) -> impl Stream<Item = F> {
    let mut held = None;
    poll_fn(move |context| {
        if held.is_none() {
            held = ready!(queue.poll_recv(context));
            if held.is_some() {
                context.waker().wake_by_ref();
                return Poll::Pending;
            }
        }
        let Some(first) = held.take() else { return Poll::Ready(None) };
        let mut frame = F::default();
        let mut bytes = add(&mut frame, first);
        while bytes < FRAME_BYTES
            && let Ok(item) = queue.try_recv()
        {
            bytes += add(&mut frame, item);
        }
        Poll::Ready(Some(frame))
    })
}

/// A message that no frame can hold must fail alone, and not take its stream down.
fn checked_size(message: &impl prost::Message) -> Result<usize, Error> {
    match message.encoded_len() {
        bytes @ ..=MESSAGE_BYTES_MAX => Ok(bytes),
        bytes => Err(Error::internal(format!("a message of {bytes} bytes is too large to send between nodes"))),
    }
}
