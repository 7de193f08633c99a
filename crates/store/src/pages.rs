//! A segment's bytes. None is handed out before its page has passed its checksum, and the pages that mapped files
//! keep in memory stay within the cache's size.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock, Weak};

use bytes::Bytes;
use parking_lot::Mutex;
use stipple_host::Mapped;
use xxhash_rust::xxh3::xxh3_64;

use crate::fault::{Fault, Result};
use crate::packing::PADDING_BYTES;

pub(crate) const PAGE_BYTES: usize = 64 << 10;

pub(crate) const UNREADABLE: &str = "it is cut short, or the disk cannot read it";

pub(crate) fn page_checksums(data: &[u8]) -> Vec<u32> {
    data.chunks(PAGE_BYTES).map(crc32c::crc32c).collect()
}

/// Bounds the memory that segments hold. The stores of a node share one.
pub struct Cache {
    pages_max: usize,
    resident_pages: AtomicUsize,
    /// The sum of the [`Claim`]s.
    claimed_pages: AtomicUsize,
    holders: Mutex<Holders>,
}

/// The files that hold pages, and some that are gone.
#[derive(Default)]
struct Holders {
    files: Vec<Weak<Pages>>,
    evictions: u64,
}

impl Holders {
    fn add(&mut self, file: Weak<Pages>) {
        if self.files.len() == self.files.capacity() {
            self.files.retain(|holder| holder.strong_count() > 0);
        }
        self.files.push(file);
    }

    /// Any file is as likely as another. Taking the oldest would make a repeated scan of a little more than fits lose
    /// each file just before it is needed.
    fn take_victim(&mut self) -> Option<Weak<Pages>> {
        self.evictions += 1;
        let place = xxh3_64(&self.evictions.to_le_bytes()).checked_rem(self.files.len() as u64)?;
        Some(self.files.swap_remove(place as usize))
    }
}

impl Cache {
    pub fn new(bytes_max: usize) -> Arc<Cache> {
        let pages_max = bytes_max.div_ceil(PAGE_BYTES);
        Arc::new(Cache { pages_max, resident_pages: 0.into(), claimed_pages: 0.into(), holders: Mutex::default() })
    }

    pub fn resident_bytes(&self) -> usize {
        self.resident_pages.load(Relaxed) * PAGE_BYTES
    }

    /// Releases files until this many more pages fit. Claims take at most half, so that reads can always get on.
    fn make_room(&self, pages: usize, holders: &mut Holders) {
        let pages_max = self.pages_max - self.claimed_pages.load(Relaxed).min(self.pages_max / 2);
        while self.resident_pages.load(Relaxed) + pages > pages_max
            && let Some(victim) = holders.take_victim()
        {
            victim.upgrade().inspect(|victim| victim.release());
        }
    }
}

/// The share of a cache that a store takes for segments' memory that cannot be released.
pub(crate) struct Claim {
    cache: Arc<Cache>,
    pages: AtomicUsize,
}

impl Claim {
    pub fn new(cache: Arc<Cache>) -> Claim {
        Claim { cache, pages: 0.into() }
    }

    pub fn set(&self, bytes: usize) {
        let (pages, mut holders) = (bytes / PAGE_BYTES, self.cache.holders.lock());
        self.cache.claimed_pages.fetch_add(pages, Relaxed);
        self.cache.claimed_pages.fetch_sub(self.pages.swap(pages, Relaxed), Relaxed);
        self.cache.make_room(0, &mut holders);
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.cache.claimed_pages.fetch_sub(*self.pages.get_mut(), Relaxed);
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
    /// The hash of all that follows the data, which holds the checksums and so stands for the whole file.
    fingerprint: u64,
    /// The first damage that was found. Pages that pass their checksums can still be read.
    damage: OnceLock<&'static str>,
    is_lost: bool,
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
        let pages = Pages {
            name,
            fingerprint: xxh3_64(&file[data_bytes..]),
            file,
            data_bytes,
            checksums,
            damage: OnceLock::new(),
            is_lost: false,
            verified,
            resident_pages: 0.into(),
            mapping,
        };
        let is_covered = pages.checksums.len() == data_bytes.div_ceil(PAGE_BYTES) && u32::try_from(data_bytes).is_ok();
        pages.require(is_covered, "its checksums do not cover it")?;
        Ok(Arc::new(pages))
    }

    /// Stands in for a file that cannot be opened. It has one page, which no read gets past.
    pub fn lost(name: String, cause: &'static str, fingerprint: u64) -> Arc<Pages> {
        Arc::new(Pages {
            name,
            file: Bytes::new(),
            data_bytes: PADDING_BYTES,
            checksums: Vec::new(),
            fingerprint,
            damage: cause.into(),
            is_lost: true,
            verified: [AtomicBool::new(false)].into(),
            resident_pages: 0.into(),
            mapping: None,
        })
    }

    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    pub fn data_bytes(&self) -> usize {
        self.data_bytes
    }

