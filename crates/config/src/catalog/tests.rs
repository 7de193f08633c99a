//! The state machine's cases, and a router's chunk map against a plain model.

use std::collections::BTreeMap;

use proptest::prelude::*;
use prost::Message;
use stipple_document::{Key, KeyRange};

use super::*;
use crate::Routes;
use crate::format::{Begin, Migrate, Split, Temporary};
use crate::shards::wire_range;

fn apply(catalog: &mut Catalog, change: Change) {
    let entry = Entry { change: Some(change), receipt: None }.encode_to_vec();
    catalog.apply(Entry::decode(&entry[..]).unwrap());
}

fn restarted(catalog: &Catalog) -> Catalog {
    Catalog::restore(Checkpoint::decode(&catalog.checkpoint().encode_to_vec()[..]).unwrap())
}

fn begin(catalog: &mut Catalog, collection: u64, work: Work) {
    apply(catalog, Change::Begin(Begin { collection, work: Some(work) }));
}

fn create(catalog: &mut Catalog, namespace: &str, replaces: Option<&str>) -> u64 {
    let info = CollectionInfo { namespace: namespace.into(), ..Default::default() };
    let temporary = replaces.map(|replaces| Temporary { replaces: replaces.into(), expiry_seconds: 0 });
    apply(catalog, Change::Create(Create { info, shard: 1, temporary }));
    let id = catalog.named(namespace).unwrap().id();
    apply(catalog, Change::Finish(id));
    id
}

/// A catalog whose collection 1 is sharded, with one chunk on shard 1.
fn sharded() -> Catalog {
    let mut catalog = Catalog::default();
    create(&mut catalog, "db.points", None);
    let shard_key = bson::rawdoc! { "x": 1 }.into_bytes().into();
    begin(&mut catalog, 1, Work::Define(Define { shard_key, ..Default::default() }));
    apply(&mut catalog, Change::Finish(1));
    catalog
}

fn split(catalog: &mut Catalog, starts: Vec<Bytes>) {
    apply(catalog, Change::Split(Split { collection: 1, starts }));
}

/// Returns the migration's id, if it began.
fn begin_move(catalog: &mut Catalog, key: &[u8], recipient: ShardId, balancing: bool) -> Option<u64> {
    let chunk = catalog.collection(1).unwrap().chunks.chunk(key);
    let migration = Migrate { id: 0, donor: chunk.shard, recipient, ranges: vec![wire_range(chunk)], balancing };
    begin(catalog, 1, Work::Migrate(migration));
    catalog.collection(1).unwrap().migration().map(|migration| migration.id)
}

fn decide(catalog: &mut Catalog, migration: u64, commit: bool) -> bool {
    apply(catalog, Change::Decide(DecideMigration { migration, commit }));
    catalog.decision(migration).unwrap()
}

fn refresh(catalog: &Catalog, known: Option<&Routes>) -> (Routes, usize) {
    let update = catalog.collection(1).unwrap().routes(known.map(|known| known.version));
    let sent = update.runs.len();
    (Routes::updated(known, update).unwrap().unwrap(), sent)
}

#[test]
fn the_first_decision_stands_for_ever() {
    let mut catalog = sharded();
    let mut outcomes = Vec::new();
    for round in 0..200 {
        let owner = catalog.collection(1).unwrap().chunks.owner(&[]);
        let (id, commit) = (begin_move(&mut catalog, &[], 3 - owner, false).unwrap(), round % 3 == 0);
        assert_eq!(catalog.decision(id), None);
        assert_eq!(decide(&mut catalog, id, commit), commit);
        assert_eq!(decide(&mut catalog, id, !commit), commit);
        assert_eq!(catalog.collection(1).unwrap().chunks.owner(&[]) != owner, commit);
        outcomes.push((id, commit));
    }
    begin(&mut catalog, 1, Work::Drop(()));
    apply(&mut catalog, Change::Finish(1));
    let mut catalog = restarted(&catalog);
    assert!(catalog.named("db.points").is_none());
    assert!(outcomes.into_iter().all(|(id, commit)| decide(&mut catalog, id, !commit) == commit));
}

#[test]
fn a_migration_that_never_began_stays_aborted() {
    let mut catalog = sharded();
    assert!(!decide(&mut catalog, 1, true));
    assert_eq!(begin_move(&mut catalog, &[], 2, false), Some(2));
}

