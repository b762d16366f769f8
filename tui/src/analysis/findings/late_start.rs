//! Workers reach a parallel region long after it began, because they slept or had no CPU.

use super::{Barriers, Finding, each_row, small_regions};
use crate::analysis::Summary;
use crate::text::duration;

pub(super) fn find(summary: &Summary, barriers: &mut Barriers) -> Vec<Finding> {
    each_row(summary, |index, row| {
        let absent_ns = Some(row.absent_ns()).filter(|&ns| ns > 0 && !small_regions::is_small(row, row))?;
        let each_ns = absent_ns / row.visits()?.max(1);
        Some(Finding {
            rule: "late_start",
            row: index,
            // Those who were on time wait for the others at the end.
            gain_ns: absent_ns.saturating_add(barriers.claim_own(index, absent_ns)),
            evidence: format!("the mean thread starts {} after the region does", duration(each_ns)),
            advice: "keep other programs off these CPUs, and set OMP_WAIT_POLICY=active and OMP_PROC_BIND=true",
        })
    })
}
