//! Each row's share of the time, and of the imbalance, over the summaries that have been seen.

use std::collections::HashMap;
use std::ops::Range;

use super::{Delta, History};
use crate::analysis::{ProcessId, RowSummary, Summary};
use crate::feed::{Request, Window};
use crate::profile::RowId;

/// Four minutes of readings, before any two merge.
const BUDGET: usize = 240;

/// Shares of an interval's wall time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Point {
    pub time: f32,
    pub gain: f32,
}

/// By `Series::index`: the nanoseconds of Time and Gain in one interval. It ends before the rows that came later.
#[derive(Debug)]
struct RowDeltas(Vec<[f32; 2]>);

impl Delta for RowDeltas {
    fn append(&mut self, next: RowDeltas) {
        self.0.resize(self.0.len().max(next.0.len()), [0.0; 2]);
        for (sum, [time, gain]) in self.0.iter_mut().zip(next.0) {
            *sum = [sum[0] + time, sum[1] + gain];
        }
    }
}

#[derive(Debug)]
struct Series {
    index: usize,
    /// The row's Time and Gain in the last summary that had it.
    last_ns: [u64; 2],
}

#[derive(Debug, Default)]
pub struct RowHistory {
    /// Its times are the job's age.
    intervals: History<RowDeltas>,
    rows: HashMap<RowId, Series>,
    /// The age at which the next interval starts.
    edge_ns: Option<u64>,
    /// The last summary's window, the process that it was narrowed to, and its root's Time.
    last: (Window, Option<ProcessId>, u64),
}

impl RowHistory {
    pub fn record(&mut self, summary: &Summary, request: &Request) {
        let age_ns = summary.processes.iter().map(|process| process.age_ns).max().unwrap_or(0);
        let now = (request.window, request.scope.only.clone(), summary.time_ns());
        let (window, only, root_ns) = std::mem::replace(&mut self.last, now);
        let edge_ns = self.edge_ns.filter(|&edge_ns| only == request.scope.only && edge_ns <= age_ns);
        if edge_ns.is_none() {
            (self.intervals, self.rows, self.edge_ns) = (History::default(), HashMap::new(), Some(age_ns));
        }
        // The recent window already holds only recent time. The other windows accumulate, so take the difference.
        let since =
            |last_ns: u64, ns: u64| if window == Window::Recent { ns } else { ns.saturating_sub(last_ns) };
        let root_ns = since(root_ns, summary.time_ns());
        let span_ns = edge_ns.unwrap_or(age_ns)..age_ns;
        let mut deltas = vec![[0.0; 2]; self.rows.len()];
        for row in &summary.rows {
            let (index, now_ns) = (self.rows.len(), [row.time_ns(), row.gain_ns()]);
            let series = self.rows.entry(row.id).or_insert(Series { index, last_ns: now_ns });
            let last_ns = std::mem::replace(&mut series.last_ns, now_ns);
            if let Some(delta) = deltas.get_mut(series.index) {
                let share = |of: usize| (since(last_ns[of], now_ns[of]) as f32 / root_ns as f32).min(1.0);
                *delta = [0, 1].map(|of| share(of) * length(&span_ns));
            }
        }
        if window == request.window && root_ns > 0 && !span_ns.is_empty() {
            self.intervals.record(span_ns, RowDeltas(deltas), BUDGET);
            self.edge_ns = Some(age_ns);
        }
    }

    /// The job's age at either end of the history, once it has any length.
    pub fn span_ns(&self) -> Option<(u64, u64)> {
        self.intervals.span_ns().map(|span| (span.start, span.end))
    }

    /// A row's history at evenly spaced moments. It has none before it was first seen.
    pub fn sample(&self, row: &RowSummary, count: usize) -> Vec<Option<Point>> {
        let point = |step: usize| {
            let (start, end) = self.span_ns()?;
            let moment = start + ((end - start) as f64 * (step as f64 + 0.5) / count as f64) as u64;
            let (span_ns, deltas) = self.intervals.at(moment)?;
            let [time, gain] = deltas.0.get(self.rows.get(&row.id)?.index)?.map(|ns| ns / length(&span_ns));
            Some(Point { time, gain })
        };
        (0..count).map(point).collect()
    }
}

fn length(span_ns: &Range<u64>) -> f32 {
    (span_ns.end - span_ns.start) as f32
}
