//! Finds the job that the viewer or `report` is asked for, and sweeps around it.

use std::path::Path;

use anyhow::Result;

use crate::source::cluster;
use crate::source::listing::{Listing, only_job};
use crate::source::sweep::sweep;
use crate::source::target::Target;

pub fn find(word: Option<&Path>, cluster: &cluster::Options) -> Result<Target> {
    let target = Target::find(word, cluster)?;
    if matches!(target, Target::Job(_)) {
        sweep_around(word.and_then(|word| word.to_str()?.parse().ok()));
    }
    Ok(target)
}

/// Spares the job of a process, or else the only job. Users of `LD_PRELOAD` may never call `run` or `list`.
pub fn sweep_around(pid: Option<u32>) {
    let listing = Listing::now();
    let job = match pid {
        Some(pid) => listing.job_of(pid).ok(),
        None => only_job(&listing.jobs, |job| job.state),
    };
    sweep(job.map_or(&[], |job| &job.segments));
}
