//! What is worth mending: one small rule per fault.

mod barriers;
mod few_iterations;
mod imbalance;
mod late_rank;
mod late_start;
mod lock_contention;
mod oversubscription;
mod serial;
mod small_regions;
mod small_tasks;

use std::cmp::Reverse;
use std::collections::HashMap;

use self::barriers::Barriers;
use super::{RowSummary, Summary};

/// Most faults make threads wait in a barrier. Each rule claims the wait that its fault explains, and what is
/// left for the last is plain imbalance.
const RULES: &[fn(&Summary, &mut Barriers) -> Vec<Finding>] = &[
    oversubscription::find,
    late_rank::find,
    lock_contention::find,
    few_iterations::find,
    small_tasks::find,
    small_regions::find,
    late_start::find,
    serial::find,
    imbalance::find,
];

/// A finding that gains less than this share of the run, or less than `LEAST_GAIN_NS`, is not worth reading.
const LEAST_SHARE: f64 = 0.01;
const LEAST_GAIN_NS: u64 = 1_000_000;
/// A row with less than this share of the run adds too little to a finding to be looked at.
const LEAST_ROW_SHARE: f64 = 0.0005;
const MOST_FINDINGS: usize = 10;

/// Its texts are safe to print.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// The rule's name in JSON, such as `imbalance`.
    pub rule: &'static str,
    /// Index into `Summary::rows`. The root stands for the whole job.
    pub row: usize,
    /// The wall time to be gained.
    pub gain_ns: u64,
    /// What was seen, as in "thread 5 is busy 57% longer than the mean".
    pub evidence: String,
    /// What to try.
    pub advice: &'static str,
}

impl Finding {
    /// The rule's name in words.
    pub fn title(&self) -> String {
        self.rule.replace('_', " ")
    }
}

pub(super) fn all(summary: &Summary) -> Vec<Finding> {
    if summary.time_ns() == 0 {
        return Vec::new();
    }
    let mut barriers = Barriers::new(summary);
    let mut findings =
        join_callers(summary, RULES.iter().flat_map(|rule| rule(summary, &mut barriers)).collect());
    let least_ns = LEAST_GAIN_NS.max((LEAST_SHARE * summary.time_ns() as f64) as u64);
    findings.retain(|finding| finding.gain_ns >= least_ns);
    findings.sort_by_key(|finding| Reverse(finding.gain_ns));
    findings.truncate(MOST_FINDINGS);
    findings
}

/// One fault in one construct is one finding, at the call path where it costs most.
fn join_callers(summary: &Summary, mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.retain(|finding| finding.gain_ns > 0);
    findings.sort_by_key(|finding| Reverse(finding.gain_ns));
    let mut joined = Vec::<(Finding, usize)>::new();
    let mut known = HashMap::new();
    for finding in findings {
        let index = *known.entry((finding.rule, &summary.rows[finding.row].place)).or_insert(joined.len());
        match joined.get_mut(index) {
            Some((first, others)) => {
                (first.gain_ns, *others) = (first.gain_ns.saturating_add(finding.gain_ns), *others + 1)
            }
            None => joined.push((finding, 0)),
        }
    }
    let note_others = |(mut finding, others): (Finding, usize)| {
        if others > 0 {
            finding.evidence +=
                &format!("; the gain includes {}", crate::text::plural(others, "other call path"));
        }
        finding
    };
    joined.into_iter().map(note_others).collect()
}

fn each_row(summary: &Summary, mut rule: impl FnMut(usize, &RowSummary) -> Option<Finding>) -> Vec<Finding> {
    let least_ns = (LEAST_ROW_SHARE * summary.time_ns() as f64) as u64;
    let rows = summary.rows.iter().enumerate().filter(|(_, row)| row.time_ns() > least_ns);
    rows.filter_map(|(index, row)| rule(index, row)).collect()
}

/// Steps down from a row for as long as one child holds most of what `blame` measures in its parent.
fn narrow_down(summary: &Summary, mut row: usize, blame: impl Fn(&RowSummary) -> u64) -> usize {
    loop {
        let (children, most_ns) = (summary.rows[row].children.iter(), blame(&summary.rows[row]) / 4 * 3);
        match children.map(|&child| (blame(&summary.rows[child]), child)).max() {
            Some((blame_ns, child)) if blame_ns > most_ns => row = child,
            _ => return row,
        }
    }
}

/// The mean size of a row's team in one process.
fn team_size(summary: &Summary, row: &RowSummary) -> f64 {
    (row.thread_count() as f64 / summary.processes.len() as f64).max(1.0)
}
