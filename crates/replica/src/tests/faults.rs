//! Shutting down, damage, and logs that hang, fail or fill.

use std::io::ErrorKind;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::future::{join_all, pending};
use stipple_proto::ShardRequest;
use stipple_rpc::{Error, GroupClient};
use tokio::time::{Instant, sleep};

use super::fixture::{Cluster, GROUP, TIGHT, encode, until};
use super::{SECOND, numbers};
use crate::Limits;

async fn settled(nodes: u64) -> Cluster {
    let cluster = Cluster::start(nodes, TIGHT).await;
    cluster.write(0).await.unwrap();
    sleep(SECOND).await;
    cluster
}

#[tokio::test(start_paused = true)]
async fn a_retiring_leader_finishes_its_proposals_and_never_leads_again() {
    let cluster = Cluster::start_with(&[80, 20, 20], Limits::default(), 0).await;
    sleep(2 * SECOND).await;
    let proposals: Vec<_> = (0..50).map(|value| cluster[1].group.propose(1, encode(&[value]))).collect();
    sleep(SECOND / 1000).await;
    let started = Instant::now();
    cluster[1].replicas.retire().await;
    assert!(started.elapsed() < SECOND / 2);
    assert!(join_all(proposals).await.iter().all(Result::is_ok));

    sleep(20 * SECOND).await;
    assert_eq!(cluster.leader(), Some((2, 2)));
    cluster.network.crash(2);
    until(|| cluster.leader().filter(|&(node, _)| node == 3)).await;
    // With nobody to hand over to, there is nothing to wait for.
    let started = Instant::now();
    cluster[3].replicas.retire().await;
    assert!(started.elapsed() < SECOND);
}

#[tokio::test(start_paused = true)]
async fn a_leader_whose_log_hangs_fills_or_fails_steps_aside() {
    for failure in [None, Some(ErrorKind::StorageFull), Some(ErrorKind::Other)] {
        let cluster = settled(3).await;
        cluster[1].log.set_failure(failure);
        cluster[1].log.set_sync_time(if failure.is_none() { 1000 * SECOND } else { SECOND / 1000 });
        let started = Instant::now();
        let first = cluster[1].group.propose(1, encode(&[1]));
        sleep(SECOND / 100).await;
        assert!(cluster[1].group.propose(1, encode(&[99])).await.is_err() && first.await.is_err());
        cluster.write(2).await.unwrap();
        assert!(started.elapsed() < SECOND * 5 / 2, "{failure:?}");
        assert_eq!(cluster[1].group.status().fault.is_some(), failure == Some(ErrorKind::Other));
    }
}

#[tokio::test(start_paused = true)]
async fn full_disks_hold_up_writes_but_not_reads_and_nothing_is_lost() {
    for nodes in [1, 3] {
        let cluster = settled(nodes).await;
        (1..=nodes).for_each(|node| cluster[node].log.set_failure(Some(ErrorKind::StorageFull)));
        let proposal = cluster[1].group.propose(1, encode(&[1]));
        sleep(10 * SECOND).await;
        assert!(cluster[1].group.stall().is_some());
        assert_eq!(cluster[1].group.read_barrier().await, Ok(1));

        (1..=nodes).for_each(|node| cluster[node].log.set_failure(None));
        proposal.await.unwrap();
        assert_eq!(cluster[1].group.stall(), None);
        assert_eq!(cluster.converge().await, numbers(2));
    }
}

#[tokio::test(start_paused = true)]
async fn a_nearly_full_disk_has_its_log_cut_under_a_trickle_of_writes() {
    let cluster = Cluster::start(3, Limits::default()).await;
    let (_, term) = until(|| cluster.leader()).await;
    let large = cluster[1].group.propose(term, encode(&[0; 1 << 17])).await.unwrap().index;
    cluster[1].group.host().space.ran_out();
    for value in 0..10 {
        cluster.write(value).await.unwrap();
        sleep(SECOND / 2).await;
    }
    assert_eq!([1, 2].map(|node| cluster[node].group.status().first_index), [large + 1, 1]);
}

#[tokio::test(start_paused = true)]
async fn checkpoints_and_installs_wait_for_space() {
    let cluster = settled(3).await;
    cluster.network.isolate(3);
    (1..=3).for_each(|node| cluster[node].list.is_full.store(true, Relaxed));
    cluster.write_all(1..200).await;
    for node in [1, 3] {
        sleep(5 * SECOND).await;
        cluster[node].list.is_full.store(false, Relaxed);
        sleep(5 * SECOND).await;
        cluster.network.heal();
    }
    assert_eq!(cluster.converge().await, numbers(200));
    assert_eq!(cluster[3].list.installs.load(Relaxed), 1);
    cluster.assert_no_fault();
}

#[tokio::test(start_paused = true)]
async fn damaged_replicas_keep_the_quorum_and_lead_only_as_a_last_resort() {
    let cluster = settled(3).await;
    assert!(cluster[2].group.note_damage("a bad checksum") && cluster[1].group.note_damage("a bad checksum"));
    sleep(10 * SECOND).await;
    assert_eq!(cluster.leader().unwrap().0, 3);
    assert!(cluster[3].group.status().followers.iter().all(|follower| follower.live && !follower.healthy));
    assert!(!cluster[3].group.note_damage("a bad checksum"));
    cluster.write(1).await.unwrap();
    assert_eq!(cluster.converge().await, numbers(2));
}

#[tokio::test(start_paused = true)]
async fn a_stopped_replica_tells_callers_why_and_can_be_reopened_or_deleted() {
    let cluster = settled(1).await;
    let (member, client) = (&cluster[1], GroupClient::new(cluster[1].network.clone(), GROUP, vec![1]));
    let task = member.group.spawn(pending::<()>());
    member.group.stop("the file `a` is unreadable");
    let fault = member.fault().await;
    assert_eq!(client.call(ShardRequest::default()).await.unwrap_err(), Error::internal(fault));
    assert_eq!(task.await.unwrap(), None);

    member.replicas.close(GROUP).await;
    let list = member.list.reopen();
    let group = member.replicas.open(GROUP, list.clone()).await.unwrap();
    member.group.stop("a late word from the one before");
    group.propose(until(|| group.leadership().ok()).await, encode(&[1])).await.unwrap();
    assert_eq!(list.values(), numbers(2));

    assert!(member.replicas.create(GROUP, 1 << 32 | 1, &[]).await.is_err());
    member.replicas.delete(GROUP).await.unwrap();
    assert!(member.replicas.statuses().is_empty() && member.replicas.open(GROUP, list).await.is_err());
    member.replicas.create(GROUP, 1 << 32 | 1, &[]).await.unwrap();
}
