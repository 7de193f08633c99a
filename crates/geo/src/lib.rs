//! Geometry on plain coordinates: geohashes, distances with bounds for pruning, and regions. Nothing here knows of
//! documents. On the sphere, `x` is longitude and `y` is latitude, in degrees, and distances are in radians.

mod distance;
mod geohash;
mod rect;
mod region;

pub use distance::{Metric, Origin};
pub use geohash::Grid;
pub use rect::{Point, Rect};
pub use region::{Overlap, Region};
