//! What shells and tools do to a cluster: rename, read the catalog, kill a request, and write to several collections.

use bson::{Document, doc, rawdoc};
use stipple_client::ShardKey;

use crate::harness::*;

#[tokio::test]
async fn a_router_that_knew_the_old_names_follows_a_rename() {
    let cluster = Cluster::shared();
    let client = cluster.client().await;
    hashed(&client, "renamed", &(0..60).map(|id| doc! {"_id": id}).collect::<Vec<_>>()).await;
    hashed(&client, "replaced", &[doc! {"_id": "old"}]).await;
    let mut other = cluster.wire("n2");
    let mut counts =
        || ["renamed", "replaced"].map(|name| number(&other.succeed(rawdoc! {"count": "points", "$db": name})["n"]));
    assert_eq!(counts(), [60.0, 1.0]);

    let rename =
        rawdoc! {"renameCollection": "renamed.points", "to": "replaced.points", "dropTarget": true, "$db": "admin"};
    cluster.wire("n1").succeed(rename);
    assert_eq!(counts(), [0.0, 60.0]);
    assert_eq!(client.collection("replaced", "points").stats().await.unwrap().shards.len(), 3);
}

#[tokio::test]
async fn the_bounds_in_config_chunks_name_their_chunks() {
    let cluster = Cluster::shared();
    let client = cluster.client().await;
    let admin = client.driver().database("admin");
    let document = |id: i32| doc! {"_id": id, "name": format!("n{id}"), "at": [f64::from(id) / 7.0, 1.5]};
    for (name, key) in [
        ("hashed", ShardKey::hashed("_id")),
        ("ranged", ShardKey::range(&["name", "_id"])),
        ("spatial", ShardKey::spatial("at")),
    ] {
        let collection = client.collection("bounds", name);
        collection.shard(&key).await.unwrap();
        collection.driver().insert_many((0..200).map(document)).await.unwrap();
        admin.run_command(doc! {"split": collection.namespace(), "find": document(5)}).await.unwrap();

        let listed = find(&client.collection("config", "collections"), doc! {"_id": collection.namespace()}).await;
        let chunks = async || find(&client.collection("config", "chunks"), doc! {"uuid": &listed[0]["uuid"]}).await;
        for chunk in chunks().await {
            let bounds = [&chunk["min"], &chunk["max"]].to_vec();
            admin
                .run_command(doc! {"moveChunk": collection.namespace(), "bounds": bounds, "to": "shard3"})
                .await
                .unwrap();
        }
        let moved = chunks().await;
        assert!(moved.len() > 1 && moved.iter().all(|chunk| chunk.get_str("shard").unwrap() == "shard3"), "{moved:?}");
    }
}

#[tokio::test]
async fn an_endless_request_is_found_and_killed() {
    let cluster = Cluster::shared();
    hashed(&cluster.client().await, "endless", &(0..30).map(|id| doc! {"_id": id}).collect::<Vec<_>>()).await;
    let (mut victim, mut killer) = (cluster.wire("n1"), cluster.wire("n1"));
    let job = rawdoc! {"mapReduce": "points", "map": "function () { for (;;); }", "reduce": "function () {}", "out": {"inline": 1}, "$db": "endless"};
    let outcome = std::thread::spawn(move || victim.outcome(&message(job.as_bytes(), &[])));
    eventually("it is listed", async || {
        let listed = killer.succeed(rawdoc! {"currentOp": 1, "ns": "endless.points", "$db": "admin"});
        let id = listed.get_array("inprog").unwrap().first().map(|found| number(&found.as_document().unwrap()["opid"]));
        id.map(|id| killer.succeed(rawdoc! {"killOp": 1, "op": id, "$db": "admin"})).is_some()
    })
    .await;
    assert_refused(outcome.join().unwrap(), 11601, "");
}

#[tokio::test]
async fn a_bulk_write_that_is_sent_again_applies_once() {
    let cluster = Cluster::shared();
    let points = hashed(&cluster.client().await, "bulk", &[]).await;
    let session = bson::Binary { subtype: bson::spec::BinarySubtype::Uuid, bytes: vec![9; 16] };
    let step = doc! {"update": 0, "filter": {"_id": 1}, "updateMods": {"$inc": {"n": 1}}};
    let ops = [doc! {"insert": 0, "document": {"_id": 1}}, step.clone(), doc! {"insert": 1, "document": {}}, step];
    let command = doc! {
        "bulkWrite": 1, "ops": ops.to_vec(), "nsInfo": [{"ns": "bulk.points"}, {"ns": "bulk.other"}], "errorsOnly": true,
        "lsid": {"id": session}, "txnNumber": 1i64, "$db": "admin",
    };
    let replies: [Document; 2] = ["n1", "n2"].map(|node| cluster.wire(node).succeed((&command).try_into().unwrap()));
    // Other tests' writes move the cluster's time on between the two.
    let is_timeless = |(name, _): &(String, _)| name != "operationTime" && name != "$clusterTime";
    let replies: [Document; 2] = replies.map(|reply| reply.into_iter().filter(is_timeless).collect());
    assert_eq!(replies[0], replies[1]);
    assert_eq!(["nErrors", "nInserted", "nModified"].map(|name| number(&replies[0][name])), [0.0, 2.0, 2.0]);
    assert_eq!(find(&points, doc! {}).await, [doc! {"_id": 1, "n": 2}]);
}

#[tokio::test]
async fn a_bulk_write_reports_all_that_it_writes() {
    let cluster = Cluster::shared();
    let points = hashed(&cluster.client().await, "reported", &[]).await;
    let mut wire = cluster.wire("n1");
    wire.succeed(rawdoc! {"create": "view", "viewOn": "points", "$db": "reported"});
    let bulk = |second: Document, other: &str| {
        let insert = |id: i32| doc! {"insert": 0, "document": {"_id": id}};
        let names = [doc! {"ns": "reported.points"}, doc! {"ns": format!("reported.{other}")}];
        let ops = vec![insert(1), second, insert(2)];
        let command = doc! {"bulkWrite": 1, "ops": ops, "nsInfo": names.to_vec(), "ordered": false, "$db": "admin"};
        bson::RawDocumentBuf::try_from(&command).unwrap()
    };
    for (second, other, code, cause) in [
        (doc! {"delete": 1, "filter": {}, "collation": {"locale": "fr"}}, "other", 238, "collation"),
        (doc! {"update": 1, "filter": {}, "updateMods": {}, "upsert": "yes"}, "other", 14, "upsert"),
        (doc! {"update": 1, "filter": {}, "updateMods": [{"$absent": 1}]}, "other", 40324, "$absent"),
        (doc! {"insert": 1, "document": {}}, "system.other", 73, "reserved"),
    ] {
        assert_refused(wire.outcome(&message(bulk(second, other).as_bytes(), &[])), code, cause);
        assert_eq!(count(&points, doc! {}).await, 0);
    }
    for second in [doc! {"insert": 1, "document": {}}, doc! {"delete": 1, "filter": {}}] {
        points.driver().delete_many(doc! {}).await.unwrap();
        let reply = wire.succeed(bulk(second, "view"));
        assert_eq!(["nErrors", "nInserted"].map(|name| number(&reply[name])), [1.0, 2.0]);
        let results = reply.get_document("cursor").unwrap().get_array("firstBatch").unwrap();
        assert_eq!(results[1].as_document().unwrap().get_i32("code").unwrap(), 166);
    }
}
