//! The survey queries against brute force, over shards of unequal shares, and the work that they take.

use stipple_document::{Path, Result};
use stipple_geo::Point;

use super::*;
use crate::Progress;

struct Cloud {
    tables: Vec<Arc<Table>>,
    /// In order of `_id`.
    documents: Vec<Document>,
    host: Host,
    random: Rng,
}

/// Coordinates are halves from zero up to this, so that ties and points on boundaries are common.
const SIDE: f64 = 100.0;

fn half(random: &mut Rng, side: f64) -> f64 {
    f64::from(random.u32(..(side * 2.0) as u32)) / 2.0
}

fn point(random: &mut Rng, id: i32, side: f64, odd_percent: u8) -> Document {
    let (x, y) = (half(random, side), half(random, side));
    let mut point = doc! { "_id": id, "X": x, "Y": y, "Z": half(random, 8.0), "class": random.i32(0..4), "at": [x, y] };
    for name in ["X", "Y", "Z"] {
        match (random.u8(..100) < odd_percent).then(|| random.u8(..3)) {
            None => {}
            Some(0) => _ = point.remove(name),
            Some(1) => _ = point.insert(name, point.get_f64(name).unwrap() as i32),
            Some(_) => _ = point.insert(name, Some(odd_value(random)).filter(|odd| odd.as_i64() != Some(i64::MAX))),
        }
    }
    point
}

impl Cloud {
    /// For each shard, the sizes of its segments and then of its memtable.
    fn new(seed: u64, shards: &[&[usize]], side: f64, odd_percent: u8) -> Cloud {
        let (mut random, mut documents) = (Rng::with_seed(seed), Vec::new());
        let index = IndexSpec::parse(encode(doc! { "key": { "at": "2d" }, "min": 0, "max": 1024 }).as_doc()).unwrap();
        // Without the index, rows lie in no order of place.
        let layout = Arc::new(Layout::new(None, if seed % 4 == 3 { Vec::new() } else { vec![index] }));
        let mut ids: Vec<i32> = (0..shards.concat().iter().sum::<usize>() as i32).collect();
        random.shuffle(&mut ids);
        let mut tables = vec![Table::new(layout.clone()); shards.len()];
        for (table, sizes) in tables.iter_mut().zip(shards) {
            let start = documents.len();
            for &size in *sizes {
                table.seal().unwrap();
                for id in ids.split_off(ids.len() - size) {
                    documents.push(point(&mut random, id, side, odd_percent));
                    table.insert(encode(documents[documents.len() - 1].clone()).as_doc());
                }
            }
            let deleted = documents.extract_if(start.., |_| odd_percent > 0 && random.u8(..10) == 0);
            for document in deleted.map(encode) {
                table.delete_row(table.find_id(document.as_doc().id().unwrap()).unwrap().unwrap()).unwrap();
            }
        }
        documents.sort_by_key(id);
        let host = Host::simulated(MemoryDisk::default(), seed);
        Cloud { tables: tables.into_iter().map(Arc::new).collect(), documents, host, random }
    }

    fn each() -> impl Iterator<Item = Cloud> {
        let layouts: [&[&[usize]]; 2] = [&[&[9000, 1024, 40, 150]], &[&[7000, 300, 100], &[1500, 0], &[70]]];
        (0..6).map(move |seed| Cloud::new(seed, layouts[seed as usize % 2], SIDE, [0, 1, 15][seed as usize % 3]))
    }

    fn try_run(&self, pipeline: Bson) -> Result<Vec<Document>> {
        let query = Query::parse(encode(doc! { "aggregate": "c", "pipeline": pipeline }).as_doc())?;
        let open = |table: &Arc<Table>| query.open(table.clone(), self.tables.len() > 1, &self.host);
        let mut cursors = self.tables.iter().map(open).collect::<Result<Vec<_>>>()?;
        let (mut merger, mut results) = (query.merger(cursors.len(), cursors.len() > 1, &self.host), Vec::new());
        let mut take = |doc: Doc| {
            results.push(Document::from_reader(doc.as_bytes()).unwrap());
            true
        };
        while let Progress::Need(shard) = merger.fill(&mut take)? {
            let batch = cursors[shard].next_batch(300, 1 << 20)?;
            merger.feed(shard, batch.bytes.into(), batch.done);
        }
        Ok(results)
    }

    fn run(&self, pipeline: Bson) -> Vec<Document> {
        self.try_run(pipeline).unwrap()
    }

