//! What a command line's `TARGET` stands for.

use std::path::Path;

use anyhow::{Context, Result, bail};

use super::cluster::{self, Cluster, RemoteJobs};
use super::job::{Job, Moment};
use super::listing::{Listing, only_job};
use super::live::Live;
use super::naming::Namer;
use super::parts::{self, Parts};
use super::saved::Saved;
use crate::feed::Feed;
use crate::profile::Profile;

pub enum Target {
    Job(Job),
    Saved(Profile),
    Cluster(Box<Cluster>),
}

impl Target {
    /// Looks on the hosts that `cluster` names, or else on this one.
    pub fn find(word: Option<&Path>, cluster: &cluster::Options) -> Result<Target> {
        let Some(routes) = cluster.routes()? else { return Target::open(word) };
        let pid = word.map(|word| pid_in(word).context("with --job or --hosts, the target is a process id"));
        let pid = pid.transpose()?;
        RemoteJobs::connect(routes)?.choose(pid).map(|job| Target::Cluster(job.into()))
    }

    /// A process id, a saved profile or a folder of parts. With none, the user's only job.
    pub fn open(word: Option<&Path>) -> Result<Target> {
        let Some(path) = word else { return Target::only_job() };
        if let Some(pid) = pid_in(path) {
            match Listing::now().job_of(pid) {
                Ok(job) => return Ok(Target::Job(Job::named(job.identity.job.clone()))),
                Err(error) if !path.exists() => return Err(error),
                Err(_) => {}
            }
        }
        if path.is_dir() {
            let profile =
                Parts::at(path).merged(vec![Job::left_in(path).whole(&mut Namer::default())], &[])?;
            if profile.processes.is_empty() {
                bail!("{} is a folder that holds no part of a profile", path.display());
            }
            return Ok(Target::Saved(profile));
        }
        if !path.exists()
            && let Some(folder) = parts::newest_beside(path)
        {
            bail!(
                "there is no profile {}; a job that has not ended, or was killed, has left parts: open {} instead",
                path.display(),
                folder.display()
            );
        }
        let mut profile = Profile::load(path)?;
        profile.join_steps();
        Ok(Target::Saved(profile))
    }

    fn only_job() -> Result<Target> {
        let listing = Listing::now();
        match only_job(&listing.jobs, |job| job.state) {
            Some(job) => Ok(Target::Job(Job::named(job.identity.job.clone()))),
            None if listing.jobs.is_empty() => {
                bail!("you have no job here; start one with `omptop run -- PROGRAM`, or name a saved profile")
            }
            None => bail!("you have several jobs here; name one by the process id that `omptop list` shows"),
        }
    }

    pub fn profile(self) -> Result<Profile> {
        match self {
            Target::Saved(profile) => Ok(profile),
            Target::Cluster(mut cluster) => cluster.whole(),
            Target::Job(mut job) => {
                let mut namer = Namer::default();
                job.update(&mut namer);
                let mut profile = job.profile(&mut namer, &Moment::default(), None);
                profile.warnings.extend(job.unrecorded());
                profile.conclude();
                if profile.processes.is_empty() {
                    bail!("{}", profile.warnings.first().map_or("the job has just ended", |warning| warning));
                }
                Ok(profile)
            }
        }
    }

    pub fn feed(self) -> Box<dyn Feed> {
        match self {
            Target::Saved(profile) => Box::new(Saved(profile)),
            Target::Cluster(cluster) => cluster,
            Target::Job(job) => Box::new(Live::new(job)),
        }
    }
}

fn pid_in(word: &Path) -> Option<u32> {
    word.to_str()?.parse().ok()
}
