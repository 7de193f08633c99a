//! Every kernel against the general evaluator, on tables of mixed shapes, types and ages.

use std::sync::Arc;

use bson::{Bson, Document, bson, doc};
use fastrand::Rng;
use stipple_document::{Doc, DocBuf, Docs, IndexSpec, Key, Path, Writer, location};
use stipple_geo::{Metric, Point};
use stipple_host::{Host, MemoryDisk, Workers};
use stipple_store::{Layout, Segment, SegmentBuilder, Table};

use super::numeric::{Binary, Fold, Formula, Plan, Unary};
use super::*;
use crate::spill::Budget;
use crate::{Batch, GroupSpec, Groups, Near, Sort};

const SEEDS: std::ops::Range<u64> = 0..12;

fn encode(document: Document) -> DocBuf {
    DocBuf::trusted(document.to_vec().unwrap())
}

fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

fn odd_value(random: &mut Rng) -> Bson {
    let decimal = "2.5".parse::<bson::Decimal128>().unwrap();
    let date = bson::DateTime::from_millis(random.i64(-2..3));
    let all =
        bson!([null, true, false, "", "b", 3, 3.0, 3i64, -0.0, 2.5, decimal, date, [], [1, 9], [[3]], { "x": 3 }]);
    let limits: [Bson; 7] = [
        f64::NAN.into(),
        f64::INFINITY.into(),
        i32::MAX.into(),
        i32::MIN.into(),
        i64::MAX.into(),
        Bson::MinKey,
        Bson::MaxKey,
    ];
    pick(random, &[all.as_array().unwrap(), &limits[..]].concat())
}

/// On a lattice, so that ties and points on boundaries are common.
fn pair(random: &mut Rng) -> [f64; 2] {
    [f64::from(random.i32(-60..=60)) * 3.0, f64::from(random.i32(-40..=40)) * 2.5]
}

/// `odd_percent` of the fields are missing or of an unusual type.
fn document(random: &mut Rng, id: i32, odd_percent: u8) -> DocBuf {
    let mut document = doc! {
        "_id": id, "n": random.i32(-5..20), "d": f64::from(random.i32(-400..400)) / 4.0, "l": i64::from(id) << 20,
        "s": pick(random, &["a", "ab", "b", "c"]), "t": bson::DateTime::from_millis(random.i64(-3..4)), "b": random.bool(),
        "o": { "x": random.i32(0..5) }, "at": pair(random).to_vec(),
    };
    for name in ["n", "d", "l", "s", "t", "b", "o"] {
        if random.u8(..100) < odd_percent {
            _ = if random.bool() { document.remove(name) } else { document.insert(name, odd_value(random)) };
        }
    }
    if random.u8(..100) < odd_percent {
        let ([x, y], other) = (pair(random), pair(random).to_vec());
        let forms = bson!([null, [x as i32, y], { "lon": x, "lat": y }, [x, y, 7.0], [[x, y], other]]);
        document.insert("at", pick(random, forms.as_array().unwrap()));
    }
    encode(document)
}

struct Fixture {
    table: Arc<Table>,
    documents: Vec<DocBuf>,
    random: Rng,
    workers: Workers,
    budget: Budget,
}

impl Fixture {
    fn new(seed: u64) -> Fixture {
        let mut random = Rng::with_seed(seed);
        let keys = [doc! { "_id": 1 }, doc! { "at": "2d" }, doc! { "d": 1 }, doc! { "l": 1 }];
        let indexes = keys.map(|key| IndexSpec::parse(encode(doc! { "key": key }).as_doc()).unwrap());
        let (layout, older) = (Layout::new(None, indexes.to_vec()), Layout::new(None, indexes[..1].to_vec()));
        let (mut table, mut documents) = (Table::new(Arc::new(layout)), Vec::new());
        let odd_percent = [0, 2, 25][seed as usize % 3];
        let mut more = |count: usize, documents: &mut Vec<DocBuf>| {
            let start = documents.len();
            documents.extend((start..start + count).map(|id| document(&mut random, id as i32, odd_percent)));
            start
        };
        for (rows, is_older) in [(5000, false), (1024, false), (33, false), (300, seed.is_multiple_of(2))] {
            let (start, mut builder) = (more(rows, &mut documents), SegmentBuilder::new());
            documents[start..].iter().for_each(|doc| builder.push(doc.as_doc()));
            let bytes = builder.finish(if is_older { &older } else { table.layout() });
            table.add_segment(Segment::from_bytes(bytes).unwrap());
        }
        let start = more(150, &mut documents);
        documents[start..].iter().for_each(|doc| table.insert(doc.as_doc()));
        documents.retain(|doc| {
            let deleted = !seed.is_multiple_of(4) && random.u8(..10) == 0;
            deleted
                .then(|| table.delete_row(table.find_id(doc.as_doc().id().unwrap()).unwrap().unwrap()).unwrap())
                .is_none()
        });
        let workers = if seed.is_multiple_of(2) { Workers::pool() } else { Workers::inline() };
        let mut host = Host::simulated(MemoryDisk::default(), seed);
        host.workers = workers.clone();
        if seed.is_multiple_of(3) {
            workers.memory().set_stage_bytes_max(4000);
        }
        Fixture { table: Arc::new(table), documents, random, workers, budget: Budget::new(&host, "test", true) }
    }

