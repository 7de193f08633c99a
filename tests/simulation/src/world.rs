//! Everything in one run: the machines, the network between them, and the history of what clients saw.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::time::Duration;

use parking_lot::Mutex;
use stipple::node::Node;
use stipple_proto::{ClusterStatus, ConfigRequest, GetStatus, ReplicaState, config_request, config_response};
use stipple_rpc::{Error, NodeId};
use tokio::time::timeout;

use crate::chance::{pause, percent, pick};
use crate::check::History;
use crate::data::{FIRST_BATCH_KEY, Key};
use crate::machine::{Crash, Machine};
use crate::network::Fabric;
use crate::plan::Plan;
use crate::record;

const CONFIG_PATIENCE: Duration = Duration::from_secs(5);
const HOT_KEYS: usize = 6;

pub struct World {
    pub plan: Plan,
    pub fabric: Arc<Fabric>,
    machines: Vec<Machine>,
    /// The nodes that belong to the cluster, up or down.
    pub members: Mutex<BTreeSet<NodeId>>,
    pub history: Mutex<History>,
    /// Most single-document operations go to these.
    pub hot_keys: Vec<Key>,
    /// Large inserts have used the keys below this.
    pub batch_keys_end: AtomicI32,
    /// Some disk has been full or faulty, so errors that say so are to be expected.
    pub had_disk_trouble: AtomicBool,
}

impl World {
    pub fn start(plan: Plan) -> Arc<World> {
        record::show(format_args!("{plan:?}"));
        let world = Arc::new(World {
            fabric: Arc::default(),
            machines: (1..=plan.spare()).map(Machine::new).collect(),
            members: Mutex::new((1..plan.spare()).collect()),
            history: Mutex::default(),
            hot_keys: fastrand::choose_multiple(crate::data::changing_keys(), HOT_KEYS),
            batch_keys_end: FIRST_BATCH_KEY.into(),
            had_disk_trouble: false.into(),
            plan,
        });
        world.nodes().into_iter().for_each(|node| world.boot(node));
        world
    }

    pub fn stop(&self) {
        self.machines.iter().for_each(|machine| machine.crash(Crash::Kill));
    }

    pub fn machine(&self, node: NodeId) -> &Machine {
        &self.machines[node as usize - 1]
    }

    pub fn nodes(&self) -> Vec<NodeId> {
        self.members.lock().iter().copied().collect()
    }

    pub fn routers(&self) -> Vec<NodeId> {
        self.nodes().into_iter().filter(|&node| self.plan.is_router(node)).collect()
    }

    /// Starts a member that is down.
    pub fn boot(&self, node: NodeId) {
        if self.members.lock().contains(&node) {
            self.machine(node).start(&self.fabric, &self.plan);
        }
    }

    /// Runs work as a task of a node, so that it freezes and dies with it. `None` means that no result came in time.
    /// The node may or may not notice that the caller has then gone.
    pub async fn on<T: Send + 'static, Work: Future<Output = T> + Send + 'static>(
        &self,
        node: NodeId,
        patience: Duration,
        work: impl FnOnce(Arc<Node>) -> Work,
    ) -> Option<T> {
        pause(1..3).await;
        let process = self.machine(node).process()?;
        let mut task = process.endpoint.host.spawn(work(process.node()?));
        let result = timeout(patience, &mut task).await;
        if result.is_err() && percent(50) {
            task.abort();
        }
        result.ok()?.ok().filter(|_| process.endpoint.life.is_alive())
    }

    /// One attempt, as the command line would make it.
    pub async fn ask_config(&self, kind: config_request::Kind) -> Result<Option<config_response::Kind>, Error> {
        let ask = |node: Arc<Node>| async move { node.config().call(ConfigRequest { kind: Some(kind) }).await };
        let reply = self.on(pick(&self.nodes()), CONFIG_PATIENCE, ask).await;
        Ok(reply.unwrap_or_else(|| Err(Error::Unreachable("no answer".to_owned())))?.response.kind)
    }

    pub async fn status(&self) -> Option<ClusterStatus> {
        match self.ask_config(config_request::Kind::GetStatus(GetStatus {})).await {
            Ok(Some(config_response::Kind::Status(status))) => Some(status),
            _ => None,
        }
    }
}

/// Whether every node is up, and every replica and leader is where it should be.
pub fn is_settled(status: &ClusterStatus) -> bool {
    let mut replicas = status.groups.iter().flat_map(|group| &group.replicas);
    status.work.is_empty()
        && status.nodes.iter().all(|node| node.alive)
        && replicas.all(|replica| matches!(replica.state(), ReplicaState::Voting | ReplicaState::NonVoting))
}
