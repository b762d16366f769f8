//! The part of a segment that one thread owns.

use std::sync::atomic::Ordering::{Relaxed, Release};

use rustix::thread::{gettid, sched_getaffinity};

use super::Writer;
use crate::layout::{Block, Cell, ThreadRecord, UNNUMBERED};
use crate::samples::SampleTable;
use crate::timers::Timer;

pub struct ThreadWriter {
    pub record: &'static ThreadRecord,
    writer: &'static Writer,
    blocks: Vec<&'static Block>,
    unused: &'static [Cell],
}

impl ThreadWriter {
    pub(super) fn new(
        writer: &'static Writer,
        record: &'static ThreadRecord,
        number: Option<u32>,
        born: u64,
    ) -> Self {
        record.number.store(number.map_or(UNNUMBERED, u64::from), Relaxed);
        record.born.store(born, Relaxed);
        record.resets.store(writer.control().resets().0, Relaxed);
        record.position.start(&record.idle.timers[0], born);
        ThreadWriter { record, writer, blocks: Vec::new(), unused: &[] }
    }

    /// Gives the record to the calling thread.
    pub fn occupy(&self) {
        self.record.tid.store(gettid().as_raw_nonzero().get() as u64, Relaxed);
        let allowed = sched_getaffinity(None).unwrap_or_default();
        for (index, word) in self.record.cpus.iter().enumerate() {
            word.store((0..64).map(|bit| u64::from(allowed.is_set(index * 64 + bit)) << bit).sum(), Relaxed);
        }
        self.record.ended.store(0, Release);
    }

    pub fn vacate(&self, now: u64) {
        self.record.ended.store(now, Release);
    }

    pub fn new_cell(&mut self, node: u32) -> Option<&'static Cell> {
        if self.unused.is_empty() {
            let (block, offset) = self.writer.allocate::<Block>()?;
            self.blocks.last().map_or(&self.record.first_block, |last| &last.next).store(offset, Release);
            self.blocks.push(block);
            self.unused = &block.cells;
        }
        let cell = self.unused.split_off_first()?;
        cell.assign(node);
        Some(cell)
    }

    /// All of the record's cells, used or not, and that of its idle time.
    pub fn cells(&self) -> impl Iterator<Item = &Cell> {
        self.blocks.iter().flat_map(|block| &block.cells).chain([&self.record.idle])
    }

    /// Clears the counters if the process has been reset. Until then, a reader takes them as zero.
    pub fn follow_reset(&self, running: &Timer) {
        let (resets, reset_at) = self.writer.control().resets();
        if self.record.resets.load(Relaxed) == resets {
            return;
        }
        self.cells().for_each(Cell::clear);
        self.writer.sample_tables(self.record).for_each(SampleTable::clear);
        self.record.dropped.clear();
        self.record.position.start(running, reset_at.max(self.record.position.since()));
        self.record.resets.store(resets, Release);
    }
}
