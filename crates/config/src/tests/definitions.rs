//! Three real config replicas on a paused clock, against shards that only record what they are told.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bson::{RawDocumentBuf, rawdoc};
use bytes::Bytes;
use parking_lot::Mutex;
use stipple_document::Code;
use stipple_host::{Host, MemoryDisk};
use stipple_proto::config_request::Kind;
use stipple_proto::config_response::Kind as Answer;
use stipple_proto::*;
use stipple_replica::{MemoryLog, Replicas};
use stipple_rpc::{CONFIG_GROUP, Error, GroupClient, MemoryCluster, Service};
use tokio::time::{Instant, sleep};

use crate::{ConfigServer, Routes};

/// The node that holds every shard, and the test's client.
const SHARD_NODE: u64 = 9;

#[derive(Default)]
struct Recorded {
    definitions: BTreeMap<u64, CollectionDefinition>,
    settled: BTreeMap<u64, bool>,
    /// Requests wait while this is set.
    stalled: bool,
    has_documents: bool,
    /// The most indexes that a definition may have, if there is a limit.
    indexes_max: Option<usize>,
}

#[derive(Default)]
struct RecordingShard(Mutex<Recorded>);

impl Service for RecordingShard {
    type Request = ShardRequest;

    async fn handle(self: Arc<Self>, request: ShardRequest) -> Result<ShardResponse, Error> {
        use shard_request::Kind;
        use shard_response::Kind as Answer;
        while self.0.lock().stalled {
            sleep(Duration::from_millis(10)).await;
        }
        if matches!(request.kind, Some(Kind::Donate(_))) {
            return std::future::pending().await;
        }
        let (mut shard, mut kind) = (self.0.lock(), Answer::Done(ShardDone {}));
        match request.kind.unwrap() {
            Kind::Define(define) => {
                let definition = define.definition.unwrap();
                let not_empty =
                    shard.has_documents && define.ownership.is_some_and(|own| own.ranges != [KeyRange::default()]);
                let refused = not_empty || shard.indexes_max.is_some_and(|max| definition.indexes.len() > max);
                if !refused {
                    shard.definitions.insert(definition.id, definition);
                }
                let refusal = refused.then(|| ShardError {
                    code: 13027,
                    message: "it does not fit".into(),
                    ..Default::default()
                });
                kind = Answer::Defined(DefineResponse { refusal, not_empty });
            }
            Kind::Drop(drop) => _ = shard.definitions.remove(&drop.collection),
            Kind::Settle(settle) => _ = shard.settled.insert(settle.migration, settle.committed),
            Kind::Usage(_) => kind = Answer::Usage(UsageResponse::default()),
            other => panic!("no test leads to {other:?}"),
        }
        Ok(ShardResponse { kind: Some(kind) })
    }
}

struct Cluster {
    network: MemoryCluster,
    hosts: BTreeMap<u64, Host>,
    shards: [Arc<RecordingShard>; 3],
    client: GroupClient,
}

impl Cluster {
    async fn start() -> Self {
        let group = |id, nodes| GroupMember { id, name: format!("shard{id}"), nodes, ..Default::default() };
        let groups = [group(0, vec![1, 2, 3])].into_iter().chain((1..=3).map(|id| group(id, vec![SHARD_NODE])));
        let nodes = [1, 2, 3, SHARD_NODE].map(super::cluster::member).into();
        let members = Members { nodes, groups: groups.collect(), ..Default::default() };
        let network = MemoryCluster::default();
        let hosts = BTreeMap::from([1, 2, 3, SHARD_NODE].map(|id| (id, Host::simulated(MemoryDisk::default(), id))));
        for id in 1..=3 {
            let own = network.join(id, hosts[&id].clone());
            let replicas = Replicas::start(hosts[&id].clone(), own.clone(), MemoryLog::new());
            replicas.create(CONFIG_GROUP, id, &[1, 2, 3]).await.unwrap();
            ConfigServer::start(hosts[&id].clone(), own, &replicas, members.clone()).await.unwrap();
        }
        let own = network.join(SHARD_NODE, hosts[&SHARD_NODE].clone());
        let shards: [Arc<RecordingShard>; 3] = Default::default();
        (1..).zip(&shards).for_each(|(id, shard)| own.services().register(id, shard.clone()));
        Self { network, hosts, shards, client: GroupClient::new(own, CONFIG_GROUP, vec![1, 2, 3]) }
    }

