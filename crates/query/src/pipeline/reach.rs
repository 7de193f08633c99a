//! Targeting a nearest search under a spatial key.
//!
//! A search for so many documents first asks the shards that own its centres. Where one of them has found enough, the
//! distance of its last bounds the rest of the search. The bound is inclusive, since a tie is broken by `_id`.

use stipple_document::{Coordinates, Docs, Key, KeyRange, ShardKey, spatial_key};
use stipple_geo::{Grid, Origin, Point, Rect, Region};

use super::stage::{Stage, wanted};
use super::{Nearby, Plan, Query, held_key};
use crate::Near;
use crate::filter::areas::{position_ranges, region_ranges};
use crate::filter::ranges::{IsUndivided, union};

/// A search for more documents than this asks all its shards at once.
const DOCUMENTS_MAX: usize = 1 << 15;
/// More centres than this are taken in groups, so that routing stays cheaper than searching.
const BOXES_MAX: usize = 64;

/// How far from its centres a nearest search may still find something.
pub struct Reach<'a> {
    grid: &'a Grid,
    centers: Centers<'a>,
    /// For each centre.
    distances: Vec<f64>,
    /// How many documents a shard gives for each centre, if that is bounded.
    count: Option<usize>,
}

enum Centers<'a> {
    Location(&'a Near),
    /// A height only adds to a distance, so it is left out.
    Positions(&'a Coordinates, &'a [[f64; 3]]),
}

impl Query {
    /// `None` unless this is a nearest search in the space of the key.
    pub fn reach<'a>(&'a self, key: &'a ShardKey) -> Option<Reach<'a>> {
        let (index, plan) = (key.spatial()?, &*self.0);
        let grid = &index.grid;
        if let Some(search) = &plan.search {
            // A search that names no field takes the only `2d` index, which is the key's.
            if search.near.path.as_ref().is_some_and(|path| *path != index.path) {
                return None;
            }
            let (centers, distances) = (Centers::Location(&search.near), vec![search.near.distance_max]);
            return Some(Reach { grid, centers, distances, count: plan.count_by_distance() });
        }
        let (nearby, coordinates) = (plan.nearby.as_deref()?, key.coordinates()?);
        let count = if nearby.points.len() == 1 { plan.count_by_distance() } else { nearby.count };
        let (centers, distances) =
            (Centers::Positions(coordinates, &nearby.points), vec![nearby.radius; nearby.points.len()]);
        nearby.fields.starts_with(&coordinates.fields).then_some(Reach { grid, centers, distances, count })
    }
}

impl Plan {
    /// The most documents in a shard's partial results, if they come in the order of the search.
    fn count_by_distance(&self) -> Option<usize> {
        let stages = &self.stages[..self.split];
        let is_window = |stage: &Stage| matches!(stage, Stage::Skip(_) | Stage::Limit(_));
        let keeps_order = |stage: &Stage| is_window(stage) || matches!(stage, Stage::Match(_) | Stage::Project(_));
        wanted(&stages[stages.iter().position(is_window)?..]).filter(|_| stages.iter().all(keeps_order))
    }
}

impl Reach<'_> {
    /// The keys whose owners are worth asking before the others.
    pub fn first_keys(&self) -> Vec<Key> {
        let key_at = |location| spatial_key::start_at(self.grid, Some(location));
        match self.centers {
            _ if self.count.is_none_or(|count| count.saturating_mul(self.distances.len()) > DOCUMENTS_MAX) => {
                Vec::new()
            }
            Centers::Location(near) => vec![key_at(near.center)],
            Centers::Positions(coordinates, points) => {
                points.iter().filter_map(|&[x, y, _]| coordinates.locate(Point { x, y })).map(key_at).collect()
            }
        }
    }

    /// Takes in the first partial batch of one shard.
    pub fn narrow(&mut self, batch: &[u8]) {
        let (mut current, mut found) = (0, 0);
        for key in Docs::trusted(batch).step_by(2).map(held_key) {
            let (center, distance) = center_and_distance(key, self.distances.len());
            (current, found) = (center, if center == current { found + 1 } else { 1 });
            if Some(found) == self.count {
                self.distances[center] = self.distances[center].min(distance);
            }
        }
    }

    /// Sorted, disjoint ranges that hold the key of every document within reach.
    pub fn key_ranges(&self, is_undivided: IsUndivided) -> Vec<KeyRange> {
        match self.centers {
            _ if self.distances.iter().any(|&distance| distance >= f64::MAX) => vec![KeyRange::all()],
            Centers::Location(near) => {
                let circle =
                    Region::Reaching { center: Origin::new(near.center, near.metric), radius: self.distances[0] };
                region_ranges(self.grid, &circle, is_undivided)
            }
            Centers::Positions(coordinates, points) => {
                // The margin allows for rounding, and for a square that is too small for a double.
                let around = |(&[x, y, _], distance): (&[f64; 3], &f64)| {
                    Rect::at(Point { x, y }).grown(distance * (1.0 + 1e-12) + 1e-150)
                };
                let boxes: Vec<Rect> = points.iter().zip(&self.distances).map(around).collect();
                let groups = boxes.chunks(boxes.len().div_ceil(BOXES_MAX).max(1));
                let groups = groups.map(|group| group.iter().copied().fold(Rect::EMPTY, Rect::union));
                union(groups.flat_map(|group| position_ranges(self.grid, coordinates, group, is_undivided)).collect())
            }
        }
    }
}

/// Reads a sort key of a search, which starts with its centre's number if there are several.
fn center_and_distance(key: &[u8], center_count: usize) -> (usize, f64) {
    let (center, rest) = if center_count > 1 { (Nearby::point_of(key), &key[size_of::<u32>()..]) } else { (0, key) };
    (center as usize, Key::leading_double(rest))
}
