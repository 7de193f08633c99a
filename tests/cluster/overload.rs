//! Work that is too long or too large, rival batches, and options that must not promise more than they do.

use std::io::Write;
use std::net::TcpStream;
use std::time::Duration;

use bson::{Document, doc, rawdoc};
use futures_util::TryStreamExt;
use futures_util::future::join_all;
use stipple_client::Client;
use stipple_client::membership::RemovalState;

use crate::harness::*;

const SUM: &str = "function (key, values) { return Array.sum(values); }";
/// No call is long enough to be stopped as a runaway, but over all the points they take hours.
const SLOW_MAP: &str = "function () { let x = 0; for (let i = 0; i < 3e6; i++) x += i % 7; emit(x, 1); }";

fn numbered(count: i32) -> Vec<Document> {
    (0..count).map(|id| doc! {"_id": id, "n": id}).collect()
}

fn slow_job() -> Document {
    doc! {"mapReduce": "points", "map": SLOW_MAP, "reduce": SUM, "out": "sums", "$db": "slow"}
}

/// Sends a command to one router, and leaves it running for as long as the socket lives.
fn begin(cluster: &Cluster, node: &str, command: &Document) -> TcpStream {
    let mut socket = TcpStream::connect(cluster.topology().node(node).unwrap().client_address().unwrap()).unwrap();
    socket.write_all(&message(&command.to_vec().unwrap(), &[])).unwrap();
    socket
}

async fn terms(client: &Client) -> Vec<u64> {
    client.cluster_status().await.unwrap().groups.iter().map(|group| group.term).collect()
}

