//! `$columns` against the documents that the same pipeline gives without it.

use std::collections::BTreeSet;

use stipple_document::Value;
use stipple_document::columns::ColumnBatch;

use super::*;

fn expanded(batches: &[DocBuf]) -> Vec<DocBuf> {
    let documents: Vec<Vec<u8>> =
        batches.iter().map(|batch| ColumnBatch::parse(batch.as_bytes()).unwrap().documents()).collect();
    documents.iter().flat_map(|documents| Docs::trusted(documents)).map(Doc::to_buf).collect()
}

/// The names and types at every depth.
fn shape(value: Value) -> String {
    let members = value.as_container().into_iter().flat_map(Doc::fields);
    format!("{:?}{:?}", value.kind, Vec::from_iter(members.map(|(name, member)| (name, shape(member)))))
}

fn shapes(documents: &[DocBuf]) -> BTreeSet<String> {
    documents.iter().map(|document| shape(document.as_doc().as_value())).collect()
}

#[test]
fn batches_hold_exactly_the_documents_of_the_pipeline() {
    let middles = [
        vec![],
        vec![doc! { "$unset": ["s", "w"] }],
        vec![doc! { "$project": { "at": 1, "i": 1, "t": 1, "b": 1, "l": 1, "o": 1 } }],
        vec![doc! { "$project": { "_id": 0, "n": 1, "d": 1 } }],
        vec![doc! { "$project": { "_id": 0, "absent": 1 } }],
        vec![doc! { "$project": { "o.x": 1, "list": { "$literal": [[1], { "a": 2 }] } } }],
        vec![doc! { "$group": { "_id": "$s", "count": { "$sum": 1 } } }],
        vec![doc! { "$skip": 5 }, doc! { "$limit": 700 }],
        vec![doc! { "$sort": { "d": -1 } }, doc! { "$limit": 300 }],
    ];
    for_filters(14, |fixture, _, _| {
        let mut pipeline = vec![doc! { "$match": fixture.condition_used.clone() }];
        pipeline.extend(pick(&mut fixture.random, &middles));
        let mut expected = fixture.run(doc! { "aggregate": "c", "pipeline": &pipeline });
        pipeline.push(doc! { "$columns": {} });
        let mut found = expanded(&fixture.run(doc! { "aggregate": "c", "pipeline": &pipeline }));
        if !pipeline[1].contains_key("$sort") {
            for documents in [&mut expected, &mut found] {
                documents.sort_by(|left, right| left.as_bytes().cmp(right.as_bytes()));
            }
        }
        assert!(found == expected, "{pipeline:?}");
        if pipeline[1].contains_key("$unset") {
            *pipeline.last_mut().unwrap() = doc! { "$columns": { "shapesOnly": true } };
            let some = expanded(&fixture.run(doc! { "aggregate": "c", "pipeline": &pipeline }));
            assert_eq!(shapes(&some), shapes(&expected), "{pipeline:?}");
        }
    });
    assert_reached(&["read columns", "packed documents"]);
}

#[test]
fn rows_of_one_shape_leave_in_few_and_bounded_batches() {
    let (mut fixture, mut builder) = (Fixture::new(0), SegmentBuilder::new());
    let (mut table, text) = (Table::new(Arc::new(Layout::default())), "x".repeat(100));
    (0..40_000).for_each(|id| builder.push(encode(doc! { "_id": id, "text": &text }).as_doc()));
    table.add_segment(Segment::from_bytes(builder.finish(table.layout())).unwrap());
    fixture.table = Arc::new(table);
    let rows = |first: Document| {
        let batches = fixture.run(doc! { "aggregate": "c", "pipeline": [first, { "$columns": {} }] });
        batches.iter().map(|batch| ColumnBatch::parse(batch.as_bytes()).unwrap().rows()).collect::<Vec<_>>()
    };
    assert_eq!(rows(doc! { "$unset": "text" }), [16_384, 16_384, 7232]);
    assert_eq!(rows(doc! { "$match": {} }), [16_384, 16_384, 7232]);
    assert_eq!(rows(doc! { "$set": { "text": "$text" } }), [8388, 8388, 8388, 8388, 6448]);
    let shapes = fixture.run(doc! { "aggregate": "c", "pipeline": [{ "$columns": { "shapesOnly": true } }] });
    assert_eq!(expanded(&shapes).len(), 1);
}

#[test]
fn a_few_rows_from_each_segment_share_a_batch() {
    let (mut fixture, mut table) = (Fixture::new(0), Table::new(Arc::new(Layout::default())));
    for id in 0..3000 {
        table.insert(encode(doc! { "_id": id, "n": id % 200 }).as_doc());
        if id % 1100 == 1099 {
            table.seal().unwrap();
        }
    }
    fixture.table = Arc::new(table);
    let batches = fixture.run(doc! { "aggregate": "c", "pipeline": [{ "$match": { "n": 7 } }, { "$columns": {} }] });
    assert_eq!((batches.len(), expanded(&batches).len()), (1, 15));
}

#[test]
fn strings_that_would_overfill_a_batch_come_in_several() {
    let (mut fixture, mut builder) = (Fixture::new(0), SegmentBuilder::new());
    let mut table = Table::new(Arc::new(Layout::default()));
    let text = |id: i32| id.to_string().repeat(if (10..30).contains(&id) { 500_000 } else { 1 });
    let mut all: Vec<DocBuf> = (0..3000).map(|id| encode(doc! { "_id": id, "text": text(id) })).collect();
    all.iter().for_each(|document| builder.push(document.as_doc()));
    table.add_segment(Segment::from_bytes(builder.finish(table.layout())).unwrap());
    fixture.table = Arc::new(table);
    let batches = fixture.run(doc! { "aggregate": "c", "pipeline": [{ "$columns": {} }] });
    assert!(batches.iter().all(|batch| batch.as_bytes().len() <= 2 << 20));
    let mut found = expanded(&batches);
    for documents in [&mut all, &mut found] {
        documents.sort_by(|left, right| left.as_bytes().cmp(right.as_bytes()));
    }
    assert!(found == all);
}

#[test]
fn the_stage_comes_last_and_takes_no_other_option() {
    let refusal = |pipeline: Bson| Query::parse(encode(doc! { "aggregate": "c", "pipeline": pipeline }).as_doc());
    assert!(refusal(bson!([{ "$columns": {} }, { "$limit": 1 }])).unwrap_err().message.contains("last stage"));
    assert!(refusal(bson!([{ "$columns": { "rows": 1 } }])).unwrap_err().message.contains("rows"));
}
