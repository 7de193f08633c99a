//! A made-up scan from tripods in a walled yard.
//!
//! A tripod's scanner turns in even steps of angle. So the ground near it is thousands of times denser than the far
//! corners, and a wall is a thin line on the map on which many heights share a place.

use std::f64::consts::TAU;

use crate::{ORIGIN_METRES, PULSES_PER_SECOND, Point};

const YARD_METRES: [f64; 2] = [70.0, 45.0];
const GROUND_METRES: f64 = 620.0;
const WALL_METRES: f64 = 24.0;
const TRIPOD_METRES: f64 = 1.6;
const STATIONS_METRES: [[f64; 2]; 3] = [[9.0, 7.0], [38.0, 24.0], [66.0, 39.0]];
/// The tripod itself hides what is steeper than this.
const DOWNWARD_RADIANS_MAX: f64 = 1.1;

/// `count` points, station by station, and each station's in upward sweeps.
pub fn terrestrial_scan(seed: u64, count: usize) -> impl ExactSizeIterator<Item = Point> {
    let mut random = fastrand::Rng::with_seed(seed);
    let station_points = count.div_ceil(STATIONS_METRES.len());
    let sweep_points = (station_points / 4).isqrt().max(1);
    (0..count).map(move |pulse| {
        let (station, step) = (STATIONS_METRES[pulse / station_points], pulse % station_points);
        let (north, east) = (TAU * step as f64 / station_points as f64).sin_cos();
        let to_wall = |axis: usize, heading: f64| match heading >= 0.0 {
            true => (YARD_METRES[axis] - station[axis]) / heading,
            false => station[axis] / -heading,
        };
        let wall_metres = to_wall(0, east).min(to_wall(1, north));
        // A sweep ends at the top of the wall, because the sky gives no echo.
        let top_radians = (WALL_METRES - TRIPOD_METRES).atan2(wall_metres);
        let share = (step % sweep_points) as f64 / sweep_points as f64;
        let slope = (share * (top_radians + DOWNWARD_RADIANS_MAX) - DOWNWARD_RADIANS_MAX).tan();
        let is_ground = TRIPOD_METRES + slope * wall_metres < 0.0;
        let reach_metres = if is_ground { TRIPOD_METRES / -slope } else { wall_metres } + 0.02 * random.f64();
        let position = [
            ORIGIN_METRES[0] + station[0] + east * reach_metres,
            ORIGIN_METRES[1] + station[1] + north * reach_metres,
            GROUND_METRES + TRIPOD_METRES + slope * reach_metres,
        ];
        let light = 0.7 + 0.2 * east + 0.1 * random.f64();
        let colour = if is_ground { [132.0, 128.0, 122.0] } else { [214.0, 150.0, 112.0] };
        Point {
            position_metres: position.map(crate::to_centimetres),
            colour: colour.map(|channel| (channel * light) as u8),
            intensity: (4000.0 * light / (1.0 + 0.1 * reach_metres)) as u16,
            classification: if is_ground { 2 } else { 6 },
            time_seconds: 380_000.0 + pulse as f64 / PULSES_PER_SECOND,
        }
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn the_density_is_very_uneven_and_the_walls_are_tall() {
        let (mut square_metres, mut top) = (BTreeMap::<_, usize>::new(), 0.0f64);
        for Point { position_metres: [x, y, z], .. } in terrestrial_scan(1, 200_000) {
            *square_metres.entry((x as i64, y as i64)).or_default() += 1;
            top = top.max(z - GROUND_METRES);
        }
        let (sparsest, densest) = (square_metres.values().min().unwrap(), square_metres.values().max().unwrap());
        assert!(*densest > 1000 * sparsest, "{sparsest} to {densest}");
        assert!((WALL_METRES - 1.0..WALL_METRES + 1.0).contains(&top), "{top}");
    }
}
