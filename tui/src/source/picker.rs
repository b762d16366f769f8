//! The jobs on this host, for the user to choose from.

use anyhow::Result;
use omptop_shared::reader::Segment;

use super::job::Job;
use super::listing::{Listed, Listing};
use super::live::Live;
use crate::feed::{Feed, JobInfo, Jobs};

pub struct LocalJobs;

impl Jobs for LocalJobs {
    fn list(&mut self) -> Result<Vec<JobInfo>> {
        Ok(Listing::now().jobs.iter().map(describe).collect())
    }

    fn open(&mut self, job: &JobInfo) -> Result<Box<dyn Feed>> {
        Ok(Box::new(Live::new(Job::named(Listing::now().job_of(job.pid)?.identity.job.clone()))))
    }
}

pub fn describe(job: &Listed) -> JobInfo {
    let mut described = JobInfo {
        pid: job.identity.pid,
        command: job.identity.command.clone(),
        processes: job.segments.len(),
        state: job.state,
        ..JobInfo::default()
    };
    for snapshot in job.segments.iter().filter_map(|path| Segment::open(path).ok()?.snapshot().ok()) {
        described.threads += snapshot.threads.len();
        described.age_ns = described.age_ns.max(snapshot.elapsed_ns);
    }
    described
}
