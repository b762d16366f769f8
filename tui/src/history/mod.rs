//! A run as a series of intervals. Neighbours merge as it grows, so a week takes no more memory than a few minutes.

mod rows;

use std::ops::Range;

pub use self::rows::{Point, RowHistory};

/// What happened in one interval.
pub trait Delta {
    /// Adds the interval that follows.
    fn append(&mut self, next: Self);
}

#[derive(Debug)]
pub struct History<D> {
    /// Each with its start. It lasts until the next one starts.
    intervals: Vec<(u64, D)>,
    end_ns: u64,
    /// `record` lengthens the last interval until it is this long.
    shortest_ns: u64,
}

impl<D> Default for History<D> {
    fn default() -> Self {
        History { intervals: Vec::new(), end_ns: 0, shortest_ns: 0 }
    }
}

impl<D: Delta> History<D> {
    /// Adds an interval after all others.
    pub fn push(&mut self, span_ns: Range<u64>, delta: D) {
        self.intervals.push((span_ns.start, delta));
        self.end_ns = span_ns.end;
    }

    /// Like `push`, but keeps the intervals about equally long, and merges them in pairs when there are `budget`.
    pub fn record(&mut self, span_ns: Range<u64>, delta: D, budget: usize) {
        match self.intervals.last_mut() {
            Some((start_ns, last)) if span_ns.start - *start_ns < self.shortest_ns => {
                last.append(delta);
                self.end_ns = span_ns.end;
            }
            _ => self.push(span_ns, delta),
        }
        if self.intervals.len() >= budget {
            let mut starts_pair = [false, true].into_iter().cycle();
            self.keep_starts(|_| starts_pair.next() == Some(true));
            self.shortest_ns = (self.end_ns - self.intervals[0].0) / self.intervals.len() as u64;
        }
    }

    /// Asks about the start of each interval but the first, in order, and merges those that `keep` rejects into the
    /// one before.
    pub fn keep_starts(&mut self, mut keep: impl FnMut(u64) -> bool) {
        for (start_ns, delta) in std::mem::take(&mut self.intervals) {
            match self.intervals.last_mut() {
                Some((_, last)) if !keep(start_ns) => last.append(delta),
                _ => self.intervals.push((start_ns, delta)),
            }
        }
    }

    pub fn starts_ns(&self) -> impl Iterator<Item = u64> {
        self.intervals.iter().map(|&(start_ns, _)| start_ns)
    }

    /// None while there is no interval.
    pub fn span_ns(&self) -> Option<Range<u64>> {
        Some(self.starts_ns().next()?..self.end_ns)
    }

    /// The last interval that starts by then.
    pub fn at(&self, ns: u64) -> Option<(Range<u64>, &D)> {
        let next = self.intervals.partition_point(|&(start_ns, _)| start_ns <= ns);
        let (start_ns, delta) = &self.intervals[next.checked_sub(1)?];
        Some((*start_ns..self.intervals.get(next).map_or(self.end_ns, |next| next.0), delta))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Delta for u64 {
        fn append(&mut self, next: u64) {
            *self += next;
        }
    }

    #[test]
    fn a_long_run_stays_within_its_budget_and_each_interval_keeps_its_own_sum() {
        let mut history = History::default();
        for second in 0..10_000 {
            history.record(second..second + 1, second, 16);
            assert!(history.starts_ns().count() < 16);
        }
        assert_eq!(history.span_ns(), Some(0..10_000));
        for start in history.starts_ns() {
            let (span, &sum) = history.at(start).unwrap();
            assert!(span.end - span.start <= 10_000 / 6, "{span:?}");
            assert_eq!(sum, span.sum::<u64>());
        }
    }
}
