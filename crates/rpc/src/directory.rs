//! The nodes of each group and its likely leader, and the nodes' names, as one node knows them. All of its clients
//! share this.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::{Mutex, RwLock};
use tokio::sync::Notify;

use crate::{GroupId, NodeId};

#[derive(Default)]
pub struct Directory {
    /// A listing is never taken out, so that a client can hold on to it.
    groups: RwLock<BTreeMap<GroupId, Arc<Listing>>>,
    names: RwLock<BTreeMap<NodeId, String>>,
    pub(crate) misses: Notify,
}

#[derive(Default)]
pub(crate) struct Listing {
    pub nodes: Mutex<Vec<NodeId>>,
    /// A guess, or 0 if there are no nodes.
    pub leader: AtomicU64,
}

impl Directory {
    /// The preferred leader should come first. Searches that are under way follow the change.
    pub fn set(&self, group: GroupId, nodes: Vec<NodeId>) {
        let listing = self.listing(group);
        let mut listed = listing.nodes.lock();
        if !nodes.contains(&listing.leader.load(Relaxed)) {
            listing.leader.store(nodes.first().copied().unwrap_or(0), Relaxed);
        }
        *listed = nodes;
    }

    /// Calls to a group with no nodes go to this node itself, which may know that the group is gone.
    pub fn remove(&self, group: GroupId) {
        self.set(group, Vec::new());
    }

    pub fn nodes(&self, group: GroupId) -> Vec<NodeId> {
        self.listing(group).nodes.lock().clone()
    }

    pub fn set_name(&self, node: NodeId, name: &str) {
        self.names.write().insert(node, name.to_owned());
    }

    /// What users call the node, or else its id.
    pub fn name(&self, node: NodeId) -> String {
        self.names.read().get(&node).cloned().unwrap_or_else(|| node.to_string())
    }

    /// Ends once a client has tried all the nodes of a group in vain, a sign that this directory is out of date.
    pub async fn missed(&self) {
        self.misses.notified().await;
    }

    pub(crate) fn listing(&self, group: GroupId) -> Arc<Listing> {
        let known = self.groups.read().get(&group).cloned();
        known.unwrap_or_else(|| self.groups.write().entry(group).or_default().clone())
    }
}
