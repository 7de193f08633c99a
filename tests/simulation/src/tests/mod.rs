//! The fixed set of seeds, and the hard cases, each steered to an exact step by holding calls in the network.

mod cases;
mod crashes;
mod seeds;

use std::sync::Arc;
use std::time::Duration;

use bson::rawdoc;
use stipple_replica::Limits;
use stipple_rpc::{GroupId, NodeId};
use tokio::time::timeout;

use crate::client::eventually;
use crate::data::{COLLECTION, NAMESPACE};
use crate::network::{Held, Hold};
use crate::plan::{APART, Plan, ShardKey};
use crate::world::{World, is_settled};
use crate::{Outcome, check, simulate, workload};

/// The routers of the shape [`APART`].
const ROUTER: NodeId = 1;
const OTHER_ROUTER: NodeId = 2;
/// The keys from here on form the chunk that moves.
const MIDDLE: i32 = 50;

/// No faults and no splits, with each role in a process of its own so that a crash hits only the one that is meant.
fn calm() -> Plan {
    Plan {
        shape: APART,
        shard_key: ShardKey::Id,
        shards_late: false,
        reads_replicas: false,
        follows_changes: false,
        chunk_bytes: 1 << 20,
        padding_bytes: 600,
        limits: Limits::default(),
        stage_bytes_max: 1 << 20,
        background_time_max: Duration::from_millis(200),
        dead_node_seconds: 300,
        duration: Duration::ZERO,
        faults: Vec::new(),
    }
}

/// Plays a story on a loaded collection, which lies on `shard1`, and then audits the cluster as any seed does.
fn play(name: &str, plan: Plan, story: impl AsyncFnOnce(&Arc<World>)) -> Outcome {
    let outcome = simulate(
        0,
        std::env::var_os("SIMULATION_VERBOSE").is_some(),
        || plan,
        async |world| {
            world.insist(rawdoc! { "balancerStop": 1, "$db": "admin" }).await;
            workload::prepare(world).await;
            story(world).await;
            check::audit(world).await;
        },
    );
    assert_eq!(outcome.failure, None, "{name}");
    outcome
}

async fn split_in_two(world: &World) {
    world.insist(rawdoc! { "split": NAMESPACE, "middle": { "_id": MIDDLE }, "$db": "admin" }).await;
}

async fn reach(hold: &Hold) -> Held {
    timeout(Duration::from_secs(20), hold.reached()).await.expect("the step is reached")
}

async fn leader(world: &World, group: GroupId) -> NodeId {
    let status = eventually("leaders", async || world.status().await.filter(is_settled)).await;
    status.groups.iter().find(|found| found.id == group).and_then(|group| group.leader).expect("the group has a leader")
}

async fn documents_on(world: &World, shard: &str) -> i64 {
    let stats = world.insist(rawdoc! { "collStats": COLLECTION }).await;
    let stats = stats.0.get_document("shards").and_then(|shards| shards.get_document(shard));
    stats.map_or(0, |stats| crate::client::number(stats, "count"))
}
