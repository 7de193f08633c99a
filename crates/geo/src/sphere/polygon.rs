//! A shell with holes: whether it is valid, and how points, lines and other polygons lie to it.

use super::Flaw;
use super::boxed::{Boxed, Extent, around, extent};
use super::cell::{CELL_RADIANS_MAX, Cell};
use super::chain::{self, Chain};
use super::ring::{Ring, Side};
use super::vector::{Arc, Vector};

/// A line that leaves a polygon for no longer than the error of a crossing is still within it.
const GAP_RADIANS_MAX: f64 = 1.5e-15;
/// The same at the line's two ends.
const OVERHANG_RADIANS_MAX: f64 = 1e-10_f64.to_radians();

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Polygon {
    shell: Ring,
    /// Each has the hole on its left.
    holes: Boxed<Ring>,
    /// Whether the shell's direction chose its side, which may then be the larger.
    is_wound: bool,
}

impl Polygon {
    pub fn new(shell: Ring, holes: Vec<Ring>, is_wound: bool) -> Polygon {
        Polygon { shell, holes: Boxed::new(holes, |hole| extent(&hole.0.vertices)), is_wound }
    }

    pub fn extent(&self) -> Extent {
        if self.is_wound { around(Vector::default(), 2.0) } else { extent(&self.shell.0.vertices) }
    }

    pub fn check(&self) -> Result<(), Flaw> {
        if let Some(ring) = self.rings().position(|ring| ring.tangle().is_some()) {
            return Err(Flaw::Tangled(ring));
        }
        for (ring, hole) in self.rings().enumerate().skip(1) {
            if hole.inside().overlaps(self.shell.outside()) {
                return Err(Flaw::HoleOutside(ring));
            }
            let mut contacts = 0;
            let is_second = |_, _| {
                contacts += 1;
                contacts > 1
            };
            if hole.inside().any_contact(self.shell.inside(), is_second) {
                return Err(Flaw::HoleOnShell(ring));
            }
            let clashes = |other: &Ring| {
                let (one, other_side) = (hole.inside(), other.inside());
                std::ptr::from_ref(other) < std::ptr::from_ref(hole)
                    && (one.overlaps(other_side) || one.any_contact(other_side, |one, other| one.shares_edge(other)))
            };
            if self.holes.any(|| extent(&hole.0.vertices), clashes) {
                return Err(Flaw::HolesOverlap(ring));
            }
        }
        Ok(())
    }

    pub fn rings(&self) -> impl Iterator<Item = &Ring> + Clone {
        std::iter::once(&self.shell).chain(&self.holes.all)
    }

    #[inline]
    pub fn holds(&self, place: Vector) -> bool {
        self.shell.inside().holds(place) && !self.holes.any(|| around(place, 0.0), |hole| hole.inside().holds(place))
    }

    /// True if the boundary comes within so many radians of the place, and perhaps if it is a little farther.
    #[inline]
    pub fn is_near(&self, place: Vector, radians: f64) -> bool {
        let is_near = |ring: &Ring| ring.0.is_near(place, radians);
        is_near(&self.shell) || self.holes.any(|| around(place, radians), is_near)
    }

    /// Whether it meets the cell of the place. `or_holds` adds a place that it holds only at the very edge of its cell.
    #[inline]
    pub fn meets_point(&self, place: Vector, or_holds: bool) -> bool {
        if !self.is_near(place, CELL_RADIANS_MAX) {
            return self.holds(place);
        }
        let corners = Cell::of(place).corners();
        let cell = Ring(Chain::new([&corners[..], &corners[..1]].concat()));
        or_holds && self.holds(place) || self.overlaps_side(cell.inside(), || extent(&corners))
    }

    fn overlaps_side(&self, side: Side, extent: impl FnOnce() -> Extent) -> bool {
        self.shell.inside().overlaps(side) && !self.has_in_hole(side, extent)
    }

    fn has_in_hole(&self, side: Side, extent: impl FnOnce() -> Extent) -> bool {
        self.holes.any(extent, |hole| !hole.outside().overlaps(side))
    }

    pub fn overlaps(&self, other: &Polygon) -> bool {
        self.overlaps_side(other.shell.inside(), || other.extent())
            && !other.has_in_hole(self.shell.inside(), || self.extent())
    }

    pub fn covers(&self, other: &Polygon) -> bool {
        let is_met = |hole: &Ring| other.overlaps_side(hole.inside(), || extent(&hole.0.vertices));
        !other.overlaps_side(self.shell.outside(), || other.extent()) && !self.holes.any(|| other.extent(), is_met)
    }

    pub fn meets_line(&self, line: &Chain) -> bool {
        self.is_wound && self.shell.0.meets(line) || line.edges().any(|edge| self.pieces(edge, true).next().is_some())
    }

    pub fn covers_line(&self, line: &Chain) -> bool {
        let ends = [line.vertices[0], line.vertices[line.len()]];
        let is_slight = |gap: Arc| {
            let is_overhang = (gap.from == ends[0]) != (gap.to == ends[1]);
            gap.from.angle(gap.to) <= if is_overhang { OVERHANG_RADIANS_MAX } else { GAP_RADIANS_MAX }
        };
        line.edges().all(|edge| self.pieces(edge, false).all(is_slight))
    }

    /// The parts of an edge that are inside, or those that are outside. An edge of the polygon itself is inside if it
    /// has the area on its left.
    fn pieces(&self, edge: Arc, are_inside: bool) -> impl Iterator<Item = Arc> {
        let (mut starts_inside, mut cuts) = (true, Vec::new());
        let mut cut = |ring: &Ring, side: Side| {
            starts_inside &= side.holds_from(edge.from, || edge.to);
            ring.0.any_along(edge, |number| {
                let other = ring.0.edge(number);
                cuts.extend(edge.crosses(other).then(|| edge.crossing(other)));
                false
            })
        };
        cut(&self.shell, self.shell.inside());
        self.holes.any(|| extent(&[edge.from, edge.to]), |hole| cut(hole, hole.outside()));
        cuts.sort_by(|one, other| (*one - edge.from).square().total_cmp(&(*other - edge.from).square()));
        let pieces = cuts
            .into_iter()
            .chain([edge.to])
            .scan(edge.from, |from, to| Some(Arc { from: std::mem::replace(from, to), to }));
        pieces.skip(usize::from(starts_inside != are_inside)).step_by(2).filter(|piece| piece.from != piece.to)
    }

    pub fn distance(&self, place: Vector) -> f64 {
        if self.holds(place) { 0.0 } else { chain::distance(self.rings().flat_map(|ring| ring.0.edges()), place) }
    }
}
