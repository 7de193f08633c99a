//! Merges against the documents that went in, and what they cost in rows rewritten.

use std::collections::BTreeMap;
use std::ops::Bound::Unbounded;

use bson::rawdoc;
use bytes::Bytes;
use fastrand::Rng;
use stipple_document::{DocBuf, Key, Path, Value, ValueBuf, Writer};
use stipple_geo::Point;
use stipple_host::MemoryDisk;
use stipple_store::{Compression, Pace, Row, Segment, Store, Table};

use crate::model::{TABLE, create, edit, open};
use crate::samples::{arbitrary, documents_of, layout, live_documents, scan, segment, sorted};

fn small_store(disk: &MemoryDisk, full_rows: usize) -> Store {
    open(disk).0.with_merged_rows_max(full_rows)
}

fn go_quiet(store: &Store) {
    (0..3).for_each(|_| _ = store.tick().unwrap());
}

/// Returns how many merges there were.
fn merge_all(store: &Store) -> usize {
    std::iter::from_fn(|| store.plan_merge())
        .map(|merge| assert!(store.commit_merge(merge.run().unwrap()).unwrap()))
        .count()
}

/// The sorted values of an index, and how many rows it has.
fn indexed(segment: &Segment, path: &str) -> (Vec<Key>, usize) {
    let index = segment.index(&Path::new(path)).unwrap();
    let keys = index.sorted().map(|position| index.with_value(0, position, Key::of).unwrap()).collect();
    (keys, index.rows(Unbounded, Unbounded).unwrap().len())
}

#[test]
fn a_merge_gives_what_building_from_the_documents_does() {
    let layouts = [vec![rawdoc! {"a": 1}], vec![rawdoc! {"a": 1}, rawdoc! {"b": "2d"}]].map(|keys| layout(None, &keys));
    for seed in 0..60 {
        let (store, layout) = (open(&MemoryDisk::default()).0, &layouts[seed as usize % 2]);
        let random = &mut Rng::with_seed(seed);
        create(&store, layout.clone());
        for (part, forms) in [1, 3, [2, 5, 60][seed as usize % 3]].into_iter().enumerate() {
            edit(&store, |table| {
                let count = random.usize(1..1500);
                table.add_segment(segment(&arbitrary(seed + part as u64 / 2, forms, count), layout));
                let deleted = (1..count).filter(|_| part > 0 && random.u8(..) < 20);
                deleted.for_each(|row| table.delete_row(Row::Segment { part, row }).unwrap());
            });
        }
        let expected = live_documents(&store.table(TABLE).unwrap());
        go_quiet(&store);
        merge_all(&store);
        let (table, built) = (store.table(TABLE).unwrap(), segment(&expected, layout));
        let [merged] = table.parts() else { panic!("seed {seed} left several parts") };
        assert!(sorted(documents_of(merged.segment())) == expected, "seed {seed}");
        assert_eq!(merged.segment().bson_bytes(), built.bson_bytes());
        assert!(indexed(merged.segment(), "a") == indexed(&built, "a"), "seed {seed}");
        let bounds = |segment: &Segment| segment.spatial(layout).map(|spatial| spatial.bounds());
        assert_eq!(bounds(merged.segment()), bounds(&built));
    }
}

#[test]
fn the_best_compression_is_applied_once_and_keeps_every_document() {
    let layout = layout(None, &[rawdoc! {"Loc": "2d"}]);
    let samples = (0..12).map(|seed| arbitrary(seed, 1 + seed % 3, 2500));
    for (number, documents) in [scan(20_000)].into_iter().chain(samples).enumerate() {
        let disk = MemoryDisk::default();
        let store = open(&disk).0;
        create(&store, layout.clone());
        edit(&store, |table| table.add_segment(segment(&documents, &layout)));
        go_quiet(&store);
        assert_eq!(merge_all(&store), 0);
        let fast_bytes = store.stored_bytes();

        let reopened = |store: Store| {
            store.write_checkpoint(store.capture(1, Bytes::new())).unwrap();
            let store = open(&disk).0.with_compression(Compression::Best);
            go_quiet(&store);
            store
        };
        let store = reopened(store);
        assert_eq!(merge_all(&store), 1);
        let store = reopened(store);
        assert_eq!(merge_all(&store), 0);
        assert!(live_documents(&store.table(TABLE).unwrap()) == sorted(documents), "sample {number}");
        // Random values give it nothing to find.
        let permille_max = if number == 0 { 995 } else { 1010 };
        assert!(store.stored_bytes() * 1000 <= fast_bytes * permille_max, "{} of {fast_bytes}", store.stored_bytes());
    }
}

