//! `stipple backup` and `stipple restore`, between clusters of different shapes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed};

use bson::{Document, RawDocumentBuf, doc};
use futures_util::TryStreamExt;
use stipple_client::backup::Definition;
use stipple_client::{Client, Collection, ShardKey};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, copy};
use tokio::net::{TcpListener, TcpStream};

use crate::harness::*;

const POINTS: i32 = 40_000;

/// A `stipple serve` of its own.
struct Single {
    client: Client,
    uri: String,
    ports: Ports,
    _running: (Box<dyn Send + Sync>, TempDir),
}

impl Single {
    async fn start() -> Self {
        let (ports, directory) = (Ports::claim(), TempDir::new().unwrap());
        let (server, client) = serve(directory.path(), ports.first, &[]).await;
        let uri = format!("mongodb://127.0.0.1:{}", ports.first);
        Self { client, uri, ports, _running: (Box::new(server), directory) }
    }

    /// Runs a command through a proxy that stalls once `sent` bytes have gone to the server on one connection, or
    /// `received` bytes have come back, and kills it then.
    async fn interrupt(&self, name: &str, folder: &Path, options: &[&str], sent: u64, received: u64) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let uri = format!("mongodb://{}/?maxPoolSize=1", listener.local_addr().unwrap());
        let mut child = tokio::process::Command::from(command(name, folder, &uri))
            .args(options)
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let mut relays = tokio::task::JoinSet::new();
        loop {
            tokio::select! {
                status = child.wait() => panic!("{name} ended before it was interrupted: {status:?}"),
                Some(Ok(true)) = relays.join_next() => return child.kill().await.unwrap(),
                Ok((mut near, _)) = listener.accept() => {
                    let mut far = TcpStream::connect(("127.0.0.1", self.ports.first)).await.unwrap();
                    relays.spawn(async move {
                        let ((from_near, mut to_near), (from_far, mut to_far)) = (near.split(), far.split());
                        let (mut from_near, mut from_far) = (from_near.take(sent), from_far.take(received));
                        tokio::select! {
                            bytes = copy(&mut from_near, &mut to_far) => bytes.ok() == Some(sent),
                            bytes = copy(&mut from_far, &mut to_near) => bytes.ok() == Some(received),
                        }
                    });
                }
            }
        }
    }
}

fn command(name: &str, folder: &Path, uri: &str) -> std::process::Command {
    let mut command = stipple();
    command.arg(name).arg(folder).args(["--uri", uri]).stdin(Stdio::null());
    command
}

/// Leaves the test's thread free, so that its writers go on meanwhile.
async fn run(name: &str, folder: &Path, uri: &str, options: &[&str]) -> String {
    let mut command = command(name, folder, uri);
    command.args(options);
    tokio::task::spawn_blocking(move || succeeds(&mut command)).await.unwrap()
}

/// Noise keeps them from compressing to nothing.
fn points(ids: std::ops::Range<i32>) -> Vec<Document> {
    let point = |id: i32| {
        let mut random = fastrand::Rng::with_seed(id as u64);
        doc! {"_id": id, "Loc": [random.f64() * 90.0, random.f64() * 90.0], "noise": random.i64(..)}
    };
    ids.map(point).collect()
}

async fn stored(collection: &Collection) -> Vec<Vec<u8>> {
    let cursor = collection.driver().clone_with_type::<RawDocumentBuf>().find(doc! {}).await.unwrap();
    let mut documents: Vec<_> = cursor.map_ok(RawDocumentBuf::into_bytes).try_collect().await.unwrap();
    documents.sort();
    documents
}

/// Every collection's definition and documents.
async fn contents(client: &Client) -> Vec<(Definition, Vec<Vec<u8>>)> {
    let snapshot = client.begin_backup().await.unwrap();
    for &pin in &snapshot.pins {
        client.release(pin).await.unwrap();
    }
    let mut contents = Vec::new();
    for pinned in snapshot.collections {
        let (database, name) = pinned.definition.namespace.split_once('.').unwrap();
        let documents = stored(&client.collection(database, name)).await;
        contents.push((pinned.definition, documents));
    }
    contents
}

fn segment_sizes(folder: &Path) -> BTreeMap<PathBuf, u64> {
    let files = std::fs::read_dir(folder.join("segments")).unwrap().map(Result::unwrap);
    files.map(|file| (file.path(), file.metadata().unwrap().len())).collect()
}

fn flip_a_bit(path: &Path) {
    let mut bytes = std::fs::read(path).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    std::fs::write(path, bytes).unwrap();
}

