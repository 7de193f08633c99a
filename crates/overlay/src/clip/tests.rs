//! Tracing against the general way, on shapes that are free and on shapes that share a lattice.

use fastrand::Rng;
use stipple_geo::Point;

use super::*;
use crate::{Relation, Space};

fn star(random: &mut Rng, center: Point, radius: f64, on_lattice: bool) -> Vec<Point> {
    let count = if random.u8(..8) == 0 { 60 } else { random.u32(3..10) };
    let snap = |value: f64| if on_lattice { value.round() } else { value };
    let vertex = |at: u32| {
        let angle = (f64::from(at) + random.f64() * 0.8) / f64::from(count) * std::f64::consts::TAU;
        let length = radius * (0.4 + 0.6 * random.f64());
        Point { x: snap(center.x + length * angle.cos()), y: snap(center.y + length * angle.sin()) }
    };
    let mut ring = Vec::from_iter((0..count).map(vertex));
    ring.push(ring[0]);
    ring
}

/// One or two, each with up to two holes.
fn polygons(random: &mut Rng, on_lattice: bool, watch: &Watch) -> Shape {
    loop {
        let mut shape = Shape::default();
        shape.reset(Dimension::Polygons);
        let mut is_sound = true;
        for _ in 0..random.u8(1..3) {
            let (center, radius) =
                (Point { x: random.f64() * 12.0, y: 40.0 + random.f64() * 12.0 }, random.f64() * 12.0);
            is_sound &= shape.add_ring(&star(random, center, radius, on_lattice), false).is_ok();
            for _ in 0..random.u8(..3) {
                let center = Point { x: center.x + (random.f64() - 0.5) * radius, ..center };
                is_sound &= shape.add_ring(&star(random, center, radius / 4.0, on_lattice), true).is_ok();
            }
        }
        if is_sound && shape.check(watch) == Ok(None) {
            return shape;
        }
    }
}

#[test]
fn tracing_agrees_with_the_general_way() {
    let (mut random, watch) = (Rng::with_seed(1), Watch::new(|| false));
    let (mut tracer, mut counts) = (Tracer::default(), [0; 3]);
    for round in 0..10_000 {
        let [one, other] = [(); 2].map(|()| polygons(&mut random, round % 2 == 0, &watch));
        let [mut traced, mut general] = [(); 2].map(|()| Shape::default());
        traced.reset(Dimension::Polygons);
        general.reset(Dimension::Polygons);
        general::clip([&one, &other], &mut general);
        let area = Space::Plane.area(&general);
        assert_eq!(general.check(&watch), Ok(None), "{one:?} {other:?}");
        let is_covered = (area - Space::Plane.area(&one)).abs() < 1e-12;
        assert_eq!(Relation::CoveredBy.holds(&one, &other, &watch), Ok(is_covered), "{one:?} {other:?}");
        if !tracer.clip([&one, &other], &mut traced, &watch).unwrap() {
            counts[0] += 1;
            continue;
        }
        assert!((Space::Plane.area(&traced) - area).abs() < 1e-11, "{one:?} {other:?}");
        assert_eq!((traced.check(&watch), traced.chains.len()), (Ok(None), general.chains.len()), "{one:?} {other:?}");
        assert_eq!(Relation::Intersects.holds(&one, &other, &watch), Ok(area > 0.0));
        counts[1] += usize::from(area > 0.0);
        counts[2] += usize::from(traced.chains.iter().any(|chain| chain.is_hole));
    }
    assert!(counts.iter().all(|&count| count > 100), "{counts:?}");
}

/// Long teeth, upright or level.
fn comb(teeth: u32, is_level: bool) -> Shape {
    let (side, mut ring) = (f64::from(2 * teeth), vec![[0.0, -1.0]]);
    ring.extend((0..teeth).map(|tooth| f64::from(2 * tooth)).flat_map(|at| [[at + 0.5, side], [at + 1.5, -0.5]]));
    ring.extend([[side, -1.0], ring[0]]);
    let mut shape = Shape::default();
    shape.reset(Dimension::Polygons);
    let ring = ring.into_iter().map(|[x, y]| if is_level { Point { x: y, y: x } } else { Point { x, y } });
    shape.add_ring(&Vec::from_iter(ring), false).unwrap();
    shape
}

#[test]
fn work_that_grows_with_the_square_is_bounded_and_can_be_stopped() {
    let [mut one, other] = [false, true].map(|is_level| comb(600, is_level));
    let clip = |should_stop| Clipper::default().intersection(&one, &other, &Watch::new(should_stop)).map(drop);
    assert_eq!(clip(|| false), Err(Halt::TooManyContacts));
    assert_eq!(clip(|| true), Err(Halt::Interrupted));
    assert_eq!(one.check(&Watch::new(|| true)), Err(Halt::Interrupted));
    assert_eq!(one.check(&Watch::new(|| false)), Ok(None));
}
