//! What one launcher collects, and how it becomes the job's profile.
//!
//! Around `mpirun` a launcher has the whole job. Inside it, each has one rank, and the last to end merges all.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{env, mem, process, thread};

use anyhow::Result;
use omptop_shared::clock::Reading;
use omptop_shared::handshake::Greeting;
use omptop_shared::job;
use omptop_shared::snapshot::State;

use super::deputy::Deputy;
use super::output::{Output, say_saved, strayed_parts};
use crate::commands::say;
use crate::profile::Profile;
use crate::report::closing;
use crate::source::collected;
use crate::source::job::Job;
use crate::source::naming::Namer;
use crate::source::parts::Parts;
use crate::text::plural;

const TIME_TO_DIE: Duration = Duration::from_millis(250);
const NOTHING_RECORDED: &str = "nothing was recorded: omptop saw no OpenMP construct, MPI call or region; `omptop doctor PROGRAM` looks for causes";

pub struct Recording {
    pub job: Job,
    pub job_name: String,
    /// False once it is known why there will be none.
    pub expects_events: bool,
    pub deputy: Option<Deputy>,
    namer: Namer,
    output: Output,
    parts: Parts,
    rank: Option<Rank>,
    /// Where the steps that have ended are added up.
    steps_file: PathBuf,
    has_failed_to_write_steps: bool,
    has_saved_early: bool,
    greetings: Vec<Greeting>,
}

struct Rank {
    number: u32,
    /// How many launchers there are, or 0 if `mpirun` does not tell.
    count: usize,
    writer: String,
}

impl Recording {
    pub fn new(output: Output) -> Recording {
        Recording::of_launcher(output, process::id(), |parts, writer| parts.announce(writer).is_ok())
    }

    /// What another launcher, which has begun, is recording.
    pub fn beside(output: Output, launcher: u32) -> Recording {
        Recording::of_launcher(output, launcher, Parts::knows)
    }

    fn of_launcher(output: Output, launcher: u32, has_place: fn(&Parts, &str) -> bool) -> Recording {
        let launch = job::launch_id().zip(job::rank()).filter(|(launch, _)| has_company(launch));
        let (job_name, number) =
            launch.map_or_else(|| (job::process_id(launcher), None), |(id, rank)| (id, Some(rank)));
        let count = job::ranks().unwrap_or(0) as usize;
        let rank = number.map(|number| Rank { number, count, writer: format!("rank-{number}-{}", launcher) });
        let accepts = |parts: &Parts| rank.as_ref().is_none_or(|rank| has_place(parts, &rank.writer));
        // A folder that takes no part costs the program nothing now, and says so at the end.
        let parts = output
            .places_for_parts(&job_name)
            .find(accepts)
            .unwrap_or_else(|| Parts::of_job(&job_name, &env::temp_dir()));
        let id = job::process_id(launcher);
        Recording {
            steps_file: collected::path_in(&parts.folder, &id),
            job: Job::new(move |identity| identity.launcher.as_ref().is_some_and(|own| own.id == id)),
            job_name,
            expects_events: true,
            deputy: None,
            namer: Namer::default(),
            output,
            parts,
            rank,
            has_failed_to_write_steps: false,
            has_saved_early: false,
            greetings: Vec::new(),
        }
    }

    pub fn spool(&self) -> PathBuf {
        self.parts.folder.clone()
    }

    pub fn speaks_for_the_job(&self) -> bool {
        self.rank.as_ref().is_none_or(|rank| rank.number == 0)
    }

    pub fn hear(&mut self, greeting: Option<Greeting>) {
        self.greetings.extend(greeting);
    }

    /// Takes in new processes, adds up those that have ended, and says whether there were new ones.
    pub fn scan(&mut self) -> bool {
        let (found, collected) = self.job.collect(&mut self.namer, &self.steps_file);
        self.hold_binaries();
        match collected {
            // An early part must not hold a step apart that the file has added up.
            Ok(true) if self.has_saved_early => self.save_so_far(),
            Err(error) if !mem::replace(&mut self.has_failed_to_write_steps, true) => say(format!(
                "cannot write {}: {error:#}; the saved profile will have all steps, but a live view only the last",
                self.steps_file.display()
            )),
            _ => {}
        }
        found
    }

    /// Reads the running processes, which may have loaded more libraries.
    pub fn refresh(&mut self) {
        self.job.refresh();
        self.hold_binaries();
    }

    fn hold_binaries(&mut self) {
        self.job.snapshots().for_each(|snapshot| self.namer.hold_binaries(snapshot));
    }

    /// For a program that has been told to end and takes its time. The segments stay, should this fail.
    pub fn save_so_far(&mut self) {
        let own = self.job.whole(&mut self.namer);
        if own.processes.is_empty() {
            return;
        }
        self.has_saved_early = true;
        match &self.rank {
            Some(rank) => drop(self.parts.save_so_far(&rank.writer, &own)),
            None => drop(self.merged(vec![own]).and_then(|all| self.output.save(&all))),
        }
    }

    fn merged(&mut self, mut profiles: Vec<Profile>) -> Result<Profile> {
        profiles.insert(0, Job::spooled(&self.parts.folder).whole(&mut self.namer));
        self.parts.merged(profiles, &self.greetings)
    }

