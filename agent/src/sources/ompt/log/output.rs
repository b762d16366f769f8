//! Writes the log's lines, each by one system call, so that those of threads and processes stay whole.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{self, Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::settings;
use crate::sys;

static HAS_FAILED: AtomicBool = AtomicBool::new(false);

/// A relative path counts from where the program started.
pub fn file() -> Option<&'static Path> {
    static PATH: OnceLock<Option<PathBuf>> = OnceLock::new();
    PATH.get_or_init(|| settings::get().log.clone().map(|log| path::absolute(&log).unwrap_or(log))).as_deref()
}

pub fn write(text: &str) {
    let line = format!("ompt {} {} {text}\n", std::process::id(), sys::thread_id());
    match file() {
        _ if HAS_FAILED.load(Relaxed) => {}
        None => sys::print_error(&line),
        Some(path) => {
            if let Err(error) = without_signals(|| append(path, &line))
                && !HAS_FAILED.swap(true, Relaxed)
            {
                sys::say(&format!("the event log stops here: cannot write to {}: {error}", path.display()));
            }
        }
    }
}

/// The file is never left open, because the program could close its descriptor and give the number to a file of its own.
fn append(path: &Path, line: &str) -> io::Result<()> {
    // PreparedFork a named pipe must not wait for a reader, but writing waits for one that is slow.
    let mut file = OpenOptions::new().append(true).create(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    // SAFETY: the descriptor is open, and the call takes no pointer.
    unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETFL, libc::O_APPEND) };
    file.write_all(line.as_bytes())
}

/// A pipe with no reader, or a file at its size limit, must not kill the program.
fn without_signals(write: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let (mut fatal, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is a local, and is filled in before it is read. On Linux the mask is the thread's own.
    unsafe {
        libc::sigemptyset(fatal.as_mut_ptr());
        libc::sigaddset(fatal.as_mut_ptr(), libc::SIGPIPE);
        libc::sigaddset(fatal.as_mut_ptr(), libc::SIGXFSZ);
        libc::sigprocmask(libc::SIG_BLOCK, fatal.as_ptr(), before.as_mut_ptr());
        let result = write();
        if result.as_ref().is_err_and(|error| matches!(error.raw_os_error(), Some(libc::EPIPE | libc::EFBIG)))
        {
            libc::sigtimedwait(
                fatal.as_ptr(),
                std::ptr::null_mut(),
                &libc::timespec { tv_sec: 0, tv_nsec: 0 },
            );
        }
        libc::sigprocmask(libc::SIG_SETMASK, before.as_ptr(), std::ptr::null_mut());
        result
    }
}
