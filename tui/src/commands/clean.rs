//! `omptop clean`: removes the segments of dead jobs.

use std::fs;

use anyhow::{Result, ensure};
use omptop_shared::discovery::has_writer;
use omptop_shared::snapshot::State;

use super::say;
use crate::source::listing::Listing;
use crate::text::plural;

#[derive(clap::Args)]
pub struct Arguments {
    /// A process id, standing for its whole job [default: all jobs that have ended]
    pid: Option<u32>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let listing = Listing::now();
    let segments: Vec<_> = match arguments.pid {
        Some(pid) => {
            let job = listing.job_of(pid)?;
            ensure!(job.state != State::Running, "the job of process {pid} is still running");
            job.segments.iter().collect()
        }
        None => {
            let dead =
                listing.jobs.iter().filter(|job| job.state != State::Running).flat_map(|job| &job.segments);
            let unreadable = listing.unreadable.iter().map(|(path, _)| path);
            dead.chain(unreadable.filter(|path| has_writer(path).is_ok_and(|has| !has))).collect()
        }
    };
    let removed = segments.into_iter().filter(|path| fs::remove_file(path).is_ok()).count();
    say(format!("removed the records of {}", plural(removed, "process")));
    Ok(())
}
