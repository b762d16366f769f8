//! The agent's own heap. A program's `malloc` may itself be recorded, and so must not be called from here.
//!
//! Rust aborts the process when an allocation fails, as under `ulimit -v` it may. A reserve then takes over until
//! recording has stopped. It grows with the largest block, since the next request may be to double that.

use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};
use std::sync::{Mutex, OnceLock, PoisonError};

use dlmalloc::GlobalDlmalloc;

use super::guards::{keeping_errno, with_signals_blocked};

const CACHE_LINE: usize = 64;
const FIRST_RESERVE_BYTES: usize = 512 << 10;
/// Several threads may each double a table at once.
const RESERVE_PER_BLOCK: usize = 8;

static FIRST_RESERVE: [AtomicU8; FIRST_RESERVE_BYTES] = [const { AtomicU8::new(0) }; FIRST_RESERVE_BYTES];
/// The unused addresses of the reserve, once the first has been touched or outgrown.
static RESERVE: Mutex<Option<std::ops::Range<usize>>> = Mutex::new(None);
static RESERVE_BYTES: AtomicUsize = AtomicUsize::new(FIRST_RESERVE_BYTES);
static IS_OUT_OF_MEMORY: AtomicBool = AtomicBool::new(false);
static ON_LOW_MEMORY: OnceLock<fn()> = OnceLock::new();

/// Gives each block whole cache lines, so that what one thread writes never shares a line with another's.
struct WholeLines;

#[global_allocator]
static ALLOCATOR: WholeLines = WholeLines;

fn in_whole_lines(layout: Layout) -> Layout {
    layout.align_to(CACHE_LINE).map_or(layout, |aligned| aligned.pad_to_align())
}

/// Whether recording must stop.
pub fn is_out_of_memory() -> bool {
    IS_OUT_OF_MEMORY.load(Relaxed)
}

/// `notify` runs inside a failed allocation, so it may neither allocate nor take a lock.
pub fn on_low_memory(notify: fn()) {
    ON_LOW_MEMORY.get_or_init(|| notify);
}

#[cold]
fn run_out() {
    IS_OUT_OF_MEMORY.store(true, Relaxed);
    if let Some(notify) = ON_LOW_MEMORY.get() {
        notify();
    }
}

#[cold]
fn from_reserve(layout: Layout) -> *mut u8 {
    run_out();
    let mut reserve = RESERVE.lock().unwrap_or_else(PoisonError::into_inner);
    let first = FIRST_RESERVE.as_ptr_range();
    let unused = reserve.get_or_insert(first.start as usize..first.end as usize);
    let block = unused.start.next_multiple_of(layout.align());
    if block.saturating_add(layout.size()) > unused.end {
        return std::ptr::null_mut();
    }
    unused.start = block + layout.size();
    block as *mut u8
}

#[cold]
fn grow_reserve(bytes: usize) {
    use libc::{MAP_ANONYMOUS, MAP_FAILED, MAP_PRIVATE, PROT_READ, PROT_WRITE};
    let mut reserve = RESERVE.lock().unwrap_or_else(PoisonError::into_inner);
    if is_out_of_memory() || bytes <= RESERVE_BYTES.load(Relaxed) {
        return;
    }
    // SAFETY: the new mapping is anywhere, and nothing was taken from the old one, as memory has not run out.
    unsafe {
        let start = libc::mmap(
            std::ptr::null_mut(),
            bytes,
            PROT_READ | PROT_WRITE,
            MAP_PRIVATE | MAP_ANONYMOUS,
            -1,
            0,
        );
        if start == MAP_FAILED {
            return run_out();
        }
        if let Some(old) = reserve.replace(start as usize..start as usize + bytes) {
            libc::munmap(old.start as _, old.len());
        }
    }
    RESERVE_BYTES.store(bytes, Relaxed);
}

// SAFETY: each block is at least as large and as aligned as asked, and is freed by the layout that it got.
unsafe impl GlobalAlloc for WholeLines {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let layout = in_whole_lines(layout);
        with_signals_blocked(|| {
            keeping_errno(|| {
                // SAFETY: the caller's own request, made larger.
                let block = unsafe { GlobalDlmalloc.alloc(layout) };
                if block.is_null() {
                    return from_reserve(layout);
                }
                if layout.size() > RESERVE_BYTES.load(Relaxed) / RESERVE_PER_BLOCK {
                    grow_reserve(layout.size().next_power_of_two() * RESERVE_PER_BLOCK);
                }
                block
            })
        })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let reserve_holds_it = || {
            let reserve = RESERVE.lock().unwrap_or_else(PoisonError::into_inner);
            reserve.as_ref().is_some_and(|unused| {
                (unused.end - RESERVE_BYTES.load(Relaxed)..unused.end).contains(&(block as usize))
            })
        };
        with_signals_blocked(|| {
            if !(is_out_of_memory() && reserve_holds_it()) {
                // SAFETY: as above.
                keeping_errno(|| unsafe { GlobalDlmalloc.dealloc(block, in_whole_lines(layout)) });
            }
        });
    }
}
