//! Targeting under a spatial key, against the key of every document that matches.

use std::cell::Cell;

use bson::{Bson, Document, bson, doc};
use fastrand::Rng;
use stipple_document::{DocBuf, IndexSpec, Key, KeyRange, ShardKey, spatial_key};
use stipple_geo::Point;
use stipple_query::{Filter, Scope};

const LAMBERT: &str = "+proj=lcc +lat_0=46.5 +lon_0=3 +lat_1=49 +lat_2=44 +x_0=700000 +y_0=6600000 +ellps=GRS80";

fn encode(document: &Document) -> DocBuf {
    DocBuf::trusted(document.to_vec().unwrap())
}

/// A collection's index, and the box that its positions are drawn from.
struct Space {
    index: IndexSpec,
    key: ShardKey,
    center: [f64; 2],
    reach: [f64; 2],
}

impl Space {
    fn new(mut options: Document, center: [f64; 2], reach: [f64; 2]) -> Space {
        options.insert("key", doc! {"Loc": "2d"});
        let index = IndexSpec::parse(encode(&options).as_doc()).unwrap();
        let key = ShardKey::parse(encode(&doc! {"Loc": "2d"}).as_doc()).unwrap().under(std::slice::from_ref(&index));
        Space { index, key, center, reach }
    }

    fn globe() -> Space {
        Space::new(doc! {"coordinates": {"fields": ["X", "Y"]}}, [0.0, 0.0], [180.0, 90.0])
    }

    fn projected() -> Space {
        Space::new(doc! {"coordinates": {"fields": ["X", "Y"], "projection": LAMBERT}}, [6.5e5, 6.8e6], [800.0, 800.0])
    }

    /// Half lie on a lattice, and so on edges of cells and regions, the poles and the antimeridian.
    fn position(&self, random: &mut Rng) -> [f64; 2] {
        let is_round = random.bool();
        let mut share = || if is_round { f64::from(random.i32(-8..=8)) / 8.0 } else { random.f64() * 2.0 - 1.0 };
        [0, 1].map(|axis| self.center[axis] + self.reach[axis] * share())
    }

    fn locate(&self, [x, y]: [f64; 2]) -> Vec<f64> {
        let location = self.key.coordinates().unwrap().locate(Point { x, y }).unwrap();
        vec![location.x, location.y]
    }

    fn document(&self, id: i32, random: &mut Rng) -> DocBuf {
        let position @ [x, y] = self.position(random);
        let location = self.locate(position);
        let document = encode(&match id % 50 {
            0 => doc! {"_id": id},
            1 => doc! {"_id": id, "Loc": null, "X": null, "Y": null},
            2 => doc! {"_id": id, "Loc": [location[0], location[1], null]},
            _ => doc! {"_id": id, "Loc": location, "X": x, "Y": y},
        });
        self.index.check(document.as_doc()).unwrap();
        document
    }

    fn filter(&self, random: &mut Rng, depth: usize) -> Document {
        if depth > 0 && random.u8(..3) == 0 {
            let operator = random.choice(["$and", "$or", "$or", "$nor"]).unwrap();
            return doc! {operator: [self.filter(random, depth - 1), self.filter(random, depth - 1)]};
        }
        let positions @ [[x, y], [far_x, far_y], _] = [(); 3].map(|()| self.position(random));
        let [one, two, three] = positions.map(|position| self.locate(position));
        let share = random.choice([0.0, 0.02, 0.25, 1.0]).unwrap();
        let (apart, radius) = ((one[0] - two[0]).hypot(one[1] - two[1]) * share, self.reach[1] * share);
        let within = |shape: Document| doc! {"Loc": {"$geoWithin": shape}};
        let [a, b, c] = [&one, &two, &three].map(|it| vec![it[0].clamp(-180.0, 180.0), it[1].clamp(-90.0, 90.0)]);
        let line = doc! {"$geoIntersects": {"$geometry": {"type": "LineString", "coordinates": [&a, &b]}}};
        let triangle = doc! {"$geoWithin": {"$geometry": {"type": "Polygon", "coordinates": [[&a, &b, &c, &a]]}}};
        match random.u8(..14) {
            12 if a != b => doc! {"Loc": line},
            13 if a != b && b != c && c != a => doc! {"Loc": triangle},
            0 => within(doc! {"$box": [one, two]}),
            1 => within(doc! {"$center": [one, apart]}),
            2 | 3 => within(
                doc! {"$centerSphere": [[one[0].clamp(-180.0, 180.0), one[1].clamp(-90.0, 90.0)], apart.to_radians()]},
            ),
            4 => within(doc! {"$polygon": [one, two, three]}),
            5 => doc! {"Loc": one, "_id": {"$gte": 0}},
            6 => doc! {"Loc": {"$in": [one, two, random.choice([bson!(three), Bson::Null, bson!(0.0)]).unwrap()]}},
            7 => doc! {"X": {"$gte": x, "$lte": far_x}, "Y": {"$gt": y.min(far_y), "$lte": y.max(far_y)}},
            8 => random.choice([doc! {"X": {"$lt": x}}, doc! {"X": null}, doc! {"Y": {"$in": [null, y]}}]).unwrap(),
            9 => doc! {"$inside": {"circle": {"center": [x, y], "radius": radius}}},
            10 => doc! {"$inside": {"corridor": {"line": [[x, y], [far_x, far_y]], "width": radius / 4.0 + 1.0}}},
            _ => doc! {"X": x, "Y": y},
        }
    }
}

