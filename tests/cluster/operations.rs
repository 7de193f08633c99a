//! What an operator sees: slow queries, migrations, logs and completions.

use std::fs::File;
use std::process::Stdio;

use bson::{Document, doc, rawdoc};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;

use crate::harness::*;

fn connect(port: u16) -> Wire {
    Wire::connect(("127.0.0.1", port))
}

fn documents(reply: &Document, name: &str) -> Vec<Document> {
    reply.get_array(name).unwrap().iter().map(|entry| entry.as_document().unwrap().clone()).collect()
}

fn slow_queries(wire: &mut Wire) -> Vec<Document> {
    documents(&wire.succeed(rawdoc! {"slowQueries": 1, "$db": "admin"}), "queries")
}

#[tokio::test]
async fn the_latest_commands_over_the_threshold_are_kept() {
    let (ports, directory) = (Ports::claim(), TempDir::new().unwrap());
    let _server = serve(directory.path(), ports.first, &["--slow-query-milliseconds", "3600000"]).await;
    let mut wire = connect(ports.first);
    wire.succeed(rawdoc! {"insert": "points", "documents": [{"_id": 1}], "$db": "slow"});
    assert_eq!(slow_queries(&mut wire), []);

    assert_eq!(wire.succeed(rawdoc! {"profile": 0, "slowms": -1, "$db": "slow"}).get_i32("slowms").unwrap(), 3_600_000);
    let find = rawdoc! {"find": "points", "filter": {"a": 1}, "$db": "slow"};
    wire.succeed(find.clone());
    wire.succeed(rawdoc! {"hello": 1, "$db": "admin"});
    wire.succeed(rawdoc! {"count": "points", "query": {"a": "long ".repeat(1000)}, "$db": "slow"});
    let mut garbled = rawdoc! {"drop": "points", "unknown": "~", "$db": "slow"}.into_bytes();
    garbled.iter_mut().filter(|byte| **byte == b'~').for_each(|byte| *byte = 0xff);
    wire.outcome(&message(&garbled, &[])).unwrap_err();
    let [failed, long, found, ..] = &slow_queries(&mut wire)[..] else { panic!() };
    assert_eq!(found.get_document("command").unwrap(), &Document::try_from(find.clone()).unwrap());
    assert!(found.keys().eq(["time", "milliseconds", "namespace", "command", "client"]), "{found}");
    assert_eq!(found.get_str("namespace").unwrap(), "slow.points");
    assert_eq!(long.get_document("command").unwrap(), &doc! {"$truncated": "{count: \"points\", ...}"});
    assert_eq!(failed.get_str("error").unwrap(), "IDLUnknownField");

    wire.succeed(rawdoc! {"shardCollection": "slow.spread", "key": {"x": 1}, "$db": "admin"});
    assert_eq!(slow_queries(&mut wire)[0].get_str("namespace").unwrap(), "slow.spread");

    (0..130).for_each(|_| _ = wire.succeed(find.clone()));
    assert_eq!(slow_queries(&mut wire).len(), 128);
    assert_refused(wire.outcome(&message(rawdoc! {"profile": 1, "$db": "slow"}.as_bytes(), &[])), 238, "level 1");
}

#[tokio::test]
async fn a_query_that_its_client_gave_up_on_is_logged() {
    let (ports, directory) = (Ports::claim(), TempDir::new().unwrap());
    let _server = serve(directory.path(), ports.first, &["--slow-query-milliseconds", "0"]).await;
    let mut wire = connect(ports.first);
    wire.succeed(rawdoc! {"insert": "points", "documents": [{"_id": 1}], "$db": "slow"});
    let endless = rawdoc! {
        "mapReduce": "points", "map": "function () { for (;;); }", "reduce": "function () {}", "out": {"inline": 1},
        "$db": "slow",
    };
    let mut impatient = std::net::TcpStream::connect(("127.0.0.1", ports.first)).unwrap();
    std::io::Write::write_all(&mut impatient, &message(endless.as_bytes(), &[])).unwrap();
    let running = rawdoc! {"currentOp": 1, "ns": "slow.points", "$db": "admin"};
    eventually("it runs", async || !documents(&wire.succeed(running.clone()), "inprog").is_empty()).await;
    drop(impatient);
    let is_logged = |query: &Document| query.get_str("error").is_ok_and(|error| error == "Interrupted");
    eventually("it is logged", async || slow_queries(&mut wire).iter().any(is_logged)).await;
}

#[tokio::test]
async fn the_status_lists_migrations() {
    let cluster = Cluster::shared();
    let points = ranged(&cluster.client().await, "listed", "x", &[]).await;
    points.move_chunk(doc! {"x": 0}, "shard3").await.unwrap();
    let status = cluster.wire("n2").succeed(rawdoc! {"clusterStatus": 1, "$db": "admin"});
    let migrations = documents(&status, "migrations");
    let last = migrations.iter().find(|it| it.get_str("namespace").unwrap() == "listed.points").unwrap();
    assert_eq!(["from", "to", "phase"].map(|name| last.get_str(name).unwrap()), ["shard1", "shard3", "committed"]);
    assert_eq!(last.get_i32("chunks").unwrap(), 1);
    assert!(status.get_i32("migrationsCommitted").unwrap() > 0);
}

