//! Telling the cluster where a load's documents will lie, so that they land evenly under a spatial shard key.

use bson::doc;
use serde::de::IgnoredAny;

use crate::{Collection, Result};

const SAMPLE_LOCATIONS: u32 = 8192;
/// Multiples of these, less their whole parts, cover a square more evenly than chance would. They are the first two
/// negative powers of the real root of x³ = x + 1.
const STEPS: [f64; 2] = [0.754_877_666_246_692_7, 0.569_840_290_998_053_2];

/// Documents that will be spread over a box, or lie at one point if its corners are equal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Expected {
    /// Opposite corners, in the units of the location.
    pub corners: [[f64; 2]; 2],
    pub documents: u64,
}

impl Collection {
    /// Shares out the empty parts of the area that a load will fill, and keeps the balancer from undoing that while the
    /// load runs. The shard key must be spatial. A box that is not finite is passed over.
    pub async fn presplit(&self, expected: &[Expected]) -> Result<()> {
        let (sample, documents) = (sample(expected), total(expected.iter()).min(i64::MAX as f64) as i64);
        if sample.is_empty() {
            return Ok(());
        }
        let sample: Vec<Vec<f64>> = sample.into_iter().map(Vec::from).collect();
        let command = doc! {"presplit": self.namespace(), "sample": sample, "documents": documents};
        self.client.ask_admin::<IgnoredAny>(command).await.map(drop)
    }
}

fn total<'a>(expected: impl Iterator<Item = &'a Expected>) -> f64 {
    expected.map(|part| part.documents as f64).sum()
}

/// Locations that each stand for as many documents.
fn sample(expected: &[Expected]) -> Vec<[f64; 2]> {
    let usable = || expected.iter().filter(|part| part.corners.as_flattened().iter().all(|side| side.is_finite()));
    let documents_each = total(usable()) / f64::from(SAMPLE_LOCATIONS);
    let (mut sample, mut passed) = (Vec::new(), 0.0);
    for &Expected { corners: [from, to], documents } in usable() {
        passed += documents as f64;
        while (sample.len() as f64 + 0.5) * documents_each < passed {
            let shares = STEPS.map(|step| (step * sample.len() as f64).fract());
            sample.push([0, 1].map(|axis| from[axis] * (1.0 - shares[axis]) + to[axis] * shares[axis]));
        }
    }
    sample
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_follows_the_weights_and_fills_each_box() {
        let sample = sample(&[
            Expected { corners: [[0.0, 0.0], [2.0, 2.0]], documents: 300 },
            Expected { corners: [[f64::NAN, 0.0], [1.0, 1.0]], documents: 999 },
            Expected { corners: [[8.0, 8.0], [8.0, 8.0]], documents: 100 },
        ]);
        let count = |holds: fn(&[f64; 2]) -> bool| sample.iter().filter(|location| holds(location)).count();
        assert_eq!((sample.len(), count(|[x, _]| *x > 7.0)), (8192, 2048));
        assert!(count(|[x, y]| *x < 1.0 && *y < 1.0).abs_diff(1536) < 20);
        assert!(super::sample(&[Expected { corners: [[0.0; 2]; 2], documents: 0 }]).is_empty());
    }
}
