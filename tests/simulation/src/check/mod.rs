//! The audit at the end of a run, once the faults have stopped.

mod history;
mod replicas;

use std::sync::Arc;

use bson::rawdoc;

pub use self::history::{Did, History, Moment, Saw};
use crate::chance::pick;
use crate::client::{PATIENCE, Session, eventually, number};
use crate::data::{self, COLLECTION};
use crate::machine::Crash;
use crate::record::{self, Checker};
use crate::workload::reads;
use crate::world::{World, is_settled};
use crate::zones;

/// The cluster must repair itself and serve again, and its replicas must agree. A last power cut then shows that all
/// of it is on disk.
pub async fn audit(world: &Arc<World>) {
    check_history(world);
    world.nodes().into_iter().for_each(|node| world.boot(node));
    write_everywhere(world).await;
    zones::check(world).await;
    world.insist(rawdoc! { "balancerStop": 1, "$db": "admin" }).await;
    for router in world.routers() {
        eventually("a count through every router", async || reads::count(world, router).await).await;
    }
    scan(world).await;
    let status = eventually("the cluster to settle", async || {
        world.status().await.inspect(|status| record::show(format_args!("{status:?}"))).filter(is_settled)
    });
    replicas::compare(world, &status.await).await;

    write_everywhere(world).await;
    world.nodes().into_iter().for_each(|node| world.machine(node).crash(Crash::PowerCut));
    world.nodes().into_iter().for_each(|node| world.boot(node));
    scan(world).await;
    check_history(world);
}

async fn scan(world: &World) {
    eventually("a scan", async || reads::scan(world, world.routers()[0], async || {}).await).await;
}

/// Adds to every loaded document that changes, so that each shard with one of them must take a write.
async fn write_everywhere(world: &World) {
    let statement = |key| rawdoc! { "q": data::identity(key), "u": { "$inc": { "v": 1 } } };
    let mut remaining: Vec<_> = data::changing_keys().collect();
    // A refusal is recorded as the statement's outcome, so it takes a new write to try again.
    let attempt = async || {
        let updates = bson::RawArrayBuf::from_iter(remaining.iter().copied().map(statement));
        let command = Session::new().stamp(rawdoc! { "update": COLLECTION, "updates": updates, "ordered": false });
        let invoked = world.history.lock().now();
        let reply = eventually("a write to every shard", async || {
            let reply = world.send(pick(&world.routers()), &command, PATIENCE).await;
            reply.filter(|reply| reply.0.get_i32("n").is_ok())
        });
        let reply = reply.await;
        let refused: Vec<_> = reply.write_errors().map(|it| remaining[number(it, "index") as usize]).collect();
        for &key in remaining.iter().filter(|key| !refused.contains(key)) {
            world.history.lock().add(key, invoked, Saw::Anything, Did::Add(1));
        }
        remaining = refused;
        remaining.is_empty().then_some(())
    };
    eventually("every shard to accept writes", attempt).await;
}

fn check_history(world: &World) {
    if let Err(why) = world.history.lock().check() {
        record::fail(Checker::Linearizability, why);
    }
}
