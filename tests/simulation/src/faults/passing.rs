//! Faults that destroy nothing durable. Each is undone before its function returns.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::future::{join, join_all};
use stipple_rpc::NodeId;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::{Fault, Passing};
use crate::chance::{pause, percent, pick, up_to};
use crate::machine::{CAPACITY_BYTES, Crash, Fuse, Step};
use crate::network::{Call, Leg, Link};
use crate::record::{self, Event};
use crate::workload::reads;
use crate::workload::writes::Writer;
use crate::world::World;

/// From well within an election timeout to several of them.
const OUTAGE_MILLIS: Range<u64> = 100..4000;
const AMBUSH_PATIENCE: Duration = Duration::from_secs(4);
/// Most of a disk's operations are writes of the log, so a fuse waits for a rarer one.
const FUSES: [&[Step]; 7] = [
    &[Step::CreateSegment],
    &[Step::CreateSegment, Step::Rename],
    &[Step::CreateSegment, Step::Rename],
    &[Step::Append],
    &[Step::Rename],
    &[Step::Remove],
    &[Step::WriteLog],
];
const STOP_PATIENCE: Duration = Duration::from_secs(10);

pub async fn strike(world: &Arc<World>, fault: Passing) {
    let node = pick(&world.nodes());
    let some_nodes = if percent(30) { world.nodes() } else { vec![node] };
    match fault {
        Passing::Crash => crash(world, node, OUTAGE_MILLIS).await,
        Passing::Blackout => blackout(world).await,
        Passing::Fuse => {
            let light = |node| crash_between_disk_steps(world, node, pick(&FUSES), pick(&[0, 1, 1, 1, 2, 3, 5, 8]));
            join_all(world.nodes().into_iter().filter(|&other| other == node || percent(70)).map(light)).await;
        }
        Passing::GracefulStop => {
            record::inject(Event::GracefulStop, node);
            world.on(node, STOP_PATIENCE, |node| async move { node.stop_gracefully().await }).await;
            crash(world, node, 0..1000).await;
        }
        Passing::LongDeath => {
            record::inject(Event::LongDeath, node);
            let dead_millis = world.plan.dead_node_seconds * 1000;
            crash(world, node, dead_millis..dead_millis + 5000).await;
        }
        Passing::Freeze => freeze(world, node).await,
        Passing::Partition => partition(world, node).await,
        Passing::SlowNetwork => {
            let (delay_max, loss_percent) = (Duration::from_millis(pick(&[20, 200, 900])), pick(&[0, 3, 20]));
            record::inject(Event::SlowNetwork, (&some_nodes, delay_max, loss_percent));
            let links = links(&some_nodes, &world.nodes(), true);
            change(world, &links, |link| *link = Link { delay_max, loss_percent, ..*link });
            pause(OUTAGE_MILLIS).await;
            change(world, &links, |link| *link = Link { cuts: link.cuts, ..Link::default() });
        }
        Passing::Ambush => ambush(world).await,
        Passing::Skew => {
            record::inject(Event::ClockJump, node);
            world.machine(node).clock.jump();
            record::inject(Event::ClockDrift, "every node");
            world.nodes().into_iter().for_each(|node| world.machine(node).clock.drift());
        }
        Passing::SlowDisk => {
            let slowness = Duration::from_millis(pick(&[30, 200, 1500]));
            record::inject(Event::SlowDisk, (&some_nodes, slowness));
            slow_disks(world, &some_nodes, slowness);
            pause(OUTAGE_MILLIS).await;
            slow_disks(world, &some_nodes, Duration::ZERO);
        }
        Passing::FullDisk => fill_disks(world, &some_nodes).await,
    }
}

/// Crashes nodes in the middle of the cluster's first start.
pub async fn disturb_founding(world: &World) {
    if world.plan.faults.contains(&Fault::Passing(Passing::Fuse)) && percent(50) {
        let light = |node| crash_between_disk_steps(world, node, &[], fastrand::u32(..100));
        join_all(world.nodes().into_iter().filter(|_| percent(70)).map(light)).await;
    }
}

async fn crash(world: &World, node: NodeId, millis: Range<u64>) {
    let (crash, event) = pick(&[(Crash::Kill, Event::Kill), (Crash::PowerCut, Event::PowerCut)]);
    record::inject(event, node);
    world.machine(node).crash(crash);
    pause(millis).await;
    world.boot(node);
    // The new process may have relied on what the old one had not synced.
    if percent(20) {
        pause(0..300).await;
        record::inject(Event::PowerCut, node);
        world.machine(node).crash(Crash::PowerCut);
        world.boot(node);
    }
}

/// Slow disks leave more unsynced, and the nodes that return first must do without the others' copies.
async fn blackout(world: &World) {
    let nodes = world.nodes();
    slow_disks(world, &nodes, Duration::from_millis(pick(&[0, 100, 300])));
    pause(0..600).await;
    record::inject(Event::Blackout, &nodes);
    nodes.iter().for_each(|&node| world.machine(node).crash(Crash::PowerCut));
    slow_disks(world, &nodes, Duration::ZERO);
    join_all(nodes.into_iter().map(async |node| {
        pause(if percent(30) { 2000..4000 } else { 0..300 }).await;
        world.boot(node);
    }))
    .await;
}

