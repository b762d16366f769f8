//! Threads wait in a barrier for one that has more to do.

use super::{Finding, each_row};
use crate::analysis::{Activity, Summary};
use crate::profile::Phase;
use crate::text;

pub(super) fn find(summary: &Summary) -> Vec<Finding> {
    each_row(summary, |index, row| {
        let gain_ns = row.phase_ns(Phase::Wait);
        row.activity(Phase::Wait).is_some_and(Activity::is_barrier).then(|| Finding {
            rule: "imbalance",
            row: index,
            gain_ns,
            evidence: format!("the mean thread waits {} in the barrier", text::duration(gain_ns)),
            advice: "share the work out more evenly",
        })
    })
}
