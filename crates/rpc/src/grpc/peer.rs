//! The calling side: keeps the streams to one node open, and matches answers to calls.
//!
//! The streams stand or fall together. When one breaks, or the node stops answering pings, every call in flight
//! fails, and later ones fail at once until all are open again.

use std::collections::BTreeMap;
use std::future::ready;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::try_join4;
use futures_util::stream::FuturesUnordered;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use prost::Message as _;
use stipple_host::Host;
use stipple_proto::node_client::NodeClient;
use stipple_proto::{CalleeFrame, CallerFrame, RaftMessage, Request, Response};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::{Notify, oneshot};
use tokio::time::{sleep, timeout};
use tonic::Streaming;
use tonic::metadata::MetadataValue;
use tonic::transport::Endpoint;

use super::{CALLEE_KEY, FRAME_BYTES_MAX, WINDOW_BYTES, checked_size, frames};
use crate::error::from_wire;
use crate::message::asks_for_much;
use crate::tls::PeerTls;
use crate::{Call, Error, Lane};

const CALLS_MAX: usize = 1 << 16;
const QUEUED_BYTES_MAX: usize = 256 << 20;
const CONTROL_BYTES_MAX: usize = 4 << 20;
/// A larger request goes with the bulky ones.
const SHORT_CALL_BYTES_MAX: usize = 32 << 10;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const RECONNECT_PAUSE: Duration = Duration::from_millis(50);
/// An attempt may then cost a DNS query and handshakes on both sides.
const TLS_RECONNECT_PAUSE: Duration = Duration::from_millis(250);
/// Silence is counted in checks and not in time, so that a thawed node does not blame its peers for its own freeze.
const CHECK_INTERVAL: Duration = Duration::from_millis(250);
const SILENT_CHECKS_MAX: u32 = 4;
/// With no call in flight nobody is waiting, so pings can be rare.
const IDLE_CHECKS_PER_PING: u32 = 8;

pub(super) struct Peer {
    name: String,
    pub address: String,
    tls: Option<Arc<PeerTls>>,
    unsent: Arc<AtomicBool>,
    state: Mutex<State>,
    stopped: Notify,
}

struct State {
    /// The queues of the open streams, or why there are none. A call is pushed only after the lock is released: that
    /// wakes the serving thread, which would take the core from bulk work and then wait for it to let go.
    queues: Result<Arc<Lanes<Queue>>, String>,
    waiting: BTreeMap<u64, oneshot::Sender<Response>>,
    last_id: u64,
}

struct Lanes<T> {
    control: T,
    entries: T,
    calls: T,
    bulky_calls: T,
}

impl<T> Lanes<T> {
    fn for_call(&self, is_bulky: bool) -> &T {
        if is_bulky { &self.bulky_calls } else { &self.calls }
    }
}

enum Item {
    Call(stipple_proto::Call),
    Cancel(u64),
    Raft(RaftMessage),
    Ping,
}

/// What waits to be sent on one stream, each item with its size.
struct Queue {
    items: UnboundedSender<(Item, usize)>,
    bytes: Arc<AtomicUsize>,
    bytes_max: usize,
}

struct Outlet {
    items: UnboundedReceiver<(Item, usize)>,
    bytes: Arc<AtomicUsize>,
}

impl Queue {
    fn has_room(&self) -> bool {
        self.bytes.load(Relaxed) < self.bytes_max
    }

    /// A closed queue means a broken stream, which is about to fail every waiting call.
    fn push(&self, item: Item, encoded_bytes: usize) {
        let bytes = size_of::<Item>() + encoded_bytes;
        self.bytes.fetch_add(bytes, Relaxed);
        let _ = self.items.send((item, bytes));
    }
}

fn queues() -> (Arc<Lanes<Queue>>, Lanes<Outlet>) {
    let bounds = [CONTROL_BYTES_MAX, QUEUED_BYTES_MAX, QUEUED_BYTES_MAX, QUEUED_BYTES_MAX];
    let [control, entries, calls, bulky_calls] = bounds.map(|bytes_max| {
        let ((sender, receiver), bytes) = (unbounded_channel(), Arc::<AtomicUsize>::default());
        (Queue { items: sender, bytes: bytes.clone(), bytes_max }, Outlet { items: receiver, bytes })
    });
    let senders = Lanes { control: control.0, entries: entries.0, calls: calls.0, bulky_calls: bulky_calls.0 };
    (senders.into(), Lanes { control: control.1, entries: entries.1, calls: calls.1, bulky_calls: bulky_calls.1 })
}

