//! Finds the job that the viewer, `report` or `save` is asked for, and sweeps the old segments of other jobs.

use std::path::Path;

use anyhow::Result;

use crate::source::cluster;
use crate::source::listing::{Listing, only_job};
use crate::source::sweep::sweep;
use crate::source::target::Target;

pub fn find(word: Option<&Path>, cluster: &cluster::Options) -> Result<Target> {
    let target = Target::find(word, cluster)?;
    if matches!(target, Target::Job(_)) {
        sweep_other_jobs(word.and_then(|word| word.to_str()?.parse().ok()));
    }
    Ok(target)
}

/// Sweeps, but spares the job of `pid`, or else the only job. Reading commands sweep too, because those who set
/// `LD_PRELOAD` themselves may never call `run` or `list`.
pub fn sweep_other_jobs(pid: Option<u32>) {
    let listing = Listing::now();
    let job = match pid {
        Some(pid) => listing.job_of(pid).ok(),
        None => only_job(&listing.jobs, |job| job.state),
    };
    sweep(job.map_or(&[], |job| &job.segments));
}
