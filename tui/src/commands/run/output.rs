//! Where a run's profile goes. A folder that is full or read-only costs it only its place.

use std::fs;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rustix::fs::{Access, access};

use crate::commands::say;
use crate::embedded::{caches, private_folder};
use crate::profile::Profile;
use crate::profile::file::Existing;
use crate::source::parts::Parts;
use crate::source::saving::{self, folder_of};

pub struct Output {
    wanted: Option<PathBuf>,
    /// A file that is ours to replace: one that the user gave up, or an earlier save of this run.
    replaceable: Option<PathBuf>,
}

impl Output {
    /// Refuses before the program has run for a week.
    pub fn new(wanted: Option<PathBuf>, force: bool) -> Result<Output> {
        if let Some(path) = &wanted {
            let name = path.display();
            ensure!(
                folder_of(path).is_dir(),
                "cannot save to {name}: there is no folder {}",
                folder_of(path).display()
            );
            ensure!(
                fs::metadata(path).map_or(true, |found| found.is_file()),
                "cannot save to {name}: it is not a file"
            );
            ensure!(
                force || !path.exists(),
                "{name} exists; name another file, or add --force to replace it"
            );
        }
        Ok(Output { replaceable: wanted.clone().filter(|_| force), wanted })
    }

    /// Where the job's parts may go, best first. All ranks come to the same list.
    pub fn places_for_parts(&self, job: &str) -> impl Iterator<Item = Parts> {
        let folder = path::absolute(self.wanted.as_deref().map_or(Path::new("."), folder_of)).ok();
        let folders = folder.filter(|folder| is_writable(folder)).into_iter().chain(refuges(|_| true));
        folders.map(move |folder| Parts::of_job(job, &folder))
    }

    pub fn save(&mut self, profile: &Profile) -> Result<PathBuf> {
        let wanted = self.wanted.clone().unwrap_or_else(|| saving::default_name(profile));
        let saved = match &self.replaceable {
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
