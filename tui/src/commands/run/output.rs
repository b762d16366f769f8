//! Where a run's profile goes. A folder that is full or read-only costs it only its place.

use std::fs;
use std::path::{self, Path, PathBuf};

use anyhow::{Result, bail, ensure};
use rustix::fs::{Access, access};

use crate::commands::say;
use crate::embedded::{caches, private_folder};
use crate::profile::Profile;
use crate::profile::file::Existing;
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

    /// An absolute folder for the job's parts. All ranks come to the same one.
    pub fn shared_folder(&self) -> PathBuf {
        let folder = self.wanted.as_deref().map_or(Path::new("."), folder_of);
        let writable = Some(folder.to_owned()).filter(|folder| access(folder, Access::WRITE_OK).is_ok());
        let folder = writable.or_else(|| refuges().next()).unwrap_or_else(|| folder.to_owned());
        path::absolute(&folder).unwrap_or(folder)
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

/// Saves under the same name in the first of the user's other folders that has room.
pub fn rescue(profile: &Profile, wanted: &Path) -> Result<PathBuf> {
    let name = wanted.file_name().unwrap_or_default();
    match refuges().find_map(|folder| saving::save_new(profile, &folder.join(name)).ok()) {
        Some(path) => Ok(path),
        None => bail!("neither the cache nor the temporary folder can hold the profile"),
    }
}

fn refuges() -> impl Iterator<Item = PathBuf> {
    let writable = |folder: &PathBuf| access(folder, Access::WRITE_OK).is_ok();
    caches().filter_map(|cache| private_folder(&cache.join("profiles")).ok()).filter(writable)
}
