//! Indexes against brute force.

use std::ops::Bound::{self, Excluded, Included, Unbounded};

use bson::rawdoc;
use fastrand::Rng;
use stipple_document::{DocBuf, Kind, Lookup, Path, Value, ValueBuf, location, order};
use stipple_geo::Rect;
use stipple_store::{BLOCK_ROWS, Location, RUN_ROWS, Table};

use crate::samples::{arbitrary, documents_of, layout, scan, segment, value};

fn is_between(value: Value, lower: Bound<Value>, upper: Bound<Value>) -> bool {
    let passes = |bound, wanted| match bound {
        Unbounded => true,
        Included(bound) if order::equal(value, bound) => true,
        Included(bound) | Excluded(bound) => order::compare(value, bound) == wanted,
    };
    passes(lower, std::cmp::Ordering::Greater) && passes(upper, std::cmp::Ordering::Less)
}

#[test]
fn ranges_hold_exactly_the_rows_in_them_and_those_with_arrays() {
    let (layout, mut found) = (layout(None, &[rawdoc! {"a": 1}, rawdoc! {"b.a": -1}]), 0);
    for seed in 0..90 {
        let random = &mut Rng::with_seed(seed);
        let segment = segment(&arbitrary(seed, [1, 1, 9][seed as usize % 3], 1100), &layout);
        let stored = documents_of(&segment);
        for path in [Path::new("a"), Path::new("b.a")] {
            let at_path = stored.iter().map(|document| match path.lookup(document.as_doc()) {
                Lookup::Missing => Some(Value::NULL),
                Lookup::Found(value) if value.kind != Kind::Array => Some(value),
                _ => None,
            });
            let values: Vec<Option<Value>> = at_path.collect();
            for _ in 0..6 {
                let ends = [(); 2].map(|()| match values[random.usize(..values.len())] {
                    Some(stored) if random.u8(..) < 190 => stored.to_buf(),
                    _ => value(&mut random.fork(), random, 1),
                });
                let [lower, upper] = ends
                    .each_ref()
                    .map(ValueBuf::as_value)
                    .map(|end| random.choice([Included(end), Excluded(end), Unbounded]).unwrap());
                let mut rows = Vec::new();
                segment.index(&path).unwrap().rows(lower, upper).unwrap().append_to(&mut rows).unwrap();
                rows.sort();
                let is_candidate =
                    |&row: &u32| values[row as usize].is_none_or(|value| is_between(value, lower, upper));
                assert!(rows.iter().copied().eq((0..1100).filter(is_candidate)), "seed {seed}: {lower:?} {upper:?}");
                found += rows.len();
            }
        }
    }
    assert!(found > 100_000);
}

#[test]
fn a_batch_of_ids_finds_those_that_exist() {
    let (documents, layout) = (scan(9000), layout(None, &[rawdoc! {"Loc": "2d"}]));
    let is_kept = |number: usize| number < 8000 && number % 7 < 3;
    let kept: Vec<DocBuf> =
        (0..9000).filter(|&number| is_kept(number)).map(|number| documents[number].clone()).collect();
    let mut table = Table::new(layout.clone());
    kept[..3000].chunks(1500).for_each(|documents| table.add_segment(segment(documents, &layout)));
    kept[3000..].iter().for_each(|document| table.insert(document.as_doc()));
    let ids: Vec<Value> = documents.iter().map(|document| document.as_doc().id().unwrap()).collect();
    for batch in [0..9000, 100..110, 7000..9000, 8000..9000] {
        let expected: Vec<usize> = (0..batch.len()).filter(|place| is_kept(batch.start + place)).collect();
        assert_eq!(table.existing_ids(&ids[batch]).unwrap(), expected);
    }
}

