//! Faults that can cost a node its replicas. Each returns once the cluster has repaired it.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use stipple_rpc::NodeId;
use tokio::time::Instant;

use super::Lasting;
use crate::chance::{pause, percent, pick};
use crate::machine::Crash;
use crate::record::{self, Event};
use crate::world::{World, is_settled};

/// A report that arrives sooner may have been made before the fault was found.
const REPORT_DELAY_MAX: Duration = Duration::from_secs(4);

pub async fn strike(world: &World, fault: Lasting) {
    let node = pick(&world.nodes());
    let machine = world.machine(node);
    if fault != Lasting::Wipe {
        world.had_disk_trouble.store(true, Relaxed);
        record::excuse(node, true);
    }
    match fault {
        Lasting::IoErrors => {
            let device = machine.device();
            device.condition.lock().error_percent = pick(&[2, 20, 100]);
            pause(50..2000).await;
            device.condition.lock().error_percent = 0;
            // An only replica has no other to be rebuilt from.
            if percent(50) || !world.plan.is_replicated() {
                machine.crash(pick(&[Crash::Kill, Crash::PowerCut]));
            }
        }
        // A running process has its files mapped, and the copy in memory is sound.
        Lasting::Damage => {
            machine.crash(Crash::PowerCut);
            machine.device().files.lock().damage();
        }
        Lasting::Wipe => {
            record::inject(Event::Wipe, node);
            machine.wipe();
        }
    }
    pause(0..2000).await;
    await_repair(world, node).await;
    record::show(format_args!("n{node} is repaired"));
    record::excuse(node, false);
}

async fn await_repair(world: &World, node: NodeId) {
    let mut up_since = Instant::now();
    loop {
        pause(300..1000).await;
        let is_member = world.nodes().contains(&node);
        if is_member && world.machine(node).process().is_none() {
            world.boot(node);
            up_since = Instant::now();
        }
        let Some(age) = up_since.elapsed().checked_sub(REPORT_DELAY_MAX) else { continue };
        let Some(status) = world.status().await.filter(is_settled) else { continue };
        let has_reported = status.nodes.iter().all(|node| Duration::from_millis(node.silent_millis) < age);
        if has_reported && !(is_member && world.machine(node).device().files.lock().has_damage()) {
            return;
        }
    }
}
