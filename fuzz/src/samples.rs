//! Small documents and layouts that between them need every encoding and every kind of index.

use std::sync::Arc;

use stipple_document::{DocBuf, IndexSpec, Kind, ShardKey, Value, Writer};
use stipple_store::{Layout, Segment, SegmentBuilder};

use crate::notation::doc;

pub fn layouts() -> Vec<Arc<Layout>> {
    let layout = |shard_key: Option<&str>, keys: &[&str]| {
        let shard_key = shard_key.map(|pattern| ShardKey::parse(doc(pattern).as_doc()).unwrap());
        let indexes = keys.iter().map(|key| IndexSpec::parse(doc(&format!("{{key: {key}}}")).as_doc()).unwrap());
        Arc::new(Layout::new(shard_key, indexes.collect()))
    };
    vec![
        layout(None, &[]),
        layout(Some(r#"{_id: "hashed"}"#), &[r#"{loc: "2d"}"#]),
        layout(Some("{a: 1, b.c: 1}"), &[r#"{loc: "2d"}"#, "{a: 1}", "{b.c: 1}"]),
    ]
}

/// Each is the rows of one segment.
pub fn batches() -> Vec<Vec<DocBuf>> {
    let batch = |rows: usize, row: &dyn Fn(usize) -> String| (0..rows).map(|id| doc(&row(id))).collect();
    let point = |id: usize| {
        let (x, y) = (id * 37 % 101, id * 53 % 103);
        format!("{{_id: {id}, loc: [{x}.5, {y}.25], east: {}.5, a: {}L}}", x * 90 + y * 7, id % 5 * 257)
    };
    let mixed = [
        r#"{_id: 1, a: "text", b: {c: @5, d: [1, "x"]}, loc: {x: 1, y: 2L}}"#,
        r#"{_id: "two", a: [[1], {e: null}], b: [{c: true}], loc: [[1, 2], [3.5, 4]]}"#,
        r#"{_id: {k: 3}, a: nan, a: 0.1234567890123456789, b: MaxKey}"#,
        r#"{_id: 4.5, a: 1e300, b: {c: false}}"#,
    ];
    vec![
        batch(3, &point),
        batch(70, &point),
        batch(1030, &|id| format!("{{_id: {id}}}")),
        batch(mixed.len(), &|id| mixed[id].to_owned()),
        (0..3).map(rare_types).collect(),
    ]
}

pub fn rare_types(id: u8) -> DocBuf {
    let text = b"\x02\0\0\0x\0";
    let mut document = Writer::new();
    document
        .put("_id", Value::new(Kind::ObjectId, &[id; 12]))
        .put("a", Value::new(Kind::Decimal, &[id; 16]))
        .put("b", Value::new(Kind::Binary, &[1, 0, 0, 0, 0, id]))
        .put("c", Value::new(Kind::Regex, b"x\0i\0"))
        .put("d", Value::new(Kind::Timestamp, &[id; 8]))
        .put("e", Value::new(Kind::Symbol, text))
        .put("f", Value::new(Kind::DbPointer, &[&text[..], &[id; 12]].concat()))
        .put("g", Value::new(Kind::CodeWithScope, &[&[15, 0, 0, 0], &text[..], &[5, 0, 0, 0, 0]].concat()))
        .put("h", Value::new(Kind::Undefined, &[]));
    document.finish()
}

pub fn segment(documents: &[DocBuf], layout: &Layout) -> Arc<Segment> {
    let mut builder = SegmentBuilder::new();
    documents.iter().for_each(|document| builder.push(document.as_doc()));
    Segment::from_bytes(builder.finish(layout)).unwrap()
}
