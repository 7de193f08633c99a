//! Pipelines that join and write across three shards.

use bson::{Document, doc};
use futures_util::TryStreamExt;

use crate::harness::*;

fn numbered(count: i32) -> Vec<Document> {
    (0..count).map(|id| doc! {"_id": id, "owner": id % 100}).collect()
}

#[tokio::test]
async fn a_join_of_sharded_collections_is_read_in_batches() {
    let cluster = Cluster::shared();
    let points = hashed(&cluster.client().await, "joined", &numbered(3000)).await;
    let join = doc! {"$lookup": {"from": "points", "localField": "_id", "foreignField": "owner", "as": "owned"}};
    let pipeline = [doc! {"$sort": {"_id": 1}}, join, doc! {"$unwind": "$owned"}];
    let pairs: Vec<Document> =
        points.driver().aggregate(pipeline).batch_size(70).await.unwrap().try_collect().await.unwrap();
    assert_eq!(ids(&pairs), Vec::from_iter((0..3000).map(|at| at / 30)));
    let mut owned = ids(pairs.iter().map(|pair| pair.get_document("owned").unwrap()));
    assert!(owned.iter().zip(ids(&pairs)).all(|(owned, owner)| owned % 100 == owner));
    owned.sort_unstable();
    assert_eq!(owned, Vec::from_iter(0..3000));
}

#[tokio::test]
async fn only_a_result_is_held_to_the_size_of_a_document() {
    let cluster = Cluster::shared();
    let large = Vec::from_iter((0..20).map(|id| doc! {"_id": id, "text": "x".repeat(1 << 20)}));
    let points = hashed(&cluster.client().await, "gathered", &large).await;
    let all = [doc! {"$limit": 1}, doc! {"$lookup": {"from": "points", "pipeline": [], "as": "all"}}];
    assert_refused(points.driver().aggregate(all.clone()).await, 10334, "larger");
    let counted = aggregate(&points, all.into_iter().chain([doc! {"$unwind": "$all"}, doc! {"$count": "n"}])).await;
    assert_eq!(counted, [doc! {"n": 20}]);

    // Each shard's part of the group outgrows a document too.
    let group = doc! {"$group": {"_id": 0, "all": {"$push": {"a": "$text", "b": "$text", "c": "$text"}}}};
    assert_refused(points.driver().aggregate([group.clone()]).await, 10334, "larger");
    assert_refused(points.driver().aggregate([group.clone(), doc! {"$out": "copy"}]).await, 10334, "16777216");
    let counted = aggregate(&points, [group, doc! {"$project": {"_id": 0, "n": {"$size": "$all"}}}]).await;
    assert_eq!(counted, [doc! {"n": 20}]);
}

#[tokio::test]
async fn out_replaces_its_target_whole_or_not_at_all_and_keeps_its_rules() {
    let cluster = Cluster::shared();
    let client = cluster.client().await;
    let (points, target) = (hashed(&client, "outcomes", &numbered(500)).await, client.collection("outcomes", "target"));
    let database = client.driver().database("outcomes");
    database.run_command(doc! {"create": "target", "validator": {"owner": {"$gte": 0}}}).await.unwrap();
    let index = doc! {"key": {"owner": 1}, "name": "owner", "unique": true};
    database.run_command(doc! {"createIndexes": "target", "indexes": [index]}).await.unwrap();
    let out = doc! {"$out": "target"};
    assert!(aggregate(&points, [doc! {"$match": {"_id": {"$lt": 100}}}, out.clone()]).await.is_empty());

    assert_refused(points.driver().aggregate([out.clone()]).await, 11000, "duplicate");
    let invalid = [doc! {"$limit": 1}, doc! {"$set": {"owner": -1}}, out];
    assert_refused(points.driver().aggregate(invalid.clone()).await, 121, "validation");
    assert_eq!(find(&target, doc! {}).await, numbered(100));
    points.driver().aggregate(invalid).bypass_document_validation(true).await.unwrap();
    assert_eq!(count(&target, doc! {}).await, 1);
    assert_refused(target.driver().aggregate([doc! {"$out": "points"}]).await, 20, "sharded");
}

#[tokio::test]
async fn merge_matches_on_the_shard_key_and_never_reads_its_own_writes() {
    let cluster = Cluster::shared();
    let points = ranged(&cluster.client().await, "merged", "owner", &[30, 60]).await;
    points.driver().insert_many(numbered(1000)).await.unwrap();
    let moved = doc! {"$set": {"_id": {"$add": ["$_id", 500]}, "times": 1}};
    let again = doc! {"into": "points", "whenMatched": [{"$set": {"times": {"$add": ["$$new.times", 1]}}}]};
    aggregate(&points, [moved, doc! {"$merge": again}]).await;
    let expected = (0..1500).map(|id| match id / 500 {
        0 => doc! {"_id": id, "owner": id % 100},
        part => doc! {"_id": id, "owner": id % 100, "times": 3 - part},
    });
    assert_eq!(find(&points, doc! {}).await, Vec::from_iter(expected));
    let by_id = doc! {"$merge": {"into": "points", "on": "_id"}};
    assert_refused(points.driver().aggregate([by_id]).await, 51183, "unique index");
}

#[tokio::test]
async fn a_view_has_no_indexes_to_report() {
    let cluster = Cluster::shared();
    let client = cluster.client().await;
    client.driver().database("viewed").run_command(doc! {"create": "view", "viewOn": "points"}).await.unwrap();
    let view = client.collection("viewed", "view");
    assert_refused(view.driver().aggregate([doc! {"$indexStats": {}}]).await, 166, "view");
}

#[tokio::test]
async fn every_shard_has_one_current_date() {
    let cluster = Cluster::shared();
    let points = hashed(&cluster.client().await, "dated", &numbered(100)).await;
    let age = doc! {"$project": {"age": {"$subtract": ["$$NOW", {"$currentDate": {}}]}}};
    assert_eq!(aggregate(&points, [age, doc! {"$sortByCount": "$age"}]).await, [doc! {"_id": 0i64, "count": 100}]);
    assert_refused(
        points.driver().aggregate([doc! {"$set": {"at": {"$currentDate": [1]}}}]).await,
        9428201,
        "arguments",
    );
}