fn scattered(id: i32, random: &mut Rng) -> DocBuf {
    let mut document = Writer::new();
    document.put("_id", id);
    if !id.unsigned_abs().is_multiple_of(500) {
        document.open_array("Loc").push(random.f64()).push(random.f64()).close();
    }
    if random.bool() {
        document.put("note", "n".repeat(random.usize(..9)));
    }
    document.finish()
}

/// The mean number of parts that have a live block over a point.
fn depth(table: &Table, random: &mut Rng) -> f64 {
    let parts_over = |point: Point| {
        let covers = |part: &&stipple_store::Part| {
            let spatial = part.segment().spatial(table.layout()).unwrap();
            let mut live = (0..part.segment().blocks()).filter(|&block| part.live_rows_in(block) > 0);
            live.any(|block| {
                let runs = part.segment().run_boxes(block).unwrap();
                let is_over = |run| runs.get(run).is_some_and(|rect| rect.contains(point));
                spatial.block_box(block).is_some() && (0..runs.len()).any(is_over)
            })
        };
        table.parts().iter().filter(covers).count()
    };
    (0..200).map(|_| parts_over(Point { x: random.f64(), y: random.f64() })).sum::<usize>() as f64 / 200.0
}

#[test]
fn points_that_arrive_in_no_order_are_tiled_while_writes_and_power_cuts_go_on() {
    const FULL_ROWS: usize = 40 << 10;
    const ROWS: i32 = 5 * FULL_ROWS as i32;
    let (mut disk, random) = (MemoryDisk::default(), &mut Rng::with_seed(5));
    let mut store = small_store(&disk, FULL_ROWS);
    create(&store, layout(None, &[rawdoc! {"Loc": "2d"}]));
    let documents: Vec<DocBuf> = (0..ROWS).map(|id| scattered(id, random)).collect();
    for batch in documents.chunks(FULL_ROWS) {
        edit(&store, |table| table.add_segment(segment(batch, table.layout())));
    }
    let mut model: BTreeMap<i32, DocBuf> = (0..).zip(documents).collect();
    assert!(store.plan_merge().is_none() && depth(&store.table(TABLE).unwrap(), random) > 4.0);

    let mut steps = 0;
    go_quiet(&store);
    while let Some(merge) = store.plan_merge() {
        let [merged, rival] = [merge, store.plan_merge().unwrap()].map(|merge| merge.run().unwrap());
        edit(&store, |table| {
            for id in std::iter::repeat_with(|| random.i32(0..ROWS)).take(if steps < 6 { 100 } else { 0 }) {
                assert_eq!(
                    table.delete(&Key::MIN, ValueBuf::from(id).as_value()).unwrap(),
                    model.remove(&id).is_some()
                );
            }
        });
        assert!(store.commit_merge(merged).unwrap());
        store.commit_merge(rival).unwrap();
        if steps % 3 == 1 {
            store.write_checkpoint(store.capture(steps, Bytes::new())).unwrap();
            disk = disk.after_power_cut();
            store = small_store(&disk, FULL_ROWS);
        }
        let table = store.table(TABLE).unwrap();
        let bytes = model.values().map(|document| document.as_bytes().len() as u64).sum();
        assert_eq!((table.documents(), table.bson_bytes()), (model.len() as u64, bytes));
        go_quiet(&store);
        steps += 1;
        assert!(steps < 9, "tiling should rewrite each row about once");
    }

    let table = store.table(TABLE).unwrap();
    assert!(live_documents(&table) == sorted(model.values().cloned()));
    assert!(depth(&table, random) < 2.0 && store.is_settled());
    let ids: Vec<ValueBuf> = (0..ROWS + 100).map(ValueBuf::from).collect();
    let existing = table.existing_ids(&ids.iter().map(ValueBuf::as_value).collect::<Vec<_>>()).unwrap();
    assert!(existing.into_iter().eq(model.keys().map(|&id| id as usize)));
}

