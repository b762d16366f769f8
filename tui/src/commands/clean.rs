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
    let (jobs, unreadable) = match arguments.pid {
        Some(pid) => {
            let job = listing.job_of(pid)?;
            ensure!(job.state != State::Running, "the job of process {pid} is still running");
            (vec![job], &[][..])
        }
        None => {
            let ended = listing.jobs.iter().filter(|job| job.state != State::Running);
            (ended.collect(), &listing.unreadable[..])
        }
    };
    let dead = unreadable.iter().filter(|(path, _)| has_writer(path).is_ok_and(|has| !has));
    let mut removed = dead.filter(|(path, _)| fs::remove_file(path).is_ok()).count();
    let mut outcome = Ok(());
    for job in jobs {
        match job.clear() {
            Ok(cleared) => {
                removed += cleared.removed;
                for folder in cleared.folders {
                    say(format!("the job of process {} stays in {}", job.identity.pid, folder.display()));
                }
            }
            Err(error) => outcome = Err(error),
        }
    }
    say(format!("removed the records of {}", plural(removed, "process")));
    outcome
}
