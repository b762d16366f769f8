//! The machine, the C library and the dynamic loader, behind safe functions where that is possible.
#![allow(unsafe_code)]

mod allocator;
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
pub mod arch;
mod forks;
mod hooks;
pub mod loader;
mod local;
mod output;
pub mod stack;

pub use allocator::is_out_of_memory;
pub use hooks::{at_thread_exit, watch_forks};
pub use local::{Local, local};
pub use output::{print, print_error, say};

/// Runs a slow path without the program seeing its `errno` change.
pub fn keeping_errno<R>(work: impl FnOnce() -> R) -> R {
    // SAFETY: the C library gives each thread a valid place for its `errno`.
    let (errno, before) = unsafe { (libc::__errno_location(), *libc::__errno_location()) };
    let result = work();
    // SAFETY: as above.
    unsafe { *errno = before };
    result
}

/// Runs a slow path that may take locks or make system calls. A thread that the program has cancelled must end at one
/// of the program's calls, not at ours with a lock held.
pub fn unnoticed<R>(work: impl FnOnce() -> R) -> R {
    unsafe extern "C" {
        fn pthread_setcancelstate(state: i32, before: *mut i32) -> i32;
    }
    const DISABLE: i32 = 1;
    let mut before = 0;
    // SAFETY: the pointer is to a local.
    unsafe { pthread_setcancelstate(DISABLE, &raw mut before) };
    let result = keeping_errno(|| {
        let _no_fork = forks::NoFork::begin();
        work()
    });
    // SAFETY: as above.
    unsafe { pthread_setcancelstate(before, &raw mut before) };
    result
}

pub fn thread_id() -> u32 {
    // SAFETY: the call takes no arguments and cannot fail.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

pub fn is_main_thread() -> bool {
    thread_id() == std::process::id()
}
