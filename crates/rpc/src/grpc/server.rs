//! The answering side: runs each call in a task of its own, which ends when the call is cancelled or its stream is.
//!
//! Callers bound their calls in flight, and with them the tasks and the queue of answers here.

use std::collections::BTreeMap;
use std::future::ready;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use prost::Message as _;
use stipple_proto::node_server::{Node, NodeServer};
use stipple_proto::{Answer, Call, CalleeFrame, CallerFrame};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::task::JoinSet;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response, Status, Streaming};

use super::{CALLEE_KEY, FRAME_BYTES_MAX, GrpcNetwork, WINDOW_BYTES, checked_size, frames};
use crate::error::to_wire;
use crate::service::Caller;

/// Fewer, larger HTTP/2 frames carry bulk data with fewer system calls.
const HTTP_FRAME_BYTES_MAX: u32 = 1 << 20;
/// Further callers wait in the listener's queue.
const HANDSHAKES_MAX: usize = 256;
/// A caller that gave up during a partition could not say so, and its streams would stay open for ever.
const KEEPALIVE_IDLE: Duration = Duration::from_secs(30);

pub(super) async fn serve(network: Arc<GrpcNetwork>, listener: TcpListener) {
    let tls = network.tls.clone();
    let service = NodeServer::new(Callee(network)).max_decoding_message_size(FRAME_BYTES_MAX);
    let server = Server::builder()
        .initial_stream_window_size(WINDOW_BYTES)
        .initial_connection_window_size(WINDOW_BYTES)
        .max_frame_size(HTTP_FRAME_BYTES_MAX);
    let incoming = TcpIncoming::from(listener).with_nodelay(Some(true)).with_keepalive(Some(KEEPALIVE_IDLE));
    let outcome = match tls {
        None => server.serve_with_incoming(service, incoming).await,
        Some(tls) => {
            let shake_hands = move |stream: io::Result<TcpStream>| {
                let tls = tls.clone();
                async move { tls.acceptor.accept(stream?).await }
            };
            let handshakes = incoming.map(shake_hands).buffer_unordered(HANDSHAKES_MAX);
            server.serve_with_incoming(service, handshakes.filter(|stream| ready(stream.is_ok()))).await
        }
    };
    if let Err(error) = outcome {
        tracing::error!("this node no longer accepts connections from other nodes: {error}");
    }
}

struct Callee(Arc<GrpcNetwork>);

#[tonic::async_trait]
impl Node for Callee {
    type ExchangeStream = BoxStream<'static, Result<CalleeFrame, Status>>;

    async fn exchange(
        &self,
        request: Request<Streaming<CallerFrame>>,
    ) -> Result<Response<Self::ExchangeStream>, Status> {
        let name = self.0.name_of(self.0.node);
        let meant = request.metadata().get_bin(CALLEE_KEY).and_then(|value| value.to_bytes().ok());
        if meant.as_deref() != Some(name.as_bytes()) {
            return Err(Status::failed_precondition(format!("that address belongs to {name}")));
        }
        let (sender, queue) = unbounded_channel();
        self.0.host.spawn(answer(self.0.clone(), request.into_inner(), sender));
        let frames = frames(queue, |frame: &mut CalleeFrame, item: Option<Answer>| {
            let Some(answer) = item else { return 0 };
            let bytes = answer.encoded_len();
            frame.answers.push(answer);
            bytes
        });
        Ok(Response::new(frames.map(Ok).boxed()))
    }
}

async fn answer(
    network: Arc<GrpcNetwork>,
    mut stream: Streaming<CallerFrame>,
    outgoing: UnboundedSender<Option<Answer>>,
) {
    let mut tasks = JoinSet::new();
    let mut running = BTreeMap::new();
    while let Ok(Some(frame)) = stream.message().await {
        if frame.ping {
            // Any frame is a sign of life, even one with no answer in it.
            let _ = outgoing.send(None);
        }
        if !frame.raft.is_empty() {
            network.services.deliver(frame.raft);
        }
        for Call { id, request } in frame.calls {
            // A task cannot be aborted in the middle of long work, so the interrupt is raised from here.
            let caller = Caller::default();
            let call = caller.interrupt().scope(network.services.dispatch(request.unwrap_or_default()));
            let outgoing = outgoing.clone();
            let task = tasks.spawn(async move {
                let response = to_wire(call.await);
                let response = checked_size(&response).map_or_else(|error| to_wire(Err(error)), |_| response);
                let _ = outgoing.send(Some(Answer { id, response: Some(response) }));
                id
            });
            running.insert(id, (task, caller));
        }
        frame.cancelled.iter().filter_map(|id| running.remove(id)).for_each(|(task, _)| task.abort());
        // Finished tasks are collected here, so that none has to wake this one.
        while let Some(ended) = tasks.try_join_next() {
            if let Ok(id) = ended {
                running.remove(&id);
            }
        }
    }
}
