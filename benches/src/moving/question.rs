//! The queries of the moving suite, and whether an answer is right. The check uses none of Stipple's geometry.

use std::f64::consts::TAU;

use anyhow::{Context, Result, ensure};
use bson::{Document, doc};
use fastrand::Rng;
use hashbrown::HashSet;
use stipple_document::Doc;

use super::fleet::{AVAILABLE, COLLECTION, Fleet, KINDS, fix_of};
use crate::case::{BATCH_SIZE, DISTANCE_FIELD};
use crate::check::Depth;
use crate::fields::row_of;
use crate::wire::{message, number};

const NEIGHBOURS: usize = 10;
const CORNERS: usize = 12;
const EARTH_METRES: f64 = 6_378_100.0;
/// Servers round distances in their own ways.
const ROUNDING_METRES: f64 = 1e-4;
/// To MongoDB a point is a square of about a centimetre, so one this close to an edge may count as on either side.
const EDGE_METRES: f64 = 0.02;

type Vector = [f64; 3];

#[derive(Clone, Copy)]
pub enum Ask {
    /// `$geoNear` and `$limit`.
    Nearest,
    /// The same, among the available vehicles of one kind, which are an eighth of all.
    NearestAvailable,
    /// That search as a `find` with `$near`.
    FindAvailable,
    /// A polygon that typically holds this many.
    Fetch(usize),
    Count(usize),
}

pub struct Question {
    ask: Ask,
    centre: [f64; 2],
    kind: Option<&'static str>,
    /// Those of a convex polygon, anticlockwise.
    corners: Vec<[f64; 2]>,
}

/// What a server may hold while it answers.
pub struct Versions<'a> {
    /// By row, the last fix that was acknowledged before the question was sent.
    pub settled: &'a [u32],
    /// The later moves that were sent before the answer came, as rows and fixes.
    pub doubtful: Vec<(usize, u32)>,
}

impl Question {
    pub fn new(ask: Ask, fleet: &Fleet, random: &mut Rng) -> Self {
        let row = random.usize(..fleet.count());
        let (centre, mut kind, mut corners) = (fleet.place(row, u32::MAX - random.u32(..1000)), None, Vec::new());
        match ask {
            Ask::Nearest => {}
            Ask::NearestAvailable | Ask::FindAvailable => kind = random.choice(KINDS),
            Ask::Fetch(vehicles) | Ask::Count(vehicles) => corners.extend((0..CORNERS).map(|corner| {
                let (north, east) = ((corner as f64 + random.f64() / 2.0) * TAU / CORNERS as f64).sin_cos();
                let radius = fleet.radius_degrees(row, vehicles).min(1.0);
                [centre[0] + east * radius, centre[1] + north * radius]
            })),
        }
        Self { ask, centre, kind, corners }
    }

    pub fn message(&self, fleet: &Fleet) -> Vec<u8> {
        let point = doc! {"type": "Point", "coordinates": self.centre.to_vec()};
        let mut filter = self.kind.map_or_else(Document::new, |kind| doc! {"status": AVAILABLE, "kind": kind});
        let ring: Vec<_> = self.corners.iter().chain(self.corners.first()).map(|corner| corner.to_vec()).collect();
        let within = doc! {"location": {"$geoWithin": {"$geometry": {"type": "Polygon", "coordinates": [ring]}}}};
        let aggregate = |stages: [Document; 2]| doc! {"aggregate": COLLECTION, "pipeline": &stages[..], "cursor": {}};
        let command = match self.ask {
            Ask::Nearest | Ask::NearestAvailable => {
                let near = doc! {"near": point, "distanceField": DISTANCE_FIELD, "spherical": true, "query": filter};
                aggregate([doc! {"$geoNear": near}, doc! {"$limit": NEIGHBOURS as i32}])
            }
            Ask::FindAvailable => {
                filter.insert("location", doc! {"$near": {"$geometry": point}});
                doc! {"find": COLLECTION, "filter": filter, "limit": NEIGHBOURS as i32}
            }
            Ask::Fetch(_) => doc! {"find": COLLECTION, "filter": within, "batchSize": BATCH_SIZE},
            Ask::Count(_) => aggregate([doc! {"$match": within}, doc! {"$count": "count"}]),
        };
        message(fleet.database, command)
    }

