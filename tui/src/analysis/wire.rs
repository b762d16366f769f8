//! A summary as bytes, for a relay to send and for a reader that trusts nothing.

use anyhow::{Context, Result, ensure};

use super::{RowSummary, Summary, ThreadId, outline};
use crate::profile::MAX_DEPTH;

impl Summary {
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(postcard::to_stdvec(self)?)
    }

    /// No use of the result can panic. Its size is proportional to that of `bytes`.
    pub fn from_bytes(bytes: &[u8]) -> Result<Summary> {
        let mut summary: Summary = postcard::from_bytes(bytes).context("the summary is damaged")?;
        summary.check().context("the summary is damaged")?;
        outline::link(&mut summary.rows);
        outline::finish(&mut summary);
        Ok(summary)
    }

    fn check(&self) -> Result<()> {
        for process in &self.processes {
            ensure!(
                process.threads.is_sorted_by(|one, next| one.number < next.number),
                "threads are out of order"
            );
        }
        let mut path = Vec::new();
        for (index, row) in self.rows.iter().enumerate() {
            while path.last().is_some_and(|&last| Some(last) != row.parent) {
                path.pop();
            }
            ensure!(
                row.parent == path.last().copied() && path.is_empty() == (index == 0),
                "the rows are no tree"
            );
            ensure!(path.len() <= MAX_DEPTH, "rows nest more than {MAX_DEPTH} deep");
            path.push(index);
        }
        ensure!(self.flat.is_sorted_by(|one, next| one.id < next.id), "flat rows are out of order");
        ensure!(self.flat.iter().all(|row| row.parent.is_none()), "a flat row has a parent");
        ensure!(
            self.rows.iter().chain(&self.flat).all(|row| self.knows_threads_of(row)),
            "a row names no thread"
        );
        Ok(())
    }

    fn knows_threads_of(&self, row: &RowSummary) -> bool {
        let position = |who: ThreadId| self.processes.get(who.process as usize)?.thread_index(who.thread);
        let (spans, cells) = (&row.members.0, row.threads_seen());
        let mut slowest_ranks = row.sums.ranks.iter().filter_map(|tally| tally.slowest());
        let slowest_threads = row.sums.threads.iter().filter_map(|tally| tally.slowest());
        slowest_ranks.all(|process| (process as usize) < self.processes.len())
            && slowest_threads.chain(cells.iter().map(|cell| cell.who)).all(|who| position(who).is_some())
            && cells.is_sorted_by(|one, next| one.who < next.who)
            && spans.is_sorted_by(|one, next| (one.process, one.last) < (next.process, next.first))
            && spans.iter().all(|span| {
                let [first, last] = [span.first, span.last]
                    .map(|thread| position(ThreadId { process: span.process, thread }));
                first
                    .zip(last)
                    .is_some_and(|(first, last)| first <= last && (last - first + 1) as u64 == span.len())
            })
    }
}
