//! A process and its threads, with each thread's life split into states.

use omptop_shared::snapshot::{Identity, Sampling, State};
use serde::{Deserialize, Serialize};

use super::{Activity, CpuSet, ProcessId, States};
use crate::profile::{Phase, Process, RowId, Thread};

/// The fields that `profile::Process` has too mean the same.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProcessSummary {
    pub identity: Identity,
    pub state: State,
    pub runtimes: Vec<String>,
    pub elapsed_ns: u64,
    pub age_ns: u64,
    pub paused: bool,
    pub sampling: Sampling,
    pub threads: Vec<ThreadSummary>,
    /// Time in MPI outside any team, during which the workers idle.
    pub(super) lone_mpi_ns: u64,
}

/// The fields that `profile::Thread` has too mean the same.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ThreadSummary {
    pub number: u32,
    pub tid: u32,
    pub life_ns: u64,
    pub ended: bool,
    pub cpus: CpuSet,
    pub current: Option<(RowId, Phase)>,
    pub current_for_ns: u64,
    pub states: States,
}

impl ProcessSummary {
    /// With no time in any state yet.
    pub(super) fn new(process: &Process) -> Self {
        let &Process { state, elapsed_ns, age_ns, paused, sampling, .. } = process;
        ProcessSummary {
            identity: process.identity.clone(),
            state,
            runtimes: process.runtimes.clone(),
            elapsed_ns,
            age_ns,
            paused,
            sampling,
            threads: process.threads.iter().map(ThreadSummary::new).collect(),
            lone_mpi_ns: 0,
        }
    }

    pub fn id(&self) -> ProcessId {
        (&self.identity).into()
    }

    /// Where the thread with this number is in `threads`.
    pub fn thread_index(&self, number: u32) -> Option<usize> {
        self.threads.binary_search_by_key(&number, |thread| thread.number).ok()
    }

    /// The time of all threads in the states that `chosen` accepts.
    pub fn sum_ns(&self, chosen: impl Fn(Activity) -> bool) -> f64 {
        self.threads.iter().map(|thread| thread.states.sum_ns(&chosen) as f64).sum()
    }

    /// The thread time at the process's disposal. A worker counts for the whole run, because its CPU was idle
    /// before the first parallel region too.
    pub fn capacity_ns(&self) -> f64 {
        self.threads.iter().map(|thread| thread.states.sum_ns(|_| true).max(self.elapsed_ns) as f64).sum()
    }

    /// How many threads the process has, as a divisor.
    pub(super) fn width(&self) -> f64 {
        self.threads.len().max(1) as f64
    }

    /// What the threads' other states leave of `capacity_ns`.
    pub fn idle_ns(&self) -> f64 {
        self.capacity_ns() - self.sum_ns(|activity| activity != Activity::Idle)
    }

    /// The thread time lost to MPI: in its calls, and idle while the primary thread is in one.
    pub fn mpi_loss_ns(&self) -> f64 {
        let idle_for_mpi_ns = (self.lone_mpi_ns as f64 * (self.width() - 1.0)).min(self.idle_ns());
        self.sum_ns(|activity| activity == Activity::Mpi) + idle_for_mpi_ns
    }
}

impl ThreadSummary {
    fn new(thread: &Thread) -> Self {
        let &Thread { number, tid, life_ns, ended, current, current_for_ns, .. } = thread;
        let (cpus, states) = (CpuSet::new(&thread.cpus), States::default());
        ThreadSummary { number, tid, life_ns, ended, cpus, current, current_for_ns, states }
    }
}
