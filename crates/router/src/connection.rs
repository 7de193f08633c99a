//! Clients' connections: read a message, run it, write the reply. A small request costs one read and one write, and
//! memory grows only with the bytes that have arrived. Large messages share a budget, which small ones never wait for.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicUsize};
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use rustix::process::{Resource, getrlimit};
use stipple_document::Result;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use crate::link::{Link, Stream};
use crate::wire::{self, Header};
use crate::{Router, commands};

const CONNECTIONS_MAX: usize = 10_000;
/// Larger requests and replies count against the budgets below.
pub const SMALL_MESSAGE_BYTES_MAX: usize = 64 << 10;
pub const REQUEST_BYTES_IN_FLIGHT_MAX: usize = 256 << 20;
const REPLY_BYTES_IN_FLIGHT_MAX: usize = 256 << 20;
/// How long a client may stall while others need the memory of its message.
pub const STALL_MAX: Duration = Duration::from_secs(20);

const READ_BYTES_MIN: usize = 16 << 10;
/// A buffer grows to at most this many times what it holds.
const READ_GROWTH_MAX: usize = 8;
/// A larger buffer is freed after use, so that idle connections stay small.
const KEPT_BUFFER_BYTES_MAX: usize = 256 << 10;
/// Next to a longer pause between a reply and the next request, the time to wake a thread does not matter.
const SHORT_PAUSE_MAX: Duration = Duration::from_micros(100);
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// What all the connections of a router share.
pub struct Connections {
    last_id: AtomicI32,
    open: AtomicUsize,
    request_bytes: Semaphore,
    reply_bytes: Semaphore,
}

/// One connection's place among those that are open.
struct Seat<'a>(&'a Connections);

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        self.0.open.fetch_sub(1, Relaxed);
    }
}

impl Router {
    /// Serves every connection that arrives, until the router drains.
    pub async fn serve(self: Arc<Self>, listener: TcpListener) {
        // Clients must leave file descriptors for the store and the log.
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let connections_max = (descriptors / 2).min(CONNECTIONS_MAX as u64) as usize;
        let seats = Arc::new(Semaphore::new(connections_max));
        let mut was_full = false;
        loop {
            let accepted = tokio::select! {
                biased;
                () = self.traffic.until_leaving() => return,
                accepted = listener.accept() => accepted,
            };
            let (stream, peer) = match accepted {
                Ok(accepted) => accepted,
                Err(error) => {
                    // The usual cause is a lack of file descriptors, which passes as clients leave.
                    tracing::warn!(%error, "cannot accept a client");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                    continue;
                }
            };
            let Ok(seat) = seats.clone().try_acquire_owned() else {
                if !std::mem::replace(&mut was_full, true) {
                    tracing::warn!("closing new connections, because {connections_max} are open");
                }
                continue;
            };
            was_full = false;
            let router = self.clone();
            self.host.spawn(async move {
                let served = async {
                    stream.set_nodelay(true)?;
                    router.serve_connection(stream).await
                };
                if let Err(error) = served.await {
                    tracing::debug!(%peer, %error, "client connection ended");
                }
                drop(seat);
            });
        }
    }

