//! What a standard deviation is computed from.

use stipple_document::ValueBuf;

/// A count, a mean, and the sum of squared distances from the mean. Unlike a sum of squares, it does not cancel.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moments {
    pub(super) count: f64,
    pub(super) mean: f64,
    pub(super) squares: f64,
}

impl Moments {
    /// Welford's update, which gives MongoDB's last digits for the same order.
    pub(super) fn add(&mut self, number: f64) {
        let gap = number - self.mean;
        self.count += 1.0;
        self.mean += gap / self.count;
        self.squares += gap * (number - self.mean);
    }

    /// Takes at least one number.
    pub fn add_all(&mut self, numbers: &[f64]) {
        let (count, first) = (numbers.len() as f64, numbers[0]);
        let mean = first + numbers.iter().map(|number| number - first).sum::<f64>() / count;
        // A number that is not finite makes this NaN.
        let squares = numbers.iter().map(|number| (number - mean) * (number - mean)).sum();
        self.merge(Moments { count, mean, squares });
    }

    pub(super) fn merge(&mut self, other: Moments) {
        if self.count == 0.0 {
            *self = other;
        } else if other.count > 0.0 {
            let (count, gap) = (self.count + other.count, other.mean - self.mean);
            self.squares += other.squares + gap * gap * (self.count * other.count / count);
            self.mean += gap * other.count / count;
            self.count = count;
        }
    }

    pub(super) fn deviation(self, is_sample: bool) -> ValueBuf {
        match self.count - f64::from(is_sample) {
            ..1.0 => ValueBuf::NULL,
            freedom => (self.squares / freedom).sqrt().into(),
        }
    }
}
