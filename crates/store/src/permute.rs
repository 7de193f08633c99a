//! Puts the rows of a new segment in the order of an index: by each of its paths in turn.

use std::borrow::Cow;

use stipple_document::Path;

use crate::fault::Result;
use crate::format::IndexHeader;
use crate::sort::{Sorted, Values};
use crate::source::Source;

/// The source's rows in the order of the path of `first` and then of `later`, and a header that lacks only their lane.
/// `stored` is the order in which the rows are stored.
///
/// It sorts by the last path first, and each later pass leaves ties as it found them.
pub(crate) fn permute(
    source: &dyn Source,
    first: &mut Values,
    later: &[Path],
    stored: &[u32],
) -> Result<(Vec<u32>, IndexHeader)> {
    let (mut so_far, mut ordering_paths) = (Cow::Borrowed(stored), later.len());
    for (level, path) in later.iter().enumerate().rev() {
        let Sorted { rows, sorted_rows, .. } = Values::read(source, path)?.sort(&so_far)?;
        if sorted_rows < rows.len() {
            // An array has no one place, so neither this path nor those after it can order the rows.
            (so_far, ordering_paths) = (Cow::Borrowed(stored), level);
        } else {
            so_far = Cow::Owned(rows);
        }
    }
    let Sorted { rows, sorted_rows, ordinal_kind } = first.sort(&so_far)?;
    let header = IndexHeader {
        path: first.path.to_string(),
        lane: None,
        sorted_rows: sorted_rows as u32,
        ordinal_type: ordinal_kind.map_or(0, |kind| kind as u32),
        later_paths: later.iter().map(Path::to_string).collect(),
        ordering_paths: ordering_paths as u32,
    };
    Ok((rows, header))
}
