//! Whole groups on paused time, so the durations asserted here are exact and cost nothing to wait for.

mod engine;
mod faults;
mod fixture;
mod members;
mod reads;

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use raft::eraftpb::MessageType;
use stipple_host::{Host, MemoryDisk};
use stipple_proto::RaftMessage;
use tokio::time::{Instant, sleep};

use self::fixture::{Cluster, GROUP, TIGHT, encode, until};
use crate::limits::VOTE_BAR;
use crate::{Limits, NotLeader};

const SECOND: Duration = Duration::from_secs(1);

fn numbers(count: u64) -> Vec<u64> {
    (0..count).collect()
}

#[tokio::test(start_paused = true)]
async fn a_lone_replica_leads_at_once_and_shares_syncs() {
    let mut cluster = Cluster::start_with(&[10], Limits::default(), 0).await;
    let started = Instant::now();
    let (_, term) = until(|| cluster.leader()).await;
    let proposals = join_all((0..500).map(|value| cluster[1].group.propose(term, encode(&[value])))).await;
    assert!(proposals.iter().map(|proposal| proposal.unwrap().index).eq(2..502));
    assert_eq!(proposals[499].unwrap().time_micros, cluster[1].list.current.lock().time_micros);
    assert!(started.elapsed() < SECOND / 20);

    cluster.restart(1).await;
    let restarted = Instant::now();
    assert_eq!(cluster.converge().await, numbers(500));
    assert!(restarted.elapsed() < SECOND / 20);
    assert!(cluster[1].group.propose(term, encode(&[0])).await.is_err());
}

#[tokio::test(start_paused = true)]
async fn a_proposal_made_during_a_sync_waits_for_the_next() {
    let cluster = Cluster::start_with(&[10], Limits::default(), 0).await;
    let (_, term) = until(|| cluster.leader()).await;
    let (group, started) = (&cluster[1].group, Instant::now());
    let answered_millis = join_all([0, 3, 6, 12].map(async |delay_millis| {
        tokio::time::sleep(SECOND / 1000 * delay_millis).await;
        group.propose(term, encode(&[delay_millis.into()])).await.unwrap();
        started.elapsed().as_millis()
    }));
    assert_eq!(answered_millis.await, [10, 20, 20, 30]);
}

#[tokio::test(start_paused = true)]
async fn the_preferred_leader_starts_fails_over_and_takes_back() {
    let started = Instant::now();
    let mut cluster = Cluster::start(3, Limits::default()).await;
    cluster.write(0).await.unwrap();
    assert!(started.elapsed() < SECOND / 4);
    assert_eq!(cluster.leader(), Some((1, 1)));
    assert_eq!(cluster[2].group.read_barrier().await, Err(NotLeader { leader: Some(1) }));

    cluster.network.crash(1);
    let crashed = Instant::now();
    until(|| cluster.leader().filter(|&(node, _)| node != 1)).await;
    cluster.write(1).await.unwrap();
    assert!(crashed.elapsed() < SECOND * 3 / 2);

    cluster.restart(1).await;
    let restarted = Instant::now();
    until(|| cluster[1].group.leadership().ok()).await;
    assert!(restarted.elapsed() < 3 * SECOND);

    for node in 1..=3 {
        cluster.restart(node).await;
    }
    let restarted = Instant::now();
    cluster.write(2).await.unwrap();
    assert!(restarted.elapsed() < SECOND * 5 / 4);
    assert_eq!(cluster.leader().unwrap().0, 1);
    assert_eq!(cluster.converge().await, numbers(3));
}