impl Peer {
    /// Calls made during the first attempt to connect wait for it.
    pub fn start(
        host: &Host,
        name: String,
        address: &str,
        tls: Option<Arc<PeerTls>>,
        unsent: Arc<AtomicBool>,
    ) -> Arc<Self> {
        let (senders, receivers) = queues();
        let state = Mutex::new(State { queues: Ok(senders), waiting: BTreeMap::new(), last_id: 0 });
        let peer = Arc::new(Self { name, address: address.to_owned(), tls, unsent, state, stopped: Notify::new() });
        let running = peer.clone();
        host.spawn(async move {
            tokio::select! {
                biased;
                () = running.stopped.notified() => running.disconnect("that is no longer its address".to_owned()),
                () = running.stay_connected(receivers) => {}
            }
        });
        peer
    }

    pub fn stop(&self) {
        self.stopped.notify_one();
    }

    pub fn call(self: &Arc<Self>, request: Request) -> Call {
        match self.enqueue(request) {
            Ok((mut waiter, answer)) => Box::pin(async move {
                let answer = answer.await;
                waiter.id.take();
                from_wire(answer.map_err(|_| waiter.peer.unreachable(&waiter.peer.state.lock()))?)
            }),
            Err(error) => Box::pin(ready(Err(error))),
        }
    }

    fn enqueue(self: &Arc<Self>, request: Request) -> Result<(Waiter, oneshot::Receiver<Response>), Error> {
        let bytes = checked_size(&request)?;
        let is_bulky = bytes > SHORT_CALL_BYTES_MAX || request.body.as_ref().is_some_and(asks_for_much);
        let (sender, receiver) = oneshot::channel();
        let mut state = self.state.lock();
        let Ok(queues) = state.queues.clone() else { return Err(self.unreachable(&state)) };
        let queue = queues.for_call(is_bulky);
        if state.waiting.len() >= CALLS_MAX || !queue.has_room() {
            return Err(Error::Unreachable(format!("too many calls are waiting for {}", self.name)));
        }
        state.last_id += 1;
        let id = state.last_id;
        state.waiting.insert(id, sender);
        drop(state);
        self.unsent.store(true, Relaxed);
        queue.push(Item::Call(stipple_proto::Call { id, request: Some(request) }), bytes);
        Ok((Waiter { peer: self.clone(), id: Some(id), is_bulky }, receiver))
    }

    pub fn send(&self, lane: Lane, message: RaftMessage) -> bool {
        let bytes = message.encoded_len();
        let Ok(queues) = &self.state.lock().queues else { return false };
        let queue = if lane == Lane::Control { &queues.control } else { &queues.entries };
        queue.has_room().then(|| queue.push(Item::Raft(message), bytes)).is_some()
    }

    fn unreachable(&self, state: &State) -> Error {
        let reason = state.queues.as_ref().err().map_or("the connection broke", String::as_str);
        Error::Unreachable(format!("cannot reach {} at {}: {reason}", self.name, self.address))
    }

    async fn stay_connected(&self, first: Lanes<Outlet>) {
        let (mut senders, mut receivers) = (None, first);
        loop {
            let reason = match self.connect(receivers).await {
                Ok(streams) => {
                    if let Some(senders) = senders {
                        self.state.lock().queues = Ok(senders);
                    }
                    tracing::info!("connected to {} at {}", self.name, self.address);
                    self.listen(streams).await
                }
                Err(reason) => reason,
            };
            self.disconnect(reason);
            sleep(if self.tls.is_some() { TLS_RECONNECT_PAUSE } else { RECONNECT_PAUSE }).await;
            let fresh = queues();
            (senders, receivers) = (Some(fresh.0), fresh.1);
        }
    }

    fn disconnect(&self, reason: String) {
        let mut state = self.state.lock();
        let is_news = state.queues.as_ref().err() != Some(&reason);
        state.queues = Err(reason);
        state.waiting.clear();
        if is_news {
            tracing::info!("{}", self.unreachable(&state));
        }
    }

    async fn connect(&self, queues: Lanes<Outlet>) -> Result<Lanes<Streaming<CalleeFrame>>, String> {
        let Lanes { control, entries, calls, bulky_calls } = queues;
        let open_all = try_join4(self.open(control), self.open(entries), self.open(calls), self.open(bulky_calls));
        let (control, entries, calls, bulky_calls) =
            timeout(CONNECT_TIMEOUT, open_all).await.map_err(|_| "it does not answer")??;
        Ok(Lanes { control, entries, calls, bulky_calls })
    }

