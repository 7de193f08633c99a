//! The same lines at each size.

use super::*;
use crate::data::Data;
use crate::report::rounded;

const DEFAULT_SIZES: &[usize] = &[1_000_000, 10_000_000, 100_000_000];

pub fn heats(options: &Options) -> Vec<Heat> {
    let heat = |&points: &usize| {
        let data = Data { points: Some(points), is_shuffled: options.shuffled, is_streamed: true, ..Data::SCAN };
        Heat::new(&format!("{} points", rounded(points as f64)), data, [LOAD, HISTOGRAM, FILTERED_GRID, NEAREST])
    };
    let sizes = if options.sizes.is_empty() { DEFAULT_SIZES } else { &options.sizes };
    sizes.iter().map(heat).collect()
}
