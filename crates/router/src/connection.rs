//! Clients' connections: read a message, run it, write the reply. A small request costs one read and one write, and
//! memory grows only with the bytes that have arrived. Large messages share a budget, which small ones never wait for.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use stipple_document::{Code, Error, Result};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use crate::clients::{Client, Counter, Operation};
use crate::compression::{self, Compressor};
use crate::link::{Fate, Link, Stream, killed};
use crate::wire::{self, Header, Message};
use crate::{Router, cluster_time, commands};

/// Larger requests and replies count against the budgets below.
pub const SMALL_MESSAGE_BYTES_MAX: usize = 64 << 10;
pub const REQUEST_BYTES_IN_FLIGHT_MAX: usize = 256 << 20;
const REPLY_BYTES_IN_FLIGHT_MAX: usize = 256 << 20;
/// How long a client may stall while others need the memory of its message.
pub const STALL_MAX: Duration = Duration::from_secs(20);

/// Until a client has logged in, it gets no share of those budgets.
const STRANGER_MESSAGE_BYTES_MAX: usize = 16 << 10;

const READ_BYTES_MIN: usize = 16 << 10;
/// A buffer grows to at most this many times what it holds.
const READ_GROWTH_MAX: usize = 8;
/// A larger buffer is freed after use, so that idle connections stay small.
const KEPT_BUFFER_BYTES_MAX: usize = 256 << 10;
/// Next to a longer pause between a reply and the next request, the time to wake a thread does not matter.
const SHORT_PAUSE_MAX: Duration = Duration::from_micros(100);

/// What all the connections of a router share.
pub struct Connections {
    request_bytes: Semaphore,
    reply_bytes: Semaphore,
}

impl Router {
    /// Serves one client until it leaves, or sends something that cannot be framed. `start` has been read already.
    pub async fn serve_connection(
        self: &Arc<Self>,
        start: &[u8],
        stream: impl Stream,
        peer: Option<SocketAddr>,
    ) -> io::Result<()> {
        let seat = self.clients.enter(peer);
        let (client, mut link) = (&seat.client, Link::new(stream).await);
        let (mut input, mut output) = (BytesMut::from(start), Vec::new());
        let (mut reply_id, mut pause) = (0i32, self.host.workers.wait(SHORT_PAUSE_MAX));
        let is_stranger = || self.needs_login() && !client.login().is_some_and(|login| self.is_valid(&login));
        while let Some((mut frame, room)) = self.connections.receive(&mut link, &mut input, is_stranger).await? {
            pause.end();
            let in_flight = self.traffic.begin();
            let mut header = Header::read(frame.as_deref().unwrap_or(&input));
            let received_bytes = frame.as_ref().map_or(0, Bytes::len);
            let mut compressor = None;
            if let Ok(packed) = &frame
                && let Some(length) = compression::inflated_bytes(packed)
            {
                frame = Box::pin(self.inflate(packed.clone(), length)).await.map(|(plain, used)| {
                    (header, compressor) = (Header::read(&plain), Some(used));
                    plain.into()
                });
            }
            client.count(Counter::Requests, 1);
            client.count(Counter::PhysicalBytesIn, received_bytes);
            client.count(Counter::BytesIn, frame.as_ref().map_or(0, Bytes::len));
            loop {
                output.clear();
                output.resize(header.reply_prefix_bytes(), 0);
                let fate = {
                    let (kill, begun) = (link.arm(), self.host.clock.monotonic());
                    let shown = frame.as_ref().cloned().unwrap_or_default();
                    let _running = client.begin(Operation { id: in_flight.id, frame: shown, begun, kill });
                    // A client that wants no reply has no reason to stay for it.
                    link.attend(pin!(self.answer(client, &frame, &mut output)), header.wants_reply()).await
                };
                let more_to_come = match fate {
                    _ if !header.wants_reply() => break,
                    Fate::Done(repeats) => repeats && header.allows_exhaust(),
                    Fate::Deserted => return Ok(()),
                    Fate::Killed => {
                        output = vec![0; header.reply_prefix_bytes()];
                        Box::pin(commands::answer(self, client, &Bytes::new(), Err(killed()), &mut output)).await
                    }
                };
                reply_id = reply_id.wrapping_add(1);
                header.seal_reply(&mut output, reply_id, more_to_come);
                client.count(Counter::BytesOut, output.len());
                if let Some(compressor) = compressor.filter(|_| output.len() >= compression::REPLY_BYTES_MIN) {
                    let plain = std::mem::take(&mut output);
                    output = Box::pin(self.recode(plain.len(), move || compressor.compress(&plain))).await;
                }
                client.count(Counter::PhysicalBytesOut, output.len());
                self.connections.send(&mut link, &output, room.is_some()).await?;
                if !more_to_come {
                    break;
                }
                // Each reply of a stream answers the one before it.
                header.request_id = reply_id;
            }
            frame.map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))?;
            if received_bytes > KEPT_BUFFER_BYTES_MAX {
                input = BytesMut::from(&input[..]);
            }
            if output.capacity() > KEPT_BUFFER_BYTES_MAX {
                output = Vec::new();
            }
            pause.begin();
        }
        Ok(())
    }

    async fn inflate(&self, packed: Bytes, length: usize) -> Result<(Vec<u8>, Compressor)> {
        self.recode(length.max(packed.len()), move || compression::inflate(&packed, length)).await
    }

    /// Compresses or inflates so many bytes, as bulk work if they are many.
    async fn recode<T: Send + 'static>(&self, bytes: usize, work: impl FnOnce() -> T + Send + 'static) -> T {
        if bytes > SMALL_MESSAGE_BYTES_MAX { self.host.workers.bulk_blocking(work).await } else { work() }
    }

    /// Appends the reply to `output`, and returns whether it may be repeated. A large message is bulk work.
    pub(crate) async fn answer(
        self: &Arc<Self>,
        client: &Arc<Client>,
        frame: &Result<Bytes>,
        output: &mut Vec<u8>,
    ) -> bool {
        let (frame, message) = match frame {
            Ok(frame) if frame.len() > SMALL_MESSAGE_BYTES_MAX => {
                let (router, client, frame) = (self.clone(), client.clone(), frame.clone());
                let mut reply = std::mem::take(output);
                let answer = Box::pin(async move {
                    let message = router.sized_work(frame.len(), || wire::parse(&frame));
                    (router.answer_in_time(&client, &frame, message, &mut reply).await, reply)
                });
                let repeats;
                (repeats, *output) = self.host.workers.bulk(answer).await;
                return repeats;
            }
            Ok(frame) => (frame, wire::parse(frame)),
            Err(error) => (&const { Bytes::new() }, Err(error.clone())),
        };
        self.answer_in_time(client, frame, message, output).await
    }

    fn answer_in_time(
        &self,
        client: &Client,
        frame: &Bytes,
        message: Result<Message<'_>>,
        output: &mut Vec<u8>,
    ) -> impl Future<Output = bool> {
        cluster_time::scope(async move {
            let start = output.len();
            let repeats = commands::answer(self, client, frame, message, output).await;
            cluster_time::stamp(&self.host, output, start);
            repeats
        })
    }
}

