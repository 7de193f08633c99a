//! What a follower can promise its readers. Each node's date differs by an hour.

use std::cell::Cell;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join;
use stipple_host::{Host, MemoryDisk};
use tokio::time::{Instant, sleep, timeout};

use super::SECOND;
use super::fixture::{Cluster, TIGHT, encode, until};
use crate::{INQUIRY_PERIOD, Limits};

#[tokio::test(start_paused = true)]
async fn a_follower_catches_up_without_waiting_for_a_heartbeat() {
    for voters in [&[1][..], &[1, 2, 3]] {
        let mut cluster = Cluster::start(voters.len() as u64, Limits::default()).await;
        let reader = cluster.join(4).await;
        cluster.want_with(voters, &[reader]);
        sleep(3 * SECOND).await;
        for value in 0..20 {
            cluster.write(value).await.unwrap();
            let (node, begun) = (if value % 2 == 0 { 4 } else { voters.len() as u64 }, Instant::now());
            cluster[node].group.catch_up().await.unwrap();
            assert_eq!(cluster[node].list.values().last(), Some(&value));
            assert!(begun.elapsed() < Duration::from_millis(20), "{:?}", begun.elapsed());
        }
    }
}

#[tokio::test(start_paused = true)]
async fn staleness_grows_only_while_a_replica_is_cut_off() {
    let mut cluster = Cluster::start(3, Limits::default()).await;
    cluster.write(0).await.unwrap();
    let staleness = |cluster: &Cluster, node| cluster[node].group.staleness().unwrap();
    for cut_off in [3, 1] {
        sleep(200 * SECOND).await;
        assert!((1..=3).all(|node| staleness(&cluster, node) < 2 * INQUIRY_PERIOD), "an idle group is not stale");
        cluster.network.isolate(cut_off);
        sleep(100 * SECOND).await;
        assert!((100 * SECOND..102 * SECOND).contains(&staleness(&cluster, cut_off)));
        assert!(cluster[cut_off].group.catch_up().await.is_err());
        cluster.network.heal();
    }
    (1..=3).for_each(|node| cluster.network.crash(node));
    cluster.restart(2).await;
    sleep(5 * SECOND).await;
    assert_eq!(cluster[2].group.staleness(), None);
}

#[tokio::test(start_paused = true)]
async fn a_replica_that_hears_its_leader_but_cannot_write_grows_stale() {
    let cluster = Cluster::start(3, Limits::default()).await;
    sleep(3 * SECOND).await;
    cluster[3].log.set_failure(Some(std::io::ErrorKind::StorageFull));
    cluster.write(0).await.unwrap();
    assert!(timeout(100 * SECOND, cluster[3].group.catch_up()).await.is_err());
    assert!(cluster[3].group.staleness().unwrap() >= 100 * SECOND);
    cluster[3].log.set_failure(None);
    until(|| cluster[3].group.staleness().filter(|&staleness| staleness < 2 * INQUIRY_PERIOD)).await;
    assert_eq!(cluster[3].list.values(), [0]);
}

/// The list only grows, so its length tells how far a replica is.
#[tokio::test(start_paused = true)]
async fn no_replica_is_behind_what_it_promises_under_faults() {
    let caught_up = Cell::new(0);
    for seed in 0..10 {
        let dice = Host::simulated(MemoryDisk::default(), seed);
        let mut cluster = Cluster::start_with(&[(); 3].map(|()| 1 + dice.random() % 40), TIGHT, seed).await;
        let reader = cluster.join(4).await;
        cluster.want_with(&[1, 2, 3], &[reader]);
        let mut longest = vec![(Instant::now(), 0)];
        for value in 0..600 {
            let node = 1 + dice.random() % 4;
            match dice.random() % 100 {
                0..2 => cluster.restart(node).await,
                2 => cluster.network.isolate(node),
                3..6 => cluster.network.heal(),
                // Its lease has then lapsed, so that a leader must ask a majority.
                6 => *cluster[node].clock.leap.lock() += SECOND,
                _ => {}
            }
            if let Some((leader, term)) = cluster.leader() {
                _ = cluster[leader].group.propose(term, encode(&[value])).now_or_never();
            }
            let length = |node| cluster[node].list.values().len();
            let applied = (1..=4).map(length).chain(longest.last().map(|(_, length)| *length)).max().unwrap();
            longest.push((Instant::now(), applied));
            let read = async {
                if let Ok(Ok(())) = timeout(SECOND / 5, cluster[node].group.catch_up()).await {
                    assert!(length(node) >= applied, "seed {seed}");
                    caught_up.set(caught_up.get() + 1);
                }
            };
            join(read, sleep(Duration::from_millis(dice.random() % 40))).await;
            if let Some(staleness) = cluster[node].group.staleness() {
                let due = longest.iter().rfind(|(time, _)| time.elapsed() > staleness);
                assert!(due.is_none_or(|(_, due)| length(node) >= *due), "seed {seed}");
            }
            cluster.assert_no_fault();
        }
    }
    assert!(caught_up.get() > 2000, "{caught_up:?}");
}
