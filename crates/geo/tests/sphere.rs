//! Shapes on the sphere against brute force on a tangent plane, where great circles are straight lines.

use std::f64::consts::TAU;

use fastrand::Rng;
use stipple_geo::{Flaw, Geometry, Interior, Metric, Origin, Overlap, Part, Point, Rect, Region};

type Flat = [f64; 2];

/// A plane that touches the sphere, and a unit of length on it.
struct Plane {
    touch: Point,
    scale: f64,
}

impl Plane {
    /// Often at a pole or on longitude 180, and from metres to a third of the globe wide.
    fn new(random: &mut Rng) -> Plane {
        let anywhere = (360.0 * random.f64() - 180.0, 180.0 * random.f64() - 90.0);
        let (x, y) = [anywhere, anywhere, (180.0, 20.0), (0.0, 90.0), (-179.0, -89.5), (0.0, 0.0)][random.usize(..6)];
        Plane { touch: Point { x, y }, scale: [1e-3, 0.02, 0.3, 2.0][random.usize(..4)] }
    }

    fn point(&self, flat: Flat) -> Point {
        let ([east, north], (sine, cosine)) = (flat.map(|it| it * self.scale), self.touch.y.to_radians().sin_cos());
        let (ahead, up) = (cosine - north * sine, sine + north * cosine);
        let x = (self.touch.x + east.atan2(ahead).to_degrees() + 540.0) % 360.0 - 180.0;
        Point { x, y: up.atan2(east.hypot(ahead)).to_degrees() }
    }

    fn points(&self, chain: &[Flat]) -> Vec<Point> {
        chain.iter().map(|&flat| self.point(flat)).collect()
    }

    fn geometry(&self, shape: &Shape, interior: Interior) -> Geometry {
        let chains: Vec<_> = shape.chains.iter().map(|chain| self.points(chain)).collect();
        let part = if shape.is_polygon { Part::polygon(&chains, interior) } else { Part::line(&chains[0]) };
        Geometry::new(vec![part.unwrap()])
    }
}

/// A line, or a shell and its holes.
struct Shape {
    chains: Vec<Vec<Flat>>,
    is_polygon: bool,
}

impl Shape {
    fn polygon(random: &mut Rng, size: f64) -> Shape {
        let center = spot(random, 0.5);
        let mut chains = vec![star(random, center, size)];
        for hole in 0..[0, 0, 1, 7][random.usize(..4)] {
            let middle = if hole == 0 { center } else { toward(center, f64::from(hole), 0.28 * size) };
            chains.push(star(random, middle, if hole == 0 { 0.2 } else { 0.05 } * size));
        }
        Shape { chains, is_polygon: true }
    }

    fn any(random: &mut Rng) -> Shape {
        let size = [0.03, 0.2, 1.0][random.usize(..3)];
        if random.bool() {
            return Shape::polygon(random, size);
        }
        let start = spot(random, 0.7);
        let line = (0..random.usize(2..30)).map(|_| toward(start, TAU * random.f64(), size * random.f64()));
        Shape { chains: vec![line.collect()], is_polygon: false }
    }

    fn edges(&self) -> impl Iterator<Item = [Flat; 2]> + Clone {
        self.chains.iter().flat_map(|chain| chain.windows(2).map(|ends| [ends[0], ends[1]]))
    }

    fn holds(&self, flat: Flat) -> bool {
        self.is_polygon && self.edges().filter(|&edge| cross(edge, [flat, [100.0, 37.0]])).count() % 2 == 1
    }

    fn crosses(&self, other: &Shape) -> bool {
        self.edges().any(|edge| other.edges().any(|other| cross(edge, other)))
    }

    fn holds_part_of(&self, other: &Shape) -> bool {
        other.chains.iter().any(|chain| self.holds(chain[0]))
    }
}

fn spot(random: &mut Rng, reach: f64) -> Flat {
    [(); 2].map(|()| reach * (2.0 * random.f64() - 1.0))
}