    pub fn check(&self, fleet: &Fleet, versions: &Versions, answer: &[Doc], depth: Depth) -> Result<()> {
        let ruler = Ruler::new(self);
        let found = if let Ask::Count(_) = self.ask { None } else { Some(self.rank(fleet, versions, &ruler, answer)?) };
        if depth == Depth::Glance {
            return Ok(());
        }
        let bound = match (&found, self.corners.is_empty()) {
            (Some(found), true) => found.get(NEIGHBOURS - 1).map_or(f64::INFINITY, |&(_, metres)| metres),
            _ => 0.0,
        };
        // No vehicle is nearer than its latitude allows, which spares most of them the trigonometry.
        let reach = self.corners.iter().map(|&corner| ruler.distance(corner)).fold(bound, f64::max) + 1.0;
        let doubt = if self.corners.is_empty() { ROUNDING_METRES } else { EDGE_METRES };
        let moving: HashSet<usize> = versions.doubtful.iter().map(|&(row, _)| row).collect();
        let (mut owed, mut doubtful) = (Vec::new(), moving.len());
        for (row, &fix) in versions.settled.iter().enumerate() {
            let place = fleet.place(row, fix);
            let is_in_reach = (place[1] - self.centre[1]).abs().to_radians() * EARTH_METRES <= reach;
            if is_in_reach && self.takes(fleet, row) && !moving.contains(&row) {
                let beyond = ruler.rank(place) - bound;
                owed.extend((beyond < -doubt).then_some(row));
                doubtful += usize::from(beyond.abs() <= doubt);
            }
        }
        match found {
            Some(found) => {
                let given: HashSet<usize> = found.iter().map(|&(row, _)| row).collect();
                let missing = owed.iter().filter(|row| !given.contains(*row)).count();
                ensure!(missing == 0, "{missing} of its documents are missing");
            }
            None => {
                let count = answer.iter().map(|&document| number(document, "count")).sum::<Result<f64>>()? as usize;
                ensure!(
                    (owed.len()..=owed.len() + doubtful).contains(&count),
                    "it counted {count}, not {}",
                    owed.len()
                );
            }
        }
        Ok(())
    }

    fn takes(&self, fleet: &Fleet, row: usize) -> bool {
        self.kind.is_none_or(|kind| (fleet.vehicle(row).kind, fleet.vehicle(row).status) == (kind, AVAILABLE))
    }

    /// Checks each document by itself, and gives its row and its rank.
    fn rank(&self, fleet: &Fleet, versions: &Versions, ruler: &Ruler, answer: &[Doc]) -> Result<Vec<(usize, f64)>> {
        let (is_nearest, has_distances) =
            (self.corners.is_empty(), matches!(self.ask, Ask::Nearest | Ask::NearestAvailable));
        ensure!(!is_nearest || answer.len() <= NEIGHBOURS, "it returned {} documents, past its limit", answer.len());
        let (mut found, mut seen, mut written) = (Vec::<(usize, f64)>::new(), HashSet::new(), Vec::new());
        for &document in answer {
            let version = document.id().and_then(row_of).filter(|&row| row < fleet.count()).zip(fix_of(document));
            let (row, fix) = version.with_context(|| format!("{document} was never loaded"))?;
            let is_current = versions.settled[row] == fix || versions.doubtful.contains(&(row, fix));
            ensure!(is_current, "{document} is not the vehicle's latest fix");
            written.clear();
            fleet.append(row, fix, &mut written);
            let added = document.body().strip_prefix(Doc::trusted(&written).body()).map(<[u8]>::len);
            let added_bytes = if has_distances { DISTANCE_FIELD.len() + 2 + size_of::<f64>() } else { 0 };
            ensure!(added == Some(added_bytes), "{document} is not as it was written");
            ensure!(seen.insert(row), "{document} came twice");
            let rank = ruler.rank(fleet.place(row, fix));
            ensure!(self.takes(fleet, row) && (is_nearest || rank <= EDGE_METRES), "{document} does not match");
            if has_distances {
                let error = number(document, DISTANCE_FIELD)? - rank;
                ensure!(error.abs() <= ROUNDING_METRES, "{document} is at the distance {rank}");
            }
            let follows = found.last().is_none_or(|&(_, last)| rank >= last - ROUNDING_METRES);
            ensure!(follows || !is_nearest, "{document} is out of order");
            found.push((row, rank));
        }
        Ok(found)
    }
}

