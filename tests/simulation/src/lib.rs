//! Runs real nodes on one thread under a simulated clock, network and disk, breaks them, and checks what clients saw.
//!
//! A seed decides everything: the cluster's shape, the workload, the faults and the timing. `docs/testing.md` lists the
//! faults and the checkers, and what is left out.

mod chance;
mod changes;
mod check;
mod client;
mod data;
mod faults;
mod machine;
mod network;
mod plan;
mod record;
#[cfg(test)]
mod tests;
mod turns;
mod workload;
mod world;
mod zones;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use futures_util::future::{join, join3};
use stipple_host::THREAD_STACK_BYTES;
use tokio::time::Instant;

use crate::plan::Plan;
pub use crate::record::{Checker, Event, Failure, Outcome};
use crate::world::World;

/// Every wait in a story has a shorter bound of its own, which says more when it fails.
const STORY_TIME_MAX: Duration = Duration::from_secs(900);

/// Runs one seed on this thread. `verbose` prints the faults, the commands and the nodes' logs.
pub fn run(seed: u64, verbose: bool) -> Outcome {
    simulate(seed, verbose, Plan::draw, async |world| {
        let (mut follower, ()) = join(workload::prepare(world), faults::disturb_founding(world)).await;
        let end = Instant::now() + world.plan.duration;
        join3(workload::run(world, end), faults::run(world, end), follower.run(world, end)).await;
        check::audit(world).await;
        follower.check(world).await;
    })
}

/// Runs seeds on every core, and hands over each outcome as it comes. No more begin once `report` has returned false.
pub fn sweep(seeds: Range<u64>, report: impl Fn(u64, Outcome) -> bool + Sync) {
    let next = AtomicU64::new(seeds.start);
    let work = || {
        while let Ok(seed) = next.fetch_update(Relaxed, Relaxed, |seed| (seed < seeds.end).then(|| seed + 1)) {
            if !report(seed, run(seed, false)) {
                next.store(seeds.end, Relaxed);
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            let thread = std::thread::Builder::new().stack_size(THREAD_STACK_BYTES);
            thread.spawn_scoped(scope, work).expect("the system can start threads");
        }
    });
}

/// Starts a cluster, and plays a story on it until that ends or a checker fails.
fn simulate(seed: u64, verbose: bool, plan: impl FnOnce() -> Plan, story: impl AsyncFnOnce(&Arc<World>)) -> Outcome {
    // Neighbouring seeds would otherwise begin with related draws.
    fastrand::seed(xxhash_rust::xxh3::xxh3_64(&seed.to_le_bytes()));
    let runtime = turns::runtime();
    let (failed, world) = runtime.block_on(async { (record::begin(verbose), World::start(plan())) });
    let play = async {
        tokio::select! {
            biased;
            () = failed.notified() => {}
            () = tokio::time::sleep(STORY_TIME_MAX) => record::fail(Checker::Progress, "the story did not end"),
            () = story(&world) => {}
        }
    };
    // The panic hook records it.
    _ = catch_unwind(AssertUnwindSafe(|| runtime.block_on(turns::deal(play))));
    let fabric = Arc::downgrade(&world.fabric);
    runtime.block_on(async move { world.stop() });
    drop(runtime);
    if fabric.strong_count() > 0 {
        record::fail(Checker::Leak, "part of a node outlives its tasks and its services");
    }
    record::end()
}
