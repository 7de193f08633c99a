//! What this release stores must open, whole, in every later one.
//!
//! `format-1.zip` holds the folder of a node that was killed, a backup, the folder of a `stipple serve` and a network's
//! topology. These tests compare them with the values in `contents`. This command wrote it:
//!
//! ```text
//! cargo test -p stipple --test cluster -- --ignored write_the_fixture
//! ```

mod census;
mod contents;
mod write;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bson::{Bson, Document, RawDocumentBuf, doc};
use futures_util::{StreamExt, TryStreamExt};
use stipple::node::Node;
use stipple::topology::Topology;
use stipple_bench_data::Specimen;
use stipple_client::Client;
use stipple_host::{Clock, Host};
use stipple_replica::EngineLog;
use stipple_router::Door;
use tempfile::TempDir;

use self::contents::*;
use crate::harness::*;

fn fixture() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/cluster/stored_format/format-1.zip")
}

fn unpack() -> TempDir {
    let folder = TempDir::new().unwrap();
    zip::ZipArchive::new(File::open(fixture()).unwrap()).unwrap().extract(&folder).unwrap();
    folder
}

fn moments(root: &Path) -> Document {
    Document::from_reader(File::open(root.join("moments.bson")).unwrap()).unwrap()
}

/// A client, and the folder in which commands run.
struct Server {
    client: Client,
    uri: String,
    root: PathBuf,
}

impl Server {
    async fn at(uri: String, root: &Path) -> Self {
        Self { client: Client::connect(&uri).await.unwrap(), uri, root: root.to_owned() }
    }

    async fn run(&self, database: &str, command: Document) -> Document {
        let name = command.iter().next().map(|(name, value)| format!("{name}: {value}")).unwrap();
        self.client.driver().database(database).run_command(command).await.expect(&name)
    }

    fn stipple(&self, words: &[&str]) -> String {
        succeeds(stipple().current_dir(&self.root).args(words).args(["--uri", &self.uri]))
    }

    async fn list(&self, database: &str, command: Document) -> Vec<Document> {
        let database = self.client.driver().database(database);
        database.run_cursor_command(command).await.unwrap().try_collect().await.unwrap()
    }

    /// Asserts that `find` gives these documents, byte for byte, in any order.
    async fn assert_finds(&self, database: &str, find: Document, expected: impl IntoIterator<Item = &Document>) {
        let cursor = self.client.driver().database(database).run_cursor_command(find.clone()).await.unwrap();
        let found = cursor.with_type::<RawDocumentBuf>().map_ok(RawDocumentBuf::into_bytes);
        let mut found: Vec<_> = found.try_collect().await.unwrap();
        let mut expected = Vec::from_iter(expected.into_iter().map(|document| document.to_vec().unwrap()));
        found.sort();
        expected.sort();
        assert!(!expected.is_empty() && found == expected, "{database}: {find}: {} of {}", found.len(), expected.len());
    }

    /// All that a backup holds too.
    async fn check_database(&self, database: &str) {
        self.check_collections(database).await;
        self.check_zone_rules(database).await;
        self.check_account(database).await;
    }

    async fn check_collections(&self, database: &str) {
        for sample in samples().into_iter().chain([changed_parcels()]) {
            self.assert_finds(database, doc! {"find": sample.name}, sample.live()).await;
            self.check_definition(database, &sample).await;
        }
        self.check_searches(database).await;
        self.check_refusals(database).await;
        self.assert_finds(database, doc! {"find": "large"}, &[parcel(1, 20), parcel(2, 15)]).await;

        let (cloud, shops) = (&format!("{database}.cloud"), &format!("{database}.shops"));
        self.stipple(&["export", cloud, "out.las", "--overwrite"]);
        let read = |name| Specimen::from_bytes(&fs::read(self.root.join(name)).unwrap());
        read("out.las").assert_restores(&read("scan.las"));
        assert_eq!(self.stipple(&["files", "get", database, "shops.csv", "--to", "-"]), SHOPS);
        // A file must give the same ids as it did, or a repeated load would double what it holds.
        for (file, namespace, documents) in
            [("scan.las", cloud, read("scan.las").points.len()), ("shops.csv", shops, 2)]
        {
            let collection = self.client.collection(database, namespace.split_once('.').unwrap().1);
            let before = find(&collection, doc! {}).await;
            collection.driver().delete_one(doc! {"_id": &before[0]["_id"]}).await.unwrap();
            self.stipple(&["load", file, "--into", namespace]);
            assert_eq!(before.len(), documents);
            self.assert_finds(database, doc! {"find": collection.driver().name()}, &before).await;
        }
    }

