//! One instance of a query: its constants, and its command.

use bson::{Bson, Document, doc};
use fastrand::Rng;

use crate::cloud::Point;
use crate::data::Dataset;
use crate::fields::{Field, id_of};
use crate::line::{Engine, Filter, GroupKey, Output, Query, Summary};
use crate::wire::message;

pub const DISTANCE_FIELD: &str = "distance";
/// Larger than any answer's batch of 16 MiB, so that an answer takes as few round trips as it can.
pub const BATCH_SIZE: i32 = 10_000_000;
const AFAR_EXTENTS: f64 = 100.0;
const SAMPLE_POINTS_MAX: usize = 50_000;

pub struct Case {
    pub collection: usize,
    pub conditions: Vec<Condition>,
    pub output: Output,
    /// Where a nearest search starts.
    pub origin: [f64; 2],
    serial: usize,
}

/// A [`Filter`] with its constants. Bounds are inclusive.
#[derive(Clone, Copy)]
pub enum Condition {
    Id { row: usize, pulse: usize },
    Between(Field, f64, f64),
    Missing(Field),
    Box([f64; 2], [f64; 2]),
}

impl Condition {
    #[inline]
    pub fn holds(self, point: &Point) -> bool {
        match self {
            Condition::Id { pulse, .. } => point.pulse == pulse,
            Condition::Between(field, low, high) => field.value(point).is_some_and(|at| (low..=high).contains(&at)),
            Condition::Missing(field) => field.value(point).is_none(),
            Condition::Box(min, max) => (0..2).all(|axis| (min[axis]..=max[axis]).contains(&point.location[axis])),
        }
    }

    fn clause(self, dataset: &Dataset) -> (String, Bson) {
        let (field, test) = match self {
            Condition::Id { row, .. } => return ("_id".to_owned(), id_of(row).into()),
            Condition::Between(field, low, high) if low == high => (field, field.encode(low)),
            Condition::Between(field, low, f64::INFINITY) => (field, doc! {"$gte": field.encode(low)}.into()),
            Condition::Between(field, low, high) => {
                (field, doc! {"$gte": field.encode(low), "$lte": field.encode(high)}.into())
            }
            Condition::Missing(field) => (field, doc! {"$exists": false}.into()),
            Condition::Box(min, max) => {
                (Field::Location, doc! {"$geoWithin": {"$box": [min.to_vec(), max.to_vec()]}}.into())
            }
        };
        (dataset.path(field).to_owned(), test)
    }
}

impl Query {
    pub fn cases(self, dataset: &Dataset, count: usize, random: &mut Rng) -> Vec<Case> {
        let cloud = dataset.cloud;
        let constants: Vec<f64> = self.filter.iter().map(|&filter| calibrate(filter, dataset, random)).collect();
        let case = |serial| {
            let collection = random.usize(..dataset.data.collections);
            let row = random.usize(dataset.rows(collection));
            let point = cloud.row(row);
            let mut origin = cloud.beside(&point, random);
            if let Output::NearestFromAfar(_) = self.output {
                let (north, east) = (random.f64() * std::f64::consts::TAU).sin_cos();
                let reach = AFAR_EXTENTS * cloud.extent();
                origin = cloud.clamp([origin[0] + east * reach, origin[1] + north * reach]);
            }
            let value = |field: Field| field.value(&point).expect("the field is not optional");
            let conditions = self.filter.iter().zip(&constants).map(|(&filter, &constant)| match filter {
                Filter::Id => Condition::Id { row, pulse: point.pulse },
                Filter::Equal(field) => Condition::Between(field, value(field), value(field)),
                Filter::Range(field, width) => Condition::Between(field, value(field), value(field) + width),
                Filter::AtLeast(field) => Condition::Between(field, value(field), f64::INFINITY),
                Filter::UpperHalf(field) => Condition::Between(field, constant, f64::INFINITY),
                Filter::Missing(field) => Condition::Missing(field),
                Filter::Box(_) => {
                    let corner = |offset: f64| cloud.clamp(origin.map(|at| at + offset));
                    Condition::Box(corner(-constant), corner(constant))
                }
            });
            Case { collection, conditions: conditions.collect(), output: self.output, origin, serial }
        };
        (0..count).map(case).collect()
    }
}

/// The constant that all instances of a filter share, from a sample: a median, or half the side of a box.
fn calibrate(filter: Filter, dataset: &Dataset, random: &mut Rng) -> f64 {
    let cloud = dataset.cloud;
    let size = cloud.count.min(SAMPLE_POINTS_MAX);
    let mut sample = || (0..size).map(|_| cloud.row(random.usize(..cloud.count))).collect::<Vec<_>>();
    let quantile = |mut values: Vec<f64>, share: f64| match values.len() {
        0 => 0.0,
        count => *values.select_nth_unstable_by(((count as f64 * share) as usize).min(count - 1), f64::total_cmp).1,
    };
    match filter {
        Filter::UpperHalf(field) => quantile(sample().iter().filter_map(|point| field.value(point)).collect(), 0.5),
        Filter::Box(points) => {
            let sample = sample();
            let reaches = sample.iter().take(15).map(|Point { location: [x, y], .. }| {
                let gaps = sample.iter().map(|other| (other.location[0] - x).abs().max((other.location[1] - y).abs()));
                quantile(gaps.collect(), points as f64 / cloud.count as f64)
            });
            // The floor keeps the drawn point inside, and gives a box around coincident points an area.
            quantile(reaches.collect(), 0.5).max(2e-4 * cloud.extent())
        }
        _ => 0.0,
    }
}

