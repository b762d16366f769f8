//! Has the C library tell the agent when the process and its threads begin, fork and end.

use std::ffi::c_void;
use std::sync::{Once, OnceLock};

use super::forks;
use crate::{process, recorder};

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = at_load;

#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = at_exit;

extern "C" fn at_load() {
    process::guarded(|| {
        process::start();
        super::loader::initial_count();
        super::output::error_stream_is_original();
        crate::sources::at_load();
    });
}

extern "C" fn at_exit() {
    process::guarded(process::finish);
}

extern "C" fn in_forked_child() {
    forks::in_child();
    // The parent's recorder writes to the parent's segment.
    let local = super::local();
    local.recorder.set(None);
    local.attached.set(false);
    process::guarded(process::start_afresh);
}

pub fn watch_forks() {
    static WATCHING: Once = Once::new();
    // SAFETY: `Once` makes this the only call, as dlmalloc asks. Its handler comes first, so that ours may allocate.
    WATCHING.call_once(|| unsafe {
        dlmalloc::enable_alloc_after_fork();
        libc::pthread_atfork(Some(forks::before_fork), Some(forks::in_parent), Some(in_forked_child));
    });
}

/// Has the calling thread hand its recorder back when it ends.
pub fn at_thread_exit() {
    extern "C" fn detach(_: *mut c_void) {
        process::guarded(recorder::detach);
    }
    static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
    let key = KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: the pointer is to a local, and the agent is never unloaded.
        (unsafe { libc::pthread_key_create(&raw mut key, Some(detach)) } == 0).then_some(key)
    });
    if let Some(key) = *key {
        // SAFETY: the key exists. Any value but null makes the destructor run.
        unsafe { libc::pthread_setspecific(key, std::ptr::dangling()) };
    }
}
