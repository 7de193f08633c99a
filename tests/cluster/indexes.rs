//! Unique indexes, hints, `explain` and validators, where the router and several shards have a part.

use bson::{Bson, Document, doc};
use futures_util::TryStreamExt;
use stipple_client::{Client, Collection};

use crate::harness::*;

async fn run(client: &Client, database: &str, command: Document) -> mongodb::error::Result<Document> {
    client.driver().database(database).run_command(command).await
}

fn creating(mut index: Document) -> Document {
    index.insert("name", "chosen");
    doc! {"createIndexes": "points", "indexes": [index]}
}

async fn index_names(collection: &Collection) -> Vec<String> {
    collection.driver().list_index_names().await.unwrap()
}

#[tokio::test]
async fn a_unique_index_is_kept_only_where_shards_can_enforce_it() {
    let cluster = Cluster::shared();
    let client = cluster.client().await;
    let points = ranged(&client, "unique", "site", &[1, 2]).await;
    let point = |id: i32, site: i32, tags: Bson| doc! {"_id": id, "site": site, "tags": tags};
    let stored = [point(0, 0, "a".into()), point(1, 2, "a".into()), point(2, 2, vec!["b", "a"].into())];
    points.driver().insert_many(stored).await.unwrap();
    let create = async |key| run(&client, "unique", creating(doc! {"key": key, "unique": true})).await;
    assert_refused(create(doc! {"tags": 1}).await, 67, "site");
    assert_refused(
        create(doc! {"site": 1, "tags": 1}).await,
        11000,
        r#"index: chosen dup key: { site: 2, tags: "a" }"#,
    );
    // The shards that had accepted it have let it go.
    points.driver().insert_one(point(3, 0, "a".into())).await.unwrap();
    assert_eq!(index_names(&points).await, ["_id_"]);

    points.driver().delete_many(doc! {"_id": {"$in": [1, 3]}}).await.unwrap();
    create(doc! {"site": 1, "tags": 1}).await.unwrap();
    points.move_chunk(doc! {"site": 2}, SHARDS[0]).await.unwrap();
    let batch = [point(4, 1, "b".into()), point(5, 2, "b".into()), point(6, 1, "c".into())];
    let reply = run(&client, "unique", doc! {"insert": "points", "documents": batch.to_vec()}).await.unwrap();
    let error = reply.get_array("writeErrors").unwrap()[0].as_document().unwrap();
    assert_eq!(error.get_document("keyValue").unwrap(), &doc! {"site": 2, "tags": "b"});
    points.driver().insert_one(point(7, 1, "z".into())).await.unwrap();
    assert_refused(points.driver().update_many(doc! {"site": 1}, doc! {"$set": {"tags": "y"}}).await, 11000, "chosen");
    assert_eq!(ids(&find(&points, doc! {"tags": {"$ne": "y"}}).await), [0, 2, 7]);

    run(&client, "unique_whole", creating(doc! {"key": {"email": 1}, "unique": true})).await.unwrap();
    let shard = |name: &str, key| run(&client, "admin", doc! {"shardCollection": name, "key": key, "unique": true});
    assert_refused(shard("unique_whole.points", doc! {"site": 1}).await, 72, "chosen");
    assert_refused(shard("unique_whole.other", doc! {"site": "hashed"}).await, 72, "hashed");
    shard("unique_whole.other", doc! {"site": 1}).await.unwrap();
    let other = client.collection("unique_whole", "other");
    other.driver().insert_one(doc! {"site": 1}).await.unwrap();
    assert_refused(other.driver().insert_one(doc! {"site": 1.0}).await, 11000, "site_1");
}

/// The names of the first shard's stages, from the last, and the statistics of all.
async fn explain(client: &Client, command: Document) -> (Vec<String>, Document) {
    let reply = run(client, "explained", doc! {"explain": command}).await.unwrap();
    let plan = reply.get_document("queryPlanner").unwrap().get_document("winningPlan").unwrap();
    let first = plan.get_array("shards").unwrap()[0].as_document().unwrap().get_document("winningPlan").ok();
    let stages = std::iter::successors(first, |stage| stage.get_document("inputStage").ok());
    let names = stages.map(|stage| stage.get_str("stage").unwrap().to_owned()).collect();
    (names, reply.get_document("executionStats").unwrap().clone())
}