#[tokio::test]
async fn a_backup_under_linked_writes_and_migrations_is_one_moment() {
    const BACKUPS: usize = 5;
    let (cluster, folder) = (Cluster::start(), TempDir::new().unwrap());
    let client = cluster.client().await;
    client.stop_balancer().await.unwrap();
    let chain = ranged(&client, "moment", "lane", &[1, 2, 3]).await;
    let (acknowledged, is_done) = (AtomicI32::new(0), AtomicBool::new(false));
    // Each write goes to another shard than the one before, and only after that one was acknowledged.
    let writer = async {
        for id in (0..).take_while(|_| !is_done.load(Relaxed)) {
            chain.driver().insert_one(doc! {"_id": id, "lane": id % 4}).await.unwrap();
            acknowledged.store(id + 1, Relaxed);
        }
    };
    let mover = async {
        for shard in SHARDS.iter().cycle().take_while(|_| !is_done.load(Relaxed)) {
            chain.move_chunk(doc! {"lane": 3}, shard).await.unwrap();
            let goal = acknowledged.load(Relaxed) + 20;
            eventually("writes go on", async || is_done.load(Relaxed) || acknowledged.load(Relaxed) >= goal).await;
        }
    };
    let copier = async {
        let mut spans = Vec::new();
        for _ in 0..BACKUPS {
            let goal = acknowledged.load(Relaxed) + 20;
            eventually("writes go on", async || acknowledged.load(Relaxed) >= goal).await;
            let before = acknowledged.load(Relaxed);
            run("backup", folder.path(), &cluster.uri(), &[]).await;
            spans.push(before..=acknowledged.load(Relaxed) + 1);
        }
        is_done.store(true, Relaxed);
        spans
    };
    let ((), (), spans) = tokio::join!(writer, mover, copier);

    let target = Single::start().await;
    for (number, span) in (1..).zip(spans) {
        run("restore", folder.path(), &target.uri, &["--overwrite", "--backup", &format!("{number}")]).await;
        let restored = ids(&find(&target.client.collection("moment", "points"), doc! {}).await);
        assert!(span.contains(&(restored.len() as i32)), "{} documents are not within {span:?}", restored.len());
        assert_eq!(restored, Vec::from_iter(0..restored.len() as i32));
    }
}

#[tokio::test]
async fn a_restore_into_another_shape_is_byte_for_byte() {
    let (cluster, folder) = (Cluster::start(), TempDir::new().unwrap());
    let client = cluster.client().await;
    client.stop_balancer().await.unwrap();
    let spread = hashed(&client, "spread", &points(0..POINTS)).await;
    spread.create_2d_index("Loc", [-100.0, 100.0]).await.unwrap();
    spread.driver().delete_many(doc! {"_id": {"$gte": 100, "$lt": 4000}}).await.unwrap();
    spread.driver().update_one(doc! {"_id": 7}, doc! {"$set": {"noise": "none"}}).await.unwrap();
    let admin = client.driver().database("admin");
    admin.run_command(doc! {"configureCollectionBalancing": "spread.points", "chunkSize": 0.3}).await.unwrap();
    // One shard could not have been given these by ordinary inserts.
    let twins = ranged(&client, "twins", "site", &[1, 2]).await;
    twins.driver().insert_many((0..3).map(|site| doc! {"_id": 1, "site": site})).await.unwrap();
    let odd = [
        doc! {"b": -0.0, "_id": {"k": [1, 2]}, "a": f64::NAN, "c": 1i64, "d": {"$ref": "x", "$id": null}},
        doc! {"_id": "large", "text": "x".repeat((16 << 20) - 100)},
    ];
    client.collection("plain", "odd.ones").driver().insert_many(odd).await.unwrap();
    let index = doc! {"key": {"a": -1, "b": 1}, "name": "chosen"};
    client.driver().database("plain").run_command(doc! {"createIndexes": "empty", "indexes": [index]}).await.unwrap();
    // The stored documents do not pass it, and must come back all the same.
    let validated = doc! {"collMod": "odd.ones", "validator": {"absent": 1}};
    client.driver().database("plain").run_command(validated).await.unwrap();
    let original = contents(&client).await;
    assert!(original[1].0.options.contains_key("validator"));
    assert_eq!(original.iter().map(|(_, documents)| documents.len()).collect::<Vec<_>>(), [0, 2, 36_100, 3]);
    assert_eq!((original[2].0.chunk_bytes_max, original[2].0.indexes.len()), (314_573, 2));
    assert_eq!(original[3].0.shard_key, Some(doc! {"site": 1}));

    let single = Single::start().await;
    run("backup", folder.path(), &cluster.uri(), &[]).await;
    run("restore", folder.path(), &single.uri, &[]).await;
    assert!(contents(&single.client).await == original, "three shards differ from one");

    run("backup", folder.path(), &single.uri, &[]).await;
    spread.driver().insert_one(doc! {"_id": "later"}).await.unwrap();
    twins.driver().drop().await.unwrap();
    let refusal = fails(&mut command("restore", folder.path(), &cluster.uri()));
    assert!(refusal.contains("spread.points") && refusal.contains("--overwrite"), "{refusal}");
    assert_eq!((count(&spread, doc! {"_id": "later"}).await, count(&twins, doc! {}).await), (1, 0));
    run("restore", folder.path(), &cluster.uri(), &["--overwrite"]).await;
    assert!(contents(&client).await == original, "one shard differs from three");
    assert_eq!(spread.stats().await.unwrap().shards.len(), 3);
}

