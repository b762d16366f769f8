//! The file behind a segment: making it, reserving its space and holding the lock that shows life.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use memmap2::{Advice, MmapOptions};
use rustix::fs::{FallocateFlags, FlockOperation, fallocate, flock, fstatvfs};
use rustix::process::{Resource, getrlimit};
use shared_memory::{ShmemConf, ShmemError};

use crate::discovery::{self, FOLDER};
use crate::layout::{MAX_BYTES, mapping_bytes};
use crate::memory::{Memory, close_descriptor_of};

/// Space is reserved in steps of this size.
pub(super) const STEP_BYTES: usize = mapping_bytes(0);

/// A file beyond its size limit would end the program with a signal.
pub(super) fn most_bytes() -> usize {
    let limit = |resource| getrlimit(resource).current.map_or(usize::MAX, |bytes| bytes as usize);
    MAX_BYTES.min(limit(Resource::Fsize)) / STEP_BYTES * STEP_BYTES
}

pub(super) fn create(name: &str) -> io::Result<(Memory<'static>, PathBuf)> {
    if most_bytes() == 0 {
        return Err(io::Error::other("the limit on file size (ulimit -f) is below 64 KB"));
    }
    let memory =
        Memory::leak(ShmemConf::new().os_id(format!("/{name}")).size(STEP_BYTES).create().map_err(to_io)?);
    let path = Path::new(FOLDER).join(name);
    match fs::metadata(&path)
        .map(|file| close_descriptor_of(&file))
        .and_then(|()| lock_for_life(&path))
        .and_then(|()| reserve(&path, STEP_BYTES))
    {
        Ok(()) => Ok((memory, path)),
        Err(error) => fs::remove_file(&path).and(Err(error)),
    }
}

fn to_io(error: ShmemError) -> io::Error {
    match error {
        ShmemError::MapCreateFailed(code) | ShmemError::UnknownOsError(code) => {
            io::Error::from_raw_os_error(code.cast_signed())
        }
        other => io::Error::other(other.to_string()),
    }
}

/// A mapping keeps the lock although no descriptor stays open, and the kernel lets go of it when the
/// process dies or execs. So a reader tells life from death with no process id to mistake.
fn lock_for_life(path: &Path) -> io::Result<()> {
    let file = discovery::open_own(path)?;
    flock(&file, FlockOperation::LockExclusive)?;
    let anchor = MmapOptions::new().len(1).map_raw_read_only(&file)?;
    anchor.advise(Advice::DontFork)?;
    std::mem::forget(anchor);
    Ok(())
}

/// Grows the file to `bytes`. It has no holes: writing to a page that a full `/dev/shm` cannot supply would end the
/// program with SIGBUS, and `mlockall` would fill them.
pub(super) fn reserve(path: &Path, bytes: usize) -> io::Result<()> {
    let file = discovery::open_own(path)?;
    leave_room_for_the_program(&file, bytes)?;
    rustix::io::retry_on_intr(|| fallocate(&file, FallocateFlags::empty(), 0, bytes as u64))?;
    Ok(())
}

/// The mapping may reach past the file's end.
pub(super) fn map(path: &Path, bytes: usize) -> io::Result<Memory<'static>> {
    Ok(Memory::leak_longer(MmapOptions::new().len(bytes).map_raw(&discovery::open_own(path)?)?))
}

/// MPI libraries need `/dev/shm` too, so its last eighth, up to 64 MB, is left to them.
fn leave_room_for_the_program(file: &File, bytes: usize) -> io::Result<()> {
    let space = fstatvfs(file)?;
    let more = (bytes as u64).saturating_sub(file.metadata()?.blocks() * 512);
    let spared = (space.f_blocks * space.f_frsize / 8).min(64 << 20);
    let unlimited = space.f_blocks == 0;
    if unlimited || space.f_bavail * space.f_frsize >= spared + more {
        Ok(())
    } else {
        Err(io::ErrorKind::StorageFull.into())
    }
}
