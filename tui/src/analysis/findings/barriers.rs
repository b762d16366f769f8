//! The barrier wait that no finding has explained yet.

use crate::analysis::{Activity, RowSummary, Summary};
use crate::profile::{Kind, Phase};

pub(super) struct Barriers {
    /// By row: the mean thread's wait in the row's own barrier.
    unexplained_ns: Vec<u64>,
}

impl Barriers {
    pub fn new(summary: &Summary) -> Barriers {
        Barriers { unexplained_ns: summary.rows.iter().map(own_wait_ns).collect() }
    }

    pub fn unexplained_ns(&self, row: usize) -> u64 {
        self.unexplained_ns[row]
    }

    /// Takes up to `most_ns` from a row's own barrier, and returns how much it found.
    pub fn claim_own(&mut self, row: usize, most_ns: u64) -> u64 {
        let claimed_ns = most_ns.min(self.unexplained_ns[row]);
        self.unexplained_ns[row] -= claimed_ns;
        claimed_ns
    }

    /// The same from the barriers in which its team may wait for a row: its own, those beside it, and so on upwards.
    pub fn claim(&mut self, summary: &Summary, row: usize, most_ns: u64) -> u64 {
        let mut wanted_ns = most_ns - self.claim_own(row, most_ns);
        for above in
            summary.ancestors(row).take_while(|&above| summary.rows[above].team == summary.rows[row].team)
        {
            let beside = summary.rows[above].children.iter().copied();
            for barrier in
                beside.filter(|&child| summary.rows[child].place.kind == Kind::Barrier).chain([above])
            {
                wanted_ns -= self.claim_own(barrier, wanted_ns);
            }
        }
        most_ns - wanted_ns
    }
}

pub(super) fn own_wait_ns(row: &RowSummary) -> u64 {
    let has_barrier = row.team.is_some() && row.activity(Phase::Wait).is_some_and(Activity::is_barrier);
    if has_barrier { row.phase_ns(Phase::Wait) } else { 0 }
}