#[tokio::test(start_paused = true)]
async fn a_write_waits_for_a_majority_to_sync_and_slow_syncs_cause_no_election() {
    let cluster = Cluster::start_with(&[1, 1500, 1500], Limits::default(), 0).await;
    cluster.write(0).await.unwrap();
    let leader = cluster.leader().unwrap();
    for value in 1..4 {
        let started = Instant::now();
        cluster.write(value).await.unwrap();
        assert!(started.elapsed() >= SECOND * 3 / 2);
        assert_eq!(cluster[leader.0].group.read_barrier().now_or_never(), Some(Ok(leader.1)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_leader_that_is_cut_off_stops_reading_before_another_writes() {
    let cluster = Cluster::start(3, Limits::default()).await;
    cluster.write_all(0..3).await;
    cluster.network.isolate(1);
    assert_eq!(cluster[1].group.read_barrier().now_or_never(), Some(Ok(1)));
    let doomed = cluster[1].group.propose(1, encode(&[99]));

    until(|| (cluster[2].group.status().term > 1).then_some(())).await;
    assert!(cluster[1].group.read_barrier().await.is_err());
    assert!(doomed.await.is_err());
    cluster.write(3).await.unwrap();
    cluster.network.heal();
    assert_eq!(cluster.converge().await, numbers(4));
}

#[tokio::test(start_paused = true)]
async fn a_thawed_leader_asks_a_majority_before_it_reads() {
    let cluster = Cluster::start(3, Limits::default()).await;
    cluster.write_all(0..3).await;
    *cluster[1].clock.leap.lock() += 5 * SECOND;
    assert_eq!(cluster[1].group.read_barrier().now_or_never(), None);
    assert_eq!(cluster[1].group.read_barrier().await, Ok(1));

    cluster.network.isolate(1);
    *cluster[1].clock.leap.lock() += 5 * SECOND;
    assert_eq!(cluster[1].group.leadership(), Ok(1));
    assert!(cluster[1].group.read_barrier().await.is_err());
}

#[tokio::test(start_paused = true)]
async fn a_restarted_follower_does_not_vote_within_the_lease_that_it_granted() {
    let mut cluster = Cluster::start(3, Limits::default()).await;
    cluster.write(0).await.unwrap();
    cluster.network.isolate(2);
    cluster.restart(2).await;
    let kind = MessageType::MsgRequestVote as i32;
    let request =
        RaftMessage { group: GROUP, kind, from: 3, to: 2, term: 2, log_term: 1, index: 2, ..RaftMessage::default() };
    for expected_term in [1, 2] {
        cluster[2].network.services().deliver(vec![request.clone()]);
        sleep(VOTE_BAR).await;
        assert_eq!(cluster[2].group.status().term, expected_term);
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_handover_ends_the_term() {
    let mut cluster = Cluster::start_with(&[300, 1, 1], Limits::default(), 0).await;
    cluster.network.crash(1);
    let (leader, term) = until(|| cluster.leader().filter(|&(node, _)| node != 1)).await;
    cluster.restart(1).await;
    until(|| cluster[leader].group.leadership().err()).await;
    cluster.network.crash(1);
    let (_, next_term) = until(|| cluster.leader()).await;
    assert!(next_term > term);
    cluster.write(0).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_lagging_follower_gets_entries_from_the_disk() {
    let mut cluster = Cluster::start(3, Limits { tail_bytes_max: 1 << 20, ..TIGHT }).await;
    cluster.write(0).await.unwrap();
    cluster.network.crash(3);
    cluster.write_all(1..200).await;
    sleep(5 * SECOND).await;
    cluster.restart(3).await;
    assert_eq!(cluster.converge().await, numbers(200));
    assert_eq!(cluster[3].list.installs.load(Relaxed), 0);
}

#[tokio::test(start_paused = true)]
async fn a_follower_beyond_the_log_gets_a_snapshot_even_if_it_crashes_in_the_install() {
    for crashes in [false, true] {
        let mut cluster = Cluster::start(3, TIGHT).await;
        cluster.write(0).await.unwrap();
        cluster.network.isolate(3);
        cluster.write_all(1..200).await;
        sleep(5 * SECOND).await;
        assert!(cluster[1].group.status().first_index > 190);

        cluster[3].list.fails_after_install.store(crashes, Relaxed);
        cluster.network.heal();
        if crashes {
            assert!(cluster[3].fault().await.contains("the power failed"));
            cluster.restart(3).await;
        }
        assert_eq!(cluster.converge().await, numbers(200));
        assert_eq!(cluster[3].list.installs.load(Relaxed), u64::from(!crashes));
        until(|| cluster[1].group.status().followers[1].healthy.then_some(())).await;
        cluster.network.crash(2);
        cluster.write_all(200..210).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_flood_of_proposals_waits_its_turn() {
    let cluster = Cluster::start(3, TIGHT).await;
    let (leader, term) = until(|| cluster.leader()).await;
    cluster.network.isolate(leader);
    let proposals: Vec<_> = (0..300).map(|value| cluster[leader].group.propose(term, encode(&[value]))).collect();
    sleep(SECOND / 4).await;
    assert!((2..12).contains(&cluster[leader].group.status().last_index));
    cluster.network.heal();
    assert!(join_all(proposals).await.iter().all(Result::is_ok));
    assert_eq!(cluster.converge().await, numbers(300));
}

#[tokio::test(start_paused = true)]
async fn a_fault_in_apply_stops_that_replica_alone() {
    let cluster = Cluster::start(3, Limits::default()).await;
    cluster.write(0).await.unwrap();
    cluster[1].list.fails_to_apply.store(true, Relaxed);
    assert!(cluster.write(1).await.is_err());
    let fault = cluster[1].fault().await;
    assert_eq!(fault, "the replica of group 1 on node 1 has stopped: applying an entry failed: the disk is on fire");
    assert_eq!(cluster[1].group.status().fault, Some(fault));
    cluster.write(2).await.unwrap();
    assert_eq!(cluster[cluster.leader().unwrap().0].list.values(), numbers(3));
}

#[tokio::test(start_paused = true)]
async fn nothing_acknowledged_is_lost_or_read_stale_under_random_faults() {
    for seed in 0..20 {
        let dice = Host::simulated(MemoryDisk::default(), seed);
        let mut cluster = Cluster::start_with(&[(); 3].map(|()| 1 + dice.random() % 40), TIGHT, seed).await;
        let (mut pending, mut acknowledged) = (Vec::new(), BTreeSet::new());
        for value in 0..1500 {
            let node = 1 + dice.random() % 3;
            match dice.random() % 300 {
                0..3 => cluster.restart(node).await,
                3 => cluster.network.isolate(node),
                4..7 => cluster.network.heal(),
                7 if node == 1 => {
                    (1..=3).for_each(|node| cluster.network.crash(node));
                    for node in 1..=3 {
                        cluster.restart(node).await;
                    }
                }
                _ => sleep(Duration::from_millis(dice.random() % 40)).await,
            }
            if let Ok(term) = cluster[node].group.leadership() {
                pending.push((value, cluster[node].group.propose(term, encode(&[value]))));
            }
            pending.retain_mut(|(value, proposal)| {
                let outcome = proposal.now_or_never();
                acknowledged.extend(outcome.and_then(Result::ok).map(|_| *value));
                outcome.is_none()
            });
            for node in 1..=3 {
                if let Some(Ok(_)) = cluster[node].group.read_barrier().now_or_never() {
                    assert!(acknowledged.is_subset(&cluster[node].list.values().into_iter().collect()), "seed {seed}");
                }
            }
            cluster.assert_no_fault();
        }
        cluster.network.heal();
        sleep(5 * SECOND).await;
        let values = cluster.converge().await;
        let distinct: BTreeSet<_> = values.iter().copied().collect();
        assert!(
            acknowledged.len() > 20 && acknowledged.is_subset(&distinct) && distinct.len() == values.len(),
            "seed {seed}"
        );
    }
}
