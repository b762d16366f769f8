//! The ended steps that a launcher has taken out of `/dev/shm`, added up in one file of its spool folder.
//!
//! The file is a saved profile followed by the names of the segments that were added last. Those are removed
//! only after it is written, so a reader finds each step in exactly one of the two places.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use omptop_shared::launcher::Launcher;

use super::saving::folder_of;
use crate::profile::Profile;
use crate::profile::file::{Existing, write_atomically};

pub const EXTENSION: &str = "steps";

#[derive(Default)]
pub struct Collected {
    pub profile: Arc<Profile>,
    /// The names of the segments that were added last.
    pub last_added: HashSet<String>,
    version: Option<Version>,
}

/// A file's inode and time of change.
type Version = (u64, i64, i64);

fn version_of(path: &Path) -> Option<Version> {
    fs::metadata(path).ok().map(|file| (file.ino(), file.mtime(), file.mtime_nsec()))
}

pub fn path_in(spool: &Path, launcher_id: &str) -> PathBuf {
    spool.join(format!("{:08x}.{EXTENSION}", crc32fast::hash(launcher_id.as_bytes())))
}

/// None for a launcher on another host, whose steps are that host's to show.
pub fn path_of(launcher: &Launcher) -> Option<PathBuf> {
    launcher.local_id()?;
    Some(path_in(launcher.spool()?, &launcher.id))
}

impl Collected {
    /// Empty if the file cannot be read.
    pub fn read(path: &Path) -> Collected {
        let mut collected = Collected::default();
        collected.update(path).ok();
        collected
    }

    /// Reads the file if it has changed, and says whether it had. What a removed file held stays.
    pub fn update(&mut self, path: &Path) -> Result<bool> {
        let version = version_of(path);
        if version.is_none() || version == self.version {
            return Ok(false);
        }
        self.version = version;
        let mut file = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
            opened => opened?,
        };
        let (profile, mut names) = (Profile::read(&mut file)?, String::new());
        file.read_to_string(&mut names)?;
        (self.profile, self.last_added) = (profile.into(), names.lines().map(str::to_owned).collect());
        Ok(true)
    }

    pub fn add(&mut self, steps: Profile) {
        let mut sum = Profile::merge([Profile::clone(&self.profile), steps]);
        sum.join_steps();
        self.profile = sum.into();
    }

    /// `names` are those of the segments that were added last.
    pub fn save<'a>(&mut self, path: &Path, names: impl Iterator<Item = &'a str>) -> Result<()> {
        let mut bytes = self.profile.to_bytes()?;
        bytes.extend(names.flat_map(|name| name.bytes().chain([b'\n'])));
        fs::create_dir_all(folder_of(path))?;
        write_atomically(&bytes, path, Existing::Replace)?;
        self.version = version_of(path);
        Ok(())
    }
}