#[test]
fn a_commit_carries_chunks_that_split_meanwhile_and_versions_only_its_sides() {
    let mut catalog = sharded();
    split(&mut catalog, vec![vec![10].into(), vec![20].into()]);
    let first = begin_move(&mut catalog, &[20], 3, false).unwrap();
    decide(&mut catalog, first, true);
    let before = refresh(&catalog, None).0;
    let second = begin_move(&mut catalog, &[10], 2, false).unwrap();
    split(&mut catalog, vec![vec![15].into()]);
    assert_eq!(refresh(&catalog, None).0.shard_version(1), before.shard_version(1));
    decide(&mut catalog, second, true);
    let after = refresh(&catalog, Some(&before)).0;
    assert_eq!([0, 10, 15, 20].map(|key| after.chunks.owner(&[key])), [1, 2, 2, 3]);
    assert_eq!(after.chunks.shards().collect::<Vec<_>>(), [(1, 1), (2, 2), (3, 1)]);
    assert!(after.shard_version(1) > before.shard_version(1));
    assert_eq!([2, 3].map(|shard| after.shard_version(shard)), [after.shard_version(1), before.shard_version(3)]);
}

#[test]
fn a_stopped_balancer_begins_nothing_but_a_move_by_hand_does() {
    let mut catalog = sharded();
    apply(&mut catalog, Change::EnableBalancer(false));
    assert_eq!(begin_move(&mut catalog, &[], 2, true), None);
    assert_eq!(begin_move(&mut catalog, &[], 2, false), Some(1));
}

#[test]
fn a_rename_remembers_what_to_retire_and_ids_are_never_reused() {
    let mut catalog = Catalog::default();
    let old = create(&mut catalog, "db.out", None);
    let new = create(&mut catalog, "db.$temporary.1", Some("db.out"));
    for _ in 0..2 {
        apply(&mut catalog, Change::RenameOver(new));
        catalog = restarted(&catalog);
        assert_eq!(catalog.collections_in("db").map(|found| found.id()).collect::<Vec<_>>(), [new]);
        let work = &catalog.named("db.out").unwrap().record.work;
        let replaced = Some(Retire { collection: old, shards: vec![1] });
        assert!(matches!(work, Some(Work::Rename(rename)) if rename.replaced == replaced));
    }
    apply(&mut catalog, Change::RemoveDatabase("db".into()));
    assert!(catalog.databases.contains_key("db"));
    assert!(create(&mut catalog, "db2.other", None) > new);
    assert_eq!(catalog.collections_in("db").count(), 1);
}

#[test]
fn a_million_chunks_add_nothing_to_routes() {
    const COUNT: u32 = 1_000_000;
    let key = |at: u32| Bytes::copy_from_slice(&at.to_be_bytes());
    let mut catalog = sharded();
    let old = refresh(&catalog, None).0;
    for page in 0..COUNT / 1000 {
        split(&mut catalog, (page * 1000..(page + 1) * 1000).skip_while(|at| *at == 0).map(key).collect());
    }
    let (routes, sent) = refresh(&catalog, Some(&old));
    assert_eq!((routes.chunks.chunk_count(), sent), (COUNT as usize, 0));

    let ranges = vec![stipple_proto::KeyRange { start: key(1001), end: key(701_001) }];
    begin(&mut catalog, 1, Work::Migrate(Migrate { id: 0, donor: 1, recipient: 2, ranges, balancing: false }));
    assert!(decide(&mut catalog, 1, true));
    let catalog = restarted(&catalog);
    for known in [Some(&routes), None] {
        let (routes, sent) = refresh(&catalog, known);
        assert_eq!((routes.chunks.shards().collect::<Vec<_>>(), sent), (vec![(1, 300_000), (2, 700_000)], 3));
    }
    assert!(catalog.checkpoint().encoded_len() < 6 * COUNT as usize);
}

#[test]
fn a_round_hears_only_of_the_collections_that_changed() {
    let mut catalog = sharded();
    (0..100).for_each(|number| _ = create(&mut catalog, &format!("db.{number}"), None));
    let before = catalog.clone();
    assert_eq!(catalog.changed_since(&before), [0u64; 0]);
    split(&mut catalog, vec![vec![1].into()]);
    begin(&mut catalog, 7, Work::Drop(()));
    apply(&mut catalog, Change::Finish(7));
    assert_eq!(catalog.changed_since(&before), [7, 7, 1]);
    (0..EDITS_MAX).for_each(|_| split(&mut catalog, Vec::new()));
    assert!(catalog.changed_since(&before).contains(&7));
}

