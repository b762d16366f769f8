//! `omptop relay`: what `--job` and `--hosts` start on each host.

use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};

use crate::source::cluster::relay::serve;
use crate::source::job::Job;

pub fn run() -> Result<()> {
    ensure!(
        !io::stdin().is_terminal(),
        "the relay talks only to omptop; use `omptop --job ID` or `--hosts A,B`"
    );
    serve(io::stdin().lock(), io::stdout().lock(), |job| Job::named(job.to_owned()))
}
