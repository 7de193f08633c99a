//! Makes the fixture with the binary under test.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use bson::{DateTime, Document, doc};
use stipple::topology::FILE_NAME;
use stipple_access::Credential;
use stipple_bench_data::{EPSG, Specimen};
use tempfile::TempDir;
use walkdir::WalkDir;
use zip::write::SimpleFileOptions;

use super::contents::*;
use super::{Server, census, fixture};
use crate::harness::*;

/// Beside a smaller catalog there is no file of recent entries.
const LARGE_CATALOG_BYTES: usize = 256 << 10;

#[tokio::test]
#[ignore = "a released fixture is never written again"]
async fn write_the_fixture() {
    let credential = Credential::new(PASSWORD).unwrap();
    let settings = format!("first_administrator = {{ name = 'root', credential = '{credential}' }}");
    let mut cluster = Cluster::init(&["--shards", "2", "--replicas", "1"], &settings);
    let (root, node) = (&cluster.directory().to_owned(), &cluster.directory().join("n1"));
    let server = Server::at(cluster.uri(), root).await;
    fs::write(root.join("scan.las"), scan().to_bytes()).unwrap();
    fs::write(root.join("shops.csv"), SHOPS).unwrap();

    server.run("admin", doc! {"addShard": "spare"}).await;
    let remove = async || server.run("admin", doc! {"removeShard": "spare"}).await["state"] == "completed".into();
    eventually("a shard is removed", remove).await;
    server.client.stop_balancer().await.unwrap();
    server.run("admin", doc! {"addShard": "archive", "compression": "best", "zones": ["coast"]}).await;
    server.run("admin", doc! {"addShardToZone": "shard2", "zone": "coast"}).await;
    server.client.set_trash_retention(LONG_SECONDS as u32).await.unwrap();
    let mut moments = doc! {"flushed": fill(&server, &cluster, "flushed").await};
    server.stipple(&["backup", "backup"]);

    let deadline = Instant::now() + Duration::from_secs(20);
    let lacks_nothing = async || {
        server.run("admin", doc! {"fsync": 1}).await;
        census::missing(node).is_empty() || Instant::now() > deadline
    };
    eventually("merges and checkpoints have ended", lacks_nothing).await;
    assert_eq!(census::missing(node), [""; 0], "the fixture would lack these");
    let padding = doc! {"$set": {"padding": " ".repeat(LARGE_CATALOG_BYTES)}};
    server.run("padding", doc! {"create": "view", "viewOn": "nothing", "pipeline": [padding]}).await;
    let is_large = || fs::metadata(node.join("config/catalog")).is_ok_and(|it| it.len() > LARGE_CATALOG_BYTES as u64);
    eventually("the catalog is written", async || is_large()).await;
    server.run("padding", doc! {"create": "recent"}).await;
    eventually("its recent entries are written", async || node.join("config/recent").exists()).await;

    // Opening a pipe that nobody reads never ends, so no later checkpoint gets as far as its rename.
    let shards = fs::read_dir(node).unwrap().map(|entry| entry.unwrap().path().join("manifest"));
    let manifests = Vec::from_iter(shards.filter(|manifest| manifest.exists()));
    let drafts = ["config/catalog.new", "config/recent.new"].map(|draft| node.join(draft));
    for draft in manifests.iter().map(|manifest| manifest.with_extension("next")).chain(drafts) {
        eventually("no checkpoint is running", async || Command::new("mkfifo").arg(&draft).status().unwrap().success())
            .await;
    }
    let checkpoints = [manifests, vec![node.join("config/catalog"), node.join("config/recent")]].concat();
    let read_all = || Vec::from_iter(checkpoints.iter().map(|path| fs::read(path).unwrap()));
    let before = read_all();
    moments.insert("logged", fill(&server, &cluster, "logged").await);
    moments.insert("end", DateTime::now());
    cluster.kill("n1");
    assert!(read_all() == before, "the second database is not only in the log");
    let log = Vec::from_iter(fs::read_dir(node.join("log")).unwrap().map(|entry| entry.unwrap().path()));
    for ending in ["raftlog", "rewrite", "attached"] {
        assert!(log.iter().any(|path| path.extension() == Some(ending.as_ref())), "{log:?} lacks {ending}");
    }
    fs::write(root.join("moments.bson"), moments.to_vec().unwrap()).unwrap();

    write_network_topology(root);
    let ports = Ports::claim();
    let (single, client) = serve(&root.join("single"), ports.first, &[]).await;
    client.collection("single", "parcels").driver().insert_one(parcel(1, 10)).await.unwrap();
    single.kill().await;
    pack(root);
}

/// With waveforms, an extra dimension, a coordinate system, and a record too long to lie within that of its source.
fn scan() -> Specimen {
    let mut scan = Specimen::random(1, 10, 60).with_extra("Range", 3, Some(0.1));
    let keys = [1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, EPSG].map(u16::to_le_bytes);
    scan.records.push(Specimen::record("LASF_Projection", 34735, keys.concat()));
    scan.extended_records.push(Specimen::record("vendor", 3, vec![3; 70 << 10]));
    scan
}