    /// Serves one client until it leaves, or sends something that cannot be framed.
    pub async fn serve_connection(
        self: &Arc<Self>,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    ) -> io::Result<()> {
        let (connection, _seat) = self.connections.enter();
        let mut link = Link::new(stream).await;
        let (mut input, mut output) = (BytesMut::new(), Vec::new());
        let (mut reply_id, mut pause) = (0i32, self.host.workers.wait(SHORT_PAUSE_MAX));
        while let Some((frame, room)) = self.connections.receive(&mut link, &mut input).await? {
            pause.end();
            let _in_flight = self.traffic.begin();
            let mut header = Header::read(frame.as_deref().unwrap_or(&input));
            loop {
                output.clear();
                output.resize(header.reply_prefix_bytes(), 0);
                let repeats = {
                    let answer = pin!(self.answer(connection, &frame, &mut output));
                    // A client that wants no reply has no reason to stay for it.
                    if !header.wants_reply() {
                        answer.await;
                        break;
                    }
                    let Some(repeats) = link.attend(answer).await else { return Ok(()) };
                    repeats
                };
                let more_to_come = repeats && header.allows_exhaust();
                reply_id = reply_id.wrapping_add(1);
                header.seal_reply(&mut output, reply_id, more_to_come);
                self.connections.send(&mut link, &output, room.is_some()).await?;
                if !more_to_come {
                    break;
                }
                // Each reply of a stream answers the one before it.
                header.request_id = reply_id;
            }
            let frame = frame.map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))?;
            if frame.len() > KEPT_BUFFER_BYTES_MAX {
                input = BytesMut::from(&input[..]);
            }
            if output.capacity() > KEPT_BUFFER_BYTES_MAX {
                output = Vec::new();
            }
            pause.begin();
        }
        Ok(())
    }

    /// Appends the reply to `output`, and returns whether it may be repeated. A large message is bulk work.
    async fn answer(self: &Arc<Self>, connection: i32, frame: &Result<Bytes>, output: &mut Vec<u8>) -> bool {
        let (frame, message) = match frame {
            Ok(frame) if frame.len() > SMALL_MESSAGE_BYTES_MAX => {
                let (router, frame, mut reply) = (self.clone(), frame.clone(), std::mem::take(output));
                let answer = Box::pin(async move {
                    let message = router.sized_work(frame.len(), || wire::parse(&frame));
                    (commands::answer(&router, connection, &frame, message, &mut reply).await, reply)
                });
                let repeats;
                (repeats, *output) = self.host.workers.bulk(answer).await;
                return repeats;
            }
            Ok(frame) => (frame, wire::parse(frame)),
            Err(error) => (&const { Bytes::new() }, Err(error.clone())),
        };
        commands::answer(self, connection, frame, message, output).await
    }
}

impl Connections {
    pub fn new() -> Connections {
        Connections {
            last_id: AtomicI32::new(0),
            open: AtomicUsize::new(0),
            request_bytes: Semaphore::new(REQUEST_BYTES_IN_FLIGHT_MAX),
            reply_bytes: Semaphore::new(REPLY_BYTES_IN_FLIGHT_MAX),
        }
    }

    pub fn are_any_open(&self) -> bool {
        self.open.load(Relaxed) > 0
    }

    fn enter(&self) -> (i32, Seat<'_>) {
        self.open.fetch_add(1, Relaxed);
        (self.last_id.fetch_add(1, Relaxed).wrapping_add(1), Seat(self))
    }

    /// The next message and its share of the budget, or `None` when the client has left. A refused one stays in
    /// `input`.
    async fn receive(
        &self,
        link: &mut Link<impl Stream>,
        input: &mut BytesMut,
    ) -> io::Result<Option<(Result<Bytes>, Option<SemaphorePermit<'_>>)>> {
        let mut room = None;
        loop {
            let mut missing_bytes = 0;
            if let Some(start) = input.first_chunk().filter(|_| input.len() >= wire::HEADER_BYTES) {
                let length = match wire::frame_bytes(*start) {
                    Ok(length) => length,
                    Err(error) => return Ok(Some((Err(error), None))),
                };
                if length <= input.len() {
                    return Ok(Some((Ok(input.split_to(length).freeze()), room)));
                }
                missing_bytes = length - input.len();
                // The whole length is taken at once, because messages that each held a part could wait for ever.
                if room.is_none() && input.len() >= SMALL_MESSAGE_BYTES_MAX {
                    room = self.request_bytes.acquire_many(length as u32).await.ok();
                }
            }
            // A read that fills the buffer is followed by another, so there must be room to spare.
            if input.capacity() - input.len() < READ_BYTES_MIN / 2 {
                let growth_max = if room.is_some() { input.len() * READ_GROWTH_MAX } else { SMALL_MESSAGE_BYTES_MAX };
                input.reserve(missing_bytes.min(growth_max) + READ_BYTES_MIN);
            }
            let read = link.read_buf(input);
            let read_bytes = if room.is_some() { timeout(STALL_MAX, read).await?? } else { read.await? };
            if read_bytes == 0 {
                return Ok(None);
            }
        }
    }

    /// `holds_request` says that the request still has a share of its budget.
    async fn send(&self, link: &mut Link<impl Stream>, reply: &[u8], holds_request: bool) -> io::Result<()> {
        let is_large = reply.len() > SMALL_MESSAGE_BYTES_MAX;
        // The reply exists already, so the way to free its memory is to send it or to give up on it.
        let room = is_large.then(|| self.reply_bytes.try_acquire_many(reply.len() as u32));
        if holds_request || matches!(room, Some(Err(_))) {
            timeout(STALL_MAX, link.write_all(reply)).await??;
        } else {
            link.write_all(reply).await?;
        }
        link.flush().await
    }
}