    async fn check_definition(&self, database: &str, sample: &Sample) {
        let listed = self.list(database, doc! {"listCollections": 1, "filter": {"name": sample.name}}).await;
        assert_has(&listed, &doc! {"options": &sample.options});
        let indexes = self.list(database, doc! {"listIndexes": sample.name}).await;
        sample.indexes.iter().for_each(|index| assert_has(&indexes, index));
        if let Some(key) = &sample.shard_key {
            let sharded = find(&self.client.collection("config", "collections"), doc! {}).await;
            assert_has(&sharded, &doc! {"_id": format!("{database}.{}", sample.name), "key": key});
        }
    }

    /// Each goes by a stored order, box, hash or border of chunks.
    async fn check_searches(&self, database: &str) {
        let search = async |sample: Sample, hint: Option<&str>, filter: Document, holds: fn(&Document) -> bool| {
            let mut find = doc! {"find": sample.name, "filter": filter};
            find.extend(hint.map(|hint| ("hint".to_owned(), Bson::from(hint))));
            self.assert_finds(database, find, sample.live().filter(|document| holds(document))).await;
        };
        let filter = doc! {"name": "name 3", "level": {"$lt": 40}};
        search(lanes(), Some("compound"), filter, |it| it["name"] == "name 3".into() && number(&it["level"]) < 40.0)
            .await;
        search(lanes(), Some("hashed"), doc! {"divided": 514}, |it| it["divided"] == 514.into()).await;
        let filter = doc! {"loc": {"$geoWithin": {"$box": [[9.995, -1], [10.505, 1]]}}};
        search(lanes(), None, filter, |it| (9.995..10.505).contains(&number(first(&it["loc"])))).await;
        search(tracks(), Some("elements"), doc! {"tags": 11}, |it| number(&it["_id"]) % 3.0 == 1.0).await;
        let filter = doc! {"kind": 2, "tags": 2};
        search(tracks(), Some("later elements"), filter, |it| number(&it["_id"]) % 20.0 == 2.0).await;
        let ring = bson::bson!([[0.0507, -1], [0.1207, -1], [0.1207, 1], [0.0507, 1], [0.0507, -1]]);
        let area = doc! {"$geoIntersects": {"$geometry": {"type": "Polygon", "coordinates": [ring]}}};
        search(tracks(), None, doc! {"path": area, "start": {"$lt": date(200)}}, |it| {
            let (id, start) = (it.get_i32("_id").unwrap(), *it.get_datetime("start").unwrap());
            id % 2 == 0 && (51..=120).contains(&id) && start < date(200)
        })
        .await;
        search(readings(), None, doc! {"sensor.probe": 1, "time": {"$gte": date(300)}}, |it| {
            it["sensor"]["probe"] == 1.into() && *it.get_datetime("time").unwrap() >= date(300)
        })
        .await;
        for (sample, field, step) in
            [(scattered(), "_id", 1), (readings(), "_id", 200), (changed_parcels(), "district", 1)]
        {
            for document in sample.live().step_by(step) {
                let find = doc! {"find": sample.name, "filter": {field: &document[field]}};
                self.assert_finds(database, find, [document]).await;
            }
        }
        for point in find(&self.client.collection(database, "cloud"), doc! {}).await.iter().step_by(5) {
            let nearest = doc! {"find": "cloud", "filter": {"Loc": {"$near": &point["Loc"]}}, "limit": 1};
            self.assert_finds(database, nearest, [point]).await;
        }
    }

