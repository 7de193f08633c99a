//! How long this router's commands take, and how they fail. A quick command that succeeds takes no lock here.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use stipple_document::{Code, Error, Value, Writer};

use crate::Router;
use crate::clients::Client;
use crate::wire::Message;

/// Each has a histogram of its own, and the rest share the last.
const TIMED: [&str; 13] = [
    "find",
    "aggregate",
    "insert",
    "getMore",
    "update",
    "delete",
    "count",
    "distinct",
    "findAndModify",
    "bulkWrite",
    "insertColumns",
    "mapReduce",
    "other",
];
/// The greatest time in each bucket. One more bucket holds the rest.
const BOUNDS_MICROS: [u64; 17] = [
    50, 100, 250, 500, 1_000, 2_500, 5_000, 10_000, 25_000, 50_000, 100_000, 250_000, 500_000, 1_000_000, 2_500_000,
    10_000_000, 60_000_000,
];

#[derive(Default)]
pub struct Timings {
    histograms: [Histogram; TIMED.len()],
    /// By code. No client chooses a code, so there are few.
    failures: Mutex<BTreeMap<i32, u64>>,
}

#[derive(Default)]
struct Histogram {
    total_micros: AtomicU64,
    counts: [AtomicU64; BOUNDS_MICROS.len() + 1],
}

/// Times one command. It records when it is dropped, so that a command that was killed or deserted counts too.
pub struct Stopwatch<'a> {
    router: &'a Router,
    client: &'a Client,
    message: &'a Message<'a>,
    started: Duration,
    failure: Option<Code>,
}

impl<'a> Stopwatch<'a> {
    pub fn start(router: &'a Router, client: &'a Client, message: &'a Message<'a>) -> Self {
        Self { router, client, message, started: router.host.clock.monotonic(), failure: Some(Code::Interrupted) }
    }

    pub fn stop(mut self, error: Option<&Error>) {
        self.failure = error.map(|error| error.code);
    }
}

impl Drop for Stopwatch<'_> {
    fn drop(&mut self) {
        let (name, subject) = self.message.body.iter().next().unwrap_or((&[], Value::NULL));
        // A heartbeat or a change stream waits for as long as its driver asks.
        let is_stream = name == b"getMore" && subject.to_i64().is_some_and(|id| self.router.cursors.awaits(id));
        if is_stream || matches!(name, b"hello" | b"isMaster" | b"ismaster") {
            return;
        }
        let (timings, took) = (&self.router.timings, self.router.host.clock.monotonic().saturating_sub(self.started));
        let place = TIMED.iter().position(|timed| timed.as_bytes().eq_ignore_ascii_case(name));
        let (histogram, micros) = (&timings.histograms[place.unwrap_or(TIMED.len() - 1)], took.as_micros() as u64);
        histogram.total_micros.fetch_add(micros, Relaxed);
        histogram.counts[BOUNDS_MICROS.partition_point(|bound| *bound < micros)].fetch_add(1, Relaxed);
        if let Some(code) = self.failure {
            *timings.failures.lock().entry(code.0).or_default() += 1;
        }
        // Logins are slowed on purpose, and a monitor's polls wait for any node that is down.
        if self.router.slow_queries.is_slow(took) && !matches!(name, b"saslStart" | b"saslContinue" | b"clusterStatus")
        {
            self.router.note_slow(self.client, self.message, took, self.failure);
        }
    }
}

impl Timings {
    /// For `serverStatus`.
    pub fn describe(&self, status: &mut Writer) {
        let bounds = BOUNDS_MICROS.map(|bound| bound as i64);
        bounds.into_iter().fold(status.open_array("boundsMicros"), Writer::push).close().open_array("latencies");
        for (name, histogram) in TIMED.into_iter().zip(&self.histograms) {
            status.push_doc().put("command", name).put("totalMicros", histogram.total_micros.load(Relaxed) as i64);
            let counts = histogram.counts.iter().map(|count| count.load(Relaxed) as i64);
            counts.fold(status.open_array("counts"), Writer::push).close().close();
        }
        status.close().open_array("failures");
        for (&code, &count) in self.failures.lock().iter() {
            status.push_doc().put("code", code).put("codeName", Code(code).name()).put("count", count as i64).close();
        }
        status.close();
    }
}
