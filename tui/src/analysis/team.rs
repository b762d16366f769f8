//! The threads that a row's statistics cover.

use serde::{Deserialize, Serialize};

use super::ThreadId;

/// Threads of one process with consecutive numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Span {
    pub process: u32,
    pub first: u32,
    pub last: u32,
}

impl Span {
    pub fn len(&self) -> u64 {
        u64::from(self.last - self.first) + 1
    }
}

/// Spans in order, with gaps between them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Members(pub Vec<Span>);

impl Members {
    pub fn len(&self) -> u64 {
        self.0.iter().map(Span::len).sum()
    }

    pub fn len_in(&self, process: u32) -> u64 {
        self.of_process(process).iter().map(Span::len).sum()
    }

    pub fn iter(&self) -> impl Iterator<Item = ThreadId> {
        self.0.iter().flat_map(|span| {
            (span.first..=span.last).map(|thread| ThreadId { process: span.process, thread })
        })
    }

    pub fn of_process(&self, process: u32) -> &[Span] {
        let rest = &self.0[self.0.partition_point(|span| span.process < process)..];
        &rest[..rest.partition_point(|span| span.process == process)]
    }

    /// Adds threads, which must come in order.
    pub fn add(&mut self, threads: impl Iterator<Item = ThreadId>) {
        let known = self.0.len();
        for ThreadId { process, thread } in threads {
            match self.0[known..].last_mut() {
                Some(span) if span.process == process && thread - 1 == span.last => span.last = thread,
                _ => self.0.push(Span { process, first: thread, last: thread }),
            }
        }
        self.tidy();
    }

    /// Restores order and gaps after spans were appended.
    pub fn tidy(&mut self) {
        crate::ranges::join(&mut self.0, |span| (span.process, span.first, &mut span.last));
    }
}
