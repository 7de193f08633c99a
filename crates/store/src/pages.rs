//! A segment's bytes. None is handed out before its page has passed its checksum, and the pages that mapped files
//! keep in memory stay within the cache's size.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Weak};

use bytes::Bytes;
use parking_lot::Mutex;
use stipple_host::Mapped;

use crate::fault::{Fault, Result};

const PAGE_BYTES: usize = 64 << 10;

pub(crate) fn page_checksums(data: &[u8]) -> Vec<u32> {
    data.chunks(PAGE_BYTES).map(crc32c::crc32c).collect()
}

/// Bounds the memory that mapped segments hold. The stores of a node share one.
pub struct Cache {
    pages_max: usize,
    resident_pages: AtomicUsize,
    /// The files that hold pages, in the order in which they took their first.
    holders: Mutex<VecDeque<Weak<Pages>>>,
}

impl Cache {
    pub fn new(bytes_max: usize) -> Arc<Cache> {
        let pages_max = bytes_max.div_ceil(PAGE_BYTES);
        Arc::new(Cache { pages_max, resident_pages: AtomicUsize::new(0), holders: Mutex::default() })
    }

    pub fn resident_bytes(&self) -> usize {
        self.resident_pages.load(Relaxed) * PAGE_BYTES
    }
}

/// A mapped file, and the cache that it counts against.
#[derive(Clone)]
pub(crate) struct Mapping {
    pub file: Arc<dyn Mapped>,
    pub cache: Arc<Cache>,
}

impl AsRef<[u8]> for Mapping {
    fn as_ref(&self) -> &[u8] {
        self.file.bytes()
    }
}

pub(crate) struct Pages {
    name: String,
    file: Bytes,
    data_bytes: usize,
    checksums: Vec<u32>,
    /// For a mapped file these are also the resident pages, and change only under the cache's lock.
    verified: Box<[AtomicBool]>,
    resident_pages: AtomicUsize,
    mapping: Option<Mapping>,
}

impl Pages {
    /// The checksums cover the first `data_bytes` of the file.
    pub fn new(
        name: String,
        file: Bytes,
        data_bytes: usize,
        checksums: Vec<u32>,
        mapping: Option<Mapping>,
    ) -> Result<Arc<Pages>> {
        let verified = checksums.iter().map(|_| AtomicBool::new(false)).collect();
        let pages = Pages { name, file, data_bytes, checksums, verified, resident_pages: 0.into(), mapping };
        let is_covered = pages.checksums.len() == data_bytes.div_ceil(PAGE_BYTES) && u32::try_from(data_bytes).is_ok();
        pages.require(is_covered, "its checksums do not cover it")?;
        Ok(Arc::new(pages))
    }

    pub fn data_bytes(&self) -> usize {
        self.data_bytes
    }

    pub fn file_bytes(&self) -> usize {
        self.file.len()
    }

    pub fn is_mapped(&self) -> bool {
        self.mapping.is_some()
    }

    pub fn damaged(&self, cause: &'static str) -> Fault {
        Fault::damaged(&self.name, cause)
    }

    #[inline]
    pub fn require(&self, holds: bool, otherwise: &'static str) -> Result<()> {
        if holds { Ok(()) } else { Err(self.damaged(otherwise)) }
    }

    #[inline]
    pub fn get(self: &Arc<Self>, range: Range<usize>) -> Result<&[u8]> {
        self.require(range.start <= range.end && range.end <= self.data_bytes, "an offset lies outside it")?;
        for page in range.start / PAGE_BYTES..range.end.div_ceil(PAGE_BYTES) {
            if !self.verified[page].load(Relaxed) {
                self.verify(page)?;
            }
        }
        Ok(&self.file[range])
    }

    /// The whole file, with every page checked.
    pub fn file(self: &Arc<Self>) -> Result<Bytes> {
        self.get(0..self.data_bytes)?;
        Ok(self.file.clone())
    }

    #[cold]
    fn verify(self: &Arc<Self>, page: usize) -> Result<()> {
        let bytes = &self.file[page * PAGE_BYTES..self.data_bytes.min((page + 1) * PAGE_BYTES)];
        self.require(crc32c::crc32c(bytes) == self.checksums[page], "a page fails its checksum")?;
        let Some(Mapping { cache, .. }) = &self.mapping else {
            self.verified[page].store(true, Relaxed);
            return Ok(());
        };
        let mut holders = cache.holders.lock();
        while cache.resident_pages.load(Relaxed) >= cache.pages_max
            && let Some(oldest) = holders.pop_front()
        {
            oldest.upgrade().inspect(|oldest| oldest.release());
        }
        if !self.verified[page].swap(true, Relaxed) {
            cache.resident_pages.fetch_add(1, Relaxed);
            if self.resident_pages.fetch_add(1, Relaxed) == 0 {
                holders.retain(|holder| holder.strong_count() > 0);
                holders.push_back(Arc::downgrade(self));
            }
        }
        Ok(())
    }

    /// Released pages come from the disk again, so they must be checked again.
    fn release(&self) {
        if let Some(Mapping { file, cache }) = &self.mapping {
            self.verified.iter().for_each(|verified| verified.store(false, Relaxed));
            cache.resident_pages.fetch_sub(self.resident_pages.swap(0, Relaxed), Relaxed);
            file.release();
        }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        self.release();
    }
}