async fn crash_between_disk_steps(world: &World, node: NodeId, lit_by: &'static [Step], steps: u32) {
    let (device, deadline) = (world.machine(node).device(), Instant::now() + AMBUSH_PATIENCE);
    let crash = pick(&[Crash::Kill, Crash::PowerCut, Crash::PowerCut]);
    device.condition.lock().fuse = Some(Fuse { lit_by, steps, crash });
    while device.condition.lock().fuse.is_some() && Instant::now() < deadline {
        pause(50..300).await;
    }
    device.condition.lock().fuse = None;
    world.boot(node);
}

/// A node that thaws into a partition cannot learn that it has been replaced.
async fn freeze(world: &Arc<World>, node: NodeId) {
    let Some(process) = world.machine(node).process() else { return };
    record::inject(Event::Freeze, node);
    process.endpoint.life.freeze();
    tempt(world, node, async {
        let links = if percent(50) { links(&[node], &world.nodes(), true) } else { Vec::new() };
        change(world, &links, |link| link.cuts += 1);
        record::show(format_args!("n{node} thaws"));
        process.endpoint.life.thaw();
        pause(0..500).await;
        change(world, &links, |link| link.cuts -= 1);
    })
    .await;
}

async fn partition(world: &Arc<World>, node: NodeId) {
    let (near, mut far): (Vec<_>, Vec<_>) = world.nodes().into_iter().partition(|&it| it == node || percent(15));
    far.retain(|_| percent(85));
    let (event, links) = match fastrand::u8(..4) {
        0 => (Event::OneWayPartition, links(&near, &far, false)),
        1 => (Event::OneWayPartition, links(&far, &near, false)),
        _ => (Event::Partition, links(&near, &far, true)),
    };
    record::inject(event, &links);
    change(world, &links, |link| link.cuts += 1);
    tempt(world, node, async {
        record::show(format_args!("the partition of n{node} heals"));
        change(world, &links, |link| link.cuts -= 1);
    })
    .await;
}

/// Lets an outage pass before `recover`. Meanwhile it writes through other routers, and reads each write back at once
/// through this node, which may still believe that it leads.
async fn tempt(world: &Arc<World>, node: NodeId, recover: impl Future<Output = ()>) {
    let end = Instant::now() + Duration::from_millis(fastrand::u64(OUTAGE_MILLIS));
    let others: Vec<_> = world.routers().into_iter().filter(|&other| other != node).collect();
    let probe = async |key| {
        let mut writer = Writer::new(world);
        while !others.is_empty() && Instant::now() < end {
            pause(50..600).await;
            writer.write(key, &others).await;
            reads::read(world, if world.plan.is_router(node) { node } else { pick(&others) }, key).await;
        }
    };
    join(join_all(world.hot_keys.iter().copied().map(probe)), async {
        sleep_until(end).await;
        recover.await;
    })
    .await;
}

/// Waits for a step of a migration or a snapshot, and strikes one of its two ends just then.
async fn ambush(world: &Arc<World>) {
    let call = pick(&[Call::Donate, Call::Copy, Call::Copy, Call::CatchUp, Call::Commit, Call::Settle, Call::Install]);
    let leg = pick(&[Leg::Request, Leg::Reply]);
    let hold = world.fabric.holds.hold(call, leg, None);
    let Ok(held) = timeout(AMBUSH_PATIENCE, hold.reached()).await else { return };
    record::inject(Event::Ambush, (call, leg, held));
    let (node, delay) = (pick(&[held.from, held.to]), up_to(Duration::from_millis(pick(&[0, 500, 3000]))));
    let release = async move {
        sleep(delay).await;
        drop(hold);
    };
    let strike = async {
        match fastrand::u8(..5) {
            0 => crash(world, node, OUTAGE_MILLIS).await,
            1 => freeze(world, node).await,
            2 => partition(world, node).await,
            3 => crash_between_disk_steps(world, held.to, &[], fastrand::u32(..30)).await,
            _ => {}
        }
    };
    join(strike, release).await;
}

/// The space may run low first. It may also run out again after the node has given up its reserve.
async fn fill_disks(world: &World, nodes: &[NodeId]) {
    world.had_disk_trouble.store(true, Relaxed);
    let devices: Vec<_> = nodes.iter().map(|&node| world.machine(node).device()).collect();
    for _ in 0..fastrand::u8(1..3) {
        let free_bytes = pick(&[0, 0, 10 << 10, CAPACITY_BYTES / 20]);
        record::inject(Event::FullDisk, (nodes, free_bytes));
        devices.iter().for_each(|device| device.leave_free(free_bytes));
        pause(500..3000).await;
    }
    record::show(format_args!("space returns on {nodes:?}"));
    devices.iter().for_each(|device| device.condition.lock().foreign_bytes = 0);
    // A node cannot start in an empty folder that has no room.
    nodes.iter().for_each(|&node| world.boot(node));
}

fn slow_disks(world: &World, nodes: &[NodeId], slowness: Duration) {
    nodes.iter().for_each(|&node| world.machine(node).device().condition.lock().slowness = slowness);
}

fn links(from: &[NodeId], to: &[NodeId], both_ways: bool) -> Vec<(NodeId, NodeId)> {
    let forward = from.iter().flat_map(|&from| to.iter().map(move |&to| (from, to))).filter(|(from, to)| from != to);
    forward.flat_map(|(from, to)| [Some((from, to)), both_ways.then_some((to, from))]).flatten().collect()
}

fn change(world: &World, links: &[(NodeId, NodeId)], change: impl Fn(&mut Link)) {
    links.iter().for_each(|&(from, to)| world.fabric.change(from, to, &change));
}
