//! Puts the rows of a new segment in the order of an index: by each of its paths in turn.

use std::borrow::Cow;

use stipple_document::Path;

use crate::fault::Result;
use crate::sort::{Sorted, Values};
use crate::source::Source;

/// The source's rows in the order of `paths`, and how many of the paths after the first order the ties. The last path
/// is `_id`, whose order is `by_id`, and `stored` is the order in which the rows are stored.
///
/// It sorts by the last path first, and each later pass leaves ties as it found them.
pub(crate) fn permute(source: &dyn Source, paths: &[Path], stored: &[u32], by_id: &Sorted) -> Result<(Sorted, usize)> {
    let (mut so_far, mut ordering_paths) = (Cow::Borrowed(by_id), paths.len() - 1);
    for (level, path) in paths[..paths.len() - 1].iter().enumerate().rev() {
        let mut order = &so_far.rows[..];
        if so_far.sorted_rows < order.len() {
            // An array has no one place, so neither the next path nor those after it can order the rows.
            (order, ordering_paths) = (stored, level);
        }
        so_far = Cow::Owned(Values::read(source, path)?.sort(order)?);
    }
    Ok((so_far.into_owned(), ordering_paths))
}
