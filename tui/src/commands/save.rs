//! `omptop save`: a job, or a folder of parts, as a profile's file.

use std::path::PathBuf;

use anyhow::Result;

use super::run::Destination;
use super::target;
use crate::source::cluster;

#[derive(clap::Args)]
pub struct Arguments {
    /// A process id, standing for its whole job, or a folder of parts [default: your only job]
    target: Option<PathBuf>,
    /// Where to save the profile [default: PROGRAM.omptop, numbered if that exists]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Replace the file that --output names
    #[arg(short, long, requires = "output")]
    force: bool,
    #[command(flatten)]
    cluster: cluster::Options,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let mut output = Destination::new(arguments.output.clone(), arguments.force, &[])?;
    let profile = target::find(arguments.target.as_deref(), &arguments.cluster)?.profile()?;
    super::run::say_saved(&output.save(&profile)?)
}