    async fn open(&self, queue: Outlet) -> Result<Streaming<CalleeFrame>, String> {
        let endpoint = Endpoint::from_shared(format!("http://{}", self.address)).map_err(describe)?;
        let endpoint = endpoint.initial_stream_window_size(WINDOW_BYTES).initial_connection_window_size(WINDOW_BYTES);
        let channel = match self.tls.clone() {
            None => endpoint.tcp_nodelay(true).connect().await,
            Some(tls) => {
                let address = self.address.clone();
                let connect = move |_| {
                    let (tls, address) = (tls.clone(), address.clone());
                    async move { tls.connect(&address).await.map(TokioIo::new) }
                };
                endpoint.connect_with_connector(tower::service_fn(connect)).await
            }
        };
        let channel = channel.map_err(describe)?;
        let unsent = self.unsent.clone();
        let mut request = tonic::Request::new(frames(queue.items, move |frame: &mut CallerFrame, (item, bytes)| {
            match item {
                Item::Call(call) => {
                    unsent.store(false, Relaxed);
                    frame.calls.push(call);
                }
                Item::Cancel(id) => frame.cancelled.push(id),
                Item::Raft(message) => frame.raft.push(message),
                Item::Ping => frame.ping = true,
            }
            queue.bytes.fetch_sub(bytes, Relaxed);
            bytes
        }));
        request.metadata_mut().insert_bin(CALLEE_KEY, MetadataValue::from_bytes(self.name.as_bytes()));
        let response = NodeClient::new(channel).max_decoding_message_size(FRAME_BYTES_MAX).exchange(request).await;
        Ok(response.map_err(|status| first_cause(&status).unwrap_or_else(|| status.message().to_owned()))?.into_inner())
    }

    /// Returns when the node is lost, with the reason.
    async fn listen(&self, mut streams: Lanes<Streaming<CalleeFrame>>) -> String {
        let heard = AtomicBool::new(false);
        // Unlike the arms of a `select!`, only the stream that has news is polled.
        let mut reads = FuturesUnordered::from_iter(
            [&mut streams.calls, &mut streams.control, &mut streams.entries, &mut streams.bulky_calls]
                .map(|stream| self.read(stream, &heard)),
        );
        tokio::select! {
            biased;
            Some(reason) = reads.next() => reason,
            () = self.watch(&heard) => "it stopped answering".to_owned(),
        }
    }

    async fn read(&self, stream: &mut Streaming<CalleeFrame>, heard: &AtomicBool) -> String {
        loop {
            let frame = match stream.message().await {
                Ok(Some(frame)) => frame,
                Ok(None) => return "it closed the connection".to_owned(),
                Err(status) => return status.message().to_owned(),
            };
            heard.store(true, Relaxed);
            let mut state = self.state.lock();
            for answer in frame.answers {
                if let Some(waiter) = state.waiting.remove(&answer.id) {
                    let _ = waiter.send(answer.response.unwrap_or_default());
                }
            }
        }
    }

    /// Returns once a ping has gone unanswered for too long.
    async fn watch(&self, heard: &AtomicBool) {
        let mut idle_checks = 0;
        loop {
            sleep(CHECK_INTERVAL).await;
            idle_checks += 1;
            if heard.swap(false, Relaxed) {
                idle_checks = 0;
            } else if idle_checks >= IDLE_CHECKS_PER_PING || !self.state.lock().waiting.is_empty() {
                idle_checks = 0;
                if !self.ping(heard).await {
                    return;
                }
            }
        }
    }

    async fn ping(&self, heard: &AtomicBool) -> bool {
        if let Ok(queues) = &self.state.lock().queues {
            queues.control.push(Item::Ping, 0);
        }
        for _ in 0..SILENT_CHECKS_MAX {
            sleep(CHECK_INTERVAL).await;
            if heard.swap(false, Relaxed) {
                return true;
            }
        }
        false
    }
}

/// Cancels a call that is dropped before its answer.
struct Waiter {
    peer: Arc<Peer>,
    id: Option<u64>,
    is_bulky: bool,
}

impl Drop for Waiter {
    fn drop(&mut self) {
        let Some(id) = self.id else { return };
        let mut state = self.peer.state.lock();
        if let (Some(_), Ok(queues)) = (state.waiting.remove(&id), state.queues.clone()) {
            drop(state);
            queues.for_call(self.is_bulky).push(Item::Cancel(id), 0);
        }
    }
}

fn describe(error: tonic::transport::Error) -> String {
    first_cause(&error).unwrap_or_else(|| error.to_string())
}

/// Tonic's own message is only "transport error".
fn first_cause(error: &dyn std::error::Error) -> Option<String> {
    std::iter::successors(error.source(), |&cause| cause.source()).last().map(ToString::to_string)
}