#[test]
fn a_load_merges_each_row_once_and_keeps_ids_apart() {
    const FULL_ROWS: usize = 12 << 10;
    let (store, documents) = (small_store(&MemoryDisk::default(), FULL_ROWS), scan(12 * FULL_ROWS));
    create(&store, layout(None, &[rawdoc! {"Loc": "2d"}]));
    let (first, rest) = documents.split_at(6 * FULL_ROWS);
    let load = |batch: &[DocBuf]| edit(&store, |table| table.add_segment(segment(batch, table.layout())));
    first.chunks(1024).for_each(load);
    assert!(store.pace() == Pace::Loading && store.plan_merge().unwrap().is_urgent());
    let mut merges = merge_all(&store);
    for batch in rest.chunks(1024) {
        load(batch);
        merges += merge_all(&store);
    }
    assert!(!store.is_checkpoint_due());
    go_quiet(&store);
    assert!(merges + merge_all(&store) == 12 && store.is_checkpoint_due());
    for (part, expected) in store.table(TABLE).unwrap().parts().iter().zip(documents.chunks(FULL_ROWS)) {
        assert!(sorted(documents_of(part.segment())) == sorted(expected.to_vec()));
    }
}

#[test]
fn large_batches_are_merged_only_after_their_load() {
    const FULL_ROWS: usize = 12 << 10;
    let (store, documents) = (small_store(&MemoryDisk::default(), FULL_ROWS), scan(6 * FULL_ROWS));
    create(&store, layout(None, &[rawdoc! {"Loc": "2d"}]));
    for batch in documents.chunks(FULL_ROWS / 3) {
        edit(&store, |table| table.add_segment(segment(batch, table.layout())));
    }
    assert!(store.pace() == Pace::Loading && store.plan_merge().is_none());
    go_quiet(&store);
    assert_eq!((merge_all(&store), store.table(TABLE).unwrap().parts().len()), (6, 6));
}

#[test]
fn only_shuffled_ids_pay_for_a_filter_and_all_are_found() {
    let names: Vec<ValueBuf> = (0..6000)
        .map(|number| format!("{}{number:05}", "longer than a prefix ".repeat(number / 3000)).as_str().into())
        .collect();
    let index_bytes = [false, true].map(|is_shuffled| {
        let mut stored: Vec<Value> = names.iter().step_by(2).map(ValueBuf::as_value).collect();
        if is_shuffled {
            Rng::with_seed(1).shuffle(&mut stored);
        }
        let document = |&id: &Value| {
            let mut document = Writer::new();
            document.put("_id", id);
            document.finish()
        };
        let store = open(&MemoryDisk::default()).0;
        create(&store, layout(None, &[]));
        for batch in stored.chunks(500) {
            edit(&store, |table| {
                table.add_segment(segment(&Vec::from_iter(batch.iter().map(document)), table.layout()))
            });
        }
        for _ in 0..2 {
            let (table, ids) = (store.table(TABLE).unwrap(), Vec::from_iter(names.iter().map(ValueBuf::as_value)));
            assert!(table.existing_ids(&ids).unwrap().into_iter().eq((0..6000).step_by(2)));
            assert!(ids.iter().zip(0..).all(|(&id, place)| table.find_id(id).unwrap().is_some() == (place % 2 == 0)));
            merge_all(&store);
        }
        store.table(TABLE).unwrap().stats().index_bytes[0].1
    });
    assert_eq!(index_bytes, [0, 3752]);
}

#[test]
fn a_settled_store_wakes_with_a_write() {
    let store = open(&MemoryDisk::default()).0;
    create(&store, layout(None, &[]));
    for document in scan(2) {
        edit(&store, |table| table.insert(document.as_doc()));
        assert!(merge_all(&store) == 0 && !store.is_settled() && store.pace() == Pace::Steady);
        assert_eq!([(); 4].map(|()| store.tick().unwrap()), [false, false, true, false]);
        merge_all(&store);
        assert!(store.is_settled() && store.table(TABLE).unwrap().parts().len() == 1);
    }
}

