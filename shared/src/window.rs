//! The difference between two snapshots of one process.

use std::collections::BTreeMap;

use crate::snapshot::{Sample, Snapshot, Thread};

impl Snapshot {
    /// What has happened after `earlier`. If the program has reset its counters in between, all since then.
    #[must_use]
    pub fn since(mut self, earlier: &Snapshot) -> Snapshot {
        if self.resets != earlier.resets {
            return self;
        }
        self.elapsed_ns = self.elapsed_ns.saturating_sub(earlier.elapsed_ns);
        for thread in &mut self.threads {
            if let Some(before) = same_thread(thread, &earlier.threads) {
                subtract(thread, before);
            }
        }
        for sample in &mut self.samples {
            let found =
                earlier.samples.binary_search_by_key(&(sample.node, sample.address), |s| (s.node, s.address));
            sample.count = sample.count.saturating_sub(found.map_or(0, |index| earlier.samples[index].count));
        }
        self.samples.retain(|sample| sample.count > 0);
        self
    }
}

/// A thread outside the outermost team gets a higher number when that team grows.
fn same_thread<'a>(thread: &Thread, earlier: &'a [Thread]) -> Option<&'a Thread> {
    let key = |thread: &Thread| (thread.outsider, thread.outsider.unwrap_or(thread.number));
    earlier.binary_search_by_key(&key(thread), key).ok().map(|index| &earlier[index])
}

fn subtract(thread: &mut Thread, before: &Thread) {
    thread.life_ns = thread.life_ns.saturating_sub(before.life_ns);
    thread.dropped = thread.dropped.saturating_sub(before.dropped);
    let mut earlier = before.counters.iter().peekable();
    for (node, counters) in &mut thread.counters {
        while earlier.next_if(|(other, _)| other < node).is_some() {}
        if let Some((_, then)) = earlier.next_if(|(other, _)| other == node) {
            counters.subtract(then);
        }
    }
}

/// One sample for each node and address, in their order.
pub(crate) fn sum_samples(samples: impl Iterator<Item = Sample>) -> Vec<Sample> {
    let mut counts = BTreeMap::new();
    for sample in samples {
        *counts.entry((sample.node, sample.address)).or_default() += sample.count;
    }
    counts.into_iter().map(|((node, address), count)| Sample { node, address, count }).collect()
}
