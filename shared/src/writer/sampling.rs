//! Where a lane's samples go.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::Writer;
use crate::layout::{ALIGNMENT, Cell, Lane};
use crate::samples::{SampleTable, Spot};

const MAX_TABLES: usize = 16;

impl Writer {
    /// Gives the lane a table of samples, or another if its last is filling up.
    pub fn make_room_for_samples(&self, lane: &Lane) {
        let mut space = self.space();
        let last = self.sample_tables(lane).enumerate().last();
        if last.is_none_or(|(index, table)| index + 1 < MAX_TABLES && table.is_half_full())
            && let Some(offset) = self.take(&mut space, size_of::<SampleTable>(), ALIGNMENT)
        {
            last.map_or(&lane.first_samples, |(_, table)| &table.next).store(offset, Release);
        }
    }

    pub fn lane_at(&self, address: u64) -> Option<&'static Lane> {
        self.memory.at(address.checked_sub(self.memory.address())?)
    }

    /// Counts a sample for the node that the lane's thread is in. That thread's signal handler may call it.
    pub fn count_sample(&self, lane: &Lane, program_counter: u64, unloads: u32) {
        let timer = lane.position.running().wrapping_sub(self.memory.address());
        let cell = self.memory.at::<Cell>(timer - timer % size_of::<Cell>() as u64);
        if let Some((node, table)) = cell.and_then(Cell::node).zip(self.sample_tables(lane).last()) {
            table.count(Spot { node: node as u32, program_counter, unloads });
        }
    }

    pub(super) fn sample_tables(&self, lane: &Lane) -> impl Iterator<Item = &'static SampleTable> {
        let table =
            |link: &AtomicU64| self.memory.at(Some(link.load(Acquire)).filter(|&offset| offset != 0)?);
        std::iter::successors(table(&lane.first_samples), move |last: &&SampleTable| table(&last.next))
    }
}