#[tokio::test]
async fn explain_tells_what_a_hint_and_a_hidden_index_change() {
    let cluster = Cluster::shared();
    let client = cluster.client().await;
    let point = |id: i32| {
        if id % 100 == 0 {
            doc! {"_id": id, "n": id}
        } else {
            doc! {"_id": id, "n": id, "tags": [id % 500, -1]}
        }
    };
    let points = hashed(&client, "explained", &Vec::from_iter((0..30_000).map(point))).await;
    run(&client, "explained", creating(doc! {"key": {"tags": 1}, "sparse": true})).await.unwrap();
    run(&client, "admin", doc! {"fsync": 1}).await.unwrap();
    let counted = |statistics: &Document, name| statistics.get_i32(name).unwrap();

    let by_tag = doc! {"find": "points", "filter": {"tags": 7}};
    let (stages, statistics) = explain(&client, by_tag.clone()).await;
    assert_eq!(stages, ["FETCH", "IXSCAN"]);
    assert_eq!(["nReturned", "totalKeysExamined", "totalDocsExamined"].map(|name| counted(&statistics, name)), [60; 3]);
    let (stages, statistics) =
        explain(&client, doc! {"find": "points", "filter": {"n": {"$lt": 50}}, "sort": {"n": -1}, "limit": 5}).await;
    assert_eq!(
        (stages, counted(&statistics, "nReturned")),
        (vec!["LIMIT".into(), "SORT".into(), "COLLSCAN".into()], 5)
    );
    assert!(counted(&statistics, "blocksSkipped") > 3 * counted(&statistics, "blocksRead"), "{statistics}");
    let (stages, _) = explain(&client, doc! {"delete": "points", "deletes": [{"q": {"tags": 7}, "limit": 0}]}).await;
    assert_eq!(
        (stages, count(&points, doc! {}).await),
        (vec!["DELETE".into(), "FETCH".into(), "IXSCAN".into()], 30_000)
    );
    assert_eq!(
        explain(&client, doc! {"find": "points", "filter": {"tags": 7}, "hint": {"$natural": 1}}).await.0,
        ["COLLSCAN"]
    );

    let hinted =
        |multi| doc! {"q": {"n": {"$in": [100, 101]}}, "u": {"$inc": {"seen": 1}}, "multi": multi, "hint": "chosen"};
    run(&client, "explained", doc! {"update": "points", "updates": [hinted(true), hinted(false)]}).await.unwrap();
    let seen = find(&points, doc! {"seen": {"$exists": true}}).await;
    assert_eq!((ids(&seen), seen[0].get_i32("seen").unwrap()), (vec![101], 2));

    let no_lifetime = doc! {"collMod": "points", "index": {"name": "chosen", "expireAfterSeconds": f64::NAN}};
    assert_refused(run(&client, "explained", no_lifetime).await, 14, "expireAfterSeconds");
    run(&client, "explained", doc! {"collMod": "points", "index": {"name": "chosen", "hidden": true}}).await.unwrap();
    assert_eq!(explain(&client, by_tag).await.0, ["COLLSCAN"]);
    assert_refused(run(&client, "explained", doc! {"count": "points", "hint": "chosen"}).await, 2, "chosen");
}

#[tokio::test]
async fn a_validator_follows_its_collection() {
    let cluster = Cluster::shared();
    let client = cluster.client().await;
    let validator = doc! {"n": {"$gte": 0}};
    run(&client, "valid", doc! {"create": "draft", "validator": &validator}).await.unwrap();
    run(&client, "admin", doc! {"renameCollection": "valid.draft", "to": "valid.points"}).await.unwrap();
    let points = ranged(&client, "valid", "site", &[1, 2]).await;
    for site in 0..3 {
        assert_refused(points.driver().insert_one(doc! {"site": site, "n": -1}).await, 121, "validation");
    }
    points.driver().insert_one(doc! {"site": 1, "n": -1}).bypass_document_validation(true).await.unwrap();
    assert_refused(points.driver().update_one(doc! {}, doc! {"$inc": {"n": -1}}).await, 121, "validation");
    points.driver().update_one(doc! {}, doc! {"$inc": {"n": -1}}).bypass_document_validation(true).await.unwrap();
    let listed: Vec<_> =
        client.driver().database("valid").list_collections().await.unwrap().try_collect().await.unwrap();
    assert_eq!(listed[0].options.validator, Some(validator));
}