impl Case {
    pub fn new(conditions: Vec<Condition>, output: Output) -> Self {
        Self { collection: 0, conditions, output, origin: [0.0; 2], serial: 0 }
    }

    pub fn key(&self, keys: &[GroupKey]) -> GroupKey {
        keys[self.serial % keys.len()]
    }

    pub fn message(&self, dataset: &Dataset) -> Vec<u8> {
        let collection = dataset.collection(self.collection);
        let filter: Document = self.conditions.iter().map(|condition| condition.clause(dataset)).collect();
        let find = || doc! {"find": &collection, "filter": &filter, "batchSize": BATCH_SIZE};
        let sorted = |field, direction: i32, limit: usize| {
            merged(find(), doc! {"sort": {dataset.path(field): direction}, "limit": limit as i32})
        };
        let aggregate = |stages: Vec<Document>| {
            doc! {"aggregate": &collection, "pipeline": stages, "cursor": {"batchSize": BATCH_SIZE}}
        };
        let filtered = |stages: Vec<Document>| {
            aggregate((!filter.is_empty()).then(|| doc! {"$match": &filter}).into_iter().chain(stages).collect())
        };
        let command = match self.output {
            Output::Documents if matches!(self.conditions[..], [Condition::Id { .. }]) => {
                doc! {"find": &collection, "filter": &filter, "limit": 1, "singleBatch": true}
            }
            Output::Documents => find(),
            Output::Count => filtered(vec![doc! {"$count": "count"}]),
            Output::Lowest(field, limit) => sorted(field, 1, limit),
            Output::Highest(field, limit) => sorted(field, -1, limit),
            Output::Nearest(limit) | Output::NearestFromAfar(limit) => {
                let mut near = doc! {"near": self.origin.to_vec(), "distanceField": DISTANCE_FIELD};
                if !filter.is_empty() {
                    near.insert("query", &filter);
                }
                aggregate(vec![doc! {"$geoNear": near}, doc! {"$limit": limit as i32}])
            }
            Output::Groups(keys, summary, engine) => {
                let key = self.key(keys);
                let map_reduce = || {
                    let command = doc! {"mapReduce": &collection, "query": &filter, "out": {"inline": 1}};
                    merged(command, functions(key, summary, dataset))
                };
                match (engine, key) {
                    (Engine::Pipeline, _) => filtered(vec![group(key, summary, dataset)]),
                    (Engine::PipelineTop(limit), _) => {
                        let (sort, limit) = (doc! {"$sort": {"value": -1}}, doc! {"$limit": limit as i32});
                        filtered(vec![group(key, summary, dataset), sort, limit])
                    }
                    (Engine::SortedMapReduce, GroupKey::Value(field)) => {
                        merged(map_reduce(), doc! {"sort": {dataset.path(field): 1}})
                    }
                    (Engine::MapReduce | Engine::SortedMapReduce, _) => map_reduce(),
                }
            }
        };
        message(dataset.database, command)
    }
}

fn merged(mut first: Document, second: Document) -> Document {
    first.extend(second);
    first
}

fn group(key: GroupKey, summary: Summary, dataset: &Dataset) -> Document {
    let reference = |field| format!("${}", dataset.path(field));
    let key: Bson = match key {
        GroupKey::Value(field) => reference(field).into(),
        GroupKey::Cell(field, width) => doc! {"$floor": {"$divide": [reference(field), width]}}.into(),
        GroupKey::MiddleColour(_) => unreachable!("only mapReduce groups by the middle colour"),
    };
    let value = match summary {
        Summary::Count => doc! {"$sum": 1},
        Summary::Mean(field) => doc! {"$avg": reference(field)},
        Summary::Max(field) => doc! {"$max": reference(field)},
    };
    doc! {"$group": {"_id": key, "value": value}}
}

fn functions(key: GroupKey, summary: Summary, dataset: &Dataset) -> Document {
    let read = |field| format!("this.{}", dataset.path(field));
    let (prelude, key) = match key {
        GroupKey::Value(field) => (String::new(), read(field)),
        GroupKey::Cell(field, width) => (String::new(), format!("Math.floor({} / {width})", read(field))),
        GroupKey::MiddleColour(width) => {
            let colours = [Field::R, Field::G, Field::B].map(read).join(", ");
            let prelude = format!(
                "var colours = [{colours}], sum = 0, least = 255, most = 0;
                for (var at = 0; at < 3; at++) {{
                    var colour = colours[at];
                    sum += colour;
                    if (colour < least) least = colour;
                    if (colour > most) most = colour;
                }}"
            );
            (prelude, format!("'band ' + Math.floor((sum - least - most) / {width})"))
        }
    };
    let (value, reduce, finalize) = match summary {
        Summary::Count => ("1".to_owned(), "return Array.sum(values);", None),
        Summary::Mean(field) => (
            format!("{{sum: {}, count: 1}}", read(field)),
            "var total = {sum: 0, count: 0};
            for (var at = 0; at < values.length; at++) {
                total.sum += values[at].sum;
                total.count += values[at].count;
            }
            return total;",
            Some("function (key, total) { return total.sum / total.count; }"),
        ),
        Summary::Max(field) => (
            read(field),
            "var most = values[0];
            for (var at = 1; at < values.length; at++) most = Math.max(most, values[at]);
            return most;",
            None,
        ),
    };
    let mut functions = doc! {
        "map": Bson::JavaScriptCode(format!("function () {{ {prelude} emit({key}, {value}); }}")),
        "reduce": Bson::JavaScriptCode(format!("function (key, values) {{ {reduce} }}")),
    };
    functions.extend(finalize.map(|code| ("finalize".to_owned(), Bson::JavaScriptCode(code.to_owned()))));
    functions
}
