//! A write that is sent again under its session and number applies once, and gets its first answer.

use bson::spec::BinarySubtype;
use bson::{Binary, Document, RawDocumentBuf, doc};

use crate::harness::*;

#[tokio::test]
async fn a_retried_write_applies_once_through_any_router_and_after_a_move() {
    let cluster = Cluster::shared();
    let points = ranged(&cluster.client().await, "retries", "_id", &[100]).await;
    let spare = [doc! {"_id": 2, "spare": true}, doc! {"_id": 102, "spare": true}];
    points.driver().insert_many(&spare).await.unwrap();
    let session = doc! {"id": Binary { subtype: BinarySubtype::Uuid, bytes: vec![5; 16] }};
    let writes = [
        doc! {"insert": "points", "documents": [{"_id": 1, "n": 0, "tag": "a"}, {"_id": 101, "n": 0}]},
        doc! {"update": "points", "updates": [{"q": {"_id": 1}, "u": {"$inc": {"n": 1}}}]},
        doc! {"update": "points", "updates": [{"q": {"tag": "a"}, "u": {"$inc": {"n": 10}, "$unset": {"tag": 1}}}]},
        doc! {"update": "points", "updates": [{"q": {"_id": 3}, "u": {"$inc": {"n": 5}}, "upsert": true}]},
        doc! {"findAndModify": "points", "query": {"_id": 1}, "update": {"$inc": {"n": 100}}},
        doc! {"delete": "points", "deletes": [{"q": {"spare": true}, "limit": 1}]},
    ];
    let mut destinations = SHARDS.iter().cycle().skip(1);
    for (mut write, number) in writes.into_iter().zip(1i64..) {
        write.extend(doc! {"lsid": &session, "txnNumber": number, "$db": "retries"});
        let send = |node| -> Document {
            let reply = cluster.wire(node).succeed(RawDocumentBuf::try_from(&write).unwrap());
            reply.into_iter().filter(|(name, _)| name != "operationTime" && name != "$clusterTime").collect()
        };
        let first = send("n1");
        assert_eq!(send("n1"), first, "the same router, {write}");
        assert_eq!(send("n2"), first, "another router, {write}");
        points.move_chunk(doc! {"_id": 1}, destinations.next().unwrap()).await.unwrap();
        assert_eq!(send("n3"), first, "after a move, {write}");
    }
    let expected = [doc! {"_id": 1, "n": 111}, doc! {"_id": 3, "n": 5}, doc! {"_id": 101, "n": 0}];
    assert_eq!(find(&points, doc! {"spare": {"$exists": false}}).await, expected);
    assert_eq!(count(&points, doc! {"spare": true}).await, 1);
}
