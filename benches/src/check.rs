//! Whether an answer is right. It uses the points alone, and none of Stipple's query code.

use anyhow::{Context, Result, ensure};
use hashbrown::{HashMap, HashSet};
use stipple_document::{Doc, Value};

use crate::case::{Case, DISTANCE_FIELD};
use crate::cloud::Point;
use crate::data::{Dataset, Moment};
use crate::fields::{Field, row_of};
use crate::line::{Engine, GroupKey, Output, Summary};
use crate::wire::number;

/// Servers add up and take roots in their own ways, so computed numbers may differ by this share.
const TOLERANCE: f64 = 1e-9;

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// What needs no pass over the cloud: each document is as it was loaded, matches, comes once and is in order.
    Glance,
    /// Also that none is missing, and every count and group.
    BruteForce,
}

pub fn check(case: &Case, dataset: &Dataset, answer: &[Doc], depth: Depth) -> Result<()> {
    let matching = dataset.points(case.collection).filter(|point| case.matches(point));
    match case.output {
        Output::Count | Output::Groups(..) if depth == Depth::Glance => Ok(()),
        Output::Count => {
            let found = answer.iter().map(|&document| number(document, "count")).sum::<Result<f64>>()?;
            let expected = matching.count();
            ensure!(answer.len() <= 1 && found == expected as f64, "it counted {found}, not {expected}");
            Ok(())
        }
        Output::Groups(keys, summary, engine) => check_groups(case.key(keys), summary, engine, matching, answer),
        _ => {
            let found = check_documents(case, dataset, answer)?;
            if depth == Depth::Glance { Ok(()) } else { check_complete(case, dataset, matching, &found) }
        }
    }
}

impl Case {
    #[inline]
    fn matches(&self, point: &Point) -> bool {
        self.conditions.iter().all(|condition| condition.holds(point))
    }

    /// Documents come in rising order of this.
    #[inline]
    fn rank(&self, point: &Point) -> f64 {
        match self.output {
            Output::Lowest(field, _) => field.value(point).expect("the field is not optional"),
            Output::Highest(field, _) => -field.value(point).expect("the field is not optional"),
            Output::Nearest(_) | Output::NearestFromAfar(_) => {
                let [east, north] = [0, 1].map(|axis| point.location[axis] - self.origin[axis]);
                (east * east + north * north).sqrt()
            }
            _ => 0.0,
        }
    }

    fn limit(&self) -> usize {
        match self.output {
            Output::Lowest(_, limit) | Output::Highest(_, limit) => limit,
            Output::Nearest(limit) | Output::NearestFromAfar(limit) => limit,
            _ => usize::MAX,
        }
    }

    fn has_distances(&self) -> bool {
        matches!(self.output, Output::Nearest(_) | Output::NearestFromAfar(_))
    }

    /// Anything that ranks below this comes before `rank` beyond doubt.
    fn clearly_below(&self, rank: f64) -> f64 {
        if self.has_distances() { rank * (1.0 - TOLERANCE) } else { rank }
    }
}

fn is_close(found: f64, expected: f64) -> bool {
    (found - expected).abs() <= TOLERANCE * expected.abs() + f64::EPSILON
}

fn may_move(dataset: &Dataset, point: &Point) -> bool {
    dataset.data.moment == Moment::DuringMoves && dataset.is_mover(point)
}

