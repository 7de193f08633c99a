//! A store against a plain map, through writes, merges, checkpoints, snapshots and power cuts.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use bson::rawdoc;
use bytes::Bytes;
use fastrand::Rng;
use stipple_document::{DocBuf, ValueBuf, Writer};
use stipple_host::{Disk, MemoryDisk};
use stipple_store::{Cache, Layout, Recovered, Store, Table};

use crate::samples::{layout, live_documents, scan, segment, sorted};

pub const TABLE: u64 = 5;
const STAGED: u64 = 6;

/// By shard key and `_id`.
type Model = BTreeMap<(i32, i32), DocBuf>;

pub fn open(disk: &MemoryDisk) -> (Store, Recovered) {
    Store::open(Arc::new(disk.clone()), Path::new("shard"), &Cache::new(128 << 10)).unwrap()
}

pub fn edit(store: &Store, change: impl FnOnce(&mut Table)) {
    let mut edit = store.edit();
    change(edit.table_mut(TABLE).unwrap());
    edit.commit().unwrap();
}

pub fn create(store: &Store, layout: Arc<Layout>) {
    let mut edit = store.edit();
    edit.insert(TABLE, Table::new(layout));
    edit.commit().unwrap();
}

fn identity(random: &mut Rng) -> (i32, i32) {
    (random.i32(0..2), random.i32(0..4000))
}

/// The `_id` takes any of the types in which it is the same number.
fn document((region, id): (i32, i32), random: &mut Rng, mixes_types: bool) -> DocBuf {
    let ids: [ValueBuf; 3] = [id.into(), i64::from(id).into(), f64::from(id).into()];
    let mut document = Writer::new();
    document.put("_id", &ids[if mixes_types { random.usize(..3) } else { 0 }]).put("region", region);
    document.open_array("Loc").push(random.f64()).push(random.f64()).close();
    if random.bool() {
        document.put("note", "n".repeat(random.usize(..9)));
    }
    document.finish()
}

fn check(table: &Table, model: &Model, random: &mut Rng) {
    assert!(live_documents(table) == sorted(model.values().cloned()));
    let bytes = model.values().map(|document| document.as_bytes().len() as u64).sum();
    assert_eq!((table.documents(), table.bson_bytes()), (model.len() as u64, bytes));
    assert!(table.parts().iter().zip(table.part_boxes()).all(|(part, rect)| {
        part.segment().spatial(table.layout()).map_or(rect.max.x.is_infinite(), |spatial| spatial.bounds() == *rect)
    }));
    for _ in 0..50 {
        let (identity, mut found) = (identity(random), Vec::new());
        if let Some(row) = table.find_identity(document(identity, random, true).as_doc()).unwrap() {
            table.write_document(row, &mut found).unwrap();
        }
        assert_eq!(found, model.get(&identity).map_or(&[][..], DocBuf::as_bytes));
    }
}

fn write(table: &mut Table, model: &mut Model, random: &mut Rng, mixes_types: bool) {
    for _ in 0..random.usize(..900) {
        let identity = identity(random);
        let document = document(identity, random, mixes_types);
        if random.u8(..) < 170 {
            table.put(document.as_doc()).unwrap();
            model.insert(identity, document);
        } else {
            let key = table.layout().key_of(document.as_doc());
            assert_eq!(table.delete(&key, document.as_doc().id().unwrap()).unwrap(), model.remove(&identity).is_some());
        }
    }
}

