//! Everyday reads, writes and schema changes through the Rust driver, over three shards.

use bson::{Document, doc, rawdoc};
use futures_util::TryStreamExt;
use mongodb::IndexModel;
use mongodb::options::ReturnDocument;

use crate::harness::*;

fn numbered(count: i32) -> Vec<Document> {
    (0..count)
        .map(|id| doc! {"_id": id, "group": id % 7, "rank": id * 37 % count, "inner": {"even": id % 2 == 0}})
        .collect()
}

#[tokio::test]
async fn find_filters_sorts_skips_limits_and_projects() {
    let cluster = Cluster::shared();
    let documents = numbered(500);
    let points = hashed(&cluster.client().await, "find", &documents).await;
    assert_eq!(find(&points, doc! {}).await, documents);

    let filter = doc! {"group": {"$in": [1, 4]}, "inner.even": true, "rank": {"$gte": 20}};
    let matching = (0..500).filter(|id| [1, 4].contains(&(id % 7)) && id % 2 == 0);
    let mut ranks: Vec<i32> = matching.map(|id| id * 37 % 500).filter(|&rank| rank >= 20).collect();
    ranks.sort_by_key(|&rank| -rank);
    assert_eq!(count(&points, filter.clone()).await, ranks.len() as u64);
    let query = points.driver().find(filter).sort(doc! {"rank": -1}).skip(5).limit(30).batch_size(7);
    let found: Vec<_> = query.projection(doc! {"rank": 1, "_id": 0}).await.unwrap().try_collect().await.unwrap();
    assert_eq!(found, ranks[5..35].iter().map(|rank| doc! {"rank": rank}).collect::<Vec<_>>());

    assert_eq!(points.driver().estimated_document_count().await.unwrap(), 500);
    let groups = points.driver().distinct("group", doc! {"_id": {"$lt": 100}}).await.unwrap();
    let mut groups: Vec<_> = groups.iter().map(|group| group.as_i32().unwrap()).collect();
    groups.sort();
    assert_eq!(groups, [0, 1, 2, 3, 4, 5, 6]);
}

#[tokio::test]
async fn updates_and_deletes_change_what_they_name() {
    let cluster = Cluster::shared();
    let documents: Vec<_> = (0..30).map(|id| doc! {"_id": id, "odd": id % 2 == 1, "n": id}).collect();
    let points = hashed(&cluster.client().await, "writes", &documents).await;
    let driver = points.driver();

    let changed =
        driver.update_many(doc! {"odd": true}, doc! {"$inc": {"n": 100}, "$unset": {"odd": ""}}).await.unwrap();
    assert_eq!((changed.matched_count, changed.modified_count), (15, 15));
    let unchanged = driver.update_one(doc! {"_id": 2}, doc! {"$set": {"n": 2}}).await.unwrap();
    assert_eq!((unchanged.matched_count, unchanged.modified_count), (1, 0));
    driver.update_one(doc! {"odd": false}, doc! {"$set": {"picked": true}}).await.unwrap();
    assert_eq!(count(&points, doc! {"picked": true}).await, 1);
    driver.replace_one(doc! {"_id": 3}, doc! {"fresh": 1}).await.unwrap();
    let upsert = driver.update_one(doc! {"_id": 50}, doc! {"$set": {"a.b": 1}}).upsert(true).await.unwrap();
    assert_eq!(upsert.upserted_id, Some(50.into()));

    let greatest = driver.find_one_and_update(doc! {}, doc! {"$inc": {"n": 1}}).sort(doc! {"n": -1});
    assert_eq!(greatest.return_document(ReturnDocument::After).await.unwrap(), Some(doc! {"_id": 29, "n": 130}));
    assert_eq!(driver.find_one_and_delete(doc! {"n": 105}).await.unwrap(), Some(doc! {"_id": 5, "n": 105}));
    assert_eq!(driver.delete_one(doc! {"odd": false}).await.unwrap().deleted_count, 1);
    assert_eq!(driver.delete_many(doc! {"odd": false}).await.unwrap().deleted_count, 14);
    assert_eq!(driver.delete_many(doc! {"n": {"$gt": 105, "$lt": 130}}).await.unwrap().deleted_count, 11);
    let left = [
        doc! {"_id": 1, "n": 101},
        doc! {"_id": 3, "fresh": 1},
        doc! {"_id": 29, "n": 130},
        doc! {"_id": 50, "a": {"b": 1}},
    ];
    assert_eq!(find(&points, doc! {}).await, left);
}

#[tokio::test]
async fn an_ordered_insert_stops_at_its_first_error_and_an_unordered_one_goes_on() {
    let cluster = Cluster::shared();
    let points = hashed(&cluster.client().await, "ordered", &[doc! {"_id": 20}]).await;
    let documents: Vec<_> = (0..40).map(|id| doc! {"_id": id}).collect();
    points.driver().insert_many(&documents).await.unwrap_err();
    assert_eq!(find(&points, doc! {}).await, documents[..=20]);
    points.driver().insert_many(&documents).ordered(false).await.unwrap_err();
    assert_eq!(find(&points, doc! {}).await, documents);
}

