//! A thread's table of samples, which a signal handler fills without allocating.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::layout::Count;

const SLOTS: usize = 4095;

#[repr(C)]
pub struct SampleTable {
    pub(crate) next: AtomicU64,
    used: Count,
    slots: [Slot; SLOTS],
}

#[repr(C)]
struct Slot {
    program_counter: AtomicU64,
    /// From the top: 20 bits of node, 12 of `Spot::unloads`, 32 of count. Zero while the slot is free.
    tagged_count: AtomicU64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spot {
    pub node: u32,
    pub program_counter: u64,
    /// How many libraries had been unloaded, since another may then lie at the same address.
    pub unloads: u32,
}

impl Spot {
    pub const MAX_UNLOADS: u32 = 0xfff;
}

impl SampleTable {
    /// A table that is nearly full keeps the node of a new spot and gives up its address.
    pub fn count(&self, mut spot: Spot) {
        let crowded = self.used.get() > (SLOTS * 7 / 8) as u64;
        if spot.unloads > Spot::MAX_UNLOADS || (crowded && self.find(spot).is_none_or(Slot::is_free)) {
            spot = Spot { program_counter: 0, unloads: 0, ..spot };
        }
        let Some(slot) = self.find(spot) else { return };
        let count = slot.tagged_count.load(Relaxed) as u32;
        self.used.add(slot.is_free().into());
        slot.program_counter.store(spot.program_counter, Relaxed);
        slot.tagged_count.store(tag(spot) << 32 | u64::from(count.saturating_add(1)), Release);
    }

    pub fn is_half_full(&self) -> bool {
        self.used.get() > (SLOTS / 2) as u64
    }

    fn find(&self, spot: Spot) -> Option<&Slot> {
        let hash = (spot.program_counter ^ tag(spot) << 20).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        let (before, after) = self.slots.split_at(hash as usize % SLOTS);
        after.iter().chain(before).find(|slot| slot.read().is_none_or(|(found, _)| found == spot))
    }

    pub(crate) fn spots(&self) -> impl Iterator<Item = (Spot, u64)> {
        self.slots.iter().filter_map(Slot::read)
    }

    pub(crate) fn clear(&self) {
        self.slots.iter().for_each(|slot| slot.tagged_count.store(0, Relaxed));
        self.used.clear();
    }
}

fn tag(spot: Spot) -> u64 {
    u64::from(spot.node) << 12 | u64::from(spot.unloads)
}

impl Slot {
    fn is_free(&self) -> bool {
        self.read().is_none()
    }

    fn read(&self) -> Option<(Spot, u64)> {
        let word = self.tagged_count.load(Acquire);
        let spot = Spot {
            node: (word >> 44) as u32,
            program_counter: self.program_counter.load(Relaxed),
            unloads: (word >> 32) as u32 & Spot::MAX_UNLOADS,
        };
        (word != 0).then_some((spot, word & u64::from(u32::MAX)))
    }
}
