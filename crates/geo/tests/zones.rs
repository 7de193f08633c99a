//! Zones against tests of every edge, and their boxes and runs against their single points.

use fastrand::Rng;
use stipple_geo::{Cuboid, Overlap, Point, Rect, Run, Zone};

/// Whole numbers make the plain tests exact, and put many points on edges and level with vertices.
fn lattice(random: &mut Rng, around: Point, reach: i32) -> Point {
    let mut step = || f64::from(random.i32(-reach..=reach));
    Point { x: around.x + step(), y: around.y + step() }
}

fn wander(random: &mut Rng, origin: Point) -> Vec<Point> {
    let (count, stride) = [(3, 60), (12, 40), (400, 6), (2000, 3), (150, 90)][random.usize(..5)];
    let mut at = lattice(random, origin, 30);
    let mut next = |_| {
        at = lattice(random, if stride > 50 { origin } else { at }, stride);
        at
    };
    (0..count).map(&mut next).collect()
}

fn cross(from: Point, to: Point, point: Point) -> f64 {
    (to.x - from.x) * (point.y - from.y) - (to.y - from.y) * (point.x - from.x)
}

/// The ray goes upward, unlike the zone's.
fn in_polygon(rings: &[Vec<Point>], point: Point) -> bool {
    let mut edges = rings.iter().flat_map(|ring| (0..ring.len()).map(|at| (ring[at], ring[(at + 1) % ring.len()])));
    let is_crossed = |&(from, to): &(Point, Point)| {
        (from.x > point.x) != (to.x > point.x) && (cross(from, to, point) < 0.0) == (to.x > from.x)
    };
    edges.clone().filter(is_crossed).count() % 2 == 1
        || edges.any(|(from, to)| cross(from, to, point) == 0.0 && Rect::around([from, to]).contains(point))
}

fn distance_to_line(line: &[Point], point: Point) -> f64 {
    let to_edge = |pair: &[Point]| {
        let dot = |from: Point, to: Point| (to.x - from.x) * (point.x - from.x) + (to.y - from.y) * (point.y - from.y);
        let length = |from: Point, to: Point| (to.x - from.x).hypot(to.y - from.y);
        match dot(pair[0], pair[1]) > 0.0 && dot(pair[1], pair[0]) > 0.0 {
            true => cross(pair[0], pair[1], point).abs() / length(pair[0], pair[1]),
            false => length(pair[0], point).min(length(pair[1], point)),
        }
    };
    line.windows(2).map(to_edge).fold(f64::INFINITY, f64::min)
}

fn check(seed: u64, make: impl Fn(&mut Rng, Point) -> (Zone, Box<dyn Fn([f64; 3]) -> bool>)) {
    let (mut random, mut overlaps, mut held) = (Rng::with_seed(seed), [0; 3], 0);
    for round in 0..40 {
        let origin = [Point::default(), Point { x: 651_000.0, y: -6_862_000.0 }][round % 2];
        let (zone, expected) = make(&mut random, origin);
        for _ in 0..20 {
            let (center, reach) = (lattice(&mut random, origin, 50), [0, 2, 10, 80][random.usize(..4)]);
            let points: Vec<Point> = (0..160).map(|_| lattice(&mut random, center, reach)).collect();
            let Rect { min, max } = Rect::around(points.iter().copied());
            let cuboid = Cuboid([[min.x, max.x], [min.y, max.y], [0.0, 3.0]]);
            let mut axes: [Vec<f64>; 3] = Default::default();
            for point in points {
                let position = [point.x, if random.u8(..50) == 0 { f64::NAN } else { point.y }, random.u8(..4).into()];
                axes.iter_mut().zip(position).for_each(|(axis, coordinate)| axis.push(coordinate));
            }
            let offered: Vec<u32> = (0..5).map(|_| random.u32(..) | random.u32(..)).collect();
            let (mut bits, overlap) = (offered.clone(), zone.overlap(&cuboid));
            zone.select(&cuboid, axes.each_ref().map(|axis| axis.as_chunks().0 as &[Run]), &mut bits);
            overlaps[overlap as usize] += 1;
            for at in 0..160 {
                let position @ [x, y, _] = axes.each_ref().map(|axis| axis[at]);
                let (inside, has_bit) =
                    (!y.is_nan() && expected(position), |bits: &[u32]| bits[at / 32] >> (at % 32) & 1);
                assert_eq!(zone.contains(position), inside, "{position:?}");
                assert_eq!(has_bit(&bits), has_bit(&offered) & u32::from(inside), "{position:?}");
                assert!(overlap != if inside { Overlap::Outside } else { Overlap::Inside } || y.is_nan());
                assert!(!inside || zone.bounds().contains(Point { x, y }));
                held += usize::from(inside);
            }
        }
    }
    assert!(overlaps.iter().all(|&count| count >= 10) && held > 5000, "{overlaps:?} {held}");
}

#[test]
fn polygons_agree_with_a_test_of_every_edge() {
    check(1, |random, origin| {
        let rings: Vec<_> = (0..random.usize(1..4)).map(|_| wander(random, origin)).collect();
        (Zone::polygon(&rings), Box::new(move |[x, y, _]| in_polygon(&rings, Point { x, y })))
    });
}

#[test]
fn corridors_agree_with_the_distance_to_every_edge() {
    check(2, |random, origin| {
        // No lattice point is this far from an edge, so rounding decides nothing.
        let (line, width) = (wander(random, origin), std::f64::consts::PI * f64::from(random.u8(1..10)));
        let zone = Zone::corridor(&line, width);
        (zone, Box::new(move |[x, y, _]| distance_to_line(&line, Point { x, y }) <= width / 2.0))
    });
}

#[test]
fn a_corridor_of_no_width_holds_its_line() {
    for [across, up] in [[1.0, 0.0], [0.0, -1.0], [7.0, 3.0]] {
        let at = |step: f64| Point { x: 651_000.0 + step * across, y: step * up };
        let zone = Zone::corridor(&[at(0.0), at(49.0)], 0.0);
        for step in -3..53 {
            let Point { x, y } = at(step.into());
            assert_eq!(zone.contains([x, y, 0.0]), (0..50).contains(&step), "{x} {y}");
            assert!(!zone.contains([x + up / 8.0, y - across / 8.0, 0.0]));
        }
    }
}

#[test]
fn balls_and_rectangles_agree_with_whole_numbers() {
    check(3, |random, origin| {
        let (Point { x, y }, radius) = (lattice(random, origin, 20), f64::from(random.u8(..60)));
        let squared = move |at: [f64; 3]| (at[0] - x).powi(2) + (at[1] - y).powi(2) + (at[2] - 2.0).powi(2);
        (Zone::Ball { center: [x, y, 2.0], radius }, Box::new(move |at| squared(at) <= radius * radius))
    });
    check(4, |random, origin| {
        let rect @ Rect { min, max } = Rect::around([lattice(random, origin, 70), lattice(random, origin, 70)]);
        (Zone::Rectangle(rect), Box::new(move |[x, y, _]| (min.x..=max.x).contains(&x) && (min.y..=max.y).contains(&y)))
    });
}
