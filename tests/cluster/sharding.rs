//! Where documents go, and which shards a query needs.

use bson::{doc, rawdoc};
use stipple_client::ShardKey;

use crate::harness::*;

#[tokio::test]
async fn chunks_split_and_spread_by_themselves() {
    let cluster = Cluster::start();
    let client = cluster.client().await;
    let shards = client.list_shards().await.unwrap();
    assert_eq!(shards.iter().map(|shard| shard.name.as_str()).collect::<Vec<_>>(), SHARDS);
    client.enable_sharding("spread").await.unwrap();
    client.stop_balancer().await.unwrap();
    assert_eq!(client.balancer_status().await.unwrap().mode, "off");

    // About 40 MB, so that a chunk more or less is a small part of a share.
    let documents: Vec<_> = (0..120_000).map(|id| doc! {"_id": id, "padding": "x".repeat(300)}).collect();
    let even = hashed(&client, "spread", &documents).await.stats().await.unwrap();
    assert_eq!(even.shards.len(), 3);
    assert!(even.shards.values().all(|share| share.documents.abs_diff(40_000) < 800), "{even:?}");

    let rising = client.collection("spread", "rising");
    rising.shard(&ShardKey::range(&["_id"])).await.unwrap();
    rising.driver().insert_many(&documents).await.unwrap();
    let shares = async || rising.stats().await.unwrap().shards.into_values();
    eventually("the chunk splits", async || shares().await.map(|share| share.chunks).sum::<u64>() >= 35).await;
    assert_eq!(shares().await.map(|share| share.documents).max(), Some(120_000), "the balancer is off");

    client.start_balancer().await.unwrap();
    eventually("the shares are within a tenth", async || {
        assert_eq!(count(&rising, doc! {}).await, 120_000);
        shares().await.filter(|share| share.documents.abs_diff(40_000) <= 4000).count() == 3
    })
    .await;
    assert!(find(&rising, doc! {}).await == documents);
}

/// Targeting shows from outside: with the other shards gone, only a query that stays off them can be answered.
#[tokio::test]
async fn with_a_role_per_process_a_query_on_the_shard_key_needs_only_its_shard() {
    let text = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../cluster/one-role-per-process.toml"));
    let text = text.unwrap();
    let mut cluster = Cluster::from_topology(&text);
    let points = ranged(&cluster.client().await, "targeting", "key", &[100]).await;
    points.driver().insert_many((0..200).map(|id| doc! {"_id": id, "key": id})).await.unwrap();
    let shares = points.stats().await.unwrap().shards;
    assert_eq!([shares["shard1"].documents, shares["shard2"].documents], [100, 100]);

    let members = stipple::topology::Topology::parse(&text).unwrap().first_members().unwrap();
    let second = members.groups.iter().find(|group| group.name == "shard2").unwrap();
    members.nodes.iter().filter(|node| second.nodes.contains(&node.id)).for_each(|node| cluster.kill(&node.name));

    assert_eq!(ids(&find(&points, doc! {"key": {"$in": [7, 99]}}).await), [7, 99]);
    assert_eq!(count(&points, doc! {"key": {"$gte": 50, "$lt": 100}}).await, 50);
    let updated = points.driver().update_many(doc! {"key": {"$lt": 10}}, doc! {"$set": {"seen": true}}).await;
    assert_eq!(updated.unwrap().modified_count, 10);
    let partial = points.driver().count_documents(doc! {}).max_time(std::time::Duration::from_millis(300)).await;
    assert_refused(partial, 50, "");
}

#[tokio::test]
async fn a_pipeline_can_read_one_shard() {
    let cluster = Cluster::shared();
    let points = ranged(&cluster.client().await, "one_shard", "_id", &[3]).await;
    points.driver().insert_many((0..5).map(|id| doc! {"_id": id})).await.unwrap();
    let mut wire = cluster.wire("n1");
    let mut on = |shard: &str, stage: bson::RawDocumentBuf| {
        let command =
            rawdoc! {"aggregate": "points", "pipeline": [stage], "cursor": {}, "shard": shard, "$db": "one_shard"};
        let reply = wire.succeed(command);
        let batch = reply.get_document("cursor").unwrap().get_array("firstBatch").unwrap();
        ids(batch.iter().map(|found| found.as_document().unwrap()))
    };
    let sorted = || rawdoc! {"$sort": {"_id": 1}};
    assert_eq!(SHARDS.map(|shard| on(shard, sorted())), [vec![0, 1, 2], vec![3, 4], vec![]]);
    assert_eq!(SHARDS.map(|shard| on(shard, rawdoc! {"$match": {"_id": 4}})), [vec![], vec![4], vec![]]);
    assert_eq!(SHARDS.map(|shard| on(shard, rawdoc! {"$group": {"_id": 7}})), [vec![7], vec![7], vec![]]);

    // The move goes through another router, so this one's routes say that the third shard has nothing.
    cluster
        .wire("n2")
        .succeed(rawdoc! {"moveChunk": "one_shard.points", "find": {"_id": 3}, "to": SHARDS[2], "$db": "admin"});
    assert_eq!((on(SHARDS[2], sorted()), on(SHARDS[1], sorted())), (vec![3, 4], vec![]));

    wire.succeed(rawdoc! {"create": "view", "viewOn": "points", "pipeline": [], "$db": "one_shard"});
    let refusals = [
        ("points", "nowhere", sorted(), 70, "nowhere"),
        ("view", SHARDS[0], sorted(), 166, "is a view"),
        ("points", SHARDS[0], rawdoc! {"$unionWith": "points"}, 72, "'shard' needs"),
        ("points", SHARDS[0], rawdoc! {"$out": "copy"}, 72, "'shard' needs"),
    ];
    for (name, shard, stage, code, cause) in refusals {
        let command =
            rawdoc! {"aggregate": name, "pipeline": [stage], "cursor": {}, "shard": shard, "$db": "one_shard"};
        assert_refused(wire.outcome(&message(command.as_bytes(), &[])), code, cause);
    }
}
