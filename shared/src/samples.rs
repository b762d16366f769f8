//! A thread's table of samples, which a signal handler fills without allocating.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::atomic_table::{Slot, slots_for};
use crate::layout::Count;

const SLOTS: usize = 4095;
/// Keeps an unknown address, which is zero, from being taken for a vacant slot.
const IS_TAKEN: u64 = 1 << 63;

/// A slot's key is a program counter. Its value has, from the top, 20 bits of node, 12 of `Spot::unloads` and 32 of count.
#[repr(C)]
pub struct SampleTable {
    pub(crate) next: AtomicU64,
    used: Count,
    slots: [Slot; SLOTS],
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

    fn tag(self) -> u64 {
        u64::from(self.node) << 12 | u64::from(self.unloads)
    }

    fn in_slot(slot: &Slot) -> Option<(Spot, u64)> {
        let (program_counter, word) = (slot.key()? & !IS_TAKEN, slot.value.load(Acquire));
        let spot = Spot {
            node: (word >> 44) as u32,
            program_counter,
            unloads: (word >> 32) as u32 & Spot::MAX_UNLOADS,
        };
        (word != 0).then_some((spot, word & u64::from(u32::MAX)))
    }
}

impl SampleTable {
    /// A table that has no room for a new spot keeps its node and gives up its address.
    pub fn count(&self, spot: Spot, samples: u32) {
        if spot.unloads > Spot::MAX_UNLOADS || !self.count_at(spot, samples) {
            self.count_at(Spot { program_counter: 0, unloads: 0, ..spot }, samples);
        }
    }

    fn count_at(&self, spot: Spot, samples: u32) -> bool {
        // A spot without an address is the last resort, so it may lie anywhere, and the last quarter is kept for such.
        let (slots, has_room) = match spot.program_counter {
            0 => (&self.slots[..], true),
            address => {
                (slots_for(&self.slots, address ^ spot.tag() << 32), self.used.get() < (SLOTS * 3 / 4) as u64)
            }
        };
        let known = slots.iter().find(|slot| Spot::in_slot(slot).is_some_and(|(found, _)| found == spot));
        let claim = || slots.iter().find(|slot| has_room && slot.claim(spot.program_counter | IS_TAKEN));
        let Some(slot) = known.or_else(claim) else { return false };
        self.used.add(known.is_none().into());
        let count = (slot.value.load(Relaxed) as u32).saturating_add(samples);
        slot.value.store(spot.tag() << 32 | u64::from(count), Release);
        true
    }

    pub fn is_filling_up(&self) -> bool {
        self.used.get() > (SLOTS / 3) as u64
    }

    pub(crate) fn spots(&self) -> impl Iterator<Item = (Spot, u64)> {
        self.slots.iter().filter_map(Spot::in_slot)
    }

    pub(crate) fn clear(&self) {
        for slot in &self.slots {
            slot.value.store(0, Relaxed);
            slot.vacate();
        }
        self.used.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_sample_keeps_its_node_and_nearly_each_its_address_until_the_table_fills_up() {
        let slots = std::array::from_fn(|_| Slot::default());
        let table = SampleTable { next: AtomicU64::new(0), used: Count::default(), slots };
        let spot = |index: u64| Spot {
            node: index as u32 % 7,
            program_counter: 0x40_1000 + index * index % 9973 * 3,
            unloads: 1,
        };
        let count = |is_wanted: &dyn Fn(Spot) -> bool| -> u64 {
            table.spots().filter(|&(spot, _)| is_wanted(spot)).map(|(_, count)| count).sum()
        };
        (0..1400).chain(0..1400).for_each(|index| table.count(spot(index), 1));
        assert_eq!((count(&|_| true), count(&|spot| spot.program_counter == 0)), (2800, 0));
        assert!(table.is_filling_up());
        (0..70_000).for_each(|index| table.count(spot(index), 1));
        assert_eq!([0, 6].map(|node| count(&|spot| spot.node == node)), [10_400; 2]);
    }
}