#[test]
fn ids_are_found_among_raw_rows_and_other_number_types() {
    let row = |number: i64| match number % 100 {
        7 => rawdoc! {"_id": (number * number) as i32, "rare": true},
        8..20 => rawdoc! {"_id": number * number},
        20..30 => rawdoc! {"_id": (number * number) as f64},
        _ => rawdoc! {"_id": (number * number) as i32},
    };
    let mut table = Table::new(layout(None, &[]));
    table.add_segment(segment(&(0..300).map(|number| row(number).into()).collect::<Vec<_>>(), table.layout()));
    assert!(table.parts()[0].segment().shapes().iter().any(|shape| shape.is_raw()));
    let halves: Vec<ValueBuf> = (0..180_000).map(|half| (f64::from(half) / 2.0).into()).collect();
    let existing = table.existing_ids(&halves.iter().map(ValueBuf::as_value).collect::<Vec<_>>()).unwrap();
    assert!(existing.into_iter().eq((0..300).map(|number| 2 * number * number)));
}

#[test]
fn boxes_cover_every_location_and_stay_tight() {
    let (layout, path, random) = (layout(None, &[rawdoc! {"Loc": "2d"}]), Path::new("Loc"), &mut Rng::with_seed(3));
    let mut documents = scan(6000);
    for _ in 0..700 {
        let (x, y) = (random.f64() * 90.0 + 10.0, random.f64() * 90.0);
        let odd = [
            rawdoc! {"Loc": {"lon": x, "lat": y}},
            rawdoc! {"Loc": [x as i32, y as i64, "high"]},
            rawdoc! {"Loc": [[x, y], [x + 1.0, -y]]},
            rawdoc! {"Loc": null},
            rawdoc! {"Loc": []},
            rawdoc! {"elsewhere": x},
        ];
        documents.extend(odd.map(DocBuf::from));
    }
    let segment = segment(&documents, &layout);
    let spatial = segment.spatial(&layout).unwrap();
    for (block, stored) in documents_of(&segment).chunks(BLOCK_ROWS).enumerate() {
        let locations = stored.iter().map(|document| {
            let mut points = Vec::new();
            location::visit(document.as_doc(), &path, &mut |point, _| points.push(point)).unwrap();
            points
        });
        let locations: Vec<_> = locations.collect();
        let exact = Rect::around(locations.concat());
        assert_eq!(spatial.block_box(block).unwrap_or(Rect::EMPTY), exact);
        assert_eq!(spatial.tree().iter().any(|leaf| leaf.data == block), !exact.is_empty());
        for (run, locations) in locations.chunks(RUN_ROWS).enumerate() {
            let (tight, stored) = (Rect::around(locations.concat()), segment.run_boxes(block).unwrap().get(run));
            assert_eq!(stored.is_none(), tight.is_empty());
            let slack = (exact.max.x - exact.min.x) / 120.0;
            assert!(stored.is_none_or(|stored| stored.covers(&tight) && tight.min.x - stored.min.x <= slack));
        }
        for (row, points) in segment.block_rows(block).zip(&locations) {
            match segment.shapes()[segment.shape_of(row).unwrap()].location() {
                Location::None => assert_eq!(points, &[]),
                Location::Columns { x, y, .. } => {
                    let columns = [x, y].map(|column| segment.column(column).get_f64(row).unwrap());
                    assert!(points.iter().map(|point| [point.x, point.y]).eq([columns]));
                }
                Location::Document => {}
            }
        }
    }
}

#[test]
fn boxes_stay_tight_in_a_block_that_leaps_between_distant_towns() {
    let (layout, random) = (layout(None, &[rawdoc! {"at": "2dsphere"}]), &mut Rng::with_seed(1));
    let document = |id: i32| {
        let [x, y] = [[-120.0, 35.0], [140.0, -30.0]][id as usize % 2].map(|centre: f64| centre + random.f64() / 4.0);
        DocBuf::from(rawdoc! {"_id": id, "at": {"type": "Point", "coordinates": [x, y]}})
    };
    let segment = segment(&Vec::from_iter((0..960).map(document)), &layout);
    assert!(matches!(segment.shapes()[0].location(), Location::Columns { geojson_type: Some(_), .. }));
    for (run, documents) in documents_of(&segment).chunks(RUN_ROWS).enumerate() {
        let boxes = documents.iter().map(|document| location::bounds(document.as_doc(), &Path::new("at")));
        let (tight, stored) = (boxes.fold(Rect::EMPTY, Rect::union), segment.run_boxes(0).unwrap().get(run).unwrap());
        assert!(stored.covers(&tight) && tight.grown(0.005).covers(&stored), "{stored:?} {tight:?}");
    }
}
