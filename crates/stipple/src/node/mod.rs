//! Puts a node together from its roles. It touches the machine only through what it is given.
//!
//! All that a node knows of its place in the cluster is its record: the newest members, and the replicas that it
//! holds. `founding` fills an empty record, `reports` keeps the members current, and `holdings` makes the replicas
//! match them. Each acts on the record as it stands, so a crash at any point only delays it.

mod founding;
mod holdings;
mod record;
mod reports;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use stipple_host::Host;
use stipple_proto::{Members, NodeRecord};
use stipple_replica::{Fault, Log, Replicas};
use stipple_router::{Logins, Router};
use stipple_rpc::{CONFIG_GROUP, GroupClient, GroupId, Network, NodeId};
use stipple_shard::Shard;
use stipple_store::Cache;
use tokio::time::{Instant, sleep, timeout};

pub(crate) use self::record::COPIES as RECORD_FILES;
use self::record::Record;
use crate::topology::Topology;

/// How long a stopping router waits for its clients' requests.
const DRAIN_TIME_MAX: Duration = Duration::from_secs(15);
/// How long a stopping node waits for other routers to finish the cursors that they have open on it.
const READERS_TIME_MAX: Duration = Duration::from_secs(5);
const READERS_INTERVAL: Duration = Duration::from_millis(50);
const MEASURE_INTERVAL: Duration = Duration::from_secs(1);

/// Bounds that only a test has reason to change.
#[derive(Clone, Copy, Default)]
pub struct Limits {
    pub replica: stipple_replica::Limits,
    pub shard: stipple_shard::Limits,
}

/// Its tasks run until its host stops.
pub struct Node {
    host: Host,
    network: Arc<dyn Network>,
    topology: Topology,
    record: Record,
    replicas: Replicas,
    cache: Arc<Cache>,
    shard_limits: stipple_shard::Limits,
    router: Option<Arc<Router>>,
    /// The shard replicas that are open.
    shards: Mutex<BTreeMap<GroupId, Arc<Shard>>>,
    is_stopping: AtomicBool,
}

impl Node {
    /// Starts the network's own node, and waits for no other. It opens the replicas that its folder holds, or, if the
    /// folder is empty, founds or joins the cluster. It fails only if it cannot tell which.
    pub async fn start(
        host: Host,
        network: Arc<dyn Network>,
        log: Arc<dyn Log>,
        topology: &Topology,
    ) -> Result<Arc<Self>, Fault> {
        Self::start_with(host, network, log, topology, Limits::default()).await
    }

    pub async fn start_with(
        host: Host,
        network: Arc<dyn Network>,
        log: Arc<dyn Log>,
        topology: &Topology,
        mut limits: Limits,
    ) -> Result<Arc<Self>, Fault> {
        let own = topology.nodes().iter().find(|node| node.id == network.node());
        let is_router = own.ok_or("the topology lacks this node")?.client_address().is_some();
        if let Some(megabytes) = topology.disk_headroom_megabytes {
            host.space.set_headroom_bytes(u64::from(megabytes) << 20);
        }
        if let Some(seconds) = topology.scrub_seconds {
            limits.shard.scrub_pause = Duration::from_secs(seconds.into());
        }
        let record = Record::open(host.clone()).await?;
        measure_disk(&host).await;
        topology.introduce(&*network);

        let config_nodes = topology.config_nodes();
        let first_administrator = topology.first_administrator.clone().map(|first| (first.name, first.credential));
        let logins = Logins { are_required: topology.logins, first_administrator };
        let node = Arc::new(Self {
            router: is_router.then(|| Router::new(host.clone(), network.clone(), config_nodes, logins)),
            replicas: Replicas::start_with(host.clone(), network.clone(), log, limits.replica),
            shard_limits: limits.shard,
            cache: Cache::new((topology.cache_megabytes as usize) << 20),
            topology: topology.clone(),
            shards: Mutex::default(),
            is_stopping: AtomicBool::new(false),
            host,
            network,
            record,
        });
        if let Some((router, milliseconds)) = node.router.as_ref().zip(topology.slow_query_milliseconds) {
            router.set_slow_query_milliseconds(milliseconds);
        }
        if let Some(members) = &node.record.get().members {
            node.route_by(members);
        }
        node.network.services().register(CONFIG_GROUP, node.clone());
        node.host.spawn(node.clone().hold_replicas());
        node.host.spawn(node.clone().take_part());
        node.host.spawn(watch_disk(node.host.clone()));
        Ok(node)
    }