/// Returns the points, each where the answer has it.
fn check_documents(case: &Case, dataset: &Dataset, answer: &[Doc]) -> Result<Vec<Point>> {
    ensure!(answer.len() <= case.limit(), "it returned {} documents, past its limit", answer.len());
    let (mut found, mut seen, mut loaded) = (Vec::<Point>::new(), HashSet::new(), Vec::new());
    for &document in answer {
        let row = document.id().and_then(row_of).filter(|row| dataset.rows(case.collection).contains(row));
        let row = row.with_context(|| format!("{document} was never loaded"))?;
        let home = dataset.cloud.row(row);
        let away = may_move(dataset, &home).then(|| Point { location: dataset.destination(row), ..home });
        let point = [home].into_iter().chain(away).find(|point| {
            loaded.clear();
            dataset.data.layout.append(row, point, &mut loaded);
            let added_bytes = if case.has_distances() { DISTANCE_FIELD.len() + 2 + size_of::<f64>() } else { 0 };
            document.body().strip_prefix(Doc::trusted(&loaded).body()).is_some_and(|rest| rest.len() == added_bytes)
        });
        let point = point.with_context(|| format!("{document} is not as it was loaded"))?;
        ensure!(seen.insert(row), "{document} came twice");
        ensure!(case.matches(&point), "{document} does not match");
        let rank = case.rank(&point);
        if case.has_distances() {
            ensure!(is_close(number(document, DISTANCE_FIELD)?, rank), "{document} is at the distance {rank}");
        }
        let follows = found.last().is_none_or(|last| rank >= case.clearly_below(case.rank(last)));
        ensure!(follows, "{document} is out of order");
        found.push(point);
    }
    Ok(found)
}

/// An answer that reached its limit owes every match that ranks before its last, and any other owes them all. Ties at
/// the limit may go either way, and a moving point may be on its way.
fn check_complete(
    case: &Case,
    dataset: &Dataset,
    matching: impl Iterator<Item = Point>,
    found: &[Point],
) -> Result<()> {
    let last = found.last().filter(|_| found.len() == case.limit());
    let bound = last.map_or(f64::INFINITY, |last| case.clearly_below(case.rank(last)));
    let is_owed = |point: &Point| case.rank(point) < bound && !may_move(dataset, point);
    let (owed, given) = (matching.filter(is_owed).count(), found.iter().copied().filter(is_owed).count());
    ensure!(given == owed, "{} of its documents are missing", owed - given);
    Ok(())
}

impl GroupKey {
    #[inline]
    fn of(self, point: &Point) -> Option<f64> {
        match self {
            GroupKey::Value(field) => field.value(point),
            GroupKey::Cell(field, width) => Some((field.value(point)? / width).floor()),
            GroupKey::MiddleColour(width) => {
                let mut colour = point.colour;
                colour.sort_unstable();
                Some((colour[1] / width).into())
            }
        }
    }

    fn decode(self, id: Value) -> Option<f64> {
        match self {
            GroupKey::Value(field) => field.decode(id),
            GroupKey::Cell(..) => id.to_f64(),
            GroupKey::MiddleColour(_) => id.as_str()?.strip_prefix("band ")?.parse().ok(),
        }
    }
}

fn check_groups(
    key: GroupKey,
    summary: Summary,
    engine: Engine,
    matching: impl Iterator<Item = Point>,
    answer: &[Doc],
) -> Result<()> {
    // Adding zero makes the two zeros one key.
    let bits = |key: f64| (key + 0.0).to_bits();
    let mut groups: HashMap<Option<u64>, (f64, usize)> = HashMap::new();
    for point in matching {
        let (total, count) = groups.entry(key.of(&point).map(bits)).or_default();
        let value = |field: Field| field.value(&point).expect("the field is not optional");
        *total = match summary {
            Summary::Count => *total + 1.0,
            Summary::Mean(field) => *total + value(field),
            Summary::Max(field) if *count == 0 => value(field),
            Summary::Max(field) => total.max(value(field)),
        };
        *count += 1;
    }
    let result = |(total, count): (f64, usize)| match summary {
        Summary::Mean(_) => total / count as f64,
        _ => total,
    };
    let owed = if let Engine::PipelineTop(limit) = engine { limit.min(groups.len()) } else { groups.len() };
    ensure!(answer.len() == owed, "it has {} groups, not {owed}", answer.len());
    let mut lowest = f64::INFINITY;
    for &document in answer {
        let id = match document.id() {
            Some(Value::NULL) => Some(None),
            id => id.and_then(|id| key.decode(id)).map(|key| Some(bits(key))),
        };
        let group = id.and_then(|id| groups.remove(&id));
        let expected = result(group.with_context(|| format!("{document} is no group, or came twice"))?);
        let found = number(document, "value")?;
        ensure!(is_close(found, expected), "{document} should have the value {expected}");
        ensure!(found <= lowest || !matches!(engine, Engine::PipelineTop(_)), "{document} is out of order");
        lowest = found;
    }
    let outranks = |value: f64| value > lowest && !is_close(value, lowest);
    ensure!(!groups.into_values().map(result).any(outranks), "a group with a higher value is missing");
    Ok(())
}

