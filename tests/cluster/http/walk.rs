//! Every route, with no login and with each role. Exactly the intended ones succeed.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};
use stipple_web::{Gate, ROUTES};

use super::{PASSWORD, create_user, guarded_cluster, points};
use crate::harness::*;

const STRANGER: &str = "stranger";
/// Each user has the role of that name: on the database `walk`, or on `admin` for the last three. `nobody` has none,
/// `outsider` may write another database, and `inserter` has a custom role.
#[rustfmt::skip]
const USERS: [&str; 10] = [
    "nobody", "outsider", "inserter", "read", "readWrite", "dbAdmin", "userAdmin", "clusterMonitor", "clusterAdmin", "root",
];
const ANYONE: &[&str] = &[STRANGER];
const READERS: &[&str] = &["read", "readWrite", "root"];
const WRITERS: &[&str] = &["readWrite", "root"];
const MONITORS: &[&str] = &["clusterMonitor", "clusterAdmin", "root"];

/// The method, the path (below a collection's, unless it starts with a slash), the body, and who may.
type Step = (&'static str, &'static str, Json, &'static [&'static str]);

fn steps() -> Vec<Step> {
    let (none, set) = (Json::Null, json!({"$set": {"seen": true}}));
    let (command, lookup) = ("/api/v1/databases/{db}/command", json!({"from": "other", "pipeline": [], "as": "all"}));
    vec![
        ("GET", "/healthz", none.clone(), ANYONE),
        ("GET", "/readyz", none.clone(), ANYONE),
        ("GET", "/metrics", none.clone(), MONITORS),
        ("GET", "/api/v1/openapi.json", none.clone(), ANYONE),
        ("GET", "/api/v1/session", none.clone(), ANYONE),
        ("POST", "/api/v1/login", json!({"user": "nobody", "password": PASSWORD}), ANYONE),
        ("GET", "/api/v1/databases", none.clone(), &USERS),
        // Any privilege in the database will do.
        ("GET", "/api/v1/databases/{db}/collections", none.clone(), &USERS[2..]),
        ("POST", command, json!({"ping": 1}), &USERS),
        ("POST", command, json!({"distinct": "points", "key": "_id"}), READERS),
        ("POST", command, json!({"collMod": "points"}), &["dbAdmin", "root"]),
        ("POST", command, json!({"usersInfo": 1}), &["userAdmin", "root"]),
        ("POST", command, json!({"serverStatus": 1}), MONITORS),
        ("GET", "/api/v1/databases/{db}/buckets/{name}/files/{filename}", none.clone(), READERS),
        ("GET", "/api/v1/databases/{db}/buckets/{name}/ids/{id}", none.clone(), READERS),
        ("GET", "", none.clone(), &["read", "readWrite", "dbAdmin", "root"]),
        ("POST", "documents", json!({}), &["inserter", "readWrite", "root"]),
        ("GET", "documents/{id}", none.clone(), READERS),
        ("PUT", "documents/{id}", json!({}), WRITERS),
        ("PATCH", "documents/{id}", set.clone(), WRITERS),
        ("DELETE", "documents/{id}", none.clone(), WRITERS),
        ("POST", "find", json!({}), READERS),
        ("POST", "count", json!({}), READERS),
        ("POST", "aggregate", json!({"pipeline": [{"$lookup": lookup}]}), READERS),
        ("POST", "aggregate", json!({"pipeline": [{"$out": "copy"}]}), WRITERS),
        ("POST", "aggregate", json!({"pipeline": [{"$out": {"db": "elsewhere", "coll": "copy"}}]}), &["root"]),
        ("GET", "nearest?near=0,0", none.clone(), READERS),
        ("POST", "nearest", json!({"near": [0, 0]}), READERS),
        ("POST", "points", json!({"budget": 1}), READERS),
        ("POST", "points", json!({"budget": 1, "byShard": true}), READERS),
        ("POST", "update", json!({"filter": {}, "update": set}), WRITERS),
        ("POST", "delete", json!({"filter": {"_id": 0}}), WRITERS),
        // It comes last, because it ends the token.
        ("POST", "/api/v1/logout", none, ANYONE),
    ]
}

