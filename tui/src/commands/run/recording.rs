//! What one launcher collects, and how it becomes the job's profile.
//!
//! Around `mpirun` a launcher has the whole job. Inside it, each has one rank, and the last to end merges all.

use std::io::{self, Write};
use std::path::PathBuf;
use std::{env, process};

use anyhow::Result;
use omptop_shared::handshake::Greeting;
use omptop_shared::job;

use super::output::{Output, rescue};
use crate::commands::say;
use crate::profile::Profile;
use crate::report::closing;
use crate::source::job::Job;
use crate::source::naming::Namer;
use crate::source::parts::Parts;
use crate::source::saving::default_name;

/// A script may run thousands of programs. The numbers of all but these last few live only in memory.
const ENDED_SEGMENTS_KEPT: usize = 256;

pub struct Recording {
    pub job: Job,
    pub job_name: String,
    /// False once it is known why there will be none.
    pub expects_events: bool,
    namer: Namer,
    output: Output,
    parts: Parts,
    rank: Option<Rank>,
}

struct Rank {
    number: u32,
    /// How many launchers there are, or 0 if `mpirun` does not tell.
    count: usize,
    writer: String,
}

impl Recording {
    pub fn new(output: Output) -> Recording {
        // Of a step with a terminal, only the first task's shell reads commands.
        let alone = job::ranks() == Some(1)
            || env::var_os("SLURM_PTY_PORT").is_some()
                && job::rank() == Some(0)
                && job::launch_id().is_some_and(|id| id.starts_with("slurm"));
        let launch = job::launch_id().zip(job::rank()).filter(|_| !alone);
        let (job_name, number) =
            launch.map_or_else(|| (job::process_id(process::id()), None), |(id, rank)| (id, Some(rank)));
        let parts = Parts::of_job(&job_name, &output.shared_folder());
        let rank = number.map(|number| {
            let writer = format!("rank-{number}-{}", process::id());
            // A folder that refuses this will also refuse the part, which then says so.
            parts.announce(&writer).ok();
            Rank { number, count: job::ranks().unwrap_or(0) as usize, writer }
        });
        let name = job_name.clone();
        let job =
            Job::new(move |identity| identity.job == name && (number.is_none() || identity.rank == number));
        Recording { job, job_name, expects_events: true, namer: Namer::default(), output, parts, rank }
    }

    pub fn spool(&self) -> PathBuf {
        self.parts.folder.clone()
    }

    pub fn speaks_for_the_job(&self) -> bool {
        self.rank.as_ref().is_none_or(|rank| rank.number == 0)
    }

    pub fn hear(&mut self, greeting: Option<Greeting>) {
        self.expects_events &= !matches!(greeting, Some(Greeting::NotRecording { .. }));
    }

    /// Takes in new processes and their binaries, and says whether there were any.
    pub fn scan(&mut self) -> bool {
        self.job.refresh();
        let found = self.job.scan();
        self.job.snapshots().for_each(|snapshot| self.namer.hold_binaries(snapshot));
        self.job.remove_ended(ENDED_SEGMENTS_KEPT);
        found
    }

    /// For a program that has been told to end and takes its time. The segments stay, should this fail.
    pub fn save_so_far(&mut self) {
        let own = self.job.whole(&mut self.namer);
        if own.processes.is_empty() {
            return;
        }
        match &self.rank {
            Some(rank) => drop(self.parts.save_so_far(&rank.writer, &own)),
            None => {
                drop(self.parts.merged(&mut self.namer, vec![own]).and_then(|all| self.output.save(&all)))
            }
        }
    }

    pub fn finish(mut self, summarise: bool) {
        if let Err(error) = self.save(summarise) {
            say(format!("{error:#}"));
            if self.parts.folder.exists() {
                say(format!(
                    "the job's parts stay in {}, which omptop opens like a profile",
                    self.parts.folder.display()
                ));
            }
            if let Some(first) = self.job.snapshots().next().filter(|_| self.job.has_segments()) {
                say(format!(
                    "this host's numbers stay in memory: `omptop {}` shows them",
                    first.identity.pid
                ));
            }
        }
    }

    fn save(&mut self, summarise: bool) -> Result<()> {
        let mut own = Some(self.job.whole(&mut self.namer)).filter(|own| !own.processes.is_empty());
        if let Some(rank) = &self.rank {
            if let Err(error) = self.parts.finish(&rank.writer, own.as_ref()) {
                let path = own.as_ref().map(|own| rescue(own, &default_name(own))).transpose()?;
                path.inspect(|path| {
                    say(format!("{error:#}; rank {} is saved in {}", rank.number, path.display()))
                });
                self.parts.finish(&rank.writer, None).ok();
            }
            own = None;
            self.job.remove_ended(0);
            let Some(claimed) = self.parts.claim(rank.count) else { return Ok(()) };
            self.parts = claimed;
        }

        let profile = self.parts.merged(&mut self.namer, Vec::from_iter(own))?;
        if !profile.processes.is_empty() {
            let path = self.output.save(&profile)?;
            self.job.remove_ended(0);
            if summarise {
                print_summary(&profile);
            }
            say(format!("saved {0}; `omptop {0}` opens it", path.display()));
        } else if self.expects_events && summarise {
            say(
                "nothing was recorded, as no OpenMP construct, MPI call or region ran; `omptop doctor PROGRAM` looks for causes",
            );
        }
        self.parts.remove();
        Ok(())
    }
}

fn print_summary(profile: &Profile) {
    // Standard error may be closed, or a pipe that nobody reads any more.
    io::stderr().write_all(closing::text(profile).as_bytes()).ok();
}