    /// A Bloom filter that was read with another hash would let duplicates in.
    async fn check_refusals(&self, database: &str) {
        let lanes = lanes();
        let same_ids = lanes.live().take(50).map(|it| doc! {"_id": &it["_id"]});
        let same_keys = lanes.live().take(50).map(|it| doc! {"wide": &it["wide"]});
        let insert = doc! {"insert": "lanes", "documents": Vec::from_iter(same_ids.chain(same_keys)), "ordered": false};
        assert_eq!(self.run(database, insert).await["n"], 0.into());
        let parcels = self.client.collection(database, "parcels");
        assert_refused(parcels.driver().insert_one(parcel(5, 0)).await, 121, "validation");
    }

    async fn check_zone_rules(&self, database: &str) {
        for (_, collection, mut keys) in zone_rules() {
            keys.insert("tag", "coast");
            let tags = self.client.collection("config", "tags");
            assert_has(&find(&tags, doc! {"ns": format!("{database}.{collection}")}).await, &keys);
        }
    }

    async fn check_account(&self, database: &str) {
        let status = self.log_in("ada", database).await;
        assert_eq!(status["authenticatedUserPrivileges"], privileges(database));
        let listed = self.run(database, doc! {"usersInfo": "ada"}).await;
        assert_eq!(first(&listed["users"])["customData"]["desk"], 7.into());
    }

    async fn log_in(&self, user: &str, database: &str) -> Bson {
        let uri = format!("{}/?authSource={database}", self.uri.replace("//", &format!("//{user}:{PASSWORD}@")));
        let server = Server::at(uri, &self.root).await;
        server.run("admin", doc! {"connectionStatus": 1, "showPrivileges": true}).await["authInfo"].clone()
    }
}

fn first(array: &Bson) -> &Bson {
    &array.as_array().unwrap()[0]
}

/// Asserts that one of `found` has all the fields of `part`. A later release may list more.
#[track_caller]
fn assert_has(found: &[Document], part: &Document) {
    fn has(whole: &Document, part: &Document) -> bool {
        part.iter().all(|(name, value)| match (whole.get(name), value) {
            (Some(Bson::Document(whole)), Bson::Document(part)) => has(whole, part),
            (Some(Bson::Int64(whole)), Bson::Int32(part)) => *whole == i64::from(*part),
            (whole, part) => whole == Some(part),
        })
    }
    assert!(found.iter().any(|whole| has(whole, part)), "{part} is not in {found:?}");
}

#[tokio::test]
async fn a_node_opens_whole() {
    let folder = unpack();
    assert_eq!(census::missing(&folder.path().join("n1")), [""; 0]);
    let cluster = Cluster::from_folder(folder);
    let (server, moments) = (Server::at(cluster.uri(), cluster.directory()).await, moments(cluster.directory()));
    for database in DATABASES {
        server.check_database(database).await;
        let past = [doc! {"$asOf": &moments[database]["time"]}, doc! {"$sort": {"_id": 1}}];
        let past = aggregate(&server.client.collection(database, "parcels"), past).await;
        assert_eq!(past, [parcels().documents, vec![parcel(9, 1)]].concat());
        for name in ["trashed", "copy"] {
            server.stipple(&["trash", "restore", &format!("{database}.{name}")]);
            server.assert_finds(database, doc! {"find": name}, &parcels().documents).await;
        }
    }
    assert_eq!(first(&server.log_in("root", "admin").await["authenticatedUserRoles"])["role"], "root".into());
    assert_eq!(server.list("padding", doc! {"listCollections": 1, "nameOnly": true}).await.len(), 2);
    assert_eq!(server.run("admin", doc! {"balancerStatus": 1}).await["mode"], "off".into());
    let shards = find(&server.client.collection("config", "shards"), doc! {"tags": "coast"}).await;
    assert_eq!(Vec::from_iter(shards.iter().map(|shard| shard.get_str("_id").unwrap())), ["archive", "shard2"]);
}

