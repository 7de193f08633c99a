//! Keeps several connections busy from one thread, and times each request.

use std::collections::VecDeque;
use std::io::ErrorKind;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Token};

use crate::address::Address;
use crate::socket::SILENCE_MAX;
use crate::wire::{Answer, Connection};

#[derive(Clone, Copy)]
pub struct Pace {
    connections: usize,
    interval: Option<Duration>,
    answer_bytes: usize,
}

impl Pace {
    /// Each connection sends its next request as soon as it has its answer.
    pub const fn flat_out(connections: usize) -> Self {
        Self { connections, interval: None, answer_bytes: 0 }
    }

    /// Requests fall due at a fixed rate. One that finds every connection waiting is timed from when it was due, so a
    /// stall counts against all the requests that it held up.
    pub const fn steady(connections: usize, per_second: u64) -> Self {
        Self { connections, interval: Some(Duration::from_nanos(1_000_000_000 / per_second)), answer_bytes: 0 }
    }

    /// Each connection gets the memory for an answer of this size before the clock starts.
    pub const fn with_room(self, answer_bytes: usize) -> Self {
        Self { answer_bytes, ..self }
    }
}

pub struct Timing {
    pub elapsed: Duration,
    /// In rising order.
    latencies: Vec<Duration>,
}

impl Timing {
    pub fn requests(&self) -> usize {
        self.latencies.len()
    }

    pub fn per_second(&self) -> f64 {
        self.requests() as f64 / self.elapsed.as_secs_f64()
    }

    /// The latency that `percent` of the requests did not exceed.
    pub fn percentile_ms(&self, percent: usize) -> f64 {
        let rank = (self.requests() * percent).div_ceil(100).saturating_sub(1);
        self.latencies.get(rank).map_or(0.0, |latency| latency.as_secs_f64() * 1000.0)
    }
}

/// Sends what `next` gives, for a request's number and the time so far, until that is `None`. Each answer goes to
/// `answered` with its request's number, after its latency is taken.
pub fn drive<M: AsRef<[u8]>>(
    address: &Address,
    pace: Pace,
    mut next: impl FnMut(usize, Duration) -> Option<M>,
    mut answered: impl FnMut(usize, Answer) -> Result<()>,
) -> Result<Timing> {
    let (mut poll, mut events) = (Poll::new()?, Events::with_capacity(pace.connections));
    let mut connections = Vec::new();
    for slot in 0..pace.connections {
        let mut connection = Connection::open(address)?;
        // A server may start a thread for a new connection, which is not part of any request.
        connection.command("admin", bson::doc! {"ping": 1})?;
        connection.make_room(pace.answer_bytes);
        poll.registry().register(&mut SourceFd(&connection.descriptor()), Token(slot), Interest::READABLE)?;
        connections.push(connection);
    }
    let start = Instant::now();
    // Each free connection and since when; each busy one's request and when its clock started.
    let mut free: VecDeque<(usize, Duration)> = (0..pace.connections).map(|slot| (slot, Duration::ZERO)).collect();
    let mut busy: Vec<Option<(usize, Duration)>> = vec![None; pace.connections];
    let (mut sent, mut exhausted, mut latencies, mut elapsed) = (0, false, Vec::new(), Duration::ZERO);
    loop {
        let mut patience = SILENCE_MAX;
        while let (false, Some(&(slot, free_since))) = (exhausted, free.front()) {
            let (now, due) = (start.elapsed(), pace.interval.map(|interval| interval.mul_f64(sent as f64)));
            if let Some(due) = due.filter(|&due| due > now) {
                patience = due - now;
                break;
            }
            let Some(message) = next(sent, due.unwrap_or(now)) else {
                exhausted = true;
                break;
            };
            busy[slot] = Some((sent, due.filter(|&due| due < free_since).unwrap_or_else(|| start.elapsed())));
            connections[slot].send(message.as_ref())?;
            free.pop_front();
            sent += 1;
        }
        if exhausted && latencies.len() == sent {
            latencies.sort_unstable();
            return Ok(Timing { elapsed, latencies });
        }
        match poll.poll(&mut events, Some(patience)) {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            outcome => outcome?,
        }
        ensure!(!events.is_empty() || patience < SILENCE_MAX, "the server did not answer within {SILENCE_MAX:?}");
        for Token(slot) in events.iter().map(|event| event.token()) {
            let Some((request, begun)) = busy[slot] else { continue };
            if connections[slot].receive()? {
                elapsed = start.elapsed();
                latencies.push(elapsed - begun);
                busy[slot] = None;
                free.push_back((slot, elapsed));
                answered(request, connections[slot].answer())?;
            }
        }
    }
}
