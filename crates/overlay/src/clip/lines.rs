//! The stretches of lines that lie in polygons or on other lines.

use stipple_geo::Point;

use super::add_points;
use crate::edge::{Contact, Edge};
use crate::shape::Place;
use crate::{Dimension, Shape, Watch};

pub(super) fn clip(lines: &Shape, other: &Shape, out: &mut Shape, watch: &Watch) {
    let (mut near, mut contacts) = (Vec::new(), Vec::new());
    lines.each_edge(other.bounds, |at, _| near.push(at));
    near.sort_unstable();
    for edge in near.into_iter().map(|at| &lines.edges[at]) {
        if watch.is_over_with(contacts.len()) {
            return;
        }
        let (earlier, mut stretches) = (contacts.len(), Vec::new());
        other.each_edge(edge.bounds(), |_, near| match edge.contact(near) {
            Contact::Apart => {}
            Contact::Cross => contacts.push(edge.crossing(near)),
            Contact::Touch(point) => contacts.push(point),
            Contact::Overlap(start, end) => {
                contacts.extend([start, end]);
                stretches.push([start, end].map(|end| progress(edge, end)));
            }
        });
        let mut cuts = [&[edge.from, edge.to], &contacts[earlier..]].concat();
        // The sort is stable, so a rounded crossing never takes the place of an end.
        cuts.sort_by(|&left, &right| progress(edge, left).total_cmp(&progress(edge, right)));
        cuts.dedup_by_key(|cut| progress(edge, *cut));
        for piece in cuts.array_windows().map(|&[from, to]| Edge { from, to }).take_while(|_| !watch.is_over()) {
            let [from, to] = [piece.from, piece.to].map(|end| progress(edge, end));
            let is_shared = stretches.iter().any(|&[one, other]| one.min(other) <= from && to <= one.max(other));
            if is_shared
                || other.dimension == Dimension::Polygons && other.locate(piece.point_at(0.5)) != Place::Outside
            {
                if out.edges.last().is_some_and(|last| last.to != piece.from) {
                    out.end_chain(false);
                }
                out.edges.push(piece);
            }
        }
    }
    if !out.is_empty() {
        out.end_chain(false);
    } else if other.dimension == Dimension::Lines {
        out.reset(Dimension::Points);
        add_points(contacts, out);
    }
}

/// A number that rises along the edge.
fn progress(Edge { from, to }: &Edge, point: Point) -> f64 {
    let (across, up) = (to.x - from.x, to.y - from.y);
    0.0 + if across.abs() >= up.abs() { point.x * across.signum() } else { point.y * up.signum() }
}
