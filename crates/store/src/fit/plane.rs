//! Predicts a block from one or two other lanes, by least squares over a sample of its rows.
//!
//! Where the block has clusters, the plane explains how a row differs from the others of its own.

use multiversion::multiversion;

use super::Earlier;
use super::clusters::Clusters;
use crate::block::{FRACTION_BITS, Model, Plane};

pub(super) const SAMPLE_ROWS: usize = 64;

/// A block of an earlier lane.
pub(super) struct Reference {
    lane: u32,
    quotients: Vec<i64>,
}

impl Reference {
    pub fn new(earlier: &dyn Earlier, lane: u32) -> Reference {
        Reference { lane, quotients: earlier.quotients(lane) }
    }
}

/// Evenly spread rows, less their mean.
struct Sample([f64; SAMPLE_ROWS]);

impl Sample {
    fn new(quotients: &[i64], clusters: Option<&Clusters>) -> Sample {
        let values: [f64; SAMPLE_ROWS] = std::array::from_fn(|place| {
            let row = place * (quotients.len() - 1) / (SAMPLE_ROWS - 1);
            quotients[row].wrapping_sub(quotients[clusters.map_or(0, |clusters| clusters.anchor(row))]) as f64
        });
        let mean = Sample(values).dot(&Sample([1.0 / SAMPLE_ROWS as f64; SAMPLE_ROWS]));
        Sample(values.map(|value| value - mean))
    }

    /// Eight sums, so that no addition waits for the one before.
    fn dot(&self, other: &Sample) -> f64 {
        let groups = self.0.as_chunks::<8>().0.iter().zip(other.0.as_chunks::<8>().0);
        let add = |sums: [f64; 8], (left, right): (&[f64; 8], &[f64; 8])| {
            std::array::from_fn(|place| sums[place] + left[place] * right[place])
        };
        groups.fold([0.0; 8], add).iter().sum()
    }

    /// The weights of one or two others that come closest to this one, and the sum of squares that they leave. That is
    /// infinite if they have no one best weighting.
    fn regress(&self, others: &[&Sample]) -> ([f64; 2], f64) {
        let (xx, xv) = (others[0].dot(others[0]), others[0].dot(self));
        let (xy, yy, yv) = others.get(1).map_or((0.0, 1.0, 0.0), |y| (y.dot(others[0]), y.dot(y), y.dot(self)));
        let determinant = xx * yy - xy * xy;
        let weights = [(xv * yy - yv * xy) / determinant, (yv * xx - xv * xy) / determinant];
        let left = (self.dot(self) - weights[0] * xv - weights[1] * yv).max(0.0);
        (weights, if determinant > xx * yy * 1e-9 { left } else { f64::INFINITY })
    }
}

/// The best one and the best two of the candidates, as far as they explain enough.
pub(super) fn promising<'a>(
    quotients: &[i64],
    candidates: &'a [Reference],
    clusters: Option<&Clusters>,
    gain_min: f64,
) -> Vec<Vec<&'a Reference>> {
    let own = Sample::new(quotients, clusters);
    let samples: Vec<Sample> = candidates.iter().map(|other| Sample::new(&other.quotients, clusters)).collect();
    let ones = (0..samples.len()).map(|x| (own.regress(&[&samples[x]]).1, x));
    let pairs = (0..samples.len()).flat_map(|y| (0..y).map(move |x| [x, y]));
    let twos = pairs.map(|pair| (own.regress(&pair.map(|place| &samples[place])).1, pair));
    let (mut chosen, mut to_beat) = (Vec::new(), own.dot(&own) / gain_min);
    if let Some((left, x)) = ones.min_by(|one, other| one.0.total_cmp(&other.0)).filter(|best| best.0 < to_beat) {
        chosen.push(vec![&candidates[x]]);
        to_beat = left;
    }
    let best_two = twos.min_by(|one, other| one.0.total_cmp(&other.0)).filter(|best| best.0 < to_beat / gain_min);
    chosen.extend(best_two.map(|(_, pair)| pair.map(|place| &candidates[place]).to_vec()));
    chosen
}

/// A plane over one or two references, and what it leaves of the quotients.
pub(super) fn fit(
    quotients: &[i64],
    references: &[&Reference],
    clusters: Option<&Clusters>,
) -> Option<(Plane, Vec<i64>)> {
    let samples: Vec<Sample> = references.iter().map(|other| Sample::new(&other.quotients, clusters)).collect();
    let (weights, left) = Sample::new(quotients, clusters).regress(&Vec::from_iter(&samples));
    let weights = weights.map(|weight| (weight * f64::from(1 << FRACTION_BITS)).round() as i64);
    let mut plane = Plane { count: references.len() as u8, weights, ..Model::NONE.plane };
    plane.lanes.iter_mut().zip(references).for_each(|(lane, reference)| *lane = reference.lane);
    // With one reference the second weight is zero.
    let (xs, ys) = (&references[0].quotients, &references[references.len() - 1].quotients);
    left.is_finite().then(|| subtract(plane, quotients, xs, ys))
}

/// Sets the bias that leaves the narrowest range, which for an exact relation rounded to integers is one bit or none.
#[multiversion(targets = "simd")]
fn subtract(mut plane: Plane, quotients: &[i64], xs: &[i64], ys: &[i64]) -> (Plane, Vec<i64>) {
    let (mut residuals, mut least) = (quotients.to_vec(), i64::MAX);
    for ((&quotient, &x), &y) in quotients.iter().zip(xs).zip(ys) {
        least = least.min((quotient << FRACTION_BITS).wrapping_sub(plane.weigh(x, y)));
    }
    plane.bias = (least.wrapping_sub(1) >> (FRACTION_BITS - u8::BITS)) as u8;
    for ((residual, &x), &y) in residuals.iter_mut().zip(xs).zip(ys) {
        *residual = residual.wrapping_sub(plane.at(x, y));
    }
    (plane, residuals)
}
