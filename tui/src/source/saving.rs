//! Names for saved profiles, so that none takes another's place.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::profile::Profile;
use crate::profile::file::{Existing, is_taken};

const EXTENSION: &str = "omptop";

pub fn default_name(profile: &Profile) -> PathBuf {
    let program = profile.processes.first().map_or("", |process| &process.identity.program);
    // The name may come from another host, so only characters that are safe in a file's name are kept.
    let plain = |letter: char| if letter.is_alphanumeric() || "._-+".contains(letter) { letter } else { '_' };
    let program: String = program.trim_start_matches(['.', '-']).chars().take(48).map(plain).collect();
    format!("{}.{EXTENSION}", if program.is_empty() { "profile" } else { &program }).into()
}

/// Saves as `app.omptop` or, if that is taken, as `app.2.omptop`, and so on.
pub fn save_new(profile: &Profile, wanted: &Path) -> Result<PathBuf> {
    let (mut path, mut number) = (wanted.to_owned(), 1);
    loop {
        if path.symlink_metadata().is_err() {
            match profile.save(&path, Existing::Keep) {
                Err(error) if is_taken(&error) => {}
                saved => return saved.map(|()| path),
            }
        }
        number += 1;
        let mut name = wanted.file_stem().unwrap_or_default().to_owned();
        name.push(format!(".{number}"));
        if let Some(extension) = wanted.extension() {
            name.push(".");
            name.push(extension);
        }
        path = wanted.with_file_name(name);
    }
}

pub fn save_here(profile: &Profile) -> Result<PathBuf> {
    save_new(profile, &default_name(profile))
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}
