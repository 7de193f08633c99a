//! All the unsafe code of the crate: the interpreter's heap, and two quick looks at an object.

use std::ptr::null_mut;
use std::rc::Rc;

use rquickjs::allocator::{Allocator, RustAllocator};
use rquickjs::{Object, qjs};
use stipple_document::{Code, Error};

use super::Watchdog;

/// Larger than the pages from which QuickJS serves its small objects.
const LARGE_BYTES_MIN: usize = 64 << 10;

/// Counts a runtime's memory. QuickJS's own limit would only throw, and scripts can catch that.
pub(super) struct Heap {
    watchdog: Rc<Watchdog>,
    bytes: usize,
}

impl Heap {
    pub fn new(watchdog: Rc<Watchdog>) -> Heap {
        Heap { watchdog, bytes: 0 }
    }

    /// Runs `allocate`, which replaces a block of `old_bytes` by one of `new_bytes`, if that is allowed.
    fn resize(&mut self, old_bytes: usize, new_bytes: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
        let (wanted, allowed) = ((self.bytes - old_bytes).saturating_add(new_bytes), self.watchdog.heap_bytes_max());
        if wanted > allowed && self.watchdog.check().is_ok() {
            let message = format!("JavaScript needed more than its {} MiB of memory", allowed >> 20);
            self.watchdog.fail(Error::new(Code::ExceededMemoryLimit, message));
        }
        // Steps that build large values are slow, so thousands of them must not pass between polls.
        // Small requests get some slack, so that the interpreter can unwind in good order.
        let is_refused =
            if new_bytes >= LARGE_BYTES_MIN { self.watchdog.must_stop() } else { wanted > allowed + allowed / 4 };
        let block = if is_refused { null_mut() } else { allocate() };
        if !block.is_null() {
            // SAFETY: `RustAllocator` has just returned the block.
            self.bytes = self.bytes - old_bytes + unsafe { RustAllocator::usable_size(block) };
        }
        block
    }
}

// SAFETY: every block comes from `RustAllocator` and goes back to it, so it has that allocator's size
// and alignment, and the callers' promises about a block pass on unchanged. A refusal is a null
// pointer, which leaves any old block in place.
unsafe impl Allocator for Heap {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        self.resize(0, size, || RustAllocator.alloc(size))
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        self.resize(0, count.saturating_mul(size), || RustAllocator.calloc(count, size))
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        unsafe {
            self.bytes -= RustAllocator::usable_size(block);
            RustAllocator.dealloc(block);
        }
    }

    unsafe fn realloc(&mut self, block: *mut u8, size: usize) -> *mut u8 {
        if block.is_null() {
            return self.alloc(size);
        }
        unsafe { self.resize(RustAllocator::usable_size(block), size, || RustAllocator.realloc(block, size)) }
    }

    unsafe fn usable_size(block: *mut u8) -> usize {
        unsafe { RustAllocator::usable_size(block) }
    }
}

/// A copy of the object's bytes, if it is an `ArrayBuffer`.
pub(super) fn buffer_bytes(object: &Object) -> Option<Vec<u8>> {
    // SAFETY: the first call only reads the object's header. No JavaScript runs during the copy, so
    // nothing can change or free the bytes.
    unsafe { qjs::JS_IsArrayBuffer(object.as_raw()).then(|| object.as_array_buffer()?.as_bytes().map(<[u8]>::to_vec))? }
}

/// Whether the object is of no special class. Asking `rquickjs` would build an exception each time.
pub(super) fn is_ordinary(object: &Object) -> bool {
    const OBJECT_CLASS: qjs::JSClassID = 1;
    // SAFETY: the call only reads the header of an object that the borrow keeps alive.
    unsafe { qjs::JS_GetClassID(object.as_raw()) == OBJECT_CLASS }
}
