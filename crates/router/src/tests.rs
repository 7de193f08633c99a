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
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

use crate::Router;
use crate::compression::Compressor;
use crate::compression::tests::inflated;
use crate::connection::{REQUEST_BYTES_IN_FLIGHT_MAX, STALL_MAX};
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
    Router::new(Host::simulated(MemoryDisk::default(), 1), Arc::new(Leaderless::default()), vec![1], Default::default())
}

fn caller() -> crate::Caller {
    router().caller(([127, 0, 0, 1], 0).into(), None)
}

async fn run(mut command: RawDocumentBuf) -> DocBuf {
    command.append(bson::raw::cstr!("$db"), "test");
    caller().run(command.into_bytes().into()).await
}

fn code(reply: &DocBuf) -> Option<i64> {
    reply.as_doc().get("code").and_then(Value::to_i64)
}

fn connect() -> DuplexStream {
    connect_to(&router()).0
}

fn connect_to(router: &Arc<Router>) -> (DuplexStream, JoinHandle<std::io::Result<()>>) {
    let ((client, server), router) = (tokio::io::duplex(64), router.clone());
    (client, tokio::spawn(async move { router.serve_connection(&[], server, None).await }))
}

fn retryable_insert() -> RawDocumentBuf {
    let id = bson::Binary { subtype: bson::spec::BinarySubtype::Uuid, bytes: vec![7; 16] };
    rawdoc! {"insert": "c", "documents": [{}], "lsid": {"id": id}, "txnNumber": 1i64, "$db": "test"}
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
    let preferring = |preference: RawDocumentBuf| rawdoc! {"find": "c", "$readPreference": preference};
    let refusals = [
        (rawdoc! {"frobnicate": 1}, 59, "frobnicate"),
        (rawdoc! {"find": "c", "colour": 1}, 40415, "find.colour"),
        (rawdoc! {"find": "c", "tailable": true}, 2, "tailable"),
        (rawdoc! {"find": "c", "batchSize": -1}, 2, "find.batchSize"),
        (rawdoc! {"find": "c", "limit": 1, "limit": 2}, 40413, "find.limit"),
        (rawdoc! {"find": "c", "readConcern": {"level": "snapshot"}}, 238, "snapshot"),
        (preferring(rawdoc! {}), 40414, "mode"),
        (preferring(rawdoc! {"mode": "Nearest"}), 2, "Nearest"),
        (preferring(rawdoc! {"mode": "nearest", "tags": {}}), 14, "tags"),
        (preferring(rawdoc! {"mode": "nearest", "tags": [{"site": 5}]}), 13111, "site"),
        (preferring(rawdoc! {"mode": "nearest", "maxStalenessSeconds": -1}), 2, "maxStalenessSeconds"),
        (preferring(rawdoc! {"mode": "nearest", "maxStalenessSeconds": 89}), 160, "90"),
        (preferring(rawdoc! {"mode": "primary", "maxStalenessSeconds": 90}), 2, "maxStalenessSeconds"),
        (preferring(rawdoc! {"mode": "primary", "tags": [{}, {}]}), 2, "tags"),
        (preferring(rawdoc! {"mode": "primary", "hedge": {}}), 72, "hedge"),
        (rawdoc! {"find": "c", "$readPreference": "nearest"}, 14, "$readPreference"),
        (
            rawdoc! {"find": "c", "$readPreference": {"mode": "secondary"}, "readConcern": {"level": "linearizable"}},
            10107,
            "primary",
        ),
        (rawdoc! {"find": "c", "startTransaction": true}, 20, "transactions"),
        (rawdoc! {"find": "c$"}, 73, "c$"),
        (rawdoc! {"explain": {"count": "c", "colour": 1}}, 40415, "count.colour"),
        (rawdoc! {"find": "c", "hint": 5}, 9, "hint"),
        (rawdoc! {"find": "c", "hint": {"$natural": 0}}, 2, "$natural"),
        (rawdoc! {"insert": "c", "documents": [{}], "writeConcern": {"w": -1}}, 9, "-1"),
        (rawdoc! {"insert": "c"}, 40414, "insert.documents"),
        (rawdoc! {"insert": "c", "documents": []}, 16, "not 0"),
        (rawdoc! {"insert": "c", "documents": [{}], "writeConcern": {"w": "east"}}, 79, "east"),
        (rawdoc! {"update": "c", "updates": [{"q": {}, "u": {}, "collation": {"locale": "fr"}}]}, 238, "collation"),
        (rawdoc! {"update": "c", "updates": [{"q": {}, "u": 5}]}, 9, "update"),
        (rawdoc! {"delete": "c", "deletes": [{"q": {}, "limit": 2}]}, 9, "limit"),
        (rawdoc! {"findAndModify": "c", "remove": true, "new": true}, 9, "new"),
        (rawdoc! {"create": "c", "capped": true}, 238, "create.capped"),
        (rawdoc! {"getMore": 5i64, "collection": "c"}, 43, "5"),
        (rawdoc! {"restoreDocuments": "c", "contents": "text"}, 14, "binary"),
        (rawdoc! {"listShards": 1}, 13, "admin"),
        (rawdoc! {"find": "c", "writeConcern": {}}, 72, "write concern"),
        (rawdoc! {"drop": "c", "readConcern": {"level": "majority"}}, 72, "majority"),
        (rawdoc! {"dbStats": 1, "apiVersion": "1", "apiStrict": true}, 323, "dbStats"),
        (rawdoc! {"dbStats": 1, "scale": 0.5}, 2, "scale"),
    ];
    for (command, expected, cause) in refusals {
        let reply = run(command).await;
        assert_eq!(code(&reply), Some(expected), "{reply:?}");
        assert!(reply.as_doc().get("errmsg").unwrap().as_str().unwrap().contains(cause), "{reply:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_work_of_a_caller_is_listed_and_ends_when_it_is_killed_or_dropped() {
    let router = router();
    let [mut worker, mut watcher] = [(); 2].map(|()| router.caller(([127, 0, 0, 1], 0).into(), None));
    let mut operation = async || {
        sleep(Duration::from_secs(1)).await;
        let reply = watcher.run(rawdoc! {"currentOp": 1, "op": "insert", "$db": "admin"}.into_bytes().into()).await;
        reply.as_doc().get("inprog").unwrap().as_array().unwrap().values().next()?.as_doc()?.get("opid")?.to_i64()
    };
    tokio::select! {
        biased;
        reply = worker.run(retryable_insert().into_bytes().into()) => panic!("{reply:?}"),
        listed = operation() => assert!(listed.is_some()),
    }
    assert_eq!(operation().await, None);
    let kill = async { router.clients.kill(operation().await.unwrap() as i32, |_| true) };
    let (reply, was_found) = tokio::join!(worker.run(retryable_insert().into_bytes().into()), kill);
    assert_eq!((code(&reply), was_found), (Some(11601), true));
}

#[tokio::test(start_paused = true)]
async fn a_write_that_finds_no_leader_is_labelled_retryable() {
    let reply = caller().run(retryable_insert().into_bytes().into()).await;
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

/// It waits for a leader for half a minute.
fn waiting_request(flags: u32) -> Vec<u8> {
    message(flags, &rawdoc! {"find": "c", "$db": "test"}, &[])
}

fn ping() -> Vec<u8> {
    message(0, &rawdoc! {"ping": 1, "$db": "test"}, &[])
}

#[tokio::test(start_paused = true)]
async fn a_request_ends_with_its_connection_unless_it_wants_no_reply() {
    for (flags, is_abandoned) in [(0, true), (2, false)] {
        let (mut client, served) = connect_to(&router());
        client.write_all(&waiting_request(flags)).await.unwrap();
        sleep(Duration::from_secs(1)).await;
        drop(client);
        sleep(Duration::from_secs(1)).await;
        assert_eq!(served.is_finished(), is_abandoned);
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_that_is_sent_early_is_answered_in_its_turn() {
    let mut client = connect();
    client.write_all(&waiting_request(0)).await.unwrap();
    sleep(Duration::from_secs(1)).await;
    client.write_all(&ping()).await.unwrap();
    assert_eq!(code(&receive(&mut client).await.1), Some(6));
    assert_eq!(code(&receive(&mut client).await.1), None);
}

#[tokio::test(start_paused = true)]
async fn a_drain_tells_watchers_then_serves_a_while_then_refuses() {
    let router = router();
    let [mut watcher, mut slow, mut late] = [(); 3].map(|()| connect_to(&router).0);
    let version =
        rawdoc! {"processId": bson::oid::ObjectId::from_bytes(router.process_id.as_value().as_object_id().unwrap())};
    let hello = rawdoc! {"hello": 1, "topologyVersion": version, "maxAwaitTimeMS": 60_000, "$db": "admin"};
    watcher.write_all(&message(1 << 16, &hello, &[])).await.unwrap();
    slow.write_all(&message(0, &rawdoc! {"find": "c", "maxTimeMS": 5000, "$db": "test"}, &[])).await.unwrap();
    sleep(Duration::from_secs(1)).await;

    let (begun, drain) = (Instant::now(), tokio::spawn(async move { router.drain().await }));
    let ([.., flags], reply) = receive(&mut watcher).await;
    assert_eq!((code(&reply), flags, begun.elapsed()), (Some(91), 0, Duration::from_millis(200)));
    late.write_all(&ping()).await.unwrap();
    assert_eq!(code(&receive(&mut late).await.1), None);

    sleep(Duration::from_secs(2)).await;
    late.write_all(&message(0, &retryable_insert(), &[])).await.unwrap();
    let reply = receive(&mut late).await.1;
    assert!(code(&reply) == Some(91) && reply.as_doc().get("errorLabels").is_some() && !drain.is_finished());
    assert_eq!(code(&receive(&mut slow).await.1), Some(50));
    drain.await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn stalled_large_requests_delay_only_other_large_ones() {
    const CLAIMED_BYTES: usize = 32 << 20;
    let (router, mut stalled) = (router(), Vec::new());
    for _ in 0..REQUEST_BYTES_IN_FLIGHT_MAX / CLAIMED_BYTES {
        let (mut client, _) = connect_to(&router);
        client.write_all(&[&(CLAIMED_BYTES as u32).to_le_bytes()[..], &[0; 100_000]].concat()).await.unwrap();
        stalled.push(client);
    }
    let (begun, (mut client, _)) = (Instant::now(), connect_to(&router));
    let large = message(0, &rawdoc! {"ping": 1, "comment": "x".repeat(200_000), "$db": "test"}, &[]);
    for (request, wait) in [(ping(), Duration::ZERO), (large, STALL_MAX)] {
        client.write_all(&request).await.unwrap();
        assert_eq!((code(&receive(&mut client).await.1), begun.elapsed()), (None, wait));
    }
    assert!(stalled[0].read_u8().await.is_err());
}

#[tokio::test(start_paused = true)]
async fn a_client_that_reads_no_reply_gives_up_its_large_request() {
    let (mut client, served) = connect_to(&router());
    let large = message(0, &rawdoc! {"hello": 1, "comment": "x".repeat(200_000), "$db": "admin"}, &[]);
    client.write_all(&large).await.unwrap();
    assert_eq!(served.await.unwrap().unwrap_err().kind(), std::io::ErrorKind::TimedOut);
}

#[tokio::test(start_paused = true)]
async fn a_hello_from_an_earlier_process_is_answered_once() {
    const EXHAUST_ALLOWED: u32 = 1 << 16;
    let known = rawdoc! {"processId": bson::oid::ObjectId::from_bytes([1; 12]), "counter": 0i64};
    let hello = rawdoc! {"hello": 1, "topologyVersion": known, "maxAwaitTimeMS": 10_000, "$db": "admin"};
    let mut client = connect();
    client.write_all(&message(EXHAUST_ALLOWED, &hello, &[])).await.unwrap();
    let ([.., flags], reply) = receive(&mut client).await;
    assert_eq!((flags, code(&reply)), (0, None));
}

async fn ask(client: &mut DuplexStream, mut command: RawDocumentBuf) -> bson::Document {
    command.append(bson::raw::cstr!("$db"), "admin");
    client.write_all(&message(0, &command, &[])).await.unwrap();
    bson::Document::from_reader(receive(client).await.1.as_bytes()).unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_killed_request_fails_and_its_connection_serves_the_next() {
    for flags in [0, 2] {
        let router = router();
        let [mut victim, mut killer] = [(); 2].map(|()| connect_to(&router).0);
        victim.write_all(&waiting_request(flags)).await.unwrap();
        sleep(Duration::from_secs(3)).await;
        let (begun, listed) = (Instant::now(), ask(&mut killer, rawdoc! {"currentOp": 1, "ns": "test.c"}).await);
        let [bson::Bson::Document(found)] = &listed.get_array("inprog").unwrap()[..] else { panic!("{listed}") };
        assert_eq!((found.get_str("op").unwrap(), found.get_i64("secs_running").unwrap()), ("query", 3));

        let kill = rawdoc! {"killOp": 1, "op": found.get_i32("opid").unwrap()};
        ask(&mut killer, kill.clone()).await;
        if flags == 0 {
            assert_eq!(code(&receive(&mut victim).await.1), Some(11601));
        }
        victim.write_all(&waiting_request(0)).await.unwrap();
        assert_eq!(begun.elapsed(), Duration::ZERO);
        ask(&mut killer, kill).await;
        assert_eq!(code(&receive(&mut victim).await.1), Some(6));
    }
}

#[tokio::test(start_paused = true)]
async fn counts_outlast_their_connections() {
    let router = router();
    let (mut client, served) = connect_to(&router);
    ask(&mut client, rawdoc! {"insert": "c", "documents": [{}, {}]}).await;
    drop(client);
    served.await.unwrap().unwrap();
    let status = ask(&mut connect_to(&router).0, rawdoc! {"serverStatus": 1, "metrics": 0}).await;
    let counts =
        bson::doc! {"insert": 2i64, "query": 0i64, "update": 0i64, "delete": 0i64, "getmore": 0i64, "command": 1i64};
    assert_eq!((status.get_document("opcounters").unwrap(), status.get("metrics")), (&counts, None));
    assert_eq!(status.get_document("connections").unwrap().get_i32("current").unwrap(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_long_reply_is_compressed_as_its_request_was() {
    let mut client = connect();
    let hello = ask(&mut client, rawdoc! {"hello": 1, "compression": ["lz4", "zstd", "snappy"]}).await;
    assert_eq!(hello["compression"], bson::bson!(["zstd", "snappy"]));
    for (_, compressor) in Compressor::ALL {
        client.write_all(&compressor.compress(&ping())).await.unwrap();
        assert_eq!(code(&receive(&mut client).await.1), None);

        let list = rawdoc! {"listCommands": 1, "comment": "x".repeat(200_000), "$db": "admin"};
        client.write_all(&compressor.compress(&message(1, &list, &[]))).await.unwrap();
        let mut frame = client.read_u32_le().await.unwrap().to_le_bytes().to_vec();
        frame.resize(crate::wire::frame_bytes(*frame.first_chunk().unwrap()).unwrap(), 0);
        client.read_exact(&mut frame[4..]).await.unwrap();
        let (reply, used) = inflated(&frame).unwrap();
        assert!(used == compressor && crate::wire::parse(&reply).unwrap().body.get("commands").is_some());
    }
}