fn whole_path(path: &str) -> String {
    let below = || format!("/api/v1/databases/{{db}}/collections/{{name}}/{path}").trim_end_matches('/').to_owned();
    if path.starts_with('/') { path.to_owned() } else { below() }
}

#[test]
fn each_role_reaches_exactly_its_routes() {
    let (_cluster, stranger, administrator) = guarded_cluster();
    let privilege = json!({"resource": {"db": "walk", "collection": "points"}, "actions": ["insert"]});
    administrator.command("walk", json!({"createRole": "inserter", "privileges": [privilege], "roles": []}));
    administrator
        .command("walk", json!({"createIndexes": "points", "indexes": [{"key": {"Loc": "2d"}, "name": "at"}]}));
    let file = json!({"_id": 1, "filename": "1", "length": 1, "chunkSize": 1});
    let chunk = json!({"files_id": 1, "n": 0, "data": {"$binary": {"base64": "AA==", "subType": "00"}}});
    administrator.command("walk", json!({"insert": "points.files", "documents": [file]}));
    administrator.command("walk", json!({"insert": "points.chunks", "documents": [chunk]}));
    let mut faults = Vec::new();
    for user in USERS.into_iter().chain([STRANGER]) {
        let roles = match user {
            "nobody" | STRANGER => json!([]),
            "outsider" => json!([{"role": "readWrite", "db": "elsewhere"}]),
            _ if MONITORS.contains(&user) => json!([user]),
            _ => json!([{"role": user, "db": "walk"}]),
        };
        create_user(&administrator, "admin", user, roles);
        let client = if user == STRANGER { stranger.clone() } else { stranger.log_in(user, PASSWORD) };
        for (method, path, body, allowed) in steps() {
            let point = json!({"Loc": [1.0, 2.0], "X": 1.0, "Y": 2.0, "Z": 3.0});
            if path.contains("{id}") || allowed == READERS {
                administrator.send("PUT", &format!("{}/documents/1", points("walk")), point).json();
            }
            let path = whole_path(path).replace("{db}", "walk").replace("{name}", "points").replace("{id}", "1");
            let path = path.replace("{filename}", "1");
            let answer = client.send(method, &path, if body.is_null() { String::new() } else { body.to_string() });
            let is_intended = match answer.status {
                _ if allowed == ANYONE || allowed.contains(&user) => answer.status < 300,
                401 => user == STRANGER,
                // A collection that a user may not see is as good as absent.
                404 => user != STRANGER && path == points("walk"),
                status => user != STRANGER && status == 403,
            };
            if !is_intended {
                faults.push(format!("{user}: {method} {path} {body}: {}", String::from_utf8_lossy(&answer.body)));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_table_the_description_and_the_walk_have_the_same_routes() {
    let table =
        BTreeSet::from_iter(ROUTES.iter().map(|it| (it.method.to_string(), it.path.into(), it.gate != Gate::User)));
    let walked = steps().into_iter().map(|(method, path, _, allowed)| {
        (method.to_owned(), whole_path(path.split('?').next().unwrap()), allowed == ANYONE)
    });
    assert_eq!(BTreeSet::from_iter(walked), table);

    let cluster = Cluster::shared();
    let http = Http::to(&cluster, "n1");
    let (description, mut described) = (http.get("/api/v1/openapi.json").json(), BTreeSet::new());
    for (path, item) in description["paths"].as_object().unwrap() {
        for (method, operation) in item.as_object().unwrap().iter().filter(|(name, _)| *name != "parameters") {
            described.insert((method.to_uppercase(), path.clone(), operation["security"] == json!([])));
            // A route lists its options when it refuses another.
            let schema = &operation["requestBody"]["content"]["application/json"]["schema"];
            if let Some(options) = schema["properties"].as_object() {
                let error = http.post(&path.replace(['{', '}'], ""), json!({"unknown": 1})).refused(400, " takes ");
                let taken = error["message"].as_str().unwrap().split_once(" takes ").unwrap().1.split(", ");
                assert_eq!(BTreeSet::from_iter(taken), options.keys().map(String::as_str).collect(), "{path}");
            }
        }
    }
    assert_eq!(described, table);
}
