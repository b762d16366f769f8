//! `omptop [TARGET]`: the viewer.

use std::path::PathBuf;

use anyhow::Result;

use crate::source::cluster::{self, RemoteJobs};
use crate::source::picker::LocalJobs;
use crate::source::target::Target;
use crate::viewer;

#[derive(clap::Args)]
#[group(id = "view")]
pub struct Arguments {
    /// A process id, standing for its whole job, or a saved profile
    target: Option<PathBuf>,
    #[command(flatten)]
    viewer: viewer::Options,
    #[command(flatten)]
    cluster: cluster::Options,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    if let Some(target) = &arguments.target {
        return viewer::watch(Target::find(Some(target), &arguments.cluster)?.feed(), &arguments.viewer);
    }
    viewer::require_terminal()?;
    match arguments.cluster.routes()? {
        Some(routes) => viewer::pick(Box::new(RemoteJobs::connect(routes)?), &arguments.viewer),
        None => viewer::pick(Box::new(LocalJobs), &arguments.viewer),
    }
}