    /// A refusal is returned as its code.
    async fn ask(&self, kind: Kind) -> Result<Option<Answer>, Code> {
        match self.client.call(ConfigRequest { kind: Some(kind) }).await {
            Ok(reply) => Ok(reply.response.kind),
            Err(Error::Failure { code, .. }) => Err(Code(code)),
            Err(error) => panic!("{error}"),
        }
    }

    async fn routes(&self, kind: Kind) -> Option<Routes> {
        let Ok(Some(Answer::Routes(update))) = self.ask(kind).await else { panic!("the answer is not routes") };
        Routes::updated(None, update).unwrap()
    }

    async fn get(&self) -> Option<Routes> {
        self.routes(Kind::GetRoutes(Routes::request("db.c", None))).await
    }

    /// How many indexes each shard has on the collection, or 0 if it lacks the collection.
    fn indexes(&self, id: u64) -> [usize; 3] {
        self.shards.each_ref().map(|shard| shard.0.lock().definitions.get(&id).map_or(0, |found| found.indexes.len()))
    }

    /// Sends a request, crashes the leader while shard 1 holds it up, and never sends it again.
    async fn crash_during(&self, kind: Kind, stall: bool) {
        self.shards[0].0.lock().stalled = stall;
        assert!(tokio::time::timeout(Duration::from_millis(500), self.ask(kind)).await.is_err());
        self.hosts[&self.client.leader()].stop();
        self.network.crash(self.client.leader());
        self.shards[0].0.lock().stalled = false;
        sleep(Duration::from_secs(10)).await;
    }
}

fn bytes(document: RawDocumentBuf) -> Bytes {
    document.into_bytes().into()
}

fn create(request_id: u64, temporary: bool) -> Kind {
    Kind::CreateCollection(CreateCollection { namespace: "db.c".into(), request_id, temporary, ..Default::default() })
}

fn shard(key: RawDocumentBuf) -> Kind {
    Kind::ShardCollection(ShardCollection { namespace: "db.c".into(), shard_key: bytes(key), ..Default::default() })
}

fn hashed() -> Kind {
    shard(rawdoc! { "_id": "hashed" })
}

fn index(spec: RawDocumentBuf) -> Kind {
    Kind::CreateIndexes(CreateIndexes { collection_id: 1, indexes: vec![bytes(spec)] })
}

#[tokio::test(start_paused = true)]
async fn racing_creations_make_one_collection() {
    let cluster = Cluster::start().await;
    let answers = futures_util::future::join_all((1..=8).map(|id| cluster.ask(create(id, false)))).await;
    let routes = answers.into_iter().map(|answer| match answer {
        Ok(Some(Answer::Routes(routes))) => (routes.collection.unwrap().id, routes.created),
        other => panic!("{other:?}"),
    });
    let (ids, created): (Vec<_>, Vec<_>) = routes.unzip();
    assert_eq!((ids, created.iter().filter(|created| **created).count()), (vec![1; 8], 1));
    assert_eq!(cluster.indexes(1), [1, 0, 0]);
}

#[tokio::test(start_paused = true)]
async fn a_hashed_key_spreads_only_an_empty_collection() {
    for (has_documents, indexes) in [(false, [1, 1, 1]), (true, [1, 0, 0])] {
        let cluster = Cluster::start().await;
        cluster.shards[0].0.lock().has_documents = has_documents;
        for _ in 0..2 {
            let routes = cluster.routes(hashed()).await.unwrap();
            assert_eq!((routes.chunks.chunk_count(), cluster.indexes(1)), (indexes.iter().sum(), indexes));
        }
        assert_eq!(cluster.ask(shard(rawdoc! { "x": 1 })).await, Err(Code::AlreadyInitialized));
    }
}

