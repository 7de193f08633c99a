//! What is lost or damaged on one node is rebuilt from the others, and what cannot be rebuilt is named.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bson::spec::BinarySubtype;
use bson::{Binary, Document, doc};
use futures_util::TryStreamExt;
use stipple_client::Collection;
use tempfile::TempDir;

use crate::elasticity::holders;
use crate::harness::*;

const GROUPS: [&str; 4] = ["config", "shard1", "shard2", "shard3"];
const OUT_OF_DISK_SPACE: i32 = 14031;

/// Random bytes do not compress, so most of a segment is these.
fn noisy(count: i32) -> Vec<Document> {
    let document = |id: i32| {
        let mut bytes = vec![0; 200];
        fastrand::Rng::with_seed(id as u64).fill(&mut bytes);
        doc! {"_id": id, "noise": Binary { subtype: BinarySubtype::Generic, bytes }}
    };
    (0..count).map(document).collect()
}

fn largest_file(folder: &Path) -> Option<(u64, PathBuf)> {
    let files = fs::read_dir(folder).ok()?.flatten();
    files.filter_map(|file| Some((file.metadata().ok()?.len(), file.path()))).max()
}

fn changed(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|file| file.modified()).ok()
}

/// Waits until a checkpoint has put the documents in a segment, and published it.
async fn await_segment(folder: &Path) -> PathBuf {
    let is_published =
        |(bytes, path): &(u64, PathBuf)| *bytes > 100_000 && changed(&folder.join("manifest")) >= changed(path);
    eventually("a segment is written", async || largest_file(folder).as_ref().is_some_and(is_published)).await;
    largest_file(folder).unwrap().1
}

/// Flips one byte in place.
fn damage(path: &Path, offset: u64) {
    use std::os::unix::fs::FileExt;
    let (file, mut byte) = (fs::File::options().read(true).write(true).open(path).unwrap(), [0]);
    file.read_exact_at(&mut byte, offset).unwrap();
    file.write_all_at(&[!byte[0]], offset).unwrap();
}

fn damage_middle(path: &Path) {
    damage(path, fs::metadata(path).unwrap().len() / 2);
}

/// Waits until the node has made that many new replicas, and the cluster is whole again.
async fn await_rebuild(cluster: &mut Cluster, node: &str, replicas: usize) {
    cluster.await_log(node, "made a new replica", replicas).await;
    let status = cluster.settle().await;
    assert!(GROUPS.iter().all(|group| holders(&status, group) == NODES), "{status}");
}

/// Reads everything from `node`'s own copies: it alone has the last write, so no other can lead.
async fn assert_whole(cluster: &mut Cluster, node: &str, name: &str, documents: &[Document]) {
    let others: Vec<_> = NODES.into_iter().filter(|other| *other != node).collect();
    cluster.kill(others[0]);
    hashed(&cluster.client().await, "last", &noisy(50)).await;
    cluster.kill(others[1]);
    cluster.start_node(others[0]);
    assert!(find(&cluster.client().await.collection(name, "points"), doc! {}).await == documents);
}

/// The node is the one that founded the cluster, which must not do so again.
#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_wiped_node_rejoins_and_is_refilled() {
    let mut cluster = Cluster::start();
    let (client, documents) = (cluster.client().await, noisy(3000));
    hashed(&client, "kept", &documents).await;
    let writers = Writers::start(&hashed(&client, "busy", &[]).await).await;
    cluster.kill("n1");
    fs::remove_dir_all(cluster.directory().join("n1")).unwrap();
    cluster.start_node("n1");
    await_rebuild(&mut cluster, "n1", GROUPS.len()).await;
    writers.audit().await;
    assert_whole(&mut cluster, "n1", "kept", &documents).await;
}

#[tokio::test]
async fn a_dead_node_has_its_replicas_rebuilt_on_the_others() {
    let mut cluster = Cluster::start_with("dead_node_seconds = 5");
    let documents = noisy(3000);
    hashed(&cluster.client().await, "kept", &documents).await;
    cluster.add_node("n4").await;
    cluster.kill("n1");
    eventually("n1 is replaced", async || {
        let status = cluster.run("status", &[]).await;
        GROUPS.iter().all(|group| holders(&status, group) == ["n2", "n3", "n4"])
    })
    .await;
    cluster.run("remove-node", &["n1"]).await;
    cluster.kill("n2");
    assert!(find(&cluster.client().await.collection("kept", "points"), doc! {}).await == documents);
}

#[tokio::test]
async fn the_scrub_finds_a_damaged_segment_and_the_replica_is_rebuilt() {
    let mut cluster = Cluster::start_with("scrub_seconds = 1");
    let documents = noisy(9000);
    hashed(&cluster.client().await, "kept", &documents).await;
    let segment = await_segment(&cluster.directory().join("n2/shard-1")).await;
    damage_middle(&segment);
    await_rebuild(&mut cluster, "n2", 1).await;
    assert!(cluster.log("n2").contains(segment.file_name().unwrap().to_str().unwrap()));
    assert_whole(&mut cluster, "n2", "kept", &documents).await;
}