#[test]
fn an_index_is_lacking_until_built_even_if_another_starts_alike() {
    let store = open(&MemoryDisk::default()).0;
    let keys = [rawdoc! {"R": 1}, rawdoc! {"R": 1, "G": -1}, rawdoc! {"R": 1, "B": 1}, rawdoc! {"Loc": "2d"}];
    create(&store, layout(None, &[]));
    edit(&store, |table| table.add_segment(segment(&scan(100), table.layout())));
    for count in 1..=keys.len() {
        edit(&store, |table| table.set_layout(layout(None, &keys[..count])));
        assert!(store.table(TABLE).unwrap().lacks_an_index(), "{count}");
        assert!(merge_all(&store) == 1 && !store.table(TABLE).unwrap().lacks_an_index());
    }
}

#[test]
fn tiling_settles_on_skewed_and_tied_points_and_keeps_every_row() {
    const FULL_ROWS: i32 = 34 << 10;
    let places: [fn(&mut Rng, i32) -> [f64; 2]; 3] = [
        |random, _| [random.f64().powi(6), random.f64().powi(6)],
        |random, _| [random.u8(..6), random.u8(..6)].map(f64::from),
        |random, batch| [random.f64() + f64::from(batch / 4) * 0.3, random.f64() * f64::from(1 + batch % 2).sqrt()],
    ];
    for (number, place) in places.into_iter().enumerate() {
        let (store, random) = (small_store(&MemoryDisk::default(), FULL_ROWS as usize), &mut Rng::with_seed(3));
        create(&store, layout(None, &[rawdoc! {"Loc": "2d"}]));
        let document = |id: i32| {
            let [x, y] = place(random, id / FULL_ROWS);
            DocBuf::from(rawdoc! {"_id": id, "Loc": [x, y]})
        };
        let documents: Vec<DocBuf> = (0..6 * FULL_ROWS).map(document).collect();
        for batch in documents.chunks(FULL_ROWS as usize) {
            edit(&store, |table| table.add_segment(segment(batch, table.layout())));
        }
        go_quiet(&store);
        let merges = std::iter::from_fn(|| store.plan_merge()).take(20);
        let merges = merges.map(|merge| assert!(store.commit_merge(merge.run().unwrap()).unwrap())).count();
        assert!((1..20).contains(&merges), "places {number} took {merges} merges");
        assert!(live_documents(&store.table(TABLE).unwrap()) == sorted(documents));
    }
}

#[test]
fn a_long_run_of_puts_leaves_little_to_search() {
    let mut table = Table::new(layout(None, &[]));
    let document = |id: i32, round: i32| DocBuf::from(rawdoc! {"_id": id, "round": round});
    for round in 0..10 {
        (0..3000).for_each(|id| table.put(document(id, round).as_doc()).unwrap());
        assert!(table.memtable().pages().len() < 70 && table.parts().len() < 4);
    }
    assert!(live_documents(&table) == sorted((0..3000).map(|id| document(id, 9))));
}

#[test]
fn small_segments_are_merged_beside_a_running_merge_and_both_keep_later_writes() {
    let (store, random) = (small_store(&MemoryDisk::default(), 1 << 16), &mut Rng::with_seed(1));
    create(&store, layout(None, &[rawdoc! {"Loc": "2d"}]));
    let mut model = BTreeMap::new();
    let mut write_segments = |count: usize| {
        for _ in 0..count {
            edit(&store, |table| {
                for _ in 0..500 {
                    let id = random.i32(0..4000);
                    model.insert(id, scattered(id, random));
                    table.put(model[&id].as_doc()).unwrap();
                }
                table.seal().unwrap();
            });
        }
    };
    write_segments(6);
    let long = store.plan_merge().unwrap();
    assert!(store.plan_merge_beside(&long.inputs()).is_none());
    write_segments(5);
    let short = store.plan_merge_beside(&long.inputs()).unwrap();
    write_segments(1);
    assert!([short, long].into_iter().all(|merge| store.commit_merge(merge.run().unwrap()).unwrap()));
    let table = store.table(TABLE).unwrap();
    assert_eq!(table.parts().len(), 3);
    assert!(live_documents(&table) == sorted(model.into_values()));
}
