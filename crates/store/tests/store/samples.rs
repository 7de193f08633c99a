//! Seeded documents and layouts.

use std::sync::Arc;

use bson::oid::ObjectId;
use bson::{RawDocumentBuf, rawdoc};
use fastrand::Rng;
use stipple_document::{Doc, DocBuf, Docs, IndexSpec, Kind, ShardKey, Value, ValueBuf, Writer};
use stipple_store::{Layout, Part, Segment, SegmentBuilder, Table};

pub fn layout(shard_key: Option<RawDocumentBuf>, index_keys: &[RawDocumentBuf]) -> Arc<Layout> {
    let index = |key: &RawDocumentBuf| IndexSpec::parse(Doc::from(&rawdoc! {"key": key.clone()})).unwrap();
    let shard_key = shard_key.map(|pattern| ShardKey::parse(Doc::from(&pattern)).unwrap());
    Arc::new(Layout::new(shard_key, index_keys.iter().map(index).collect()))
}

pub fn segment(documents: &[DocBuf], layout: &Layout) -> Arc<Segment> {
    let mut builder = SegmentBuilder::new();
    documents.iter().for_each(|document| builder.push(document.as_doc()));
    Segment::from_bytes(builder.finish(layout)).unwrap()
}

/// In row order.
pub fn documents_of(segment: &Segment) -> Vec<DocBuf> {
    let mut bytes = Vec::new();
    (0..segment.blocks()).for_each(|block| segment.write_run(segment.block_rows(block), &mut bytes).unwrap());
    Docs::trusted(&bytes).map(Doc::to_buf).collect()
}

pub fn live_documents(table: &Table) -> Vec<DocBuf> {
    sorted(table.parts().iter().flat_map(live_in).chain(table.memtable().documents().map(Doc::to_buf)))
}

pub fn live_in(part: &Part) -> Vec<DocBuf> {
    let mut bytes = Vec::new();
    (0..part.segment().blocks()).for_each(|block| part.write_live(block, &mut bytes).unwrap());
    Docs::trusted(&bytes).map(Doc::to_buf).collect()
}

pub fn sorted(documents: impl IntoIterator<Item = DocBuf>) -> Vec<DocBuf> {
    let mut documents: Vec<DocBuf> = documents.into_iter().collect();
    documents.sort_by(|left, right| left.as_bytes().cmp(right.as_bytes()));
    documents
}

/// Twenty points a square metre, with projected coordinates in centimetres and degrees to eight places.
pub fn scan(count: usize) -> Vec<DocBuf> {
    let random = &mut Rng::with_seed(7);
    let side_centimetres = ((count as f64 / 20.0).sqrt() * 100.0) as i64;
    let point = |number: usize| {
        let (east, north) =
            (random.i64(..).rem_euclid(side_centimetres), number as i64 * side_centimetres / count as i64);
        let (x, y) = ((65_000_000 + east) as f64 / 100.0, (680_000_000 + north) as f64 / 100.0);
        let degrees = |origin: f64, along: f64, across: f64| {
            (origin * 1e8 + along * east as f64 + across * north as f64).round() / 1e8
        };
        let id = (1_790_000_000u128 << 64 | 0x76D3_F3B9_0A00_0000) + number as u128;
        DocBuf::from(rawdoc! {
            "_id": ObjectId::from_bytes(*id.to_be_bytes().last_chunk().unwrap()),
            "X": x, "Y": y, "Z": random.i32(9_000..9_800) as f64 / 100.0,
            "R": random.i32(60..180), "G": random.i32(60..180), "B": random.i32(60..180),
            "Loc": [degrees(2.3, 13.47, -0.11), degrees(48.3, 0.07, 8.99)],
        })
    };
    (0..count).map(point).collect()
}

pub fn double(random: &mut Rng, style: u8) -> f64 {
    match style % 5 {
        0 => random.i32(-500..500) as f64 / 100.0,
        1 => random.i32(-3..3) as f64,
        2 => f64::from_bits(random.u64(..)),
        3 => random.f64(),
        _ => random.choice([0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, -f64::NAN, 5e-324, 1e300]).unwrap(),
    }
}

fn integer(random: &mut Rng, style: u8) -> i64 {
    match style % 4 {
        0 => random.i64(-5..5),
        1 => random.i64(-900..900) * 257,
        2 => random.i64(..),
        _ => random.choice([i64::MIN, i64::MAX, 0, -1]).unwrap(),
    }
}

/// `form` decides names and types, and `random` the values, so that documents of one form share a shape.
pub fn value(form: &mut Rng, random: &mut Rng, depth: usize) -> ValueBuf {
    let style = form.u8(..);
    let raw = |kind, bytes: &[u8]| Value::new(kind, bytes).to_buf();
    let text =
        ValueBuf::text(&std::iter::repeat_with(|| random.u8(0..4) * 80).take(style as usize % 5).collect::<Vec<_>>());
    let noise = random.u128(..).to_le_bytes();
    match form.u8(0..if depth == 0 { 14 } else { 20 }) {
        0..=2 => double(random, style).into(),
        3 => (integer(random, style) as i32).into(),
        4 => integer(random, style).into(),
        5 => raw(form.choice([Kind::Date, Kind::Timestamp]).unwrap(), &integer(random, style).to_le_bytes()),
        6 => text,
        7 => raw(form.choice([Kind::Code, Kind::Symbol]).unwrap(), text.as_value().bytes),
        8 => raw(Kind::Bool, &[noise[0] & 1]),
        9 => raw(form.choice([Kind::Null, Kind::Undefined, Kind::MinKey, Kind::MaxKey]).unwrap(), &[]),
        10 => raw(Kind::ObjectId, &noise[..12]),
        11 => raw(Kind::Decimal, &noise),
        12 => raw(Kind::Binary, &[3, 0, 0, 0, 0x80, noise[0], noise[1], noise[2]]),
        13 => raw(Kind::Regex, &[random.u8(b'a'..b'e'), 0, b'i', 0]),
        14..=16 => document(form, random, depth - 1).as_doc().as_value().to_buf(),
        17 => document(form, random, depth - 1).as_doc().as_array_value().to_buf(),
        _ => {
            let mut array = Writer::new();
            for _ in 0..form.choice([0, 1, 2, 3, 9]).unwrap() {
                array.push(value(form, random, depth / 2));
            }
            array.finish_array()
        }
    }
}

/// A few forms repeat a name, or have one that is empty, dotted or not UTF-8.
pub fn document(form: &mut Rng, random: &mut Rng, depth: usize) -> DocBuf {
    let mut document = Writer::new();
    for place in 0..form.u8(0..5) {
        let odd: [&[u8]; 5] = [b"a", b"", b"a.b", b"\xFF", b"0"];
        let plain = [b'a' + place];
        document.put(if form.u8(..) < 16 { form.choice(odd).unwrap() } else { &plain }, value(form, random, depth));
    }
    document.finish()
}

/// Documents of at most `forms` shapes.
pub fn arbitrary(seed: u64, forms: u64, count: usize) -> Vec<DocBuf> {
    let random = &mut Rng::with_seed(seed);
    (0..count).map(|_| document(&mut Rng::with_seed(seed * 7919 + random.u64(..forms)), random, 3)).collect()
}
