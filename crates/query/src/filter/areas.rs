//! Targeting under a spatial key: from regions, locations and bounds on the coordinates to ranges of geohashes.

use stipple_document::{Coordinates, GeoIndex, KeyRange, ShardKey, location, spatial_key};
use stipple_geo::{Grid, Overlap, Rect, Region};

use super::ranges::{IsUndivided, intersection, union};
use super::{Filter, Test};

impl Filter {
    /// The ranges that the conjuncts allow, but for `$or`.
    pub(super) fn ranges_by_area(&self, key: &ShardKey, index: &GeoIndex, is_undivided: IsUndivided) -> Vec<KeyRange> {
        let by_location = self.conjuncts().iter().filter_map(|conjunct| match conjunct {
            Filter::Field(path, _) if *path != index.path => None,
            Filter::Field(_, Test::Within(region)) => Some(region_ranges(&index.grid, region, is_undivided)),
            Filter::Field(_, test) => {
                let geohashes =
                    test.listed()?.into_iter().map(|value| Some(index.grid.geohash(location::pair(value)?)));
                geohashes.map(|geohash| geohash.map(|it| spatial_key::range(it..=it))).collect::<Option<_>>().map(union)
            }
            _ => None,
        });
        let by_position = key.coordinates().and_then(|coordinates| {
            let positions = self.rectangle(&coordinates.fields[0], &coordinates.fields[1])?;
            Some(position_ranges(&index.grid, coordinates, positions, is_undivided))
        });
        let common = by_location.chain(by_position).reduce(|left, right| intersection(&left, &right));
        common.unwrap_or_else(|| vec![KeyRange::all()])
    }
}

/// Sorted, disjoint ranges that hold the key of every document in the region.
pub(crate) fn region_ranges(grid: &Grid, region: &Region, is_undivided: IsUndivided) -> Vec<KeyRange> {
    let geohashes = grid.cover(|geohashes, square| {
        // The grid may reach past the poles, where no point has a distance.
        let square =
            if region.is_spherical() { square.intersection(&Rect::GLOBE).unwrap_or(Rect::EMPTY) } else { *square };
        match region.overlap(&square) {
            Overlap::Partial if is_undivided(&spatial_key::range(geohashes)) => Overlap::Inside,
            overlap => overlap,
        }
    });
    union(geohashes.into_iter().map(spatial_key::range).collect())
}

/// The same for every document whose coordinates lie in `positions`.
pub(crate) fn position_ranges(
    grid: &Grid,
    coordinates: &Coordinates,
    positions: Rect,
    is_undivided: IsUndivided,
) -> Vec<KeyRange> {
    if positions.is_empty() {
        return Vec::new();
    }
    match coordinates.locations(positions) {
        Some(locations) => region_ranges(grid, &Region::Box(locations), is_undivided),
        None => vec![KeyRange::all()],
    }
}
