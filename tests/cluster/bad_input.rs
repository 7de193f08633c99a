//! A bad request gets MongoDB's code and its cause, changes nothing, and leaves the node serving.

use bson::spec::BinarySubtype;
use bson::{Binary, RawDocumentBuf, doc, rawdoc};
use stipple_client::GeoNear;

use crate::harness::*;

#[tokio::test]
async fn bad_commands_and_documents_are_refused() {
    let cluster = Cluster::shared();
    let client = cluster.client().await;
    let database = client.driver().database("bad");
    let points = ranged(&client, "bad", "key", &[]).await;
    points.create_2d_index("Loc", [-180.0, 180.0]).await.unwrap();
    let driver = points.driver();
    let good = doc! {"_id": 1, "key": 1, "Loc": [1.0, 2.0], "text": "a"};
    driver.insert_one(&good).await.unwrap();
    let update = async |change| driver.update_one(doc! {"key": 1}, change).await;

    assert_refused(database.run_command(doc! {"frobnicate": 1}).await, 59, "frobnicate");
    assert_refused(driver.find(doc! {"key": {"$frob": 1}}).await, 2, "$frob");
    assert_refused(driver.aggregate([doc! {"$frob": {}}]).await, 40324, "$frob");
    assert_refused(update(doc! {"$frob": {"a": 1}}).await, 9, "$frob");
    assert_refused(update(doc! {"$inc": {"text": 1}}).await, 14, "text");
    assert_refused(update(doc! {"$set": {"_id": 2}}).await, 66, "_id");
    assert_refused(update(doc! {"$set": {"key": 2}}).await, 66, "key");
    assert_refused(driver.insert_one(doc! {"key": [1, 2]}).await, 61, "array");
    assert_refused(driver.insert_one(&good).await, 11000, "duplicate");
    assert_refused(driver.insert_one(doc! {"key": 2, "Loc": [181.0, 0.0]}).await, 13027, "180");
    assert_refused(update(doc! {"$set": {"Loc": [0.0, -181.0]}}).await, 13027, "180");
    assert_refused(points.geo_near(&GeoNear::new([f64::NAN, 0.0], 1)).await, 2, "");
    let column = Binary { subtype: BinarySubtype::Generic, bytes: vec![0; 7] };
    let columns = doc! {"insertColumns": "points", "rows": 2, "template": {"_id": 0}, "columns": [column]};
    assert_refused(database.run_command(columns).await, 2, "column 0");
    assert_eq!(find(&points, doc! {}).await, [good]);
}

#[tokio::test]
async fn documents_past_the_limits_are_refused() {
    let cluster = Cluster::shared();
    let mut wire = cluster.wire("n1");
    let mut insert =
        |document: &[u8]| wire.outcome(&message(rawdoc! {"insert": "points", "$db": "limits"}.as_bytes(), document));
    // Built flat, as the depth of the last would overflow a recursive writer.
    let nested = |levels: usize| {
        let openings = (1..levels).rev().map(|inner| [&(5 + 8 * inner as i32).to_le_bytes()[..], b"\x03a\0"].concat());
        [openings.flatten().collect(), vec![5, 0, 0, 0], vec![0; levels]].concat()
    };
    insert(&nested(200)).unwrap();
    assert_refused(insert(&nested(201)), 15, "200");
    assert_refused(insert(&nested(500_000)), 15, "200");
    assert_refused(insert(rawdoc! {"_id": 1, "a": "x".repeat(16 << 20)}.as_bytes()), 10334, "16777216");

    let half = "x".repeat(9 << 20);
    insert(rawdoc! {"_id": 2, "a": half.as_str()}.as_bytes()).unwrap();
    let points = cluster.client().await.collection("limits", "points");
    assert_refused(points.driver().update_one(doc! {"_id": 2}, doc! {"$set": {"b": half}}).await, 10334, "16777216");
    assert_eq!(count(&points, doc! {}).await, 2);
}

#[test]
fn malformed_messages_are_answered_and_harm_nothing() {
    let cluster = Cluster::shared();
    let ping: RawDocumentBuf = rawdoc! {"ping": 1, "$db": "admin"};
    let with = |offset: usize, bytes: &[u8]| {
        let mut damaged = message(ping.as_bytes(), &[]);
        damaged[offset..offset + bytes.len()].copy_from_slice(bytes);
        cluster.wire("n1").outcome(&damaged)
    };
    assert_refused(with(0, &(-1i32).to_le_bytes()), 17, "length");
    assert_refused(with(0, &i32::MAX.to_le_bytes()), 17, "length");
    assert_refused(with(12, &2002i32.to_le_bytes()), 17, "2002");
    assert_refused(with(21, &9999i32.to_le_bytes()), 22, "length");
    assert_refused(with(25, &[0x42]), 22, "type");

    let pipeline = rawdoc! {
        "aggregate": "points",
        "pipeline": [{"$match": {"a": {"$in": [1, "b"]}}}, {"$group": {"_id": "$a", "n": {"$sum": 1}}}, {"$limit": 5}],
        "cursor": {"batchSize": 2},
        "$db": "malformed",
    };
    let mut wire = cluster.wire("n1");
    wire.succeed(rawdoc! {"insert": "points", "documents": [{"a": 1}], "$db": "malformed"});
    let mut random = fastrand::Rng::with_seed(1);
    let refusals = (0..2000).filter(|_| {
        let mut body = pipeline.as_bytes().to_vec();
        body[random.usize(..pipeline.as_bytes().len())] = random.u8(..);
        wire.outcome(&message(&body, &[])).is_err()
    });
    assert!(refusals.count() > 1000);
    wire.succeed(ping);
}
