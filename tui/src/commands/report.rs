//! `omptop report`: one report on standard output.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::{print, target};
use crate::report;
use crate::source::cluster;

#[derive(clap::Args)]
pub struct Arguments {
    /// A process id, standing for its whole job, or a saved profile [default: your only job]
    target: Option<PathBuf>,
    #[command(flatten)]
    report: report::Options,
    #[command(flatten)]
    cluster: cluster::Options,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let garbles = arguments.report.format.is_binary() && io::stdout().is_terminal();
    ensure!(!garbles, "this format is binary; redirect it to a file");
    let profile = target::find(arguments.target.as_deref(), &arguments.cluster)?.profile()?;
    print(|out| report::write(&profile, &arguments.report, out))
}
