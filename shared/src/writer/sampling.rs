//! Where a lane's samples go.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::Writer;
use crate::Phase;
use crate::layout::{ALIGNMENT, Lane};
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
        self.memory().at(self.header.offset_of(address)?)
    }

    /// Counts a sample for the node that the lane's thread is in, at the address that `place` gives for its
    /// phase. That thread's signal handler may call it.
    pub fn count_sample(&self, lane: &Lane, unloads: u32, place: impl FnOnce(Phase) -> u64) {
        let running =
            self.header.offset_of(lane.position.running()).and_then(|offset| self.memory().timer_at(offset));
        if let Some(((node, phase), table)) = running.zip(self.sample_tables(lane).last()) {
            let was_half_full = table.is_half_full();
            table.count(Spot { node: node as u32, program_counter: place(phase), unloads });
            // The thread then makes more room at its next event.
            if table.is_half_full() && !was_half_full {
                self.control().announce();
            }
        }
    }

    pub(super) fn sample_tables(&self, lane: &Lane) -> impl Iterator<Item = &'static SampleTable> {
        let table =
            |link: &AtomicU64| self.memory().at(Some(link.load(Acquire)).filter(|&offset| offset != 0)?);
        std::iter::successors(table(&lane.first_samples), move |last: &&SampleTable| table(&last.next))
    }
}
