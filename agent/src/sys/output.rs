//! Writes to the program's standard streams only while they are still what they were at its start.

use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::os::unix::fs::MetadataExt;
use std::sync::OnceLock;

use omptop_shared::printable;

#[derive(Clone, Copy)]
pub enum Stream {
    Output = 1,
    Error = 2,
}

type FileId = Option<(u64, u64)>;

pub(super) fn remember_streams() -> [FileId; 2] {
    static FIRST: OnceLock<[FileId; 2]> = OnceLock::new();
    *FIRST.get_or_init(|| [Stream::Output, Stream::Error].map(Stream::file_id))
}

impl Stream {
    fn file(self) -> ManuallyDrop<File> {
        // SAFETY: it is never closed here, and each call on it fails cleanly if the program has closed it.
        ManuallyDrop::new(unsafe { File::from_raw_fd(self as i32) })
    }

    fn file_id(self) -> FileId {
        self.file().metadata().ok().map(|file| (file.dev(), file.ino()))
    }

    /// A program that closed the stream may have a data file under its number, and writing to a pipe
    /// with no reader raises SIGPIPE.
    fn is_safe(self) -> bool {
        let mut state = libc::pollfd { fd: self as i32, events: 0, revents: 0 };
        // SAFETY: the pointer is to one local.
        unsafe { libc::poll(&raw mut state, 1, 0) };
        state.revents == 0 && self.file_id() == remember_streams()[self as usize - 1]
    }

    /// One system call, so that threads' lines stay whole.
    pub fn write(self, text: &str) {
        let _ = self.file().write_all(text.as_bytes());
    }

    pub fn write_if_safe(self, text: &str) {
        if self.is_safe() {
            self.write(text);
        }
    }
}

/// One line on standard error.
pub fn say(message: &str) {
    super::unnoticed(|| Stream::Error.write_if_safe(&format!("omptop: {}\n", printable(message))));
}
