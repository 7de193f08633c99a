//! Change streams, checked against a plain map that their events are applied to.

use std::collections::BTreeMap;

use bson::{Document, Timestamp, doc};
use futures_util::TryStreamExt;
use mongodb::change_stream::ChangeStream;
use mongodb::change_stream::event::ResumeToken;
use mongodb::options::{FullDocumentBeforeChangeType, FullDocumentType};
use stipple_client::{Collection, Column, Columns};

use crate::harness::*;

/// A copy of a collection, which also checks that each event follows on from the last of its document.
struct Mirror {
    stream: ChangeStream<Document>,
    documents: BTreeMap<i32, Document>,
    time: Timestamp,
}

async fn watch(collection: &Collection, token: Option<ResumeToken>) -> mongodb::error::Result<ChangeStream<Document>> {
    let watch = collection.driver().watch().full_document(FullDocumentType::UpdateLookup).resume_after(token);
    Ok(watch.full_document_before_change(FullDocumentBeforeChangeType::Required).await?.with_type())
}

impl Mirror {
    async fn of(collection: &Collection) -> Mirror {
        let stream = watch(collection, None).await.unwrap();
        Mirror { stream, documents: BTreeMap::new(), time: Timestamp { time: 0, increment: 0 } }
    }

    async fn resume(&mut self, collection: &Collection) {
        self.stream = watch(collection, Some(self.stream.resume_token().unwrap())).await.unwrap();
    }

    /// Writes a document, and follows the stream up to it.
    async fn catch_up(&mut self, collection: &Collection, last: i32) {
        collection.driver().insert_one(doc! {"_id": last}).await.unwrap();
        while !self.documents.contains_key(&last) {
            let event = self.stream.try_next().await.unwrap().unwrap();
            let time = event.get_timestamp("clusterTime").unwrap();
            assert!(std::mem::replace(&mut self.time, time) <= time, "time went back at {event}");
            let id = event.get_document("documentKey").unwrap().get_i32("_id").unwrap();
            let before = self.documents.remove(&id);
            assert_eq!(before.as_ref(), event.get_document("fullDocumentBeforeChange").ok(), "{event}");
            self.documents.extend(event.get_document("fullDocument").ok().map(|after| (id, after.clone())));
        }
        assert!(self.documents.values().eq(&find(collection, doc! {}).await));
    }
}

/// Inserts, updates and deletes among 300 documents.
pub async fn churn(collection: &Collection, random: &mut fastrand::Rng, writes: usize) {
    let driver = collection.driver();
    for _ in 0..writes {
        let id = random.i32(0..300);
        let (one, some) = (doc! {"_id": id}, doc! {"_id": {"$gte": id, "$lt": id + 120}});
        match random.u8(..8) {
            0 => drop(driver.delete_one(one).await.unwrap()),
            1 => drop(driver.replace_one(one, doc! {"text": "x".repeat(random.usize(..9))}).await.unwrap()),
            2 => drop(driver.update_many(some, doc! {"$inc": {"visits": 1}}).await.unwrap()),
            _ => drop(driver.update_one(one, doc! {"$push": {"seen": random.i32(..)}}).upsert(true).await.unwrap()),
        }
    }
}

#[tokio::test]
async fn a_stream_follows_writes_and_loads_through_migrations_failovers_and_new_shards() {
    let mut cluster = Cluster::start();
    let client = cluster.client().await;
    client.stop_balancer().await.unwrap();
    let mut points = ranged(&client, "follow", "_id", &[100, 200]).await;
    let (mut eager, mut late) = (Mirror::of(&points).await, Mirror::of(&points).await);
    let oldest = late.stream.resume_token();
    let random = &mut fastrand::Rng::with_seed(1);

    points.driver().insert_many((1000..4000).map(|id| doc! {"_id": id, "text": "a whole segment"})).await.unwrap();
    let columns = Columns::from_iter([("_id".to_owned(), Column::Int32((5000..25_000).collect()))]);
    points.load(futures_util::stream::iter(columns.batches().unwrap()), |_| {}).await.unwrap();
    for (step, node) in NODES.into_iter().enumerate() {
        let moved = points.move_chunk(doc! {"_id": 100 * step as i32}, SHARDS[(step + 1) % 3]);
        tokio::join!(churn(&points, random, 40), moved).1.unwrap();
        cluster.kill(node);
        // A driver does not repeat an `updateMany` that it sent to a router that has died, so a new one does the writing.
        points = cluster.client().await.collection("follow", "points");
        churn(&points, random, 10).await;
        cluster.start_node(node);
        eager.catch_up(&points, 100_000 + step as i32).await;
        eager.resume(&points).await;
    }
    cluster.run("add-shard", &["--no-wait"]).await;
    tokio::join!(churn(&points, random, 20), points.move_chunk(doc! {"_id": 0}, "shard4")).1.unwrap();
    churn(&points, random, 20).await;
    eager.catch_up(&points, 200_000).await;
    late.resume(&points).await;
    late.catch_up(&points, 200_001).await;

    // A stream that has all of a shard's events outlives the shard.
    eager.catch_up(&points, 200_002).await;
    cluster.run("remove-shard", &["shard4"]).await;
    churn(&points, random, 20).await;
    late.catch_up(&points, 300_000).await;
    eager.resume(&points).await;
    eager.catch_up(&points, 300_001).await;
    assert_refused(watch(&points, oldest).await, 286, "a shard was removed");
}

#[tokio::test]
async fn a_start_before_the_kept_changes_is_refused() {
    let cluster = Cluster::shared();
    let client = cluster.client().await;
    let (database, points) = (client.driver().database("lost"), client.collection("lost", "points"));
    let written = database.run_command(doc! {"insert": "points", "documents": [{"_id": -1}]}).await.unwrap();
    let too_early = points.driver().watch().start_at_operation_time(written.get_timestamp("operationTime").unwrap());
    assert_refused(too_early.await, 286, "before the first watch");
    let last_of_all = doc! {"$changeStream": {"resumeAfter": {"_data": format!("01{}0000000001", "FF".repeat(12))}}};
    assert_refused(points.driver().aggregate([last_of_all]).await, 260, "not one of Stipple's");

    let token = watch(&points, None).await.unwrap().resume_token();
    points.driver().insert_many((0..3000).map(|id| doc! {"_id": id, "noise": fastrand::i64(..)})).await.unwrap();
    watch(&points, token.clone()).await.unwrap();
    database.run_command(doc! {"collMod": "points", "historyBytes": 1000}).await.unwrap();
    eventually("the journal is trimmed", async || watch(&points, token.clone()).await.is_err()).await;
    assert_refused(watch(&points, token).await, 286, "have expired");
}

#[tokio::test]
async fn a_sharded_drop_is_one_event_after_every_write() {
    let cluster = Cluster::shared();
    let client = cluster.client().await;
    let database = client.driver().database("ending");
    let stream = database.watch().await.unwrap().with_type::<Document>();
    let points = hashed(&client, "ending", &Vec::from_iter((0..30).map(|id| doc! {"_id": id}))).await;
    aggregate(&points, [doc! {"$out": "copy"}]).await;
    database.run_command(doc! {"create": "view", "viewOn": "points"}).await.unwrap();
    points.driver().drop().await.unwrap();
    database.drop().await.unwrap();
    let events: Vec<Document> = stream.try_collect().await.unwrap();
    let operations: Vec<_> = events.iter().map(|event| event.get_str("operationType").unwrap()).collect();
    assert_eq!(operations, [&["insert"; 30][..], &["rename", "drop", "drop", "dropDatabase", "invalidate"]].concat());
}
