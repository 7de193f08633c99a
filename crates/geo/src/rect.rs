//! Points and axis-aligned boxes.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

impl Point {
    /// Whether this is a longitude and a latitude.
    #[inline]
    pub fn is_on_globe(self) -> bool {
        Rect::GLOBE.contains(self)
    }
}

/// A box with its edges.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rect {
    pub min: Point,
    pub max: Point,
}

impl Rect {
    /// Holds nothing, and changes no box that it is joined with.
    pub const EMPTY: Rect = Rect {
        min: Point { x: f64::INFINITY, y: f64::INFINITY },
        max: Point { x: f64::NEG_INFINITY, y: f64::NEG_INFINITY },
    };

    pub const EVERYWHERE: Rect = Rect { min: Rect::EMPTY.max, max: Rect::EMPTY.min };

    pub const GLOBE: Rect = Rect { min: Point { x: -180.0, y: -90.0 }, max: Point { x: 180.0, y: 90.0 } };

    #[inline]
    pub fn at(point: Point) -> Rect {
        Rect { min: point, max: point }
    }

    /// The smallest box that holds all the points.
    pub fn around(points: impl IntoIterator<Item = Point>) -> Rect {
        points.into_iter().fold(Rect::EMPTY, |rect, point| rect.union(Rect::at(point)))
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.min.x > self.max.x
    }

    #[inline]
    pub fn union(self, other: Rect) -> Rect {
        Rect {
            min: Point { x: self.min.x.min(other.min.x), y: self.min.y.min(other.min.y) },
            max: Point { x: self.max.x.max(other.max.x), y: self.max.y.max(other.max.y) },
        }
    }

    /// Nothing if they do not meet.
    #[inline]
    pub fn intersection(&self, other: &Rect) -> Option<Rect> {
        let min = Point { x: self.min.x.max(other.min.x), y: self.min.y.max(other.min.y) };
        let max = Point { x: self.max.x.min(other.max.x), y: self.max.y.min(other.max.y) };
        (min.x <= max.x && min.y <= max.y).then_some(Rect { min, max })
    }

    /// With a margin on every side.
    #[inline]
    pub fn grown(self, margin: f64) -> Rect {
        let moved = |point: Point, by: f64| Point { x: point.x + by, y: point.y + by };
        Rect { min: moved(self.min, -margin), max: moved(self.max, margin) }
    }

    #[inline]
    pub fn contains(&self, point: Point) -> bool {
        (self.min.x <= point.x) & (point.x <= self.max.x) & (self.min.y <= point.y) & (point.y <= self.max.y)
    }

    #[inline]
    pub fn covers(&self, other: &Rect) -> bool {
        self.contains(other.min) & self.contains(other.max)
    }

    #[inline]
    pub fn intersects(&self, other: &Rect) -> bool {
        (self.min.x <= other.max.x)
            & (other.min.x <= self.max.x)
            & (self.min.y <= other.max.y)
            & (other.min.y <= self.max.y)
    }

    #[inline]
    pub(crate) fn corners(&self) -> [Point; 4] {
        [self.min, Point { x: self.max.x, y: self.min.y }, self.max, Point { x: self.min.x, y: self.max.y }]
    }
}
