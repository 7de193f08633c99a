//! The intersection of any polygons, by `i_overlay`.
//!
//! It works in integers. Their unit is the precision that a double has at the largest coordinate, so each converts back
//! exactly, and a valid result stays valid.

use i_overlay::core::fill_rule::FillRule;
use i_overlay::core::overlay::{Overlay, ShapeType};
use i_overlay::core::overlay_rule::OverlayRule;
use i_overlay::i_float::int::point::IntPoint;
use stipple_geo::{Point, Rect};

use crate::Shape;
use crate::edge::Edge;

pub(super) fn clip(shapes @ [one, other]: [&Shape; 2], out: &mut Shape) {
    let Some(window) = one.bounds.intersection(&other.bounds) else { return };
    let Rect { min, max } = one.bounds.union(other.bounds);
    let [across, up] = [max.x.max(-min.x), max.y.max(-min.y)].map(|largest| largest.next_up() - largest);
    let (mut overlay, mut ring) = (Overlay::<i64>::new(32), Vec::new());
    overlay.options.ogc = true;
    for (shape, role) in shapes.into_iter().zip([ShapeType::Subject, ShapeType::Clip]) {
        for chain in &shape.chains {
            shorten(&shape.edges[chain.range()], &window, &mut ring);
            let whole = |point: &Point| IntPoint::new((point.x / across).round() as i64, (point.y / up).round() as i64);
            overlay.add_path_iter(ring.iter().map(whole), role);
        }
    }
    for polygon in overlay.overlay(OverlayRule::Intersect, FillRule::NonZero) {
        for (at, ring) in polygon.iter().enumerate() {
            let points = ring.iter().map(|point| Point { x: point.x as f64 * across, y: point.y as f64 * up });
            out.add_sound_ring(points, at > 0);
        }
    }
}

/// The vertices of a ring, less those that lie with their neighbours beyond one side of the window. That changes nothing
/// in the window, and a large polygon has few left.
fn shorten(edges: &[Edge], Rect { min, max }: &Rect, ring: &mut Vec<Point>) {
    let beyond = |Point { x, y }: Point| {
        u8::from(x < min.x) | u8::from(x > max.x) << 1 | u8::from(y < min.y) << 2 | u8::from(y > max.y) << 3
    };
    ring.clear();
    let (mut kept, mut own) = (0, beyond(edges[0].from));
    for edge in edges {
        let next = beyond(edge.to);
        if kept & own & next == 0 {
            ring.push(edge.from);
            kept = own;
        }
        own = next;
    }
}
