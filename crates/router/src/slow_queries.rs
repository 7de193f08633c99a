//! The slow-query log: a line in the node's log for each command that took too long, and the latest of them in memory.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::Duration;

use bson::Document;
use parking_lot::Mutex;
use stipple_document::{Code, DocBuf, ValueBuf, Writer};

use crate::Router;
use crate::access::log_line;
use crate::clients::Client;
use crate::reports::operations::Summary;
use crate::wire::Message;

pub const SLOW_QUERY_MILLISECONDS_DEFAULT: u32 = 100;
const KEPT_QUERIES_MAX: usize = 128;

pub struct SlowQueries {
    threshold_milliseconds: AtomicU32,
    total: AtomicU64,
    /// The newest first.
    latest: Mutex<VecDeque<DocBuf>>,
}

impl SlowQueries {
    pub fn new() -> Self {
        Self {
            threshold_milliseconds: SLOW_QUERY_MILLISECONDS_DEFAULT.into(),
            total: 0.into(),
            latest: Mutex::default(),
        }
    }

    pub fn threshold_milliseconds(&self) -> u32 {
        self.threshold_milliseconds.load(Relaxed)
    }

    pub fn is_slow(&self, took: Duration) -> bool {
        took >= Duration::from_millis(self.threshold_milliseconds().into())
    }

    pub fn total(&self) -> u64 {
        self.total.load(Relaxed)
    }

    pub fn describe(&self, reply: &mut Writer) {
        self.latest.lock().iter().map(DocBuf::as_doc).fold(reply.open_array("queries"), Writer::push).close();
    }
}

impl Router {
    /// From now on, a command that takes this long is logged.
    pub fn set_slow_query_milliseconds(&self, milliseconds: u32) {
        self.slow_queries.threshold_milliseconds.store(milliseconds, Relaxed);
    }

    #[cold]
    pub(crate) fn note_slow(&self, client: &Client, message: &Message, took: Duration, failure: Option<Code>) {
        let Some(Summary { namespace, command, .. }) = Summary::of(message) else { return };
        let milliseconds = took.as_millis() as i64;
        let user = client.login().map(|login| login.to_string());
        let (address, error) = (client.address.map(|address| address.to_string()), failure.map(Code::name));
        let (user, address, error) = (user.as_deref(), address.as_deref(), error.as_deref());

        let json = log_line(Document::from_reader(command.as_bytes()).unwrap_or_default());
        let namespace = namespace.as_str();
        tracing::info!(milliseconds, namespace, user, client = address, error, command = %json, "slow query");

        let mut entry = Writer::new();
        entry.put("time", ValueBuf::date(self.now_ms())).put("milliseconds", milliseconds);
        entry.put("namespace", namespace).put("command", command.as_doc());
        for (name, value) in [("user", user), ("client", address), ("error", error)] {
            if let Some(value) = value {
                entry.put(name, value);
            }
        }
        self.slow_queries.total.fetch_add(1, Relaxed);
        let mut latest = self.slow_queries.latest.lock();
        latest.truncate(KEPT_QUERIES_MAX - 1);
        latest.push_front(entry.finish());
    }
}
