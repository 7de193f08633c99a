//! The router with no cluster behind it: what it answers by itself, what it refuses, and how it frames both.

use std::sync::Arc;
use std::time::Duration;

use bson::{RawDocumentBuf, rawdoc};
use proptest::test_runner::{Config, RngSeed};
use stipple_document::{Doc, DocBuf, Value};
use stipple_host::{Host, MemoryDisk};
use stipple_proto::{RaftMessage, Request};
use stipple_rpc::{Call, Lane, Network, NodeId, Services};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};
use tokio::time::Instant;

use crate::Router;
use crate::wire::tests::{message, query};

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A node on which no group ever has a leader.
#[derive(Default)]
struct Leaderless(Services);

impl Network for Leaderless {
    fn node(&self) -> NodeId {
        1
    }

    fn services(&self) -> &Services {
        &self.0
    }

    fn call(&self, _: NodeId, request: Request) -> Call {
        self.0.dispatch(request)
    }

    fn send(&self, _: Lane, _: RaftMessage) -> bool {
        false
    }
}

fn router() -> Arc<Router> {
    Router::new(Host::simulated(MemoryDisk::default(), 1), Arc::new(Leaderless::default()), vec![1])
}

async fn run(mut command: RawDocumentBuf) -> DocBuf {
    command.append(bson::raw::cstr!("$db"), "test");
    router().run_command(command.into_bytes().into()).await
}

fn code(reply: &DocBuf) -> Option<i64> {
    reply.as_doc().get("code").and_then(Value::to_i64)
}

fn connect() -> DuplexStream {
    let (client, server) = tokio::io::duplex(64);
    tokio::spawn(async move { router().serve_connection(server).await });
    client
}

/// The words of the header and the flags, and the document.
async fn receive(client: &mut DuplexStream) -> ([i32; 5], DocBuf) {
    let mut words = [0; 5];
    for word in &mut words {
        *word = client.read_i32_le().await.unwrap();
    }
    let mut rest = vec![0; words[0] as usize - 20];
    client.read_exact(&mut rest).await.unwrap();
    (words, Doc::storable(&rest[if words[3] == 1 { 16 } else { 1 }..]).unwrap().to_buf())
}

#[tokio::test(start_paused = true)]
async fn refusals_name_their_cause() {
    let refusals = [
        (rawdoc! {"frobnicate": 1}, 59, "frobnicate"),
        (rawdoc! {"find": "c", "colour": 1}, 40415, "find.colour"),
        (rawdoc! {"find": "c", "tailable": true}, 238, "find.tailable"),
        (rawdoc! {"find": "c", "batchSize": -1}, 2, "find.batchSize"),
        (rawdoc! {"find": "c", "limit": 1, "limit": 2}, 40413, "find.limit"),
        (rawdoc! {"find": "c", "readConcern": {"level": "snapshot"}}, 238, "snapshot"),
        (rawdoc! {"find": "c", "startTransaction": true}, 20, "transactions"),
        (rawdoc! {"find": "c$"}, 73, "c$"),
        (rawdoc! {"explain": {"count": "c", "hint": "x"}}, 238, "count.hint"),
        (rawdoc! {"insert": "c"}, 40414, "insert.documents"),
        (rawdoc! {"insert": "c", "documents": []}, 16, "not 0"),
        (rawdoc! {"insert": "c", "documents": [{}], "writeConcern": {"w": "east"}}, 79, "east"),
        (rawdoc! {"update": "c", "updates": [{"q": {}, "u": {}, "collation": {"locale": "fr"}}]}, 238, "collation"),
        (rawdoc! {"update": "c", "updates": [{"q": {}, "u": []}]}, 238, "pipeline"),
        (rawdoc! {"delete": "c", "deletes": [{"q": {}, "limit": 2}]}, 9, "limit"),
        (rawdoc! {"findAndModify": "c", "remove": true, "new": true}, 9, "new"),
        (rawdoc! {"create": "c", "capped": true}, 238, "create.capped"),
        (rawdoc! {"getMore": 5i64, "collection": "c"}, 43, "5"),
        (rawdoc! {"listShards": 1}, 13, "admin"),
    ];
    for (command, expected, cause) in refusals {
        let reply = run(command).await;
        assert_eq!(code(&reply), Some(expected), "{reply:?}");
        assert!(reply.as_doc().get("errmsg").unwrap().as_str().unwrap().contains(cause), "{reply:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_that_finds_no_leader_is_labelled_retryable() {
    let id = bson::Binary { subtype: bson::spec::BinarySubtype::Uuid, bytes: vec![7; 16] };
    let reply = run(rawdoc! {"insert": "c", "documents": [{}], "lsid": {"id": id}, "txnNumber": 1i64}).await;
    assert_eq!(code(&reply), Some(6));
    let labels = reply.as_doc().get("errorLabels").unwrap().as_array().unwrap();
    assert_eq!(labels.get("0").unwrap().as_str(), Some("RetryableWriteError"));
}

#[tokio::test(start_paused = true)]
async fn the_time_limit_ends_a_wait_for_a_leader() {
    let begun = Instant::now();
    assert_eq!(code(&run(rawdoc! {"find": "c", "tailable": false, "maxTimeMS": 250}).await), Some(50));
    assert_eq!(begun.elapsed(), Duration::from_millis(250));
}

#[tokio::test(start_paused = true)]
async fn a_handshake_is_followed_by_a_stream_of_heartbeats() {
    let mut client = connect();
    client.write_all(&query(&rawdoc! {"isMaster": 1, "client": {"driver": "any"}})).await.unwrap();
    let ([_, _, answered, opcode, _], reply) = receive(&mut client).await;
    assert_eq!((answered, opcode, reply.as_doc().get("msg").unwrap().as_str()), (7, 1, Some("isdbgrid")));

    let version = reply.as_doc().get("topologyVersion").unwrap().as_doc().unwrap().as_raw().to_owned();
    let hello = rawdoc! {"hello": 1, "topologyVersion": version, "maxAwaitTimeMS": 1000, "$db": "admin"};
    client.write_all(&message(1 << 16, &hello, &[])).await.unwrap();
    let (begun, mut previous) = (Instant::now(), 7);
    for beat in 1..=3 {
        let ([_, id, answered, _, flags], _) = receive(&mut client).await;
        assert_eq!((answered, flags, begun.elapsed()), (previous, 2, Duration::from_secs(beat)));
        previous = id;
    }
}

#[tokio::test(start_paused = true)]
async fn a_connection_outlives_a_bad_message_but_not_a_bad_length() {
    let mut client = connect();
    let mut malformed = message(0, &rawdoc! {"ping": 1, "$db": "test"}, &[]);
    *malformed.last_mut().unwrap() = 1;
    client.write_all(&message(2, &rawdoc! {"unanswered": 1, "$db": "test"}, &[])).await.unwrap();
    client.write_all(&malformed).await.unwrap();
    assert_eq!(code(&receive(&mut client).await.1), Some(22));

    client.write_all(&[0x7F; 16]).await.unwrap();
    assert_eq!(code(&receive(&mut client).await.1), Some(17));
    assert!(client.read_u8().await.is_err());
}
