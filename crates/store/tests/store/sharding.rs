//! Key ranges against the key of each document.

use bson::{RawDocumentBuf, rawdoc};
use stipple_document::{DocBuf, Key, KeyRange};
use stipple_store::{Piece, Segment, SurveyPlan, Table};

use crate::samples::{documents_of, layout, live_documents, scan, segment, sorted};

/// A scan in which a stretch of documents share one location, and another have it in other forms or lack it.
fn samples(count: usize) -> Vec<DocBuf> {
    let mut documents = scan(count);
    for (number, document) in documents.iter_mut().enumerate() {
        let mut fields = bson::Document::from_reader(document.as_bytes()).unwrap();
        match (number / 1000, number % 4) {
            (5..8, _) => fields.insert("Loc", bson::bson!([2.3002, 48.3001])),
            (16, 0) => fields.remove("Loc"),
            (16, 1) => fields.insert("Loc", bson::Bson::Null),
            (16, 2) => fields.insert("Loc", bson::doc! {"x": 2, "y": number as f64 / 300.0, "name": "far"}),
            _ => continue,
        };
        *document = DocBuf::trusted(fields.to_vec().unwrap());
    }
    documents
}

/// Segments, deletions and a memtable, with the live documents in key order.
fn table(shard_key: RawDocumentBuf) -> (Table, Vec<(Key, DocBuf)>) {
    let (layout, documents) = (layout(Some(shard_key), &[rawdoc! {"Loc": "2d"}]), samples(20_000));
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
    let compound = rawdoc! {"R": 1, "absent": 1, "Z": "hashed"};
    for shard_key in [rawdoc! {"_id": "hashed"}, rawdoc! {"_id": 1}, rawdoc! {"Z": 1}, rawdoc! {"Loc": "2d"}, compound]
    {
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
        assert_eq!(
            table.bson_bytes(),
            documents(false).iter().map(|document| document.as_bytes().len() as u64).sum::<u64>()
        );
    }
}

/// Surveys the chunks that start at these keys, in pages.
fn survey(table: &Table, starts: &[Key], chunk_bytes: u64, pieces_max: usize) -> Vec<Piece> {
    let ends = starts.iter().skip(1).cloned().chain([Key::max()]);
    let mut chunks: Vec<_> = starts.iter().cloned().zip(ends).map(|(start, end)| KeyRange { start, end }).collect();
    let mut pieces = Vec::new();
    loop {
        let page =
            table.survey(&chunks, SurveyPlan { chunk_bytes, grain_bytes: chunk_bytes / 128, pieces_max }).unwrap();
        assert!(page.pieces.len() <= pieces_max + 1);
        pieces.extend(page.pieces);
        let Some(rest) = page.rest else { return pieces };
        chunks.retain(|chunk| chunk.end > rest);
        chunks[0].start = rest;
    }
}

#[test]
fn a_survey_splits_large_chunks_into_pieces_that_stay_whole() {
    for shard_key in [rawdoc! {"_id": "hashed"}, rawdoc! {"_id": 1}, rawdoc! {"Loc": "2d"}] {
        let (table, keyed) = table(shard_key);
        let document_bytes = keyed[0].1.as_bytes().len() as u64;
        for (chunk_bytes, pieces_max) in [(300_000, 100), (300_000, 3), (1024, 500)] {
            let pieces = survey(&table, &[Key::MIN, keyed[2000].0.clone()], chunk_bytes, pieces_max);
            let starts: Vec<Key> = pieces.iter().map(|piece| piece.start.clone()).collect();
            assert_eq!(starts[1] == keyed[2000].0, 2000 * document_bytes < chunk_bytes);
            let total: u64 = pieces.iter().map(|piece| piece.bytes).sum();
            assert!(total.abs_diff(table.bson_bytes()) < table.bson_bytes() / 50);
            let places = starts.iter().map(|start| keyed.partition_point(|(key, _)| key < start));
            let places: Vec<usize> = places.chain([keyed.len()]).collect();
            let mut sizes = places.windows(2).map(|piece| (piece[1] - piece[0]) as u64 * document_bytes);
            assert!(sizes.clone().all(|bytes| bytes < chunk_bytes * 9 / 8), "{places:?}");
            assert!(sizes.by_ref().filter(|&bytes| bytes < chunk_bytes / 3).count() <= 2, "{places:?}");
            assert_eq!(survey(&table, &starts, chunk_bytes, pieces_max), pieces);
        }
    }
}

#[test]
fn a_run_of_one_key_is_never_split() {
    assert_eq!(survey(&table(rawdoc! {"absent": 1}).0, &[Key::MIN], 10_000, 100).len(), 1);
}
