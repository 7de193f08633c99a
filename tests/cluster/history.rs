//! Reads of the past, checked against what the collection held then.

use bson::{DateTime, Document, Timestamp, doc};
use mongodb::options::ReadPreference;
use stipple_client::{Client, Collection};

use crate::change_streams::churn;
use crate::harness::*;

/// Writes a new document, and returns the time of that.
async fn stamp(client: &Client, collection: &Collection, id: i32) -> Timestamp {
    let database = client.driver().database(&collection.driver().namespace().db);
    let reply = database.run_command(doc! {"insert": "points", "documents": [{"_id": id}]}).await.unwrap();
    reply.get_timestamp("operationTime").unwrap()
}

async fn as_of(collection: &Collection, time: Timestamp) -> Vec<Document> {
    aggregate(collection, [doc! {"$asOf": time}, doc! {"$sort": {"_id": 1}}]).await
}

#[tokio::test]
async fn every_past_moment_reads_as_it_was_while_chunks_move_to_and_fro() {
    let cluster = Cluster::shared();
    let client = cluster.client().await;
    let (database, points) = (client.driver().database("past"), ranged(&client, "past", "_id", &[100, 200]).await);
    let unkept = stamp(&client, &points, -1).await;
    assert_refused(points.driver().aggregate([doc! {"$asOf": unkept}]).await, 239, "keeps no history");
    database.run_command(doc! {"collMod": "points", "historySeconds": 3600}).await.unwrap();
    assert_refused(points.driver().aggregate([doc! {"$asOf": unkept}]).await, 239, "begins");
    assert_refused(points.driver().aggregate([doc! {"$asOf": DateTime::MAX}]).await, 72, "future");

    let (random, mut moments) = (&mut fastrand::Rng::with_seed(2), Vec::new());
    for step in 0..9 {
        let batch = (0..1500).map(|at| doc! {"_id": 10_000 * (step + 1) + at, "text": "a whole segment"});
        points.driver().insert_many(batch.take(if step % 4 == 1 { 1500 } else { 1 })).await.unwrap();
        let moved = points.move_chunk(doc! {"_id": step % 3 * 100}, SHARDS[(step % 3 + step / 3 + 1) as usize % 3]);
        tokio::join!(churn(&points, random, 25), moved).1.unwrap();
        moments.push((stamp(&client, &points, 1000 + step).await, find(&points, doc! {}).await));
    }
    points.driver().delete_many(doc! {}).await.unwrap();
    for (time, documents) in &moments {
        assert!(as_of(&points, *time).await == *documents);
    }

    let (time, documents) = &moments[4];
    let count = doc! {"count": "points", "readConcern": {"level": "snapshot", "atClusterTime": time}};
    assert_eq!(number(database.run_command(count).await.unwrap().get("n").unwrap()), documents.len() as f64);
    aggregate(&points, [doc! {"$asOf": time}, doc! {"$out": "undone"}]).await;
    assert!(find(&client.collection("past", "undone"), doc! {}).await == *documents);

    let busiest = documents.iter().max_by_key(|document| document.get_i32("visits").unwrap_or(0)).unwrap();
    let versions = aggregate(&points, [doc! {"$versions": {"_id": busiest.get("_id")}}]).await;
    let (befores, afters): (Vec<_>, Vec<_>) = versions
        .iter()
        .map(|it| (it.get_document("fullDocumentBeforeChange").ok(), it.get_document("fullDocument").ok()))
        .unzip();
    assert_eq!([&befores[..], &[None]].concat(), [&[None], &afters[..]].concat());
    assert!(afters.contains(&Some(busiest)));
}

#[tokio::test]
async fn history_is_shown_in_the_statistics_and_expires() {
    let cluster = Cluster::shared();
    let client = cluster.client().await;
    let (database, points) = (client.driver().database("expiring"), client.collection("expiring", "points"));
    database.run_command(doc! {"create": "points", "historySeconds": 3600}).await.unwrap();
    let (first, _) = (stamp(&client, &points, 1).await, stamp(&client, &points, 2).await);
    let kept = async || {
        let stats = database.run_command(doc! {"collStats": "points"}).await.unwrap();
        number(stats.get_document("history").unwrap().get("changes").unwrap())
    };
    assert_eq!((kept().await, as_of(&points, first).await), (2.0, vec![doc! {"_id": 1}]));

    database.run_command(doc! {"collMod": "points", "historySeconds": 1}).await.unwrap();
    eventually("the history has expired", async || kept().await == 0.0).await;
    assert_refused(points.driver().aggregate([doc! {"$asOf": first}]).await, 239, "begins");
}

#[tokio::test]
async fn a_past_that_nobody_has_seen_is_refused() {
    let cluster = Cluster::shared();
    let client = cluster.client().await;
    let (database, points) = (client.driver().database("unseen"), client.collection("unseen", "points"));
    database.run_command(doc! {"create": "points", "historySeconds": 3600}).await.unwrap();
    let time = stamp(&client, &points, 1).await;
    let misplaced = [doc! {"$match": {}}, doc! {"$asOf": time}];
    assert_refused(points.driver().aggregate(misplaced).await, 40602, "only as the first stage");
    let nested = [doc! {"$unionWith": {"coll": "points", "pipeline": [{"$asOf": time}]}}];
    assert_refused(points.driver().aggregate(nested).await, 40602, "a command's own pipeline");

    // The filling of a replacement is no part of its history, but what follows is.
    aggregate(&points, [doc! {"$out": "points"}]).await;
    assert_eq!(aggregate(&points, [doc! {"$versions": {"_id": 1}}]).await, []);
    let time = stamp(&client, &points, 2).await;
    points.driver().delete_many(doc! {}).await.unwrap();
    points.driver().drop().await.unwrap();
    for later in [doc! {"$count": "n"}, doc! {"$out": "copy"}] {
        assert_refused(points.driver().aggregate([doc! {"$asOf": time}, later]).await, 239, "does not exist");
    }
    let trashed = client.trash().await.unwrap().collections.into_iter().find(|it| it.ns == "unseen.points").unwrap();
    client.restore_from_trash(trashed.id, &trashed.ns).await.unwrap();
    assert_eq!(ids(&as_of(&points, time).await), [1, 2]);
}

#[tokio::test]
async fn any_replica_reads_a_time_after_its_last_entry() {
    let cluster = Cluster::shared();
    let client = cluster.client().await;
    let (database, points) = (client.driver().database("quiet"), hashed(&client, "quiet", &[doc! {"_id": 1}]).await);
    database.run_command(doc! {"collMod": "points", "historySeconds": 3600}).await.unwrap();
    let read = points.driver().aggregate([doc! {"$asOf": DateTime::now()}]);
    let mut found = read.selection_criteria(ReadPreference::Secondary { options: None }.into()).await.unwrap();
    assert!(found.advance().await.unwrap());
    assert_eq!(found.deserialize_current().unwrap(), doc! {"_id": 1});

    // A reader whose clock is ahead does not hide later writes from others.
    aggregate(&points, [doc! {"$asOf": DateTime::from_millis(DateTime::now().timestamp_millis() + 500)}]).await;
    points.driver().delete_many(doc! {}).await.unwrap();
    assert_eq!(aggregate(&points, [doc! {"$asOf": DateTime::now()}]).await, []);
}
