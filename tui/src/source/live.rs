//! A job on this host as the viewer sees it. Windows are differences of raw snapshots, so names can come late.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::job::{Job, Moment};
use super::naming::Namer;
use super::saving;
use super::windows::Windows;
use crate::analysis::Summary;
use crate::feed::{Feed, Request, Status, Window};
use crate::profile::Profile;

/// How long a picture waits for names before it goes out with addresses.
const PATIENCE: Duration = Duration::from_millis(80);

pub struct Live {
    job: Job,
    namer: Namer,
    opened: Instant,
    windows: Windows,
    /// Of the last reading, for the window last asked for.
    window: Window,
    profile: Profile,
}

impl Live {
    pub fn new(job: Job) -> Live {
        let (namer, windows, window, profile) = Default::default();
        Live { job, namer, opened: Instant::now(), windows, window, profile }
    }

    pub fn whole(&mut self) -> Profile {
        self.job.profile(&mut self.namer, &Moment::default(), None)
    }

    pub fn processes(&self) -> usize {
        self.profile.processes.len()
    }

    /// Never 0, which stands for the start of the job.
    fn now_ns(&self) -> u64 {
        1 + self.opened.elapsed().as_nanos() as u64
    }

    fn build_profile(&mut self, patience: Duration) {
        let start = self.windows.start_of(self.window);
        self.namer.recycle(std::mem::take(&mut self.profile));
        self.profile = self.job.profile(&mut self.namer, start, Some(Instant::now() + patience));
    }
}

impl Feed for Live {
    fn read(&mut self) -> Result<Status> {
        let expects_more = self.job.has_launcher();
        self.job.update(&mut self.namer);

        let goes_on = expects_more || self.job.is_running();
        if goes_on {
            self.windows.add_reading(self.now_ns(), self.job.moment());
        }
        self.build_profile(PATIENCE);
        let live = goes_on || self.profile.processes.is_empty();
        Ok(Status { live, loading_names: self.namer.is_loading(), stale_hosts: Vec::new() })
    }

    fn summarise(&mut self, request: &Request) -> Result<Summary> {
        if self.window != request.window {
            self.window = request.window;
            self.build_profile(Duration::ZERO);
        }
        Ok(Summary::new(&self.profile, &request.scope))
    }

    fn mark(&mut self) {
        self.windows.mark(self.now_ns(), self.job.moment());
        if self.window == Window::SinceMark {
            self.build_profile(Duration::ZERO);
        }
    }

    fn save(&mut self) -> Result<PathBuf> {
        let mut profile = self.whole();
        profile.warnings.extend(self.job.unrecorded());
        profile.conclude();
        saving::save_here(&profile)
    }

    fn set_sampling(&mut self, on: bool) -> Result<()> {
        ensure!(self.job.is_running(), "the program has ended, so there is nothing to sample");
        self.job.want_sampling(on);
        Ok(())
    }
}
