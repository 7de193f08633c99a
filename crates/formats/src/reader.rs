//! What the readers of text clouds and PLY files offer to a [`Scan`](crate::Scan).

use stipple_document::columns::Columns;

use crate::{LOCATION_FIELD, Problem};

pub(crate) trait Reader: Send {
    /// The next rows in the file's order, from one to `rows_max` of them, or `None` at the end. The same calls give the
    /// same rows. `X`, `Y` and `Z` are finite doubles, and no field is named `_id` or `Loc`.
    fn read(&mut self, rows_max: usize) -> Result<Option<Columns>, Problem>;

    /// How many points the file declares, if it does.
    fn point_count(&self) -> Option<u64>;

    /// How much of the file the rows so far have taken.
    fn bytes_read(&self) -> u64;

    /// What the user should be told about how the file is understood.
    fn notices(&self) -> Vec<String>;
}

/// `given`, changed as little as it takes to be a name that is not `taken` and that a query can spell.
pub(crate) fn free_name(given: &str, taken: impl Fn(&str) -> bool) -> String {
    let mut name = given.replace(['.', '$', '\0'], "_");
    let stem = format!("Extra{name}");
    let mut others = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}{number}")));
    while ["", "_id", LOCATION_FIELD].contains(&name.as_str()) || taken(&name) {
        name = others.next().expect("the numbers do not end");
    }
    name
}