    fn place(&mut self) -> Vec<f64> {
        vec![half(&mut self.random, SIDE), half(&mut self.random, SIDE)]
    }

    fn region(&mut self) -> Document {
        let size = half(&mut self.random, 70.0);
        let mut places = |count: usize| (0..count).map(|_| self.place()).collect::<Vec<_>>();
        let shapes = [
            doc! { "rectangle": places(2) },
            doc! { "rectangle": places(2), "fields": ["Y", "X"] },
            doc! { "circle": { "center": &places(1)[0], "radius": size } },
            doc! { "circle": { "center": [40, 60, 3], "radius": size } },
            doc! { "polygon": [places(4), places(3)] },
            doc! { "polygon": [places(60)] },
            doc! { "corridor": { "line": places(5), "width": size } },
        ];
        doc! { "$inside": pick(&mut self.random, &shapes) }
    }

    /// A filter, and what the general evaluator says that it matches.
    fn filter(&mut self) -> (Document, Vec<Document>) {
        let filter = match self.random.u8(..9) {
            0 => doc! {},
            1 => doc! { "_id": { "$mod": [700, 1] } },
            2 => doc! { "$and": [self.region(), { "class": 2, "Z": { "$lt": 5 } }] },
            3 => doc! { pick(&mut self.random, &["$and", "$or", "$nor"]): [self.region(), self.region()] },
            4 => doc! { "X": { "$gt": 20, "$lte": 70.5 }, "Y": { "$lt": 50 } },
            _ => self.region(),
        };
        let parsed = Filter::parse(encode(filter.clone()).as_doc(), &Scope::EMPTY).unwrap();
        let matches = |document: &&Document| parsed.matches(encode((*document).clone()).as_doc()).unwrap();
        (filter, self.documents.iter().filter(matches).cloned().collect())
    }
}

fn id(document: &Document) -> i32 {
    document.get_i32("_id").unwrap()
}

fn ids(documents: &[Document]) -> Vec<i32> {
    documents.iter().map(id).collect()
}

fn sorted(mut ids: Vec<i32>) -> Vec<i32> {
    ids.sort_unstable();
    ids
}

fn finite(document: &Document, name: &str) -> Option<f64> {
    match document.get(name)? {
        Bson::Double(number) => Some(*number).filter(|number| number.is_finite()),
        Bson::Int32(number) => Some((*number).into()),
        Bson::Int64(number) => Some(*number as f64),
        Bson::Decimal128(number) => number.to_string().parse().ok(),
        _ => None,
    }
}

/// How often `work` takes a path.
fn work_of(path: &str, work: impl FnOnce()) -> usize {
    REACHED.take();
    work();
    REACHED.with_borrow(|counts| counts.get(path).copied().unwrap_or(0))
}

#[test]
fn regions_agree_with_a_full_scan_and_lie_in_their_rectangles() {
    let (mut found, mut bounded) = (0, 0);
    for mut cloud in Cloud::each() {
        for _ in 0..25 {
            let (filter, matching) = cloud.filter();
            assert_eq!(sorted(ids(&cloud.run(bson!([{ "$match": &filter }])))), ids(&matching), "{filter}");
            let counted = cloud.run(bson!([{ "$match": &filter }, { "$count": "n" }]));
            assert_eq!(counted.first().map_or(0, |row| row.get_i32("n").unwrap() as usize), matching.len());
            found += matching.len();
            let parsed = Filter::parse(encode(filter).as_doc(), &Scope::EMPTY).unwrap();
            let Some(rect) = parsed.rectangle(&Path::new("X"), &Path::new("Y")) else { continue };
            let mut places = matching.iter().filter_map(|it| Some(Point { x: finite(it, "X")?, y: finite(it, "Y")? }));
            assert!(places.all(|place| rect.contains(place)));
            bounded += 1;
        }
    }
    assert!(found > 100_000 && bounded > 80, "{found} {bounded}");
    assert_reached(&["block inside a zone", "block across a zone"]);
}

#[test]
fn only_one_finite_number_is_a_coordinate() {
    let filter = doc! { "$inside": { "circle": { "center": [3, 3], "radius": 1e100 }, "fields": ["p.x", "Y"] } };
    let filter = Filter::parse(encode(filter).as_doc(), &Scope::EMPTY).unwrap();
    let matches = |p: &Bson| filter.matches(encode(doc! { "p": p, "Y": 3 }).as_doc()).unwrap();
    assert!(bson!([{ "x": 3 }, { "x": 3i64 }, { "x": -0.5 }]).as_array().unwrap().iter().all(matches));
    let others =
        bson!([3, { "x": [3] }, [{ "x": 3 }], { "x": "3" }, { "x": null }, { "x": f64::NAN }, { "x": f64::INFINITY }]);
    assert!(!others.as_array().unwrap().iter().any(matches));
}