fn is_undivided(borders: &[Key], range: &KeyRange) -> bool {
    borders.get(borders.partition_point(|border| *border <= range.start)).is_none_or(|next| *next >= range.end)
}

#[test]
fn spatial_ranges_hold_every_matching_document() {
    let plane = Space::new(doc! {"min": -1e3, "max": 7e3, "coordinates": {"fields": ["X", "Y"]}}, [3e3; 2], [4e3; 2]);
    for (space, seed) in [Space::globe(), Space::projected(), plane].iter().zip(1..) {
        let (random, mut matched, mut excluded) = (&mut Rng::with_seed(seed), 0, 0);
        let documents: Vec<DocBuf> = (0..600).map(|id| space.document(id, random)).collect();
        let keys: Vec<Key> = documents.iter().map(|document| space.key.key(document.as_doc()).unwrap()).collect();
        for _ in 0..600 {
            let mut borders = random.choose_multiple(keys.iter().cloned(), random.clone().usize(1..100));
            borders.sort();
            let given = space.filter(random, 2);
            let filter = Filter::parse(encode(&given).as_doc(), &Scope::EMPTY).unwrap();
            let coarse = filter.key_ranges_among(&space.key, &|range| is_undivided(&borders, range));
            for ranges in [filter.key_ranges(&space.key), coarse] {
                assert!(ranges.is_sorted_by(|left, right| left.start < left.end && left.end <= right.start));
                for (document, key) in documents.iter().map(DocBuf::as_doc).zip(&keys) {
                    let (matches, is_covered) =
                        (filter.matches(document).unwrap(), ranges.iter().any(|it| it.contains(key)));
                    assert!(is_covered || !matches, "{given} loses {document}");
                    (matched, excluded) = (matched + usize::from(matches), excluded + usize::from(!is_covered));
                }
            }
        }
        assert!(matched > 50_000 && excluded > 200_000, "{matched} matched and {excluded} were excluded");
    }
}

#[test]
fn a_small_region_among_many_runs_takes_few_steps_and_few_runs() {
    let (space, random) = (Space::projected(), &mut Rng::with_seed(4));
    let mut borders: Vec<Key> = (0..5000).map(|_| space.key.key(space.document(3, random).as_doc()).unwrap()).collect();
    borders.sort();
    let (steps, mut runs) = (Cell::new(0), 0);
    for _ in 0..100 {
        let [x, y] = space.position(random);
        let filter = Filter::parse(
            encode(&doc! {"$inside": {"circle": {"center": [x, y], "radius": 2}}}).as_doc(),
            &Scope::EMPTY,
        );
        let ranges = filter.unwrap().key_ranges_among(&space.key, &|range| {
            steps.set(steps.get() + 1);
            is_undivided(&borders, range)
        });
        let mut starts: Vec<_> = ranges.iter().map(|range| borders.partition_point(|it| *it <= range.start)).collect();
        starts.dedup();
        runs += starts.len();
    }
    assert!(steps.get() < 100 * 50 && runs < 100 * 3, "{} steps and {runs} runs", steps.get());
}

#[test]
fn a_cap_across_the_antimeridian_or_a_pole_leaves_out_the_rest_of_the_globe() {
    let key = Space::globe().key;
    let covers = |center: [f64; 2], [x, y]: [f64; 2]| {
        let filter = encode(&doc! {"Loc": {"$geoWithin": {"$centerSphere": [center.to_vec(), 0.05]}}});
        let place = spatial_key::start_at(&key.spatial().unwrap().grid, Some(Point { x, y }));
        Filter::parse(filter.as_doc(), &Scope::EMPTY)
            .unwrap()
            .key_ranges(&key)
            .iter()
            .any(|range| range.contains(&place))
    };
    assert!(covers([179.5, 10.0], [-179.0, 10.0]) && !covers([179.5, 10.0], [-170.0, 10.0]));
    assert!(covers([20.0, 89.0], [-160.0, 89.0]) && !covers([20.0, 89.0], [20.0, 60.0]));
}