    /// Finishes for a launcher that has left its part, or has just been killed, most likely with its program.
    pub fn take_over(mut self, summarise: bool) {
        if let Some(rank) = self.rank.as_ref().filter(|rank| !self.parts.awaits(&rank.writer)) {
            let count = rank.count;
            self.job.scan();
            self.job.remove_ended();
            return self.merge_if_last(count, summarise).unwrap_or_else(|error| self.complain(&error));
        }
        self.wait_for_ends(None);
        let (now, snapshots) = (Reading::now(), self.job.snapshots());
        let unseen = snapshots.filter(|snapshot| snapshot.state == State::Killed { seen: false });
        for pid in Vec::from_iter(unseen.map(|snapshot| snapshot.identity.pid)) {
            self.job.saw_end(pid, now, true);
        }
        self.finish(summarise);
    }

    fn wait_for_ends(&mut self, deadline: Option<Instant>) {
        self.job.scan();
        self.job.notice_ends();
        while self.job.is_running() && deadline.is_none_or(|deadline| Instant::now() < deadline) {
            thread::sleep(Duration::from_millis(20));
            self.job.notice_ends();
        }
    }

    pub fn finish(mut self, summarise: bool) {
        // `mpirun` may end before the ranks that it has killed are quite gone.
        self.wait_for_ends(Some(Instant::now() + TIME_TO_DIE));
        let spool = self.spool();
        if let Err(error) = self.save(summarise) {
            self.complain(&error);
        }
        let running =
            Vec::from_iter(self.job.snapshots().filter(|snapshot| snapshot.state == State::Running));
        if let Some(first) = running.first() {
            say(format!(
                "the command has left {} running, such as pid {}. The profile has the numbers so far; the final \
                 ones will be in {}, which omptop opens like a profile",
                plural(running.len(), "process"),
                first.identity.pid,
                spool.display()
            ));
        }
    }

    fn complain(&self, error: &anyhow::Error) {
        say(format!("{error:#}"));
        if self.parts.folder.exists() {
            say(format!(
                "the job's parts stay in {}, which omptop opens like a profile",
                self.parts.folder.display()
            ));
        }
        if let Some(first) = self.job.snapshots().next().filter(|_| self.job.has_segments()) {
            say(format!("this host's numbers stay in memory: `omptop {}` shows them", first.identity.pid));
        }
    }

    fn save(&mut self, summarise: bool) -> Result<()> {
        let own = Some(self.job.whole(&mut self.namer)).filter(|own| !own.processes.is_empty());
        let Some(rank) = &self.rank else { return self.merge(Vec::from_iter(own), summarise) };
        self.leave_part(rank, own)?;
        self.job.remove_ended();
        let count = rank.count;
        if let Some(deputy) = self.deputy.take() {
            deputy.merge(self.expects_events);
        }
        self.merge_if_last(count, summarise)?;
        if summarise && self.parts.lacks_some_of(count) {
            let folder = self.parts.folder.display();
            say(format!("not all {count} ranks have run under omptop yet; the profile so far is {folder}"));
        }
        Ok(())
    }

    fn merge_if_last(&mut self, launchers: usize, summarise: bool) -> Result<()> {
        let Some(claimed) = self.parts.claim(launchers) else { return Ok(()) };
        self.parts = claimed;
        self.merge(Vec::new(), summarise)
    }

    fn leave_part(&self, rank: &Rank, own: Option<Profile>) -> Result<()> {
        let finish = |parts: &Parts| parts.finish(&rank.writer, own.as_ref());
        let Err(error) = finish(&self.parts) else { return Ok(()) };
        let refuge = self.output.places_for_parts(&self.job_name).find(|parts| finish(parts).is_ok());
        if refuge.as_ref().is_none_or(|refuge| refuge.folder != self.parts.folder) {
            self.parts.finish(&rank.writer, None).ok();
        }
        let Some(refuge) = refuge else { return Err(error) };
        say(format!("{error:#}; rank {} goes to {}", rank.number, refuge.folder.display()));
        Ok(())
    }

    fn merge(&mut self, mut profiles: Vec<Profile>, summarise: bool) -> Result<()> {
        let strayed =
            Vec::from_iter(strayed_parts(&self.job_name).filter(|parts| parts.folder != self.parts.folder));
        for parts in &strayed {
            profiles.extend(parts.saved()?);
        }
        let profile = self.merged(profiles)?;
        let saved = (!profile.processes.is_empty()).then(|| self.output.save(&profile)).transpose()?;
        // Before the summary, which takes long enough to be killed in.
        strayed.iter().chain([&self.parts]).for_each(Parts::remove);
        if let Some(path) = saved {
            self.job.remove_ended();
            if summarise {
                // Standard error may be closed, or a pipe that nobody reads any more.
                io::stderr().write_all(closing::text(&profile).as_bytes()).ok();
            }
            say_saved(&path)?;
        } else if !profile.warnings.is_empty() {
            profile.warnings.iter().for_each(say);
        } else if self.expects_events && summarise {
            say(NOTHING_RECORDED);
        }
        Ok(())
    }
}

/// Whether other launchers were started together with this one.
fn has_company(launch: &str) -> bool {
    // Of a step with a terminal, only the first task's shell reads commands.
    let is_typed = launch.starts_with("slurm") && env::var_os("SLURM_PTY_PORT").is_some();
    job::ranks() != Some(1) && !is_typed
}
