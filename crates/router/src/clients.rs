//! Who is connected, what each is running, and how much all have asked for.
//!
//! A request writes only to its own client's entry, so that connections do not contend. Whoever asks for a report
//! does the work of reading the requests and adding up the counts.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use stipple_document::DocBuf;

use crate::access::{Conversation, Login};
use crate::link::Kill;

#[derive(Clone, Copy)]
pub enum Counter {
    Inserts,
    Queries,
    Updates,
    Deletes,
    GetMores,
    Commands,
    Failures,
    Requests,
    BytesIn,
    BytesOut,
    PhysicalBytesIn,
    PhysicalBytesOut,
}

type Counts = [AtomicU64; Counter::PhysicalBytesOut as usize + 1];

#[derive(Default)]
pub struct Clients {
    last_id: AtomicI32,
    open: Mutex<BTreeMap<i32, Arc<Client>>>,
    /// The counts of those that have left.
    departed: Counts,
}

#[derive(Default)]
pub struct Client {
    pub id: i32,
    pub address: Option<SocketAddr>,
    /// What the driver said of itself in its handshake.
    pub metadata: OnceLock<DocBuf>,
    /// Drawn when it is first asked for.
    pub uuid: OnceLock<[u8; 16]>,
    pub conversation: Mutex<Option<Conversation>>,
    login: Mutex<Option<Login>>,
    counts: Counts,
    running: Mutex<Option<Operation>>,
}

#[derive(Clone)]
pub struct Operation {
    pub id: i32,
    pub frame: Bytes,
    /// On the monotonic clock.
    pub begun: Duration,
    pub kill: Arc<Kill>,
}

/// A client's place among those that are connected.
pub struct Seat {
    clients: Arc<Clients>,
    pub client: Arc<Client>,
}

/// Shows an operation for as long as it lives.
pub struct Running<'a>(&'a Client);

impl Clients {
    pub fn enter(self: &Arc<Self>, address: Option<SocketAddr>) -> Seat {
        let id = self.last_id.fetch_add(1, Relaxed).wrapping_add(1);
        let client = Arc::new(Client { id, address, ..Client::default() });
        self.open.lock().insert(id, client.clone());
        Seat { clients: self.clone(), client }
    }

    pub fn are_any_open(&self) -> bool {
        !self.open.lock().is_empty()
    }

    pub fn open(&self) -> Vec<Arc<Client>> {
        self.open.lock().values().cloned().collect()
    }

    pub fn ever_opened(&self) -> i32 {
        self.last_id.load(Relaxed)
    }

    pub fn total(&self, counter: Counter) -> u64 {
        let open = self.open.lock();
        let counts = open.values().map(|client| &client.counts).chain([&self.departed]);
        counts.map(|counts| counts[counter as usize].load(Relaxed)).sum()
    }

    /// Returns whether one of the clients within reach had such an operation.
    pub fn kill(&self, id: i32, is_within_reach: impl Fn(&Client) -> bool) -> bool {
        for client in self.open().into_iter().filter(|client| is_within_reach(client)) {
            // Holding the lock keeps the signal from reaching the client's next operation.
            if let Some(operation) = client.running.lock().as_ref().filter(|operation| operation.id == id) {
                operation.kill.raise();
                return true;
            }
        }
        false
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut open = self.clients.open.lock();
        open.remove(&self.client.id);
        for (total, own) in self.clients.departed.iter().zip(&self.client.counts) {
            total.fetch_add(own.load(Relaxed), Relaxed);
        }
    }
}

impl Client {
    /// A client has one request at a time, so a count has one writer.
    #[inline]
    pub fn count(&self, counter: Counter, amount: usize) {
        let count = &self.counts[counter as usize];
        count.store(count.load(Relaxed) + amount as u64, Relaxed);
    }

    /// It may have ceased to hold.
    pub fn login(&self) -> Option<Login> {
        self.login.lock().clone()
    }

    pub fn set_login(&self, login: Option<Login>) {
        *self.login.lock() = login;
    }

    pub fn begin(&self, operation: Operation) -> Running<'_> {
        *self.running.lock() = Some(operation);
        Running(self)
    }

    pub fn operation(&self) -> Option<Operation> {
        self.running.lock().clone()
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        *self.0.running.lock() = None;
    }
}
