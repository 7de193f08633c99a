//! What a laser hits at any place. Everything follows from a hash of the place, so no map is stored.

const HOUSE_PLOT_METRES: f64 = 32.0;
const TREE_PLOT_METRES: f64 = 8.0;

const MEADOW: [f64; 3] = [88.0, 128.0, 62.0];
const STUBBLE: [f64; 3] = [186.0, 168.0, 116.0];
const SPRUCE: [f64; 3] = [26.0, 58.0, 36.0];
const BEECH: [f64; 3] = [84.0, 122.0, 48.0];
const TILES: [f64; 3] = [204.0, 98.0, 70.0];
const SLATE: [f64; 3] = [112.0, 112.0, 124.0];

pub(crate) struct Surface {
    pub height_metres: f64,
    pub colour: [f64; 3],
    pub reflectance: f64,
    pub classification: u8,
}

/// Each use of randomness has its own layer, so that woods do not line up with hills.
#[derive(Clone, Copy)]
enum Layer {
    Hills,
    Fields,
    Woods,
    Houses,
    Trees,
}

pub(crate) struct Landscape {
    seed: u64,
}

impl Landscape {
    pub fn new(seed: u64) -> Self {
        Self { seed }
    }

    pub fn surface(&self, x: f64, y: f64, pulse: &mut fastrand::Rng) -> Surface {
        self.roof(x, y).or_else(|| self.crown(x, y, pulse)).unwrap_or_else(|| Surface {
            height_metres: self.ground_metres(x, y),
            colour: blend(MEADOW, STUBBLE, self.noise(Layer::Fields, x / 45.0, y / 45.0)),
            reflectance: 0.6,
            classification: 2,
        })
    }

    fn ground_metres(&self, x: f64, y: f64) -> f64 {
        let octave = |wavelength: f64| 0.12 * wavelength * self.noise(Layer::Hills, x / wavelength, y / wavelength);
        620.0 + octave(310.0) + octave(90.0) + octave(17.0)
    }

    fn roof(&self, x: f64, y: f64) -> Option<Surface> {
        let (mut plot, [east, north]) = self.plot(Layer::Houses, x, y, HOUSE_PLOT_METRES);
        let (along, across) = if plot.bool() { (east, north) } else { (north, east) };
        let (half_length, half_width) = (6.0 + 4.0 * plot.f64(), 4.0 + 2.0 * plot.f64());
        if plot.f64() > 0.3 || along.abs() > half_length || across.abs() > half_width {
            return None;
        }
        let shade = if across > 0.0 { 0.75 } else { 1.0 };
        Some(Surface {
            height_metres: self.ground_metres(x - east, y - north) + 5.0 + 0.7 * (half_width - across.abs()),
            colour: blend(TILES, SLATE, plot.f64()).map(|channel| channel * shade),
            reflectance: 0.8,
            classification: 6,
        })
    }

    fn crown(&self, x: f64, y: f64, pulse: &mut fastrand::Rng) -> Option<Surface> {
        let (mut plot, [east, north]) = self.plot(Layer::Trees, x, y, TREE_PLOT_METRES);
        let radius = 2.2 + 1.8 * plot.f64();
        let [east_shift, north_shift] = [(); 2].map(|()| (2.0 * plot.f64() - 1.0) * (TREE_PLOT_METRES / 2.0 - radius));
        let outwards = (east - east_shift).hypot(north - north_shift) / radius;
        let density = 2.0 * self.noise(Layer::Woods, (x - east) / 70.0, (y - north) / 70.0) - 0.5;
        // One pulse in five slips between the leaves and reaches the ground.
        if outwards > 1.0 || plot.f64() > density || pulse.f64() < 0.2 {
            return None;
        }
        let dome = 0.5 + 0.5 * (1.0 - outwards * outwards).sqrt();
        Some(Surface {
            height_metres: self.ground_metres(x, y) + 5.0 * radius * dome - 1.5 * pulse.f64(),
            colour: blend(SPRUCE, BEECH, plot.f64()).map(|channel| channel * (0.4 + 0.6 * dome)),
            reflectance: 0.25,
            classification: 5,
        })
    }

    /// The randomness of the square that holds a place, and the place's offset from that square's centre.
    fn plot(&self, layer: Layer, x: f64, y: f64, side_metres: f64) -> (fastrand::Rng, [f64; 2]) {
        let random = self.random_at(layer, (x / side_metres).floor(), (y / side_metres).floor());
        (random, [x, y].map(|metres| metres.rem_euclid(side_metres) - side_metres / 2.0))
    }

    /// A smooth surface between 0 and 1 that takes a random value at each whole coordinate.
    fn noise(&self, layer: Layer, x: f64, y: f64) -> f64 {
        let corner = |east: f64, north: f64| [self.random_at(layer, x.floor() + east, y.floor() + north).f64()];
        let [east, north] = [x - x.floor(), y - y.floor()].map(|share| share * share * (3.0 - 2.0 * share));
        let edge = |north| blend(corner(0.0, north), corner(1.0, north), east);
        blend(edge(0.0), edge(1.0), north)[0]
    }

    fn random_at(&self, layer: Layer, column: f64, row: f64) -> fastrand::Rng {
        let parts = [layer as u64, column as i64 as u64, row as i64 as u64];
        parts.into_iter().fold(fastrand::Rng::with_seed(self.seed), |mut random, part| {
            fastrand::Rng::with_seed(random.u64(..) ^ part.wrapping_mul(0x9e37_79b9_7f4a_7c15))
        })
    }
}

fn blend<const N: usize>(from: [f64; N], to: [f64; N], share: f64) -> [f64; N] {
    std::array::from_fn(|channel| from[channel] + (to[channel] - from[channel]) * share)
}
