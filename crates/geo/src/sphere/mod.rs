//! Points, lines and polygons on the sphere, whose edges are the shorter arcs of great circles.
//!
//! The relations are MongoDB's. A point stands for its [`cell`]. Polygons that only touch do not intersect. A collection
//! is within another if each of its parts is within one of the other's polygons.

mod bounds;
mod boxed;
mod cell;
mod chain;
mod polygon;
mod ring;
mod sketch;
mod vector;

use std::f64::consts::PI;
use std::sync::OnceLock;

use boxed::{Boxed, Extent, around, extent};
pub(crate) use cell::{CELL_RADIANS_MAX, Cell};
use chain::Chain;
use polygon::Polygon;
use ring::Ring;
use sketch::Sketch;
pub(crate) use vector::Vector;

use crate::zone::{Run, bits_of};
use crate::{Origin, Overlap, Point, Rect};

/// A sketch looks at every edge, so beyond these counts the trees of the exact tests are quicker.
const SKETCHED_EDGES_FOR_BOXES_MAX: usize = 128;
const SKETCHED_EDGES_FOR_POINTS_MAX: usize = 2048;

/// Why coordinates are no shape. Rings are numbered from 0, which is the shell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    #[error("a line needs at least 2 different positions")]
    ShortLine,
    #[error("a line cannot join two opposite points of the globe")]
    Antipodes,
    #[error("a polygon needs at least one ring")]
    NoRing,
    #[error("a polygon with strict winding order can have only one ring")]
    WoundWithHoles,
    #[error("ring {0} is not closed: its last position must be its first")]
    Open(usize),
    #[error("ring {0} needs at least 3 different positions")]
    ShortRing(usize),
    #[error("ring {0} crosses itself or visits a position twice")]
    Tangled(usize),
    #[error("ring {0} is a hole, and must lie inside the first ring")]
    HoleOutside(usize),
    #[error("ring {0} has more than one position in common with the first ring")]
    HoleOnShell(usize),
    #[error("ring {0} overlaps another hole or shares an edge with it")]
    HolesOverlap(usize),
}

/// Which side of its shell a polygon is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interior {
    Smaller,
    Left,
}

/// One point, line or polygon. All the points that it is made from are on the globe.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    form: Form,
    bounds: Rect,
}

#[derive(Clone, Debug, PartialEq)]
enum Form {
    Point(Vector),
    Line(Chain),
    Polygon(Polygon),
}

impl Part {
    pub fn point(point: Point) -> Part {
        Part { form: Form::Point(Vector::at(point)), bounds: Rect::at(point) }
    }

    pub fn line(points: &[Point]) -> Result<Part, Flaw> {
        let (vertices, bounds) = trace(points);
        if vertices.len() < 2 {
            return Err(Flaw::ShortLine);
        }
        if vertices.windows(2).any(|ends| ends[0] == -ends[1]) {
            return Err(Flaw::Antipodes);
        }
        Ok(Part { form: Form::Line(Chain::new(vertices)), bounds })
    }

    /// It leaves what is costly to find to [`Geometry::check`].
    pub fn polygon(rings: &[Vec<Point>], interior: Interior) -> Result<Part, Flaw> {
        let is_wound = interior == Interior::Left;
        if is_wound && rings.len() > 1 {
            return Err(Flaw::WoundWithHoles);
        }
        let mut rings = rings.iter().enumerate().map(|(number, points)| match trace(points) {
            (vertices, _) if vertices.first() != vertices.last() => Err(Flaw::Open(number)),
            (vertices, _) if vertices.len() < 4 => Err(Flaw::ShortRing(number)),
            (vertices, bounds) if is_wound => Ok((Ring(Chain::new(vertices)), bounds)),
            (vertices, bounds) => Ok((Ring::around_smaller(vertices), bounds)),
        });
        let (shell, mut bounds) = rings.next().ok_or(Flaw::NoRing)??;
        // The smaller side of a ring that spans less than half the longitudes holds no pole.
        if is_wound || bounds.max.x - bounds.min.x > 179.0 {
            for pole in [-1.0, 1.0].into_iter().filter(|&pole| shell.inside().holds(Vector([0.0, 0.0, pole]))) {
                bounds = bounds::all_round(bounds.union(Rect::at(Point { x: 0.0, y: 90.0 * pole })));
            }
            // A ring through both poles has one side that spans the other longitudes.
            if bounds.max.y > 89.0 && bounds.min.y < -89.0 {
                bounds = bounds::all_round(bounds);
            }
        }
        let holes = rings.map(|hole| Ok(hole?.0)).collect::<Result<_, _>>()?;
        Ok(Part { form: Form::Polygon(Polygon::new(shell, holes, is_wound)), bounds })
    }