/// Waits until every node is computing, or until none is.
#[cfg(target_os = "linux")]
async fn await_work(cluster: &Cluster, is_wanted: bool) {
    /// Of a second, in the kernel's hundredths. An idle node uses one or two.
    const BUSY_TICKS_MIN: u64 = 6;
    let ticks = |node| {
        let status = std::fs::read_to_string(format!("/proc/{}/stat", cluster.process_id(node))).unwrap();
        status.rsplit(") ").next().unwrap().split(' ').skip(11).take(2).map(|time| time.parse::<u64>().unwrap()).sum()
    };
    eventually(if is_wanted { "every node works" } else { "every node rests" }, async || {
        let before: [u64; 3] = NODES.map(ticks);
        tokio::time::sleep(Duration::from_secs(1)).await;
        NODES.map(ticks).iter().zip(before).all(|(after, before)| (after - before >= BUSY_TICKS_MIN) == is_wanted)
    })
    .await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_time_limit_or_a_dropped_connection_stops_every_shard() {
    let mut cluster = Cluster::start();
    let client = cluster.client().await;
    hashed(&client, "slow", &numbered(60_000)).await;
    cluster.settle().await;
    // This builds half a million values for each document, without JavaScript, and finds nothing.
    let widen = doc! {"$project": {"n": 1, "copies": vec!["$n"; 50_000]}};
    let pipeline = [vec![widen; 10], vec![doc! {"$match": {"copies": -1}}]].concat();
    let huge = doc! {"aggregate": "points", "pipeline": pipeline, "cursor": {}, "$db": "slow"};
    for mut command in [slow_job(), huge] {
        // Every router's node leads a shard, whose part runs on the connection's own task.
        let socket = begin(&cluster, "n1", &command);
        await_work(&cluster, true).await;
        drop(socket);
        await_work(&cluster, false).await;

        command.insert("maxTimeMS", 300);
        let mut wire = cluster.wire("n2");
        assert_refused(wire.outcome(&message(&command.to_vec().unwrap(), &[])), 50, "time limit");
        await_work(&cluster, false).await;
        wire.succeed(rawdoc! {"count": "points", "$db": "slow"});
    }
    assert_eq!(client.driver().database("slow").list_collection_names().await.unwrap(), ["points"]);
}

#[tokio::test]
async fn heavy_scans_starve_no_short_request_and_cause_no_election() {
    let mut cluster = Cluster::start();
    let client = cluster.client().await;
    let points = hashed(&client, "slow", &numbered(60_000)).await;
    cluster.settle().await;
    let terms_before = terms(&client).await;
    assert!(!terms_before.contains(&0));
    let scans: Vec<_> = NODES.iter().cycle().take(12).map(|node| begin(&cluster, node, &slow_job())).collect();
    // The pauses make this outlast several election timeouts.
    for id in 0..100 {
        points.driver().update_one(doc! {"_id": id}, doc! {"$inc": {"n": 1}}).await.unwrap();
        assert_eq!(find(&points, doc! {"_id": id}).await, [doc! {"_id": id, "n": id + 1}]);
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    assert_eq!(terms(&client).await, terms_before);
    for scan in scans {
        scan.set_nonblocking(true).unwrap();
        assert!(scan.peek(&mut [0]).is_err(), "a scan ended before the short requests did");
    }
}

#[tokio::test]
async fn a_sort_beyond_memory_needs_the_disk() {
    let cluster = Cluster::shared();
    let points = hashed(&cluster.client().await, "spill", &numbered(1500)).await;
    // After the limit, everything runs in one place.
    let pipeline = [
        doc! {"$limit": 2000},
        doc! {"$addFields": {"padding": "x".repeat(100_000)}},
        doc! {"$sort": {"n": -1, "padding": 1}},
        doc! {"$project": {"_id": 1}},
    ];
    assert_refused(points.driver().aggregate(pipeline.clone()).allow_disk_use(false).await, 292, "");
    assert_eq!(ids(&aggregate(&points, pipeline).await), Vec::from_iter((0..1500).rev()));
}

#[tokio::test]
async fn a_failed_map_reduce_leaves_no_collection_behind() {
    let cluster = Cluster::start();
    let client = cluster.client().await;
    hashed(&client, "failed", &numbered(100)).await;
    client.collection("failed", "places").create_2d_index("value", [0.0, 50.0]).await.unwrap();
    // Half of the results lie outside the target's index, and the others are written.
    let map = "function () { emit(this._id, [this.n, 1]); }";
    let job =
        doc! {"mapReduce": "points", "map": map, "reduce": "function (key, all) { return all[0]; }", "out": "places"};
    assert_refused(client.driver().database("failed").run_command(job).await, 13027, "2d");
    let documents =
        async || client.cluster_status().await.unwrap().groups.iter().map(|group| group.documents).sum::<u64>();
    eventually("only the source's documents remain", async || documents().await == 100).await;
}

#[tokio::test]
async fn rival_ordered_batches_each_stop_at_their_first_error() {
    let cluster = Cluster::shared();
    let points = hashed(&cluster.client().await, "rivals", &[]).await;
    for round in 0..30 {
        // Each batch has its own documents on both sides of one that all of them want.
        let batch = |rival: i32| {
            let own = move |place| doc! {"_id": format!("{round} {rival} {place}"), "round": round, "place": place};
            (0..6).map(own).chain([doc! {"_id": round}]).chain((6..12).map(own)).collect::<Vec<_>>()
        };
        let outcomes = join_all((0..4).map(|rival| points.driver().insert_many(batch(rival)).into_future())).await;
        assert_eq!(outcomes.iter().flatten().count(), 1);
        assert_eq!(count(&points, doc! {"round": round, "place": {"$lt": 6}}).await, 4 * 6);
        assert_eq!(count(&points, doc! {"round": round, "place": {"$gte": 6}}).await, 6);
    }
}

#[tokio::test]
async fn hints_and_write_concerns_claim_only_what_is_so() {
    let cluster = Cluster::shared();
    let client = cluster.client().await;
    let (points, database) = (hashed(&client, "claims", &numbered(10)).await, client.driver().database("claims"));
    let outcome = |mut command: Document| {
        command.insert("$db", "claims");
        cluster.wire("n3").outcome(&message(&command.to_vec().unwrap(), &[]))
    };
    let hinted = |hint: bson::Bson| {
        [
            doc! {"find": "points", "hint": &hint},
            doc! {"count": "points", "hint": &hint},
            doc! {"distinct": "points", "key": "n", "hint": &hint},
            doc! {"aggregate": "points", "pipeline": [], "cursor": {}, "hint": &hint},
            doc! {"explain": {"find": "points", "hint": &hint}},
            doc! {"update": "points", "updates": [{"q": {"n": -1}, "u": {}, "hint": &hint}]},
            doc! {"delete": "points", "deletes": [{"q": {"n": -1}, "limit": 1, "hint": &hint}]},
            doc! {"findAndModify": "points", "query": {"n": -1}, "remove": true, "hint": &hint},
        ]
    };
    let commands = || hinted("n_1".into()).into_iter().chain(hinted(doc! {"n": 1.0}.into()));
    database
        .run_command(doc! {"createIndexes": "points", "indexes": [{"key": {"n": 1}, "name": "n_1"}]})
        .await
        .unwrap();
    commands().for_each(|command| outcome(command).unwrap());
    let cursor = points.driver().find(doc! {}).hint(mongodb::options::Hint::Name("n_1".into())).await.unwrap();
    assert_eq!(cursor.try_collect::<Vec<_>>().await.unwrap().len(), 10);
    points.driver().drop_index("n_1").await.unwrap();
    commands().for_each(|command| assert_refused(outcome(command), 2, "existing index"));

    let insert = |w: i32| outcome(doc! {"insert": "points", "documents": [{"w": w}], "writeConcern": {"w": w}});
    insert(2).unwrap();
    assert_refused(insert(3), 238, "w: 3");
    assert_refused(insert(7), 100, "7 replicas");
    assert_eq!(count(&points, doc! {"w": {"$gt": 0}}).await, 1);
    assert_refused(outcome(doc! {"insert": "points", "documents": [{"_id": {"a": [{"$b": 1}]}}]}), 52, "$b");
}

#[tokio::test]
async fn a_shard_comes_and_goes_on_the_wire_and_no_write_fails() {
    let cluster = Cluster::start();
    let client = cluster.client().await;
    assert_eq!(client.add_shard(Some("extra"), None).await.unwrap(), "extra");
    let admin = client.driver().database("admin");
    assert_refused(admin.run_command(doc! {"addShard": "set/host:1"}).await, 2, "addNode");
    admin.run_command(doc! {"enableSharding": "elastic", "primaryShard": "extra"}).await.unwrap();
    let (sharded, whole) = (hashed(&client, "elastic", &[]).await, client.collection("elastic", "whole"));
    whole.driver().insert_many(numbered(100)).await.unwrap();
    assert!(sharded.stats().await.unwrap().shards.contains_key("extra"));
    // These routers hear nothing more of the collection until its shard is gone.
    let read = |node| cluster.wire(node).succeed(rawdoc! {"count": "whole", "$db": "elastic"}).get_i32("n").unwrap();
    assert_eq!(NODES.map(read), [100; 3]);

    let writers = Writers::start(&sharded).await;
    assert_eq!(client.remove_shard("extra").await.unwrap().state, RemovalState::Started);
    let is_removed = async || client.remove_shard("extra").await.unwrap().state == RemovalState::Completed;
    eventually("the shard is removed", is_removed).await;
    writers.make_progress().await;
    assert_eq!(writers.audit().await, Vec::<String>::new());
    assert_eq!((NODES.map(read), client.list_shards().await.unwrap().len()), ([100; 3], 3));
}
