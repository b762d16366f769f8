//! `omptop man`: man pages made from the command definitions.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::CommandFactory;

use super::{CommandLine, print};

#[derive(clap::Args)]
pub struct Arguments {
    /// Write a page for each command into this folder, such as ~/.local/share/man/man1
    folder: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let command = CommandLine::command();
    match &arguments.folder {
        Some(folder) => fs::create_dir_all(folder)
            .and_then(|()| clap_mangen::generate_to(command, folder))
            .with_context(|| format!("cannot write to {}", folder.display())),
        None => print(|out| Ok(clap_mangen::Man::new(command).render(out)?)),
    }
}
