//! Queries on a region and a range of time, where things of ten years lie among each other and came in no order.

use bson::DateTime;
use stipple_document::{Path, Series};

use super::*;

const DAY_MS: i64 = 86_400_000;
const BLOCKS: i64 = 36;

fn ring([x, y]: [f64; 2], side: f64) -> Vec<Vec<f64>> {
    [[x, y], [x + side, y], [x + side, y + side], [x, y + side], [x, y]].map(Vec::from).into()
}

fn day(number: i64) -> DateTime {
    DateTime::from_millis(number * DAY_MS)
}

fn anywhere(random: &mut Rng) -> [f64; 2] {
    [random.f64(), random.f64()]
}

fn index(key: Document) -> Vec<IndexSpec> {
    vec![IndexSpec::parse(encode(doc! { "key": key }).as_doc()).unwrap()]
}

/// Checks the answers against a test of each document, and that either condition alone reads several times the blocks.
fn check(indexes: Vec<IndexSpec>, geometry: fn(&mut Rng) -> Document) {
    let (random, host) = (&mut Rng::with_seed(4), Host::simulated(MemoryDisk::default(), 1));
    let thing = |id: i64| {
        let start = random.i64(0..3650);
        encode(doc! { "_id": id, "start": day(start), "end": day(start + random.i64(0..3)), "at": geometry(random) })
    };
    let (documents, mut builder) = (Vec::from_iter((0..BLOCKS * 1024).map(thing)), SegmentBuilder::new());
    documents.iter().for_each(|doc| builder.push(doc.as_doc()));
    let mut table = Table::new(Arc::new(Layout::new(None, indexes)));
    table.add_segment(Segment::from_bytes(builder.finish(table.layout())).unwrap());
    let (table, mut blocks_read, mut matches) = (Arc::new(table), [0; 3], 0);
    for _ in 0..6 {
        let (corner, first) = (anywhere(random).map(|at| at * 0.8), random.i64(0..3500));
        let area = doc! { "type": "Polygon", "coordinates": [ring(corner, 0.15)] };
        let region = doc! { "at": { pick(random, &["$geoWithin", "$geoIntersects"]): { "$geometry": area } } };
        let period = doc! { "start": { "$lt": day(first + 60) }, "end": { "$gte": day(first) } };
        let both = Document::from_iter(region.clone().into_iter().chain(period.clone()));
        let query = |filter: &Document| Query::parse(encode(doc! { "find": "c", "filter": filter }).as_doc()).unwrap();
        for (read, filter) in blocks_read.iter_mut().zip([&both, &region, &period]) {
            let account = query(filter).explain(&table, false, true, &host).unwrap();
            *read += BLOCKS - account.as_doc().get("blocksSkipped").unwrap().to_i64().unwrap();
        }
        let batch = query(&both).open(table.clone(), false, &host).unwrap().next_batch(usize::MAX, 1 << 24).unwrap();
        let mut found = Vec::from_iter(Docs::trusted(&batch.bytes).map(Doc::to_buf));
        found.sort_by_key(|doc| doc.as_doc().id().unwrap().to_i64());
        let [period, region] = [period, region].map(|it| Filter::parse(encode(it).as_doc(), &Scope::EMPTY).unwrap());
        let is_match = |doc: &&DocBuf| period.matches(doc.as_doc()).unwrap() && region.matches(doc.as_doc()).unwrap();
        assert!(batch.done && found.iter().eq(documents.iter().filter(is_match)), "{both}");
        matches += found.len();
    }
    let [both, region, period] = blocks_read;
    assert!(matches > 20 && both * 4 <= region && both * 2 <= period, "{matches} {blocks_read:?}");
}

#[test]
fn points_are_pruned_by_both() {
    check(
        index(doc! { "at": "2dsphere", "start": 1 }),
        |it| doc! { "type": "Point", "coordinates": anywhere(it).to_vec() },
    );
}

#[test]
fn readings_at_fixed_stations_are_pruned_by_both() {
    let series = Series { time: Path::new("start"), meta: Some(Path::new("at")) };
    let indexes = [series.first_indexes().unwrap(), index(doc! { "at": "2dsphere" })].concat();
    check(
        indexes,
        |it| doc! { "type": "Point", "coordinates": anywhere(it).map(|at| (at * 6.0).floor() / 6.0).to_vec() },
    );
}

#[test]
fn tracks_are_pruned_by_both() {
    let line = |it: &mut Rng| doc! { "type": "LineString", "coordinates": &ring(anywhere(it), 0.01)[..3] };
    check(index(doc! { "at": "2dsphere", "start": 1, "end": 1 }), line);
}

#[test]
fn polygons_are_pruned_by_both() {
    let polygon = |it: &mut Rng| doc! { "type": "Polygon", "coordinates": [ring(anywhere(it), 0.01)] };
    check(index(doc! { "start": -1, "at": "2dsphere" }), polygon);
}
