//! Zones and tiers against real shards. Each group has one replica, on the node after its own id.

use std::time::Duration;

use bson::{RawDocumentBuf, rawdoc};
use stipple_document::Code;
use stipple_proto::config_request::Kind;
use stipple_proto::config_response::Kind as Answer;
use stipple_proto::zone_rule::Keys;
use stipple_proto::*;
use tokio::time::sleep;

use super::cluster::{Cluster, POINTS, location};
use crate::ShardId;

fn bounds(min: RawDocumentBuf, max: RawDocumentBuf) -> Keys {
    Keys::Bounds(ZoneBounds { min: min.into_bytes().into(), max: max.into_bytes().into() })
}

fn ids(min: i32, max: i32) -> Keys {
    bounds(rawdoc! { "_id": min }, rawdoc! { "_id": max })
}

fn shard_zone(shard: ShardId, zone: &str, is_in: bool) -> Kind {
    Kind::SetShardZone(SetShardZone { shard: format!("shard{shard}"), zone: zone.into(), is_in })
}

impl Cluster {
    /// Shard 1 is in no zone, 2 and 3 are in `east`, and 4 is in `west`.
    async fn zoned() -> Self {
        let cluster = Self::start(&[&[1], &[2], &[3], &[4], &[5]]).await;
        for (shard, zone) in [(2, "east"), (3, "east"), (4, "west")] {
            cluster.ask(shard_zone(shard, zone, true)).await;
        }
        cluster
    }

    /// An empty zone removes the rule.
    async fn rule(&self, keys: Keys, zone: &str) -> Result<(), Code> {
        let rule = Some(ZoneRule { zone: zone.into(), keys: Some(keys) });
        let update = UpdateZoneRule { namespace: POINTS.into(), rule, removes: zone.is_empty() };
        self.try_ask(Kind::UpdateZoneRule(update)).await.map(drop)
    }

    async fn ruled_namespaces(&self) -> Vec<String> {
        let Some(Answer::ZoneRules(list)) = self.ask(Kind::ListZoneRules(ListZoneRules {})).await else { panic!() };
        list.rules.into_iter().map(|listed| listed.namespace).collect()
    }

    /// The shards of these documents, each once.
    async fn owners(&self, ids: impl Iterator<Item = i32>) -> Vec<ShardId> {
        let routes = self.routes(POINTS).await;
        let owner = |id| {
            let [x, y] = location(id);
            let document = rawdoc! { "_id": id, "same": 1, "at": [x, y] };
            routes.chunks.owner(&routes.shard_key.as_ref().unwrap().key((&document).into()).unwrap())
        };
        std::collections::BTreeSet::from_iter(ids.map(owner)).into_iter().collect()
    }

    async fn documents(&self) -> Vec<u64> {
        self.status().await.groups[1..].iter().map(|group| group.documents).collect()
    }

    async fn assert_rests(&self) {
        sleep(Duration::from_secs(20)).await;
        let version = self.routes(POINTS).await.version;
        sleep(Duration::from_secs(10)).await;
        assert_eq!((self.routes(POINTS).await.version, self.status().await.work), (version, Vec::new()));
        assert!(self.is_compliant(None).await);
    }
}

#[tokio::test(start_paused = true)]
async fn stored_data_goes_to_its_zone_evens_out_there_and_stays_through_a_removal() {
    let cluster = Cluster::zoned().await;
    cluster.shard(POINTS, rawdoc! { "_id": 1 }).await;
    cluster.is_compliant(Some(false)).await;
    cluster.insert(POINTS, 0..8000).await;
    cluster.rule(ids(0, 6000), "east").await.unwrap();
    cluster.rule(ids(6000, 6500), "west").await.unwrap();
    sleep(Duration::from_secs(5)).await;
    assert_eq!(cluster.owners(0..8000).await, [1]);
    assert!(!cluster.is_compliant(Some(true)).await);
    cluster.assert_rests().await;
    assert_eq!((cluster.owners(0..6000).await, cluster.owners(6000..6500).await), (vec![2, 3], vec![4]));
    let documents = cluster.documents().await;
    assert!(
        documents.iter().zip([1000, 3000, 3000, 1000]).all(|(found, even)| found.abs_diff(even) < 170),
        "{documents:?}"
    );

    let find = Some(ChunkSelector { kind: Some(chunk_selector::Kind::Find(rawdoc! { "_id": 7 }.into_bytes().into())) });
    let moved = Kind::MoveChunk(MoveChunk { namespace: POINTS.into(), chunk: find, to: "shard4".into() });
    assert_eq!(cluster.try_ask(moved).await, Err(Code::IllegalOperation));
    let remove = |shard| Kind::RemoveShard(RemoveShard { name: format!("shard{shard}"), request_id: shard });
    cluster.ask(remove(2)).await;
    for last in [remove(3), remove(4), shard_zone(3, "east", false)] {
        assert_eq!(cluster.try_ask(last).await, Err(Code::ZoneStillInUse));
    }
    cluster.assert_rests().await;
    assert_eq!((cluster.owners(0..6000).await, cluster.documents().await.iter().sum::<u64>()), (vec![3], 8000));
}

