//! Threads queue for a lock, a critical section or their turn in an ordered loop.

use super::{Barriers, Finding, each_row};
use crate::analysis::{Summary, TimeMetric};
use crate::profile::{Kind, Phase};
use crate::text::duration;

pub(super) fn find(summary: &Summary, barriers: &mut Barriers) -> Vec<Finding> {
    each_row(summary, |index, row| {
        let advice = match row.place.kind {
            Kind::Critical | Kind::Atomic => {
                "use a reduction or per-thread results, or move work out of the section"
            }
            Kind::Lock => "hold the lock for less time, or split it into several",
            Kind::Ordered => "move work out of the ordered section, or use schedule(static, 1)",
            _ => return None,
        };
        let wait_ns = row.phase_ns(Phase::Wait);
        // Those who are first in the queue wait as long again for the last, in the next barrier.
        let gain_ns = wait_ns.saturating_add(barriers.claim(summary, index, wait_ns));
        let held = duration(row.threads(TimeMetric::Busy).mean_ns);
        let evidence =
            format!("the mean thread waits {} to get in, and is inside for {held}", duration(wait_ns));
        Some(Finding { rule: "lock_contention", row: index, gain_ns, evidence, advice })
    })
}
