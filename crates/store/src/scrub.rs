//! Reads a store's files back from the disk, in small steps, so that damage is found while other copies are still good.
//!
//! A pass takes the manifest and then the segments by rising number. It trusts no cache and no earlier check. Files
//! that are written during a pass wait for the next, so a pass ends however fast they come.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

use crate::fault::Result;
use crate::folder::{Durable, Folder, MISSING, Written};
use crate::manifest::{MANIFEST_NAME, Tables, segment_name};
use crate::pages::{PAGE_BYTES, Pages, UNREADABLE};

/// What one step did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scrubbed {
    pub bytes: usize,
    /// The next step starts a new pass.
    pub is_pass_done: bool,
    /// The manifest was damaged, and has been written again from memory.
    pub repaired_manifest: bool,
}

/// Where the next step starts. File zero is the manifest.
#[derive(Clone, Copy)]
pub(crate) struct ScrubPlace {
    file: u64,
    page: usize,
    last_file: u64,
}

impl ScrubPlace {
    /// The start of a pass over the files that exist at its first step, and over later ones up to this one.
    pub fn start(last_file: u64) -> ScrubPlace {
        ScrubPlace { file: 0, page: 0, last_file }
    }
}

impl Folder {
    pub fn scrub(&mut self, tables: &Tables, bytes_max: usize) -> Result<Scrubbed> {
        let mut step = Scrubbed::default();
        if self.scrub_place.file == 0 {
            self.scrub_place.file = 1;
            self.scrub_place.last_file = self.scrub_place.last_file.max(self.last_file);
            self.scrub_manifest(&mut step)?;
        }
        let last_file = self.scrub_place.last_file;
        let parts = tables.values().flat_map(|table| table.parts());
        let files: BTreeMap<u64, &Pages> = parts
            .map(|part| (part.file.load(Relaxed), &*part.segment.lanes.pages))
            .filter(|(file, pages)| *file <= last_file && self.files.contains_key(file) && pages.damage().is_none())
            .collect();
        for (&file, pages) in files.range(self.scrub_place.file..) {
            if step.bytes >= bytes_max.max(1) {
                return Ok(step);
            }
            let first = if file == self.scrub_place.file { self.scrub_place.page } else { 0 };
            let end = first + (bytes_max - step.bytes).div_ceil(PAGE_BYTES).max(1);
            self.scrub_place = ScrubPlace { file: file + 1, page: 0, last_file };
            step.bytes += self.scrub_pages(file, pages, first, end).inspect_err(|_| pages.distrust())?;
            if end < pages.data_bytes().div_ceil(PAGE_BYTES) {
                self.scrub_place = ScrubPlace { file, page: end, last_file };
                return Ok(step);
            }
        }
        self.scrub_place = ScrubPlace::start(0);
        Ok(Scrubbed { is_pass_done: true, ..step })
    }

    fn scrub_manifest(&mut self, step: &mut Scrubbed) -> Result<()> {
        let Durable::Manifest(expected) = &self.durable else { return Ok(()) };
        step.bytes += expected.len();
        if !self.read(MANIFEST_NAME, 0, expected.len() + 1).is_ok_and(|found| found == *expected) {
            self.replace_manifest(expected.clone(), &Written::new()).inspect_err(|_| self.remove_leftovers())?;
            step.repaired_manifest = true;
        }
        Ok(())
    }

    /// Checks the pages from `first` up to `end`, and after the last page the trailer. Says how many bytes it read.
    fn scrub_pages(&self, file: u64, pages: &Pages, first: usize, end: usize) -> Result<usize> {
        let (start, data_end) = (first * PAGE_BYTES, pages.data_bytes().min(end.saturating_mul(PAGE_BYTES)));
        let is_last = data_end == pages.data_bytes();
        // One byte more shows a file that has grown.
        let read_end = if is_last { pages.file_bytes() + 1 } else { data_end };
        let bytes = self.read(&segment_name(file), start, read_end - start);
        let bytes = bytes.map_err(|fault| if fault.is_missing() { pages.damaged(MISSING) } else { fault })?;
        let (data, trailer) = bytes.split_at_checked(data_end - start).ok_or_else(|| pages.damaged(UNREADABLE))?;
        data.chunks(PAGE_BYTES).zip(first..).try_for_each(|(bytes, page)| pages.check_page(page, bytes))?;
        if is_last {
            pages.check_trailer(trailer)?;
        }
        Ok(bytes.len())
    }
}
