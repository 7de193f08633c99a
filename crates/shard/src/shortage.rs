//! Whether the shard has room for more data.
//!
//! A follower must apply whatever its leader accepts, so the leader refuses on behalf of every voter. A follower that is
//! short of space keeps saying so, and one that has room, or is down, says nothing.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use stipple_document::{Code, Error};
use stipple_proto::{ShardRequest, ShortageRequest, shard_request};
use stipple_rpc::{GroupClient, NodeId, node_of};
use tokio::time::{Instant, sleep, timeout};

use crate::Shard;
use crate::error::Result;

const ANNOUNCE_PERIOD: Duration = Duration::from_secs(1);
const ANNOUNCEMENT_LIFE: Duration = Duration::from_secs(3);

/// When each last said so.
pub type ShortFollowers = BTreeMap<NodeId, Instant>;

impl Shard {
    /// The error for a write that adds data, if a disk is short of space.
    pub(crate) fn shortage(&self) -> Option<Error> {
        let (node, shard) = (self.network.directory().name(*self.short_nodes().first()?), self.group.id());
        let message = format!(
            "node {node}, which holds a replica of shard {shard}, is short of disk space; reads, deletes and drops \
             still work, and other writes resume once you delete data or free space on that disk"
        );
        Some(Error::new(Code::OutOfDiskSpace, message))
    }

    pub(crate) fn short_nodes(&self) -> Vec<NodeId> {
        let mut followers = self.short_followers.lock();
        followers.retain(|_, heard| heard.elapsed() < ANNOUNCEMENT_LIFE);
        let own = self.machine.is_short_of_space().then(|| self.network.node());
        own.into_iter().chain(followers.keys().copied()).collect()
    }

    /// A learner's shortage stops nothing: the group does not depend on it, and it is not promoted until it keeps up.
    pub(crate) fn note_shortage(&self, node: NodeId) -> Result<()> {
        self.group.leadership()?;
        let voters = self.group.status().membership.unwrap_or_default().voters;
        if node != self.network.node() && voters.into_iter().any(|voter| node_of(voter) == node) {
            self.short_followers.lock().insert(node, Instant::now());
        }
        Ok(())
    }

    pub(crate) async fn announce_shortage(self: Arc<Self>) {
        loop {
            sleep(ANNOUNCE_PERIOD).await;
            if self.machine.is_short_of_space() && self.group.leadership().is_err() {
                let kind = Some(shard_request::Kind::Shortage(ShortageRequest { node: self.network.node() }));
                let leader = GroupClient::of(self.network.clone(), self.group.id());
                _ = timeout(ANNOUNCE_PERIOD, leader.call(ShardRequest { kind })).await;
            }
        }
    }
}
