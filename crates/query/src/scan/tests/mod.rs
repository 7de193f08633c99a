//! Every kernel against the general evaluator, on tables of mixed shapes, types and ages.

mod columns;
mod elements;
mod globe;
mod groups;
mod leaps;
mod matches;
mod nearest;
mod space_time;
mod survey;
mod top;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use bson::{Bson, Document, bson, doc};
use fastrand::Rng;
use stipple_document::{Doc, DocBuf, Docs, IndexSpec};
use stipple_host::{Host, MemoryDisk, Workers};
use stipple_store::{Layout, Segment, SegmentBuilder, Table};

use crate::spill::Budget;
use crate::{Filter, Query, Scope};

thread_local! {
    /// How often this test has taken each of the paths that call `reached`.
    pub(super) static REACHED: RefCell<BTreeMap<&'static str, usize>> = RefCell::default();
}

/// A comparison says nothing of a path that its cases do not take.
pub(super) fn assert_reached(paths: &[&str]) {
    REACHED.with_borrow(|counts| assert!(paths.iter().all(|path| counts.get(path) >= Some(&5)), "{counts:?}"));
}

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
fn pair(random: &mut Rng, scale: f64) -> [f64; 2] {
    [f64::from(random.i32(-60..=60)) * 3.0 * scale, f64::from(random.i32(-40..=40)) * 2.5 * scale]
}

fn object_id(random: &mut Rng) -> Bson {
    let [time, machine, counter] = [random.u8(126..130), random.u8(..3), random.u8(..40)];
    bson::oid::ObjectId::from_bytes([time, 0, 0, 1, machine * 100, 0, 0, 0, 7, counter * 6, 0, 255]).into()
}

fn word(random: &mut Rng) -> Bson {
    format!("w{}", random.u16(..900)).into()
}

/// `odd_percent` of the fields are missing or of an unusual type.
fn document(random: &mut Rng, id: i32, seed: u64, scale: f64) -> DocBuf {
    let odd_percent = [0, 2, 25][seed as usize % 3];
    // Some tables have whole blocks at one spot.
    let at = if seed % 5 == 1 && random.bool() { [0.0; 2] } else { pair(random, scale) };
    let mut document = doc! {
        "_id": id, "n": random.i32(-5..20), "d": f64::from(random.i32(-400..400)) / 4.0, "l": i64::from(id) << 20,
        "s": pick(random, &["a", "ab", "b", "c"]), "t": bson::DateTime::from_millis(random.i64(-3..4)), "b": random.bool(),
        "o": { "x": random.i32(0..5) }, "at": at.to_vec(), "i": object_id(random), "w": word(random),
        "g": [random.i32(0..9), random.i32(5..14)],
    };
    for name in ["n", "d", "l", "s", "t", "b", "o", "i", "w"] {
        if random.u8(..100) < odd_percent {
            // One array costs an index its exactness, so some tables have none.
            match Some(odd_value(random)).filter(|odd| random.bool() && (seed < 6 || odd.as_array().is_none())) {
                Some(odd) => document.insert(name, odd),
                None => document.remove(name),
            };
        }
    }
    if random.u8(..100) < odd_percent {
        let ([x, y], other) = (pair(random, scale), pair(random, scale).to_vec());
        let forms = bson!([null, [x as i32, y], { "lon": x, "lat": y }, [x, y, 7.0], [[x, y], other]]);
        document.insert("at", pick(random, forms.as_array().unwrap()));
    }
    encode(document)
}

struct Fixture {
    table: Arc<Table>,
    documents: Vec<DocBuf>,
    /// Of the locations. At 1 they cover more than the globe.
    scale: f64,
    /// What the latest filter was parsed from.
    condition_used: Document,
    random: Rng,
    host: Host,
    workers: Workers,
    budget: Budget,
}

