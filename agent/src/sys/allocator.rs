//! The agent's own heap. A program's `malloc` may itself be recorded, and so must not be called from here.

use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicUsize};

use dlmalloc::GlobalDlmalloc;

const CACHE_LINE: usize = 64;
const RESERVE_BYTES: usize = 8 << 20;

/// Rust aborts the process when an allocation fails, as under `ulimit -v` it may. This takes over then, until
/// recording stops. Only one event on a tree of tens of thousands of rows asks for more. Unused, it is only address space.
static RESERVE: [AtomicU8; RESERVE_BYTES] = [const { AtomicU8::new(0) }; RESERVE_BYTES];
static RESERVE_USED: AtomicUsize = AtomicUsize::new(0);

/// Gives each block whole cache lines, so that what one thread writes never shares a line with another's.
struct WholeLines;

#[global_allocator]
static ALLOCATOR: WholeLines = WholeLines;

fn in_whole_lines(layout: Layout) -> Layout {
    layout.align_to(CACHE_LINE).map_or(layout, |aligned| aligned.pad_to_align())
}

/// Whether so much of the reserve is gone that recording must stop.
pub fn is_out_of_memory() -> bool {
    RESERVE_USED.load(Relaxed) > RESERVE_BYTES / 8
}

#[cold]
fn from_reserve(layout: Layout) -> *mut u8 {
    let bytes = layout.size().saturating_add(layout.align());
    let start = RESERVE_USED.fetch_add(bytes.min(RESERVE_BYTES), Relaxed);
    // The caller may hold any lock, so each thread is left to notice at its next event.
    crate::process::announce();
    let Some(room) = RESERVE.get(start..start.saturating_add(bytes)) else { return std::ptr::null_mut() };
    let block = room.as_ptr().cast::<u8>().cast_mut();
    block.map_addr(|address| address.next_multiple_of(layout.align()))
}

// SAFETY: each block is at least as large and as aligned as asked, and is freed by the layout that it got.
unsafe impl GlobalAlloc for WholeLines {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let layout = in_whole_lines(layout);
        // SAFETY: the caller's own request, made larger.
        let block = super::keeping_errno(|| unsafe { GlobalDlmalloc.alloc(layout) });
        if block.is_null() { from_reserve(layout) } else { block }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if !RESERVE.as_ptr_range().contains(&block.cast_const().cast()) {
            // SAFETY: as above.
            super::keeping_errno(|| unsafe { GlobalDlmalloc.dealloc(block, in_whole_lines(layout)) });
        }
    }
}
