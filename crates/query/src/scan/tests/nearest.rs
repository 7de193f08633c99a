//! Nearest searches.

use stipple_document::{Path, location};
use stipple_geo::{Metric, Point};

use super::*;
use crate::Near;
use crate::scan::Nearest;

#[test]
fn nearest_agrees_with_a_full_scan() {
    for_filters(40, |fixture, filter, matching| {
        let (random, scale) = (&mut fixture.random, fixture.scale);
        let place = pick(random, &[scale, scale, 1.0, 0.0]);
        let ([x, y], metric) = (pair(random, place), pick(random, &[Metric::Flat, Metric::Spherical]));
        let center = Point { x, y: y.clamp(-90.0, 90.0) };
        let step = metric.distance(center, Point { x: x - (15.0 * scale).copysign(x), ..center });
        let (distance_min, distance_max) = (pick(random, &[0.0, step]), pick(random, &[f64::INFINITY, step * 3.0]));
        let limit = pick(random, &[Some(1), Some(10), Some(700), None]);
        let skipped = pick(random, &[0, 0, 4]);

        let mut expected = Vec::new();
        for doc in matching {
            let mut least = f64::INFINITY;
            let mut measure = |point: Point, _| {
                if metric == Metric::Flat || point.is_on_globe() {
                    least = least.min(metric.distance(center, point));
                }
            };
            location::visit(doc.as_doc(), &Path::new("at"), &mut measure).unwrap();
            if least.is_finite() && (distance_min..=distance_max).contains(&least) {
                expected.push((least, doc));
            }
        }
        expected.sort_by(|left, right| left.0.total_cmp(&right.0));
        expected.truncate(limit.unwrap_or(usize::MAX));
        expected.drain(..skipped.min(expected.len()));

        let near =
            Near { path: Some(Path::new("at")), center, metric, is_in_metres: false, distance_min, distance_max };
        let (mut nearest, mut found) = (
            Nearest::new(fixture.table.clone(), near.clone(), filter.clone(), skipped, limit.unwrap_or(usize::MAX)),
            Vec::new(),
        );
        while let Some(neighbour) = nearest.next(&fixture.workers).unwrap() {
            found.push((neighbour.distance, neighbour.doc.to_buf()));
        }
        assert!(found == expected, "{near:?} {filter:?} {limit:?}");
    });
    assert_reached(&["nearest by listing", "ties cut"]);
}