    fn condition(&mut self, depth: u32) -> Document {
        let random = &mut self.random;
        let name = pick(random, &["n", "d", "l", "s", "t", "b", "o.x", "o", "at.0", "at", "absent", "_id"]);
        let operand = |random: &mut Rng| {
            let usual =
                bson!([random.i32(-6..21), f64::from(random.i32(-9..9)) / 4.0, random.i64(0..6000) << 20, "ab", "aa"]);
            if random.bool() { odd_value(random) } else { pick(random, usual.as_array().unwrap()) }
        };
        let ([x, y], [u, v]) = (pair(random), pair(random));
        match random.u8(..if depth == 0 { 9 } else { 12 }) {
            0..4 => doc! { name: { pick(random, &["$eq", "$ne", "$lt", "$lte", "$gt", "$gte"]): operand(random) } },
            4 => doc! { name: { "$in": (0..pick(random, &[2, 30])).map(|_| operand(random)).collect::<Vec<_>>() } },
            5 => {
                doc! { name: pick(random, &[doc! { "$exists": true }, doc! { "$type": "int" }, doc! { "$mod": [3, 1] }]) }
            }
            6 => doc! { "d": { "$gt": x / 2.0, "$lte": x / 2.0 + 0.5 } },
            7 | 8 => {
                let shapes = [
                    doc! { "$box": [[x, y], [u, v]] },
                    doc! { "$center": [[x, y], 45.0] },
                    doc! { "$centerSphere": [[x, y.clamp(-90.0, 90.0)], 0.9] },
                    doc! { "$polygon": [[x, y], [u, v], [0, 0], [x, -v]] },
                ];
                doc! { "at": { "$geoWithin": pick(random, &shapes) } }
            }
            _ => {
                doc! { pick(random, &["$and", "$or", "$nor"]): [self.condition(depth - 1), self.condition(depth - 1)] }
            }
        }
    }

    /// A filter, and the documents that the general evaluator says it matches.
    fn filter(&mut self) -> (Arc<Filter>, Vec<DocBuf>) {
        let condition = if self.random.u8(..5) == 0 {
            doc! {}
        } else {
            self.condition(2)
        };
        let filter = Filter::parse(encode(condition).as_doc()).unwrap();
        let matching = self.documents.iter().filter(|doc| filter.matches(doc.as_doc()).unwrap()).cloned().collect();
        (Arc::new(filter), matching)
    }
}

/// Runs the check on many filters of many tables. Most filters must match something.
fn for_filters(rounds: usize, check: impl Fn(&mut Fixture, &Arc<Filter>, Vec<DocBuf>)) {
    for mut fixture in SEEDS.map(Fixture::new) {
        let mut nonempty = 0;
        for _ in 0..rounds {
            let (filter, matching) = fixture.filter();
            nonempty += usize::from(!matching.is_empty());
            check(&mut fixture, &filter, matching);
        }
        assert!(nonempty > rounds / 2);
    }
}

fn by_id(mut documents: Vec<DocBuf>) -> Vec<DocBuf> {
    documents.sort_by_cached_key(|doc| Key::of(doc.as_doc().id().unwrap()));
    documents
}

