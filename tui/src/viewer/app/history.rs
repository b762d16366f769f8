//! Each row's share of the time, and of the imbalance, over the time that the viewer has watched.

use std::collections::HashMap;

use crate::analysis::{ProcessId, RowSummary};
use crate::feed::Window;
use crate::profile::RowId;
use crate::viewer::poller::ViewData;

/// When this many intervals are kept, neighbours merge, so a week takes no more memory than four minutes.
const MAX_INTERVALS: usize = 240;

/// Shares of an interval's wall time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Point {
    pub time: f32,
    pub gain: f32,
}

impl Point {
    fn blend(self, next: Point, weight_of_next: f32) -> Point {
        let blend = |first: f32, second: f32| first + (second - first) * weight_of_next;
        Point { time: blend(self.time, next.time), gain: blend(self.gain, next.gain) }
    }
}

#[derive(Debug, Default)]
struct Series {
    /// The row's Time and Gain at the last reading.
    last_ns: [u64; 2],
    /// One point for each interval since the row was first seen.
    points: Vec<Point>,
}

#[derive(Debug, Default)]
pub struct History {
    /// The job's age at the start of the first interval and at the end of each.
    edges_ns: Vec<u64>,
    /// The last interval grows until it is this long.
    shortest_ns: u64,
    rows: HashMap<RowId, Series>,
    /// The last reading's window, the process that it was narrowed to, and its root's Time.
    last: (Window, Option<ProcessId>, u64),
}

impl History {
    pub fn record(&mut self, ViewData { summary, request, .. }: &ViewData) {
        let age_ns = summary.processes.iter().map(|process| process.age_ns).max().unwrap_or(0);
        let now = (request.window, request.scope.only.clone(), summary.time_ns());
        let (window, only, root_ns) = std::mem::replace(&mut self.last, now);
        if only != request.scope.only || self.edges_ns.last().is_none_or(|&edge| age_ns < edge) {
            (self.edges_ns, self.shortest_ns, self.rows) = (vec![age_ns], 0, HashMap::new());
        }
        // The recent window already holds only recent time. The other windows accumulate, so take the difference.
        let since =
            |last_ns: u64, ns: u64| if window == Window::Recent { ns } else { ns.saturating_sub(last_ns) };
        let span_ns = since(root_ns, summary.time_ns());
        let has_new_interval =
            window == request.window && span_ns > 0 && self.edges_ns.last() < Some(&age_ns);
        let weight = if has_new_interval { self.advance(age_ns) } else { None };
        self.rows.retain(|&id, _| summary.find(id).is_some());
        for row in &summary.rows {
            let now_ns = [row.time_ns(), row.gain_ns()];
            if has_new_interval && let Some(series) = self.rows.get_mut(&row.id) {
                let share =
                    |of: usize| (since(series.last_ns[of], now_ns[of]) as f32 / span_ns as f32).min(1.0);
                let point = Point { time: share(0), gain: share(1) };
                match (weight, series.points.last_mut()) {
                    (Some(weight), Some(last)) => *last = last.blend(point, weight),
                    _ => series.points.push(point),
                }
            }
            self.rows.entry(row.id).or_default().last_ns = now_ns;
        }
        if self.edges_ns.len() > MAX_INTERVALS {
            self.halve();
        }
    }

    /// Starts an interval, or lengthens the last and returns the weight of the new part.
    fn advance(&mut self, age_ns: u64) -> Option<f32> {
        if let [.., start, end] = &mut self.edges_ns[..]
            && *end - *start < self.shortest_ns
        {
            let added_ns = age_ns - std::mem::replace(end, age_ns);
            return Some(added_ns as f32 / (age_ns - *start) as f32);
        }
        self.edges_ns.push(age_ns);
        None
    }

    fn halve(&mut self) {
        let weight = |edges: &[u64]| (edges[2] - edges[1]) as f32 / (edges[2] - edges[0]) as f32;
        let weights: Vec<_> = self.edges_ns.windows(3).step_by(2).map(weight).collect();
        for series in self.rows.values_mut() {
            let pairs = series.points.rchunks(2).zip(weights.iter().rev());
            series.points =
                pairs.map(|(pair, &weight)| pair[0].blend(pair[pair.len() - 1], weight)).collect();
            series.points.reverse();
        }
        self.edges_ns = self.edges_ns.iter().copied().step_by(2).collect();
        self.shortest_ns = self.span_ns().map_or(0, |(start, end)| (end - start) / weights.len() as u64);
    }

    /// The job's age at either end of the history, once it has any length.
    pub fn span_ns(&self) -> Option<(u64, u64)> {
        let [start, .., end] = self.edges_ns[..] else { return None };
        Some((start, end))
    }

    /// A row's history at evenly spaced moments. It has none before it was first seen.
    pub fn sample(&self, row: &RowSummary, count: usize) -> Vec<Option<Point>> {
        let (Some(series), Some((start, end))) = (self.rows.get(&row.id), self.span_ns()) else {
            return vec![None; count];
        };
        let point = |step: usize| {
            let moment = start + ((end - start) as f64 * (step as f64 + 0.5) / count as f64) as u64;
            let from_end = self.edges_ns.len() - self.edges_ns.partition_point(|&edge| edge <= moment);
            series.points.get(series.points.len().checked_sub(from_end)?).copied()
        };
        (0..count).map(point).collect()
    }
}
