//! Totals over all the parts of a store. They are worked out once for each version of its tables, so that upkeep
//! costs an idle store almost nothing, however many tables it has.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::fault::Fault;
use crate::folder::Files;
use crate::manifest::{INLINE_BYTES_MAX, Tables};
use crate::pages::Pages;
use crate::table::Table;

pub(crate) struct Census {
    /// The version that was counted.
    pub tables: Tables,
    pub stored_bytes: u64,
    pub unwritten_bytes: u64,
    pub dead_bytes: u64,
    /// The memory that no eviction frees: block headers, and the segments that are not mapped.
    pub held_bytes: usize,
    /// The segments that are mapped from files.
    pub mapped: Vec<Arc<Pages>>,
    in_memory: Vec<Arc<Pages>>,
    condemned: Option<Arc<Table>>,
}

impl Census {
    /// `files` are those of the durable manifest.
    pub fn take(tables: Tables, mut files: Files) -> Census {
        let (mut mapped, mut in_memory, mut header_bytes) = (Vec::new(), Vec::new(), 0);
        for part in tables.values().flat_map(|table| table.parts()) {
            let pages = part.segment.lanes.pages.clone();
            if pages.is_in_memory() { &mut in_memory } else { &mut mapped }.push(pages);
            header_bytes += part.segment.lanes.header_bytes();
            files.remove(&part.file.load(Relaxed));
        }
        let bytes = |pages: &Arc<Pages>| pages.file_bytes() as u64;
        Census {
            stored_bytes: mapped.iter().chain(&in_memory).map(bytes).sum(),
            unwritten_bytes: in_memory.iter().map(bytes).filter(|&bytes| bytes > INLINE_BYTES_MAX as u64).sum(),
            dead_bytes: files.values().sum(),
            held_bytes: header_bytes + in_memory.iter().map(|pages| pages.file_bytes()).sum::<usize>(),
            condemned: tables.values().find(|table| table.usable().is_err()).cloned(),
            tables,
            mapped,
            in_memory,
        }
    }

    pub fn damage(&self) -> Option<Fault> {
        let missed_write = self.condemned.as_ref().and_then(|table| table.damage());
        missed_write.or_else(|| self.mapped.iter().chain(&self.in_memory).find_map(|pages| pages.damage()))
    }
}
