//! Keeps the segments of dead processes from filling `/dev/shm`.
//!
//! Once they pass 512 files or an eighth of its space (256 MB at most), the longest dead are removed until
//! half of each limit is met.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use omptop_shared::discovery::{FOLDER, has_writer, segments_in};
use omptop_shared::reader::Segment;

const MOST_FILES: u64 = 512;
const MOST_BYTES: u64 = 256 << 20;

struct Dead {
    path: PathBuf,
    bytes: u64,
}

pub fn sweep(spared: &[PathBuf]) {
    let space = rustix::fs::statvfs(FOLDER).map_or(0, |space| space.f_blocks * space.f_frsize);
    let most_bytes = if space == 0 { MOST_BYTES } else { MOST_BYTES.min(space / 8) };
    let dead = segments_in(FOLDER.as_ref()).into_iter().filter(|path| has_writer(path).is_ok_and(|has| !has));
    let dead = dead.filter(|path| !spared.contains(path));
    let dead = dead.filter_map(|path| Some(Dead { bytes: fs::metadata(&path).ok()?.blocks() * 512, path }));
    for path in surplus(dead.collect(), most_bytes, last_sign_of_life) {
        fs::remove_file(path).ok();
    }
}

fn surplus(mut dead: Vec<Dead>, most_bytes: u64, last_alive: impl Fn(&Path) -> u64) -> Vec<PathBuf> {
    let (mut files, mut bytes) = (dead.len() as u64, dead.iter().map(|dead| dead.bytes).sum::<u64>());
    if files <= MOST_FILES && bytes <= most_bytes {
        return Vec::new();
    }
    dead.sort_by_cached_key(|dead| last_alive(&dead.path));
    // The last to die stays whatever its size, as somebody is about to ask for it.
    dead.pop();
    let surplus = dead.into_iter().take_while(|dead| {
        let over = files > MOST_FILES / 2 || bytes > most_bytes / 2;
        (files, bytes) = (files - 1, bytes - dead.bytes);
        over
    });
    surplus.map(|dead| dead.path).collect()
}

/// Writing through a mapping leaves a file's time as it was, so that would date a long job by its start.
fn last_sign_of_life(path: &Path) -> u64 {
    match Segment::open(path).and_then(|mut segment| segment.snapshot()) {
        Ok(snapshot) => snapshot.identity.started_unix_ns.saturating_add(snapshot.elapsed_ns),
        Err(_) => fs::metadata(path).map_or(0, |file| (file.mtime() as u64).saturating_mul(1_000_000_000)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The files are named for when they died.
    fn swept(sizes: &[u64], most_bytes: u64) -> Vec<u64> {
        let died = |path: &Path| path.to_str().unwrap().parse().unwrap();
        let dead = sizes
            .iter()
            .enumerate()
            .rev()
            .map(|(index, &bytes)| Dead { path: index.to_string().into(), bytes });
        surplus(dead.collect(), most_bytes, died).iter().map(|path| died(path)).collect()
    }

    #[test]
    fn nothing_goes_below_the_limits() {
        assert!(swept(&[1; 512], 512).is_empty());
    }

    #[test]
    fn the_longest_dead_go_until_half_of_each_limit_is_met() {
        assert_eq!(swept(&[1; 513], MOST_BYTES), Vec::from_iter(0..257));
        assert_eq!(swept(&[40, 30, 20, 20], 100), [0, 1]);
    }

    #[test]
    fn the_last_to_die_stays() {
        assert_eq!(swept(&[1, 1000], 100), [0]);
    }
}
