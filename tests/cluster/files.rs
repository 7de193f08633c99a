//! GridFS files: through `stipple files`, the Rust driver and HTTP, and as the originals of a shapefile.

use std::fs;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::process::{Command, Stdio};

use bson::oid::ObjectId;
use bson::{Document, doc};
use futures_util::{AsyncReadExt, AsyncWriteExt};
use mongodb::options::GridFsBucketOptions;
use stipple_client::{Client, ShardKey};
use tempfile::TempDir;

use crate::harness::*;

const CHUNK: usize = 255 << 10;

fn noise(bytes: usize) -> Vec<u8> {
    let mut data = vec![0; bytes];
    fastrand::Rng::with_seed(bytes as u64).fill(&mut data);
    data
}

/// Runs the binary in a folder of its own.
struct Shell {
    folder: TempDir,
    uri: String,
}

impl Shell {
    fn new(uri: String) -> Shell {
        Shell { folder: TempDir::new().unwrap(), uri }
    }

    fn command(&self, line: &str) -> Command {
        let mut command = stipple();
        command.current_dir(&self.folder).args(line.split(' ')).args(["--uri", &self.uri]);
        command
    }

    #[track_caller]
    fn run(&self, line: &str) -> String {
        succeeds(&mut self.command(line))
    }

    #[track_caller]
    fn refused(&self, line: &str, cause: &str) {
        let errors = fails(&mut self.command(line));
        assert!(errors.contains(cause), "{line}: {errors}");
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, bytes)).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.folder.path().join(name)).unwrap()
    }

    fn names(&self, bucket: &str) -> Vec<String> {
        let listing = self.run(&format!("files ls {bucket}"));
        listing.lines().skip(1).map(|line| line.rsplit(' ').next().unwrap().to_owned()).collect()
    }
}

async fn upload(client: &Client, database: &str, name: &str, bytes: &[u8]) {
    let mut stream = client.driver().database(database).gridfs_bucket(None).open_upload_stream(name).await.unwrap();
    stream.write_all(bytes).await.unwrap();
    stream.close().await.unwrap();
}

async fn download(client: &Client, database: &str, bucket: &str, name: &str) -> Vec<u8> {
    let options = GridFsBucketOptions::builder().bucket_name(bucket.to_owned()).build();
    let (bucket, mut bytes) = (client.driver().database(database).gridfs_bucket(options), Vec::new());
    bucket.open_download_stream_by_name(name).await.unwrap().read_to_end(&mut bytes).await.unwrap();
    bytes
}

