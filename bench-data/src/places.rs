//! Made-up postal addresses: a few large towns, many small ones, and many entries that share one location.

const TOWNS: usize = 2000;
const SOUTH_WEST_DEGREES: [f64; 2] = [-124.0, 26.0];
const COUNTRY_DEGREES: [f64; 2] = [56.0, 23.0];
const TOWN_DEGREES: f64 = 0.6;
/// These lie at the very centre of their town, as post-office boxes do.
const CENTRAL_SHARE: f64 = 0.3;

/// `count` pairs of longitude and latitude, to six decimals.
pub fn places(seed: u64, count: usize) -> impl ExactSizeIterator<Item = [f64; 2]> {
    let mut random = fastrand::Rng::with_seed(seed);
    let towns: Vec<[f64; 2]> = (0..TOWNS)
        .map(|_| [0, 1].map(|axis| SOUTH_WEST_DEGREES[axis] + COUNTRY_DEGREES[axis] * random.f64()))
        .collect();
    (0..count).map(move |_| {
        let town = towns[(random.f64().powi(3) * TOWNS as f64) as usize];
        let spread = if random.f64() < CENTRAL_SHARE { 0.0 } else { TOWN_DEGREES * random.f64().powi(2) };
        town.map(|degrees| ((degrees + spread * (random.f64() - random.f64())) * 1e6).round() / 1e6)
    })
}