#[test]
fn matches_and_counts_agree_with_a_full_scan() {
    for_filters(120, |fixture, filter, expected| {
        assert_eq!(count(&fixture.table, filter, &fixture.workers).unwrap(), expected.len() as u64, "{filter:?}");
        let documents_max = pick(&mut fixture.random, &[7, 1000, usize::MAX]);
        let bytes_max = pick(&mut fixture.random, &[2000, usize::MAX]);
        let (mut matches, mut found, mut done) =
            (Matches::new(fixture.table.clone(), filter.clone()), Vec::new(), false);
        while !done {
            let mut batch = Batch::default();
            done = matches.fill(&mut batch, documents_max, bytes_max, &fixture.workers).unwrap();
            assert!(batch.count <= documents_max && batch.bytes.len().saturating_sub(300) < bytes_max);
            assert_eq!(Docs::trusted(&batch.bytes).count(), batch.count);
            found.extend(Docs::trusted(&batch.bytes).map(Doc::to_buf));
        }
        assert!(by_id(found) == expected, "{filter:?}");
    });
}

#[test]
fn nearest_agrees_with_a_full_scan() {
    for_filters(40, |fixture, filter, matching| {
        let random = &mut fixture.random;
        let ([x, y], metric) = (pair(random), pick(random, &[Metric::Flat, Metric::Spherical]));
        let center = Point { x, y: y.clamp(-90.0, 90.0) };
        let step = metric.distance(center, Point { x: x - 15f64.copysign(x), ..center });
        let (distance_min, distance_max) = (pick(random, &[0.0, step]), pick(random, &[f64::INFINITY, step * 3.0]));
        let limit = pick(random, &[Some(1), Some(10), Some(700), None]);

        let mut expected = Vec::new();
        for doc in matching {
            let mut least = f64::INFINITY;
            let mut measure = |point: Point, _| {
                if metric == Metric::Flat || point.is_on_globe() {
                    least = least.min(metric.distance(center, point));
                }
            };
            location::visit(doc.as_doc(), &Path::new("at"), &mut measure).unwrap();
            if least.is_finite() && (distance_min..=distance_max).contains(&least) {
                expected.push((least, doc));
            }
        }
        expected.sort_by(|left, right| left.0.total_cmp(&right.0));
        expected.truncate(limit.unwrap_or(usize::MAX));

        let near = Near { path: None, center, metric, distance_min, distance_max };
        let (mut nearest, mut found) =
            (Nearest::new(fixture.table.clone(), near.clone(), filter.clone(), limit), Vec::new());
        while let Some(neighbour) = nearest.next(&fixture.workers).unwrap() {
            assert_eq!(metric.distance(center, neighbour.location), neighbour.distance);
            found.push((neighbour.distance, neighbour.doc.to_buf()));
        }
        assert!(found == expected, "{near:?} {filter:?} {limit:?}");
    });
}

#[test]
fn top_agrees_with_a_full_sort() {
    for_filters(30, |fixture, filter, mut expected| {
        let random = &mut fixture.random;
        let first = pick(random, &["n", "d", "l", "s", "t", "o.x", "_id", "absent"]);
        let sort = Sort::parse(encode(doc! { first: pick(random, &[1, -1]), "absent.too": 1 }).as_doc()).unwrap();
        let count = pick(random, &[1, 10, 400]);
        expected.sort_by_cached_key(|doc| sort.key(doc.as_doc()).unwrap());
        let found = top(&fixture.table, filter, &sort, count, &fixture.budget).unwrap();
        let Some(found) = found else { return assert!(fixture.workers.memory().stage_bytes_max() <= 4000) };
        assert!(found.iter().map(|(_, doc)| doc).eq(expected.iter().take(count)), "{sort:?} {filter:?}");
    });
}

fn expression(random: &mut Rng, depth: u32) -> Bson {
    let leaves = bson!(["$n", "$n", "$d", "$d", "$l", "$o.x", { "$arrayElemAt": [{ "$ifNull": ["$none", [1]] }, 0] }, 3, 0.5, 2i64]);
    match random.u8(..if depth == 0 { 1 } else { 4 }) {
        0 => pick(random, leaves.as_array().unwrap()),
        1 => bson!({ pick(random, &["$floor", "$ceil", "$abs", "$trunc"]): [expression(random, depth - 1)] }),
        2 => {
            bson!({ pick(random, &["$divide", "$mod"]): [expression(random, depth - 1), pick(random, &[bson!(4), bson!(0.25)])] })
        }
        _ => {
            bson!({ pick(random, &["$add", "$subtract", "$multiply"]): [expression(random, depth - 1), expression(random, 0)] })
        }
    }
}