#[tokio::test]
async fn the_command_and_the_driver_share_files() {
    let cluster = Cluster::shared();
    let (client, shell) = (cluster.client().await, Shell::new(cluster.uri()));
    shell.refused("files ls shared", "there is no bucket shared.fs");
    let sizes = [0, 1, CHUNK, CHUNK + 1, 66 * CHUNK];
    sizes.iter().for_each(|&bytes| shell.write(&format!("day/deep/{bytes}"), &noise(bytes)));
    assert!(shell.run(r#"files put shared day --metadata {"by":"ada"}"#).contains("Stored 5 files"));
    shell.run("files get shared day/deep/ --to back");
    for bytes in sizes {
        assert!(download(&client, "shared", "fs", &format!("day/deep/{bytes}")).await == noise(bytes));
        assert!(shell.read(&format!("back/deep/{bytes}")) == noise(bytes));
    }
    assert_eq!(count(&client.collection("shared", "fs.files"), doc! {"metadata.by": "ada"}).await, 5);

    upload(&client, "shared", "day/deep/1", b"newer").await;
    shell.refused("files get shared day/deep/1 --to back/deep", "add --overwrite");
    shell.run("files get shared day/deep/1 --to back/deep --overwrite");
    assert_eq!(shell.read("back/deep/1"), b"newer");
    let first = client.bucket("shared", "fs").revisions(&["day/deep/1"]).await.unwrap().remove(0);
    shell.run(&format!("files get shared --id {} --to older", first.id().as_object_id().unwrap()));
    assert_eq!(shell.read("older"), noise(1));

    upload(&client, "shared", "odd/../../up", b"text").await;
    shell.refused("files get shared odd/ --to back", "no plain path");
    assert_eq!(shell.run("files get shared odd/../../up --to -"), "text");
    shell.refused("files rm shared day/ absent", "has no file absent");
    assert!(shell.run("files rm shared day/").contains("Removed 6 files"));
    assert_eq!(shell.names("shared"), ["odd/../../up"]);
    assert_eq!(count(&client.collection("shared", "fs.chunks"), doc! {}).await, 1);
}

#[tokio::test]
async fn blob_files_are_sharded_migrated_replicated_and_backed_up() {
    let mut cluster = Cluster::start();
    let (client, shell) = (cluster.client().await, Shell::new(cluster.uri()));
    client.stop_balancer().await.unwrap();
    let (chunks, whole) = (client.collection("moved", "fs.chunks"), client.collection("moved", "whole"));
    chunks.shard(&ShardKey::range(&["files_id", "n"])).await.unwrap();
    shell.write("scan", &noise(40 * CHUNK + 9));
    shell.run("files put moved scan");
    upload(&client, "moved", "photo", &noise(2 * CHUNK)).await;
    let large = doc! {"_id": 1, "data": bson::Binary {subtype: 0.into(), bytes: noise(8 << 20)}};
    whole.driver().insert_one(&large).await.unwrap();

    let id = client.bucket("moved", "fs").newest("scan").await.unwrap().unwrap().id().clone();
    for (n, shard) in [20, 10, 0].into_iter().zip(SHARDS) {
        chunks.split_at(doc! {"files_id": &id, "n": n}).await.unwrap();
        chunks.move_chunk(doc! {"files_id": &id, "n": n}, shard).await.unwrap();
    }
    let tiers = async |name: &str| {
        let stats = client.driver().database("moved").run_command(doc! {"collStats": name}).await.unwrap();
        let tier = |name| stats.get_document("tiers").unwrap().get_document(name).unwrap().get_i32("count").unwrap();
        ["segments", "sharedBlobs", "ownBlobs"].map(tier)
    };
    assert_eq!((tiers("fs.chunks").await, tiers("whole").await), ([1, 42, 0], [0, 0, 1]));

    cluster.kill("n2");
    let client = cluster.client().await;
    shell.run("files get moved scan --to copy");
    assert!(shell.read("copy") == shell.read("scan"));
    shell.run("backup saved");
    client.driver().database("moved").drop().await.unwrap();
    shell.run("restore saved");
    assert!(download(&client, "moved", "fs", "scan").await == shell.read("scan"));
    assert!(download(&client, "moved", "fs", "photo").await == noise(2 * CHUNK));
    assert!(find(&client.collection("moved", "whole"), doc! {}).await == [large]);
}

#[tokio::test]
async fn a_chunk_is_found_and_kept_unique_among_many_blob_files() {
    let (ports, folder) = (Ports::claim(), TempDir::new().unwrap());
    let (_server, client) = serve(folder.path(), ports.first, &[]).await;
    let chunks = client.collection("many", "fs.chunks");
    let index = doc! {"key": {"files_id": 1, "n": 1}, "name": "chunk", "unique": true};
    let database = client.driver().database("many");
    database.run_command(doc! {"createIndexes": "fs.chunks", "indexes": [index]}).await.unwrap();
    // Equal values are kept once, so each of these full blob files is small.
    let data = bson::Binary { subtype: 0.into(), bytes: vec![7; 1 << 20] };
    let chunk = |file: i32, n: i32| doc! {"files_id": file, "n": n, "data": &data};
    for file in 0..17 {
        chunks.driver().insert_many((0..8).map(|n| chunk(file, n))).await.unwrap();
    }
    assert_refused(chunks.driver().insert_one(chunk(5, 7)).await, 11000, "dup key");
    chunks.driver().insert_one(chunk(5, 8)).await.unwrap();
    for (file, expected) in [(5.0, 9), (16.0, 8), (17.0, 0)] {
        assert_eq!(count(&chunks, doc! {"files_id": file}).await, expected);
    }
}

#[tokio::test]
async fn a_large_file_is_written_once_and_outlives_a_crash() {
    let (ports, folder) = (Ports::claim(), TempDir::new().unwrap());
    let bytes = noise(34 * CHUNK);
    // The first run is killed before its usual checkpoint, so the second reads the file from its log.
    let (server, client) = serve(folder.path(), ports.first, &[]).await;
    client.bucket("once", "fs").put("first", None, std::io::Cursor::new(bytes.clone())).await.unwrap();
    server.kill().await;
    let (_server, client) = serve(folder.path(), ports.first, &[]).await;
    assert!(download(&client, "once", "fs", "first").await == bytes);

    let large_files = |part: &str| {
        let files = walkdir::WalkDir::new(folder.path()).into_iter().flatten();
        let files = files.filter(|file| file.path().extension().is_some_and(|ending| ending == part));
        Vec::from_iter(
            files.flat_map(|file| fs::metadata(file.path())).filter(|it| it.len() > 8 << 20).map(|it| it.ino()),
        )
    };
    // A slow test may find that the log has let its copy go already.
    eventually("a blob file has the log's bytes", async || {
        client.bucket("once", "fs").put("next", None, std::io::Cursor::new(bytes.clone())).await.unwrap();
        let attached = large_files("attached");
        client.driver().database("admin").run_command(doc! {"fsync": 1}).await.unwrap();
        large_files("segment").iter().any(|file| attached.contains(file))
    })
    .await;
}

#[tokio::test]
async fn an_interrupted_upload_is_never_seen_and_is_swept_once_it_is_old() {
    // Another test's restore would hold the sweep back.
    let (ports, folder) = (Ports::claim(), TempDir::new().unwrap());
    let (_server, client) = serve(folder.path(), ports.first, &[]).await;
    let shell = Shell::new(format!("mongodb://127.0.0.1:{}", ports.first));
    let chunks = client.collection("cut", "fs.chunks");
    let mut put = shell.command("files put cut - --name half").stdin(Stdio::piped()).spawn().unwrap();
    put.stdin.as_mut().unwrap().write_all(&noise(34 * CHUNK)).unwrap();
    eventually("a batch is in", async || count(&chunks, doc! {}).await > 0).await;
    put.kill().and_then(|()| put.wait()).unwrap();
    assert!(shell.names("cut").is_empty());

    // Of three old uploads, one was given up, one goes on, and one has its record.
    let old = |file: &str, n: i32| doc! {"_id": ObjectId::from_parts(9, [file.len() as u8; 5], [n as u8; 3]), "files_id": file, "n": n};
    let others =
        [old("left", 0), old("left", 1), old("going", 0), doc! {"files_id": "going", "n": 1}, old("recorded", 0)];
    chunks.driver().insert_many(others).await.unwrap();
    client.collection("cut", "fs.files").driver().insert_one(doc! {"_id": "recorded"}).await.unwrap();
    assert_eq!(shell.run("files sweep cut"), "Cleared 2 chunks of 1 unfinished file.\n");
    assert_eq!((count(&chunks, doc! {"files_id": "left"}).await, count(&chunks, doc! {}).await), (0, 36));

    client.collection("cut", "fs.files").driver().drop().await.unwrap();
    shell.refused("files sweep cut", "the trash has cut.fs.files");
    shell.run("trash empty cut.fs.files");
    shell.refused("files sweep cut", "there is no collection cut.fs.files");
    assert_eq!(count(&chunks, doc! {}).await, 36);
}

#[tokio::test]
async fn http_serves_ranges_and_nothing_serves_a_file_with_a_hole() {
    let cluster = Cluster::shared();
    let (client, shell, http) = (cluster.client().await, Shell::new(cluster.uri()), Http::to(&cluster, "n1"));
    let (bytes, path) = (noise(10 * CHUNK + 5), "/api/v1/databases/served/buckets/fs/files/site%2F%22a%22%20b.html");
    let file = client.bucket("served", "fs").put("site/\"a\" b.html", None, std::io::Cursor::new(bytes.clone())).await;
    let (id, length) = (file.unwrap().id().as_object_id().unwrap(), bytes.len());
    let whole = http.get(path);
    assert!(whole.status == 200 && whole.body == bytes);
    let headers = ["content-type", "content-disposition", "x-content-type-options"].map(|it| whole.header(it).unwrap());
    assert_eq!(headers, ["application/octet-stream", "attachment; filename*=UTF-8''%22a%22%20b.html", "nosniff"]);
    let head = http.send("HEAD", &format!("/api/v1/databases/served/buckets/fs/ids/{id}"), "");
    assert!(head.body.is_empty() && head.header("content-length") == Some(&length.to_string()));

    let ranged = |range: &str| http.with("Range", &format!("bytes={range}"));
    let ranges =
        [("0-0", 0..1), ("261119-261120", CHUNK - 1..CHUNK + 1), ("7-", 7..length), ("-6", length - 6..length)];
    for (range, part) in ranges.into_iter().chain([("9-99999999999999999999", 9..length), ("-9999999", 0..length)]) {
        let answer = ranged(range).get(path);
        assert_eq!(answer.header("content-range").unwrap(), format!("bytes {}-{}/{length}", part.start, part.end - 1));
        assert!(answer.status == 206 && answer.body == bytes[part], "{range}");
    }
    ranged(&format!("{length}-")).get(path).refused(416, "none of the file");
    ranged("0-1,5-6").get(path).refused(400, "several parts");
    ranged("5-1").get(path).refused(400, "is not like");
    http.get(&format!("{path}x")).refused(404, "no file has the name");
    let tag = whole.header("etag").unwrap();
    for (name, statuses) in [("If-Range", [206, 200]), ("If-Match", [206, 412]), ("If-None-Match", [304, 206])] {
        assert_eq!([tag, "\"other\""].map(|tag| ranged("0-0").with(name, tag).get(path).status), statuses, "{name}");
    }

    let chunks = client.collection("served", "fs.chunks");
    chunks.driver().delete_one(doc! {"n": 10}).await.unwrap();
    let broken = http.get(path);
    assert!(broken.header("content-length") == Some(&length.to_string()) && broken.body.len() < length);
    ranged("-1").get(path).refused(500, "chunk 10 is missing");
    shell.refused("files get served site/", "chunk 10 is missing");
    let short = bson::Binary { subtype: 0.into(), bytes: vec![1] };
    chunks.driver().update_one(doc! {"n": 1}, doc! {"$set": {"data": short}}).await.unwrap();
    http.get(path).refused(500, "chunk 1 has 1 bytes");
    shell.refused("files get served site/", "chunk 1 has 1 bytes");
    assert_eq!(fs::read_dir(shell.folder.path().join("site")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_shapefile_keeps_its_metadata_its_files_and_its_features() {
    let cluster = Cluster::shared();
    let (client, shell) = (cluster.client().await, Shell::new(cluster.uri()));
    shell.write("wells.csv", b"name,lon,lat\nnorth,10.5,47.25\nsouth,10.25,46.5\n");
    shell.run("load wells.csv --into kept.table");
    shell.run("export kept.table wells.shp");
    // An export has a column of ids, which most shapefiles lack.
    let mut table = shell.read("wells.dbf");
    shell.run("load wells.shp --into kept.identified");
    assert!(shell.run("sources kept.identified").contains("unknown"));
    client.collection("kept", "identified").driver().drop().await.unwrap();
    shell.run("load wells.csv --into kept.identified");
    assert!(!shell.run("sources kept.identified").contains("wells.shp"));
    assert!(shell.names("kept.identified.sources").is_empty());
    let at = table.windows(4).position(|name| name == b"_id\0").unwrap();
    table[at] = b'f';
    shell.write("wells.dbf", &table);
    shell.run("load wells.shp --into kept.wells");
    // The same features, from a file of the same length. It gains a revision, and the others do not.
    shell.write("wells.cpg", &shell.read("wells.cpg").to_ascii_lowercase());
    assert!(shell.run("load wells.shp --into kept.wells").contains("2 were there already"));

    let wells = client.collection("kept", "wells");
    wells.driver().insert_one(doc! {"_id": "by hand"}).await.unwrap();
    let [source] = &wells.sources().list().await.unwrap()[..] else { panic!("there is not one source") };
    assert_eq!((source.state.to_string(), count(&wells, source.filter()).await), ("complete".to_owned(), 2));
    let layer = source.layer.as_ref().unwrap();
    assert_eq!(layer.get("extent").unwrap(), &bson::bson!([[10.25, 46.5], [10.5, 47.25]]));
    assert_eq!(layer.get_str("shape").unwrap(), "Point");
    assert_eq!(layer.get_str("prj").unwrap().as_bytes(), shell.read("wells.prj").trim_ascii());
    let fields = layer.get_array("fields").unwrap().iter().filter_map(|field| field.as_document());
    assert_eq!(Vec::from_iter(fields.map(|field: &Document| field.get_str("name").unwrap())), ["fid", "name"]);

    let folder = source.originals.as_ref().unwrap();
    assert_eq!(shell.names("kept.wells.sources").len(), 6);
    shell.run(&format!("files get kept.wells.sources {folder}"));
    for ending in ["shp", "shx", "dbf", "prj", "cpg"] {
        assert_eq!(shell.read(&format!("{folder}wells.{ending}")), shell.read(&format!("wells.{ending}")));
    }
    assert!(shell.run("sources kept.wells --remove wells.shp").contains("its 2 documents"));
    assert!(shell.names("kept.wells.sources").is_empty() && wells.sources().list().await.unwrap().is_empty());
    assert_eq!(count(&wells, doc! {}).await, 1);
}
