//! A made-up airborne scan, the same for the same seed: hills, woods and houses, in the order that a scanner meets them.
//!
//! It stands in for a real survey where none is at hand, so it keeps what makes one compress and index as it does:
//! centimetre coordinates, neighbours that look alike, and lines that sweep to and fro. For clouds of other kinds
//! there are [`terrestrial_scan`] and [`places`].

mod landscape;
mod places;
mod specimen;
mod terrestrial;

use std::path::Path;

use landscape::Landscape;
pub use places::places;
pub use specimen::{Record, Specimen};
pub use terrestrial::terrestrial_scan;

/// The scan lies in WGS 84 / UTM zone 32N, in metres.
pub const EPSG: u16 = 32632;
const ORIGIN_METRES: [f64; 2] = [512_000.0, 5_290_000.0];
const SPACING_METRES: f64 = 0.35;
const PULSES_PER_SECOND: f64 = 200_000.0;

/// One echo of the laser.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    /// Easting, northing and height, in whole centimetres.
    pub position_metres: [f64; 3],
    pub colour: [u8; 3],
    pub intensity: u16,
    /// The ASPRS class: 2 for ground, 5 for a tree, 6 for a building.
    pub classification: u8,
    pub time_seconds: f64,
}

/// `count` points over a square whose size grows with the count.
pub fn scan(seed: u64, count: usize) -> impl ExactSizeIterator<Item = Point> {
    let landscape = Landscape::new(seed);
    let mut random = fastrand::Rng::with_seed(seed);
    let line_points = count.isqrt().max(1);
    (0..count).map(move |pulse| {
        let (line, step) = (pulse / line_points, pulse % line_points);
        let across = if line % 2 == 0 { step } else { line_points - 1 - step };
        // The aircraft flies on during a sweep, which slants each line.
        let along = line as f64 + step as f64 / line_points as f64;
        let [x, y] = [across as f64, along].map(|place| (place + 0.4 * random.f64()) * SPACING_METRES);
        let surface = landscape.surface(x, y, &mut random);
        let light = 0.92 + 0.16 * random.f64();
        let position = [ORIGIN_METRES[0] + x, ORIGIN_METRES[1] + y, surface.height_metres + 0.04 * random.f64()];
        Point {
            position_metres: position.map(to_centimetres),
            colour: surface.colour.map(|channel| (channel * light) as u8),
            intensity: (surface.reflectance * light * 2000.0) as u16,
            classification: surface.classification,
            time_seconds: 380_000.0 + pulse as f64 / PULSES_PER_SECOND,
        }
    })
}

fn to_centimetres(metres: f64) -> f64 {
    (metres * 100.0).round() / 100.0
}

/// Writes [`scan`] as LAS 1.2 with 16-bit colour, compressed if `path` ends in `.laz`.
pub fn write_scan(path: &Path, seed: u64, count: usize) -> las::Result<()> {
    write(path, scan(seed, count))
}

/// Writes [`terrestrial_scan`] in the same form.
pub fn write_terrestrial_scan(path: &Path, seed: u64, count: usize) -> las::Result<()> {
    write(path, terrestrial_scan(seed, count))
}

fn write(path: &Path, points: impl Iterator<Item = Point>) -> las::Result<()> {
    let mut header = las::Builder::from((1, 2));
    header.point_format = las::point::Format::new(3)?;
    let [x, y, z] = [ORIGIN_METRES[0], ORIGIN_METRES[1], 0.0].map(|offset| las::Transform { scale: 0.01, offset });
    header.transforms = las::Vector { x, y, z };
    // A GeoTIFF directory of two keys: the model is projected, and the projection's code.
    let keys = [1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, EPSG];
    header.vlrs.push(las::Vlr {
        user_id: "LASF_Projection".to_owned(),
        record_id: 34735,
        description: String::new(),
        data: keys.into_iter().flat_map(u16::to_le_bytes).collect(),
    });
    let mut writer = las::Writer::from_path(path, header.into_header()?)?;
    for point in points {
        let [x, y, z] = point.position_metres;
        let [red, green, blue] = point.colour.map(|channel| u16::from(channel) * 257);
        writer.write_point(las::Point {
            x,
            y,
            z,
            intensity: point.intensity,
            return_number: 1,
            number_of_returns: 1,
            classification: las::point::Classification::new(point.classification)?,
            gps_time: Some(point.time_seconds),
            color: Some(las::Color { red, green, blue }),
            ..Default::default()
        })?;
    }
    writer.close()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_seed_alone_decides_the_scan() {
        assert!(scan(1, 1000).eq(scan(1, 1000)));
        assert!(scan(1, 1000).ne(scan(2, 1000)));
    }

    #[test]
    fn a_scan_is_mostly_smooth_ground_with_some_trees_and_roofs() {
        let points: Vec<Point> = scan(1, 250_000).collect();
        let share = |class| points.iter().filter(|point| point.classification == class).count() as f64 / 250_000.0;
        assert!(share(2) > 0.5 && share(5) > 0.02 && share(6) > 0.005, "{:?}", [2, 5, 6].map(share));
        for pair in points.windows(2).filter(|pair| pair.iter().all(|point| point.classification == 2)) {
            let [from, to] = [pair[0].position_metres, pair[1].position_metres];
            assert!((0..3).all(|axis| (from[axis] - to[axis]).abs() < 1.0), "{pair:?}");
        }
    }
}
