//! What is refused before any command runs, and the console's files.

use serde_json::json;

use super::points;
use crate::harness::*;

#[test]
fn another_site_cannot_drive_it() {
    let cluster = Cluster::shared();
    let (http, path) = (Http::to(&cluster, "n1"), points("http_sites"));
    let insert = |client: &Http| client.post(&format!("{path}/documents"), "{}");
    let rebound = http.with("Host", "other.test").with("Origin", "http://other.test");
    let foreign = [
        (rebound, "not a name of this node"),
        (http.with("Origin", "http://other.test"), "another site"),
        (http.with("Origin", "http://127.0.0.1:1"), "another site"),
        (http.with("Origin", "null"), "another site"),
        (http.with("Sec-Fetch-Site", "cross-site"), "another site"),
        (http.with("Sec-Fetch-Site", "same-site"), "another site"),
    ];
    for (client, cause) in foreign {
        [insert(&client), client.get("/"), client.get("/api/v1/session")]
            .iter()
            .for_each(|it| _ = it.refused(403, cause));
    }
    for form in ["text/plain", "text/plain; application/json", "application/x-www-form-urlencoded"] {
        insert(&http.with("Content-Type", form)).refused(415, "Content-Type");
    }
    let preflight = http.with("Origin", "http://other.test").send("OPTIONS", &format!("{path}/documents"), "");
    assert_eq!((preflight.status, preflight.header("access-control-allow-origin")), (405, None));

    let own =
        http.with("Host", "localhost:1").with("Origin", "http://localhost:1").with("Sec-Fetch-Site", "same-origin");
    insert(&own.with("Content-Type", "application/json; charset=utf-8")).json();
    assert_eq!(http.get(&path).json()["count"], 1);
}

#[test]
fn bad_input_is_named() {
    let cluster = Cluster::shared();
    let (http, path) = (Http::to(&cluster, "n2"), points("http_input"));
    let post = |route: &str, body: &str| http.post(&format!("{path}/{route}"), body);
    post("find", "{\"filter\": ").refused(400, "line 1 column 11");
    post("find", "[]").refused(400, "must be a JSON object");
    post("find", r#"{"query": {}}"#).refused(400, "unknown option 'query'");
    post("find", r#"{"limit": 1, "limit": 2}"#).refused(400, "'limit' is given twice");
    post("find?limit=1", "{}").refused(400, "query parameter 'limit'");
    post("find", r#"{"filter": {"a": {"$nope": 1}}}"#).refused(400, "$nope");
    post("find", r#"{"filter": {"_id": {"$oid": "12"}}}"#).refused(400, "Extended JSON");
    post("aggregate", "{}").refused(400, "'pipeline' is required");
    post("aggregate", r#"{"pipeline": [{"$changeStream": {}}]}"#).refused(400, "'getMore' to /command");
    post("documents", "").refused(400, "needs a body");
    post("documents", &"[".repeat(100_000)).refused(400, "recursion limit");
    post("documents", &format!("[{}0]", "0,".repeat(1_500_000))).refused(413, "as BSON");
    http.with("Content-Length", "40000000").post(&format!("{path}/documents"), "").refused(413, "33554432 bytes");
    http.with("Content-Length", "9000").post("/api/v1/login", "").refused(413, "8192 bytes");
    assert_eq!(http.with("Padding", &"x".repeat(33_000)).get("/").status, 431);
    http.get("/api/v1/databases?all=1").refused(400, "unknown option 'all'");
    http.get("/api/v1/databases/a.b/collections").refused(400, "invalid database name");
    http.get("/api/v1/databases/%FF/collections").refused(400, "UTF-8");
    http.post("/api/v1/databases/a/collections/b%00c/find", "").refused(400, "invalid collection name");

    let command = |body| http.post("/api/v1/databases/http_input/command", body);
    assert_eq!(command(json!({"nope": 1})).refused(400, "no such command")["code"], 59);
    command(json!({})).refused(400, "must be a command");
    command(json!({"ping": 1, "$db": "admin"})).refused(400, "'$db'");
    http.get("/api/v2").refused(404, "no route GET /api/v2");
    let wrong_method = http.get(&format!("{path}/find"));
    wrong_method.refused(405, "does not take GET");
    assert_eq!(wrong_method.header("allow"), Some("POST"));
}

#[test]
fn serves_the_console_and_nothing_beside_it() {
    let cluster = Cluster::shared();
    let http = Http::to(&cluster, "n3");
    let page = http.get("/");
    assert_eq!(page.text(), include_str!("../../../crates/web/console/index.html"));
    assert_eq!(http.get("/main.js").header("content-type"), Some("text/javascript; charset=utf-8"));
    let again = |path| http.with("If-None-Match", page.header("etag").unwrap()).get(path).status;
    assert_eq!([again("/"), again("/main.js")], [304, 200]);
    assert_eq!(http.send("HEAD", "/", "").text(), "");
    for path in ["/../Cargo.toml", "/%2e%2e/src/openapi.json", "/../src/openapi.json", "/vendor", "/vendor/"] {
        http.get(path).refused(404, "no route");
    }
    for answer in [page, http.get("/api/v1/session"), http.get("/none")] {
        assert!(answer.header("content-security-policy").unwrap().starts_with("default-src 'none'"));
        assert_eq!(answer.header("x-content-type-options"), Some("nosniff"));
    }
    assert_eq!(http.get("/api/v1/databases").header("cache-control"), Some("no-store"));
    assert_eq!(http.get("/api/v1/session").json()["needsLogin"], false);
}
