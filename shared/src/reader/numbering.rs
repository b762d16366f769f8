//! Turns lanes into numbered threads. A runtime may give one number to several threads in turn.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::lane::LaneReading;
use crate::packed::Packed;
use crate::snapshot::{Counters, Thread};

pub(super) fn threads(lanes: Vec<LaneReading>) -> Vec<Thread> {
    let mut numbered: BTreeMap<u32, LaneReading> = BTreeMap::new();
    let mut others = Vec::new();
    for (index, mut lane) in (0..).zip(lanes) {
        match lane.number.map(|number| numbered.entry(number)) {
            Some(Entry::Occupied(mut first)) => absorb(first.get_mut(), lane),
            Some(Entry::Vacant(free)) => drop(free.insert(lane)),
            // A runtime's helper threads are not the program's until they work for it.
            None if lane.thread.counters.iter().next().is_none() => {}
            None => {
                lane.thread.outsider = Some(index);
                others.push(lane);
            }
        }
    }
    let first_other = numbered.keys().next_back().map_or(0, |last| last.saturating_add(1));
    let lanes = numbered.into_iter().chain((first_other..=u32::MAX).zip(others));
    lanes.map(|(number, lane)| finish(number, lane)).collect()
}

fn absorb(first: &mut LaneReading, mut later: LaneReading) {
    first.lived = first.lived.start.min(later.lived.start)..first.lived.end.max(later.lived.end);
    let liveliness = |thread: &Thread| (!thread.ended, thread.current.is_some());
    if liveliness(&later.thread) > liveliness(&first.thread) {
        std::mem::swap(&mut first.thread, &mut later.thread);
    }
    first.thread.dropped = first.thread.dropped.saturating_add(later.thread.dropped);
    let mut counters = Vec::from_iter(first.thread.counters.iter().chain(&later.thread.counters));
    counters.sort_by_key(|&(node, _)| node);
    counters.dedup_by(|(node, counters): &mut (u32, Counters), (kept_node, kept)| {
        if node == kept_node {
            kept.add(counters);
        }
        node == kept_node
    });
    first.thread.counters = Packed::new(&counters, &mut Vec::new());
}

fn finish(number: u32, lane: LaneReading) -> Thread {
    Thread { number, life_ns: lane.lived.end.saturating_sub(lane.lived.start), ..lane.thread }
}