/// Each as its point, its distance and its `_id`.
fn neighbours(
    among: &[Document],
    names: &[&str],
    points: &[Vec<f64>],
    count: usize,
    radius: f64,
) -> Vec<(i32, f64, i32)> {
    let position = |document: &Document| names.iter().map(|name| finite(document, name)).collect::<Option<Vec<_>>>();
    let positions: Vec<_> = among.iter().filter_map(|document| Some((position(document)?, id(document)))).collect();
    let around = |(point, index): (&Vec<f64>, i32)| {
        let distance =
            |to: &[f64]| to.iter().zip(point).map(|(to, from)| (to - from) * (to - from)).sum::<f64>().sqrt();
        let mut all: Vec<_> = positions.iter().map(|(position, id)| (index, distance(position), *id)).collect();
        all.sort_by(|left, right| left.1.total_cmp(&right.1));
        all.into_iter().take_while(|(_, distance, _)| *distance <= radius).take(count)
    };
    points.iter().zip(0..).flat_map(around).collect()
}

fn as_neighbours(results: &[Document]) -> Vec<(i32, f64, i32)> {
    results.iter().map(|it| (it.get_i32("index").unwrap(), it.get_f64("away").unwrap(), id(it))).collect()
}

#[test]
fn neighbours_agree_with_brute_force() {
    let mut found = 0;
    for mut cloud in Cloud::each() {
        for round in 0..30 {
            let ((filter, matching), axes) = (cloud.filter(), 2 + round % 2);
            let place = |_| [cloud.place(), vec![2.5]].concat()[..axes].to_vec();
            let points: Vec<Vec<f64>> = (0..[1, 1, 2, 9, 1][round % 5]).map(place).collect();
            let limits =
                [(Some(1), None), (Some(10), None), (Some(700), None), (Some(10), Some(2.5)), (None, Some(15.0))];
            let (count, radius) = pick(&mut cloud.random, &limits);
            let mut options = doc! { "to": &points, "query": filter, "distanceField": "away", "indexField": "index" };
            options.extend(count.map(|count| ("count".to_owned(), Bson::Int32(count))));
            options.extend(radius.map(|radius| ("radius".to_owned(), Bson::Double(radius))));
            let (count, radius) = (count.map_or(usize::MAX, |count| count as usize), radius.unwrap_or(f64::MAX));
            let expected = neighbours(&matching, &["X", "Y", "Z"][..axes], &points, count, radius);
            assert_eq!(as_neighbours(&cloud.run(bson!([{ "$nearest": &options }]))), expected, "{options}");
            found += expected.len();

            let projection = doc! { "$project": { "_id": 0, "away": 1, "class": 1 } };
            let window = cloud.run(bson!([{ "$nearest": &options }, { "$skip": 3 }, { "$limit": 25 }, projection]));
            let class = |id: i32| matching[ids(&matching).binary_search(&id).unwrap()].get_i32("class").unwrap();
            let shown =
                expected.iter().skip(3).take(25).map(|&(_, away, id)| doc! { "class": class(id), "away": away });
            assert_eq!(window, shown.collect::<Vec<_>>(), "{options}");
            let later = cloud.run(bson!([{ "$nearest": &options }, { "$match": { "away": { "$gt": 1 } } }]));
            assert!(as_neighbours(&later).iter().eq(expected.iter().filter(|(_, away, _)| *away > 1.0)), "{options}");
        }
    }
    assert!(found > 10_000, "{found}");
    assert_reached(&["nearest among all matches"]);
}

