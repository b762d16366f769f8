//! A construct is entered so often, for so little work, that starting and ending it costs as much.

use super::barriers::own_wait_ns;
use super::{Barriers, Finding, each_row};
use crate::analysis::{Metric, Summary};
use crate::profile::Phase;
use crate::text::{count, duration};

/// Waking a team and meeting in a barrier take from 1 to 50 us. Beside more work than this, wait is imbalance.
const MOST_WORK_NS: u64 = 50_000;
const LEAST_VISITS: u64 = 100;

pub(super) fn find(summary: &Summary, barriers: &mut Barriers) -> Vec<Finding> {
    each_row(summary, |index, row| {
        let visits = row.visits().filter(|&visits| visits >= LEAST_VISITS)?;
        let work = match row.place.kind {
            kind if kind.opens_team() || kind.shares_work() => row,
            // A bare barrier ends work that lies in its parent.
            _ if own_wait_ns(row) > 0 => &summary.rows[row.parent?],
            _ => return None,
        };
        let runtime_ns = work.phase_ns(Phase::Fork).saturating_add(work.phase_ns(Phase::Join));
        let work_ns = work.threads(Metric::Busy).mean_ns.saturating_sub(runtime_ns) / visits;
        // Workers are not in a region yet while they wake up.
        let waking_ns = row.time_ns().saturating_sub(row.threads(Metric::Total).mean_ns);
        let starting_ns = if row.place.kind.opens_team() { runtime_ns.saturating_add(waking_ns) } else { 0 };
        let cost_ns = starting_ns.saturating_add(barriers.unexplained_ns(index));
        if work_ns > MOST_WORK_NS || cost_ns / visits < work_ns / 4 {
            return None;
        }
        barriers.claim_own(index, cost_ns);
        let (visits, work, cost) = (count(visits), duration(work_ns), duration(cost_ns / visits));
        Some(Finding {
            rule: "small_regions",
            row: index,
            gain_ns: cost_ns,
            evidence: format!(
                "each of {visits} visits has {work} of work per thread, and {cost} of overhead and wait"
            ),
            advice: match row.place.kind.opens_team() {
                true => {
                    "open one parallel region around the calling loop, or skip small cases with an if clause"
                }
                false => {
                    "merge neighbouring loops, or drop the barrier with nowait where the next step allows it"
                }
            },
        })
    })
}
