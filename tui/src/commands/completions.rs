//! `omptop completions`: a shell's completion script.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::{Shell, generate};

use super::{CommandLine, print};

#[derive(clap::Args)]
pub struct Arguments {
    shell: Shell,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    // The generator panics if a write fails.
    let mut script = Vec::new();
    generate(arguments.shell, &mut CommandLine::command(), "omptop", &mut script);
    print(|out| Ok(out.write_all(&script)?))
}
