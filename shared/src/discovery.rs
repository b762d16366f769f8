//! Finds the segments of this user.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{FlockOperation, flock};
use rustix::process::geteuid;

use crate::clock::Reading;

pub const FOLDER: &str = "/dev/shm";
const PREFIX: &str = "omptop-";

/// The clock keeps the name apart from that of an earlier process with the same id.
pub(crate) fn name_for(pid: u32) -> String {
    format!("{PREFIX}{pid}-{:x}", Reading::now().cycles)
}

/// The process id in a segment's name.
pub fn pid_of(path: &Path) -> Option<u32> {
    path.file_name()?.to_str()?.strip_prefix(PREFIX)?.split_once('-')?.0.parse().ok()
}

/// This user's segments in `folder`, which is `FOLDER` or a spool folder. A missing folder has none.
pub fn segments_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let own =
        entries.filter(|entry| pid_of(&entry.path()).is_some() && entry.metadata().is_ok_and(|m| is_own(&m)));
    let mut paths: Vec<PathBuf> = own.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Whether a living process writes the segment. This works on one that is damaged or of another version.
pub fn has_writer(path: &Path) -> io::Result<bool> {
    Ok(is_locked(&open_own(path)?))
}

pub(crate) fn is_locked(file: &File) -> bool {
    let refused = flock(file, FlockOperation::NonBlockingLockShared) == Err(rustix::io::Errno::WOULDBLOCK);
    let _ = flock(file, FlockOperation::Unlock);
    refused
}

/// Anyone can put a file or a link into `/dev/shm`, so only a private file of this user's is opened.
pub(crate) fn open_own(path: &Path) -> io::Result<File> {
    let file = File::options()
        .read(true)
        .write(true)
        .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
        .open(path)?;
    if is_own(&file.metadata()?) {
        Ok(file)
    } else {
        Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is not a private file of this user"))
    }
}

fn is_own(file: &fs::Metadata) -> bool {
    file.is_file() && file.uid() == geteuid().as_raw() && file.mode() & 0o022 == 0
}
