//! Which of a table's indexes one query may use, and a count of its work for `explain`.
//!
//! Both travel with that query's own view of the table. Any other query sees every index that is not hidden, and
//! counts nothing.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use stipple_document::{IndexSpec, Path};

use crate::index::Index;
use crate::table::Table;

#[derive(Clone, Debug, Default)]
pub enum Choice {
    #[default]
    Free,
    NoIndex,
    /// This index is used wherever a segment has it, however many rows it leaves.
    Index(Box<IndexSpec>),
}

#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// Each index that gave rows, by name, in the order of first use.
    pub indexes: Vec<IndexUse>,
    /// The live rows of the segments in which a scan was preferred to every index.
    pub scanned_rows: u64,
    /// The part and number of each block from which anything was read.
    pub blocks_read: BTreeSet<(usize, usize)>,
    /// Rows that were tested or taken, in segments and in the memtable.
    pub rows_examined: u64,
    pub unsealed_rows_examined: u64,
}

#[derive(Clone, Debug, Default)]
pub struct IndexUse {
    pub name: String,
    /// The live rows of the segments in which it was used.
    pub covered_rows: u64,
    pub keys: u64,
    /// Whether it gave rows in the order of a sort.
    pub is_walked: bool,
}

#[derive(Default)]
pub(crate) struct Steering {
    choice: Choice,
    tally: Option<Arc<Mutex<Tally>>>,
}

impl Tally {
    pub fn index(&mut self, name: &str) -> &mut IndexUse {
        let at = self.indexes.iter().position(|used| used.name == name).unwrap_or_else(|| {
            self.indexes.push(IndexUse { name: name.to_owned(), ..IndexUse::default() });
            self.indexes.len() - 1
        });
        &mut self.indexes[at]
    }
}

impl Table {
    /// A view for one query, which goes on counting if this one does.
    pub fn choosing(&self, choice: Choice) -> Table {
        self.steered(Steering { choice, tally: self.steering.as_ref().and_then(|steering| steering.tally.clone()) })
    }

    /// A view for one query, which counts its work.
    pub fn counting(&self) -> Table {
        self.steered(Steering { choice: self.choice().clone(), tally: Some(Arc::default()) })
    }

    fn steered(&self, steering: Steering) -> Table {
        let mut view = self.clone();
        view.steering = Some(Arc::new(steering));
        view
    }

    #[inline]
    pub fn choice(&self) -> &Choice {
        self.steering.as_ref().map_or(&Choice::Free, |steering| &steering.choice)
    }

    /// `note` is called only if this view counts.
    #[inline]
    pub fn tally(&self, note: impl FnOnce(&mut Tally)) {
        if let Some(tally) = self.steering.as_ref().and_then(|steering| steering.tally.as_ref()) {
            note(&mut tally.lock());
        }
    }

    /// The indexes that the choice leaves, hidden ones included.
    #[inline]
    pub fn chosen(&self) -> &[IndexSpec] {
        match self.choice() {
            Choice::Free => self.layout().indexes(),
            Choice::NoIndex => &[],
            Choice::Index(only) => std::slice::from_ref(&**only),
        }
    }

    /// The indexes that this view's query may use.
    #[inline]
    pub fn offered(&self) -> impl Iterator<Item = &IndexSpec> + Clone {
        self.chosen().iter().filter(|index| !index.is_hidden)
    }

    #[inline]
    pub fn offers_ids(&self) -> bool {
        match self.choice() {
            Choice::Free => true,
            Choice::NoIndex => false,
            Choice::Index(only) => only.fields[0].path.as_str() == "_id",
        }
    }

    /// The name under which the query finds rows by `_id`, if it [may](Table::offers_ids).
    pub fn offered_ids_name(&self) -> &str {
        if let Choice::Index(only) = self.choice() { &only.name } else { IndexSpec::ID_NAME }
    }

    /// The name under which the query may use one of a segment's indexes. One that has been dropped has none.
    #[inline]
    pub fn offer_of(&self, index: Index) -> Option<&str> {
        let offered = self.offered().find(|spec| index.serves(spec)).map(|spec| &*spec.name);
        offered.or_else(|| (index.is_of_ids() && self.offers_ids()).then(|| self.offered_ids_name()))
    }

    /// [`Table::offer_of`] for the elements at a path. An index that starts with the path comes before others.
    pub fn offer_of_elements(&self, path: &Path) -> Option<&str> {
        let place = |spec: &IndexSpec| spec.fields.iter().position(|field| field.path == *path);
        let offered = self.offered().filter_map(|spec| Some((place(spec)?, &*spec.name)));
        offered.min_by_key(|(place, _)| *place).map(|(_, name)| name)
    }
}
