//! Reads in every format, nearest neighbours, and the catalog.

use bson::doc;
use serde_json::{Value as Json, json};

use super::points;
use crate::harness::*;

fn values(answer: &Answer, field: &str) -> Vec<Json> {
    answer.json()["documents"].as_array().unwrap().iter().map(|document| document[field].clone()).collect()
}

#[tokio::test]
async fn reads_and_describes_a_sharded_collection() {
    let cluster = Cluster::shared();
    let (http, path) = (Http::to(&cluster, "n1"), points("http_reads"));
    hashed(&cluster.client().await, "http_reads", &Vec::from_iter((0..30).map(|id| doc! {"_id": id, "k": id % 3})))
        .await;
    let post = |route: &str, body| http.post(&format!("{path}/{route}"), body);
    let page = post("find", json!({"filter": {"k": 1}, "sort": {"_id": -1}, "skip": 1, "limit": 3}));
    assert_eq!(values(&page, "_id"), [25, 22, 19]);
    assert_eq!(post("find", json!({"filter": {"k": 3}})).json(), json!({"documents": []}));
    assert_eq!(post("count", json!({"filter": {"k": 1}})).json(), json!({"count": 10}));
    assert_eq!(http.post(&format!("{path}/count"), "").json(), json!({"count": 30}));
    let sums = json!({"pipeline": [{"$group": {"_id": "$k", "sum": {"$sum": "$_id"}}}, {"$sort": {"_id": 1}}]});
    assert_eq!(values(&post("aggregate", sums.clone()), "sum"), [135, 145, 155]);
    assert_eq!(post("aggregate?format=csv", sums).text(), "_id,sum\n0,135\n1,145\n2,155\n");

    let first = http.command("http_reads", json!({"find": "points", "batchSize": 20}));
    let more = http.command("http_reads", json!({"getMore": first["cursor"]["id"], "collection": "points"}));
    assert_eq!(more["cursor"]["nextBatch"].as_array().unwrap().len(), 10);

    http.command("http_reads", json!({"create": "view", "viewOn": "points", "pipeline": []}));
    assert!(
        http.get("/api/v1/databases").json()["databases"].as_array().unwrap().contains(&json!({"name": "http_reads"}))
    );
    let listed = json!([{"name": "points", "type": "collection"}, {"name": "view", "type": "view"}]);
    assert_eq!(http.get("/api/v1/databases/http_reads/collections").json()["collections"], listed);
    let described = http.get(&path).json();
    assert_eq!([&described["count"], &described["shardKey"]], [&json!(30), &json!({"_id": "hashed"})]);
    assert_eq!(described["indexes"][0]["name"], "_id_");
    assert_eq!(http.get("/api/v1/databases/http_reads/collections/view").json()["indexes"], json!([]));
    http.get("/api/v1/databases/http_reads/collections/none").refused(404, "no collection http_reads.none");
}

#[test]
fn finds_the_nearest_on_a_plane_and_on_the_globe() {
    let cluster = Cluster::shared();
    let http = Http::to(&cluster, "n2");
    let equator = Vec::from_iter((0..20).map(|x| json!({"_id": x, "at": [x, 0]})));
    for (kind, unit) in [("2d", 1.0), ("2dsphere", 6_378_100.0_f64.to_radians())] {
        let (database, path) = (format!("http_{kind}"), points(&format!("http_{kind}")));
        http.post(&format!("{path}/documents"), json!(equator)).json();
        http.get(&format!("{path}/nearest?near=1,0")).refused(400, "index");
        http.command(&database, json!({"createIndexes": "points", "indexes": [{"key": {"at": kind}, "name": "at"}]}));

        let three = http.get(&format!("{path}/nearest?near=5.25,0&limit=3"));
        assert_eq!(values(&three, "_id"), [5, 6, 4]);
        assert!((values(&three, "_distance")[1].as_f64().unwrap() / unit - 0.75).abs() < 1e-9, "{}", three.text());
        assert_eq!(values(&http.get(&format!("{path}/nearest?near=0,0")), "_id").len(), 10);
        let search = json!({"near": [5.25, 0], "filter": {"_id": {"$ne": 5}}, "maxDistance": 2.0 * unit, "projection": {"at": 1}});
        let found = http.post(&format!("{path}/nearest"), search);
        assert_eq!(
            (values(&found, "_id"), &values(&found, "_distance")[0]),
            (vec![json!(6), json!(4), json!(7)], &Json::Null)
        );
        http.get(&format!("{path}/nearest?near=here")).refused(400, "'near' must be");
        http.get(&format!("{path}/nearest?near=1,0,40")).refused(400, "'near' takes no height");
        http.post(&format!("{path}/nearest"), json!({"near": [1, 0, 40]})).refused(400, "'near' takes no height");
    }
}

