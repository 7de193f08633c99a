//! The box around some points.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    min: [f64; 3],
    max: [f64; 3],
}

impl Default for Bounds {
    fn default() -> Self {
        Self { min: [f64::INFINITY; 3], max: [f64::NEG_INFINITY; 3] }
    }
}

impl Bounds {
    /// From the `X`, the `Y` and the `Z` of each point.
    pub fn of(positions: [&[f64]; 3]) -> Self {
        let ranges = positions.map(|values| {
            values.iter().fold([f64::INFINITY, f64::NEG_INFINITY], |[min, max], &value| {
                [if value < min { value } else { min }, if value > max { value } else { max }]
            })
        });
        Self { min: ranges.map(|[min, _]| min), max: ranges.map(|[_, max]| max) }
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            min: [0, 1, 2].map(|axis| self.min[axis].min(other.min[axis])),
            max: [0, 1, 2].map(|axis| self.max[axis].max(other.max[axis])),
        }
    }

    /// The least and the greatest of each coordinate, if there are any points.
    pub fn corners(self) -> Option<[[f64; 3]; 2]> {
        (self.min[0] <= self.max[0]).then_some([self.min, self.max])
    }
}