#[tokio::test(start_paused = true)]
async fn indexes_conflict_as_in_mongodb_and_roll_back_when_refused() {
    let cluster = Cluster::start().await;
    cluster.routes(hashed()).await;
    let counts = |before, after| Ok(Some(Answer::Indexes(IndexCounts { before, after, refusal: None })));
    let refusal = ShardError { code: 13027, message: "it does not fit".into(), ..ShardError::default() };
    let refused = IndexCounts { before: 2, after: 3, refusal: Some(refusal) };
    let drop = |request_id, index: &str| {
        Kind::DropIndexes(DropIndexes { collection_id: 1, request_id, selector: bytes(rawdoc! { "index": index }) })
    };
    cluster.shards[2].0.lock().indexes_max = Some(2);
    for (request, expected) in [
        (index(rawdoc! { "key": { "p": "2d" }, "name": "a" }), counts(1, 2)),
        (index(rawdoc! { "key": { "p": "2d" }, "name": "a" }), counts(2, 2)),
        (index(rawdoc! { "key": { "_id": 1.0 }, "name": "b" }), counts(2, 2)),
        (index(rawdoc! { "key": { "q": 1 }, "name": "a" }), Err(Code::IndexKeySpecsConflict)),
        (index(rawdoc! { "key": { "p": "2d" }, "name": "b" }), Err(Code::IndexOptionsConflict)),
        (index(rawdoc! { "key": { "p": "2d" }, "name": "a", "max": 999 }), Err(Code::IndexOptionsConflict)),
        (index(rawdoc! { "key": { "q": 1 }, "unique": true }), Err(Code::CannotCreateIndex)),
        (index(rawdoc! { "key": { "q": 1 } }), Ok(Some(Answer::Indexes(refused)))),
        (drop(1, "_id_"), Err(Code::InvalidOptions)),
        (drop(2, "a"), counts(2, 1)),
        (drop(2, "a"), counts(2, 1)),
        (drop(3, "a"), counts(1, 1)),
    ] {
        assert_eq!(cluster.ask(request.clone()).await, expected, "{request:?}");
        assert_eq!(cluster.indexes(1), [cluster.get().await.unwrap().collection.indexes.len(); 3]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_replacement_keeps_the_indexes_and_waits_for_no_timer() {
    let cluster = Cluster::start().await;
    cluster.routes(create(1, false)).await;
    let started = Instant::now();
    let collection_id = cluster.routes(create(7, true)).await.unwrap().collection.id;
    cluster.ask(index(rawdoc! { "key": { "q": 1 } })).await.unwrap();
    for _ in 0..2 {
        cluster.routes(Kind::RenameOver(RenameOver { collection_id })).await;
        assert_eq!((cluster.indexes(1), cluster.indexes(collection_id)), ([2, 0, 0], [2, 0, 0]));
    }
    assert_eq!(cluster.get().await.unwrap().collection.id, collection_id);
    assert!(started.elapsed() < Duration::from_millis(100), "{:?}", started.elapsed());
}

#[tokio::test(start_paused = true)]
async fn the_trash_keeps_the_last_three_that_were_replaced_and_a_drop_can_race_with_that() {
    let cluster = Cluster::start().await;
    cluster.routes(create(1, false)).await;
    for collection_id in 2..=6 {
        cluster.routes(create(collection_id, true)).await;
        cluster.routes(Kind::RenameOver(RenameOver { collection_id })).await;
    }
    sleep(Duration::from_secs(3)).await;
    assert_eq!([1, 2, 3, 4, 5, 6].map(|id| cluster.indexes(id)[0]), [0, 0, 1, 1, 1, 1]);

    for collection_id in 7..=30 {
        cluster.routes(create(collection_id, true)).await;
        let replace = cluster.ask(Kind::RenameOver(RenameOver { collection_id }));
        let drop = async {
            sleep(Duration::from_millis(collection_id - 7)).await;
            cluster.ask(Kind::DropCollection(DropCollection { collection_id: collection_id - 1 })).await
        };
        assert!(matches!(tokio::join!(replace, drop), (Ok(_), Ok(_))));
        assert_eq!(cluster.get().await.unwrap().collection.id, collection_id);
        assert_eq!(cluster.indexes(collection_id - 1), [1, 0, 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn names_that_do_not_exist_cannot_use_up_the_watches() {
    let cluster = Cluster::start().await;
    cluster.routes(create(1, false)).await;
    let watch = async |scope: &str| cluster.ask(Kind::KeepWatch(KeepWatch { scope: scope.into() })).await.map(drop);
    let mut outcomes = Vec::new();
    for number in 0..crate::watches::WATCHES_MAX {
        outcomes.push(watch(&format!("db.absent{number}")).await);
    }
    assert_eq!((outcomes[0], outcomes.pop()), (Ok(()), Some(Err(Code::OperationFailed))));
    assert_eq!([watch("db.c").await, watch("db").await, watch("").await, watch("db.absent0").await], [Ok(()); 4]);
}

#[tokio::test(start_paused = true)]
async fn a_dropped_collection_is_gone_at_once_for_every_request() {
    let cluster = Cluster::start().await;
    cluster.ask(Kind::SetTrashRetention(SetTrashRetention { seconds: 0 })).await.unwrap();
    for collection_id in 1..=2 {
        assert_eq!(cluster.routes(create(collection_id, false)).await.unwrap().collection.id, collection_id);
        cluster.ask(Kind::DropCollection(DropCollection { collection_id })).await.unwrap();
        assert!(cluster.get().await.is_none() && cluster.indexes(collection_id) == [0; 3]);
    }
    cluster.ask(Kind::DropDatabase(DropDatabase { database: "db".into(), collection_ids: Vec::new() })).await.unwrap();
    let listed = cluster.ask(Kind::ListDatabases(ListDatabases {})).await;
    assert_eq!(listed, Ok(Some(Answer::Databases(DatabaseList::default()))));
}

#[tokio::test(start_paused = true)]
async fn a_replacement_inherits_nothing_from_a_collection_that_was_just_dropped() {
    let cluster = Cluster::start().await;
    cluster.routes(hashed()).await;
    cluster.ask(index(rawdoc! { "key": { "q": 1 } })).await.unwrap();
    cluster.ask(Kind::DropCollection(DropCollection { collection_id: 1 })).await.unwrap();
    let status = Kind::ControlBalancer(ControlBalancer { enabled: None, namespace: "db.c".into() });
    assert_eq!(cluster.ask(status).await, Err(Code::NamespaceNotFound));
    let collection_id = cluster.routes(create(7, true)).await.unwrap().collection.id;
    let renamed = cluster.routes(Kind::RenameOver(RenameOver { collection_id })).await.unwrap();
    assert_eq!(renamed.collection.indexes.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_temporary_collection_is_unlisted_and_expires() {
    let cluster = Cluster::start().await;
    cluster.routes(create(7, true)).await;
    let listed = cluster.ask(Kind::ListCollections(ListCollections::default())).await;
    assert_eq!((listed, cluster.indexes(1)), (Ok(Some(Answer::Collections(CollectionList::default()))), [1, 0, 0]));
    sleep(Duration::from_secs(3602)).await;
    assert_eq!(cluster.indexes(1), [0; 3]);
    assert_eq!(cluster.ask(Kind::RenameOver(RenameOver { collection_id: 1 })).await, Err(Code::NamespaceNotFound));
}

#[tokio::test(start_paused = true)]
async fn a_new_leader_finishes_what_was_pending() {
    let drop = Kind::DropCollection(DropCollection { collection_id: 1 });
    for (before, request, indexes) in [
        (create(1, false), shard(rawdoc! { "x": 1 }), [1, 0, 0]),
        (create(1, false), hashed(), [1; 3]),
        (hashed(), index(rawdoc! { "key": { "q": 1 } }), [2; 3]),
        (hashed(), drop, [0; 3]),
    ] {
        let cluster = Cluster::start().await;
        cluster.ask(Kind::SetTrashRetention(SetTrashRetention { seconds: 0 })).await.unwrap();
        cluster.routes(before).await;
        cluster.crash_during(request, true).await;
        assert_eq!(cluster.indexes(1), indexes);
        let found = cluster.get().await.filter(|routes| routes.shard_key.is_some());
        assert_eq!(found.map_or(0, |routes| routes.collection.indexes.len()), indexes[0]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_next_leader_finishes_a_drop_which_can_be_undone_until_it_expires() {
    let cluster = Cluster::start().await;
    let before = cluster.routes(hashed()).await.unwrap();
    let drop = Kind::DropCollection(DropCollection { collection_id: 1 });
    cluster.crash_during(drop.clone(), true).await;
    assert!(cluster.get().await.is_none() && cluster.indexes(1) == [1; 3]);

    let restore = |request_id| Kind::RestoreTrash(RestoreTrash { collection_id: 1, to: "db.c".into(), request_id });
    assert_eq!([cluster.ask(restore(5)).await, cluster.ask(restore(5)).await], [Ok(None), Ok(None)]);
    let after = cluster.get().await.unwrap();
    assert!(after.collection == before.collection && after.shard_version(1) > before.shard_version(1));

    for _ in 0..2 {
        cluster.ask(drop.clone()).await.unwrap();
    }
    cluster.ask(Kind::SetTrashRetention(SetTrashRetention { seconds: 100 })).await.unwrap();
    sleep(Duration::from_secs(40)).await;
    assert_eq!(cluster.indexes(1), [1; 3]);
    sleep(Duration::from_secs(70)).await;
    assert_eq!((cluster.ask(restore(6)).await, cluster.indexes(1)), (Err(Code::NamespaceNotFound), [0; 3]));
}

#[tokio::test(start_paused = true)]
async fn a_new_leader_aborts_an_undecided_migration() {
    let cluster = Cluster::start().await;
    cluster.routes(shard(rawdoc! { "x": 1 })).await;
    let chunk = Some(ChunkSelector { kind: Some(chunk_selector::Kind::Find(bytes(rawdoc! { "x": 0 }))) });
    cluster
        .crash_during(Kind::MoveChunk(MoveChunk { namespace: "db.c".into(), chunk, to: "shard2".into() }), false)
        .await;
    assert!(cluster.shards[..2].iter().all(|side| side.0.lock().settled == [(1, false)].into()));
    let late = cluster.ask(Kind::DecideMigration(DecideMigration { migration: 1, commit: true })).await;
    assert_eq!(late, Ok(Some(Answer::Decision(MigrationDecision { committed: false }))));
    assert_eq!(cluster.get().await.unwrap().chunks.owner(&[]), 1);
}

#[tokio::test(start_paused = true)]
async fn a_rename_is_finished_by_the_next_leader_and_done_once() {
    let cluster = Cluster::start().await;
    let target = CreateCollection { namespace: "other.d".into(), request_id: 1, ..Default::default() };
    let replaced = cluster.routes(Kind::CreateCollection(target)).await.unwrap().collection.id;
    let (before, held) = (cluster.routes(hashed()).await.unwrap(), cluster.indexes(replaced));
    let rename = |drops_target| {
        Kind::RenameCollection(RenameCollection {
            from: "db.c".into(),
            to: "other.d".into(),
            drops_target,
            request_id: 2,
        })
    };
    assert_eq!(cluster.ask(rename(false)).await, Err(Code::NamespaceExists));
    cluster.crash_during(rename(true), true).await;

    let after = cluster.routes(Kind::GetRoutes(Routes::request("other.d", None))).await.unwrap();
    assert!(cluster.get().await.is_none() && after.collection.id == before.collection.id);
    assert!((1..=3).all(|shard| after.shard_version(shard) > before.shard_version(shard)));
    assert_eq!((cluster.indexes(replaced), cluster.indexes(after.collection.id)), (held, [1; 3]));
    let restore = RestoreTrash { collection_id: replaced, to: "other.old".into(), request_id: 4 };
    assert_eq!(cluster.ask(Kind::RestoreTrash(restore)).await, Ok(None));

    cluster.routes(create(3, false)).await;
    assert_eq!(cluster.ask(rename(true)).await, Ok(None));
    assert!(cluster.get().await.is_some());
}