#[test]
fn groups_agree_with_the_general_evaluator() {
    let answered = std::cell::Cell::new(0);
    for_filters(60, |fixture, filter, matching| {
        let random = &mut fixture.random;
        let any = |random: &mut Rng| {
            let plain = bson!(["$s", "$t", "$b", "$n", "$d", "$l", "$absent", null, "word", 1]);
            if random.u8(..3) == 0 { expression(random, 2) } else { pick(random, plain.as_array().unwrap()) }
        };
        let key = if random.bool() { any(random) } else { bson!({ "a": "$n", "b": { "$ifNull": [any(random), 0] } }) };
        let mut spec = doc! { "_id": key };
        for name in ["p", "q"] {
            spec.insert(name, doc! { pick(random, &["$sum", "$avg", "$min", "$max"]): any(random) });
        }
        let spec = GroupSpec::parse(encode(spec).as_doc()).unwrap();
        // Equal numbers of different types may stand for each other, so results are compared as keys.
        let written = |groups: &Groups, position| {
            let mut writer = Writer::new();
            groups.write(&spec, position, &mut writer).unwrap();
            Key::of(writer.finish().as_doc().as_value())
        };
        let sorted = |mut keys: Vec<Key>| {
            keys.sort();
            keys
        };
        let mut expected = Groups::new(&spec);
        let expected = matching.iter().try_for_each(|doc| expected.add(&spec, doc.as_doc())).map(|()| expected);
        let expected = expected.map(|groups| (0..groups.len()).map(|position| written(&groups, position)).collect());
        let found = group(&fixture.table, filter, &spec, &fixture.budget).map(|mut groups| {
            std::iter::from_fn(|| groups.pop().unwrap().map(|(groups, position)| written(groups, position))).collect()
        });
        answered.set(answered.get() + usize::from(expected.is_ok()));
        assert!(found.ok().map(sorted) == expected.ok().map(sorted), "{spec:?} {filter:?}");
    });
    assert!(answered.get() > 400);
}

#[test]
fn numeric_groups_and_their_leftovers_hold_every_match_once() {
    let field = |name| Box::new(Formula::Field(Path::new(name)));
    let quotient = Formula::Binary(Binary::Divide, field("d"), Box::new(Formula::Constant(8.0)));
    let plan = Plan {
        condition: Some(Formula::Binary(Binary::Less, field("n"), Box::new(Formula::Constant(15.0)))),
        key: Formula::Unary(Unary::Floor, Box::new(quotient)),
        folds: vec![(Fold::Sum, Formula::Constant(2.0)), (Fold::Sum, *field("n")), (Fold::Min, *field("n"))],
    };
    for_filters(10, |fixture, filter, matching| {
        fixture.workers.memory().set_stage_bytes_max(usize::MAX);
        let groups = parking_lot::Mutex::new(Vec::new());
        let take = |group| {
            groups.lock().push(group);
            Ok(())
        };
        let leftover = numeric::group(&fixture.table, filter, &plan, &fixture.budget, &take).unwrap();
        let groups = groups.into_inner();
        let mut left = std::collections::BTreeSet::new();
        for morsel in 0..leftover.len() {
            let visit = |values: &[Option<stipple_document::Value>]| {
                let id = values[0].unwrap().to_i64().unwrap();
                let doc = matching.iter().find(|doc| doc.as_doc().id() == values[0]).unwrap().as_doc();
                assert!(left.insert(id) && values[1..] == [doc.get("d"), doc.get("s")]);
                Ok(())
            };
            leftover.visit_fields(morsel, &["_id", "d", "s"], visit).unwrap();
        }
        let canonical = |number: f64| if number.is_nan() { u64::MAX } else { (number + 0.0).to_bits() };
        let mut expected = std::collections::BTreeMap::new();
        for doc in
            matching.iter().map(DocBuf::as_doc).filter(|doc| !left.contains(&doc.id().unwrap().to_i64().unwrap()))
        {
            let [n, d] = ["n", "d"].map(|name| doc.get(name).unwrap().to_f64().unwrap());
            if n < 15.0 {
                let folded = expected.entry(canonical((d / 8.0).floor())).or_insert(vec![0.0, 0.0, n]);
                *folded = vec![folded[0] + 2.0, folded[1] + n, folded[2].min(n)];
            }
        }
        assert_eq!(groups.len(), expected.len());
        assert_eq!(
            groups
                .into_iter()
                .map(|group| (canonical(group.key), group.folded))
                .collect::<std::collections::BTreeMap<_, _>>(),
            expected
        );
    });
}
