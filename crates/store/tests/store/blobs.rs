//! Tiers by size: where documents go, what merges leave alone, and sieving against a scan.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use bson::rawdoc;
use fastrand::Rng;
use stipple_document::{DocBuf, KeyRange, Kind, Path, Value, ValueBuf, Writer};
use stipple_host::{MemoryDisk, SystemDisk, Workers};
use stipple_store::{BLOB_FILE_BYTES, BLOB_ROW_BYTES_MIN, Cache, Segment, Store, Table, Tier, TieredBuilder};

use crate::model::{TABLE, create, edit, open};
use crate::samples::{documents_of, layout, live_documents, segment, sorted};

const MIDDLING: usize = 100_000;

fn binary(data: &[u8]) -> ValueBuf {
    ValueBuf::from_vec(Kind::Binary, [&(data.len() as u32).to_le_bytes()[..], &[0], data].concat())
}

fn with(id: i32, name: &str, value: ValueBuf) -> DocBuf {
    let mut document = Writer::new();
    document.put("_id", id).put("owner", id / 3).put(name, value);
    document.finish()
}

fn noisy(id: i32, bytes: usize) -> DocBuf {
    let mut data = vec![0; bytes];
    Rng::with_seed(id as u64).fill(&mut data);
    with(id, "data", binary(&data))
}

/// Returns the size of the large rows that were rewritten.
fn merge_all(store: &Store) -> u64 {
    let mut rewritten = 0;
    while let Some(merge) = store.plan_merge() {
        let before = store.table(TABLE).unwrap();
        assert!(store.commit_merge(merge.run().unwrap()).unwrap());
        let is_new = |new: &&Arc<Segment>| !before.parts().iter().any(|old| Arc::ptr_eq(old.segment(), new));
        let after = store.table(TABLE).unwrap();
        let made = after.parts().iter().map(|part| part.segment()).filter(is_new);
        rewritten += made.filter(|new| new.tier() != Tier::Segment).map(|new| new.bson_bytes()).sum::<u64>();
    }
    rewritten
}

fn settle(store: &Store) -> u64 {
    (0..3).for_each(|_| _ = store.tick().unwrap());
    merge_all(store)
}

fn delete(store: &Store, documents: impl IntoIterator<Item = DocBuf>) {
    edit(store, |table| {
        for document in documents {
            table.delete_row(table.find_identity(document.as_doc()).unwrap().unwrap()).unwrap();
        }
    });
}

#[test]
fn seals_batches_and_extractions_keep_the_sizes_apart() {
    // Some large values differ only in the middle, some are repeated, and some are strings or whole raw rows.
    let alike = |mark: i32| [vec![b'a'; MIDDLING / 2], vec![b'a' + mark as u8], vec![b'a'; MIDDLING / 2]].concat();
    let mut documents: Vec<DocBuf> = (0..20).map(|id| noisy(id, id as usize * 3000)).collect();
    documents.extend((20..26).map(|id| with(id, "data", binary(&alike(id % 3)))));
    documents.extend((26..32).map(|id| with(id, "text", ValueBuf::text(&alike(id % 3)))));
    documents.extend([with(32, "text", "b".into()), with(33, "dotted.name", binary(&alike(0)))]);
    documents.extend([noisy(34, BLOB_FILE_BYTES as usize), noisy(35, BLOB_FILE_BYTES as usize)]);
    let check = |segments: Vec<Arc<Segment>>| {
        let count = |tier| segments.iter().filter(|segment| segment.tier() == tier).map(|it| it.rows()).sum::<usize>();
        assert_eq!([Tier::Segment, Tier::Shared, Tier::Own].map(count), [21, 13, 2]);
        for segment in &segments {
            let is_large = |document: &DocBuf| document.as_bytes().len() as u64 >= BLOB_ROW_BYTES_MIN;
            assert!(documents_of(segment).iter().all(|row| is_large(row) == (segment.tier() != Tier::Segment)));
            segment.verify().unwrap();
        }
        assert!(sorted(segments.iter().flat_map(|segment| documents_of(segment))) == sorted(documents.clone()));
    };
    let opened = |bytes| Segment::from_bytes(bytes).unwrap();

    let mut table = Table::new(layout(Some(rawdoc! {"_id": 1}), &[rawdoc! {"text": 1}]));
    documents.iter().for_each(|document| table.insert(document.as_doc()));
    table.seal().unwrap();
    check(table.parts().iter().map(|part| part.segment().clone()).collect());
    assert_eq!(table.tiers().map(|tier| (tier.files, tier.documents)), [(1, 21), (1, 13), (2, 2)]);
    assert!(table.tiers()[Tier::Shared as usize].stored_bytes < 8 * MIDDLING as u64, "equal values are kept once");
    check(table.extraction(&[KeyRange::all()]).map(|bytes| opened(bytes.unwrap())).collect());

    let joined = bytes::Bytes::from(documents.iter().map(DocBuf::as_bytes).collect::<Vec<_>>().concat());
    let mut builder = TieredBuilder::new(table.layout(), Some(joined.clone()));
    stipple_document::Docs::trusted(&joined).for_each(|document| builder.push(document));
    check(builder.finish().into_iter().map(opened).collect());
}

