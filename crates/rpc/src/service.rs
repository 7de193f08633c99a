//! Hands each request that arrives at a node to the service that its group registered.

use std::collections::BTreeMap;
use std::future::ready;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use futures_util::FutureExt;
use parking_lot::RwLock;
use stipple_host::Interrupt;
use stipple_proto::{MembershipRequest, RaftMessage, Request, request};

use crate::error::{from_wire, to_wire};
use crate::{Call, Directory, Error, GroupId, Message, message};

/// Answers one kind of request for one group.
pub trait Service: Send + Sync + 'static {
    type Request: Message;

    /// The future is dropped at any `await` if the caller goes away, so work that must finish belongs in a task of
    /// its own. A panic fails this request only. A call from this node runs on the caller's task.
    fn handle(
        self: Arc<Self>,
        request: Self::Request,
    ) -> impl Future<Output = Result<<Self::Request as Message>::Response, Error>> + Send;
}

type Handler = Box<dyn Fn(request::Body) -> Call + Send + Sync>;
type RaftReceiver = Box<dyn Fn(Vec<RaftMessage>) + Send + Sync>;

/// The services of one node. A request for a group that has none is answered with [`Error::NotLeader`].
#[derive(Default)]
pub struct Services {
    registry: RwLock<Registry>,
    raft: RwLock<Option<RaftReceiver>>,
    pub(crate) directory: Directory,
}

#[derive(Default)]
struct Registry {
    handlers: BTreeMap<(GroupId, u8), Handler>,
    faults: BTreeMap<GroupId, String>,
}

/// Stands for whoever waits for a call. Dropping it raises the call's [`Interrupt`].
#[derive(Default)]
pub(crate) struct Caller {
    is_gone: Arc<AtomicBool>,
}

impl Caller {
    pub fn interrupt(&self) -> Interrupt {
        let is_gone = self.is_gone.clone();
        Interrupt::new(move || is_gone.load(Relaxed))
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        self.is_gone.store(true, Relaxed);
    }
}

impl Services {
    /// Replaces any earlier service of the same group and kind.
    pub fn register<S: Service>(&self, group: GroupId, service: Arc<S>) {
        let handler = move |body| -> Call {
            let service = service.clone();
            let request = S::Request::unwrap(body).expect("handlers are looked up by kind");
            let handled = AssertUnwindSafe(async move { service.handle(request).await }).catch_unwind();
            Box::pin(handled.map(|outcome| {
                let result = outcome.unwrap_or_else(|_| Err(Error::internal("the request hit a bug; see the log")));
                // A caller on this node sees errors exactly as a remote one does.
                result.map(S::Request::wrap_response).or_else(|error| from_wire(to_wire(Err(error))))
            }))
        };
        self.registry.write().handlers.insert((group, S::Request::KIND), Box::new(handler));
    }

    /// Drops the services of a group's replica, and forgets its fault. The node's own service stays.
    pub fn unregister(&self, group: GroupId) {
        let mut registry = self.registry.write();
        registry.handlers.retain(|&(owner, kind), _| owner != group || kind == MembershipRequest::KIND);
        registry.faults.remove(&group);
    }

    /// While a fault is set, requests for the group's state machine are answered with [`Error::Stopped`].
    pub fn set_fault(&self, group: GroupId, fault: Option<String>) {
        let faults = &mut self.registry.write().faults;
        match fault {
            Some(fault) => faults.insert(group, fault),
            None => faults.remove(&group),
        };
    }

    /// Sets where Raft messages go. `receiver` must not block.
    pub fn receive_raft(&self, receiver: impl Fn(Vec<RaftMessage>) + Send + Sync + 'static) {
        *self.raft.write() = Some(Box::new(receiver));
    }

    /// Drops every service. Services hold their network, so a node is not freed until this is called.
    pub fn clear(&self) {
        *self.registry.write() = Registry::default();
        self.raft.write().take();
    }

    /// Like [`Self::dispatch`], for a call from another node. Its interrupt is raised when the result is dropped.
    pub fn serve(&self, request: Request) -> Call {
        let caller = Caller::default();
        Box::pin(caller.interrupt().scope(self.dispatch(request)).inspect(move |_| drop(caller)))
    }

    /// Does no work until the result is polled, and then under the interrupt of the task that polls it.
    pub fn dispatch(&self, request: Request) -> Call {
        let Some(body) = request.body else {
            return Box::pin(ready(Err(Error::internal("this version does not know that kind of request"))));
        };
        let registry = self.registry.read();
        if let Some(fault) = registry.faults.get(&request.group)
            && matches!(body, request::Body::Config(_) | request::Body::Shard(_))
        {
            return Box::pin(ready(Err(Error::Stopped(fault.clone()))));
        }
        match registry.handlers.get(&(request.group, message::kind(&body))) {
            Some(handler) => handler(body),
            None => Box::pin(ready(Err(Error::NotLeader { leader: None }))),
        }
    }

    pub fn deliver(&self, messages: Vec<RaftMessage>) {
        if let Some(receiver) = &*self.raft.read() {
            receiver(messages);
        }
    }
}
