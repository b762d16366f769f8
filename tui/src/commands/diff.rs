//! `omptop diff`: what changed between two profiles.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;

use super::print;
use crate::analysis::{Diff, Summary};
use crate::report::diff;
use crate::source::target::Target;

#[derive(clap::Args)]
pub struct Arguments {
    /// The earlier profile, or a process id
    before: PathBuf,
    /// The later profile, or a process id
    after: PathBuf,
    #[command(flatten)]
    diff: diff::Options,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let summary =
        |target: &Path| Target::open(Some(target))?.profile().map(|profile| Summary::brief(&profile));
    let changes = Diff::new(summary(&arguments.before)?, summary(&arguments.after)?);
    print(|out| Ok(out.write_all(diff::text(&changes, &arguments.diff).as_bytes())?))?;
    Ok(if arguments.diff.accepts(&changes) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
