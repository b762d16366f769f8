//! `omptop diff`: what changed between two profiles.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;

use super::print;
use crate::analysis::{Diff, Summary};
use crate::report::diff;
use crate::source::target::Target;
use crate::viewer;

#[derive(clap::Args)]
pub struct Arguments {
    /// The earlier profile, or a process id
    before: PathBuf,
    /// The later profile, or a process id
    after: PathBuf,
    /// Print the comparison, as with --threshold or a pipe, instead of opening the viewer
    #[arg(long)]
    text: bool,
    #[command(flatten)]
    diff: diff::Options,
    #[command(flatten)]
    viewer: viewer::Options,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let in_viewer = !arguments.text && arguments.diff.threshold.is_none() && io::stdout().is_terminal();
    let summary =
        |target: &Path| Target::open(Some(target))?.profile().map(|profile| Summary::brief(&profile));
    let changes = Diff::new(summary(&arguments.before)?, summary(&arguments.after)?);
    if in_viewer {
        viewer::compare(&changes, &arguments.viewer)?;
    } else {
        print(|out| Ok(out.write_all(diff::text(&changes, &arguments.diff).as_bytes())?))?;
    }
    Ok(if arguments.diff.accepts(&changes) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