#[tokio::test]
async fn every_line_of_a_json_log_is_an_object() {
    let (ports, directory) = (Ports::claim(), TempDir::new().unwrap());
    let (folder, port) = (directory.path(), ports.first.to_string());
    succeeds(stipple().args(["cluster", "init", "--replicas", "1", "--shards", "1", "--port", &port]).arg(folder));
    let mut up = stipple();
    up.args(["cluster", "up", "--log-format", "json"]).arg(folder).env_remove("RUST_LOG");
    let occupant = std::net::TcpListener::bind(("127.0.0.1", ports.first)).unwrap();
    let failure: Value = serde_json::from_str(&fails(&mut up)).unwrap();
    assert!(failure["message"].as_str().unwrap().contains("node n1 cannot start: cannot listen on"), "{failure}");
    drop(occupant);

    up.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = tokio::process::Command::from(up).kill_on_drop(true).spawn().unwrap();
    let mut printed = BufReader::new(child.stdout.as_mut().unwrap()).lines();
    printed.next_line().await.unwrap();
    assert_eq!(printed.next_line().await.unwrap().unwrap(), format!("The console is at http://127.0.0.1:{port}/"));
    let mut wire = connect(ports.first);
    wire.succeed(rawdoc! {"profile": 0, "slowms": 0, "$db": "logged"});
    wire.succeed(rawdoc! {"find": "two\nlines", "$db": "logged"});
    let lines = serde_json::Deserializer::from_reader(File::open(folder.join("n1.log")).unwrap()).into_iter::<Value>();
    let slow = lines.map(Result::unwrap).find(|line| line["namespace"] == "logged.two\nlines").unwrap();
    assert!(slow["message"] == "slow query" && slow["level"] == "INFO" && slow["milliseconds"].is_u64(), "{slow}");
    assert_eq!(serde_json::from_str::<Value>(slow["command"].as_str().unwrap()).unwrap()["find"], "two\nlines");

    let node = wire.succeed(rawdoc! {"serverStatus": 1, "$db": "admin"}).get_i64("pid").unwrap();
    kill_process(Pid::from_raw(node as i32).unwrap(), Signal::KILL).unwrap();
    let errors = child.wait_with_output().await.unwrap().stderr;
    let lines = Vec::from_iter(serde_json::Deserializer::from_slice(&errors).into_iter::<Value>().map(Result::unwrap));
    assert!(lines.iter().any(|line| line["message"].as_str().unwrap().starts_with("node n1 stopped")), "{lines:?}");
}

/// Returns once it listens. It logs every command, under the default filter.
async fn serve_logging_to(log: impl Into<Stdio>, format: &str, directory: &TempDir, port: u16) -> Child {
    let mut command = tokio::process::Command::from(serve_command(directory.path(), port));
    command.args(["--slow-query-milliseconds", "0", "--log-format", format]).env_remove("RUST_LOG");
    let mut server = command.stdout(Stdio::piped()).stderr(log).kill_on_drop(true).spawn().unwrap();
    assert!(BufReader::new(server.stdout.as_mut().unwrap()).lines().next_line().await.unwrap().is_some());
    server
}

#[tokio::test]
async fn a_node_serves_though_its_log_cannot_be_written() {
    for format in ["text", "json"] {
        let (ports, directory) = (Ports::claim(), TempDir::new().unwrap());
        let (_, unread) = std::io::pipe().unwrap();
        let mut server = serve_logging_to(unread, format, &directory, ports.first).await;
        let mut wire = connect(ports.first);
        wire.succeed(rawdoc! {"insert": "points", "documents": [{"_id": 1}], "$db": "unlogged"});
        assert_eq!(slow_queries(&mut wire)[0].get_str("namespace").unwrap(), "unlogged.points");
        server.kill().await.unwrap();
    }
}

#[tokio::test]
async fn a_restart_logs_no_corruption() {
    let (ports, directory) = (Ports::claim(), TempDir::new().unwrap());
    for _ in 0..2 {
        let file = NamedTempFile::new().unwrap();
        let mut server = serve_logging_to(file.reopen().unwrap(), "text", &directory, ports.first).await;
        connect(ports.first).succeed(rawdoc! {"insert": "points", "documents": [{}], "$db": "restarted"});
        server.kill().await.unwrap();
        let log = std::fs::read_to_string(file).unwrap();
        assert!(log.contains("restarted.points") && !log.contains("Corruption"), "{log}");
    }
}

#[test]
fn bash_completes_commands_and_options() {
    let script = succeeds(stipple().args(["completions", "bash"]));
    for (before, start, completed) in [("cluster", "add-n", "add-node\n"), ("load", "--int", "--into\n")] {
        let ask = format!("COMP_WORDS=(stipple {before} {start}) COMP_CWORD=2; _stipple stipple {start} {before}");
        let program = format!("{script}\n{ask}; echo ${{COMPREPLY[@]}}");
        assert_eq!(succeeds(std::process::Command::new("bash").args(["-c", &program])), completed);
    }
}
