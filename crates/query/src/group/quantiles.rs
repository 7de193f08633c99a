//! Medians and percentiles in bounded memory. They are exact for few numbers. Of many, neighbours are merged into their
//! mean, least of all near the two ends.

use std::sync::Arc;

use stipple_document::{Code, Kind, Result, Value, ValueBuf, Writer, bail};

use crate::expr::Named;
use crate::{Expr, Scope};

/// A digest with no more points than this is exact.
const POINTS_MAX: usize = 1 << 14;
/// No point stands for more than this share of the numbers, unless they are equal.
const SHARES: f64 = 2048.0;
/// Nor for more than this share of those that lie between it and the nearer end.
const END_SHARES: f64 = 64.0;

/// Which quantiles are wanted. Nothing stands for the median, which comes in no array.
#[derive(Clone, Debug, PartialEq)]
pub struct Fractions(Option<Arc<[f64]>>);

impl Fractions {
    /// Reads the arguments of `$median` or `$percentile`, and also gives the input.
    pub(crate) fn parse(name: &str, given: Value, scope: &Scope, not_document_code: i32) -> Result<(Fractions, Expr)> {
        const MISSING: i32 = Code::IDLFailedToParse.0;
        const PARAMETERS: &[(&str, i32)] = &[("input", MISSING), ("method", MISSING), ("p", MISSING)];
        let parameters = if name == "$median" { &PARAMETERS[..2] } else { PARAMETERS };
        let named = Named { not_document_code, unknown_code: Code::IDLUnknownField.0, parameters };
        let values: Vec<Value> = named.values(name, given)?.into_iter().flatten().collect();
        let method = values[1];
        match method.kind {
            Kind::Null | Kind::Undefined => bail!(IDLFailedToParse, "{name} needs the argument 'method'"),
            Kind::String => {}
            _ => bail!(TypeMismatch, "'method' of {name} must be a string, not {method}"),
        }
        let input = Expr::parse(values[0], scope)?;
        let listed = values.get(2).map(|&listed| Fractions::list(&Expr::parse(listed, scope)?)).transpose()?;
        if method.as_str() != Some("approximate") {
            bail!(BadValue, "'method' of {name} must be \"approximate\", not {method}");
        }
        Ok((Fractions(listed), input))
    }

    fn list(given: &Expr) -> Result<Arc<[f64]>> {
        let Some(given) = given.constant() else { bail!(7750300, "'p' of $percentile must be a constant") };
        let Some(listed) = given.or_null().as_array().filter(|listed| !listed.is_empty()) else {
            bail!(7750301, "'p' of $percentile must be an array of at least one number, not {}", given.or_null());
        };
        let fraction = |value: Value| match value.to_f64() {
            Some(fraction @ 0.0..=1.0) => Ok(fraction),
            Some(_) => bail!(7750303, "each 'p' of $percentile must be from 0 to 1, not {value}"),
            None => bail!(7750302, "each 'p' of $percentile must be a number, not {value}"),
        };
        listed.values().map(fraction).collect()
    }

    /// `at_rank` gives the number that so many of the `count` come before.
    pub(crate) fn result(&self, count: f64, at_rank: impl Fn(f64) -> f64) -> ValueBuf {
        let quantile = |fraction: f64| match count {
            0.0 => ValueBuf::NULL,
            _ => at_rank(((count * fraction).ceil() - 1.0).max(0.0)).into(),
        };
        let Some(listed) = &self.0 else { return quantile(0.5) };
        let mut array = Writer::new();
        listed.iter().for_each(|&fraction| _ = array.push(quantile(fraction)));
        array.finish_array()
    }
}

#[derive(Clone, Debug)]
pub struct Digest {
    fractions: Fractions,
    /// A number, and how many it stands for.
    pub(super) points: Vec<[f64; 2]>,
}

impl Digest {
    pub(super) fn new(fractions: Fractions) -> Digest {
        Digest { fractions, points: Vec::new() }
    }

    /// NaN is left out.
    #[inline]
    pub fn add(&mut self, number: f64, weight: f64) {
        if self.points.len() == POINTS_MAX {
            self.compress();
        }
        if !number.is_nan() {
            self.points.push([number, weight]);
        }
    }

    fn compress(&mut self) {
        let (total, mut before) = (sort(&mut self.points), 0.0f64);
        self.points.dedup_by(|[number, weight], [mean, held]| {
            let (joint, gap) = (*held + *weight, *number - *mean);
            let fits = joint <= (total / SHARES).min(before.min(total - before - joint) / END_SHARES);
            let joins = number == mean || fits && gap.is_finite();
            if !joins {
                before += *held;
            } else if number != mean {
                *mean += gap * (*weight / joint);
            }
            *held = if joins { joint } else { *held };
            joins
        });
    }

    pub(super) fn finish(&self) -> ValueBuf {
        let mut points = self.points.clone();
        let (count, mut through) = (sort(&mut points), 0.0);
        for [_, weight] in &mut points {
            through += *weight;
            *weight = through;
        }
        self.fractions.result(count, |rank| points[points.partition_point(|[_, through]| *through <= rank)][0])
    }

    pub(super) fn held_bytes(&self) -> usize {
        size_of::<Digest>() + size_of_val(&self.points[..])
    }
}

/// Gives the total weight.
fn sort(points: &mut [[f64; 2]]) -> f64 {
    points.sort_unstable_by(|left, right| left[0].total_cmp(&right[0]));
    points.iter().map(|[_, weight]| weight).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_of_many_numbers_stays_small_and_close_in_rank() {
        const COUNT: usize = 300_000;
        let fractions = [0.0, 0.001, 0.1, 0.5, 0.9, 0.999, 1.0];
        let mut shuffled: Vec<usize> = (0..COUNT).collect();
        fastrand::Rng::with_seed(1).shuffle(&mut shuffled);
        for ranks in [(0..COUNT).collect(), shuffled] {
            let [mut whole, mut half] = [(); 2].map(|()| Digest::new(Fractions(Some(fractions.into()))));
            // The numbers are skewed, and their fourth roots are their ranks.
            ranks[..COUNT / 2].iter().for_each(|&rank| half.add((rank as f64).powi(4), 1.0));
            ranks[COUNT / 2..].iter().for_each(|&rank| whole.add((rank as f64).powi(4), 1.0));
            half.points.iter().for_each(|&[number, weight]| whole.add(number, weight));
            assert!(whole.points.len() <= POINTS_MAX);
            for (found, fraction) in whole.finish().as_value().as_array().unwrap().values().zip(fractions) {
                let error = (found.to_f64().unwrap().powf(0.25) - fraction * COUNT as f64).abs();
                assert!(
                    error <= 1.5 + COUNT as f64 * 0.001f64.min(fraction.min(1.0 - fraction) / 20.0),
                    "{fraction} {error}"
                );
            }
        }
    }
}
