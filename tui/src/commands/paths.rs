//! `omptop paths`: where the agent and the headers are.

use std::os::unix::ffi::OsStrExt;

use anyhow::Result;

use super::print;
use crate::embedded;

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Arguments {
    /// The library for LD_PRELOAD or OMP_TOOL_LIBRARIES
    #[arg(long)]
    agent: bool,
    /// The folder of omptop.h and omptop.f90
    #[arg(long)]
    include: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let path = if arguments.agent { embedded::agent()? } else { embedded::include()? };
    print(|out| Ok(out.write_all(&[path.as_os_str().as_bytes(), b"\n"].concat())?))
}
