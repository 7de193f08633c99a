//! The replicas of one shard, and the order in which a read tries them.
//!
//! While reads use them, each is asked for its status now and then. That tells how far away it is, and whether it leads.
//! The order is only a guess: the replica itself decides whether it may serve.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use stipple_host::Host;
use stipple_proto::{GroupMember, NodeMember, ReplicaRequest, StatusRequest, replica_request};
use stipple_rpc::{GroupClient, NodeId};
use tokio::time::Instant;

use crate::preference::{Mode, Preference};

const SOUNDING_PERIOD: Duration = Duration::from_secs(2);
/// Replicas that are within this of the nearest share the reads, as under MongoDB's `localThresholdMS`.
const LATENCY_WINDOW: Duration = Duration::from_millis(15);

#[derive(Default)]
pub struct Replicas(RwLock<Vec<Replica>>);

struct Replica {
    node: NodeId,
    labels: BTreeMap<String, String>,
    is_leaving: bool,
    sounding: Arc<Mutex<Sounding>>,
}

#[derive(Default)]
struct Sounding {
    asked: Option<Instant>,
    is_pending: bool,
    /// The last two. One slow answer says little.
    round_trips: Option<[Duration; 2]>,
    is_down: bool,
    leads: Option<bool>,
}

impl Replicas {
    pub fn learn(&self, group: &GroupMember, nodes: &[NodeMember]) {
        let mut known = self.0.write();
        let describe = |&node: &NodeId| Replica {
            node,
            labels: nodes.iter().find(|it| it.id == node).map(|it| it.labels.clone()).unwrap_or_default(),
            is_leaving: group.replicas.iter().any(|it| it.node == node && it.leaving),
            sounding: known.iter().find(|it| it.node == node).map(|it| it.sounding.clone()).unwrap_or_default(),
        };
        *known = group.nodes.iter().map(describe).collect();
    }

    /// The nodes that match a tag set: by the order of the sets, and within a set the likeliest and nearest first.
    pub fn candidates(&self, preference: &Preference, host: &Host, client: &GroupClient, own: NodeId) -> Vec<NodeId> {
        let (replicas, wants_follower) = (self.0.read(), preference.mode != Mode::Nearest);
        let mut found = Vec::new();
        // The only replica of a shard is its leader.
        for replica in replicas.iter().filter(|_| replicas.len() > 1 || !wants_follower) {
            let Some(rank) = preference.rank(&replica.labels) else { continue };
            replica.sound_if_due(host, client);
            let sounding = replica.sounding.lock();
            let leads = sounding.leads.unwrap_or(replica.node == client.leader());
            let is_unlikely = replica.is_leaving || sounding.is_down || wants_follower && leads;
            found.push(((rank, is_unlikely), sounding.distance(), replica.node));
        }
        found.sort_unstable();
        for equals in found.chunk_by_mut(|left, right| left.0 == right.0) {
            let near = equals.partition_point(|(_, distance, _)| *distance <= equals[0].1 + LATENCY_WINDOW);
            let here = equals.iter().position(|(.., node)| *node == own).filter(|_| !wants_follower);
            let first = here.unwrap_or_else(|| host.random() as usize % near);
            equals[..=first].rotate_right(1);
        }
        found.into_iter().map(|(.., node)| node).collect()
    }
}

impl Replica {
    fn sound_if_due(&self, host: &Host, client: &GroupClient) {
        let (now, mut known) = (Instant::now(), self.sounding.lock());
        if known.is_pending || known.asked.is_some_and(|asked| now < asked + SOUNDING_PERIOD) {
            return;
        }
        (known.asked, known.is_pending) = (Some(now), true);
        let body = Some(replica_request::Body::Status(StatusRequest {}));
        let (call, sounding) = (client.call_node(self.node, ReplicaRequest { body }), self.sounding.clone());
        host.spawn(async move {
            let status = call.await.ok().and_then(|response| response.status);
            let (took, mut sounding) = (now.elapsed(), sounding.lock());
            sounding.is_pending = false;
            sounding.is_down = status.as_ref().is_none_or(|status| status.fault.is_some() || status.damage.is_some());
            if let Some(status) = status {
                sounding.round_trips = Some([sounding.round_trips.map_or(took, |[_, last]| last), took]);
                sounding.leads = Some(status.serving);
            }
        });
    }
}

impl Sounding {
    /// An answer that is overdue counts too, so that reads soon pass over a node that has frozen.
    fn distance(&self) -> Duration {
        let waited = self.asked.filter(|_| self.is_pending).map(|asked| asked.elapsed());
        self.round_trips.map(|[earlier, last]| earlier.min(last)).max(waited).unwrap_or_default()
    }
}
