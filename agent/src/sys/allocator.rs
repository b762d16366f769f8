//! The agent's own heap. A program's `malloc` may itself be recorded, and so must not be called from here.

use std::alloc::{GlobalAlloc, Layout};

use dlmalloc::GlobalDlmalloc;

const CACHE_LINE: usize = 64;

/// Gives each block whole cache lines, so that what one thread writes never shares a line with another's.
struct WholeLines;

#[global_allocator]
static ALLOCATOR: WholeLines = WholeLines;

fn in_whole_lines(layout: Layout) -> Layout {
    layout.align_to(CACHE_LINE).map_or(layout, |aligned| aligned.pad_to_align())
}

// SAFETY: each block is at least as large and as aligned as asked, and is freed by the layout that it got.
unsafe impl GlobalAlloc for WholeLines {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's own request, made larger.
        super::keeping_errno(|| unsafe { GlobalDlmalloc.alloc(in_whole_lines(layout)) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        super::keeping_errno(|| unsafe { GlobalDlmalloc.dealloc(block, in_whole_lines(layout)) });
    }
}
