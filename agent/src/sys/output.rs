//! Writes to the program's standard streams, with one system call each, so that threads' lines stay whole.

use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::sync::OnceLock;

use libc::{STDERR_FILENO, STDOUT_FILENO};
use omptop_shared::printable;

fn stream(descriptor: RawFd) -> ManuallyDrop<File> {
    // SAFETY: it is never closed here, and each call on it fails cleanly if the program has closed it.
    ManuallyDrop::new(unsafe { File::from_raw_fd(descriptor) })
}

/// Whether standard error is the file that it was at the first call, which is when the agent loads.
pub fn error_stream_is_original() -> bool {
    static FIRST: OnceLock<Option<(u64, u64)>> = OnceLock::new();
    let now = stream(STDERR_FILENO).metadata().ok().map(|file| (file.dev(), file.ino()));
    now == *FIRST.get_or_init(|| now)
}

/// For text that the program asked for, and so goes wherever it has pointed its output.
pub fn print(text: &str) {
    let _ = stream(STDOUT_FILENO).write_all(text.as_bytes());
}

/// For text that it did not ask for. A program that closed standard error may have a data file under its
/// number, and writing to a pipe with no reader raises SIGPIPE.
pub fn print_error(text: &str) {
    let mut state = libc::pollfd { fd: STDERR_FILENO, events: 0, revents: 0 };
    // SAFETY: the pointer is to one local.
    unsafe { libc::poll(&raw mut state, 1, 0) };
    if state.revents == 0 && error_stream_is_original() {
        let _ = stream(STDERR_FILENO).write_all(text.as_bytes());
    }
}

/// One line on standard error.
pub fn say(message: &str) {
    super::uncancellable(|| print_error(&format!("omptop: {}\n", printable(message))));
}