#[tokio::test(start_paused = true)]
async fn rules_given_beforehand_place_the_first_chunks_and_follow_the_collection() {
    let cluster = Cluster::zoned().await;
    cluster.ask(Kind::ControlBalancer(ControlBalancer { enabled: Some(false), ..Default::default() })).await;
    let (least, most) = (rawdoc! { "_id": bson::RawBson::MinKey }, rawdoc! { "_id": bson::RawBson::MaxKey });
    cluster.rule(bounds(least, most), "west").await.unwrap();
    let shard_key = rawdoc! { "same": 1 }.into_bytes().into();
    let other_key = ShardCollection { namespace: POINTS.into(), shard_key, ..Default::default() };
    assert_eq!(cluster.try_ask(Kind::ShardCollection(other_key)).await, Err(Code::InvalidOptions));
    cluster.shard(POINTS, rawdoc! { "_id": "hashed" }).await;
    assert_eq!(cluster.owners(0..100).await, [4]);

    let (from, to) = (POINTS.to_owned(), "db.other".to_owned());
    cluster.ask(Kind::RenameCollection(RenameCollection { from, to, drops_target: false, request_id: 1 })).await;
    assert_eq!(cluster.ruled_namespaces().await, ["db.other"]);
    let collection_id = cluster.routes("db.other").await.collection.id;
    cluster.ask(Kind::DropCollection(DropCollection { collection_id })).await;
    assert!(cluster.ruled_namespaces().await.is_empty());
    // What is in the trash is not balanced, so it must not be waited for.
    cluster.ask(shard_zone(3, "west", true)).await;
    cluster.ask(shard_zone(4, "west", false)).await;
    cluster.ask(Kind::ControlBalancer(ControlBalancer { enabled: Some(true), ..Default::default() })).await;
    cluster.settle().await;
    cluster.ask(shard_zone(3, "west", false)).await;
}

#[tokio::test(start_paused = true)]
async fn removing_a_shard_does_not_carry_the_trash_out_of_its_zone() {
    let cluster = Cluster::zoned().await;
    cluster.shard(POINTS, rawdoc! { "_id": 1 }).await;
    cluster.rule(ids(0, 10), "west").await.unwrap();
    let collection_id = cluster.routes(POINTS).await.collection.id;
    cluster.ask(Kind::DropCollection(DropCollection { collection_id })).await;
    let remove = Kind::RemoveShard(RemoveShard { name: "shard4".into(), request_id: 1 });
    assert_eq!(cluster.try_ask(remove.clone()).await, Err(Code::ZoneStillInUse));
    cluster.ask(Kind::PurgeTrash(PurgeTrash { collection_id })).await;
    cluster.ask(remove).await;
}

