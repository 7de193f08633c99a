//! How two shapes lie to each other. No test computes a new point, so all are exact.

use stipple_geo::{Point, Rect};

use crate::edge::{Contact, Edge, Side, order, side_among};
use crate::shape::Place;
use crate::{Dimension, Halt, Shape, Watch};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// They have a point in common.
    Intersects,
    /// No point of the first is outside the second.
    CoveredBy,
    /// It is covered, and does not lie wholly on the second's boundary.
    Within,
    Covers,
    Contains,
}

impl Relation {
    /// An empty shape is related to nothing.
    #[inline]
    pub fn holds(self, one: &Shape, other: &Shape, watch: &Watch) -> Result<bool, Halt> {
        watch.outcome(match self {
            _ if !one.bounds.intersects(&other.bounds) => false,
            Relation::Intersects => intersects(one, other, watch),
            Relation::CoveredBy => is_covered(one, other, false, watch),
            Relation::Within => is_covered(one, other, true, watch),
            Relation::Covers => is_covered(other, one, false, watch),
            Relation::Contains => is_covered(other, one, true, watch),
        })
    }
}

#[inline]
fn intersects(one: &Shape, other: &Shape, watch: &Watch) -> bool {
    let starts_in = |one: &Shape, other: &Shape| {
        let mut near = one.starts().filter(|&start| other.bounds.contains(start));
        near.any(|start| watch.is_over() || other.locate(start) != Place::Outside)
    };
    let (small, large) = if one.edges.len() <= other.edges.len() { (one, other) } else { (other, one) };
    match (one.dimension, other.dimension) {
        (Dimension::Points, _) => starts_in(one, other),
        (_, Dimension::Points) => starts_in(other, one),
        _ => {
            let meets = |edge: &Edge| large.any_edge(edge.bounds(), |_, near| edge.contact(near) != Contact::Apart);
            starts_in(small, large)
                || small.any_edge(large.bounds, |_, edge| watch.is_over() || meets(edge))
                || starts_in(large, small)
        }
    }
}

fn is_covered(inner: &Shape, outer: &Shape, needs_interior: bool, watch: &Watch) -> bool {
    let mut is_enough = !needs_interior;
    match (inner.dimension, outer.dimension) {
        _ if inner.dimension > outer.dimension || !outer.bounds.covers(&inner.bounds) => false,
        (Dimension::Points, dimension) => {
            let are_all_covered = inner.starts().all(|point| {
                let place = outer.locate(point);
                is_enough = is_enough
                    || match dimension {
                        Dimension::Points => true,
                        Dimension::Lines => !is_end(outer, point),
                        Dimension::Polygons => place == Place::Inside,
                    };
                place != Place::Outside && !watch.is_over()
            });
            are_all_covered && is_enough
        }
        (_, Dimension::Lines) => inner.edges.iter().all(|edge| !watch.is_over() && lies_on(edge, outer)),
        (Dimension::Lines, _) => {
            let mut is_outside = |side| {
                is_enough |= side == Side::Inside;
                side == Side::Outside
            };
            !inner.edges.iter().any(|edge| watch.is_over() || any_piece(edge, outer, &mut is_outside)) && is_enough
        }
        _ => {
            // An edge that runs against one of the other's has its own inside beyond it.
            let leaves = |edge: &Edge| any_piece(edge, outer, |side| matches!(side, Side::Outside | Side::Against));
            let enters = |edge: &Edge| any_piece(edge, inner, |side| side == Side::Inside);
            !inner.edges.iter().any(|edge| watch.is_over() || leaves(edge))
                && !outer.any_edge(inner.bounds, |_, edge| watch.is_over() || enters(edge))
        }
    }
}

/// The boundary of lines is the points where an odd number of them end.
fn is_end(lines: &Shape, point: Point) -> bool {
    let mut is_odd = false;
    lines.each_edge(Rect::at(point), |at, edge| {
        let edges = lines.chains[lines.chain_of(at)].range();
        is_odd ^= (at == edges.start && edge.from == point) ^ (at + 1 == edges.end && edge.to == point);
    });
    is_odd
}

fn lies_on(edge: &Edge, lines: &Shape) -> bool {
    let (mut stretches, (mut reached, last)) = (Vec::new(), edge.ends());
    lines.each_edge(edge.bounds(), |_, near| {
        if let Contact::Overlap(start, end) = edge.contact(near) {
            stretches.push((start, end));
        }
    });
    stretches.sort_unstable_by(|left, right| order(&left.0, &right.0));
    for (start, end) in stretches {
        if order(&start, &reached).is_le() {
            reached = std::cmp::max_by(reached, end, order);
        }
    }
    reached == last
}

/// Whether the test holds for the side of any piece into which the polygons' boundary cuts the edge.
fn any_piece(edge: &Edge, polygons: &Shape, mut test: impl FnMut(Side) -> bool) -> bool {
    let (mut vertices, mut crossed) = (Vec::new(), Vec::new());
    polygons.each_edge(edge.bounds(), |_, near| match edge.contact(near) {
        Contact::Apart => {}
        Contact::Cross => crossed.push(*near),
        Contact::Touch(point) | Contact::Overlap(point, _) => vertices.push(point),
    });
    // Where another ring touches the crossed edge, the vertex tells the sides instead.
    if crossed.iter().any(|near| !vertices.iter().any(|&vertex| near.holds(vertex))) {
        return test(Side::Inside) || test(Side::Outside);
    }
    let side_after = |hub: Point| match polygons.locate(hub) {
        Place::Inside => Side::Inside,
        Place::Outside => Side::Outside,
        Place::OnEdge => side_among(&polygons.spokes(hub, 0..polygons.edges.len()), hub, edge.to),
    };
    vertices.retain(|&vertex| vertex != edge.from && vertex != edge.to);
    vertices.into_iter().chain([edge.from]).any(|hub| test(side_after(hub)))
}
