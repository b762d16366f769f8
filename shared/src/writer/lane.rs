//! The part of a segment that one thread owns.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release};

use rustix::thread::{gettid, sched_getaffinity};

use super::Writer;
use crate::layout::{Block, Cell, Lane, UNNUMBERED};
use crate::samples::SampleTable;
use crate::timers::Timer;

const MAX_SAMPLE_TABLES: usize = 16;

pub struct LaneWriter {
    pub lane: &'static Lane,
    writer: &'static Writer,
    blocks: Vec<&'static Block>,
    unused: &'static [Cell],
    sample_tables: Vec<&'static SampleTable>,
}

impl LaneWriter {
    pub(super) fn new(writer: &'static Writer, lane: &'static Lane, number: Option<u32>, born: u64) -> Self {
        lane.number.store(number.map_or(UNNUMBERED, u64::from), Relaxed);
        lane.born.store(born, Relaxed);
        lane.resets.store(writer.control().resets().0, Relaxed);
        lane.position.start(&lane.idle.timers[0], born);
        LaneWriter { lane, writer, blocks: Vec::new(), unused: &[], sample_tables: Vec::new() }
    }

    /// Gives the lane to the calling thread.
    pub fn occupy(&self) {
        self.lane.tid.store(gettid().as_raw_nonzero().get() as u64, Relaxed);
        let allowed = sched_getaffinity(None).unwrap_or_default();
        for (index, word) in self.lane.cpus.iter().enumerate() {
            word.store((0..64).map(|bit| u64::from(allowed.is_set(index * 64 + bit)) << bit).sum(), Relaxed);
        }
        self.lane.ended.store(0, Release);
    }

    pub fn vacate(&self, now: u64) {
        self.lane.ended.store(now, Release);
    }

    pub fn new_cell(&mut self, node: u32) -> Option<&'static Cell> {
        if self.unused.is_empty() {
            let (block, offset) = self.writer.allocate::<Block>()?;
            link(self.blocks.last().map_or(&self.lane.first_block, |last| &last.next), offset);
            self.blocks.push(block);
            self.unused = &block.cells;
        }
        let cell = self.unused.split_off_first()?;
        cell.assign(node);
        Some(cell)
    }

    /// The table to count samples in, which is a new one if the last is filling up.
    pub fn sample_table(&mut self) -> Option<&'static SampleTable> {
        let last = self.sample_tables.last().copied();
        if last.is_none_or(SampleTable::is_half_full)
            && self.sample_tables.len() < MAX_SAMPLE_TABLES
            && let Some((table, offset)) = self.writer.allocate()
        {
            link(last.map_or(&self.lane.first_samples, |last| &last.next), offset);
            self.sample_tables.push(table);
        }
        self.sample_tables.last().copied()
    }

    /// Clears the counters if the process has been reset. Until then, a reader takes them as zero.
    pub fn follow_reset(&self, running: &Timer) {
        let (resets, reset_at) = self.writer.control().resets();
        if self.lane.resets.load(Relaxed) == resets {
            return;
        }
        self.blocks.iter().flat_map(|block| &block.cells).chain([&self.lane.idle]).for_each(Cell::clear);
        self.sample_tables.iter().for_each(|table| table.clear());
        self.lane.dropped.clear();
        self.lane.position.start(running, reset_at.max(self.lane.position.since()));
        self.lane.resets.store(resets, Release);
    }
}

fn link(tail: &AtomicU64, offset: u64) {
    tail.store(offset, Release);
}
