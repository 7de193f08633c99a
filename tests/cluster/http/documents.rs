//! Writes, and documents by their ids. The official driver is the witness of what is stored.

use bson::{Bson, doc};
use serde_json::json;

use super::points;
use crate::harness::*;

#[tokio::test]
async fn types_survive_both_ways() {
    let cluster = Cluster::shared();
    let (http, path) = (Http::to(&cluster, "n1"), points("http_types"));
    let collection = hashed(&cluster.client().await, "http_types", &[]).await;
    let sent = json!({
        "long": {"$numberLong": "9007199254740993"}, "double": 5.0, "int": 5, "text": "<b>\"é\"\n",
        "when": {"$date": "2020-02-03T04:05:06.789Z"}, "exact": {"$numberDecimal": "0.10"}, "list": [null, {"a": true}],
    });
    let created = http.post(&format!("{path}/documents"), &sent);
    assert_eq!((created.status, &created.json()["inserted"]), (201, &json!(1)));

    let mut stored = find(&collection, doc! {}).await.remove(0);
    let id = stored.remove("_id").unwrap().as_object_id().unwrap().to_hex();
    assert_eq!(created.json()["ids"], json!([{"$oid": id}]));
    assert_eq!(Bson::Document(stored), Bson::try_from(sent.clone()).unwrap());
    let without_id = http.get(&format!("{path}/documents/{id}?projection=%7B%22_id%22:0%7D"));
    assert_eq!(without_id.text().trim_end(), sent.to_string());
}

#[tokio::test]
async fn a_document_is_reached_by_its_id() {
    let cluster = Cluster::shared();
    let (http, path) = (Http::to(&cluster, "n2"), points("http_ids") + "/documents");
    let collection = hashed(&cluster.client().await, "http_ids", &[]).await;
    let ids =
        [("7", json!(7)), ("%227%22", json!("7")), ("a%2Fb%20c", json!("a/b c")), ("%7B%22a%22:1%7D", json!({"a": 1}))];
    for (spelt, id) in ids {
        let path = format!("{path}/{spelt}");
        http.get(&path).refused(404, "no document");
        http.send("PATCH", &path, json!({"a": 1})).refused(404, "no document");
        assert_eq!(http.send("PUT", &path, json!({"old": 1})).status, 201);
        assert_eq!(http.send("PUT", &path, json!({"a": 1})).json(), json!({"matched": 1, "modified": 1}));
        assert_eq!(http.send("PATCH", &path, json!({"b": 2})).json(), json!({"_id": id, "a": 1, "b": 2}));
        assert_eq!(http.send("PATCH", &path, json!({"$inc": {"b": 1}})).json()["b"], 3);
        assert_eq!(http.send("PATCH", &path, json!([{"$set": {"a": "$b"}}])).json()["a"], 3);
        assert_eq!(http.send("PATCH", &path, json!({})).json(), http.get(&path).json());
        http.send("PUT", &path, json!({"$set": {"a": 1}})).refused(400, "use PATCH");
        http.send("PUT", &path, "").refused(400, "needs a body");
        http.send("PUT", &path, json!({"_id": "other"})).refused(400, "_id");
    }
    http.send("DELETE", &format!("{path}/%7B%22$ne%22:null%7D"), "").refused(404, "no document");
    assert_eq!(http.send("DELETE", &format!("{path}/7"), "").json(), json!({"deleted": 1}));
    assert_eq!((count(&collection, doc! {"a": 3, "b": 3}).await, count(&collection, doc! {"_id": 7}).await), (3, 0));
}

#[tokio::test]
async fn writes_by_a_filter_touch_one_document_unless_told_otherwise() {
    let cluster = Cluster::shared();
    let (http, path) = (Http::to(&cluster, "n3"), points("http_writes"));
    let post = |route: &str, body| http.post(&format!("{path}/{route}"), body);
    let error =
        post("documents", json!([{"_id": 1}, {"_id": 2}, {"_id": 3}, {"_id": 2}, {"_id": 4}])).refused(409, "E11000");
    assert_eq!(
        [&error["codeName"], &error["index"], &error["written"]],
        [&json!("DuplicateKey"), &json!(3), &json!(3)]
    );
    post("documents", json!([{}, 5])).refused(400, "must be an object");

    let raise = json!({"$inc": {"n": 1}});
    assert_eq!(post("update", json!({"filter": {}, "update": raise})).json(), json!({"matched": 1, "modified": 1}));
    assert_eq!(post("update", json!({"filter": {}, "update": raise, "many": true})).json()["modified"], 3);
    let upsert = post("update", json!({"filter": {"_id": 9}, "update": raise, "upsert": true}));
    assert_eq!(upsert.json(), json!({"matched": 0, "modified": 0, "upsertedId": 9}));
    post("update", json!({"filter": {}, "update": {"name": "alone"}})).refused(400, "needs operators");
    post("update", json!({"filter": {}, "update": {"$inc": {"n": "a"}}})).refused(400, "$inc");
    post("delete", json!({"many": true})).refused(400, "'filter' is required");
    post("delete", json!({"filter": null, "many": true})).refused(400, "'filter' must be an object");
    assert_eq!(post("delete", json!({"filter": {"n": 1}})).json(), json!({"deleted": 1}));
    assert_eq!(post("delete", json!({"filter": {"n": 1}, "many": true})).json(), json!({"deleted": 2}));
    let left = find(&cluster.client().await.collection("http_writes", "points"), doc! {}).await;
    assert_eq!(Vec::from_iter(left.iter().map(|left| left.get_i32("n").unwrap())), [2]);
}
