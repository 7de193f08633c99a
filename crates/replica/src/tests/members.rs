//! Changes of members.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::FutureExt;
use stipple_host::{Host, MemoryDisk};
use stipple_rpc::node_of;
use tokio::time::sleep;

use super::fixture::{Cluster, TIGHT, encode, until};
use super::{SECOND, numbers};

#[tokio::test(start_paused = true)]
async fn a_group_grows_and_moves_off_its_leader_by_log_or_by_snapshot() {
    for count in [1, 200] {
        let mut cluster = Cluster::start(1, TIGHT).await;
        cluster.write_all(0..count).await;
        let (second, third) = (cluster.join(2).await, cluster.join(3).await);
        cluster.want(&[1, second, third]);
        cluster.arrive().await;
        assert_eq!(cluster[2].list.installs.load(Relaxed), u64::from(count > 1));

        for wanted in [&[third, second][..], &[1, third], &[second]] {
            cluster.want(wanted);
            cluster.arrive().await;
        }
        (1..=3).for_each(|node| cluster.network.crash(node));
        cluster.restart(2).await;
        cluster.write(count).await.unwrap();
        assert_eq!(cluster.converge().await, numbers(count + 1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_wiped_replica_is_replaced_on_its_own_node() {
    let mut cluster = Cluster::start(3, TIGHT).await;
    cluster.write_all(0..100).await;
    let fresh = cluster.join(3).await;
    sleep(3 * SECOND).await;
    assert_eq!(cluster[3].group.status().term, 0);
    let gone = cluster[1].group.status().followers[1];
    assert!(!gone.live && gone.silent_millis > 2500);

    cluster.want(&[fresh, 1, 2]);
    cluster.arrive().await;
    assert_eq!(cluster.converge().await, numbers(100));
}

#[tokio::test(start_paused = true)]
async fn a_non_voting_replica_follows_but_makes_no_majority() {
    let mut cluster = Cluster::start(3, TIGHT).await;
    cluster.write_all(0..100).await;
    let readers = [cluster.join(4).await, cluster.join(5).await];
    cluster.want_with(&[1, 2, 3], &readers);
    sleep(5 * SECOND).await;
    assert_eq!(cluster.converge().await, numbers(100));
    assert_eq!(cluster[1].group.status().membership.unwrap().learners, readers);

    [2, 3].into_iter().for_each(|node| cluster.network.crash(node));
    assert!(cluster.write(100).await.is_err());
    sleep(10 * SECOND).await;
    assert_eq!((cluster.leader(), cluster[4].list.values()), (None, numbers(100)));

    // The leader itself gives up its vote, and a non-voting replica gets one.
    cluster.restart(2).await;
    cluster.restart(3).await;
    cluster.want_with(&[readers[0], 2, 3], &[1, readers[1]]);
    cluster.arrive().await;
    cluster.write(101).await.unwrap();
    assert_eq!(cluster.converge().await.last(), Some(&101));
    cluster.want_with(&[], &[1]);
    sleep(SECOND).await;
    assert_eq!(cluster[4].group.status().blocked.as_deref(), Some("no wanted replica may vote, so none could lead"));
}

#[tokio::test(start_paused = true)]
async fn a_dead_full_or_slow_non_voting_replica_holds_up_nothing() {
    for ailment in 0..3 {
        let mut cluster = Cluster::start(1, TIGHT).await;
        cluster.write_all(0..100).await;
        let reader = cluster.join(4).await;
        match ailment {
            0 => cluster.network.crash(4),
            1 => cluster[4].list.is_full.store(true, Relaxed),
            // It answers heartbeats, and its snapshot waits for a sync.
            _ => {
                cluster.want_with(&[1], &[reader]);
                until(|| (cluster[4].group.status().term > 0).then_some(())).await;
                cluster[4].log.set_sync_time(60 * SECOND);
            }
        }
        let voters = [1, cluster.join(2).await, cluster.join(3).await];
        cluster.want_with(&voters, &[reader]);
        cluster.arrive().await;
        cluster.write_all(100..500).await;
        sleep(3 * SECOND).await;
        let status = cluster[1].group.status();
        assert!(status.last_index - status.first_index < 50 && status.blocked.is_none(), "{status:?}");
        assert!(cluster[4].list.values().len() < 500);
    }
}

#[tokio::test(start_paused = true)]
async fn a_snapshot_on_its_way_outlives_a_change_of_its_receivers_vote() {
    let mut cluster = Cluster::start(3, TIGHT).await;
    cluster.network.isolate(3);
    sleep(3 * SECOND).await;
    cluster.write_all(0..300).await;
    sleep(3 * SECOND).await;
    cluster[3].list.is_full.store(true, Relaxed);
    cluster.network.heal();
    until(|| cluster[1].group.status().followers.iter().find(|it| it.live && it.receiving_snapshot).map(drop)).await;
    cluster.want_with(&[1, 2], &[3]);
    sleep(2 * SECOND).await;
    cluster[3].list.is_full.store(false, Relaxed);
    sleep(20 * SECOND).await;
    assert_eq!(cluster[3].list.values(), numbers(300));
    assert_eq!(cluster[3].group.status().membership.unwrap().learners, [3]);
}

#[tokio::test(start_paused = true)]
async fn unsafe_steps_and_stale_wishes_are_refused() {
    let mut cluster = Cluster::start(3, TIGHT).await;
    cluster.write(0).await.unwrap();
    cluster.network.crash(3);
    cluster[1].group.note_damage("a bad checksum");
    until(|| cluster[2].group.leadership().ok()).await;
    let refusals = [
        (&[][..], "no replica is wanted, which would lose the last copy"),
        (&[2, 3], "removing the replica on node 1 would leave no live majority"),
        (&[2, 4], "the new replica on node 4 does not answer"),
        (&[1], "removing the replica on node 2 would leave no healthy copy"),
    ];
    for (wanted, reason) in refusals {
        cluster.want(wanted);
        sleep(3 * SECOND).await;
        assert_eq!(cluster[2].group.status().blocked.as_deref(), Some(reason));
        cluster.write(0).await.unwrap();
    }

    cluster.want(&[2]);
    cluster.arrive().await;
    cluster[2].replicas.close(super::GROUP).await;
    let group = cluster[2].replicas.open(super::GROUP, cluster[2].list.reopen()).await.unwrap();
    group.want(4, vec![1, 2], Vec::new());
    sleep(3 * SECOND).await;
    assert!(group.status().serving && group.status().membership.unwrap().wanted == [2]);
}

#[tokio::test(start_paused = true)]
async fn nothing_acknowledged_is_lost_or_read_stale_while_members_change_under_faults() {
    const NODES: u64 = 5;
    let mut sizes = BTreeSet::new();
    for seed in 0..30 {
        let dice = Host::simulated(MemoryDisk::default(), seed);
        let mut cluster = Cluster::start_with(&[(); 3].map(|()| 1 + dice.random() % 40), TIGHT, seed).await;
        let replicas = [1, 2, 3, cluster.join(4).await, cluster.join(5).await];
        let (mut pending, mut acknowledged) = (Vec::new(), BTreeSet::new());
        for value in 0..2000 {
            let node = 1 + dice.random() % NODES;
            match dice.random() % 300 {
                0..4 => cluster.restart(node).await,
                4..6 => cluster.network.isolate(node),
                6..10 => cluster.network.heal(),
                10..14 => {
                    let mut wanted = replicas;
                    wanted.sort_by_cached_key(|_| dice.random());
                    let (voters, others) = wanted.split_at(node as usize);
                    cluster.want_with(voters, &others[..dice.random() as usize % (others.len() + 1)]);
                }
                14 => cluster[node].log.set_sync_time(Duration::from_millis(1 + dice.random() % 200)),
                _ => sleep(Duration::from_millis(dice.random() % 40)).await,
            }
            pending.retain_mut(|(value, proposal): &mut (u64, crate::Proposal)| {
                let outcome = proposal.now_or_never();
                acknowledged.extend(outcome.and_then(Result::ok).map(|_| *value));
                outcome.is_none()
            });
            for member in replicas.map(|replica| &cluster[node_of(replica)]) {
                if let Ok(term) = member.group.leadership() {
                    pending.push((value, member.group.propose(term, encode(&[value * NODES + member.network.node()]))));
                    sizes.insert(member.group.status().membership.unwrap().voters.len());
                }
                if let Some(Ok(_)) = member.group.read_barrier().now_or_never() {
                    let held: BTreeSet<_> = member.list.values().iter().map(|held| (held - 1) / NODES).collect();
                    assert!(acknowledged.is_subset(&held), "seed {seed}");
                }
            }
            cluster.assert_no_fault();
        }
        cluster.network.heal();
        cluster.want(&replicas);
        cluster.arrive().await;
        sleep(5 * SECOND).await;
        let values = cluster.converge().await;
        assert_eq!(values.iter().collect::<BTreeSet<_>>().len(), values.len(), "seed {seed}");
        let held = values.iter().map(|held| (held - 1) / NODES).collect();
        assert!(acknowledged.len() > 20 && acknowledged.is_subset(&held), "seed {seed}");
    }
    assert_eq!(sizes, (1..=5).collect());
}
