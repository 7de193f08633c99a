//! Key ranges against the key of each document.

use bson::{RawDocumentBuf, rawdoc};
use stipple_document::{DocBuf, Key, KeyRange};
use stipple_store::{Segment, Table};

use crate::samples::{documents_of, layout, live_documents, scan, segment, sorted};

/// Segments, deletions and a memtable, with the live documents in key order.
fn table(shard_key: RawDocumentBuf) -> (Table, Vec<(Key, DocBuf)>) {
    let (layout, documents) = (layout(Some(shard_key), &[rawdoc! {"Loc": "2d"}]), scan(20_000));
    let mut table = Table::new(layout.clone());
    documents[..19_500].chunks(15_000).for_each(|batch| table.add_segment(segment(batch, &layout)));
    documents[19_500..].iter().for_each(|document| table.insert(document.as_doc()));
    for document in documents.iter().step_by(10) {
        table.delete_row(table.find_identity(document.as_doc()).unwrap().unwrap()).unwrap();
    }
    let key = |document: &DocBuf| layout.shard_key().unwrap().key(document.as_doc()).unwrap();
    let mut keyed: Vec<_> = live_documents(&table).into_iter().map(|document| (key(&document), document)).collect();
    keyed.sort_by(|left, right| left.0.cmp(&right.0));
    (table, keyed)
}

/// By segment.
fn extract(table: &Table, ranges: &[KeyRange]) -> Vec<Vec<DocBuf>> {
    table.extraction(ranges).map(|bytes| documents_of(&Segment::from_bytes(bytes.unwrap()).unwrap())).collect()
}

#[test]
fn an_extraction_goes_on_in_the_middle_of_a_block_and_of_the_memtable() {
    let documents: Vec<_> = (0..10).map(|id| DocBuf::from(rawdoc! {"_id": id, "text": "x".repeat(3 << 20)})).collect();
    let mut table = Table::new(layout(Some(rawdoc! {"_id": 1}), &[]));
    table.add_segment(segment(&documents[..5], table.layout()));
    documents[5..].iter().for_each(|document| table.insert(document.as_doc()));
    let range = KeyRange { start: Key::MIN, end: Key::of(stipple_document::Value::MAX_KEY) };
    assert!(extract(&table, &[range]).iter().eq(documents.chunks(3)));
}

#[test]
fn ranges_are_extracted_and_deleted() {
    for shard_key in [rawdoc! {"_id": "hashed"}, rawdoc! {"_id": 1}, rawdoc! {"R": 1, "absent": 1, "Z": "hashed"}] {
        let (mut table, keyed) = table(shard_key);
        let ranges = [(9000, 12_000), (100, 3000), (10_000, 11_000), (17_000, 17_999), (50, 50)]
            .map(|(start, end): (usize, usize)| KeyRange { start: keyed[start].0.clone(), end: keyed[end].0.clone() });
        let documents = |inside: bool| {
            let side = keyed.iter().filter(|(key, _)| ranges.iter().any(|range| range.contains(key)) == inside);
            sorted(side.map(|(_, document)| document.clone()))
        };
        let extracted = extract(&table, &ranges).concat();
        assert!(extracted.len() > 6000);
        assert_eq!(table.delete_ranges(&ranges).unwrap(), extracted.len() as u64);
        assert!(sorted(extracted) == documents(true));
        assert!(live_documents(&table) == documents(false));
        assert_eq!(table.bson_bytes(), documents(false).iter().map(|document| document.as_bytes().len() as u64).sum());
    }
}

#[test]
fn a_survey_splits_large_chunks_into_pieces_that_stay_whole() {
    const CHUNK_BYTES: u64 = 300_000;
    for shard_key in [rawdoc! {"_id": "hashed"}, rawdoc! {"_id": 1}] {
        let (table, keyed) = table(shard_key);
        let mut starts = vec![Key::MIN, keyed[2000].0.clone()];
        let [small, large] = &table.survey(&starts, CHUNK_BYTES).unwrap()[..] else { panic!("two chunks were given") };
        assert!(small.splits.is_empty() && small.documents.abs_diff(2000) < 300, "{small:?}");
        assert!((small.bytes + large.bytes).abs_diff(table.bson_bytes()) <= 1);
        starts.extend(large.splits.iter().cloned());
        let places: Vec<usize> = starts.iter().map(|start| keyed.partition_point(|(key, _)| key < start)).collect();
        for piece in places[1..].windows(2) {
            let bytes = ((piece[1] - piece[0]) * keyed[0].1.as_bytes().len()) as u64;
            assert!((CHUNK_BYTES / 3..CHUNK_BYTES * 3 / 4).contains(&bytes), "{places:?}");
        }
        assert!(table.survey(&starts, CHUNK_BYTES).unwrap().iter().all(|chunk| chunk.splits.is_empty()));
    }
}

#[test]
fn a_run_of_one_key_is_never_split() {
    let chunk = &table(rawdoc! {"absent": 1}).0.survey(&[Key::MIN], 10_000).unwrap()[0];
    assert_eq!((chunk.documents, &chunk.splits[..]), (18_000, &[][..]));
}
