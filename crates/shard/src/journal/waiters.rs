//! The requests that wait for an event. A write wakes only those of its own scopes.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use stipple_proto::journal::scopes_of;
use tokio::sync::Notify;

#[derive(Default)]
pub struct Waiters(Mutex<BTreeMap<String, Arc<Notify>>>);

impl Waiters {
    pub fn of(&self, scope: &str) -> Arc<Notify> {
        self.0.lock().entry(scope.to_owned()).or_default().clone()
    }

    pub fn wake(&self, namespace: &str) {
        let by_scope = self.0.lock();
        scopes_of(namespace).filter_map(|scope| by_scope.get(scope)).for_each(|waiters| waiters.notify_waiters());
    }

    pub fn forget_idle(&self) {
        self.0.lock().retain(|_, waiters| Arc::strong_count(waiters) > 1);
    }
}
