//! A pin holds exactly the documents of one moment, and a cut that is not one moment is known for what it is.

use std::collections::BTreeMap;
use std::time::Duration;

use bson::rawdoc;
use futures_util::future::join;
use stipple_document::{Code, DocBuf, Docs};
use stipple_proto::shard_request::Kind;
use stipple_proto::shard_response::Kind as Answer;
use stipple_proto::*;
use stipple_rpc::{Error, NodeId};
use stipple_store::{Part, content_hash};
use tokio::time::{Instant, sleep};

use super::cluster::*;

async fn hold(cluster: &Cluster, backup: u64) -> Result<BackupHoldResponse, Error> {
    let Answer::BackupHeld(held) = cluster.call(1, Kind::BackupHold(BackupHoldRequest { backup })).await? else {
        panic!()
    };
    Ok(held)
}

async fn has_lasted(cluster: &Cluster, node: NodeId, backup: u64) -> bool {
    let answer = cluster.call_node(1, node, Kind::BackupResume(BackupResumeRequest { backup })).await;
    answer.unwrap() == Answer::BackupResumed(BackupResumeResponse { lasted: true })
}

async fn list(cluster: &Cluster, node: NodeId, backup: u64) -> Result<Vec<PinnedSegment>, Error> {
    let mut segments = Vec::new();
    loop {
        let request = BackupListRequest { backup, collection: COLLECTION, start: segments.len() as u32 };
        let Answer::BackupListed(listed) = cluster.call_node(1, node, Kind::BackupList(request)).await? else {
            panic!()
        };
        segments.extend(listed.segments);
        if !listed.more {
            return Ok(segments);
        }
    }
}

async fn copy(cluster: &Cluster, node: NodeId, backup: u64) -> BTreeMap<i64, DocBuf> {
    let mut documents = Vec::new();
    for segment in list(cluster, node, backup).await.unwrap() {
        let mut contents = Vec::new();
        while (contents.len() as u64) < segment.stored_bytes {
            let request = BackupReadRequest { backup, hash: segment.hash.clone(), offset: contents.len() as u64 };
            let Ok(Answer::BackupPiece(piece)) = cluster.call_node(1, node, Kind::BackupRead(request)).await else {
                panic!()
            };
            contents.extend(piece.contents);
        }
        assert_eq!(segment.hash, content_hash(&contents).to_be_bytes()[..]);
        let part = Part::import("a copy", contents.into(), &segment.deleted).unwrap();
        (0..part.segment().blocks()).for_each(|block| part.write_live(block, &mut documents).unwrap());
    }
    Docs::trusted(&documents).map(|document| (number(document.as_bytes(), "_id"), document.to_buf())).collect()
}

#[tokio::test(start_paused = true)]
async fn a_pin_has_the_writes_in_flight_and_none_that_were_held() {
    let cluster = Cluster::start(1).await;
    cluster.insert(&retry(0, 1), &bulky(0..3000)).await;
    cluster.run_many(&retry(0, 2), &delete_many(rawdoc! { "_id": { "$lt": 100 } })).await;
    let in_flight = inserting(COLLECTION, &retry(1, 1), &counters([4000]));
    let leader = cluster.leading(1).await;
    assert!(futures_util::FutureExt::now_or_never(leader.write(&in_flight)).is_none());
    let held = leader.hold_for_backup(1).await.unwrap();
    assert_eq!(hold(&cluster, 1).await.as_ref(), Ok(&held));
    assert_eq!(held.collections[0].documents, 2901);
    failure(hold(&cluster, 2).await, Code::ConflictingOperationInProgress);

    let start = Instant::now();
    let resume = async {
        sleep(Duration::from_millis(500)).await;
        let seen = cluster.find(rawdoc! {}).await;
        assert!(has_lasted(&cluster, held.node, 1).await);
        seen
    };
    let (seen, deleted) = join(resume, cluster.run_many(&retry(2, 1), &delete_many(rawdoc! {}))).await;
    assert_eq!((seen.len(), deleted, start.elapsed().as_secs()), (2901, 2901, 0));
    // By now the files are gone.
    sleep(Duration::from_secs(60)).await;
    assert_eq!(copy(&cluster, held.node, 1).await, seen);

    assert_eq!(cluster.usage(1).await.readers, 1);
    cluster.call_node(1, held.node, Kind::BackupRelease(BackupReleaseRequest { backup: 1 })).await.unwrap();
    assert_eq!(cluster.usage(1).await.readers, 0);
}

#[tokio::test(start_paused = true)]
async fn a_hold_that_lapsed_or_lost_its_leader_does_not_count() {
    let cluster = Cluster::start(2).await;
    let node = hold(&cluster, 1).await.unwrap().node;
    cluster.insert(&retry(0, 1), &counters([1])).await;
    assert!(!has_lasted(&cluster, node, 1).await);

    let node = hold(&cluster, 2).await.unwrap().node;
    cluster.node(node).replicas.retire().await;
    cluster.insert(&retry(0, 2), &counters([2])).await;
    assert!(!has_lasted(&cluster, node, 2).await);
}

#[tokio::test(start_paused = true)]
async fn unchanged_segments_keep_their_names_and_forgotten_pins_expire() {
    let cluster = Cluster::start(3).await;
    cluster.insert(&retry(0, 1), &bulky(0..3000)).await;
    let mut hashes = Vec::new();
    for backup in 1..=4 {
        cluster.run(&retry(1, backup), backup, &increment(rawdoc! { "_id": backup })).await.unwrap();
        let node = hold(&cluster, backup as u64).await.unwrap().node;
        assert!(has_lasted(&cluster, node, backup as u64).await);
        hashes.push(list(&cluster, node, backup as u64).await.unwrap().remove(0).hash);
    }
    assert!(hashes.iter().all(|hash| *hash == hashes[0]));
    failure(hold(&cluster, 5).await, Code::ConflictingOperationInProgress);

    sleep(Duration::from_secs(302)).await;
    let node = hold(&cluster, 5).await.unwrap().node;
    failure(list(&cluster, node, 4).await, Code::CursorNotFound);
}

#[tokio::test(start_paused = true)]
async fn a_restore_may_repeat_an_id_under_another_shard_key() {
    let cluster = Cluster::start(4).await;
    cluster.create(8, Some(rawdoc! { "tile": 1 })).await;
    let insert = async |txn_number, tiles: &[i32], by_identity| {
        let documents: Vec<_> = tiles.iter().map(|&tile| rawdoc! { "_id": 1, "tile": tile }).collect();
        let write = WriteRequest { by_identity, ordered: false, ..inserting(8, &retry(1, txn_number), &documents) };
        cluster.send(1, write).await.unwrap().inserted
    };
    assert_eq!(
        [insert(1, &[1, 2, 1], true).await, insert(2, &[2, 3], true).await, insert(3, &[4], false).await],
        [2, 1, 0]
    );
}