proptest! {
    #![proptest_config(crate::tests::seeded())]

    #[test]
    fn a_routers_map_agrees_with_a_plain_one(steps in prop::collection::vec((0..8, 1..40u8, 1..4u32), 1..80)) {
        let mut catalog = sharded();
        let mut model = BTreeMap::from([(0u8, 1)]);
        let mut routes = refresh(&catalog, None).0;
        for (action, key, shard) in steps {
            let (&start, &owner) = model.range(..=key).next_back().unwrap();
            match action {
                0..=2 => {
                    split(&mut catalog, vec![vec![key].into()]);
                    model.insert(key, owner);
                }
                3 | 4 if shard != owner => {
                    let id = begin_move(&mut catalog, &[key], shard, false).unwrap();
                    decide(&mut catalog, id, true);
                    model.insert(start, shard);
                }
                5 => catalog = restarted(&catalog),
                _ => {
                    routes = refresh(&catalog, Some(&routes)).0;
                    prop_assert_eq!(&routes.chunks, &*catalog.collection(1).unwrap().chunks);
                    prop_assert_eq!(routes.chunks.chunk_count(), model.len());
                    for (shard, count) in routes.chunks.shards() {
                        prop_assert_eq!(count, model.values().filter(|owner| **owner == shard).count());
                    }
                    let range = KeyRange { start: Key::from_bytes(&[key]), end: Key::from_bytes(&[key + 9]) };
                    let spans: Vec<_> = routes.chunks.owners(&range).collect();
                    prop_assert!(spans.windows(2).all(|pair| pair[0].shard != pair[1].shard));
                    let found = spans.iter().flat_map(|span| (span.start[0]..span.end[0]).map(|at| (at, span.shard)));
                    let wanted = (key..key + 9).map(|at| (at, *model.range(..=at).next_back().unwrap().1));
                    prop_assert_eq!(found.collect::<Vec<_>>(), wanted.collect::<Vec<_>>());
                    prop_assert_eq!(routes.chunks.owner(&[key]), owner);
                }
            }
        }
    }

    #[test]
    fn pages_of_starts_agree_with_a_plain_set(
        batches in prop::collection::vec(prop::collection::vec((0..900u16, 0..40usize), 0..200), 1..6),
    ) {
        // Long keys fill some pages by size, and short ones others by count.
        let key = |&(at, extra): &(u16, usize)| [&at.to_be_bytes()[..], &vec![7; extra / 39 * 3000]].concat();
        let (mut map, mut model) = (ChunkMap::new(1), std::collections::BTreeSet::from([Vec::new()]));
        for batch in &batches {
            map.split(&batch.iter().map(|it| key(it).into()).collect::<Vec<_>>());
            model.extend(batch.iter().map(key));
        }
        for map in [ChunkMap::restore(map.stored()), map] {
            prop_assert!(map.chunks_on(1, &KeyRange::all()).map(|chunk| chunk.start).eq(&model));
            prop_assert_eq!(map.chunk_count(), model.len());
            for probe in (0..900).step_by(7).map(|at| key(&(at, 0))) {
                prop_assert_eq!(map.chunk(&probe).start, model.range(..=probe.clone()).next_back().unwrap());
            }
        }
    }
}

#[test]
fn nothing_lands_on_a_shard_that_is_being_removed() {
    let mut catalog = sharded();
    let list = |catalog: &mut Catalog, shards: &[(ShardId, bool)]| {
        let group = |&(id, draining): &(_, _)| stipple_proto::GroupMember { id, draining, ..Default::default() };
        let version = catalog.members.version + 1;
        let members =
            Members { version, groups: shards.iter().map(group).collect(), last_group: 2, ..Default::default() };
        apply(catalog, Change::Members(members));
        catalog.members.version == version
    };
    assert!(list(&mut catalog, &[(1, true), (2, false)]));
    // The leader chose shard 1 before it began to drain.
    let late = create(&mut catalog, "db.late", None);
    assert_eq!((catalog.collection(late).unwrap().chunks.owner(&[]), catalog.databases["db"]), (2, 2));
    let migration = begin_move(&mut catalog, &[], 2, false).unwrap();
    assert!(!list(&mut catalog, &[(2, false)]));
    decide(&mut catalog, migration, true);
    assert_eq!(begin_move(&mut catalog, &[], 1, false), None);
    assert!(list(&mut catalog, &[(2, false)]));
    let chunks = vec![ChunkStart { start: Bytes::new(), shard: 2 }, ChunkStart { start: vec![5].into(), shard: 1 }];
    begin(&mut catalog, late, Work::Define(Define { chunks, ..Default::default() }));
    apply(&mut catalog, Change::Finish(late));
    let catalog = restarted(&catalog);
    assert!(catalog.collections().all(|collection| collection.holders() == [2]));
    assert_eq!(catalog.removed_shards.len(), 1);
}