    /// `None` unless the node has that role. It serves no connection until it is given one.
    pub fn router(&self) -> Option<&Arc<Router>> {
        self.router.as_ref()
    }

    /// Reaches the config server, wherever it moves.
    pub fn config(&self) -> GroupClient {
        GroupClient::of(self.network.clone(), CONFIG_GROUP)
    }

    /// Returns once stopping the host would fail no request, or once it has waited long enough.
    pub async fn stop_gracefully(&self) {
        self.is_stopping.store(true, Relaxed);
        if let Some(router) = &self.router
            && timeout(DRAIN_TIME_MAX, router.drain()).await.is_err()
        {
            tracing::warn!("some requests are still running after {DRAIN_TIME_MAX:?}, and will fail");
        }
        self.replicas.retire().await;
        if self.topology.nodes().len() > 1 {
            let shards: Vec<_> = self.shards.lock().values().cloned().collect();
            join_all(shards.iter().map(|shard| outlast_readers(shard, READERS_TIME_MAX))).await;
        }
    }

    /// Waits until the cluster has forgotten this node, and the node has deleted its replicas.
    pub async fn removed(&self) {
        let is_removed = |record: &NodeRecord| {
            record.replicas.is_empty() && record.members.as_ref().is_some_and(|it| has_removed(it, self.id()))
        };
        self.record.wait_until(is_removed).await;
    }

    fn id(&self) -> NodeId {
        self.network.node()
    }

    async fn take_part(self: Arc<Self>) {
        self.found_or_join().await;
        self.send_reports().await;
    }

    /// The other nodes that the topology or the record names.
    fn known_nodes(&self) -> impl Iterator<Item = NodeId> + use<> {
        let record = self.record.get();
        let members = record.members.iter().flat_map(|members| &members.nodes).map(|node| node.id);
        let all = self.topology.nodes().iter().map(|node| node.id).chain(members);
        all.filter(|node| *node != self.id()).collect::<BTreeSet<_>>().into_iter()
    }

    /// Points calls at the nodes that `members` names. The topology's addresses win, so that a port can be changed.
    fn route_by(&self, members: &Members) {
        for node in members.nodes.iter().filter(|node| !node.peer_address.is_empty()) {
            if !self.topology.nodes().iter().any(|listed| listed.id == node.id) {
                self.network.set_peer(node.id, &node.peer_address);
            }
        }
        self.known_nodes().filter(|node| has_removed(members, *node)).for_each(|node| self.network.remove_peer(node));
        let directory = self.network.directory();
        members.nodes.iter().for_each(|node| directory.set_name(node.id, &node.name));
        members.groups.iter().for_each(|group| directory.set(group.id, group.nodes.clone()));
        removed_groups(members).for_each(|group| directory.remove(group));
        if let Some(router) = &self.router {
            router.learn_members(members);
        }
    }
}

/// Ids are never reused, so one that was given out and is not listed is gone for good.
pub(crate) fn has_removed(members: &Members, node: NodeId) -> bool {
    node <= members.last_node && !members.nodes.iter().any(|listed| listed.id == node)
}

fn removed_groups(members: &Members) -> impl Iterator<Item = GroupId> + '_ {
    (1..=members.last_group).filter(|id| !members.groups.iter().any(|group| group.id == *id))
}

/// Waits until no cursor or backup reads from the replica, or `patience` runs out.
async fn outlast_readers(shard: &Shard, patience: Duration) {
    let deadline = Instant::now() + patience;
    while shard.readers() > 0 && Instant::now() < deadline {
        sleep(READERS_INTERVAL).await;
    }
}

async fn measure_disk(host: &Host) {
    let space = host.space.clone();
    host.workers.blocking(move || space.refresh()).await;
}

async fn watch_disk(host: Host) {
    loop {
        sleep(MEASURE_INTERVAL).await;
        measure_disk(&host).await;
    }
}