#[test]
fn neighbours_among_any_documents_break_ties_by_id() {
    for_filters(12, |fixture, _, matching| {
        let matching: Vec<_> = matching.iter().map(|doc| Document::from_reader(doc.as_bytes()).unwrap()).collect();
        // The dates are no numbers, and the other pairs have few distinct values.
        let (names, points) =
            (pick(&mut fixture.random, &[["n", "d"], ["d", "n"], ["_id", "n"], ["n", "t"]]), [vec![3.0, 4.0]]);
        let options = doc! {
            "to": &points[0], "count": 20, "fields": names.to_vec(), "query": &fixture.condition_used,
            "distanceField": "away", "indexField": "index",
        };
        let found = fixture.run(doc! { "aggregate": "c", "pipeline": [{ "$nearest": options }] });
        let found: Vec<_> = found.iter().map(|doc| Document::from_reader(doc.as_bytes()).unwrap()).collect();
        assert_eq!(as_neighbours(&found), neighbours(&matching, &names, &points, 20, f64::MAX));
    });
    let crowd = Cloud::new(0, &[&[5000, 100], &[3000, 0]], 1.0, 0);
    let options = doc! { "to": [0, 0], "count": 5, "distanceField": "away", "indexField": "index" };
    let expected = neighbours(&crowd.documents, &["X", "Y"], &[vec![0.0; 2]], 5, f64::MAX);
    assert_eq!(as_neighbours(&crowd.run(bson!([{ "$nearest": options }]))), expected);
}

