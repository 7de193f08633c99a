//! Rings on a flat map, and what makes them polygons on the globe.
//!
//! A map's rings may repeat a vertex, touch themselves, or run along the antimeridian and back to take in a pole. On
//! the globe each must be a simple loop.

use std::collections::HashMap;

use stipple_geo::{Point, Rect};

use super::geometry::{Geometry, Path, Polygon, Position};

/// How often the largest shell around a hole is searched to be sure.
const SEARCHES_MAX: usize = 100;
/// In a degree. Positions within one step count as the same.
const STEPS: i64 = 1_000_000_000;

/// Twice the area, which is positive for a ring that runs anticlockwise.
fn area(ring: &[Position]) -> f64 {
    let Some(first) = ring.first() else { return 0.0 };
    let cross = |a: Position, b: Position| (a.x - first.x) * (b.y - first.y) - (b.x - first.x) * (a.y - first.y);
    ring.windows(2).map(|edge| cross(edge[0], edge[1])).sum()
}

pub(super) fn is_clockwise(ring: &[Position]) -> bool {
    area(ring) < 0.0
}

/// Turns the shell one way and the holes the other.
pub(super) fn orient(polygon: &mut Polygon, is_shell_clockwise: bool) {
    for (position, ring) in polygon.iter_mut().enumerate() {
        if is_clockwise(ring) != (is_shell_clockwise == (position == 0)) {
            ring.reverse();
        }
    }
}

fn bounds(ring: &[Position]) -> Rect {
    ring.iter().fold(Rect::EMPTY, |rect, &Position { x, y, .. }| rect.union(Rect::at(Point { x, y })))
}

/// A hole may touch its shell at a vertex, so the middle of an edge stands for it.
fn surrounds(shell: &[Position], hole: &[Position]) -> bool {
    let [a, b, ..] = hole else { return false };
    let (x, y) = (a.x.midpoint(b.x), a.y.midpoint(b.y));
    let crosses = |a: Position, b: Position| (a.y > y) != (b.y > y) && x < a.x + (y - a.y) / (b.y - a.y) * (b.x - a.x);
    shell.windows(2).filter(|edge| crosses(edge[0], edge[1])).count() % 2 == 1
}

/// Gives each hole to the smallest shell around it. One that lies in none is a shell that was drawn the wrong way.
pub(super) fn assemble(shells: Vec<Path>, holes: Vec<Path>) -> Vec<Polygon> {
    let mut by_size: Vec<_> =
        shells.iter().enumerate().map(|(at, ring)| (area(ring).abs(), bounds(ring), at)).collect();
    by_size.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut polygons: Vec<Polygon> = shells.into_iter().map(|shell| vec![shell]).collect();
    let mut searched = vec![0; polygons.len()];
    for hole in holes {
        let extent = bounds(&hole);
        let mut around = by_size.iter().filter(|(_, shell, _)| shell.union(extent) == *shell).map(|&(.., at)| at);
        let largest = around.clone().next_back();
        // A coast of a million vertices is not searched again for each of its thousands of lakes.
        let owner = around.find(|&at| {
            searched[at] += 1;
            Some(at) == largest && searched[at] > SEARCHES_MAX || surrounds(&polygons[at][0], &hole)
        });
        match owner {
            Some(at) => polygons[at].push(hole),
            None => polygons.push(vec![hole]),
        }
    }
    polygons.iter_mut().for_each(|polygon| orient(polygon, false));
    polygons
}

/// The same area or line, without what has none: repeated vertices and spikes. A ring that touches itself is parted.
pub(super) fn repaired(geometry: Geometry) -> Geometry {
    match geometry {
        Geometry::Polygon(polygon) => Geometry::of_polygons(simple_polygons(polygon)),
        Geometry::MultiPolygon(all) => Geometry::MultiPolygon(all.into_iter().flat_map(simple_polygons).collect()),
        Geometry::MultiLineString(mut lines) => {
            lines.retain(|line| line.iter().any(|&position| identity(position) != identity(line[0])));
            Geometry::MultiLineString(lines)
        }
        Geometry::Collection(members) => {
            let flat = |member| match repaired(member) {
                Geometry::Collection(inner) => inner,
                single => vec![single],
            };
            Geometry::Collection(members.into_iter().flat_map(flat).collect())
        }
        other => other,
    }
}