#[tokio::test(start_paused = true)]
async fn a_rule_is_refused_with_the_code_that_mongodb_gives() {
    let cluster = Cluster::zoned().await;
    cluster.shard(POINTS, rawdoc! { "_id": 1, "same": "hashed" }).await;
    let age = |seconds| Keys::Age(ZoneAge { seconds, of_object_ids: None });
    for (keys, zone, outcome) in [
        (ids(1, 5), "north", Err(Code::ZoneNotFound)),
        (ids(1, 5), "east", Ok(())),
        (ids(1, 5), "east", Ok(())),
        (ids(1, 5), "west", Err(Code::RangeOverlapConflict)),
        (ids(2, 3), "", Ok(())),
        (ids(4, 7), "east", Err(Code::RangeOverlapConflict)),
        (ids(5, 7), "west", Ok(())),
        (ids(9, 9), "east", Err(Code::BadValue)),
        (bounds(rawdoc! {}, rawdoc! {}), "east", Err(Code::BadValue)),
        (bounds(rawdoc! { "same": 1_i64 }, rawdoc! { "same": 2_i64 }), "east", Err(Code::ShardKeyNotFound)),
        (bounds(rawdoc! { "_id": 8, "same": 1 }, rawdoc! { "_id": 9 }), "east", Err(Code::InvalidOptions)),
        (Keys::Region(rawdoc! { "$box": [[0, 0], [1, 1]] }.into_bytes().into()), "east", Err(Code::IllegalOperation)),
        (age(0), "east", Err(Code::BadValue)),
        (ids(1, 5), "", Ok(())),
    ] {
        assert_eq!(cluster.rule(keys.clone(), zone).await, outcome, "{keys:?} in {zone}");
    }
    assert_eq!(cluster.ruled_namespaces().await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_load_into_a_region_lands_on_its_shards_and_the_later_region_holds() {
    let cluster = Cluster::zoned().await;
    cluster.shard(POINTS, rawdoc! { "at": "2d" }).await;
    let region = |shape: RawDocumentBuf| Keys::Region(shape.into_bytes().into());
    cluster.rule(region(rawdoc! { "$box": [[9.0, 47.0], [9.2, 47.2]] }), "east").await.unwrap();
    let sample = (0..8000).step_by(7).flat_map(location).collect();
    cluster.ask(Kind::Presplit(Presplit { namespace: POINTS.into(), request_id: 1, sample, documents: 8000 })).await;
    cluster.is_compliant(Some(false)).await;
    cluster.insert(POINTS, 0..8000).await;
    let documents = cluster.documents().await;
    assert!(documents[1] + documents[2] == 8000 && documents[1].abs_diff(documents[2]) < 800, "{documents:?}");

    cluster.is_compliant(Some(true)).await;
    let corner = rawdoc! { "$polygon": [[9.029, 47.009], [9.082, 47.009], [9.029, 47.062]] };
    cluster.rule(region(corner), "west").await.unwrap();
    cluster.assert_rests().await;
    let steps = |id: &i32| id % 100 + id / 100;
    assert_eq!(cluster.owners((0..8000).filter(|id| steps(id) <= 50)).await, [4]);
    assert_eq!(cluster.owners((0..8000).filter(|id| steps(id) > 54)).await, [2, 3]);
    assert_eq!(cluster.documents().await.iter().sum::<u64>(), 8000);
}

#[tokio::test(start_paused = true)]
async fn a_tier_takes_keys_as_they_age_and_nothing_else() {
    let cluster = Cluster::start(&[&[1], &[2], &[3]]).await;
    cluster.launch(4, None);
    let cold: crate::labels::Labels = [("tier".to_owned(), "cold".to_owned())].into();
    cluster
        .ask(Kind::AddNode(AddNode { node: Some(NodeMember { labels: cold.clone(), ..super::cluster::member(4) }) }))
        .await;
    cluster.ask(Kind::AddShard(AddShard { name: "shard3".into(), node_labels: cold, ..Default::default() })).await;
    let more = AddShard { name: "shard3".into(), replicas: 3, ..Default::default() };
    assert_eq!(cluster.try_ask(Kind::AddShard(more)).await, Err(Code::IllegalOperation));
    cluster.shard("db.hashed", rawdoc! { "_id": "hashed" }).await;
    assert_eq!(cluster.routes("db.hashed").await.chunks.chunk_count_on(3), 0);
    cluster.shard(POINTS, rawdoc! { "_id": 1 }).await;
    cluster.insert(POINTS, 0..4000).await;
    let age = || Keys::Age(ZoneAge { seconds: 64, of_object_ids: None });
    cluster.rule(age(), "cold").await.unwrap();

    let made = [&(cluster.wall_seconds() as u32).to_be_bytes()[..], &[7; 8]].concat();
    let key = stipple_document::Key::of(stipple_document::Value::new(stipple_document::Kind::ObjectId, &made));
    let is_cold_after = async |seconds| {
        sleep(Duration::from_secs(seconds)).await;
        cluster.routes(POINTS).await.chunks.owner(&key) == 3
    };
    assert!(!is_cold_after(62).await && is_cold_after(10).await);
    assert_eq!(cluster.owners(0..4000).await, [1, 2]);
    cluster.rule(ids(0, 1000), "cold").await.unwrap();
    cluster.rule(age(), "").await.unwrap();
    assert!(!is_cold_after(10).await);
    assert_eq!(cluster.documents().await[2], 1000);
}

#[tokio::test(start_paused = true)]
async fn no_rename_restore_or_other_field_displaces_a_rule() {
    let cluster = Cluster::zoned().await;
    cluster.shard("db.other", rawdoc! { "_id": 1 }).await;
    cluster.rule(ids(1, 5), "west").await.unwrap();
    for zone in ["west", ""] {
        let other_field = bounds(rawdoc! { "same": 1 }, rawdoc! { "same": 5 });
        assert_eq!(cluster.rule(other_field, zone).await, Err(Code::ShardKeyNotFound));
    }
    let (from, to) = ("db.other".to_owned(), POINTS.to_owned());
    let rename = Kind::RenameCollection(RenameCollection { from, to, drops_target: true, request_id: 1 });
    assert_eq!(cluster.try_ask(rename).await, Err(Code::IllegalOperation));
    let collection_id = cluster.routes("db.other").await.collection.id;
    cluster.ask(Kind::DropCollection(DropCollection { collection_id })).await;
    let restore = Kind::RestoreTrash(RestoreTrash { collection_id, to: POINTS.into(), request_id: 2 });
    assert_eq!(cluster.try_ask(restore).await, Err(Code::IllegalOperation));
    assert_eq!(cluster.ruled_namespaces().await, [POINTS]);
}

#[tokio::test(start_paused = true)]
async fn a_restored_database_has_its_primary_shard_and_its_rules_again() {
    let cluster = Cluster::zoned().await;
    cluster.ask(Kind::EnableSharding(EnableSharding { database: "db".into(), primary_shard: "shard3".into() })).await;
    cluster.shard(POINTS, rawdoc! { "_id": 1 }).await;
    let (least, most) = (rawdoc! { "_id": bson::RawBson::MinKey }, rawdoc! { "_id": bson::RawBson::MaxKey });
    cluster.rule(bounds(least, most), "west").await.unwrap();
    let collection_id = cluster.routes(POINTS).await.collection.id;
    cluster.ask(Kind::DropDatabase(DropDatabase { database: "db".into(), collection_ids: vec![collection_id] })).await;
    for _ in 0..2 {
        cluster.ask(Kind::RestoreTrash(RestoreTrash { collection_id, to: POINTS.into(), request_id: 1 })).await;
    }
    cluster.ask(Kind::CreateCollection(CreateCollection { namespace: "db.new".into(), ..Default::default() })).await;
    assert_eq!(cluster.routes("db.new").await.chunks.owner(&[]), 3);
    assert_eq!(cluster.ruled_namespaces().await, [POINTS]);
}

#[tokio::test(start_paused = true)]
async fn a_move_that_was_planned_before_a_rule_does_not_break_it() {
    let cluster = Cluster::zoned().await;
    cluster.ask(shard_zone(1, "main", true)).await;
    cluster.shard(POINTS, rawdoc! { "at": "2d" }).await;
    cluster.is_compliant(Some(false)).await;
    cluster.insert(POINTS, 0..4000).await;
    sleep(Duration::from_secs(10)).await;

    // This request holds the collection's turn while it waits for a dead shard. The rule is next, and then the move.
    cluster.crash(5);
    let slow = Presplit { namespace: POINTS.into(), request_id: 1, sample: vec![0.0; 2], documents: 0 };
    let rule = async {
        sleep(Duration::from_millis(10)).await;
        let everywhere = rawdoc! { "$box": [[-180, -180], [180, 180]] };
        cluster.rule(Keys::Region(everywhere.into_bytes().into()), "main").await.unwrap();
    };
    let start = cluster.ask(Kind::ControlBalancer(ControlBalancer { enabled: Some(true), ..Default::default() }));
    tokio::join!(cluster.ask(Kind::Presplit(slow)), rule, start);
    for _ in 0..100 {
        sleep(Duration::from_millis(50)).await;
        assert_eq!(cluster.owners((0..4000).step_by(37)).await, [1]);
    }
}