#[tokio::test]
async fn pipelines_agree_with_a_plain_loop() {
    let cluster = Cluster::shared();
    let points = hashed(&cluster.client().await, "pipelines", &numbered(3000)).await;
    let pipeline = [
        doc! {"$match": {"_id": {"$gte": 100}}},
        doc! {"$project": {"group": 1, "twice": {"$multiply": ["$rank", 2]}}},
        doc! {"$group": {"_id": "$group", "n": {"$sum": 1}, "top": {"$max": "$twice"}, "mean": {"$avg": "$twice"}}},
        doc! {"$sort": {"_id": -1}},
        doc! {"$skip": 1},
        doc! {"$limit": 4},
    ];
    let expected = [5, 4, 3, 2].map(|group| {
        let twice: Vec<i32> = (100..3000).filter(|id| id % 7 == group).map(|id| id * 37 % 3000 * 2).collect();
        let mean = f64::from(twice.iter().sum::<i32>()) / twice.len() as f64;
        doc! {"_id": group, "n": twice.len() as i32, "top": twice.iter().max(), "mean": mean}
    });
    assert_eq!(aggregate(&points, pipeline).await, expected);
    assert_eq!(aggregate(&points, [doc! {"$match": {"group": 0}}, doc! {"$count": "n"}]).await, [doc! {"n": 429}]);
}

#[tokio::test]
async fn a_cursor_keeps_its_view_until_it_is_killed() {
    let cluster = Cluster::shared();
    let documents = numbered(2000);
    let points = hashed(&cluster.client().await, "cursors", &documents).await;

    let mut wire = cluster.wire("n2");
    let opened = wire.succeed(rawdoc! {"find": "points", "batchSize": 3, "$db": "cursors"});
    let id = opened.get_document("cursor").unwrap().get_i64("id").unwrap();
    let more = rawdoc! {"getMore": id, "collection": "points", "batchSize": 4, "$db": "cursors"};
    assert_eq!(wire.succeed(more.clone()).get_document("cursor").unwrap().get_array("nextBatch").unwrap().len(), 4);
    let session = bson::Binary { subtype: bson::spec::BinarySubtype::Uuid, bytes: vec![7; 16] };
    let foreign = rawdoc! {"getMore": id, "collection": "points", "lsid": {"id": session}, "$db": "cursors"};
    assert_refused(wire.outcome(&message(foreign.as_bytes(), &[])), 50736, "session");
    let killed = wire.succeed(rawdoc! {"killCursors": "points", "cursors": [id], "$db": "cursors"});
    assert_eq!(killed.get_array("cursorsKilled").unwrap(), &[id.into()]);
    assert_refused(wire.outcome(&message(more.as_bytes(), &[])), 43, "cursor");

    let cursor = points.driver().find(doc! {}).sort(doc! {"_id": 1}).batch_size(50).await.unwrap();
    points.driver().delete_many(doc! {}).await.unwrap();
    assert_eq!(cursor.try_collect::<Vec<_>>().await.unwrap(), documents);
}

#[tokio::test]
async fn every_shard_and_batch_sees_one_time_and_one_value_of_a_variable() {
    let cluster = Cluster::shared();
    let points = hashed(&cluster.client().await, "variables", &numbered(300)).await;
    let projection = doc! {"now": "$$NOW", "drawn": "$$drawn", "own": {"$rand": {}}};
    let find = points.driver().find(doc! {}).projection(projection).let_vars(doc! {"drawn": {"$rand": {}}});
    let found: Vec<_> = find.batch_size(7).no_cursor_timeout(true).await.unwrap().try_collect().await.unwrap();
    let distinct = |name: &str| {
        std::collections::BTreeSet::from_iter(found.iter().map(|it| it.get(name).unwrap().to_string())).len()
    };
    assert_eq!(["now", "drawn", "own"].map(distinct), [1, 1, 300]);
}

#[tokio::test]
async fn collections_and_indexes_are_created_listed_and_dropped() {
    let cluster = Cluster::shared();
    let client = cluster.client().await;
    let database = client.driver().database("schema");
    let points = hashed(&client, "schema", &numbered(100)).await;
    database.create_collection("empty").await.unwrap();
    let mut names = database.list_collection_names().await.unwrap();
    names.sort();
    assert_eq!(names, ["empty", "points"]);

    let has_index = async || points.driver().list_index_names().await.unwrap().contains(&"group_1_rank_-1".to_owned());
    points.driver().create_index(IndexModel::builder().keys(doc! {"group": 1, "rank": -1}).build()).await.unwrap();
    assert!(has_index().await);
    assert_eq!(ids(&find(&points, doc! {"group": 3, "rank": 70}).await), [10]);
    points.driver().drop_index("group_1_rank_-1").await.unwrap();
    assert!(!has_index().await);

    let stats = points.stats().await.unwrap();
    let bytes: usize = numbered(100).iter().map(|document| document.to_vec().unwrap().len()).sum();
    assert_eq!((stats.sharded, stats.documents, stats.document_bytes), (true, 100, bytes as u64));

    // Every router has seen the old collection, and none may answer from it.
    let counted = |node| number(&cluster.wire(node).succeed(rawdoc! {"count": "points", "$db": "schema"})["n"]);
    assert_eq!(NODES.map(counted), [100.0; 3]);
    points.driver().drop().await.unwrap();
    points.driver().insert_one(doc! {"_id": 1}).await.unwrap();
    assert_eq!(NODES.map(counted), [1.0; 3]);
    database.drop().await.unwrap();
    assert!(database.list_collection_names().await.unwrap().is_empty());
}
