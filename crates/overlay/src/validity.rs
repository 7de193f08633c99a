//! Whether polygons are valid by OGC's rules. Lines may cross themselves, and points may repeat.

use std::collections::{BTreeMap, BTreeSet};

use stipple_geo::Point;

use crate::edge::{Contact, Edge, Side, order, side_among, turn};
use crate::shape::ray;
use crate::{Dimension, Halt, Shape, Watch};

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Flaw {
    #[error("a line needs at least 2 different positions")]
    ShortLine,
    #[error("a ring needs at least 3 different positions")]
    ShortRing,
    #[error("the ring that starts at [{:?}, {:?}] does not end there", .0.x, .0.y)]
    Open(Point),
    #[error("a ring crosses or touches itself at [{:?}, {:?}]", .0.x, .0.y)]
    Tangled(Point),
    #[error("two rings cross or share an edge at [{:?}, {:?}]", .0.x, .0.y)]
    RingsCross(Point),
    #[error("the hole at [{:?}, {:?}] is outside its polygon", .0.x, .0.y)]
    HoleOutside(Point),
    #[error("the hole at [{:?}, {:?}] is inside another hole", .0.x, .0.y)]
    HoleInHole(Point),
    #[error("the polygon at [{:?}, {:?}] is inside another", .0.x, .0.y)]
    PolygonInPolygon(Point),
    #[error("holes cut the polygon in two at [{:?}, {:?}]", .0.x, .0.y)]
    Divided(Point),
}

/// The bits of each point where rings touch, with each ring that passes there.
type Touches = BTreeSet<([u64; 2], usize)>;

impl Shape {
    /// Finds a flaw, if there is one.
    pub fn check(&mut self, watch: &Watch) -> Result<Option<Flaw>, Halt> {
        if self.dimension != Dimension::Polygons {
            return Ok(None);
        }
        let mut touches = Touches::new();
        let mut flaw = self.flaw_of_edges(&mut touches, watch);
        if flaw.is_none() && self.chains.len() > 1 {
            let shell_of = |shell: &mut usize, ring: usize| {
                *shell = if self.chains[ring].is_hole { *shell } else { ring };
                Some(*shell)
            };
            let shells = Vec::from_iter((0..self.chains.len()).scan(0, shell_of));
            let mut rings = (0..shells.len()).take_while(|_| !watch.is_over());
            flaw = rings.find_map(|ring| self.flaw_of_place(ring, &shells)).or_else(|| division(&touches, &shells));
        }
        self.has_touches = !touches.is_empty();
        watch.outcome(flaw)
    }

    fn flaw_of_edges(&self, touches: &mut Touches, watch: &Watch) -> Option<Flaw> {
        for (ring, chain) in self.chains.iter().enumerate() {
            for at in chain.range() {
                let (edge @ Edge { from, to }, next) = (self.edges[at], chain.after(at));
                let beyond = self.edges[next].to;
                if order(&to, &from) == order(&to, &beyond) && turn(from, to, beyond) == 0 {
                    return Some(Flaw::Tangled(to));
                }
                let mut flaw = None;
                let is_found = self.any_edge(edge.bounds(), |other_at, other| {
                    let is_own = other_at < chain.end as usize;
                    if other_at <= at || is_own && (other_at == next || chain.after(other_at) == at) {
                        return false;
                    }
                    let crossed = if is_own { Flaw::Tangled } else { Flaw::RingsCross };
                    flaw = match edge.contact(other) {
                        Contact::Apart => return false,
                        Contact::Cross => Some(crossed(edge.crossing(other))),
                        Contact::Touch(point) if !is_own && self.only_touch(ring, self.chain_of(other_at), point) => {
                            let bits = [point.x, point.y].map(f64::to_bits);
                            touches.extend([(bits, ring), (bits, self.chain_of(other_at))]);
                            None
                        }
                        Contact::Touch(point) | Contact::Overlap(point, _) => Some(crossed(point)),
                    };
                    flaw.is_some() || watch.is_over()
                });
                if is_found || watch.is_over() {
                    return flaw;
                }
            }
        }
        None
    }

    /// Whether a ring stays on one side of another where they meet.
    fn only_touch(&self, ring: usize, other: usize, hub: Point) -> bool {
        let [spokes, others] = [ring, other].map(|ring| self.spokes(hub, self.chains[ring].range()));
        let are_all = |side| others.iter().all(|spoke| side_among(&spokes, hub, spoke.end) == side);
        are_all(Side::Inside) || are_all(Side::Outside)
    }

    /// No rings cross, so the start of a ring's first edge shows which others are around it.
    fn flaw_of_place(&self, ring: usize, shells: &[usize]) -> Option<Flaw> {
        let Edge { from, to } = self.edges[self.chains[ring].start as usize];
        let (mut around, mut touched) = (BTreeSet::new(), BTreeSet::new());
        self.each_edge(ray(from), |at, edge| match (self.chain_of(at), edge.crosses_ray(from)) {
            (other, Some(true)) if other != ring => _ = around.insert(other) || around.remove(&other),
            (other, None) if other != ring => _ = touched.insert(other),
            _ => {}
        });
        for other in touched {
            let chain = self.chains[other];
            let is_on_left = side_among(&self.spokes(from, chain.range()), from, to) == Side::Inside;
            _ = if is_on_left != chain.is_hole { around.insert(other) } else { around.remove(&other) };
        }
        // A polygon's holes come straight after its shell.
        let is_in_hole_of = |shell: usize| around.range(shell + 1..).next().is_some_and(|&next| shells[next] == shell);
        match shells[ring] {
            shell if shell == ring => {
                let mut others = around.iter().filter(|&&other| shells[other] == other);
                others.any(|&other| !is_in_hole_of(other)).then_some(Flaw::PolygonInPolygon(from))
            }
            shell if !around.contains(&shell) => Some(Flaw::HoleOutside(from)),
            shell => is_in_hole_of(shell).then_some(Flaw::HoleInHole(from)),
        }
    }
}

/// A polygon falls apart if its rings and the points where they touch form a loop.
fn division(touches: &Touches, shells: &[usize]) -> Option<Flaw> {
    let (mut leaders, mut first_rings) = (Vec::from_iter(0..shells.len()), BTreeMap::new());
    for &(bits, ring) in touches {
        let first = *first_rings.entry((bits, shells[ring])).or_insert(ring);
        let [one, other] = [first, ring].map(|mut at| {
            while leaders[at] != at {
                leaders[at] = leaders[leaders[at]];
                at = leaders[at];
            }
            at
        });
        if first != ring && one == other {
            let [x, y] = bits.map(f64::from_bits);
            return Some(Flaw::Divided(Point { x, y }));
        }
        leaders[other] = one;
    }
    None
}
