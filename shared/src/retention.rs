//! Keeps the segments of ended processes from filling `/dev/shm`. Agents and omptop commands both apply it.
//!
//! Once they pass 512 files or an eighth of its space (256 MB at most), some are removed until half of each
//! limit is met: first those of clean runs, then the others, and of each the oldest first.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::discovery::{self, FOLDER};
use crate::identity::unix_ns;

const MOST_FILES: u64 = 512;
const MOST_BYTES: u64 = 256 << 20;

/// What some segments take up.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    files: u64,
    bytes: u64,
}

impl Usage {
    pub fn limit() -> Usage {
        let space = rustix::fs::statvfs(FOLDER).map_or(0, |space| space.f_blocks * space.f_frsize);
        Usage { files: MOST_FILES, bytes: if space == 0 { MOST_BYTES } else { MOST_BYTES.min(space / 8) } }
    }

    pub fn of<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Usage {
        let files = paths.into_iter().filter_map(|path| fs::metadata(path).ok());
        files.fold(Usage::default(), |sum, file| Usage {
            files: sum.files + 1,
            bytes: sum.bytes + file.blocks() * 512,
        })
    }

    pub fn exceeds(self, limit: Usage) -> bool {
        self.files > limit.files || self.bytes > limit.bytes
    }

    pub fn half(self) -> Usage {
        Usage { files: self.files / 2, bytes: self.bytes / 2 }
    }
}

struct Ended {
    path: PathBuf,
    bytes: u64,
    last_alive_ns: u64,
    /// It exited, and no `omptop run` had meant to save it.
    is_clean: bool,
}

/// Removes segments if they exceed the limit, but none in `spared` and none that a living `omptop run` has yet to
/// collect. `last_alive_ns` tells when a segment's process ended.
pub fn sweep(spared: &[PathBuf], last_alive_ns: impl Fn(&Path) -> u64) {
    let limit = Usage::limit();
    if is_surely_within(limit) {
        return;
    }
    let mut paths = discovery::segments_in(FOLDER.as_ref());
    if !Usage::of(&paths).exceeds(limit) {
        return;
    }
    paths.retain(|path| {
        discovery::has_writer(path).is_ok_and(|has| !has)
            && !discovery::has_living_launcher(path)
            && !spared.contains(path)
    });
    if !Usage::of(&paths).exceeds(limit) {
        return;
    }
    let ended = paths.into_iter().map(|path| Ended {
        bytes: Usage::of([&path]).bytes,
        last_alive_ns: last_alive_ns(&path),
        is_clean: discovery::launcher_of(&path).is_none() && discovery::has_exited(&path),
        path,
    });
    for path in surplus(ended.collect(), limit.half()) {
        fs::remove_file(path).ok();
    }
}

/// Programs sweep as they start, when a look at each segment would take too long. The segments take no more than the
/// file system's used space, less that of other programs' files.
fn is_surely_within(limit: Usage) -> bool {
    // A file system without a size does not count its used space.
    let Some(space) = rustix::fs::statvfs(FOLDER).ok().filter(|space| space.f_blocks > 0) else {
        return false;
    };
    let used = space.f_blocks.saturating_sub(space.f_bfree) * space.f_frsize;
    let (segments, others): (Vec<_>, _) =
        discovery::entries_of(FOLDER.as_ref()).partition(|path| discovery::pid_of(path).is_some());
    let mut most = Usage { files: segments.len() as u64, bytes: used };
    // Looking at more files than there are segments would save nothing.
    let mut others = others.iter().take(segments.len()).filter_map(|path| path.symlink_metadata().ok());
    while most.bytes > limit.bytes
        && let Some(other) = others.next()
    {
        most.bytes = most.bytes.saturating_sub(other.blocks() * 512 / other.nlink().max(1));
    }
    !most.exceeds(limit)
}

/// The file's time of change, which is when its process exited. Writing through a mapping does not move that time,
/// so a process that was killed seems to have ended earlier than it did.
pub fn modified_ns(path: &Path) -> u64 {
    fs::metadata(path).and_then(|file| file.modified()).map_or(0, unix_ns)
}

/// The segments to remove so that the rest meet `goal`.
fn surplus(mut ended: Vec<Ended>, goal: Usage) -> Vec<PathBuf> {
    let mut left = Usage { files: ended.len() as u64, bytes: ended.iter().map(|one| one.bytes).sum() };
    ended.sort_by_key(|one| one.last_alive_ns);
    // The last to end stays whatever its size, as somebody is about to ask for it.
    ended.pop();
    ended.sort_by_key(|one| !one.is_clean);
    let mut surplus = Vec::new();
    for one in ended {
        if !left.exceeds(goal) {
            break;
        }
        left = Usage { files: left.files - 1, bytes: left.bytes - one.bytes };
        surplus.push(one.path);
    }
    surplus
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The files are named for when they ended.
    fn swept(sizes: &[u64], clean: &[u64], bytes: u64) -> Vec<u64> {
        let ended = (0..sizes.len() as u64).rev().map(|index| Ended {
            path: index.to_string().into(),
            bytes: sizes[index as usize],
            last_alive_ns: index,
            is_clean: clean.contains(&index),
        });
        let swept = surplus(ended.collect(), Usage { files: 256, bytes });
        swept.iter().map(|path| path.to_str().unwrap().parse().unwrap()).collect()
    }

    #[test]
    fn the_oldest_go_until_both_goals_are_met() {
        assert_eq!(swept(&[1; 513], &[], MOST_BYTES), Vec::from_iter(0..257));
        assert_eq!(swept(&[40, 30, 20, 20], &[], 50), [0, 1]);
    }

    #[test]
    fn clean_runs_go_before_killed_ones() {
        assert_eq!(swept(&[10; 6], &[2, 4, 5], 30), [2, 4, 0]);
    }

    #[test]
    fn the_last_to_end_stays() {
        assert_eq!(swept(&[1, 1000], &[1], 50), [0]);
    }
}
