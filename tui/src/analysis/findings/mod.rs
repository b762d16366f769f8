//! What is worth mending: one small rule per fault.

mod imbalance;

use super::{RowSummary, Summary};

const RULES: &[fn(&Summary) -> Vec<Finding>] = &[imbalance::find];

/// A finding that gains less than this share of the run, or less than `LEAST_GAIN_NS`, is not worth reading.
const LEAST_SHARE: f64 = 0.01;
const LEAST_GAIN_NS: u64 = 1_000_000;
const MOST_FINDINGS: usize = 20;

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
    let mut findings: Vec<_> = RULES.iter().flat_map(|rule| rule(summary)).collect();
    findings.retain(|finding| is_worth(summary, finding.gain_ns));
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.gain_ns));
    findings.truncate(MOST_FINDINGS);
    findings
}

fn is_worth(summary: &Summary, gain_ns: u64) -> bool {
    gain_ns >= LEAST_GAIN_NS && gain_ns as f64 >= LEAST_SHARE * summary.time_ns() as f64
}

fn each_row(summary: &Summary, rule: impl Fn(usize, &RowSummary) -> Option<Finding>) -> Vec<Finding> {
    summary.rows.iter().enumerate().filter_map(|(index, row)| rule(index, row)).collect()
}