/// Returns a token and a time from before the changes to the parcels.
async fn fill(server: &Server, cluster: &Cluster, database: &str) -> Document {
    let (run, admin) = (|command| server.run(database, command), |command| server.run("admin", command));
    let name = |collection: &str| format!("{database}.{collection}");
    admin(doc! {"enableSharding": database, "primaryShard": "shard1"}).await;
    for sample in samples().into_iter().chain([parcels()]) {
        let mut create = doc! {"create": sample.name};
        create.extend(sample.options.clone());
        run(create).await;
        if let Some(key) = &sample.shard_key {
            admin(doc! {"shardCollection": name(sample.name), "key": key}).await;
        }
        if !sample.indexes.is_empty() {
            run(doc! {"createIndexes": sample.name, "indexes": &sample.indexes}).await;
        }
        let collection = server.client.collection(database, sample.name);
        collection.driver().insert_many(&sample.documents).await.unwrap();
        let deleted = Vec::from_iter(sample.deleted().map(|document| document["_id"].clone()));
        collection.driver().delete_many(doc! {"_id": {"$in": deleted}}).await.unwrap();
    }
    admin(doc! {"moveChunk": name("archived"), "find": {"_id": 0}, "to": "archive"}).await;
    admin(doc! {"configureCollectionBalancing": name("archived"), "chunkSize": 3}).await;
    server.stipple(&["load", "scan.las", "--into", &name("cloud")]);
    server.stipple(&["load", "shops.csv", "--into", &name("shops")]);
    server.stipple(&["files", "put", database, "shops.csv"]);
    for (command, collection, keys) in zone_rules() {
        let mut rule = doc! {command: name(collection), "zone": "coast"};
        rule.extend(keys);
        admin(rule).await;
    }
    run(doc! {"create": "large", "viewOn": "parcels", "pipeline": [{"$match": {"area": {"$gte": 15}}}]}).await;
    run(doc! {"createRole": "mapper", "roles": [], "privileges": privileges(database)}).await;
    run(doc! {"createUser": "ada", "pwd": PASSWORD, "roles": ["mapper"], "customData": {"desk": 7}}).await;

    // Two copies are replaced. One stays in the trash, and the other leaves a shard with a dropped collection.
    for _ in 0..3 {
        run(doc! {"aggregate": "parcels", "pipeline": [{"$out": "copy"}], "cursor": {}}).await;
    }
    let trash = server.client.trash().await.unwrap().collections;
    server.client.purge_from_trash(trash.iter().find(|it| it.ns == name("copy")).unwrap().id).await.unwrap();
    admin(doc! {"renameCollection": name("copy"), "to": name("trashed")}).await;
    let stream = run(doc! {"aggregate": 1, "pipeline": [{"$changeStream": {}}], "cursor": {}}).await;
    let time = run(doc! {"insert": "parcels", "documents": [parcel(9, 1)]}).await["operationTime"].clone();
    run(doc! {"delete": "parcels", "deletes": [{"q": {"_id": 9}, "limit": 0}]}).await;
    changes(database).for_each(|write| _ = cluster.wire("n1").succeed(write.try_into().unwrap()));
    admin(doc! {"moveChunk": name("parcels"), "find": {"district": 200}, "to": "shard2"}).await;
    run(doc! {"drop": "trashed"}).await;
    doc! {"token": stream["cursor"]["postBatchResumeToken"].clone(), "time": time}
}

/// Only the topology is kept, since certificates expire.
fn write_network_topology(root: &Path) {
    let folder = TempDir::new().unwrap();
    let options = "--hosts a.example,b.example,c.example,d.example --alias db.example --analysis-nodes 1 \
                   --sites east/r1,east/r2,west,west --leader-site east";
    succeeds(stipple().args(["cluster", "init"]).arg(folder.path()).args(options.split(' ')));
    let settings = "dead_node_seconds = 60\ndisk_headroom_megabytes = 100\nscrub_seconds = 60\n\
                    slow_query_milliseconds = 5\nclient_port_certificate = 'own.crt'\nclient_port_key = 'own.key'\n";
    let text = fs::read_to_string(folder.path().join(FILE_NAME)).unwrap();
    fs::write(root.join("network.toml"), format!("{settings}{text}")).unwrap();
}

fn pack(root: &Path) {
    let mut archive = zip::ZipWriter::new(File::create(fixture()).unwrap());
    let options = SimpleFileOptions::default().compression_level(Some(9));
    for entry in WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter().map(Result::unwrap) {
        let name = entry.path().strip_prefix(root).unwrap().to_str().unwrap();
        if entry.file_type().is_dir() {
            archive.add_directory(name, options).unwrap();
        } else if entry.file_type().is_file() && !name.ends_with("/reserve") && name != "n1.log" {
            archive.start_file(name, options).unwrap();
            std::io::copy(&mut File::open(entry.path()).unwrap(), &mut archive).unwrap();
        }
    }
    archive.finish().unwrap();
}
