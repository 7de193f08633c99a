//! The balancer against real shards. Each group has one replica, on the node after its own id.

use std::time::Duration;

use bson::{RawDocumentBuf, rawdoc};
use stipple_document::Code;
use stipple_proto::config_request::Kind;
use stipple_proto::{ChunkSelector, MigrationPhase, MoveChunk, SetChunkSize, chunk_selector};
use tokio::time::sleep;

use super::cluster::{CHUNK_BYTES, Cluster, POINTS, Tally};
use crate::balancer::PAGE_CHUNKS_MAX;

async fn sharded(key: RawDocumentBuf) -> Cluster {
    let cluster = Cluster::start(&[&[1], &[2], &[3], &[4]]).await;
    cluster.shard(POINTS, key).await;
    cluster
}

#[tokio::test(start_paused = true)]
async fn rising_ids_split_even_out_and_then_rest() {
    let cluster = sharded(rawdoc! { "_id": 1 }).await;
    cluster.is_compliant(Some(false)).await;
    cluster.insert(POINTS, 0..20_000).await;
    sleep(Duration::from_secs(1)).await;
    let routes = cluster.routes(POINTS).await;
    assert_eq!(routes.chunks.shards().len(), 1);
    assert!(routes.chunks.chunk_count() as u64 >= 2_000_000 / CHUNK_BYTES);
    assert!(!cluster.is_compliant(Some(true)).await);
    sleep(Duration::from_secs(3)).await;
    cluster.assert_even(&[1, 2, 3], 20_000).await;
    cluster.insert(POINTS, 20_000..20_001).await;
    assert!(cluster.is_compliant(None).await);
    let version = cluster.routes(POINTS).await.version;
    sleep(Duration::from_secs(60)).await;
    assert_eq!(cluster.routes(POINTS).await.version, version);
}

#[tokio::test(start_paused = true)]
async fn a_hashed_collection_splits_but_never_moves() {
    let cluster = sharded(rawdoc! { "_id": "hashed" }).await;
    let before = cluster.routes(POINTS).await;
    cluster.insert(POINTS, 0..60_000).await;
    sleep(Duration::from_secs(10)).await;
    let after = cluster.routes(POINTS).await;
    assert!(after.chunks.chunk_count() as u64 >= 6_000_000 / CHUNK_BYTES);
    assert!((1..4).all(|shard| after.shard_version(shard) == before.shard_version(shard)));
    cluster.assert_even(&[1, 2, 3], 60_000).await;
}

#[tokio::test(start_paused = true)]
async fn a_shard_that_is_down_holds_up_no_other() {
    let cluster = sharded(rawdoc! { "_id": 1 }).await;
    cluster.crash(4);
    cluster.insert(POINTS, 0..20_000).await;
    sleep(Duration::from_secs(10)).await;
    cluster.assert_even(&[1, 2], 20_000).await;
}

#[tokio::test(start_paused = true)]
async fn a_shard_that_is_short_of_disk_is_sent_nothing_until_it_has_room() {
    let cluster = sharded(rawdoc! { "_id": 1 }).await;
    cluster.set_short(4, true).await;
    cluster.insert(POINTS, 0..20_000).await;
    sleep(Duration::from_secs(10)).await;
    cluster.assert_even(&[1, 2], 20_000).await;
    let find = chunk_selector::Kind::Find(rawdoc! { "_id": 0 }.into_bytes().into());
    let moved =
        MoveChunk { namespace: POINTS.into(), chunk: Some(ChunkSelector { kind: Some(find) }), to: "shard3".into() };
    assert_eq!(cluster.try_ask(Kind::MoveChunk(moved)).await, Err(Code::OutOfDiskSpace));
    cluster.set_short(4, false).await;
    sleep(Duration::from_secs(10)).await;
    cluster.assert_even(&[1, 2, 3], 20_000).await;
}

