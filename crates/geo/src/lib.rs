//! Geometry on plain coordinates: geohashes, distances with bounds for pruning, and regions. Nothing here knows of
//! documents. On the sphere, `x` is longitude and `y` is latitude, in degrees, and distances are in radians.

mod cuboid;
mod distance;
mod edge;
mod geohash;
mod outline;
mod projection;
mod rect;
mod region;
mod sphere;
mod zone;

pub use cuboid::{Cuboid, Position, distance, gap, squared_length};
pub use distance::{Metric, Origin};
pub use geohash::Grid;
pub use projection::Projection;
pub use rect::{Point, Rect};
pub use region::{Overlap, Region};
pub use sphere::{Flaw, Geometry, Interior, Part};
pub use zone::{Run, ZONE_COORDINATE_MAX, Zone};
