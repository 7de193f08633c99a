//! GeoJSON under `2dsphere` indexes, around a city, a pole, longitude 180 and all over the globe.

use std::f64::consts::TAU;

use stipple_document::{Key, Path, location};
use stipple_geo::{Metric, Origin, Point};

use super::*;
use crate::Near;
use crate::scan::{Nearest, count};

/// A centre, and the radius in degrees of what lies around it.
const AREAS: [([f64; 2], f64); 5] =
    [([2.3, 48.8], 0.05), ([180.0, -17.0], 2.0), ([30.0, 90.0], 3.0), ([-70.0, -88.0], 5.0), ([-100.0, 20.0], 170.0)];

/// The place so many degrees away, at so many turns from north.
fn travel([x, y]: [f64; 2], turns: f64, degrees: f64) -> [f64; 2] {
    let ((east, north), (far, near)) = ((turns * TAU).sin_cos(), degrees.to_radians().sin_cos());
    let (sine, cosine) = y.to_radians().sin_cos();
    let (outward, upward) = (near * cosine - far * north * sine, near * sine + far * north * cosine);
    let longitude = x + (far * east).atan2(outward).to_degrees();
    [(longitude + 540.0).rem_euclid(360.0) - 180.0, upward.atan2(outward.hypot(far * east)).to_degrees()]
}

fn place(random: &mut Rng, (centre, radius): ([f64; 2], f64)) -> [f64; 2] {
    match travel(centre, random.f64(), radius * random.f64()) {
        _ if random.u8(..100) == 0 => centre,
        [x, y] if x.abs() > 179.9 && random.bool() => [pick(random, &[-180.0, 180.0]), y],
        anywhere => anywhere,
    }
}

fn ring(random: &mut Rng, centre: [f64; 2], radius: f64) -> Vec<Vec<f64>> {
    let corners = (0..7).map(|corner| travel(centre, f64::from(corner) / 7.0, radius * (0.6 + 0.4 * random.f64())));
    let corners: Vec<_> = corners.map(Vec::from).collect();
    [&corners[..], &corners[..1]].concat()
}

fn geometry(random: &mut Rng, at: [f64; 2], radius: f64) -> Document {
    let (shell, hole) = (ring(random, at, radius), ring(random, at, radius / 3.0));
    match random.u8(..5) {
        0 => doc! { "type": "LineString", "coordinates": &shell[..4] },
        1 => doc! { "type": "MultiPoint", "coordinates": &shell[2..5] },
        2 => doc! { "type": "Polygon", "coordinates": [shell, hole] },
        _ => doc! { "type": "Polygon", "coordinates": [shell] },
    }
}

fn location(random: &mut Rng, area: ([f64; 2], f64), shaped_percent: u8) -> Bson {
    let (at @ [x, y], other) = (place(random, area), place(random, area).to_vec());
    match random.u8(..16) {
        _ if random.u8(..100) < shaped_percent => geometry(random, at, area.1 / 40.0).into(),
        0 => bson!([x, y]),
        1 => bson!({ "coordinates": [x, y], "type": "Point" }),
        2 => bson!({ "type": "Point", "coordinates": [x as i32, y, 12.5], "name": "here" }),
        3 if shaped_percent > 0 => {
            bson!([{ "type": "Point", "coordinates": [x, y] }, { "type": "Point", "coordinates": other }])
        }
        4 => Bson::Null,
        _ => bson!({ "type": "Point", "coordinates": [x, y] }),
    }
}

