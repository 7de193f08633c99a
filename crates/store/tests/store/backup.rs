//! Exported segments give back exactly the live documents, and forged ones are refused.

use bson::rawdoc;
use bytes::Bytes;
use stipple_document::{DocBuf, Kind, Value, Writer};
use stipple_store::{Exported, Part, Row, Table, content_hash};

use crate::damage::stored;
use crate::model::{TABLE, edit, open};
use crate::samples::{layout, live_documents, live_in, segment, sorted};

fn copy(exported: &Exported) -> Bytes {
    let starts = (0..exported.segment.stored_bytes() as u64).step_by(997);
    starts.flat_map(|start| exported.segment.read(start, 997).unwrap()).collect()
}

#[test]
fn a_later_export_shares_its_old_segments_and_holds_only_live_documents() {
    let store = open(&stored()).0;
    let first = store.table(TABLE).unwrap().export().unwrap();
    edit(&store, |table| {
        (0..10_000).step_by(7).for_each(|row| table.delete_row(Row::Segment { part: 1, row }).unwrap());
        table.insert(DocBuf::from(rawdoc! {"_id": "new"}).as_doc());
    });
    let table = store.table(TABLE).unwrap();
    let second = table.export().unwrap();
    assert!(second.len() == 4 && first.iter().zip(&second).all(|(old, new)| old.hash == new.hash));

    let restored = second.iter().flat_map(|exported| {
        assert_eq!(content_hash(&copy(exported)), exported.hash);
        let documents = live_in(&Part::import("copy", copy(exported), &exported.deletions).unwrap());
        assert_eq!(documents.len() as u64, exported.documents);
        documents
    });
    assert!(sorted(restored) == live_documents(&table));

    for deletions in [&second[1].deletions[..], &second[3].deletions[1..], &[]] {
        assert!(Part::import("copy", copy(&second[3]), deletions).is_err());
    }
}

#[test]
fn malformed_bson_under_good_checksums_is_refused() {
    // The scope holds an element of an unknown type.
    let code = [18, 0, 0, 0, 2, 0, 0, 0, b'x', 0, 8, 0, 0, 0, 0x7E, b'a', 0, 0];
    let forged: [(&[u8], Value); 4] = [
        (b"code", Value::new(Kind::CodeWithScope, &code)),
        (b"text", Value::new(Kind::String, &[1, 0, 0, 0, b'x'])),
        (b"flag", Value::new(Kind::Bool, &[2])),
        (b"\xFF", Value::NULL),
    ];
    // A dotted name makes the row raw.
    for ((name, value), other_name) in forged.into_iter().flat_map(|field| [(field, "plain"), (field, "a.b")]) {
        let mut document = Writer::new();
        document.put("_id", 1).put(name, value).put(other_name, 1);
        let mut table = Table::new(layout(None, &[]));
        table.add_segment(segment(&[document.finish()], table.layout()));
        let exported = &table.export().unwrap()[0];
        let fault = Part::import("copy", copy(exported), &exported.deletions).err().unwrap();
        assert_eq!(fault.to_string(), "copy is damaged: a row is not valid BSON");
    }
}