#[test]
fn a_cloud_in_degrees_is_searched_on_the_ground_and_only_degrees_pass_for_geojson() {
    let cluster = Cluster::shared();
    let (http, path) = (Http::to(&cluster, "n2"), points("http_ground"));
    let coordinates = json!({"fields": ["X", "Y"], "projection": "+proj=longlat +datum=WGS84"});
    let index = json!({"key": {"Loc": "2d"}, "name": "Loc", "coordinates": coordinates});
    http.command("http_ground", json!({"createIndexes": "points", "indexes": [index]}));
    let point = |id, x: f64, y: f64| json!({"_id": id, "X": x, "Y": y, "Loc": [x, y], "distance": "far"});
    http.post(&format!("{path}/documents"), json!([point(1, 10.0, 61.0), point(2, 11.5, 60.0)])).json();
    let found = http.get(&format!("{path}/nearest?near=10,60&maxDistance=100000"));
    assert_eq!((values(&found, "_id"), values(&found, "distance")), (vec![json!(2)], vec![json!("far")]));
    assert!((values(&found, "_distance")[0].as_f64().unwrap() - 83_487.0).abs() < 1.0, "{}", found.text());

    let in_metres = json!({"pipeline": [{"$set": {"Loc": [484_800, 6_632_800]}}]});
    http.post(&format!("{path}/aggregate?format=geojson"), in_metres).refused(400, "no longitude and latitude");
}

#[test]
fn writes_places_in_every_format() {
    let cluster = Cluster::shared();
    let (http, path) = (Http::to(&cluster, "n3"), points("http_formats"));
    let point = json!({"type": "Point", "coordinates": [2.5, 48.5]});
    let stored = json!([
        {"_id": 1, "name": "=1+1", "site": {"at": point, "floor": 2}, "Loc": [1.5, 2.5]},
        {"_id": 2, "name": "a,\"b\"", "opened": {"$date": "2020-01-01T00:00:00Z"}},
    ]);
    http.post(&format!("{path}/documents"), &stored).json();
    let read = |query: &str, fields| {
        http.post(&format!("{path}/find?{query}"), json!({"sort": {"_id": 1}, "projection": fields}))
    };

    let lines = read("format=jsonl", json!({}));
    assert_eq!(lines.text().lines().map(|line| line.parse::<Json>().unwrap()).collect::<Json>(), stored);
    let features = read("format=geojson", json!({}));
    assert_eq!(features.header("content-type"), Some("application/geo+json"));
    let expected = json!({"type": "FeatureCollection", "features": [
        {"type": "Feature", "geometry": point, "properties": {"_id": 1, "name": "=1+1", "site": {"floor": 2}, "Loc": [1.5, 2.5]}},
        {"type": "Feature", "geometry": null, "properties": {"_id": 2, "name": "a,\"b\"", "opened": "2020-01-01T00:00:00Z"}},
    ]});
    assert_eq!(features.json(), expected);
    for pair in [read("format=geojson&geometry=Loc", json!({})), read("format=geojson", json!({"site": 0}))] {
        assert_eq!(pair.json()["features"][0]["geometry"], json!({"type": "Point", "coordinates": [1.5, 2.5]}));
    }
    assert_eq!(
        read("format=csv", json!({"Loc": 0, "opened": 0})).text(),
        "longitude,latitude,_id,name,site.floor\n2.5,48.5,1,'=1+1,2\n,,2,\"a,\"\"b\"\"\",\n"
    );
    assert_eq!(
        read("format=csv", json!({"site": 0})).text(),
        "_id,name,Loc_0,Loc_1,opened\n1,'=1+1,1.5,2.5,\n2,\"a,\"\"b\"\"\",,,2020-01-01T00:00:00Z\n"
    );
    read("format=xml", json!({})).refused(400, "unknown format 'xml'");
    read("geometry=Loc", json!({})).refused(400, "'geometry' needs");
}

#[test]
fn csv_never_calls_a_position_on_a_plane_a_longitude_and_a_latitude() {
    let cluster = Cluster::shared();
    let (http, path) = (Http::to(&cluster, "n3"), points("http_plane"));
    let stored = json!({"_id": 1, "Loc": [651_000, 20], "site": {"type": "Point", "coordinates": [20, 6_862_000]}});
    http.post(&format!("{path}/documents"), stored).json();
    let read = |query: &str| http.post(&format!("{path}/find?format=csv{query}"), "");
    assert_eq!(
        read("").text(),
        "_id,Loc_0,Loc_1,site.type,site.coordinates_0,site.coordinates_1\n1,651000,20,Point,20,6862000\n"
    );
    read("&geometry=Loc").refused(400, "651000, 20 in 'Loc' is no longitude and latitude");
    read("&geometry=site").refused(400, "20, 6862000 in 'site' is no longitude and latitude");
}