    pub fn file_bytes(&self) -> usize {
        self.file.len()
    }

    pub fn is_in_memory(&self) -> bool {
        self.mapping.is_none() && !self.is_lost
    }

    /// Records damage.
    #[cold]
    pub fn damaged(&self, cause: &'static str) -> Fault {
        Fault::damaged(&self.name, self.damage.get_or_init(|| cause))
    }

    pub fn damage(&self) -> Option<Fault> {
        self.damage.get().map(|cause| Fault::damaged(&self.name, cause))
    }

    #[inline]
    pub fn require(&self, holds: bool, otherwise: &'static str) -> Result<()> {
        if holds { Ok(()) } else { Err(self.damaged(otherwise)) }
    }

    #[inline(always)]
    pub fn get(self: &Arc<Self>, range: Range<usize>) -> Result<&[u8]> {
        let page = range.start / PAGE_BYTES;
        let is_in_one_page = (range.start <= range.end) & (range.end <= self.data_bytes.min((page + 1) * PAGE_BYTES));
        if is_in_one_page && self.verified.get(page).is_some_and(|verified| verified.load(Relaxed)) {
            return Ok(&self.file[range]);
        }
        self.check_and_get(range)
    }

    #[inline(never)]
    fn check_and_get(self: &Arc<Self>, range: Range<usize>) -> Result<&[u8]> {
        self.require(range.start <= range.end && range.end <= self.data_bytes, "an offset lies outside it")?;
        for page in range.start / PAGE_BYTES..range.end.div_ceil(PAGE_BYTES) {
            if !self.verified[page].load(Relaxed) {
                self.verify(page)?;
            }
        }
        Ok(&self.file[range])
    }

    /// Asks the processor to fetch the byte at an offset. It reads nothing, so any offset will do.
    #[inline(always)]
    pub fn prefetch(&self, _offset: usize) {
        // SAFETY: every x86-64 processor has the instruction, and it never faults.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(self.file.as_ptr().wrapping_add(_offset).cast());
        }
    }

    /// The whole file, with every page checked.
    pub fn file(self: &Arc<Self>) -> Result<Bytes> {
        self.get(0..self.data_bytes)?;
        self.trailer()?;
        Ok(self.file.clone())
    }

    /// The same, for a reader that comes to it later. The cache may have let it go by then, so that reader releases it.
    pub fn lend(self: &Arc<Self>) -> Result<Arc<dyn Mapped>> {
        self.file()?;
        Ok(Arc::new(Lent(self.clone())))
    }

    /// What follows the data, checked.
    pub fn trailer(&self) -> Result<&[u8]> {
        let trailer = self.load(self.data_bytes..self.file.len())?;
        self.check_trailer(trailer).map(|()| trailer)
    }

    pub fn check_trailer(&self, bytes: &[u8]) -> Result<()> {
        self.require(xxh3_64(bytes) == self.fingerprint, "its trailer has changed")
    }

    pub fn check_page(&self, page: usize, bytes: &[u8]) -> Result<()> {
        self.require(crc32c::crc32c(bytes) == self.checksums[page], "a page fails its checksum")
    }

    /// Unchecked bytes, which can be touched without a bus error.
    fn load(&self, range: Range<usize>) -> Result<&[u8]> {
        let is_loaded = self.mapping.as_ref().is_none_or(|mapping| mapping.file.load(range.clone()).is_ok());
        self.require(is_loaded && !self.is_lost, UNREADABLE)?;
        Ok(&self.file[range])
    }

    /// Has every page checked again before its next read.
    pub fn distrust(&self) {
        if let Some(Mapping { cache, .. }) = &self.mapping {
            let mut holders = cache.holders.lock();
            holders.files.retain(|holder| !std::ptr::eq(holder.as_ptr(), self));
            self.release();
        }
    }

    /// Whether pages that have been checked may since have been changed by another program.
    pub fn is_suspect(&self) -> bool {
        self.resident_pages.load(Relaxed) > 0 && self.mapping.as_ref().is_some_and(|mapping| mapping.file.has_changed())
    }

    #[cold]
    fn verify(self: &Arc<Self>, page: usize) -> Result<()> {
        self.check_page(page, self.load(page * PAGE_BYTES..self.data_bytes.min((page + 1) * PAGE_BYTES))?)?;
        let Some(Mapping { cache, .. }) = &self.mapping else {
            self.verified[page].store(true, Relaxed);
            return Ok(());
        };
        let mut holders = cache.holders.lock();
        cache.make_room(1, &mut holders);
        if !self.verified[page].swap(true, Relaxed) {
            cache.resident_pages.fetch_add(1, Relaxed);
            if self.resident_pages.fetch_add(1, Relaxed) == 0 {
                holders.add(Arc::downgrade(self));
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

struct Lent(Arc<Pages>);

impl Mapped for Lent {
    fn bytes(&self) -> &[u8] {
        &self.0.file
    }

    fn release(&self) {
        self.0.distrust();
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        self.release();
    }
}
