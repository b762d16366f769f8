//! Splits the lives of one process's threads into states, row by row.

use prefetch_index::prefetch_index;

use super::{Activity, ProcessSummary};
use crate::profile::{Cell, Process, index_by_number};

/// All lists are by thread. A row touches few of them, so they stay in the cache.
pub(super) struct Lives {
    numbers: Vec<u32>,
    /// By `Activity`.
    ns: Vec<Vec<u64>>,
    runs_host_code: Vec<bool>,
}

impl Lives {
    pub fn new(process: &Process) -> Lives {
        let threads = process.threads.len();
        Lives {
            numbers: process.threads.iter().map(|thread| thread.number).collect(),
            ns: vec![vec![0; threads]; Activity::ALL.len()],
            runs_host_code: vec![false; threads],
        }
    }

    /// Adds a row's cells, and returns their time by `Phase`. Meanwhile `next` comes from memory, which a large
    /// profile would otherwise wait for.
    pub fn add(
        &mut self,
        cells: &[Cell],
        activities: [Activity; 4],
        is_host_code: bool,
        next: &[Cell],
    ) -> [u128; 4] {
        let mut sums = [0; 4];
        for (place, Cell { thread, counters, .. }) in cells.iter().enumerate() {
            prefetch_index(next, place);
            let Some(thread) = index_by_number(&self.numbers, *thread, |&number| number) else { continue };
            self.runs_host_code[thread] |= is_host_code;
            for (phase, &ns) in counters.phase_ns.iter().enumerate().filter(|&(_, &ns)| ns > 0) {
                let state_ns = &mut self.ns[activities[phase] as usize][thread];
                *state_ns = state_ns.saturating_add(ns);
                sums[phase] += u128::from(ns);
            }
        }
        sums
    }

    /// What the rows leave of a life is idle time.
    pub fn finish(self, process: &mut ProcessSummary) {
        for (index, thread) in process.threads.iter_mut().enumerate() {
            thread.runs_host_code = self.runs_host_code[index];
            Activity::ALL
                .iter()
                .zip(&self.ns)
                .for_each(|(&activity, ns)| thread.states.add(activity, ns[index]));
            thread.states.add(Activity::Idle, thread.life_ns.saturating_sub(thread.states.sum_ns(|_| true)));
        }
    }
}
