//! Bounds and overlaps against the points that they speak for.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use stipple_geo::{Grid, Metric, Origin, Overlap, Point, Rect, Region};

/// Half of the points lie on a coarse lattice, so that they often fall on edges, poles and the antimeridian.
fn point() -> impl Strategy<Value = Point> {
    prop_oneof![
        (-180.0..=180.0, -90.0..=90.0).prop_map(|(x, y)| Point { x, y }),
        (-4..=4, -2..=2).prop_map(|(x, y)| Point { x: f64::from(x * 45), y: f64::from(y * 45) }),
    ]
}

/// A point, and two at any scale of distance from it.
fn neighbours() -> impl Strategy<Value = [Point; 3]> {
    (point(), point(), point(), prop_oneof![Just(1.0), Just(0.04), Just(1e-3), Just(1e-7)]).prop_map(
        |(from, one, other, share)| {
            let toward = |to: Point| Point {
                x: (from.x + (to.x - from.x) * share).clamp(-180.0, 180.0),
                y: (from.y + (to.y - from.y) * share).clamp(-90.0, 90.0),
            };
            [from, toward(one), toward(other)]
        },
    )
}

fn metric() -> impl Strategy<Value = Metric> {
    prop_oneof![Just(Metric::Flat), Just(Metric::Spherical)]
}

fn rect() -> impl Strategy<Value = Rect> {
    (point(), point(), 0..3).prop_map(|(from, to, shrink)| {
        let between = |from: f64, to: f64| from + (to - from) / f64::from(1 << (3 * shrink));
        Rect::around([from, Point { x: between(from.x, to.x), y: between(from.y, to.y) }])
    })
}

fn region() -> impl Strategy<Value = Region> {
    prop_oneof![
        rect().prop_map(Region::Box),
        (point(), point(), metric()).prop_map(|(center, rim, metric)| Region::Circle {
            center: Origin::new(center, metric),
            radius: metric.distance(center, rim),
        }),
        (point(), point(), metric()).prop_map(|(center, rim, metric)| Region::Reaching {
            center: Origin::new(center, metric),
            radius: metric.distance(center, rim),
        }),
        proptest::collection::vec(point(), 3..7).prop_map(Region::Polygon),
    ]
}

fn lattice(rect: Rect) -> impl Iterator<Item = Point> {
    let at = |min: f64, max: f64, step: i32| (min + (max - min) * f64::from(step) / 8.0).min(max);
    (0..81).map(move |n| Point { x: at(rect.min.x, rect.max.x, n % 9), y: at(rect.min.y, rect.max.y, n / 9) })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn bounds_hold_for_every_point_in_a_box([from, min, max] in neighbours(), rect in rect(), metric in metric()) {
        let origin = Origin::new(from, metric);
        for rect in [rect, Rect::around([min, max]), Rect::at(min)] {
            let bounds = origin.nearest(&rect)..=origin.farthest(&rect);
            for point in lattice(rect).filter(|point| point.is_on_globe()) {
                prop_assert!(bounds.contains(&origin.distance(point)));
                prop_assert!(origin.nearest_roughly(&rect) <= origin.distance(point));
            }
        }
    }

    #[test]
    fn many_distances_are_those_of_each([from, one, other] in neighbours(), metric in metric()) {
        let origin = Origin::new(from, metric);
        let distances = origin.distances(&[one.x, other.x], &[one.y, other.y]);
        prop_assert_eq!(distances, [origin.estimate(one), origin.estimate(other)]);
        prop_assert!((origin.estimate(one) - origin.distance(one)).abs() <= origin.slack());
    }

    #[test]
    fn overlap_agrees_with_every_point_in_a_box(region in region(), rect in rect()) {
        let overlap = region.overlap(&rect);
        for point in lattice(rect).filter(|_| overlap != Overlap::Partial) {
            prop_assert_eq!(region.contains(point), overlap == Overlap::Inside);
        }
    }

    #[test]
    fn arcs_agree_with_unit_vectors([from, to, _] in neighbours()) {
        let unit = |point: Point| {
            let ((sin_x, cos_x), (sin_y, cos_y)) = (point.x.to_radians().sin_cos(), point.y.to_radians().sin_cos());
            [cos_y * cos_x, cos_y * sin_x, sin_y]
        };
        let cosine: f64 = unit(from).iter().zip(unit(to)).map(|(a, b)| a * b).sum();
        prop_assert!((Metric::Spherical.distance(from, to).cos() - cosine).abs() < 1e-14);
        // The cosine is flat near zero, where the chord is the sharper test.
        let chord = unit(from).iter().zip(unit(to)).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt();
        prop_assert!((2.0 * (Metric::Spherical.distance(from, to) / 2.0).sin() - chord).abs() < 4e-15);
    }
}

#[test]
fn a_polygon_holds_a_slanted_edge_from_the_left_and_not_its_notch() {
    let corners = [(0.0, 0.0), (4.0, 0.0), (4.0, 4.0), (2.0, 2.0), (0.0, 4.0)];
    let polygon = Region::Polygon(corners.map(|(x, y)| Point { x, y }).to_vec());
    for (x, y, inside) in [(1.0, 1.0, true), (4.0, 2.0, true), (1.0, 3.0, true), (3.0, 3.0, false), (5.0, 0.0, false)] {
        assert_eq!(polygon.contains(Point { x, y }), inside, "{x}, {y}");
    }
}

#[test]
fn a_geohash_starts_with_its_quadrant() {
    let grid = Grid::new(-180.0, 180.0).unwrap();
    let quadrant = |x, y| grid.geohash(Point { x, y }) >> 62;
    assert_eq!([quadrant(-1.0, -1.0), quadrant(-1.0, 1.0), quadrant(1.0, -1.0), quadrant(180.0, 180.0)], [0, 1, 2, 3]);
}
