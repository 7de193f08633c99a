//! How a node with an empty folder comes to know its cluster, and how nodes ask each other what they know.
//!
//! An empty folder says nothing about whether the cluster is new. So one node founds it, and only once every founder
//! has answered that it has never heard of it. The charter names their folders, and a folder that is emptied later has
//! another id.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use stipple_proto::{Members, MembershipRequest, MembershipResponse};
use stipple_rpc::{NodeId, Service};
use tokio::time::{Instant, sleep};

use super::Node;

const ASK_PAUSE: Duration = Duration::from_millis(50);
/// Nodes that are started together need less than this to find each other.
const QUIET_TIME: Duration = Duration::from_secs(3);
const REMINDER_INTERVAL: Duration = Duration::from_secs(60);

impl Node {
    /// Returns once the record holds the charter and members.
    pub(super) async fn found_or_join(&self) {
        let mut reminder = Instant::now() + QUIET_TIME;
        while self.record.get().charter.is_none() {
            let answers = self.ask_peers(|answer| answer.charter.is_some()).await;
            let known = answers.values().find_map(|answer| answer.charter.clone().zip(answer.members.clone()));
            if let Some((charter, members)) =
                known.or_else(|| self.draw_up_charter(&answers).map(|it| (it.clone(), it)))
            {
                self.route_by(&members);
                let known = (Some(charter), Some(members));
                return self.record.change(|record| (record.charter, record.members) = known.clone()).await;
            }
            if Instant::now() >= reminder {
                reminder += REMINDER_INTERVAL;
                self.explain_wait(&answers);
            }
            sleep(ASK_PAUSE).await;
        }
    }

    /// The first members, if this node is the one to found the cluster and every founder has answered.
    fn draw_up_charter(&self, answers: &BTreeMap<NodeId, MembershipResponse>) -> Option<Members> {
        let mut charter = self.topology.first_members().filter(|it| it.groups[0].nodes[0] == self.id())?;
        for replica in charter.groups.iter_mut().flat_map(|group| &mut group.replicas) {
            let is_own = replica.node == self.id();
            replica.folder = if is_own { self.record.get().folder } else { answers.get(&replica.node)?.folder };
        }
        tracing::info!("founding the cluster {}", self.topology.name);
        Some(charter)
    }

    fn explain_wait(&self, answers: &BTreeMap<NodeId, MembershipResponse>) {
        let peers = self.topology.nodes().iter().filter(|node| node.id != self.id() && node.peer_address().is_some());
        let silent: Vec<_> = peers.filter(|node| !answers.contains_key(&node.id)).map(|node| &*node.name).collect();
        match silent.as_slice() {
            [] => tracing::warn!("this folder is empty, and no other node knows the cluster"),
            _ => tracing::warn!(
                "this folder is empty: waiting for {}, to learn whether the cluster exists already",
                silent.join(", ")
            ),
        }
    }

    /// Asks every other node once, and stops early at an answer that `is_enough`.
    pub(super) async fn ask_peers(
        &self,
        is_enough: impl Fn(&MembershipResponse) -> bool,
    ) -> BTreeMap<NodeId, MembershipResponse> {
        let config = self.config();
        let mut calls = FuturesUnordered::new();
        for peer in self.known_nodes() {
            let call = config.call_node(peer, MembershipRequest {});
            calls.push(async move { (peer, call.await) });
        }
        let mut answers = BTreeMap::new();
        while let Some((peer, answer)) = calls.next().await {
            if let Ok(answer) = answer
                && is_enough(answers.entry(peer).or_insert(answer))
            {
                break;
            }
        }
        answers
    }
}

impl Service for Node {
    type Request = MembershipRequest;

    async fn handle(self: Arc<Self>, _: MembershipRequest) -> Result<MembershipResponse, stipple_rpc::Error> {
        let record = self.record.get();
        Ok(MembershipResponse {
            folder: record.folder,
            charter: record.charter.clone(),
            members: record.members.clone(),
            report: Some(self.report()),
        })
    }
}
