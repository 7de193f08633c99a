//! The cell of a point. MongoDB lets a point stand for its square in the finest grid of the S2 library, which is under a
//! centimetre wide. That is why a point meets an edge or a rim that rounding has moved it off.

use super::vector::{Arc, Vector};

/// More than the diagonal of any cell.
pub(crate) const CELL_RADIANS_MAX: f64 = 3e-9;

const CELLS_PER_SIDE: f64 = (1 << 30) as f64;

/// For each face of a cube around the sphere: its centre and its two axes.
const FACES: [[[f64; 3]; 3]; 6] = [
    [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]],
    [[0.0, 1.0, 0.0], [-1.0, 0.0, 0.0], [0.0, 0.0, 1.0]],
    [[0.0, 0.0, 1.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]],
    [[-1.0, 0.0, 0.0], [0.0, 0.0, -1.0], [0.0, -1.0, 0.0]],
    [[0.0, -1.0, 0.0], [0.0, 0.0, -1.0], [1.0, 0.0, 0.0]],
    [[0.0, 0.0, -1.0], [0.0, 1.0, 0.0], [1.0, 0.0, 0.0]],
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Cell {
    face: usize,
    /// The least and the greatest coordinate along each axis of the face.
    spans: [[f64; 2]; 2],
}

impl Cell {
    pub fn of(place: Vector) -> Cell {
        let axis = place.main_axis();
        let face = if place.0[axis] < 0.0 { axis + 3 } else { axis };
        let span = |coordinate: f64| {
            // The grid is even in the square root of the coordinate, which makes cells nearly equal on the sphere.
            let half = 0.5 * (1.0 + 3.0 * coordinate.abs()).sqrt();
            let share = if coordinate >= 0.0 { half } else { 1.0 - half };
            let number = (CELLS_PER_SIDE * share - 0.5).round_ties_even().clamp(0.0, CELLS_PER_SIDE - 1.0);
            [number, number + 1.0].map(|line| {
                let share = line / CELLS_PER_SIDE;
                let half = share.max(1.0 - share);
                (1.0 / 3.0 * (4.0 * half * half - 1.0)).copysign(share - 0.5)
            })
        };
        Cell { face, spans: on_face(face, place).expect("a place lies in front of its face").map(span) }
    }

    /// Its edges are included.
    pub fn contains(&self, place: Vector) -> bool {
        let is_within = |(coordinate, [min, max]): (f64, [f64; 2])| (min..=max).contains(&coordinate);
        on_face(self.face, place).is_some_and(|coordinates| coordinates.into_iter().zip(self.spans).all(is_within))
    }

    /// Anticlockwise.
    pub fn corners(&self) -> [Vector; 4] {
        let ([center, across, up], [[left, right], [low, high]]) = (FACES[self.face].map(Vector), self.spans);
        [(left, low), (right, low), (right, high), (left, high)].map(|(x, y)| (center + across * x + up * y).unit())
    }

    pub(super) fn edges(&self) -> [Arc; 4] {
        let corners = self.corners();
        [0, 1, 2, 3].map(|at| Arc { from: corners[at], to: corners[(at + 1) % 4] })
    }

    /// Whether any of it lies within so many radians of the centre, which are less than a half turn.
    pub fn meets_circle(&self, center: Vector, radians: f64) -> bool {
        let chord_square = 4.0 * (0.5 * radians).sin().powi(2);
        let is_reached = |place: Vector| (center - place).square() <= chord_square;
        self.contains(center)
            || self.edges().iter().any(|edge| is_reached(edge.from) || is_reached(edge.nearest(center)))
    }
}

fn on_face(face: usize, place: Vector) -> Option<[f64; 2]> {
    let [depth, x, y] = FACES[face].map(|axis| place.dot(Vector(axis)));
    (depth > 0.0).then(|| [x / depth, y / depth])
}
