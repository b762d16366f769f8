//! Each thread's life in exclusive states, with statistics across threads.

use std::io::Write;

use anyhow::Result;
use omptop_shared::spread::Tally;

use super::table::Table;
use super::{Options, Output, parts, seconds};
use crate::analysis::{Activity, RowSummary, Summary};
use crate::profile::{Kind, Phase};
use crate::text::{self, or_unknown};

pub(super) fn write(summary: &Summary, _: &Options, out: &mut Output) -> Result<()> {
    let threads: Vec<_> = summary.processes.iter().flat_map(|process| &process.threads).collect();
    let lives_s: f64 = threads.iter().map(|thread| seconds(thread.states.sum_ns(|_| true))).sum();
    let mut table = Table::new(["<State", "Count", "Min", "Mean", "Max", "Total", "Std dev", "%"]);
    for &state in Activity::ALL {
        let times: Vec<_> = threads.iter().map(|thread| thread.states.ns(state)).collect();
        if times.iter().all(|&ns| ns == 0) {
            continue;
        }
        let total_s: f64 = times.iter().map(|&ns| seconds(ns)).sum();
        let entries =
            summary.rows.iter().filter(|row| is_entered_with(row, state)).filter_map(RowSummary::all_visits);
        let [min, mean, max, deviation] = statistics(&times).map(|ns| ns / 1e9);
        let mut line =
            vec![state.key().to_owned(), or_unknown(entries.reduce(u64::saturating_add), |n| n.to_string())];
        line.extend([min, mean, max, total_s, deviation].map(|time| format!("{time:.6}")));
        line.push(format!("{:.1}", 100.0 * total_s / lives_s));
        table.add(line);
    }
    let across = text::plural(threads.len(), "thread");
    write!(
        out,
        "{}\n\nSeconds in each state, across {across}. Count is how often it was entered.\n{table}",
        parts::heading(summary)
    )?;
    write_iterations(summary, out)
}

/// Whether each visit to a row enters a state.
fn is_entered_with(row: &RowSummary, state: Activity) -> bool {
    let kind = row.place.kind;
    Phase::ALL.into_iter().filter(|&phase| row.activity(phase) == Some(state)).any(|phase| match phase {
        Phase::Work => {
            !matches!(kind, Kind::Region | Kind::Barrier | Kind::Taskwait | Kind::Taskgroup | Kind::Mpi)
        }
        Phase::Wait => row.phase_ns(phase) > 0,
        // Not every visitor forks and joins.
        Phase::Fork | Phase::Join => false,
    })
}

/// The minimum, mean, maximum and standard deviation.
fn statistics(values: &[u64]) -> [f64; 4] {
    let tally: Tally<_> = values.iter().map(|&value| ((), value)).collect();
    let spread = tally.spread(values.len() as u64);
    let (mean, deviation) = super::mean_and_deviation(values.iter().map(|&value| value as f64));
    [spread.min_ns as f64, mean, spread.max_ns as f64, deviation]
}

fn write_iterations(summary: &Summary, out: &mut Output) -> Result<()> {
    let mut table = Table::new(["Total", "Min", "Mean", "Max", "Std dev", "<Construct"]);
    let counts_iterations = |row: &&RowSummary| matches!(row.place.kind, Kind::Loop | Kind::Distribute);
    let loops: Vec<_> = summary.rows.iter().filter(counts_iterations).filter(|row| !row.is_empty()).collect();
    for row in &loops {
        let team = summary.team_values(row).unwrap_or_default();
        // A thread that never entered the loop ran no iterations. For one that did, the runtime may not tell.
        let counts: Option<Vec<_>> =
            team.iter().map(|one| one.amount().or((one.visits == 0).then_some(0))).collect();
        let statistics = counts.map(|counts| statistics(&counts));
        let mut line = vec![or_unknown(row.iterations(), |total| total.to_string())];
        line.extend([0, 1, 0, 1].into_iter().enumerate().map(|(column, decimals)| {
            or_unknown(statistics, |statistics| format!("{:.decimals$}", statistics[column]))
        }));
        line.push(text::label(&row.place));
        table.add(line);
    }
    if !loops.is_empty() {
        write!(out, "\nIterations, in all and across the team's threads.\n{table}")?;
    }
    Ok(())
}
