//! Keeps LLVM's runtime from crashing once the first thread that used it has ended.
//!
//! If a tool asks for releases, the end of each critical section reads that thread's descriptor, even after
//! it is gone. So when that thread ends the agent stops asking, and times only the waits from then on.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

use super::abi::{Callback, Data};
use crate::interpose::call_function;

static SET_CALLBACK: AtomicUsize = AtomicUsize::new(0);
/// The process whose first thread has begun. A forked child's runtime starts again with a new one.
static BEGUN_IN: AtomicU32 = AtomicU32::new(0);
static HAS_ENDED: AtomicBool = AtomicBool::new(false);

pub fn watch(set_callback: usize) {
    SET_CALLBACK.store(set_callback, Relaxed);
    BEGUN_IN.store(0, Relaxed);
}

#[inline(always)]
pub fn has_ended() -> bool {
    HAS_ENDED.load(Relaxed)
}

pub extern "C" fn thread_begin(_: u32, thread: Data) {
    if BEGUN_IN.swap(std::process::id(), Relaxed) != std::process::id()
        && let Some(thread) = thread
    {
        thread.store(SET_CALLBACK.load(Relaxed) as u64, Relaxed);
    }
}

pub extern "C" fn thread_end(thread: Data) {
    if let Some(set_callback) = thread.map(|thread| thread.load(Relaxed)).filter(|&found| found != 0) {
        HAS_ENDED.store(true, Relaxed);
        // SAFETY: that is the runtime's `ompt_set_callback`, which takes null for no callback.
        unsafe { call_function(set_callback as usize, [Callback::MutexReleased as usize, 0]) };
    }
}