impl Fixture {
    fn new(seed: u64) -> Fixture {
        let (mut random, scale) = (Rng::with_seed(seed), if seed % 4 < 2 { 1.0 } else { 1.0 / 64.0 });
        let keys = [
            doc! { "_id": 1 },
            doc! { "at": "2d" },
            doc! { "d": 1 },
            doc! { "l": 1 },
            doc! { "w": 1, "g": 1 },
            doc! { "n": 1, "d": -1 },
            doc! { "s": -1, "t": 1 },
            if seed.is_multiple_of(2) {
                doc! { "i": 1 }
            } else {
                doc! { "g": 1 }
            },
        ];
        let indexes = keys.map(|key| IndexSpec::parse(encode(doc! { "key": key }).as_doc()).unwrap());
        let (layout, older) = (Layout::new(None, indexes.to_vec()), Layout::new(None, indexes[..1].to_vec()));
        let (mut table, mut documents) = (Table::new(Arc::new(layout)), Vec::new());
        let mut more = |count: usize, documents: &mut Vec<DocBuf>| {
            let start = documents.len();
            documents.extend((start..start + count).map(|id| document(&mut random, id as i32, seed, scale)));
            start
        };
        for (rows, is_older) in [(7000, false), (1024, false), (33, false), (300, seed.is_multiple_of(2))] {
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
        let (table, budget) = (Arc::new(table), Budget::new(&host, "test", true));
        Fixture { table, documents, scale, condition_used: Document::new(), random, host, workers, budget }
    }

    /// The results of a command, from the table as the only shard.
    fn run(&self, command: Document) -> Vec<DocBuf> {
        let query = Query::parse(encode(command).as_doc()).unwrap();
        let (mut cursor, mut results) = (query.open(self.table.clone(), false, &self.host).unwrap(), Vec::new());
        loop {
            let batch = cursor.next_batch(if results.is_empty() { 101 } else { usize::MAX }, 1 << 17).unwrap();
            results.extend(Docs::trusted(&batch.bytes).map(Doc::to_buf));
            if batch.done {
                return results;
            }
        }
    }

    /// A condition that an index can narrow to few rows.
    fn selective(&mut self) -> Document {
        let random = &mut self.random;
        let (n, d) = (random.i32(-5..20), f64::from(random.i32(-400..400)) / 4.0);
        match random.u8(..9) {
            0 => doc! { "n": n },
            1 => doc! { "n": n, "d": { pick(random, &["$lt", "$gte"]): d } },
            2 => doc! { "n": { "$in": [n, 3.0, null] }, "d": { "$gt": d, "$lte": d + 20.0 } },
            3 => doc! { "s": pick(random, &["a", "c"]), "t": { "$gt": bson::DateTime::from_millis(2) } },
            4 => doc! { "w": word(random) },
            5 => doc! { "w": { "$in": (0..9).map(|_| word(random)).collect::<Vec<_>>() }, "b": true },
            6 => doc! { "_id": { "$in": (0..20).map(|_| random.i32(0..9000)).collect::<Vec<_>>() } },
            7 => doc! { "i": object_id(random) },
            _ => doc! { "$or": [self.selective(), self.selective()] },
        }
    }

    fn condition(&mut self, depth: u32) -> Document {
        if self.random.u8(..4) == 0 {
            return self.selective();
        }
        let (random, scale) = (&mut self.random, self.scale);
        let names = ["n", "d", "l", "s", "t", "b", "o.x", "o", "at.0", "at", "absent", "_id", "i", "w", "g", "g.1"];
        let name = pick(random, &names);
        let operand = |random: &mut Rng| {
            if ["i", "w"].contains(&name) && random.u8(..4) > 0 {
                return if name == "i" { object_id(random) } else { word(random) };
            }
            let usual =
                bson!([random.i32(-6..21), f64::from(random.i32(-9..9)) / 4.0, random.i64(0..6000) << 20, "ab", "aa"]);
            if random.bool() { odd_value(random) } else { pick(random, usual.as_array().unwrap()) }
        };
        let ([x, y], [u, v]) = (pair(random, scale), pair(random, scale));
        match random.u8(..if depth == 0 { 13 } else { 17 }) {
            0..4 => doc! { name: { pick(random, &["$eq", "$ne", "$lt", "$lte", "$gt", "$gte"]): operand(random) } },
            4 => doc! { name: { "$in": (0..pick(random, &[2, 30, 70])).map(|_| operand(random)).collect::<Vec<_>>() } },
            5 => {
                doc! { name: pick(random, &[doc! { "$exists": true }, doc! { "$type": "int" }, doc! { "$mod": [3, 1] }, doc! { "$size": 2 }]) }
            }
            6 => doc! { "d": { "$gt": x / 2.0, "$lte": x / 2.0 + 0.5 } },
            7 | 8 => {
                let shapes = [
                    doc! { "$box": [[x, y], [u, v]] },
                    doc! { "$center": [[x, y], 45.0 * scale] },
                    doc! { "$centerSphere": [[x, y.clamp(-90.0, 90.0)], 0.9 * scale] },
                    doc! { "$polygon": [[x, y], [u, v], [0, 0], [x, -v]] },
                ];
                doc! { "at": { "$geoWithin": pick(random, &shapes) } }
            }
            9 => {
                let (source, options) =
                    (pick(random, &["^a", "^ab", "^a.+", "b", "a$", "^[^a]"]), pick(random, &["", "", "i"]));
                doc! { pick(random, &["s", "s", "w", name]): { "$regex": source, "$options": options } }
            }
            10 => doc! { name: { pick(random, &["$bitsAllSet", "$bitsAnyClear"]): random.i32(1..8) } },
            11 => doc! { pick(random, &["at", "g"]): { "$elemMatch": { "$gt": x, "$ne": operand(random) } } },
            12 => {
                let mut sides = vec![bson!(format!("${name}")), bson!({ "$literal": operand(random) })];
                random.shuffle(&mut sides);
                doc! { "$expr": { pick(random, &["$eq", "$ne", "$lt", "$lte", "$gt", "$gte"]): sides } }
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
        let filter = Filter::parse(encode(condition.clone()).as_doc(), &Scope::EMPTY).unwrap();
        self.condition_used = condition;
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
