//! A crash at every step of a migration, of a replica's rebuild, and of a snapshot's install.

use std::cell::Cell;
use std::time::Duration;

use bson::rawdoc;
use futures_util::future::join;
use stipple_replica::Limits;
use stipple_rpc::{CONFIG_GROUP, GroupId};
use tokio::time::sleep;

use super::{MIDDLE, OTHER_ROUTER, ROUTER, calm, documents_on, leader, play, reach, split_in_two};
use crate::Event;
use crate::check::{Did, Saw};
use crate::client::{Session, eventually, number};
use crate::data::{COLLECTION, LOADED_KEYS};
use crate::machine::{Crash, Fuse};
use crate::network::{Call, Leg};
use crate::plan::{Plan, TWO_SHARDS};
use crate::workload::writes::Writer;
use crate::workload::{move_chunk, reads};

const DONOR: GroupId = 1;
const RECIPIENT: GroupId = 2;

/// In order, with whether the commit is on record by then.
const STEPS: [(Call, Leg, GroupId, bool); 12] = [
    (Call::Donate, Leg::Request, DONOR, false),
    (Call::Copy, Leg::Request, RECIPIENT, false),
    (Call::Copy, Leg::Reply, RECIPIENT, false),
    (Call::CatchUp, Leg::Request, RECIPIENT, false),
    (Call::CatchUp, Leg::Reply, RECIPIENT, false),
    (Call::Commit, Leg::Request, CONFIG_GROUP, false),
    (Call::Commit, Leg::Reply, CONFIG_GROUP, true),
    (Call::Settle, Leg::Request, RECIPIENT, true),
    (Call::Settle, Leg::Reply, RECIPIENT, true),
    (Call::Donate, Leg::Reply, DONOR, true),
    (Call::Settle, Leg::Request, DONOR, true),
    (Call::Settle, Leg::Reply, DONOR, true),
];

/// A write lands during the copy, so that there is something to catch up on, and is retried when all is over.
fn crash_a_migration(victim: GroupId, (call, leg, group, is_committed): (Call, Leg, GroupId, bool), delay: Duration) {
    play(&format!("group {victim} at {call:?} {leg:?} of group {group}, {delay:?}"), calm(), async |world| {
        split_in_two(world).await;
        let victim = leader(world, victim).await;
        let increment =
            rawdoc! { "findAndModify": COLLECTION, "query": { "_id": MIDDLE }, "update": { "$inc": { "v": 1 } } };
        let increment = Session::new().stamp(increment);
        let write = async || {
            let invoked = world.history.lock().now();
            world.insist(increment.clone()).await;
            world.history.lock().add(MIDDLE, invoked, Saw::Exactly(Some(0)), Did::Add(1));
        };
        let holds = &world.fabric.holds;
        let is_early = (call, leg) == (Call::Donate, Leg::Request) || call == Call::Copy;
        let (copy, step) =
            ((!is_early).then(|| holds.hold(Call::Copy, Leg::Request, None)), holds.hold(call, leg, Some(group)));
        let steer = async {
            reach(copy.as_ref().unwrap_or(&step)).await;
            write().await;
            drop(copy);
            reach(&step).await;
            world.machine(victim).crash(Crash::PowerCut);
            sleep(delay).await;
            drop(step);
        };
        join(world.ask(ROUTER, &move_chunk(MIDDLE, "shard2")), steer).await;

        eventually("a scan without the victim", async || reads::scan(world, OTHER_ROUTER, async || {}).await).await;
        let moved = documents_on(world, "shard2").await;
        assert!(moved == i64::from(LOADED_KEYS - MIDDLE) || moved == 0 && !is_committed, "{moved} documents moved");
        world.boot(victim);
        world.insist(move_chunk(MIDDLE, "shard2")).await;
        assert_eq!(documents_on(world, "shard1").await, i64::from(MIDDLE));
        let retried = world.insist(increment.clone()).await;
        assert_eq!(number(retried.0.get_document("value").unwrap(), "v"), 0);
    });
}

/// The held call goes on either at once, or after the victim's successor has taken over.
fn crash_at_every_step(victim: GroupId) {
    for step in STEPS {
        [Duration::ZERO, Duration::from_secs(4)].into_iter().for_each(|delay| crash_a_migration(victim, step, delay));
    }
}

#[test]
fn the_donor_crashes_at_every_step_of_a_migration() {
    crash_at_every_step(DONOR);
}

#[test]
fn the_recipient_crashes_at_every_step_of_a_migration() {
    crash_at_every_step(RECIPIENT);
}

#[test]
fn the_config_leader_crashes_at_every_step_of_a_migration() {
    crash_at_every_step(CONFIG_GROUP);
}

/// A replica and its successor on the same node must never both vote, or losing the second would leave two of four.
#[test]
fn a_node_that_is_wiped_again_at_any_moment_of_its_rebuild_costs_no_quorum() {
    for delay in (0..16).map(|step| Duration::from_millis(step * 40)) {
        let outcome = play(&format!("wiped after {delay:?}"), Plan { shape: TWO_SHARDS, ..calm() }, async |world| {
            for pause in [Duration::from_secs(1), delay] {
                sleep(pause).await;
                world.machine(3).wipe();
                world.boot(3);
            }
            sleep(Duration::from_secs(4)).await;
        });
        assert!(outcome.counts.contains_key(&Event::ReplicasCompared));
    }
}

/// Returns false if the install had fewer steps.
fn crash_an_install(steps: u32, crash: Crash) -> bool {
    let limits = Limits { checkpoint_bytes: 1 << 10, tail_bytes_max: 256, ..Limits::default() };
    let has_crashed = Cell::new(false);
    let outcome = play(&format!("{crash:?} after {steps} steps"), Plan { limits, ..calm() }, async |world| {
        // Nodes 6 to 8 hold the first shard.
        let follower = if leader(world, 1).await == 8 { 7 } else { 8 };
        world.machine(follower).crash(Crash::Kill);
        sleep(Duration::from_secs(2)).await;
        Writer::new(world).insert_batch().await;
        sleep(Duration::from_secs(3)).await;

        let [begun, ended] = [Leg::Request, Leg::Reply].map(|leg| world.fabric.holds.hold(Call::Install, leg, Some(1)));
        world.boot(follower);
        assert_eq!(reach(&begun).await.to, follower);
        let device = world.machine(follower).device();
        device.condition.lock().fuse = Some(Fuse { lit_by: &[], steps, crash });
        drop(begun);
        // The log is reset just after the reply.
        sleep(Duration::from_millis(200)).await;
        has_crashed.set(device.condition.lock().fuse.take().is_none());
        if !has_crashed.get() {
            reach(&ended).await;
        }
    });
    assert!(outcome.counts.contains_key(&Event::SegmentFile));
    has_crashed.get()
}

#[test]
fn a_follower_crashes_between_every_two_disk_operations_of_an_install() {
    for crash in [Crash::PowerCut, Crash::Kill] {
        let steps = (0..).take_while(|&steps| crash_an_install(steps, crash)).count();
        assert!(steps >= 15, "an install has only {steps} steps");
    }
}
