//! The columns of the tree and the flat view, and the orders that they sort rows in.

use crate::analysis::{Metric, RowSummary, Summary, ThreadId};
use crate::text::{self, or_unknown};

/// What a column reads its value from.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub summary: &'a Summary,
    pub row: &'a RowSummary,
    pub metric: Metric,
}

pub enum Value {
    Time(u64),
    Count(Option<u64>),
    Percent(Option<f64>),
    /// Nothing to sort by.
    Text(String),
}

pub struct Column {
    pub title: &'static str,
    pub width: usize,
    /// A narrow screen loses the least important columns first.
    pub importance: u8,
    /// Shown only for several processes.
    pub across_ranks: bool,
    pub value: fn(Subject) -> Value,
}

const fn column(title: &'static str, width: usize, importance: u8, value: fn(Subject) -> Value) -> Column {
    Column { title, width, importance, across_ranks: false, value }
}

const fn ranks(title: &'static str, width: usize, importance: u8, value: fn(Subject) -> Value) -> Column {
    Column { across_ranks: true, ..column(title, width, importance, value) }
}

#[rustfmt::skip]
pub const COLUMNS: &[Column] = {
    use Value::*;
    &[
        column("Time", 6, 14, |of| Time(of.row.time_ns())),
        column("%", 3, 12, |of| Text(or_unknown(of.summary.percent(of.row), |share| format!("{share:.0}")))),
        column("Visits", 6, 6, |of| Count(of.row.visits())),
        column("Mean", 6, 8, |of| Time(of.row.threads(of.metric).mean_ns)),
        column("Min", 6, 7, |of| Time(of.row.threads(of.metric).min_ns)),
        column("Max", 6, 9, |of| Time(of.row.threads(of.metric).max_ns)),
        column("Diff", 5, 13, |of| Percent(of.row.threads(of.metric).diff_pct)),
        column("Gain", 6, 5, |of| Time(of.row.gain_ns())),
        ranks("R.Mean", 6, 1, |of| Time(of.row.ranks(of.metric).mean_ns)),
        ranks("R.Min", 6, 2, |of| Time(of.row.ranks(of.metric).min_ns)),
        ranks("R.Max", 6, 3, |of| Time(of.row.ranks(of.metric).max_ns)),
        ranks("R.Diff", 6, 11, |of| Percent(of.row.ranks(of.metric).diff_pct)),
        ranks("R.Slow", 6, 4, |of| Text(or_unknown(of.row.ranks(of.metric).slowest, |rank| rank_tag(of.summary, rank)))),
        ranks("Slowest", 8, 10, |of| Text(or_unknown(of.row.threads(of.metric).slowest, |who| thread_tag(of.summary, who)))),
    ]
};

impl Value {
    pub fn text(self) -> String {
        match self {
            Value::Time(ns) => text::duration(ns),
            Value::Count(count) => or_unknown(count, text::count),
            Value::Percent(Some(large @ 9999.5..)) => format!("{:.0}k%", large / 1000.0),
            Value::Percent(percent) => or_unknown(percent, text::percent),
            Value::Text(text) => text,
        }
    }

    fn key(&self) -> Option<u64> {
        match *self {
            Value::Time(ns) => Some(ns),
            Value::Count(count) => Some(count.unwrap_or(0)),
            Value::Percent(percent) => Some(percent.unwrap_or(0.0).to_bits()),
            Value::Text(_) => None,
        }
    }
}

/// `r3`, or `p4121` outside MPI.
pub fn rank_tag(summary: &Summary, process: u32) -> String {
    or_unknown(summary.processes.get(process as usize), |process| match process.identity.rank {
        Some(rank) => format!("r{rank}"),
        None => format!("p{}", process.identity.pid),
    })
}

/// `t5`, or `r3 t5` among several processes.
pub fn thread_tag(summary: &Summary, who: ThreadId) -> String {
    match summary.processes.len() {
        ..=1 => format!("t{}", who.thread),
        _ => format!("{} t{}", rank_tag(summary, who.process), who.thread),
    }
}

/// How rows are shown and sorted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Order {
    /// Index into `COLUMNS`. None keeps the order of the source.
    pub column: Option<usize>,
    pub metric: Metric,
}

impl Default for Order {
    fn default() -> Self {
        Self { column: Some(0), metric: Metric::default() }
    }
}

impl Order {
    /// The largest first.
    pub fn sort(self, summary: &Summary, rows: &[RowSummary], indices: &mut [usize]) {
        if let Some(column) = self.column {
            let subject = |index: usize| Subject { summary, row: &rows[index], metric: self.metric };
            indices.sort_by_cached_key(|&index| {
                std::cmp::Reverse((COLUMNS[column].value)(subject(index)).key())
            });
        }
    }

    pub fn next_column(self, summary: &Summary) -> Option<usize> {
        let after = self.column.map_or(0, |column| column + 1);
        applicable(summary).find(|&column| column >= after && is_sortable(summary, column))
    }
}

/// The columns that mean something for this job.
pub fn applicable(summary: &Summary) -> impl Iterator<Item = usize> {
    (0..COLUMNS.len()).filter(|&column| !COLUMNS[column].across_ranks || summary.processes.len() > 1)
}

pub fn is_sortable(summary: &Summary, column: usize) -> bool {
    let value = |row| (COLUMNS[column].value)(Subject { summary, row, metric: Metric::default() });
    summary.rows.first().is_some_and(|row| value(row).key().is_some())
}