/// Measures places in metres.
struct Ruler {
    centre: Vector,
    /// For each side of the polygon, the pole of its great circle that lies outside.
    poles: Vec<Vector>,
}

impl Ruler {
    fn new(question: &Question) -> Self {
        let corners: Vec<Vector> = question.corners.iter().map(|&corner| unit_vector(corner)).collect();
        let pole = |(&from, &to): (&Vector, &Vector)| {
            // Taking the difference first keeps the digits that close corners would cancel.
            let normal = cross(std::array::from_fn(|axis| to[axis] - from[axis]), from);
            normal.map(|part| part / dot(normal, normal).sqrt())
        };
        let poles = corners.iter().zip(corners.iter().cycle().skip(1)).map(pole).collect();
        Self { centre: unit_vector(question.centre), poles }
    }

    fn distance(&self, place: [f64; 2]) -> f64 {
        let (to, normal) = (unit_vector(place), cross(self.centre, unit_vector(place)));
        dot(normal, normal).sqrt().atan2(dot(self.centre, to)) * EARTH_METRES
    }

    /// How far a place is outside the polygon, or from the centre if there is none.
    fn rank(&self, place: [f64; 2]) -> f64 {
        let to = unit_vector(place);
        let outside = self.poles.iter().map(|&pole| dot(pole, to) * EARTH_METRES).reduce(f64::max);
        outside.unwrap_or_else(|| self.distance(place))
    }
}

fn unit_vector(place: [f64; 2]) -> Vector {
    let [(east_sine, east_cosine), (north_sine, north_cosine)] = place.map(|degrees| degrees.to_radians().sin_cos());
    [north_cosine * east_cosine, north_cosine * east_sine, north_sine]
}

fn dot(left: Vector, right: Vector) -> f64 {
    (0..3).map(|axis| left[axis] * right[axis]).sum()
}

fn cross([a, b, c]: Vector, [x, y, z]: Vector) -> Vector {
    [b * z - c * y, c * x - a * z, a * y - b * x]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stale_or_missing_vehicle_is_caught_unless_it_was_moving() {
        let fleet = Fleet::new("", crate::concern::Concern::Majority, 2000, 1);
        for ask in [Ask::FindAvailable, Ask::Fetch(100)] {
            let question = Question::new(ask, &fleet, &mut Rng::with_seed(1));
            let rank = |row: usize| Ruler::new(&question).rank(fleet.place(row, 5));
            let mut rows: Vec<usize> = (0..fleet.count()).filter(|&row| question.takes(&fleet, row)).collect();
            rows.sort_by(|&left, &right| rank(left).total_cmp(&rank(right)));
            rows.truncate(rows.iter().filter(|&&row| rank(row) < 0.0).count().max(NEIGHBOURS));
            let verdict = |rows: &[usize], settled: u32, doubtful: Vec<(usize, u32)>| {
                let mut bytes = Vec::new();
                rows.iter().for_each(|&row| fleet.append(row, 5, &mut bytes));
                let answer: Vec<Doc> = stipple_document::Docs::trusted(&bytes).collect();
                let versions = Versions { settled: &vec![settled; fleet.count()], doubtful };
                question.check(&fleet, &versions, &answer, Depth::BruteForce).map_err(|error| error.to_string())
            };
            assert_eq!(verdict(&rows, 5, Vec::new()), Ok(()));
            assert!(verdict(&rows, 6, Vec::new()).unwrap_err().contains("latest fix"));
            assert!(verdict(&rows[1..], 5, Vec::new()).unwrap_err().contains("missing"));
            assert_eq!(verdict(&rows[1..], 5, vec![(rows[0], 6)]).is_ok(), matches!(ask, Ask::Fetch(_)));
        }
    }
}
