//! Long answers: whole when all goes well, and never mistaken for whole when it does not.

use std::io::Read;
use std::net::TcpStream;

use serde_json::{Value as Json, json};

use crate::harness::*;

const ROUTE: &str = "/api/v1/databases/http_streams/collections/seed/aggregate";

/// A pipeline that gives `{n: 0}`, `{n: 1}` and so on, with more `fields`.
fn counting(http: &Http, count: i32, fields: Json) -> Json {
    http.send("PUT", "/api/v1/databases/http_streams/collections/seed/documents/1", "{}").json();
    json!({"pipeline": [{"$project": {"_id": 0, "n": {"$range": [0, count]}}}, {"$unwind": "$n"}, {"$set": fields}]})
}

#[test]
fn a_long_answer_arrives_whole_in_every_format() {
    let cluster = Cluster::shared();
    let http = Http::to(&cluster, "n1");
    let pipeline = counting(&http, 10_000, json!({"at": [0, 0], "padding": "x".repeat(300)}));
    let read = |query: &str| {
        let answer = http.post(&format!("{ROUTE}?{query}"), &pipeline);
        assert_eq!(answer.header("transfer-encoding"), Some("chunked"), "{query}");
        answer
    };
    for (query, list, pointer) in [("", "documents", "/n"), ("format=geojson", "features", "/properties/n")] {
        let all = read(query).json();
        assert!(
            all[list]
                .as_array()
                .unwrap()
                .iter()
                .map(|item| item.pointer(pointer).unwrap().as_i64().unwrap())
                .eq(0..10_000)
        );
    }
    for query in ["format=csv", "format=csv&geometry=at"] {
        let answer = read(query);
        let mut rows = answer.text().lines().map(|line| line.split(','));
        let column = rows.next().unwrap().position(|name| name == "n").unwrap();
        assert!(rows.map(|mut row| row.nth(column).unwrap().parse::<i32>().unwrap()).eq(0..10_000), "{query}");
    }
}

#[test]
fn a_late_failure_is_named_and_breaks_the_answer() {
    let cluster = Cluster::shared();
    let http = Http::to(&cluster, "n2");
    let late = json!({"$cond": [{"$lt": ["$n", 9000]}, "$$REMOVE", 1]});
    let pipeline = counting(&http, 10_000, json!({"late": late, "padding": "x".repeat(600)}));
    let answer = http.post(&format!("{ROUTE}?format=csv"), pipeline);
    let last: Json = str::from_utf8(&answer.body).unwrap().lines().last().unwrap().parse().unwrap();
    assert_eq!((answer.status, answer.is_whole), (200, false));
    assert!(last["error"]["message"].as_str().unwrap().contains("\"late\" has no column"), "{last}");
}

#[tokio::test]
async fn a_client_that_leaves_frees_its_cursor_and_a_drain_lets_an_answer_end() {
    let mut cluster = Cluster::start();
    let http = Http::to(&cluster, "n1");
    let open_cursors =
        || http.command("admin", json!({"serverStatus": 1}))["metrics"]["cursor"]["open"]["total"].clone();
    let begun = |count| {
        let mut stream = http.begin("POST", ROUTE, counting(&http, count, json!({"padding": "x".repeat(1000)})));
        stream.read_exact(&mut [0; 4]).unwrap();
        stream
    };
    let unread = begun(200_000);
    assert_eq!(open_cursors(), 1);
    drop(unread);
    eventually("the cursor is killed", async || open_cursors() == 0).await;

    let mut idle = http.with("Connection", "keep-alive").begin("GET", "/api/v1/session", "");
    idle.read_exact(&mut [0; 4]).unwrap();
    let (unread, address) = (begun(4000), http.address.clone());
    let reader = std::thread::spawn(move || {
        // The idle connection is closed once the drain is under way.
        idle.read_to_end(&mut Vec::new()).unwrap();
        Answer::read(b"HTTP".chain(unread))
    });
    cluster.terminate("n1").await;
    assert_eq!(reader.join().unwrap().json()["documents"].as_array().unwrap().len(), 4000);
    assert!(TcpStream::connect(address).is_err() && !cluster.log("n1").contains("still running"));
}