impl Connections {
    pub fn new() -> Connections {
        Connections {
            request_bytes: Semaphore::new(REQUEST_BYTES_IN_FLIGHT_MAX),
            reply_bytes: Semaphore::new(REPLY_BYTES_IN_FLIGHT_MAX),
        }
    }

    /// The next message and its share of the budget, or `None` when the client has left. A refused one stays in
    /// `input`.
    async fn receive(
        &self,
        link: &mut Link<impl Stream>,
        input: &mut BytesMut,
        is_stranger: impl Fn() -> bool,
    ) -> io::Result<Option<(Result<Bytes>, Option<SemaphorePermit<'_>>)>> {
        let mut room = None;
        loop {
            let mut missing_bytes = 0;
            if let Some(start) = input.first_chunk().filter(|_| input.len() >= wire::HEADER_BYTES) {
                let length = match wire::frame_bytes(*start) {
                    Ok(length) => length,
                    Err(error) => return Ok(Some((Err(error), None))),
                };
                // The whole length is taken at once, because messages that each held a part could wait for ever.
                let inflated_bytes = compression::inflated_bytes(input).unwrap_or(0).min(wire::MESSAGE_BYTES_MAX);
                if length.max(inflated_bytes) > STRANGER_MESSAGE_BYTES_MAX && is_stranger() {
                    let refusal =
                        format!("a message of over {STRANGER_MESSAGE_BYTES_MAX} bytes requires authentication");
                    return Ok(Some((Err(Error::new(Code::Unauthorized, refusal)), None)));
                }
                let is_whole = length <= input.len();
                let needed_bytes = if is_whole { inflated_bytes } else { input.len() };
                if room.is_none() && needed_bytes >= SMALL_MESSAGE_BYTES_MAX {
                    room = self.request_bytes.acquire_many((length + inflated_bytes) as u32).await.ok();
                }
                if is_whole {
                    return Ok(Some((Ok(input.split_to(length).freeze()), room)));
                }
                missing_bytes = length - input.len();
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
