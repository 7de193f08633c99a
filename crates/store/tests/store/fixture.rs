//! The files in `tests/fixtures/version-1` must open for ever, with the documents below. They were written by
//!
//! ```text
//! cargo test -p stipple-store -- --ignored write_the_fixture
//! ```

use std::ops::Bound::Included;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bson::rawdoc;
use stipple_document::{Doc, DocBuf, Kind, Value, Writer};
use stipple_geo::{Point, Rect};
use stipple_host::{Disk, MemoryDisk, SystemDisk};
use stipple_store::{Cache, Layout, Part, Recovered, Store, Table};

use crate::model::{TABLE, create, edit, open};
use crate::samples::{layout, live_documents, live_in, segment, sorted};

const SEGMENT: &str = "shard/00000001.segment";
/// What a backup keeps beside that segment.
const DELETIONS: &str = "deletions";

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/version-1")
}

fn stored_layout() -> Arc<Layout> {
    layout(Some(rawdoc! {"_id": "hashed"}), &[rawdoc! {"loc": "2d"}, rawdoc! {"name": 1}])
}

/// Two blocks, in a file, with a field for each model and form of a lane.
fn points() -> Vec<DocBuf> {
    let point = |number: i64| {
        let (x, y, noise) = (number, number * 37 % 3, number.wrapping_mul(0x5851_F42D_4C95_7F2D));
        let mixed = (noise ^ noise >> 29).wrapping_mul(0x2545_F491_4F6C_DD1D);
        let level = mixed >> 40 & 255;
        DocBuf::from(rawdoc! {
            "_id": number * 611 % 1100,
            "loc": [x as f64 / 100.0, y as f64 / 100.0],
            "plane": (1000 * y + 7 * x) as f64 / 10.0,
            "trend": bson::DateTime::from_millis(number * 1000),
            "divided": (number % 7 * 257) as i32,
            "wide": noise,
            "bits": if number % 100 == 0 { f64::NAN } else { number as f64 / 3.0 },
            "name": format!("name {}", number % 5),
            "runs": number / 32 % 3 * 5 + (mixed >> 20 & if number / 32 == 2 { 0xF_FFFF } else { 1 }),
            "table": (mixed >> 62).pow(3) * 1_000_003 + (mixed >> 62),
            "codes in runs": (number / 64 + (mixed >> 30 & 1)).pow(7),
            "level": level,
            "echo": level * 3 + (mixed >> 50 & 1),
            "sweeps": (mixed >> 61).pow(3) * 1_000_003 + level * 5,
        })
    };
    (0..1100).map(point).collect()
}

/// Inside the manifest: every other type, nesting, several shapes and raw rows.
fn oddities() -> Vec<DocBuf> {
    let text = b"\x02\0\0\0x\0";
    let typed = |id: u8| {
        let mut document = Writer::new();
        document.put("_id", Value::new(Kind::ObjectId, &[id; 12]));
        let values: [(Kind, &[u8]); 13] = [
            (Kind::Bool, &[id & 1]),
            (Kind::Timestamp, &[id; 8]),
            (Kind::Decimal, &[id; 16]),
            (Kind::Binary, &[1, 0, 0, 0, 0, id]),
            (Kind::Regex, b"x\0i\0"),
            (Kind::Code, text),
            (Kind::Symbol, text),
            (Kind::DbPointer, &[&text[..], &[id; 12]].concat()),
            (Kind::CodeWithScope, &[&[15, 0, 0, 0], &text[..], Doc::EMPTY.as_bytes()].concat()),
            (Kind::Null, &[]),
            (Kind::Undefined, &[]),
            (Kind::MinKey, &[]),
            (Kind::MaxKey, &[]),
        ];
        for (name, (kind, bytes)) in (b'a'..).zip(values) {
            document.put([name], Value::new(kind, bytes));
        }
        document.finish()
    };
    let others = [
        rawdoc! {"_id": "nested", "loc": {"x": 1, "y": 2}, "inner": {"list": [1, "two"], "deeper": {}}},
        rawdoc! {"_id": "arrays", "loc": [[1, 2], [3, 4]], "name": ["a", "b"]},
        rawdoc! {"_id": "raw", "dotted.name": 1},
    ];
    (1..4).map(typed).chain(others.map(DocBuf::from)).collect()
}

fn is_deleted(place: usize) -> bool {
    place % 50 == 1
}

fn live(documents: Vec<DocBuf>) -> impl Iterator<Item = DocBuf> {
    documents.into_iter().enumerate().filter(|&(place, _)| !is_deleted(place)).map(|(_, document)| document)
}

fn beside() -> Recovered {
    Recovered { applied_index: 42, metadata: "metadata".into() }
}

#[test]
#[ignore = "a released fixture is never written again; a new format gets a new folder"]
fn write_the_fixture() {
    assert!(!root().exists(), "{} already exists", root().display());
    let disk = Arc::new(SystemDisk::new(&root()));
    let store = Store::open(disk.clone(), Path::new("shard"), &Cache::new(0)).unwrap().0;
    create(&store, stored_layout());
    for documents in [points(), oddities()] {
        edit(&store, |table| {
            table.add_segment(segment(&documents, table.layout()));
            for (_, document) in documents.iter().enumerate().filter(|&(place, _)| is_deleted(place)) {
                table.delete_row(table.find_identity(document.as_doc()).unwrap().unwrap()).unwrap();
            }
        });
    }
    store.write_checkpoint(store.capture(beside().applied_index, beside().metadata)).unwrap();
    disk.write_synced(Path::new(DELETIONS), &store.table(TABLE).unwrap().export().unwrap()[0].deletions).unwrap();
}

fn read(name: &str) -> Vec<u8> {
    std::fs::read(root().join(name)).unwrap()
}

fn check_indexes(table: &Table) {
    for document in live(points()).chain(live(oddities())) {
        let mut found = Vec::new();
        table.write_document(table.find_identity(document.as_doc()).unwrap().unwrap(), &mut found).unwrap();
        assert_eq!(found, document.as_bytes());
    }
    let (segment, name) = (table.parts()[0].segment(), stipple_document::ValueBuf::from("name 3"));
    let index = segment.index(&stipple_document::Path::new("name")).unwrap();
    assert_eq!(index.rows(Included(name.as_value()), Included(name.as_value())).unwrap().len(), 220);
    let all = Rect { min: Point { x: 0.0, y: 0.0 }, max: Point { x: 10.99, y: 0.02 } };
    assert_eq!(segment.spatial(table.layout()).unwrap().bounds(), all);
}

#[test]
fn the_fixture_opens_as_a_store() {
    let disk = MemoryDisk::default();
    ["shard/manifest", SEGMENT].iter().for_each(|name| disk.write_synced(Path::new(name), &read(name)).unwrap());
    let (store, recovered) = open(&disk);
    let table = store.table(TABLE).unwrap();
    assert_eq!((recovered, table.layout()), (beside(), &stored_layout()));
    let expected = sorted(live(points()).chain(live(oddities())));
    assert!(live_documents(&table) == expected);
    assert_eq!(table.bson_bytes(), expected.iter().map(|document| document.as_bytes().len() as u64).sum::<u64>());
    check_indexes(&table);
}

#[test]
fn the_fixture_opens_as_a_backup() {
    let part = Part::import(SEGMENT, read(SEGMENT).into(), &read(DELETIONS)).unwrap();
    assert!(sorted(live_in(&part)) == sorted(live(points())));
}
