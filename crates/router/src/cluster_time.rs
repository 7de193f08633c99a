//! The time in a session's replies: that of the log entry which the command wrote, or else of the newest that it read, or else the
//! router's own.
//!
//! Shards' clocks are independent, so no read waits for a time. A driver sends `afterClusterTime` once it has seen an
//! `operationTime`, and that alone makes a read [causal](crate::preference).

use std::cell::Cell;

use stipple_document::{Kind, Value, ValueBuf, Writer};
use stipple_host::Host;

/// Binary data of 20 zero bytes, as MongoDB signs a time when it has no keys.
const NO_HASH: [u8; 25] = *b"\x14\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0";

/// What the running command has met. Zero stands for no time.
#[derive(Clone, Default)]
struct Times {
    read_micros: Cell<u64>,
    written_micros: Cell<u64>,
    has_session: Cell<bool>,
    has_read_concern: Cell<bool>,
}

tokio::task_local! {
    static TIMES: Times;
}

fn timestamp(time_micros: u64) -> ValueBuf {
    Value::new(Kind::Timestamp, &stipple_proto::cluster_time::timestamp(time_micros)).to_buf()
}

/// `None` unless it is a timestamp.
pub fn micros(time: Value) -> Option<u64> {
    time.bytes.try_into().ok().filter(|_| time.kind == Kind::Timestamp).map(stipple_proto::cluster_time::micros)
}

pub fn note_read(time_micros: u64) {
    _ = TIMES.try_with(|times| times.read_micros.update(|known| known.max(time_micros)));
}

pub fn note_written(time_micros: u64) {
    _ = TIMES.try_with(|times| times.written_micros.update(|known| known.max(time_micros)));
}

pub fn note_session(has_read_concern: bool) {
    _ = TIMES.try_with(|times| {
        times.has_session.set(true);
        times.has_read_concern.set(has_read_concern);
    });
}

/// Lets the work of one command note times, and [`stamp`] its reply.
pub fn scope<F: Future>(work: F) -> impl Future<Output = F::Output> {
    TIMES.scope(Times::default(), work)
}

/// Adds the time to the reply that starts at `start` and ends `output`.
pub fn stamp(host: &Host, output: &mut Vec<u8>, start: usize) {
    let times = TIMES.get();
    if !times.has_session.get() {
        return;
    }
    let (written, read) = (times.written_micros.get(), times.read_micros.get());
    let time_micros = [written, read].into_iter().find(|&micros| micros != 0);
    let time = timestamp(time_micros.unwrap_or_else(|| host.clock.wall().as_micros() as u64));
    output.pop();
    output.extend_from_slice(b"\x11operationTime\0");
    output.extend_from_slice(time.as_value().bytes);
    // Stipple has no use for this one, and a driver spends time on each. It is there for programs that hand one
    // session's times to another.
    if written != 0 || times.has_read_concern.get() {
        output.extend_from_slice(b"\x03$clusterTime\0");
        let mut gossip = Writer::after(std::mem::take(output));
        gossip.put("clusterTime", &time).open_doc("signature");
        gossip.put("hash", Value::new(Kind::Binary, &NO_HASH)).put("keyId", 0i64).close();
        *output = gossip.into_buffer();
    }
    output.push(0);
    let size = (output.len() - start) as u32;
    output[start..start + 4].copy_from_slice(&size.to_le_bytes());
}
