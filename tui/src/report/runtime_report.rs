//! Each row's exclusive time across ranks, in the columns of Caliper's runtime-report.

use std::io::Write;

use anyhow::Result;
use omptop_shared::spread::{Tally, mean};

use super::table::Table;
use super::{Options, Output, seconds};
use crate::analysis::{RowSummary, Spread, Summary, by_process};
use crate::text;

pub(super) fn write(summary: &Summary, _: &Options, out: &mut Output) -> Result<()> {
    // As in Caliper, the tree starts below the program, unless time lies in the root itself.
    let skipped =
        usize::from(summary.rows.first().is_some_and(|root| across_ranks(summary, root).max_ns == 0));
    let rows = summary.rows.iter().skip(skipped).filter(|row| !row.is_empty());
    let rows: Vec<_> = rows.map(|row| (row, across_ranks(summary, row))).collect();
    let total_ns: f64 = rows.iter().map(|(_, spread)| spread.mean_ns as f64).sum();
    let mut table = Table::new(["<Path", "Min time/rank", "Max time/rank", "Avg time/rank", "Time %"]);
    for (row, spread) in rows {
        let path = "  ".repeat(row.depth - skipped) + &text::label(&row.place);
        let [min, max, mean] = [spread.min_ns, spread.max_ns, spread.mean_ns].map(seconds);
        let share = 100.0 * spread.mean_ns as f64 / total_ns.max(1.0);
        table.add([path].into_iter().chain([min, max, mean, share].map(|number| format!("{number:.6}"))));
    }
    Ok(write!(out, "{table}")?)
}

/// A rank's time is the mean self time of its team or, outside a team, of the threads that have any.
fn across_ranks(summary: &Summary, row: &RowSummary) -> Spread<u32> {
    let mut team = summary.team_values(row).unwrap_or_default();
    team.retain(|values| row.team.is_some() || values.self_ns > 0);
    let ranks = by_process(&team).map(|threads| {
        let sum_ns = threads.iter().map(|values| u128::from(values.self_ns)).sum();
        (threads[0].who.process, mean(sum_ns, threads.len() as u64))
    });
    ranks.collect::<Tally<_>>().spread(summary.processes.len() as u64)
}