    pub fn is_polygon(&self) -> bool {
        matches!(self.form, Form::Polygon(_))
    }

    /// The vertices of a polygon's rings.
    fn rings(&self) -> Option<impl Iterator<Item = &[Vector]>> {
        let Form::Polygon(polygon) = &self.form else { return None };
        Some(polygon.rings().map(|ring| &ring.0.vertices[..]))
    }

    fn extent(&self) -> Extent {
        match &self.form {
            Form::Point(place) => extent(&[*place]),
            Form::Line(line) => extent(&line.vertices),
            Form::Polygon(polygon) => polygon.extent(),
        }
    }

    #[inline]
    fn meets_point(&self, place: Vector, or_holds: bool) -> bool {
        match &self.form {
            Form::Point(own) => {
                (*own - place).square() <= CELL_RADIANS_MAX.powi(2) && Cell::of(*own) == Cell::of(place)
            }
            Form::Line(line) => line.meets_point(place),
            Form::Polygon(polygon) => polygon.meets_point(place, or_holds),
        }
    }

    fn meets(&self, other: &Part) -> bool {
        match (&self.form, &other.form) {
            (_, Form::Point(place)) => self.meets_point(*place, false),
            (Form::Line(line), Form::Line(other)) => line.meets(other),
            (Form::Polygon(polygon), Form::Line(line)) => polygon.meets_line(line),
            (Form::Polygon(polygon), Form::Polygon(other)) => polygon.overlaps(other),
            (Form::Point(_), _) | (Form::Line(_), Form::Polygon(_)) => other.meets(self),
        }
    }

    fn covers(&self, other: &Part) -> bool {
        match (&self.form, &other.form) {
            (Form::Polygon(polygon), Form::Point(place)) => polygon.meets_point(*place, true),
            (Form::Polygon(polygon), Form::Line(line)) => polygon.covers_line(line),
            (Form::Polygon(polygon), Form::Polygon(other)) => polygon.covers(other),
            _ => false,
        }
    }

    fn distance(&self, place: Vector) -> f64 {
        match &self.form {
            Form::Point(own) => place.angle(*own),
            Form::Line(line) => chain::distance(line.edges(), place),
            Form::Polygon(polygon) => polygon.distance(place),
        }
    }

    fn overlap(&self, center: Vector, radians: f64) -> Overlap {
        match &self.form {
            Form::Point(place) if (*place - center).square() <= radians * radians => Overlap::Partial,
            Form::Line(line) if line.is_near(center, radians) => Overlap::Partial,
            Form::Polygon(polygon) if polygon.is_near(center, radians) => Overlap::Partial,
            Form::Polygon(polygon) if polygon.holds(center) => Overlap::Inside,
            _ => Overlap::Outside,
        }
    }
}

/// The vectors of the points, less repeats in a row, and the box of the edges between them.
fn trace(points: &[Point]) -> (Vec<Vector>, Rect) {
    let mut traced: Vec<_> = points.iter().map(|&point| (point, Vector::at(point))).collect();
    traced.dedup_by_key(|(_, vertex)| *vertex);
    let (points, vertices): (Vec<_>, Vec<_>) = traced.into_iter().unzip();
    let bounds = bounds::of_edges(&points, &vertices);
    (vertices, bounds)
}

/// Any GeoJSON geometry.
#[derive(Clone, Debug, PartialEq)]
pub struct Geometry {
    parts: Boxed<Part>,
    bounds: Rect,
    /// How many edges it has, if all its parts are polygons.
    edges: Option<usize>,
    sketch: OnceLock<Option<Sketch>>,
}

