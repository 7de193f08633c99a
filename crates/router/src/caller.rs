//! A client inside the process, such as a request over HTTP. It is checked, counted, listed and killed like any other.

use std::future::pending;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use stipple_document::DocBuf;
use tokio::io::DuplexStream;
use tokio::task::JoinHandle;

use crate::clients::{Counter, Operation, Seat};
use crate::link::{Fate, Link, killed};
use crate::{Login, Router, commands, wire};

pub struct Caller {
    router: Arc<Router>,
    seat: Arc<Seat>,
    /// Outlasts a call that was dropped.
    work: Option<JoinHandle<DocBuf>>,
}

impl Router {
    pub fn caller(self: &Arc<Self>, peer: SocketAddr, login: Option<Login>) -> Caller {
        let seat = self.clients.enter(Some(peer));
        seat.client.set_login(login);
        Caller { router: self.clone(), seat: Arc::new(seat), work: None }
    }
}

impl Caller {
    /// Runs one command, given as unchecked BSON with its `$db`. A failure is a reply with `ok: 0`. Dropping the future
    /// interrupts the work.
    pub async fn run(&mut self, command: Bytes) -> DocBuf {
        // A client has one request at a time.
        if let Some(abandoned) = &mut self.work {
            _ = abandoned.await;
        }
        // The work has a task of its own, and sees this future go as it would see a connection close.
        let (_presence, stream) = tokio::io::duplex(1);
        let work = self.router.host.spawn(serve(self.router.clone(), self.seat.clone(), command, stream));
        let outcome = self.work.insert(work).await;
        self.work = None;
        match outcome.map_err(|error| error.try_into_panic()) {
            Ok(reply) => reply,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            // The node has stopped, and answers no more.
            Err(Err(_)) => pending().await,
        }
    }
}

async fn serve(router: Arc<Router>, seat: Arc<Seat>, command: Bytes, stream: DuplexStream) -> DocBuf {
    let (client, in_flight, mut link) = (&seat.client, router.traffic.begin(), Link::new(stream).await);
    let (frame, mut reply) = (Bytes::from(wire::frame(&command)), Vec::new());
    client.count(Counter::Requests, 1);
    client.count(Counter::BytesIn, frame.len());
    let (kill, begun) = (link.arm(), router.host.clock.monotonic());
    let _running = client.begin(Operation { id: in_flight.id, frame: frame.clone(), begun, kill });
    let fate = link.attend(pin!(router.answer(client, &Ok(frame), &mut reply)), true).await;
    if !matches!(fate, Fate::Done(_)) {
        reply.clear();
        commands::answer(&router, client, &Bytes::new(), Err(killed()), &mut reply).await;
    }
    client.count(Counter::BytesOut, reply.len());
    DocBuf::trusted(reply)
}