#[tokio::test(start_paused = true)]
async fn surveys_follow_what_is_written_or_moved_and_not_the_number_of_chunks() {
    for key in [rawdoc! { "_id": 1 }, rawdoc! { "_id": "hashed" }] {
        let cluster = sharded(key).await;
        cluster.ask(Kind::SetChunkSize(SetChunkSize { namespace: POINTS.into(), chunk_bytes_max: 1024 })).await;
        cluster.insert(POINTS, 0..60_000).await;
        let load = cluster.tally_after(10).await;
        let chunks = cluster.routes(POINTS).await.chunks.chunk_count();
        assert!(chunks >= 9000 && load.largest_survey <= PAGE_CHUNKS_MAX + 1, "{chunks} {load:?}");
        assert!(load.surveyed_pieces < 3 * chunks, "{chunks} {load:?}");
        assert_eq!(cluster.tally_after(10).await, Tally::default());

        cluster.insert(POINTS, 60_000..60_050).await;
        assert!((1..=50).contains(&cluster.tally_after(10).await.surveyed_pieces));
        assert!(cluster.is_compliant(None).await);
        cluster.assert_even(&[1, 2, 3], 60_050).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_chunk_that_grows_slowly_among_many_is_split() {
    let cluster = sharded(rawdoc! { "_id": 1 }).await;
    cluster.insert(POINTS, 100_000..120_000).await;
    sleep(Duration::from_secs(10)).await;
    let before = cluster.routes(POINTS).await.chunks.chunk_count() as u64;
    for first in (0..600).step_by(10) {
        cluster.insert(POINTS, first..first + 10).await;
        sleep(Duration::from_millis(500)).await;
    }
    assert!(cluster.routes(POINTS).await.chunks.chunk_count() as u64 >= before + 60_000 / CHUNK_BYTES);
}

#[tokio::test(start_paused = true)]
async fn a_round_hears_only_of_the_collections_that_were_written_to() {
    let cluster = sharded(rawdoc! { "_id": 1 }).await;
    for number in 0..50 {
        cluster.shard(&format!("db.{number}"), rawdoc! { "_id": "hashed" }).await;
    }
    cluster.tally_after(5).await;
    cluster.insert(POINTS, 0..10).await;
    assert_eq!(cluster.tally_after(5).await, Tally { usages: 1, ..Tally::default() });
}

#[tokio::test(start_paused = true)]
async fn the_status_shows_a_migration_while_it_runs_and_the_latest_that_ended() {
    let cluster = sharded(rawdoc! { "_id": 1 }).await;
    cluster.is_compliant(Some(false)).await;
    let move_to = |shard: usize| {
        let find = chunk_selector::Kind::Find(rawdoc! { "_id": 0 }.into_bytes().into());
        let chunk = Some(ChunkSelector { kind: Some(find) });
        cluster.try_ask(Kind::MoveChunk(MoveChunk { namespace: POINTS.into(), chunk, to: format!("shard{shard}") }))
    };
    move_to(1).await.unwrap();
    let before = cluster.status().await.migrations_committed;
    for turn in 1..=70 {
        move_to(turn % 2 + 1).await.unwrap();
    }
    let status = cluster.status().await;
    assert_eq!((status.migrations.len(), status.migrations_committed, status.migrations_aborted), (64, before + 70, 0));
    let last = &status.migrations[0];
    assert_eq!((&*last.namespace, &*last.donor, &*last.recipient), (POINTS, "shard2", "shard1"));
    assert_eq!((last.id, last.chunks, last.phase()), (before + 70, 1, MigrationPhase::Committed));

    // With its recipient down, a migration lasts until the donor gives up.
    cluster.crash(4);
    let watch = async {
        let mut phases = Vec::new();
        while phases.last() != Some(&MigrationPhase::Aborted) {
            sleep(Duration::from_millis(100)).await;
            let status = cluster.status().await;
            phases.extend(status.migrations.iter().find(|it| it.id == last.id + 1).map(|it| it.phase()));
        }
        phases
    };
    let (_, phases) = tokio::join!(move_to(3), tokio::time::timeout(Duration::from_secs(600), watch));
    assert_eq!(phases.unwrap()[0], MigrationPhase::Moving);
    assert!(cluster.status().await.migrations_aborted > 0);
}
