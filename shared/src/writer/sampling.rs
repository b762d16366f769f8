//! Where a thread's samples go.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::Writer;
use crate::Phase;
use crate::layout::{ALIGNMENT, ThreadRecord};
use crate::samples::{SampleTable, Spot};

const MAX_TABLES: usize = 16;

impl Writer {
    /// Gives the record a table of samples, or another if its last is filling up.
    pub fn make_room_for_samples(&self, record: &ThreadRecord) {
        let mut space = self.space();
        let last = self.sample_tables(record).enumerate().last();
        if last.is_none_or(|(index, table)| index + 1 < MAX_TABLES && table.is_filling_up())
            && let Some(offset) = self.take(&mut space, size_of::<SampleTable>(), ALIGNMENT)
        {
            last.map_or(&record.first_samples, |(_, table)| &table.next).store(offset, Release);
        }
    }

    pub fn thread_record_at(&self, address: u64) -> Option<&'static ThreadRecord> {
        self.memory().at(self.header.offset_of(address)?)
    }

    /// Counts samples for the node that the record's thread is in, at the address that `place` gives for its
    /// phase. That thread's signal handler may call it.
    pub fn count_sample(
        &self,
        record: &ThreadRecord,
        unloads: u32,
        samples: u32,
        place: impl FnOnce(Phase) -> u64,
    ) {
        let running = self
            .header
            .offset_of(record.position.running())
            .and_then(|offset| self.memory().timer_at(offset));
        if let Some(((node, phase), table)) = running.zip(self.sample_tables(record).last()) {
            let was_filling_up = table.is_filling_up();
            table.count(Spot { node: node as u32, program_counter: place(phase), unloads }, samples);
            // The thread then makes more room at its next event.
            if table.is_filling_up() && !was_filling_up {
                self.control().announce();
            }
        }
    }

    pub(super) fn sample_tables(&self, record: &ThreadRecord) -> impl Iterator<Item = &'static SampleTable> {
        let table =
            |link: &AtomicU64| self.memory().at(Some(link.load(Acquire)).filter(|&offset| offset != 0)?);
        std::iter::successors(table(&record.first_samples), move |last: &&SampleTable| table(&last.next))
    }
}
