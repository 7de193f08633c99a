//! All the unsafe code of the crate: the interpreter's heap, and two quick looks at an object.

use std::cell::Cell;
use std::ptr::{NonNull, null_mut};
use std::rc::Rc;

use rquickjs::allocator::{Allocator, RustAllocator};
use rquickjs::{Context, Object, Runtime, qjs};
use stipple_document::{Code, Error};

use super::Watchdog;

/// Larger than the pages from which QuickJS serves its small objects.
const LARGE_BYTES_MIN: usize = 64 << 10;

/// A new runtime and its context, whose memory the watchdog limits.
pub(super) fn start(watchdog: Rc<Watchdog>) -> rquickjs::Result<(Runtime, Context)> {
    let owner = Rc::new(Cell::new(None));
    let runtime = Runtime::new_with_alloc(Heap { watchdog, bytes: 0, owner: owner.clone() })?;
    let context = Context::full(&runtime)?;
    owner.set(NonNull::new(context.get_runtime_ptr()));
    Ok((runtime, context))
}

/// Counts a runtime's memory. QuickJS's own limit would only throw, and scripts can catch that.
struct Heap {
    watchdog: Rc<Watchdog>,
    bytes: usize,
    /// The runtime that allocates here, once it has started.
    owner: Rc<Cell<Option<NonNull<qjs::JSRuntime>>>>,
}

impl Heap {
    /// QuickJS builds its out-of-memory error while an object may be half resized, and a collection
    /// at that moment would crash the process. The job has failed, so it needs no more of them.
    fn refuse(&self) -> *mut u8 {
        if let Some(runtime) = self.owner.get() {
            // SAFETY: only that runtime allocates here, so it is alive, and the call only sets a field.
            unsafe { qjs::JS_SetGCThreshold(runtime.as_ptr(), qjs::size_t::MAX) };
        }
        null_mut()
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
        let block = if is_refused { self.refuse() } else { allocate() };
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

/// A copy of the object's first `bytes_max` bytes, if it is an `ArrayBuffer`.
pub(super) fn buffer_bytes(object: &Object, bytes_max: usize) -> Option<Vec<u8>> {
    // SAFETY: the first call only reads the object's header. No JavaScript runs during the copy, so
    // nothing can change or free the bytes.
    unsafe {
        qjs::JS_IsArrayBuffer(object.as_raw())
            .then(|| object.as_array_buffer()?.as_bytes().map(|bytes| bytes[..bytes.len().min(bytes_max)].to_vec()))?
    }
}

/// Whether the object is of no special class. Asking `rquickjs` would build an exception each time.
pub(super) fn is_ordinary(object: &Object) -> bool {
    const OBJECT_CLASS: qjs::JSClassID = 1;
    // SAFETY: the call only reads the header of an object that the borrow keeps alive.
    unsafe { qjs::JS_GetClassID(object.as_raw()) == OBJECT_CLASS }
}
