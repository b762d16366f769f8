//! `omptop [TARGET]`: the viewer.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::target;
use crate::source::cluster::{self, RemoteJobs};
use crate::source::picker::LocalJobs;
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
    if let Some(word) = &arguments.target {
        ensure!(
            !looks_like_a_command(word),
            "{} is neither a command nor a file; `omptop --help` lists the commands",
            word.display()
        );
        return viewer::watch(target::find(Some(word), &arguments.cluster)?.feed(), &arguments.viewer);
    }
    viewer::require_terminal()?;
    match arguments.cluster.routes()? {
        Some(routes) => viewer::pick(Box::new(RemoteJobs::connect(routes)?), &arguments.viewer),
        None => {
            target::sweep_around(None);
            viewer::pick(Box::new(LocalJobs), &arguments.viewer)
        }
    }
}

fn looks_like_a_command(word: &Path) -> bool {
    word.to_string_lossy().chars().all(|letter| letter.is_ascii_lowercase()) && !word.exists()
}
