//! The few lines that `omptop run` ends with.

use super::parts;
use crate::analysis::Summary;
use crate::profile::Profile;
use crate::text;

/// The job, its parallel efficiency, its top three findings and its warnings, in whole lines.
pub fn text(profile: &Profile) -> String {
    let summary = Summary::brief(profile);
    let efficiency = summary.efficiency().parallel;
    let efficiency =
        efficiency.map(|share| format!("  parallel efficiency {}", text::percent(100.0 * share)));
    let mut findings = summary.findings();
    findings.truncate(3);
    let (findings, warnings) = (parts::findings(&summary, &findings), parts::warnings(&summary));
    format!("omptop: {}{}\n{findings}{warnings}", parts::heading(&summary), efficiency.unwrap_or_default())
}