/// `at` orders the rows, `to` has a second index, and `free` has none and so may hold anything.
fn table(random: &mut Rng, area: ([f64; 2], f64), shaped_percent: u8) -> (Arc<Table>, Vec<DocBuf>) {
    let keys = [doc! { "n": 1, "at": "2dsphere" }, doc! { "to": "2dsphere" }];
    let indexes = keys.map(|key| IndexSpec::parse(encode(doc! { "key": key }).as_doc()).unwrap());
    let documents = (0..4400).map(|id| {
        let (at, to, [x, y]) = (location(random, area, shaped_percent), location(random, area, 0), place(random, area));
        let (kind, y) = (pick(random, &["Point", "Point", "point"]), pick(random, &[y, y, y + 90.0, f64::NAN]));
        let free = doc! { "type": kind, "coordinates": [x, y] };
        encode(doc! { "_id": id, "n": random.i32(0..200), "at": at, "to": to, "free": free })
    });
    let (mut documents, mut table): (Vec<_>, _) =
        (documents.collect(), Table::new(Layout::new(None, indexes.into()).into()));
    for rows in [0..3000, 3000..4100, 4100..4150, 4150..4300] {
        let (mut builder, is_older) = (SegmentBuilder::new(), rows.len() == 50);
        documents[rows].iter().for_each(|doc| builder.push(doc.as_doc()));
        let layout = if is_older { Arc::default() } else { table.layout().clone() };
        table.add_segment(Segment::from_bytes(builder.finish(&layout)).unwrap());
    }
    documents[4300..].iter().for_each(|doc| table.insert(doc.as_doc()));
    for gone in documents.extract_if(.., |_| random.u8(..5) == 0) {
        assert!(table.delete(&Key::MIN, gone.as_doc().id().unwrap()).unwrap());
    }
    (Arc::new(table), documents)
}

fn for_tables(check: impl Fn(&mut Rng, ([f64; 2], f64), &Arc<Table>, &[DocBuf])) {
    for (seed, area) in (0..).zip(AREAS) {
        for shaped_percent in [0, [3, 40][seed as usize % 2]] {
            let random = &mut Rng::with_seed(seed);
            let (table, documents) = table(random, area, shaped_percent);
            check(random, area, &table, &documents);
        }
    }
}

fn parse(condition: &Document) -> Arc<Filter> {
    Filter::parse(encode(condition.clone()).as_doc(), &Scope::EMPTY).unwrap().into()
}

#[test]
fn regions_agree_with_a_full_scan() {
    for_tables(|random, area, table, documents| {
        let (host, mut nonempty) = (Host::simulated(MemoryDisk::default(), 0), 0);
        for _ in 0..20 {
            let (at @ [x, y], radius) = (place(random, area), area.1 * pick(random, &[0.1, 0.4]));
            let polygon =
                doc! { "type": "Polygon", "coordinates": [ring(random, at, radius), ring(random, at, radius / 3.0)] };
            let tests = [
                doc! { "$geoWithin": { "$geometry": &polygon } },
                doc! { "$geoIntersects": { "$geometry": polygon } },
                doc! { "$geoIntersects": { "$geometry": geometry(random, at, radius) } },
                doc! { "$geoIntersects": { "$geometry": { "type": "Point", "coordinates": area.0.to_vec() } } },
                doc! { "$geoWithin": { "$centerSphere": [[x, y], radius.to_radians()] } },
                doc! { "$geoWithin": { "$box": [[x - radius, y - radius], [x + radius, y + 90.0]] } },
            ];
            let condition = doc! { pick(random, &["at", "at", "at", "to", "free"]): pick(random, &tests) };
            let condition = if random.u8(..6) == 0 {
                doc! { "$nor": [condition] }
            } else {
                condition
            };
            let filter = parse(&condition);
            let expected: Vec<_> = documents.iter().filter(|doc| filter.matches(doc.as_doc()).unwrap()).collect();
            assert_eq!(count(table, &filter, &host.workers).unwrap(), expected.len() as u64, "{condition}");
            let find = encode(doc! { "find": "c", "filter": &condition, "sort": { "_id": 1 } });
            let mut cursor = Query::parse(find.as_doc()).unwrap().open(table.clone(), false, &host).unwrap();
            let found = cursor.next_batch(usize::MAX, usize::MAX).unwrap().bytes;
            assert!(
                Docs::trusted(&found).map(Doc::as_bytes).eq(expected.iter().map(|doc| doc.as_bytes())),
                "{condition}"
            );
            nonempty += usize::from(!expected.is_empty());
        }
        assert!(nonempty > 10);
    });
    assert_reached(&["GeoJSON columns", "row boxes"]);
}