#[tokio::test]
async fn a_backup_restores_whole() {
    let (folder, ports) = (unpack(), Ports::claim());
    let _running = serve(&folder.path().join("single"), ports.first, &[]).await;
    let server = Server::at(format!("mongodb://127.0.0.1:{}", ports.first), folder.path()).await;
    server.run("admin", doc! {"addShardToZone": "shard1", "zone": "coast"}).await;
    server.stipple(&["restore", "backup"]);
    server.check_database("flushed").await;
    server.assert_finds("single", doc! {"find": "parcels"}, [&parcel(1, 10)]).await;

    let network = Topology::parse(&fs::read_to_string(folder.path().join("network.toml")).unwrap()).unwrap();
    assert_eq!(
        network.uri_with_options(),
        "mongodb://a.example:27017,b.example:27017,c.example:27017,d.example:27017/?tls=true"
    );
}

/// Goes on from the time at which the fixture was written.
struct Then {
    wall: Duration,
    started: Instant,
}

impl Clock for Then {
    fn monotonic(&self) -> Duration {
        self.started.elapsed()
    }

    fn wall(&self) -> Duration {
        self.wall + self.monotonic()
    }
}

/// Retry records and watches have long expired by today's date, so this node runs here, with a clock of its own.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn retries_and_streams_go_on_after_an_upgrade() {
    let folder = unpack();
    let (root, topology) = (folder.path(), Topology::read(folder.path()).unwrap());
    let (moments, mut host) = (moments(root), Host::system(&root.join("n1")));
    let wall = Duration::from_millis(moments.get_datetime("end").unwrap().timestamp_millis() as u64);
    host.clock = Arc::new(Then { wall, started: Instant::now() });
    let network = stipple_rpc::GrpcNetwork::new(host.clone(), &topology.name, 1, None);
    let log = EngineLog::open_attaching(&root.join("n1/log"), stipple_shard::attachments_of).unwrap();
    let router = Node::start(host.clone(), network, log, &topology).await.unwrap().router().unwrap().clone();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, http) = (listener.local_addr().unwrap(), stipple_web::Web::new(router.clone(), Vec::new(), false));
    host.spawn(router.serve(listener, Door { tls: None, http }));

    let server = Server::at(format!("mongodb://{address}"), root).await;
    for database in DATABASES {
        let replies = changes(database).map(|write| Wire::connect(address).succeed(write.try_into().unwrap()));
        let answers = Vec::from_iter(replies.map(|reply| reply.get("value").or(reply.get("n")).unwrap().clone()));
        assert_eq!(answers, [1.into(), 1.into(), 1.into(), Bson::from(parcel(2, 10)), 1.into()]);
        server.assert_finds(database, doc! {"find": "parcels"}, &changed_parcels().documents).await;

        let options = doc! {"resumeAfter": &moments[database]["token"], "fullDocument": "whenAvailable"};
        let stream = server.client.driver().database(database).aggregate([doc! {"$changeStream": options}]).await;
        let events: Vec<Document> = stream.unwrap().take(8).try_collect().await.unwrap();
        let expected = [
            doc! {"operationType": "insert", "fullDocument": parcel(9, 1)},
            doc! {"operationType": "delete", "documentKey": {"_id": 9}},
            doc! {"operationType": "insert", "fullDocument": parcel(4, 10)},
            doc! {"fullDocument": parcel(0, 11), "updateDescription": {"updatedFields": {"area": 11}}},
            doc! {"operationType": "replace", "fullDocument": parcel(1, 20)},
            doc! {"operationType": "update", "fullDocument": parcel(2, 15)},
            doc! {"operationType": "delete", "documentKey": {"_id": 3}},
            doc! {"operationType": "drop", "ns": {"db": database, "coll": "trashed"}},
        ];
        expected.iter().enumerate().for_each(|(place, event)| assert_has(&events[place..=place], event));
    }
    host.stop();
}