fn simple_polygons(polygon: Polygon) -> Vec<Polygon> {
    let (mut shells, mut holes) = (Vec::new(), Vec::new());
    for (position, ring) in polygon.into_iter().enumerate() {
        let loops = loops(ring);
        let largest = loops.iter().map(|ring| area(ring)).max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(0.0);
        for ring in loops {
            let is_like_its_ring = is_clockwise(&ring) == (largest < 0.0);
            if is_like_its_ring == (position == 0) { shells.push(ring) } else { holes.push(ring) }
        }
    }
    assemble(shells, holes)
}

/// The closed loops that a ring makes between its returns to a vertex, if they have an inside.
fn loops(ring: Path) -> Vec<Path> {
    let (mut loops, mut open, mut places) = (Vec::new(), Path::new(), HashMap::new());
    for &position in ring.iter().chain(ring.first()) {
        while let [.., from, tip] = open[..]
            && is_spike(from, tip, position)
        {
            places.remove(&identity(tip));
            open.pop();
        }
        let start = *places.entry(identity(position)).or_insert(open.len());
        if start == open.len() {
            open.push(position);
            continue;
        }
        let mut closed = vec![open[start]];
        closed.extend(open.drain(start + 1..).inspect(|&left| _ = places.remove(&identity(left))));
        let closed = without_spikes_at_ends(&closed);
        loops.extend((closed.len() > 2).then(|| [closed, &closed[..1]].concat()));
    }
    loops
}

/// The last vertex is followed by the first, so either may be the tip of a spike.
fn without_spikes_at_ends(mut ring: &[Position]) -> &[Position] {
    loop {
        ring = match *ring {
            [first, second, .., last] if is_spike(last, first, second) => &ring[1..],
            [first, .., before, last] if is_spike(before, last, first) => &ring[..ring.len() - 1],
            _ => return ring,
        }
    }
}

/// Whether the way on from `tip` runs back along the way there.
fn is_spike(from: Position, tip: Position, to: Position) -> bool {
    let [(ax, ay), (bx, by)] = [from, to].map(|end| (end.x - tip.x, end.y - tip.y));
    ax * bx + ay * by > 0.0 && (ax * by - ay * bx).abs() <= ax.hypot(ay).max(bx.hypot(by)) / STEPS as f64
}

/// With enough vertices along each long edge of a polygon to keep it as straight as it is on the map.
pub(super) fn straightened(mut geometry: Geometry) -> Geometry {
    const EDGE_DEGREES_MAX: f64 = 0.05;
    const VERTICES_MAX: usize = 500_000;
    let rings: Vec<&mut Path> = match &mut geometry {
        Geometry::Polygon(polygon) => polygon.iter_mut().collect(),
        Geometry::MultiPolygon(all) => all.iter_mut().flatten().collect(),
        _ => Vec::new(),
    };
    // An edge that is half the world long on the map crosses the antimeridian.
    let pieces = |edge: &[Position]| match (edge[1].x - edge[0].x).hypot(edge[1].y - edge[0].y) {
        length if length < 180.0 => (length / EDGE_DEGREES_MAX) as usize + 1,
        _ => 1,
    };
    if rings.iter().flat_map(|ring| ring.windows(2)).map(pieces).sum::<usize>() <= VERTICES_MAX {
        for ring in rings {
            let points = ring.windows(2).flat_map(|edge| {
                let (a, b, count) = (edge[0], edge[1], pieces(edge));
                let at = move |share: f64| Position { x: a.x + (b.x - a.x) * share, y: a.y + (b.y - a.y) * share, ..a };
                (0..count).map(move |piece| at(piece as f64 / count as f64))
            });
            *ring = points.chain(ring.last().copied()).collect();
        }
    }
    geometry
}

/// Equal for positions that are within about a tenth of a millimetre on the globe.
fn identity(Position { x, y, .. }: Position) -> [i64; 2] {
    match [x, y].map(|degrees| (degrees * STEPS as f64).round() as i64) {
        [_, y] if y.abs() == 90 * STEPS => [0, y],
        [x, y] => [x.rem_euclid(360 * STEPS), y],
    }
}
