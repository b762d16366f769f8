//! This host, as the kernel describes it: its name, its shared memory and its processes.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, iter};

use procfs_core::FromRead;
use procfs_core::process::Stat;

pub const SHARED_MEMORY: &str = "/dev/shm";

/// Once a process's first thread has ended, `/proc/self` is empty and only the other threads' folders describe it.
const OWN_FOLDERS: [&str; 2] = ["/proc/self", "/proc/thread-self"];

pub fn name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// Differs between two processes of one host if they see different folders as `/dev/shm`.
pub(crate) fn shared_memory_id() -> Option<String> {
    fs::metadata(SHARED_MEMORY).ok().map(|folder| format!("{}-{}", folder.dev(), folder.ino()))
}

fn stat(pid: u32) -> Option<Stat> {
    Stat::from_read(&fs::read(format!("/proc/{pid}/stat")).ok()?[..]).ok()
}

/// `PID-START`. The start time keeps it apart from a later process that gets the same pid.
pub(crate) fn unique_pid(pid: u32) -> String {
    format!("{pid}-{}", stat(pid).map(|stat| stat.starttime.to_string()).unwrap_or_default())
}

/// False as soon as a dying process has released its memory, and with it its segment. It becomes a zombie later.
pub fn is_alive(pid: u32) -> bool {
    stat(pid).is_some_and(|stat| stat.vsize > 0)
}

/// A process, its parent and so on, up to the last before `init`.
pub fn ancestors(pid: u32) -> impl Iterator<Item = u32> {
    iter::successors(Some(pid), |&pid| u32::try_from(stat(pid)?.ppid).ok().filter(|&parent| parent > 1))
}

/// The value of a command-line option in the nearest of the calling process's ancestors that has it.
pub(crate) fn option_of_ancestor(option: &str) -> Option<String> {
    const MOST_ANCESTORS: usize = 8;
    ancestors(std::os::unix::process::parent_id()).take(MOST_ANCESTORS).find_map(|pid| {
        let command = fs::read_to_string(format!("/proc/{pid}/cmdline")).ok()?;
        command.split('\0').skip_while(|&word| word != option).nth(1).map(str::to_owned)
    })
}

/// One of the calling process's files in `/proc`.
pub fn read_own(name: &str) -> Vec<u8> {
    let mut contents = OWN_FOLDERS.iter().filter_map(|folder| fs::read(Path::new(folder).join(name)).ok());
    contents.find(|bytes| !bytes.is_empty()).unwrap_or_default()
}

pub fn own_executable() -> Option<PathBuf> {
    OWN_FOLDERS.iter().find_map(|folder| fs::read_link(Path::new(folder).join("exe")).ok())
}