#[track_caller]
fn assert_figures(found: &Document, values: &[f64]) {
    let (count, all) = (values.len() as f64, || values.iter().copied());
    let mean = all().sum::<f64>() / count;
    let deviation = (all().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt();
    assert_eq!(finite(found, "count"), Some(count));
    assert_eq!([finite(found, "min"), finite(found, "max")], [all().reduce(f64::min), all().reduce(f64::max)]);
    for (name, expected) in
        [("mean", mean), ("deviation", deviation)].into_iter().filter(|(name, _)| found.contains_key(name))
    {
        let is_close = |found: f64| (found - expected).abs() <= 1e-9 * expected.abs().max(1.0);
        assert!(finite(found, name).map_or(values.is_empty(), is_close), "{found} has no {name} of {expected}");
    }
}

#[test]
fn statistics_and_grids_agree_with_brute_force() {
    let mut cells = 0;
    for mut cloud in Cloud::each() {
        for _ in 0..10 {
            let (filter, matching) = cloud.filter();
            let names = ["Z", "class", "at", "absent"];
            let found = cloud.run(bson!([{ "$match": &filter }, { "$statistics": { "fields": names.to_vec() } }]));
            assert_eq!(found.len(), matching.len().min(1));
            for (found, name) in found.iter().flat_map(|found| names.map(|name| (found, name))) {
                assert_eq!(finite(found, "count"), Some(matching.len() as f64));
                let values: Vec<f64> = matching.iter().filter_map(|document| finite(document, name)).collect();
                assert_figures(found.get_document("fields").unwrap().get_document(name).unwrap(), &values);
            }

            let (cell, origin) = (pick(&mut cloud.random, &[0.7, 5.0, 300.0]), cloud.place());
            let mut expected = BTreeMap::<[i64; 2], Vec<f64>>::new();
            for document in &matching {
                if let [Some(x), Some(y), Some(z)] = ["X", "Y", "Z"].map(|name| finite(document, name)) {
                    let numbers = [x - origin[0], y - origin[1]].map(|offset| (offset / cell).floor() as i64);
                    expected.entry(numbers).or_default().push(z);
                }
            }
            for found in cloud.run(bson!([{ "$match": filter }, { "$grid": { "cell": cell, "origin": &origin } }])) {
                let numbers = ["column", "row"].map(|name| found.get_i64(name).unwrap());
                assert_figures(&found, &expected.remove(&numbers).unwrap());
                let center = [0, 1].map(|axis| origin[axis] + (numbers[axis] as f64 + 0.5) * cell);
                assert_eq!(["x", "y"].map(|name| found.get_f64(name).unwrap()), center);
                cells += 1;
            }
            assert!(expected.is_empty());
        }
    }
    assert!(cells > 10_000, "{cells}");
}

#[test]
fn a_grid_summarises_its_third_field_unless_it_is_told_another() {
    let cloud = Cloud::new(0, &[&[50, 0]], SIDE, 0);
    let fields = bson!(["X", "Y", "class"]);
    for (options, name) in [
        (doc! { "cell": SIDE, "fields": &fields }, "class"),
        (doc! { "cell": SIDE, "fields": &fields, "field": "Y" }, "Y"),
        (doc! { "cell": SIDE, "fields": ["Y", "X"] }, "Z"),
    ] {
        let values: Vec<f64> = cloud.documents.iter().filter_map(|document| finite(document, name)).collect();
        assert_figures(&cloud.run(bson!([{ "$grid": options }]))[0], &values);
    }
}

#[test]
fn odd_rows_in_every_block_are_read_once_and_leave_searches_local() {
    let mut cloud = Cloud::new(0, &[&[0]], SIDE, 0);
    let mut add_segment = |ids: std::ops::Range<i32>| {
        let table = Arc::make_mut(&mut cloud.tables[0]);
        for id in ids {
            let mut point = point(&mut cloud.random, id, 512.0, 0);
            match id % 200 {
                0 => _ = point.insert("rare", true),
                1 => {
                    _ = point.insert("X", point.get_f64("X").unwrap().to_string().parse::<bson::Decimal128>().unwrap())
                }
                _ => {}
            }
            table.insert(encode(point.clone()).as_doc());
            cloud.documents.push(point);
        }
        table.seal().unwrap();
        let (to, mut found) = (vec![300.0, 170.0], Vec::new());
        let options = doc! { "to": &to, "count": 10, "distanceField": "away", "indexField": "index" };
        let search = || cloud.run(bson!([{ "$nearest": &options }]));
        let tightened = work_of("block tightened", || found = search());
        assert_eq!(as_neighbours(&found), neighbours(&cloud.documents, &["X", "Y"], &[to], 10, f64::MAX));
        let measured = work_of("block measured", || drop(search()));
        let small = doc! { "$inside": { "circle": { "center": [300, 170], "radius": 5 } } };
        let tested = work_of("block filtered", || assert!(!cloud.run(bson!([{ "$match": small }])).is_empty()));
        assert!((1..10).contains(&tested) && (1..10).contains(&measured), "{tested} {measured}");
        tightened
    };
    // Each of the two fields has its own extents.
    assert_eq!([0..40 * 1024, 50_000..50_100].map(&mut add_segment), [2 * 40, 2]);
}

#[test]
fn a_sample_fills_its_budget_with_matches_and_starts_with_every_smaller_one() {
    for mut cloud in Cloud::each() {
        for _ in 0..12 {
            let (filter, matching) = cloud.filter();
            let thin = |budget: usize| bson!([{ "$match": &filter }, { "$thin": { "budget": budget as i64 } }]);
            let all = ids(&cloud.run(thin(100_000)));
            assert_eq!(sorted(all.clone()), ids(&matching), "{filter}");
            for budget in [1, 7, 60, 250, 3000] {
                assert_eq!(ids(&cloud.run(thin(budget))), all[..budget.min(all.len())], "{filter} {budget}");
            }
            let (window, fields) = (doc! { "$skip": 5 }, doc! { "$project": { "_id": 1 } });
            let rest = cloud.run(bson!([{ "$match": &filter }, { "$thin": { "budget": 20 } }, window, fields]));
            assert!(rest.into_iter().eq(all.iter().take(20).skip(5).map(|id| doc! { "_id": id })));
        }
    }
    assert_reached(&["row probed"]);
}

#[test]
fn a_sample_is_even_and_costs_follow_the_answer_not_the_collection() {
    let cloud = Cloud::new(0, &[&[150_000, 0], &[10_000, 0]], 512.0, 0);
    for (filter, budget) in [(doc! {}, 1600), (doc! { "class": 1 }, 800)] {
        let sample = cloud.run(bson!([{ "$match": &filter }, { "$thin": { "budget": budget } }]));
        let mut shares = [0; 16];
        let band = |point: &Document, name: &str| point.get_f64(name).unwrap() as usize / 128;
        sample.iter().for_each(|point| shares[band(point, "X") * 4 + band(point, "Y")] += 1);
        // Unfiltered, a random sample would stray by a tenth in a typical square, and this one must not in any.
        let strays = if filter.is_empty() { 10 } else { 20 };
        assert!(shares.iter().all(|share: &i32| share.abs_diff(budget / 16) <= strays), "{shares:?}");
        let is_of_small = |point: &&Document| {
            cloud.tables[1].find_id(encode((*point).clone()).as_doc().id().unwrap()).unwrap().is_some()
        };
        assert!((sample.iter().filter(is_of_small).count() as i32).abs_diff(budget / 16) <= strays);
    }

    let cloud = Cloud { tables: cloud.tables[..1].to_vec(), ..cloud };
    for (radius, budget) in [(100, 100), (1000, 100), (1000, 1000)] {
        let region = doc! { "$inside": { "circle": { "center": [250, 250], "radius": radius } } };
        let thin = || {
            assert_eq!(
                cloud.run(bson!([{ "$match": &region }, { "$thin": { "budget": budget } }])).len(),
                budget as usize
            )
        };
        let rows = work_of("row probed", thin) + work_of("row ranked", thin);
        assert!((2..12).contains(&(rows / budget as usize)), "{rows} rows for {budget} within {radius}");
    }
    let small = doc! { "$inside": { "circle": { "center": [300, 170], "radius": 5 } } };
    let tested = work_of("block filtered", || assert!(!cloud.run(bson!([{ "$match": small }])).is_empty()));
    let nearest = bson!([{ "$nearest": { "to": [300, 170], "count": 10 } }]);
    let measured = work_of("block measured", || assert_eq!(cloud.run(nearest).len(), 10));
    assert!((1..8).contains(&tested) && (1..8).contains(&measured), "{tested} {measured}");
}

#[test]
fn errors_name_the_option_and_the_cause() {
    let inside = |shape: Document| doc! { "$match": { "$inside": shape } };
    let (ring, many) = (bson!([[0, 0], [1, 0], [0, 1]]), vec![[0, 0].to_vec(); 100_001]);
    let cases = [
        (inside(doc! {}), "exactly one of"),
        (inside(doc! { "box": 1 }), "no option 'box'"),
        (inside(doc! { "rectangle": [[0, 0]] }), "two opposite corners"),
        (inside(doc! { "rectangle": [[0, 0], [1, f64::NAN]] }), "'rectangle' of $inside needs [x, y]"),
        (inside(doc! { "circle": { "center": [0, 0] } }), "needs 'radius'"),
        (inside(doc! { "circle": { "center": [0, 0], "radius": -1 } }), "'radius' of the circle"),
        (inside(doc! { "circle": { "center": [0, f64::INFINITY], "radius": 1 } }), "'center' of the circle"),
        (inside(doc! { "circle": { "center": [0, 0, 0], "radius": 1 }, "fields": ["a", "b"] }), "3 coordinates"),
        (inside(doc! { "polygon": &ring }), "an array of rings"),
        (inside(doc! { "polygon": [] }), "an array of rings"),
        (inside(doc! { "polygon": [&ring], "fields": ["a", "a"] }), "'a' twice"),
        (inside(doc! { "polygon": [&ring], "fields": ["a", "$b"] }), "'fields' of $inside"),
        (inside(doc! { "polygon": [&many[2..].to_vec(), &ring] }), "at most 100000 points"),
        (inside(doc! { "corridor": { "line": [[0, 0]], "width": 1 } }), "at least 2 points"),
        (doc! { "$match": { "X": { "$inside": {} } } }, "top of the filter"),
        (doc! { "$nearest": { "to": [0, 0] } }, "a 'count', a 'radius' or both"),
        (doc! { "$nearest": { "to": [0, 0], "count": 0 } }, "'count' of $nearest"),
        (doc! { "$nearest": { "to": [], "count": 1 } }, "'to' of $nearest"),
        (doc! { "$nearest": { "to": [[0, 0], [0, 0, 0]], "count": 1 } }, "mixes"),
        (doc! { "$nearest": { "to": many, "count": 1 } }, "at most 100000"),
        (doc! { "$nearest": { "to": [0, 0], "count": 1, "distanceField": "a", "indexField": "a.b" } }, "overlap"),
        (doc! { "$statistics": { "fields": "Z" } }, "'fields' of $statistics"),
        (doc! { "$grid": { "cell": 0 } }, "'cell' of $grid"),
        (doc! { "$grid": { "cell": 1e-300 } }, "too small"),
        (doc! { "$thin": {} }, "needs 'budget'"),
        (doc! { "$thin": { "budget": 1e9 } }, "at most"),
    ];
    let cloud = Cloud::new(0, &[&[50, 0]], SIDE, 0);
    let nearest = doc! { "$nearest": { "to": [0, 0], "count": 1 } };
    let misplaced = [
        (bson!([{ "$match": { "Z": 0 } }, &nearest]), "must be the first stage"),
        (bson!([nearest, { "$thin": { "budget": 1 } }]), "only $match"),
    ];
    for (pipeline, cause) in cases.into_iter().map(|(stage, cause)| (bson!([stage]), cause)).chain(misplaced) {
        let message = cloud.try_run(pipeline).unwrap_err().message;
        assert!(message.contains(cause), "{message} does not say {cause}");
    }
}
