//! Where a run's profile goes. A folder that is full or read-only costs it only its place.

use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use rustix::fs::{Access, access};

use super::inputs;
use crate::commands::say;
use crate::embedded::{caches, private_folder};
use crate::profile::Profile;
use crate::profile::file::{Existing, is_profile};
use crate::source::parts::Parts;
use crate::source::saving::{self, folder_of};

pub struct Output {
    wanted: Option<PathBuf>,
    /// A file that is ours to replace: one that the user gave up, or an earlier save of this run.
    replaceable: Option<PathBuf>,
    /// When the file that the user gave up was last changed. One that the run has written is not given up.
    given_up: Option<SystemTime>,
}

impl Output {
    /// Checks the path before `command` is launched, so that a bad one does not waste the run.
    pub fn new(wanted: Option<PathBuf>, force: bool, command: &[OsString]) -> Result<Output> {
        if let Some(path) = &wanted {
            check(path)?;
            inputs::protect(path, "--output", command)?;
            let name = path.display();
            ensure!(
                force || !path.exists(),
                "{name} exists; name another file, or add --force to replace it"
            );
        }
        let given_up = wanted.as_deref().and_then(modified);
        Ok(Output { replaceable: wanted.clone().filter(|_| force), wanted, given_up })
    }

    /// Where the job's parts may go, best first. All ranks come to the same list.
    pub fn places_for_parts(&self, job: &str) -> impl Iterator<Item = Parts> {
        let folder = path::absolute(self.wanted.as_deref().map_or(Path::new("."), folder_of)).ok();
        let folders = folder.filter(|folder| is_writable(folder)).into_iter().chain(refuges(|_| true));
        folders.map(move |folder| Parts::of_job(job, &folder))
    }

    pub fn save(&mut self, profile: &Profile) -> Result<PathBuf> {
        let wanted = self.wanted.clone().unwrap_or_else(|| saving::default_name(profile));
        let saved = match self
            .replaceable
            .as_ref()
            .filter(|path| modified(path) == self.given_up || is_profile(path))
        {
            Some(path) => profile.save(path, Existing::Replace).map(|()| path.clone()),
            None => saving::save_new(profile, &wanted),
        };
        let path = saved.or_else(|error| {
            say(format!("{error:#}"));
            rescue(profile, &wanted)
        })?;
        self.replaceable = Some(path.clone());
        Ok(path)
    }
}

pub fn say_saved(path: &Path) -> Result<()> {
    say(format!("the profile is saved; open it with: omptop {}", shlex::try_quote(&path.to_string_lossy())?));
    Ok(())
}

fn check(path: &Path) -> Result<()> {
    let (name, folder) = (path.display(), folder_of(path));
    // A path's file name leaves out a final slash or dot.
    let ends_in_a_name =
        path.file_name().is_some_and(|last| path.as_os_str().as_bytes().ends_with(last.as_bytes()));
    ensure!(ends_in_a_name, "cannot save to {name}: that names a folder; add the name of a file");
    ensure!(folder.is_dir(), "cannot save to {name}: there is no folder {}", folder.display());
    match fs::metadata(path) {
        Ok(found) => ensure!(found.is_file(), "cannot save to {name}: it is not a file"),
        Err(error) => ensure!(error.kind() != ErrorKind::InvalidFilename, "cannot save to {name}: {error}"),
    }
    Ok(())
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|file| file.modified()).ok()
}

/// Saves under the same name in the first refuge that has room.
fn rescue(profile: &Profile, wanted: &Path) -> Result<PathBuf> {
    let name = wanted.file_name().unwrap_or_default();
    let saved = refuges(|_| true).find_map(|folder| saving::save_new(profile, &folder.join(name)).ok());
    saved.context("neither the cache nor the temporary folder can hold the profile")
}

/// The parts that ranks have put into a refuge for want of room.
pub fn strayed_parts(job: &str) -> impl Iterator<Item = Parts> {
    refuges(|folder| Parts::of_job(job, folder).folder.exists()).map(|folder| Parts::of_job(job, &folder))
}

/// The user's folders for what cannot go where it should. Each is made when it is reached.
fn refuges(wanted: impl Fn(&Path) -> bool) -> impl Iterator<Item = PathBuf> {
    let folders = caches().map(|cache| cache.join("profiles")).filter(move |folder| wanted(folder));
    folders.filter_map(|folder| private_folder(&folder).ok()).filter(|folder| is_writable(folder))
}

fn is_writable(folder: &Path) -> bool {
    access(folder, Access::WRITE_OK).is_ok()
}
