//! The forms over slices and rectangles answer to the one for a single point, and that to values from PROJ.

use std::cell::Cell;

use fastrand::Rng;

use super::*;

const LAMBERT: &str = "+proj=lcc +lat_0=46.5 +lon_0=3 +lat_1=49 +lat_2=44 +x_0=700000 +y_0=6600000 +ellps=GRS80";
const BRITAIN: &str = "+proj=tmerc +lat_0=49 +lon_0=-2 +k=0.9996012717 +x_0=400000 +y_0=-100000 +datum=OSGB36";
const FIJI: &str = "+proj=utm +zone=60 +south +datum=WGS84";
const ANTARCTIC: &str = "+proj=stere +lat_0=-90 +lat_ts=-71 +datum=WGS84";
const DEGREES: &str = "+proj=longlat +datum=WGS84";

/// Each system with a place in it. Fiji's is on the antimeridian, and the next two are at and near the pole.
const PLACES: [(&str, Point); 6] = [
    (LAMBERT, Point { x: 484_800.0, y: 6_632_800.0 }),
    (BRITAIN, Point { x: 530_000.0, y: 180_000.0 }),
    (FIJI, Point { x: 819_452.0, y: 8_118_000.0 }),
    (ANTARCTIC, Point { x: 0.0, y: 0.0 }),
    (ANTARCTIC, Point { x: 3000.0, y: 9000.0 }),
    ("+proj=webmerc +datum=WGS84", Point { x: -8_000_000.0, y: 9_000_000.0 }),
];

fn projection(definition: &str) -> Projection {
    Projection::parse(definition).unwrap()
}

fn scatter(rng: &mut Rng, centre: Point, reach: f64, count: usize) -> [Vec<f64>; 2] {
    [centre.x, centre.y].map(|middle| (0..count).map(|_| middle + reach * (2.0 * rng.f64() - 1.0)).collect())
}

fn points([xs, ys]: &[Vec<f64>; 2]) -> impl Iterator<Item = Point> {
    xs.iter().zip(ys).map(|(&x, &y)| Point { x, y })
}

#[test]
fn locations_are_those_of_proj() {
    let expected = [
        (0.17980623, 46.76073291),
        (-0.12835398, 51.50399083),
        (-179.99999607, -16.99998361),
        (0.0, -90.0),
        (18.43494882, -89.91268644),
        (-71.86522273, 62.58827733),
    ];
    for ((definition, position), (x, y)) in PLACES.into_iter().zip(expected) {
        assert_eq!(projection(definition).locate(position), Some(Point { x, y }), "{definition}");
    }
}

#[test]
fn slices_give_the_bits_of_single_points_at_any_density() {
    let mut rng = Rng::with_seed(1);
    let target = projection(DEGREES);
    for (definition, centre) in PLACES {
        let source = projection(definition);
        for reach in [0.0, 1.0, 500.0, 8000.0, 40_000.0, 600_000.0] {
            let positions @ [xs, ys] = &scatter(&mut rng, centre, reach, 3000);
            let (located, converted) = (source.locate_all(xs, ys), source.convert_all(&target, xs, ys));
            let results = points(located.as_ref().unwrap()).zip(points(converted.as_ref().unwrap()));
            for (position, (location, converted)) in points(positions).zip(results) {
                assert_eq!(Some(location), source.locate(position), "{definition} {position:?}");
                assert_eq!(Some(converted), source.convert(&target, position), "{definition} {position:?}");
            }
        }
    }
}

#[test]
fn a_dense_batch_needs_few_exact_values_and_a_sparse_one_few_extra() {
    let lambert = projection(LAMBERT);
    for (reach, calls_max) in [(500.0, 200), (2_000_000.0, 30_000)] {
        let calls = Cell::new(0);
        let Mapping { exact, steps_per_unit, limit } = lambert.locating();
        let exact = |position| {
            calls.set(calls.get() + 1);
            exact(position)
        };
        let [xs, ys] = scatter(&mut Rng::with_seed(2), PLACES[0].1, reach, 20_000);
        Mapping { exact, steps_per_unit, limit }.all(&xs, &ys).unwrap();
        assert!(calls.get() <= calls_max, "{} exact values at a reach of {reach}", calls.get());
    }
}

#[test]
fn the_row_with_no_location_is_named() {
    for bad in [f64::NAN, f64::INFINITY, 4e7, -1e300] {
        let [mut xs, ys] = scatter(&mut Rng::with_seed(3), PLACES[1].1, 100.0, 1000);
        xs[617] = bad;
        assert_eq!(projection(BRITAIN).locate_all(&xs, &ys), Err(617));
    }
    let degrees = projection(DEGREES);
    assert_eq!(degrees.locate_all(&[-180.0, 180.0], &[90.0, -90.0]), Ok([vec![-180.0, 180.0], vec![90.0, -90.0]]));
    assert_eq!(degrees.locate_all(&[1.0, 226.0], &[1.0, 1.0]), Err(1));
}

#[test]
fn a_cover_holds_every_location_of_its_area() {
    let mut rng = Rng::with_seed(4);
    for (definition, centre) in PLACES {
        let source = projection(definition);
        let mut covered = 0;
        for _ in 0..100 {
            let reach = 10f64.powf(6.0 * rng.f64());
            let area = Rect::around(points(&scatter(&mut rng, centre, reach, 2)));
            let Some(cover) = source.cover(area) else { continue };
            covered += 1;
            for _ in 0..100 {
                // Half of the values are on an edge, where the extremes lie.
                let mut between = |low: f64, high: f64| low + (high - low) * (2.0 * rng.f64() - 0.5).clamp(0.0, 1.0);
                let position = Point { x: between(area.min.x, area.max.x), y: between(area.min.y, area.max.y) };
                assert!(cover.contains(source.locate(position).unwrap()), "{definition} {area:?} {position:?}");
            }
        }
        assert!(covered >= 20, "{definition}: {covered}");
    }
}

#[test]
fn a_cover_is_tight_and_absent_at_a_seam() {
    let square = |(definition, Point { x, y })| {
        let corners = [-50.0, 50.0].map(|offset| Point { x: x + offset, y: y + offset });
        projection(definition).cover(Rect::around(corners))
    };
    let cover = square(PLACES[0]).unwrap();
    assert!((cover.max.y - cover.min.y) * 111_000.0 < 106.0, "{cover:?}");
    assert_eq!((square(PLACES[2]), square(PLACES[3])), (None, None));
    assert_eq!(projection(LAMBERT).cover(Rect::EMPTY), None);
}

#[test]
fn what_is_not_supported_is_named() {
    for (definition, cause) in [
        ("+proj=utm +zone=17 +datum=NAD27", "NAD27 needs a grid"),
        ("+proj=utm +zone=17 +nadgrids=ntv2_0.gsb", "the grid ntv2_0.gsb"),
        ("+proj=geocent", "\"geocent\" is not supported"),
        ("+proj=utm +zone=17 +lon_wrap=180", "+lon_wrap"),
        ("+proj=utm zone=17", "\"zone=17\""),
        ("+proj=tmerc +lon_0=1é2'", "ASCII"),
        ("", "bad"),
    ] {
        let refusal = Projection::parse(definition).unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
}
