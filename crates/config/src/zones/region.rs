//! The keys of a box or a polygon under a spatial key: those of the squares that it touches.

use stipple_document::{Doc, KeyRange, Result, Value, bail, location, spatial_key};
use stipple_geo::{Grid, Overlap, Point, Rect, Region};

/// Squares are quartered until more than this many lie across the edge. Each can add a run to every router's map.
const EDGE_SQUARES_MIN: usize = 256;
const VERTICES_MAX: usize = 10_000;

/// Ascending, and no two meet.
pub fn cover(shape: Doc, grid: &Grid) -> Result<Vec<KeyRange>> {
    let region = parse(shape, grid)?;
    // A square is its first geohash, and how many of the low bits vary within it.
    let last = |first: u64, bits: u32| first | ((1u128 << bits) - 1) as u64;
    let cell = (grid.max() - grid.min()) / 2f64.powi(32);
    let (mut squares, mut edge, mut bits) = (Vec::new(), vec![0], u64::BITS);
    while edge.len() <= EDGE_SQUARES_MIN && bits > 0 {
        bits -= 2;
        for first in std::mem::take(&mut edge).into_iter().flat_map(|whole| [0, 1, 2, 3].map(|at| whole | at << bits)) {
            let square = Rect { min: grid.middle(first), max: grid.middle(last(first, bits)) };
            match region.overlap(&square.grown(cell)) {
                Overlap::Outside => {}
                Overlap::Partial => edge.push(first),
                Overlap::Inside => squares.push((first, last(first, bits))),
            }
        }
    }
    squares.extend(edge.into_iter().map(|first| (first, last(first, bits))));
    squares.sort_unstable();
    let stretches = squares.chunk_by(|one, next| one.1 + 1 == next.0);
    Ok(stretches.map(|stretch| spatial_key::range(stretch[0].0..=stretch[stretch.len() - 1].1)).collect())
}

fn parse(shape: Doc, grid: &Grid) -> Result<Region> {
    let vertex = |given: Value| match location::pair(given).filter(|point| grid.contains(*point)) {
        Some(point) => Ok(point),
        None => bail!(BadValue, "a region's corner is a pair of numbers within the 2d index's bounds, not {given}"),
    };
    let fields: Vec<_> = shape.fields().take(2).map(|(name, value)| (name, value.as_array())).collect();
    let [(name @ ("$box" | "$polygon"), Some(given))] = fields[..] else {
        bail!(BadValue, "a region is {{$box: [corner, corner]}} or {{$polygon: [corner, ...]}}")
    };
    let corners = given.values().take(VERTICES_MAX + 1).map(vertex).collect::<Result<Vec<Point>>>()?;
    match (name, corners.len()) {
        ("$box", 2) => Ok(Region::Box(Rect::around(corners))),
        ("$polygon", 3..=VERTICES_MAX) => Ok(Region::Polygon(corners)),
        _ => bail!(BadValue, "a $box has 2 corners, and a $polygon has 3 to {VERTICES_MAX}"),
    }
}

#[cfg(test)]
mod tests {
    use bson::rawdoc;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, ..crate::tests::seeded() })]

        #[test]
        fn a_cover_holds_all_of_its_region_and_little_more(
            corners in prop::collection::vec((-1.0..1.0f64, -1.0..1.0f64), 2..7),
            scale in prop::sample::select(vec![1e-3, 1.0, 180.0]),
            probes in prop::collection::vec((-1.0..1.0f64, -1.0..1.0f64), 300),
        ) {
            let (grid, place) = (Grid::new(-180.0, 180.0).unwrap(), |(x, y)| Point { x: x * scale, y: y * scale });
            let pairs = corners.iter().map(|corner| place(*corner)).map(|point| bson::bson!([point.x, point.y]));
            let shape = bson::doc! { if corners.len() == 2 { "$box" } else { "$polygon" }: Vec::from_iter(pairs) };
            let shape = bson::RawDocumentBuf::try_from(&shape).unwrap();
            let (region, ranges) = (parse((&shape).into(), &grid).unwrap(), cover((&shape).into(), &grid).unwrap());
            prop_assert!(ranges.len() < 4 * EDGE_SQUARES_MIN && ranges.is_sorted_by(|one, next| one.end < next.start));
            for point in probes.into_iter().chain(corners).map(place) {
                let key = spatial_key::start_at(&grid, Some(point));
                match ranges.iter().any(|range| range.contains(&key)) {
                    true => prop_assert_ne!(region.overlap(&Rect::at(point).grown(scale / 10.0)), Overlap::Outside),
                    false => prop_assert!(!region.contains(point)),
                }
            }
        }
    }

    #[test]
    fn the_whole_grid_is_one_range_and_a_bad_shape_is_refused() {
        let covered = |shape: bson::RawDocumentBuf| cover((&shape).into(), &Grid::new(0.0, 1.0).unwrap());
        assert_eq!(covered(rawdoc! { "$box": [[0, 0], [1, 1]] }), Ok(vec![spatial_key::range(0..=u64::MAX)]));
        for shape in [
            rawdoc! { "$box": [[0, 0], [1, 2]] },
            rawdoc! { "$box": [[0, 0], [1, f64::NAN]] },
            rawdoc! { "$polygon": [[0, 0], [1, 1]] },
            rawdoc! { "$center": [[0, 0], 1] },
            rawdoc! {},
        ] {
            assert!(covered(shape.clone()).is_err(), "{shape:?}");
        }
    }
}