#[tokio::test]
async fn a_node_that_starts_with_a_damaged_manifest_or_log_is_rebuilt() {
    let mut cluster = Cluster::start();
    let documents = noisy(9000);
    hashed(&cluster.client().await, "kept", &documents).await;
    let folder = cluster.directory().join("n3");
    await_segment(&folder.join("shard-2")).await;
    cluster.kill("n3");
    damage_middle(&folder.join("shard-2/manifest"));
    damage_middle(&folder.join("node"));
    cluster.start_node("n3");
    await_rebuild(&mut cluster, "n3", 1).await;

    cluster.kill("n3");
    for file in fs::read_dir(folder.join("log")).unwrap().flatten().filter(|file| file.metadata().unwrap().len() > 0) {
        damage(&file.path(), 0);
    }
    cluster.start_node("n3");
    await_rebuild(&mut cluster, "n3", 1 + GROUPS.len()).await;
    assert_whole(&mut cluster, "n3", "kept", &documents).await;
}

async fn scan(points: &Collection) -> mongodb::error::Result<Vec<Document>> {
    points.driver().find(doc! {}).await?.try_collect().await
}

#[tokio::test]
async fn a_damaged_replica_is_kept_while_its_peers_hide_damage_of_their_own() {
    let mut cluster = Cluster::start();
    let client = cluster.client().await;
    hashed(&client, "first", &noisy(9000)).await;
    hashed(&client, "second", &noisy(9000)).await;
    hashed(&client, "sound", &noisy(20)).await;
    let folders = NODES.map(|node| cluster.directory().join(node).join("shard-1"));
    let segments = |folder: &Path| {
        let files = fs::read_dir(folder).unwrap().flatten().map(|file| file.path());
        let mut paths: Vec<_> = files.filter(|path| path.extension().is_some_and(|it| it == "segment")).collect();
        paths.sort();
        paths
    };
    for folder in &folders {
        eventually("both collections have segments", async || segments(folder).len() >= 2).await;
        eventually("they are published", async || {
            segments(folder).iter().all(|path| changed(&folder.join("manifest")) >= changed(path))
        })
        .await;
    }
    NODES.into_iter().for_each(|node| cluster.kill(node));
    // Opening checks the end of a segment, but not its middle.
    let kept = segments(&folders[0]);
    damage(&kept[0], fs::metadata(&kept[0]).unwrap().len() - 1);
    folders[1..].iter().for_each(|folder| damage_middle(segments(folder).last().unwrap()));
    NODES.into_iter().for_each(|node| cluster.start_node(node));

    let status = cluster.await_status("shard1 has no undamaged replica to rebuild from").await;
    assert!(status.contains(kept[0].file_name().unwrap().to_str().unwrap()), "{status}");
    assert!(kept.iter().all(|path| path.exists()) && !cluster.log("n1").contains("deleted its replica"));
    cluster.kill("n2");
    assert!(find(&cluster.client().await.collection("sound", "points"), doc! {}).await == noisy(20));
}

#[tokio::test]
async fn a_node_that_has_just_stopped_withholds_the_all_clear() {
    let mut cluster = Cluster::start();
    cluster.settle().await;
    cluster.terminate("n3").await;
    let status = cluster.run("status", &[]).await;
    assert!(status.contains("n3 is silent") && !status.contains("in place"), "{status}");
}

#[tokio::test]
async fn with_no_other_copy_the_error_names_the_file_and_the_rest_is_served() {
    let (ports, directory) = (Ports::claim(), TempDir::new().unwrap());
    let (server, client) = serve(directory.path(), ports.first, &[]).await;
    client.collection("harmed", "points").driver().insert_many(noisy(5000)).await.unwrap();
    client.collection("sound", "points").driver().insert_one(doc! {"_id": 1}).await.unwrap();
    let segment = await_segment(&directory.path().join("shard-1")).await;
    server.kill().await;
    damage_middle(&segment);

    let (_server, client) = serve(directory.path(), ports.first, &[]).await;
    let (harmed, sound) = (client.collection("harmed", "points"), client.collection("sound", "points"));
    let error = scan(&harmed).await.unwrap_err().to_string();
    assert!(error.contains(segment.file_name().unwrap().to_str().unwrap()), "{error}");
    sound.driver().insert_one(doc! {"_id": 2}).await.unwrap();
    assert_eq!(ids(&find(&sound, doc! {}).await), [1, 2]);
    assert!(segment.exists());

    harmed.driver().drop().await.unwrap();
    harmed.driver().insert_one(doc! {"_id": 3}).await.unwrap();
    assert_eq!(ids(&scan(&harmed).await.unwrap()), [3]);
}

#[tokio::test]
async fn below_the_headroom_only_writes_that_add_data_are_refused() {
    let (ports, directory) = (Ports::claim(), TempDir::new().unwrap());
    let (server, client) = serve(directory.path(), ports.first, &[]).await;
    client.collection("tight", "points").driver().insert_many(noisy(100)).await.unwrap();
    server.kill().await;

    let (server, client) = serve(directory.path(), ports.first, &["--disk-headroom-megabytes", "4000000000"]).await;
    let points = client.collection("tight", "points");
    assert_refused(points.driver().insert_one(doc! {"_id": 100}).await, OUT_OF_DISK_SPACE, "disk");
    assert_eq!(points.driver().delete_many(doc! {"_id": {"$gte": 40}}).await.unwrap().deleted_count, 60);
    assert!(find(&points, doc! {}).await == noisy(40));
    server.kill().await;

    let (_server, client) = serve(directory.path(), ports.first, &[]).await;
    let points = client.collection("tight", "points");
    points.driver().insert_one(doc! {"_id": 100}).await.unwrap();
    assert_eq!(count(&points, doc! {}).await, 41);
}