#[cfg(test)]
mod tests {
    use bson::rawdoc;
    use clap::Parser;
    use stipple_document::{DocBuf, Writer};

    use super::*;
    use crate::cloud::{Cloud, Source, Tile};
    use crate::data::Data;
    use crate::options::Options;

    const POINTS: usize = 200;

    /// Turns the right answer into a wrong one.
    type Spoiler = fn(&mut Vec<DocBuf>);

    fn assert_caught(case: &Case, right: impl Fn(&Dataset) -> Vec<DocBuf>, spoilers: &[(&str, Spoiler)]) {
        let tile = Tile::read(Source::Airborne, &Options::parse_from(["race", "--list"]), POINTS).unwrap();
        let dataset = Dataset {
            data: Data::SCAN,
            cloud: Cloud::new(&tile, POINTS, false),
            database: "",
            concern: crate::concern::Concern::Majority,
        };
        let verdict = |answer: &[DocBuf]| {
            check(case, &dataset, &answer.iter().map(DocBuf::as_doc).collect::<Vec<_>>(), Depth::BruteForce)
        };
        verdict(&right(&dataset)).unwrap();
        for (cause, spoil) in spoilers {
            let mut answer = right(&dataset);
            spoil(&mut answer);
            let error = verdict(&answer).expect_err(cause).to_string();
            assert!(error.contains(cause), "{error} is not about {cause:?}");
        }
    }

    #[test]
    fn each_way_of_getting_the_nearest_wrong_is_caught() {
        let case = Case::new(Vec::new(), Output::Nearest(POINTS));
        let right = |dataset: &Dataset| {
            let mut points: Vec<Point> = dataset.points(0).collect();
            points.sort_by(|left, right| case.rank(left).total_cmp(&case.rank(right)));
            let document = |point: &Point| {
                let (mut loaded, mut writer) = (Vec::new(), Writer::new());
                dataset.data.layout.append(point.pulse, point, &mut loaded);
                writer.elements(Doc::trusted(&loaded).body()).put(DISTANCE_FIELD, case.rank(point));
                writer.finish()
            };
            points.iter().map(document).collect()
        };
        fn flip(document: &mut DocBuf, bytes_from_end: usize) {
            let mut bytes = document.as_bytes().to_vec();
            *bytes.iter_mut().nth_back(bytes_from_end).unwrap() ^= 1;
            *document = DocBuf::trusted(bytes);
        }
        let spoilers: [(&str, Spoiler); 6] = [
            ("missing", |answer| drop(answer.remove(1))),
            ("twice", |answer| answer[1] = answer[0].clone()),
            ("out of order", |answer| answer.swap(0, POINTS - 1)),
            ("past its limit", |answer| answer.push(answer[0].clone())),
            ("at the distance", |answer| flip(&mut answer[0], 2)),
            ("not as it was loaded", |answer| flip(&mut answer[0], 25)),
        ];
        assert_caught(&case, right, &spoilers);
    }

    #[test]
    fn each_way_of_getting_groups_wrong_is_caught() {
        let output = Output::Groups(&[GroupKey::Value(Field::Beam)], Summary::Count, Engine::Pipeline);
        let right = |dataset: &Dataset| {
            let count = |beam| dataset.points(0).filter(|point| Field::Beam.value(point) == Some(beam)).count() as i32;
            let groups = (0..64).map(|beam| (beam, count(beam.into()))).filter(|&(_, count)| count > 0);
            groups.map(|(beam, count)| rawdoc! {"_id": beam, "value": count}.into()).collect()
        };
        let spoilers: [(&str, Spoiler); 3] = [
            ("groups, not", |answer| drop(answer.pop())),
            ("twice", |answer| answer[1] = answer[0].clone()),
            ("should have the value", |answer| {
                let beam = number(answer[0].as_doc(), "_id").unwrap();
                answer[0] = rawdoc! {"_id": beam, "value": 0}.into();
            }),
        ];
        assert_caught(&Case::new(Vec::new(), output), right, &spoilers);
    }
}