fn toward([x, y]: Flat, bearing: f64, length: f64) -> Flat {
    [x + length * bearing.cos(), y + length * bearing.sin()]
}

/// A closed ring, in either direction, that keeps between 0.37 and 1 times `size` from its centre.
fn star(random: &mut Rng, center: Flat, size: f64) -> Vec<Flat> {
    let (count, turn) = ([7, 9, 30, 120][random.usize(..4)], if random.bool() { TAU } else { -TAU });
    let mut vertex = |at| {
        let bearing = turn * (f64::from(at) + 0.5 * random.f64()) / f64::from(count);
        toward(center, bearing, size * (0.5 + 0.5 * random.f64()))
    };
    let ring: Vec<Flat> = (0..count).map(&mut vertex).collect();
    [&ring[..], &ring[..1]].concat()
}

fn cross(one: [Flat; 2], other: [Flat; 2]) -> bool {
    let side = |[a, b]: [Flat; 2], c: Flat| (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
    side(one, other[0]) * side(one, other[1]) < 0.0 && side(other, one[0]) * side(other, one[1]) < 0.0
}

/// Runs seeded rounds, each of which says which outcomes it met, and requires all of the first `outcomes` to be met.
fn rounds(count: u64, outcomes: usize, round: impl Fn(&mut Rng, &Plane, &mut dyn FnMut(usize))) {
    let mut seen = vec![0; outcomes];
    for seed in 0..count {
        let mut random = Rng::with_seed(seed);
        let plane = Plane::new(&mut random);
        round(&mut random, &plane, &mut |outcome| seen[outcome] += 1);
    }
    assert!(seen.iter().all(|&times| times >= 10), "{seen:?}");
}

#[test]
fn a_polygon_selects_the_points_that_a_ray_finds_inside() {
    rounds(200, 2, |random, plane, met| {
        let shape = Shape::polygon(random, 1.0);
        let geometry = plane.geometry(&shape, Interior::Smaller);
        assert_eq!(geometry.check(), Ok(()));
        let flats = [(); 32].map(|()| spot(random, 1.2));
        let points = flats.map(|flat| plane.point(flat));
        for region in [Region::Covering(geometry.clone().into()), Region::Meeting(geometry.into())] {
            let bits = region.contains_each(&points.map(|point| point.x), &points.map(|point| point.y));
            for (at, &flat) in flats.iter().enumerate() {
                assert_eq!([region.contains(points[at]), bits >> at & 1 == 1], [shape.holds(flat); 2]);
                met(shape.holds(flat).into());
            }
            for [from, to] in shape.edges().step_by(5) {
                let middle = [0, 1].map(|axis| from[axis].midpoint(to[axis]));
                assert!(region.contains(plane.point(from)) && region.contains(plane.point(middle)));
            }
        }
    });
}

#[test]
fn a_wound_ring_and_its_reverse_share_out_the_globe() {
    rounds(200, 2, |random, plane, met| {
        let ring = star(random, [0.0; 2], 1.0);
        let sides = [ring.clone(), ring.into_iter().rev().collect()].map(|ring| {
            let shape = Shape { chains: vec![ring], is_polygon: true };
            Region::Covering(plane.geometry(&shape, Interior::Left).into())
        });
        let anywhere = Point { x: 360.0 * random.f64() - 180.0, y: 180.0 * random.f64() - 90.0 };
        for point in [anywhere, plane.point(spot(random, 1.0)), Point { x: 0.0, y: -90.0 }] {
            assert_ne!(sides[0].contains(point), sides[1].contains(point));
            met(sides[0].contains(point).into());
        }
    });
}

#[test]
fn a_box_is_judged_as_each_of_its_points() {
    rounds(300, 3, |random, plane, met| {
        let region = Region::Meeting(plane.geometry(&Shape::any(random), Interior::Smaller).into());
        for size in [0.003, 0.03, 0.3].repeat(4) {
            let middle = spot(random, 0.8);
            let points = [(); 12].map(|()| plane.point(toward(middle, TAU * random.f64(), size)));
            let overlap = region.overlap(&Rect::around(points));
            met(overlap as usize);
            let agrees = |point| region.contains(point) == (overlap == Overlap::Inside);
            assert!(overlap == Overlap::Partial || points.into_iter().all(agrees));
        }
    });
}

#[test]
fn shapes_meet_and_cover_as_on_the_plane() {
    rounds(1500, 3, |random, plane, met| {
        let (one, other) =
            (if random.bool() { Shape::polygon(random, 1.0) } else { Shape::any(random) }, Shape::any(random));
        let crosses = one.crosses(&other);
        let meets = crosses || one.holds_part_of(&other) || other.holds_part_of(&one);
        let covers = !crosses && one.holds(other.chains[0][0]) && !other.holds_part_of(&one);
        let [one, other] = [one, other].map(|shape| plane.geometry(&shape, Interior::Smaller));
        assert_eq!(Region::Meeting(other.clone().into()).selects(&one), meets);
        assert_eq!(Region::Covering(one.clone().into()).selects(&other), covers);
        let region = Region::Meeting(one.into());
        assert_eq!(region.selects(&other), meets);
        assert!(!meets || region.overlap(&other.bounds()) != Overlap::Outside);
        met(usize::from(meets) + usize::from(covers));
    });
}

#[test]
fn distances_and_bounds_agree_with_points_along_the_edges() {
    rounds(150, 2, |random, plane, met| {
        let (shape, from) = (Shape::any(random), spot(random, 0.6));
        let (geometry, origin) =
            (plane.geometry(&shape, Interior::Smaller), Origin::new(plane.point(from), Metric::Spherical));
        let along = |[from, to]: [Flat; 2]| {
            (0..=100).map(move |step| [0, 1].map(|axis| from[axis] + (to[axis] - from[axis]) * f64::from(step) / 100.0))
        };
        let samples = plane.points(&shape.edges().flat_map(along).collect::<Vec<_>>());
        assert!(samples.iter().all(|&point| geometry.bounds().contains(point)));
        let sampled = samples.iter().map(|&point| origin.distance(point)).fold(f64::INFINITY, f64::min);
        let (distance, most) = (geometry.distance(&origin), if shape.holds(from) { 0.0 } else { sampled + 1e-14 });
        assert!((most - 0.01 * plane.scale..=most).contains(&distance), "{distance} against {most}");
        assert!(origin.nearest(&geometry.bounds()) <= distance);
        met(shape.holds(from).into());
    });
}

#[test]
fn a_polygon_is_valid_unless_edges_cross_or_a_hole_is_out_of_place() {
    rounds(600, 4, |random, plane, met| {
        let mut rings =
            [1.0, 0.4, 0.1].map(|size| (spot(random, 0.3), size)).map(|(center, size)| star(random, center, size));
        if random.u8(..4) == 0 {
            rings[0][3] = spot(random, 1.0);
        }
        let [shell, large, small] = rings.clone().map(|ring| Shape { chains: vec![ring], is_polygon: true });
        let is_outside = |hole: &Shape| shell.crosses(hole) || !shell.holds_part_of(hole);
        let found = plane.geometry(&Shape { chains: rings.into(), is_polygon: true }, Interior::Smaller).check();
        let (outcome, agrees) = match found {
            _ if shell.crosses(&shell) => (0, found == Err(Flaw::Tangled(0))),
            _ if is_outside(&large) || is_outside(&small) => (1, matches!(found, Err(Flaw::HoleOutside(_)))),
            _ if large.crosses(&small) || large.holds_part_of(&small) => (2, found == Err(Flaw::HolesOverlap(2))),
            _ => (3, found.is_ok()),
        };
        assert!(agrees, "{found:?} in case {outcome}");
        met(outcome);
    });
}
