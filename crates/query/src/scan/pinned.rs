//! [`Morsels`] that outlast one call, for work that threads share a batch at a time.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use stipple_document::{Doc, Result};
use stipple_geo::Rect;
use stipple_store::{Keeps, Table};

use super::Morsels;
use super::units::{Place, Unit, plan};
use crate::Filter;

pub struct PinnedMorsels {
    table: Arc<Table>,
    filter: Filter,
    units: Vec<Unit>,
    taken: AtomicUsize,
}

impl PinnedMorsels {
    pub fn new(table: Arc<Table>, filter: Filter) -> Result<PinnedMorsels> {
        Ok(PinnedMorsels { units: plan(&table, &filter)?, table, filter, taken: AtomicUsize::new(0) })
    }

    /// Drops the morsels whose boxes in the geo index the test refuses. The table has such an index.
    pub fn keep_meeting(&mut self, meets: impl Fn(&Rect) -> bool) {
        let table = &self.table;
        self.units.retain(|unit| match unit.place {
            Place::Page(page) => meets(&table.memtable().pages()[page].bounds()),
            Place::Block { part, block } => {
                let index = table.parts()[part].segment().spatial(table.layout());
                index.is_none_or(|index| index.block_box(block).is_some_and(|rect| meets(&rect)))
            }
        });
    }

    /// Visits the next morsel that no thread has taken, and says whether there was one.
    pub fn visit_next(&self, keeps: Option<Keeps>, visit: impl FnMut(Doc) -> Result<()>) -> Result<bool> {
        let Some(unit) = self.units.get(self.taken.fetch_add(1, Ordering::Relaxed)) else { return Ok(false) };
        let one = Morsels { table: &self.table, filter: &self.filter, units: vec![unit.clone()] };
        match keeps {
            Some(keeps) => one.visit_kept(0, keeps, visit)?,
            None => one.visit_documents(0, visit)?,
        }
        Ok(true)
    }
}