#[test]
fn a_tangled_ring_matches_nothing_wherever_no_index_has_checked_it() {
    let polygon = |ring: [[i32; 2]; 5]| doc! { "type": "Polygon", "coordinates": [ring.map(Vec::from).to_vec()] };
    let (square, tangled) =
        (polygon([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]), polygon([[0, 0], [1, 1], [1, 0], [0, 1], [0, 0]]));
    let filter = parse(&doc! { "at": { "$geoWithin": { "$centerSphere": [[0, 0], 3.2] } }, "n": { "$lt": 2 } });
    let spherical = doc! { "key": { "at": "2dsphere" } };
    let through_pair = parse(&doc! { "at": { "$geoIntersects": { "$geometry": &square } } });
    let cases = [
        (doc! { "key": { "to": "2dsphere" } }, bson!(&tangled), &filter, false),
        (doc! { "key": { "at": "2d" } }, bson!(&tangled), &filter, false),
        (doc! { "key": { "at": "2dsphere" }, "partialFilterExpression": { "n": 0 } }, bson!(&tangled), &filter, false),
        (spherical.clone(), bson!([50, 50, &tangled]), &through_pair, false),
        (spherical, bson!(&tangled), &filter, true),
    ];
    for (index, at, filter, is_waived) in cases {
        let indexes = vec![IndexSpec::parse(encode(index.clone()).as_doc()).unwrap()];
        let mut table = Table::new(Layout::new(None, indexes).into());
        if is_waived {
            table.waive_checks();
        }
        table.insert(encode(doc! { "_id": 0, "n": 0, "at": &square }).as_doc());
        table.insert(encode(doc! { "_id": 1, "n": 1, "at": at }).as_doc());
        for _ in ["in the memtable", "in a segment"] {
            assert_eq!(count(&Arc::new(table.clone()), filter, &Workers::inline()).unwrap(), 1, "{index}");
            table.seal().unwrap();
        }
    }
}

#[test]
fn nearest_agrees_with_a_full_scan() {
    for_tables(|random, area, table, documents| {
        for _ in 0..16 {
            let from = pick(random, &[area, area, area, AREAS[4]]);
            let ([x, y], path) = (place(random, from), Path::new(pick(random, &["at", "at", "to"])));
            let (center, metric) = (Point { x, y }, Metric::Spherical);
            let condition = doc! { "n": { "$lt": pick(random, &[2, 30, 200]) } };
            let (filter, origin) = (parse(&condition), Origin::new(center, metric));
            let matching = documents.iter().map(DocBuf::as_doc).filter(|&doc| filter.matches(doc).unwrap());
            let measured = matching.filter_map(|doc| Some((location::nearest(doc, &path, &origin)?.0, doc.to_buf())));
            let mut expected: Vec<_> = measured.collect();
            expected.sort_by(|left, right| left.0.total_cmp(&right.0));
            // A bound that is exactly some document's distance, or just beside it, is where an estimate could err.
            let (third, tenth) = (expected[2].0, expected[9].0);
            let distance_min = pick(random, &[0.0, 0.0, third, third.next_up()]);
            let distance_max = pick(random, &[f64::INFINITY, f64::INFINITY, tenth, tenth.next_down()]);
            let limit = pick(random, &[1, 10, 400, usize::MAX]);
            expected.retain(|(distance, _)| (distance_min..=distance_max).contains(distance));
            expected.truncate(limit);

            let near = Near { path: Some(path), center, metric, is_in_metres: false, distance_min, distance_max };
            let (mut nearest, mut found) = (Nearest::new(table.clone(), near.clone(), filter, 0, limit), Vec::new());
            while let Some(neighbour) = nearest.next(&Workers::inline()).unwrap() {
                found.push((neighbour.distance, neighbour.doc.to_buf()));
            }
            assert!(found == expected, "{near:?} {condition} {limit}");
        }
    });
    assert_reached(&["nearest without boxes", "nearest by row boxes"]);
}