#[tokio::test]
async fn a_later_backup_copies_little_and_damage_is_named() {
    let (source, directory) = (Single::start().await, TempDir::new().unwrap());
    let (folder, collection) = (&directory.path().join("new/folder"), source.client.collection("later", "points"));
    collection.driver().insert_many(points(0..POINTS)).await.unwrap();
    run("backup", folder, &source.uri, &[]).await;
    let (first, first_sizes) = (stored(&collection).await, segment_sizes(folder));
    collection.driver().insert_many(points(POINTS..POINTS + 50)).await.unwrap();
    collection.driver().delete_many(doc! {"_id": {"$lt": 50}}).await.unwrap();
    run("backup", folder, &source.uri, &[]).await;
    let second = stored(&collection).await;
    let (before, after) = (first_sizes.values().sum::<u64>(), segment_sizes(folder).values().sum::<u64>());
    assert!(before < after && after < before + before / 10, "the folder grew from {before} to {after} bytes");
    assert_eq!(run("restore", folder, &source.uri, &["--list"]).await.lines().count(), 2);

    let (largest, _) = first_sizes.iter().max_by_key(|(_, bytes)| **bytes).unwrap();
    for file in [&folder.join("000002.backup"), largest] {
        flip_a_bit(file);
        let refusal = fails(command("restore", folder, &source.uri).arg("--overwrite"));
        assert!(refusal.contains(file.to_str().unwrap()) && refusal.contains("damaged"), "{refusal}");
        assert!(stored(&collection).await == second, "a refused restore changed the collection");
        flip_a_bit(file);
    }

    // The next backup mends a segment that it shares with the earlier ones.
    flip_a_bit(largest);
    run("backup", folder, &source.uri, &[]).await;
    run("restore", folder, &source.uri, &["--overwrite", "--backup", "1"]).await;
    assert!(stored(&collection).await == first, "the first backup has changed");
    run("restore", folder, &source.uri, &["--overwrite"]).await;
    assert!(stored(&collection).await == second, "the newest backup is not the default");
}

#[tokio::test]
async fn an_interrupted_backup_or_restore_can_be_run_again() {
    let (source, target, folder) = (Single::start().await, Single::start().await, TempDir::new().unwrap());
    let fill = async |name| {
        let collection = source.client.collection("again", name);
        collection.shard(&ShardKey::range(&["noise"])).await.unwrap();
        collection.driver().insert_many(points(0..POINTS)).await.unwrap();
        collection.driver().insert_many(points(-POINTS..0)).await.unwrap();
        collection
    };
    fill("first").await;
    run("backup", folder.path(), &source.uri, &[]).await;
    let second = fill("second").await;
    second.driver().update_many(doc! {"_id": {"$lt": 0}}, doc! {"$set": {"other": true}}).await.unwrap();
    source.interrupt("backup", folder.path(), &[], u64::MAX, 100_000).await;
    assert!(run("restore", folder.path(), &target.uri, &["--check"]).await.contains("Backup 1 is whole"));
    run("backup", folder.path(), &source.uri, &[]).await;

    let original = contents(&source.client).await;
    let total_bytes: usize = original.iter().flat_map(|(_, documents)| documents).map(Vec::len).sum();
    target.interrupt("restore", folder.path(), &[], total_bytes as u64 * 9 / 10, u64::MAX).await;
    let restored = count(&target.client.collection("again", "second"), doc! {}).await;
    assert!(restored < 2 * POINTS as u64 && count(&target.client.collection("again", "first"), doc! {}).await > 0);
    run("restore", folder.path(), &target.uri, &[]).await;
    assert!(contents(&target.client).await == original, "the second run did not finish the first");
    assert_eq!(target.client.driver().list_database_names().await.unwrap(), ["again"]);

    target.client.collection("again", "second").driver().insert_one(doc! {"later": true}).await.unwrap();
    target.interrupt("restore", folder.path(), &["--overwrite"], total_bytes as u64 / 10, u64::MAX).await;
    run("restore", folder.path(), &target.uri, &[]).await;
    assert!(contents(&target.client).await == original, "the second run did not replace what the first was to");
}
