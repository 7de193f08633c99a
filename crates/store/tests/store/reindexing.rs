//! A segment that is given other indexes, against one that is built with them.

use bson::rawdoc;
use fastrand::Rng;
use stipple_document::{DocBuf, IndexSpec, KeyRange, Path, ValueBuf};
use stipple_host::MemoryDisk;
use stipple_store::{KeyProbe, Layout, Row, Segment};

use crate::model::{TABLE, create, edit, open};
use crate::samples::{arbitrary, documents_of, layout, live_documents, segment};

/// The paths of each index and each list of elements, with its documents in order.
fn listings(segment: &Segment) -> Vec<(Vec<String>, Vec<DocBuf>)> {
    let documents = documents_of(segment);
    let listing = |paths: &[Path], rows: Vec<u32>| {
        (paths.iter().map(Path::to_string).collect(), rows.iter().map(|&row| documents[row as usize].clone()).collect())
    };
    let mut all: Vec<(Vec<String>, Vec<DocBuf>)> = Vec::new();
    for index in segment.indexes() {
        let mut rows = Vec::new();
        index.append_rows(0..segment.rows(), &mut rows).unwrap();
        all.push(listing(index.paths(), rows));
    }
    for list in segment.elements() {
        let (mut rows, everything) = (Vec::new(), KeyRange::all());
        list.append_rows(list.positions(&everything).unwrap().0, &mut rows).unwrap();
        all.push(listing(&[Path::new("elements"), list.path().clone()], rows));
    }
    all.sort_by_cached_key(|(paths, documents)| {
        (paths.clone(), Vec::from_iter(documents.iter().map(|it| it.as_bytes().to_vec())))
    });
    all
}

#[test]
fn indexes_come_and_go_while_rows_keep_their_numbers() {
    let keys = [rawdoc! {"a": 1}, rawdoc! {"b.a": -1}, rawdoc! {"c": 1, "a": 1}, rawdoc! {"d": 1, "b": 1}];
    let (mut reindexed, mut lists) = (0, 0);
    for seed in 0..40 {
        let (store, random) = (open(&MemoryDisk::default()).0, &mut Rng::with_seed(seed));
        let mut any_layout = || {
            let geo = (seed % 2 == 1).then(|| rawdoc! {"b": "2d"});
            layout(None, &Vec::from_iter(keys.iter().filter(|_| random.bool()).cloned().chain(geo)))
        };
        create(&store, any_layout());
        let documents = arbitrary(seed, [1, 4, 60][seed as usize % 3], 1500);
        edit(&store, |table| table.add_segment(segment(&documents, table.layout())));
        let delete = |row| edit(&store, |table| table.delete_row(Row::Segment { part: 0, row }).unwrap());
        let stored = documents_of(store.table(TABLE).unwrap().parts()[0].segment());
        for round in 0..3 {
            delete(round * 500);
            edit(&store, |table| table.set_layout(any_layout()));
            let Some(merged) = store.plan_merge().map(|merge| merge.run().unwrap()) else { continue };
            delete(round * 500 + 7);
            let before = store.table(TABLE).unwrap();
            assert!(store.commit_merge(merged).unwrap() && store.plan_merge().is_none());

            let table = store.table(TABLE).unwrap();
            let (own, built) = (table.parts()[0].segment(), segment(&stored, table.layout()));
            assert!(documents_of(own) == stored && live_documents(&table) == live_documents(&before), "seed {seed}");
            assert_eq!(table.bson_bytes(), before.bson_bytes());
            assert!(listings(own) == listings(&built), "seed {seed}");
            let boxes = |it: &Segment| it.spatial(table.layout()).map(|_| it.run_boxes(1).unwrap().get(3));
            assert_eq!(boxes(own), boxes(&built));
            (reindexed, lists) = (reindexed + 1, lists + own.elements().count());
        }
    }
    assert!(reindexed > 80 && lists > 40, "{reindexed} {lists}");
}

#[test]
fn the_filters_of_ids_and_unique_keys_are_carried_over() {
    let unique = rawdoc! {"key": {"code": 1}, "unique": true};
    let with = |specs: &[&bson::RawDocumentBuf]| {
        let parse = |spec: &&bson::RawDocumentBuf| IndexSpec::parse((*spec).into()).unwrap();
        std::sync::Arc::new(Layout::new(None, specs.iter().map(parse).collect()))
    };
    let documents =
        Vec::from_iter((0..3000).map(|n| DocBuf::from(rawdoc! {"_id": n * 7919 % 3001, "code": n, "z": -n})));
    let store = open(&MemoryDisk::default()).0;
    create(&store, with(&[&rawdoc! {"key": {"z": 1}}, &unique]));
    edit(&store, |table| table.add_segment(segment(&documents, table.layout())));
    edit(&store, |table| table.set_layout(with(&[&unique, &rawdoc! {"key": {"z": 1, "code": 1}}])));
    assert!(store.commit_merge(store.plan_merge().unwrap().run().unwrap()).unwrap());

    let table = store.table(TABLE).unwrap();
    let index = table.parts()[0].segment().index(&Path::new("code")).unwrap();
    let may_hold = |code: &i32| index.may_hold(KeyProbe::of(&[ValueBuf::from(*code).as_value()])).unwrap();
    assert!((0..3000).all(|code| may_hold(&code)) && (3000..6000).filter(may_hold).count() < 300);
    assert!(documents.iter().all(|it| table.find_id(it.as_doc().id().unwrap()).unwrap().is_some()));
}
