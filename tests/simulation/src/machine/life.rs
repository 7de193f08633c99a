//! One run of a node's process, which can be frozen, thawed and ended between any two polls of its tasks.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Waker, ready};

use parking_lot::Mutex;
use stipple_host::Gate;
use stipple_rpc::NodeId;

use crate::{record, turns};

pub struct Life {
    pub node: NodeId,
    own: Weak<Life>,
    alive: AtomicBool,
    /// While frozen, the tasks that have work to do.
    frozen: Mutex<Option<Vec<Waker>>>,
}

impl Life {
    pub fn new(node: NodeId) -> Arc<Life> {
        Arc::new_cyclic(|own| Life { node, own: own.clone(), alive: true.into(), frozen: Mutex::default() })
    }

    pub fn is_alive(&self) -> bool {
        self.alive.load(Relaxed)
    }

    pub fn is_responsive(&self) -> bool {
        self.is_alive() && self.frozen.lock().is_none()
    }

    pub fn end(&self) {
        self.alive.store(false, Relaxed);
        self.frozen.lock().take();
    }

    pub fn freeze(&self) {
        self.frozen.lock().get_or_insert_default();
    }

    /// The tasks resume in any order, so a request may run before the node has noticed how much time has passed.
    pub fn thaw(&self) {
        let tasks = self.frozen.lock().take().unwrap_or_default();
        tasks.into_iter().for_each(Waker::wake);
    }
}

impl Gate for Life {
    fn poll_open(&self, context: &mut Context<'_>) -> Poll<()> {
        if let Some(tasks) = &mut *self.frozen.lock() {
            tasks.push(context.waker().clone());
        } else if let Some(own) = self.own.upgrade().filter(|own| own.is_alive()) {
            ready!(turns::poll_turn(context));
            record::enter(&own);
            return Poll::Ready(());
        }
        Poll::Pending
    }
}
