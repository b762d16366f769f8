//! The folder in which a job's hosts and ranks leave their parts of one profile.
//!
//! Each writer has files of its own, and whoever renames the complete folder merges it. So this needs no
//! lock, which many parallel file systems lack.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use omptop_shared::handshake::Greeting;

use super::saving::folder_of;
use super::unrecorded;
use crate::profile::Profile;
use crate::profile::file::Existing;

const EXTENSION: &str = "parts";
const FINISHED: &str = "finished";
const UNFINISHED: &str = "unfinished";
/// The file of the warnings that the user has read before the program started, one to a line.
const PRINTED: &str = "printed";

pub struct Parts {
    pub folder: PathBuf,
}

impl Parts {
    pub fn at(folder: &Path) -> Parts {
        Parts { folder: folder.to_owned() }
    }

    pub fn of_job(job: &str, inside: &Path) -> Parts {
        Parts { folder: inside.join(format!("omptop-{:08x}.{EXTENSION}", crc32fast::hash(job.as_bytes()))) }
    }

    /// Keeps the others from merging before `writer` has finished.
    pub fn announce(&self, writer: &str) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        File::create(self.file(writer, UNFINISHED))?;
        Ok(())
    }

    pub fn awaits(&self, writer: &str) -> bool {
        self.file(writer, UNFINISHED).exists()
    }

    /// Whether `writer` has begun here, finished or not.
    pub fn knows(&self, writer: &str) -> bool {
        self.awaits(writer) || self.file(writer, FINISHED).exists()
    }

    /// For a writer that may be killed before it can finish.
    pub fn save_so_far(&self, writer: &str, profile: &Profile) -> Result<()> {
        fs::create_dir_all(&self.folder)?;
        profile.save(&self.file(writer, UNFINISHED), Existing::Replace)
    }

    /// Without a profile the writer only stops the others from waiting for it.
    pub fn finish(&self, writer: &str, profile: Option<&Profile>) -> Result<()> {
        match profile {
            Some(profile) => self.save_so_far(writer, profile)?,
            None => self.announce(writer)?,
        }
        Ok(fs::rename(self.file(writer, UNFINISHED), self.file(writer, FINISHED))?)
    }

    /// Whether all that have begun have finished, but they are fewer than `writers`.
    pub fn lacks_some_of(&self, writers: usize) -> bool {
        self.files(FINISHED).len() < writers && self.has_none_unfinished()
    }

    fn has_none_unfinished(&self) -> bool {
        self.folder.exists() && self.files(UNFINISHED).is_empty()
    }

    /// Gives the folder to exactly one of the writers that find at least `writers` parts, all finished.
    pub fn claim(&self, writers: usize) -> Option<Parts> {
        let complete = self.files(FINISHED).len() >= writers && self.has_none_unfinished();
        let folder = self.folder.with_extension(format!("{}.{EXTENSION}", std::process::id()));
        if !complete {
            return None;
        }
        fs::rename(&self.folder, &folder).ok()?;
        Some(Parts { folder })
    }

    /// The parts that hold something.
    pub fn saved(&self) -> Result<Vec<Profile>> {
        let paths = [self.files(FINISHED), self.files(UNFINISHED)].concat();
        let is_empty = |path: &PathBuf| fs::metadata(path).is_ok_and(|file| file.len() == 0);
        paths.iter().filter(|path| !is_empty(path)).map(|path| Profile::load(path)).collect()
    }

    /// `profiles` and all parts as one. `greetings` are added to those that the folder holds.
    pub fn merged(&self, mut profiles: Vec<Profile>, greetings: &[Greeting]) -> Result<Profile> {
        let unfinished = self.files(UNFINISHED);
        // A rank whose launcher was killed can have both an early part and later numbers, which come first.
        profiles.extend(self.saved()?);
        profiles.sort_by_key(|profile| profile.processes.is_empty());
        let mut profile = Profile::merge(profiles);
        let greetings = Greeting::left_in(&self.folder).into_iter().chain(greetings.iter().cloned());
        profile.warnings.extend(unrecorded::warnings(greetings));
        if !unfinished.is_empty() {
            profile.warnings.push(format!(
                "{} of the ranks had not finished, so their numbers may be missing or old.",
                unfinished.len()
            ));
        }
        profile.conclude();
        Ok(profile)
    }

    pub fn note_printed(&self, warning: &str) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        writeln!(File::options().create(true).append(true).open(self.folder.join(PRINTED))?, "{warning}")
    }

    pub fn printed_warnings(&self) -> Vec<String> {
        fs::read_to_string(self.folder.join(PRINTED)).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    pub fn remove(&self) {
        fs::remove_dir_all(&self.folder).ok();
    }

    fn file(&self, writer: &str, state: &str) -> PathBuf {
        self.folder.join(format!("{writer}.{state}"))
    }

    fn files(&self, state: &str) -> Vec<PathBuf> {
        with_extension(&self.folder, state).collect()
    }
}

/// The newest folder of parts in the folder of `path`.
pub fn newest_beside(path: &Path) -> Option<PathBuf> {
    with_extension(folder_of(path), EXTENSION)
        .max_by_key(|folder| fs::metadata(folder).and_then(|at| at.modified()).ok())
}

pub(super) fn with_extension(folder: &Path, extension: &str) -> impl Iterator<Item = PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(move |path| path.extension() == Some(extension.as_ref()))
}