#[test]
fn a_store_agrees_with_a_map() {
    let layouts = [vec![], vec![rawdoc! {"Loc": "2d"}], vec![rawdoc! {"Loc": "2d"}, rawdoc! {"note": 1}]];
    let layouts = layouts.map(|indexes| layout(Some(rawdoc! {"region": 1}), &indexes));
    let (mut merged, mut abandoned) = (0, 0);
    for seed in 0..6 {
        let (random, mixes_types) = (&mut Rng::with_seed(seed), seed % 2 == 0);
        let mut disk = MemoryDisk::default();
        let mut store = open(&disk).0;
        create(&store, layouts[1].clone());
        store.write_checkpoint(store.capture(0, Bytes::new())).unwrap();
        let (mut model, mut durable) = (Model::new(), (Model::new(), Recovered::default()));
        let (mut merges, mut captured) = (Vec::new(), None);
        for step in 1..150 {
            let pinned = (store.table(TABLE).unwrap(), model.clone());
            let beside = Recovered { applied_index: step, metadata: step.to_string().into() };
            let capture = || (store.capture(step, beside.metadata.clone()), model.clone(), beside.clone());
            match random.u8(..22) {
                0..=7 => edit(&store, |table| write(table, &mut model, random, mixes_types)),
                8 => edit(&store, |table| table.set_layout(random.choice(&layouts).unwrap().clone())),
                9 => {
                    let mut staged = Table::new(layouts[0].clone());
                    let mut arrivals = Model::new();
                    write(&mut staged, &mut arrivals, random, mixes_types);
                    let mut edit = store.edit();
                    edit.insert(STAGED, staged);
                    let staged = edit.remove(STAGED).unwrap();
                    let table = edit.table_mut(TABLE).unwrap();
                    for arrival in arrivals.values() {
                        table.find_identity(arrival.as_doc()).unwrap().inspect(|&row| table.delete_row(row).unwrap());
                    }
                    table.absorb(staged);
                    edit.commit().unwrap();
                    model.extend(arrivals);
                }
                10..=13 => {
                    (0..random.u8(..6)).for_each(|_| _ = store.tick().unwrap());
                    merges.extend(store.plan_merge().map(|merge| merge.run().unwrap()));
                }
                14..=16 => {
                    for merge in merges.drain(..) {
                        *if store.commit_merge(merge).unwrap() { &mut merged } else { &mut abandoned } += 1;
                    }
                }
                17..=19 => {
                    if let Some((checkpoint, model, beside)) = captured.replace(capture()) {
                        store.write_checkpoint(checkpoint).unwrap();
                        durable = (model, beside);
                    }
                }
                20 => {
                    let sent = capture().0.snapshot().unwrap().into_iter();
                    let received = sent.map(|(name, file)| (name, Arc::new(file.bytes().to_vec()) as _));
                    assert_eq!(store.install(received.collect()).unwrap(), beside);
                    if let Some((stale, ..)) = captured.take() {
                        store.write_checkpoint(stale).unwrap();
                    }
                    durable = (model.clone(), beside);
                }
                _ => {
                    disk = disk.after_power_cut();
                    let (reopened, recovered) = open(&disk);
                    assert_eq!(recovered, durable.1);
                    (store, model, captured) = (reopened, durable.0.clone(), None);
                }
            }
            check(&store.table(TABLE).unwrap(), &model, random);
            if step % 8 == 0 {
                check(&pinned.0, &pinned.1, random);
            }
        }
    }
    assert!(merged > 20 && abandoned > 0, "{merged} merges were committed, and {abandoned} abandoned");
}

#[test]
fn a_quiet_table_settles_into_one_file_with_its_new_indexes() {
    let disk = MemoryDisk::default();
    let store = open(&disk).0;
    create(&store, layout(None, &[]));
    for batch in scan(20_000).chunks(4000) {
        edit(&store, |table| table.add_segment(segment(batch, table.layout())));
    }
    assert!(store.unwritten_bytes() > 0);
    store.write_checkpoint(store.capture(1, Bytes::new())).unwrap();
    assert_eq!((store.unwritten_bytes(), disk.list(Path::new("shard")).unwrap().len()), (0, 6));

    edit(&store, |table| table.set_layout(layout(None, &[rawdoc! {"Loc": "2d"}])));
    assert!(store.plan_merge().is_some());
    (0..3).for_each(|_| _ = store.tick().unwrap());
    while let Some(merge) = store.plan_merge() {
        assert!(store.commit_merge(merge.run().unwrap()).unwrap());
    }
    store.write_checkpoint(store.capture(2, Bytes::new())).unwrap();
    assert_eq!(disk.list(Path::new("shard")).unwrap().len(), 2);
    let stats = store.table(TABLE).unwrap().stats();
    assert_eq!(stats.documents, 20_000);
    assert!(stats.index_bytes.iter().filter(|(_, bytes)| *bytes > 0).map(|(name, _)| name).eq(["_id_", "Loc_2d"]));
}

#[test]
fn tiny_tables_need_no_files_of_their_own() {
    let disk = MemoryDisk::default();
    let store = open(&disk).0;
    let mut edit = store.edit();
    for (document, id) in scan(300).iter().zip(0..) {
        edit.insert(id, Table::new(Arc::default()));
        edit.table_mut(id).unwrap().insert(document.as_doc());
    }
    edit.commit().unwrap();
    store.write_checkpoint(store.capture(1, Bytes::new())).unwrap();
    assert_eq!(disk.list(Path::new("shard")).unwrap(), ["manifest"]);
    assert!(open(&disk).0.tables().iter().flat_map(|(_, table)| live_documents(table)).eq(scan(300)));
}