impl Geometry {
    /// There is at least one part.
    pub fn new(parts: Vec<Part>) -> Geometry {
        let bounds = bounds::widened(parts.iter().fold(Rect::EMPTY, |bounds, part| bounds.union(part.bounds)));
        let edges = parts.iter().map(|part| Some(part.rings()?.map(|ring| ring.len() - 1).sum::<usize>())).sum();
        Geometry { parts: Boxed::new(parts, Part::extent), bounds, edges, sketch: OnceLock::new() }
    }

    #[inline]
    fn sketch(&self, edges_max: usize) -> Option<&Sketch> {
        self.edges.filter(|&edges| edges <= edges_max)?;
        self.sketch.get_or_init(|| Sketch::new(self.parts.all.iter().filter_map(Part::rings), self.bounds)).as_ref()
    }

    /// A bit for each point that is inside, and one for each that only [`Geometry::meets_point`] can decide.
    #[inline(always)]
    pub(crate) fn judge(&self, xs: &Run, ys: &Run) -> (u32, u32) {
        let bounded = bits_of(|at| self.bounds.contains(Point { x: xs[at], y: ys[at] }));
        let (inside, doubtful) = match self.sketch(SKETCHED_EDGES_FOR_POINTS_MAX) {
            Some(sketch) if bounded != 0 => sketch.judge(xs, ys),
            _ => (0, u32::MAX),
        };
        (inside & bounded, doubtful & bounded)
    }

    /// Finds rings that cross and holes that are out of place. With those, the other methods give arbitrary answers.
    pub fn check(&self) -> Result<(), Flaw> {
        self.parts.all.iter().try_for_each(|part| match &part.form {
            Form::Polygon(polygon) => polygon.check(),
            _ => Ok(()),
        })
    }

    /// Holds every point that meets it, and is never a single point.
    pub fn bounds(&self) -> Rect {
        self.bounds
    }

    /// In radians, to its nearest point. The origin is on the sphere.
    pub fn distance(&self, origin: &Origin) -> f64 {
        self.parts.all.iter().map(|part| part.distance(origin.place())).fold(f64::INFINITY, f64::min)
    }

    pub(crate) fn meets(&self, other: &Geometry) -> bool {
        self.bounds.intersects(&other.bounds)
            && other.parts.all.iter().any(|part| self.parts.any(|| part.extent(), |own| own.meets(part)))
    }

    pub(crate) fn covers(&self, other: &Geometry) -> bool {
        self.bounds.intersects(&other.bounds)
            && other.parts.all.iter().all(|part| self.parts.any(|| part.extent(), |own| own.covers(part)))
    }

    pub(crate) fn is_in_circle(&self, center: Vector, radians: f64) -> bool {
        // The radius of the rest of the sphere, rounded as MongoDB rounds it.
        let rest = 2.0 * (1.0 - (0.5 * radians).sin().powi(2)).sqrt().asin();
        self.parts.all.iter().all(|part| match part.form {
            _ if radians >= PI => true,
            Form::Point(place) => Cell::of(place).meets_circle(center, radians),
            _ => part.distance(-center) >= rest,
        })
    }

    /// [`Geometry::meets`] for a point or, with `or_holds` and only polygons, [`Geometry::covers`].
    #[inline]
    pub(crate) fn meets_point(&self, point: Point, or_holds: bool) -> bool {
        self.bounds.contains(point) && {
            let place = Vector::at(point);
            self.parts.any(|| around(place, 0.0), |part| part.meets_point(place, or_holds))
        }
    }

    /// A box is inside only if one polygon holds all of it.
    pub(crate) fn overlap(&self, rect: &Rect) -> Overlap {
        let Some(common) = self.bounds.intersection(rect) else { return Overlap::Outside };
        let overlap = match self.sketch(SKETCHED_EDGES_FOR_BOXES_MAX) {
            Some(sketch) => sketch.overlap(&common),
            None => self.overlap_circle(bounds::circle_around(&common)),
        };
        if overlap == Overlap::Inside && common != *rect { Overlap::Partial } else { overlap }
    }

    fn overlap_circle(&self, (center, radians): (Vector, f64)) -> Overlap {
        let mut overlap = Overlap::Outside;
        self.parts.any(
            || around(center, radians),
            |part| {
                overlap = part.overlap(center, radians);
                overlap != Overlap::Outside
            },
        );
        overlap
    }
}