#[test]
fn blob_files_are_packed_a_few_times_and_then_rewritten_only_for_cause() {
    let disk = MemoryDisk::default();
    let store = open(&disk).0;
    create(&store, layout(None, &[]));
    let mut large: Vec<DocBuf> = (0..200).map(|id| noisy(id, MIDDLING)).collect();
    let mut rewritten = 0;
    for document in &large {
        edit(&store, |table| table.add_segment(segment(std::slice::from_ref(document), table.layout())));
        rewritten += settle(&store);
    }
    let table = store.table(TABLE).unwrap();
    assert!(rewritten <= 5 * table.bson_bytes(), "{rewritten}");
    let is_full = |part: &&stipple_store::Part| part.segment().bson_bytes() >= BLOB_FILE_BYTES;
    assert!(table.parts().iter().filter(is_full).count() == 2 && table.parts().len() < 10);

    large.push(noisy(200, BLOB_FILE_BYTES as usize));
    let small: Vec<DocBuf> = (1000..1010).map(|id| noisy(id, 10)).collect();
    for document in small.iter().chain(large.last()) {
        edit(&store, |table| table.insert(document.as_doc()));
        assert_eq!(settle(&store), 0);
    }
    assert_eq!(store.table(TABLE).unwrap().tiers()[Tier::Segment as usize].files, 1);

    delete(&store, large.drain(..10));
    assert_eq!(settle(&store), 0);
    let stored_bytes = store.stored_bytes();
    delete(&store, large.drain(..30));
    assert!(settle(&store) > 0 && store.stored_bytes() <= stored_bytes - 40 * MIDDLING as u64);

    edit(&store, |table| table.set_layout(layout(None, &[rawdoc! {"owner": 1}])));
    assert!(settle(&store) > 0 && !store.table(TABLE).unwrap().lacks_an_index());
    edit(&store, |table| table.set_layout(layout(None, &[])));
    assert_eq!(settle(&store), 0);

    assert!(store.table(TABLE).unwrap().unwritten_blob_bytes() > BLOB_FILE_BYTES);
    store.write_checkpoint(store.capture(1, Default::default())).unwrap();
    assert_eq!(store.table(TABLE).unwrap().unwritten_blob_bytes(), 0);
    let (tiers, reopened) = (store.table(TABLE).unwrap().tiers(), open(&disk).0.table(TABLE).unwrap());
    assert!(reopened.tiers() == tiers && live_documents(&reopened) == sorted(large.into_iter().chain(small)));
}

#[test]
fn a_checkpoint_takes_over_a_copy_only_if_it_has_the_same_bytes() {
    let root = tempfile::tempdir().unwrap();
    let open = || Store::open(Arc::new(SystemDisk::new(root.path())), "shard".as_ref(), &Cache::new(0)).unwrap().0;
    let (store, log) = (open().with_copies_in("log".as_ref()), root.path().join("log"));
    fs::create_dir(&log).unwrap();
    create(&store, layout(None, &[]));
    let documents = [0, 1].map(|id| noisy(id, BLOB_FILE_BYTES as usize));
    let copies = [0usize, 1].map(|id| {
        let segment = segment(&documents[id..=id], &Default::default());
        let (path, mut bytes) = (log.join(segment.copy_label().unwrap()), segment.bytes().unwrap().to_vec());
        bytes[MIDDLING] ^= id as u8;
        fs::write(&path, bytes).unwrap();
        edit(&store, |table| table.add_segment(segment));
        path
    });
    store.write_checkpoint(store.capture(1, Default::default())).unwrap();
    assert_eq!(copies.map(|path| path.metadata().unwrap().nlink()), [2, 1]);
    fs::remove_dir_all(&log).unwrap();
    assert!(live_documents(&open().table(TABLE).unwrap()) == sorted(documents));
}

#[test]
fn a_sieved_table_has_every_match_and_few_parts() {
    let (path, workers, random) = (Path::new("key"), Workers::inline(), &mut Rng::with_seed(1));
    let data = binary(&[0; BLOB_ROW_BYTES_MIN as usize]);
    let row = |id: i32, key: ValueBuf| {
        let mut document = Writer::new();
        document.put("_id", id).put("key", key).put("data", &data);
        document.finish()
    };
    let list = |key: i32| DocBuf::from(rawdoc! {"0": key}).as_doc().as_array_value().to_buf();
    let mut table = Table::new(layout(None, &[]));
    // One file is older than the index, one has an array, and one row is not yet in any.
    table.add_segment(segment(&[row(-1, 7.into())], table.layout()));
    table.set_layout(layout(None, &[rawdoc! {"key": 1, "n": 1}]));
    table.add_segment(segment(&[row(-2, list(8))], table.layout()));
    table.insert(row(-3, 9.into()).as_doc());
    for files in [0..30, 30..60] {
        for file in files {
            let rows = (0..3).map(|at| match random.i32(..).rem_euclid(60) {
                key if at == 0 => row(file * 3, f64::from(key).into()),
                key => row(file * 3 + at, key.into()),
            });
            table.add_segment(segment(&Vec::from_iter(rows), table.layout()));
        }
        let all = live_documents(&table);
        for key in 0..61 {
            let is_key = |value: Value| value.to_i64() == Some(key);
            let matches = |document: &&DocBuf| {
                let value = document.as_doc().get("key").unwrap();
                is_key(value) || value.as_array().is_some_and(|list| list.values().any(is_key))
            };
            let view = table.sieved(&path, &[ValueBuf::from(key).as_value()], &workers).unwrap();
            let expected: Vec<&DocBuf> = all.iter().filter(matches).collect();
            assert!(live_documents(&view).iter().filter(matches).eq(expected.iter().copied()), "key {key}");
            assert!(view.parts().len() <= expected.len() + 3, "key {key}");
        }
    }
    assert!(table.sieved(&path, &[Value::NULL], &workers).is_none());
    assert!(table.sieved(&Path::new("n"), &[ValueBuf::from(1).as_value()], &workers).is_none());
}
