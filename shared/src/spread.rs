//! Mean, Min, Max and Diff of a time across threads or ranks.

use std::hint::select_unpredictable;

use serde::{Deserialize, Serialize};

/// The sum, minimum and maximum of the times of threads or ranks, whose ids have the type `Who`.
/// Two tallies merge without loss. A time of zero need not be added.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally<Who> {
    above_zero: u64,
    sum_ns: u128,
    min_ns: u64,
    max_ns: u64,
    slowest: Who,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spread<Who> {
    pub mean_ns: u64,
    pub min_ns: u64,
    pub max_ns: u64,
    /// 100 × (max − min) / mean, or none if all are zero.
    pub diff_pct: Option<f64>,
    /// The first to have the largest time, or none if all are zero.
    pub slowest: Option<Who>,
}

impl<Who: Copy + Default + Ord> Tally<Who> {
    pub fn add(&mut self, who: Who, ns: u64) {
        self.merge(&Tally::of(&[ns], |&ns| ns, |_| who));
    }

    /// The times of `items`, which are in the order of their owners.
    #[inline]
    pub fn of<Item>(items: &[Item], ns: impl Fn(&Item) -> u64, who: impl Fn(&Item) -> Who) -> Self {
        // This is the inner loop of a refresh, so it has no branch. The minimum is taken of `ns - 1`, which
        // makes a zero wrap around to the largest value and so leaves it out.
        let (mut above_zero, mut sum_ns, mut below_min_ns, mut max_ns) = (0, 0, u64::MAX, 0);
        let mut slowest = items.first();
        for item in items {
            let ns = ns(item);
            above_zero += u64::from(ns > 0);
            sum_ns += u128::from(ns);
            below_min_ns = below_min_ns.min(ns.wrapping_sub(1));
            (max_ns, slowest) = select_unpredictable(ns > max_ns, (ns, Some(item)), (max_ns, slowest));
        }
        let slowest = slowest.map(who).unwrap_or_default();
        Tally { above_zero, sum_ns, min_ns: below_min_ns.wrapping_add(1), max_ns, slowest }
    }

    #[inline]
    pub fn merge(&mut self, other: &Self) {
        if other.above_zero == 0 {
            return;
        }
        if self.above_zero == 0 {
            *self = *other;
            return;
        }
        self.above_zero = self.above_zero.saturating_add(other.above_zero);
        self.sum_ns = self.sum_ns.saturating_add(other.sum_ns);
        self.min_ns = self.min_ns.min(other.min_ns);
        if (other.max_ns, self.slowest) > (self.max_ns, other.slowest) {
            (self.max_ns, self.slowest) = (other.max_ns, other.slowest);
        }
    }

    pub fn sum_ns(&self) -> u128 {
        self.sum_ns
    }

    pub fn slowest(&self) -> Option<Who> {
        (self.above_zero > 0).then_some(self.slowest)
    }

    /// Translates the id of the slowest, as when a thread's number becomes an id within the whole job.
    pub fn renamed<Other: Default>(&self, name: impl FnOnce(Who) -> Other) -> Tally<Other> {
        let &Tally { above_zero, sum_ns, min_ns, max_ns, .. } = self;
        Tally { above_zero, sum_ns, min_ns, max_ns, slowest: self.slowest().map(name).unwrap_or_default() }
    }

    /// The spread over `population` owners, of whom those never added count as 0.
    pub fn spread(&self, population: u64) -> Spread<Who> {
        let min_ns = if self.above_zero < population { 0 } else { self.min_ns };
        let range_ns = self.max_ns.saturating_sub(min_ns) as f64;
        Spread {
            mean_ns: mean(self.sum_ns, population),
            min_ns,
            max_ns: self.max_ns,
            diff_pct: (self.sum_ns > 0).then(|| 100.0 * range_ns * population as f64 / self.sum_ns as f64),
            slowest: self.slowest(),
        }
    }
}

impl<Who: Copy + Default + Ord> FromIterator<(Who, u64)> for Tally<Who> {
    fn from_iter<Times: IntoIterator<Item = (Who, u64)>>(times: Times) -> Self {
        let mut tally = Tally::default();
        times.into_iter().for_each(|(who, ns)| tally.add(who, ns));
        tally
    }
}

/// The mean of nothing is 0.
pub fn mean(sum: u128, count: u64) -> u64 {
    sum.checked_div(count.into()).map_or(0, |mean| mean.try_into().unwrap_or(u64::MAX))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tally(times: &[u64]) -> Tally<usize> {
        times.iter().copied().enumerate().collect()
    }

    #[test]
    fn diff_is_the_range_over_the_mean() {
        let expected =
            Spread { mean_ns: 300, min_ns: 120, max_ns: 480, diff_pct: Some(120.0), slowest: Some(1) };
        assert_eq!(tally(&[120, 480, 360, 240]).spread(4), expected);
    }

    #[test]
    fn one_that_never_entered_counts_as_zero() {
        let expected =
            Spread { mean_ns: 50, min_ns: 0, max_ns: 100, diff_pct: Some(200.0), slowest: Some(0) };
        assert_eq!(tally(&[100, 100]).spread(4), expected);
    }

    #[test]
    fn zeros_have_no_diff_and_no_slowest() {
        assert_eq!(tally(&[0, 0]).spread(2), Spread::default());
    }
}
