//! How a leader hands its path to its workers, and how they learn of its end.
//!
//! Moving a cache line between cores costs more than all else here, so a worker fetches none. Its
//! token, which fits in the word that the runtime passes anyway, holds the number of a `Fork` that it
//! has cached, and the time at which the team's previous construct ended. Only when a team changes is a
//! worker that drops out told that time directly.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::sync::{Mutex, OnceLock};

use omptop_shared::Kind;
use omptop_shared::layout::ThreadRecord;
use omptop_shared::timers::TeamEnd;

use crate::process::lock;
use crate::slots::{Registry, Slots};

/// The threads that one leader keeps at one level of nesting.
pub(super) struct Team {
    pub end: &'static TeamEnd,
    /// That of its latest construct. Only the leader uses it.
    pub size: AtomicU32,
    /// By thread number. A place is locked only by a thread that takes it over, or by a shrinking team.
    members: Slots<Mutex<Option<&'static ThreadRecord>>, 128>,
}

/// One construct as one leader opens it. It is written only when something in it changes.
#[repr(align(64))]
pub struct Fork {
    pub(super) team: &'static Team,
    pub(super) node: u32,
    pub(super) has_node: bool,
    pub(super) kind: Kind,
    /// Whether this is the outermost team, whose numbers are the threads' numbers.
    pub(super) gives_numbers: bool,
    /// For a source that must pass more to its workers than the token.
    pub payload: [AtomicUsize; 4],
    /// The address of more, which the source allocates.
    pub attachment: OnceLock<usize>,
}

/// What a leader needs to open one of its forks.
#[derive(Clone, Copy)]
pub(super) struct PreparedFork {
    pub token: TeamToken,
    pub team: &'static Team,
}

static FORKS: Registry<Fork, 2048> = Registry::new();

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct TeamToken(pub u64);

impl TeamToken {
    const TIME_BITS: u32 = 44;
    const TIME_MASK: u64 = (1 << Self::TIME_BITS) - 1;

    /// A token with no time yet. None if there is no room for another fork.
    pub(super) fn issue(fork: Fork) -> Option<TeamToken> {
        FORKS.add(fork).map(|number| TeamToken(u64::from(number) << Self::TIME_BITS))
    }

    #[inline(always)]
    pub(super) fn stamped(self, previous_end: u64) -> TeamToken {
        TeamToken(self.0 | previous_end & Self::TIME_MASK)
    }

    #[inline(always)]
    pub fn fork(self) -> Option<&'static Fork> {
        FORKS.get((self.0 >> Self::TIME_BITS) as u32)
    }

    /// When the team's previous construct ended, which was not before `earliest`. None after a long sleep.
    #[inline(always)]
    pub(super) fn previous_end(self, earliest: u64, now: u64) -> Option<u64> {
        let after = self.0.wrapping_sub(earliest) & Self::TIME_MASK;
        let asleep = now.wrapping_sub(earliest);
        (asleep <= Self::TIME_MASK && after <= asleep).then_some(earliest + after)
    }
}

impl Team {
    pub fn new(end: &'static TeamEnd) -> Team {
        Team { end, size: AtomicU32::new(1), members: Slots::new() }
    }

    /// Gives `record` the place `index`, and tells whoever had it when they left.
    pub fn assign(&self, index: u32, record: &'static ThreadRecord) {
        let displaced = self.members.get(index as usize).and_then(|place| lock(place).replace(record));
        if let Some(other) = displaced.filter(|&other| !std::ptr::eq(other, record)) {
            other.position.release(self.end.get());
        }
    }

    /// Tells the members from number `size` on when they left.
    #[cold]
    #[inline(never)]
    pub fn resize(&self, size: u32) {
        for place in
            (size..self.size.swap(size, Relaxed)).filter_map(|index| self.members.get(index as usize))
        {
            if let Some(record) = lock(place).take() {
                record.position.release(self.end.get());
            }
        }
    }
}

impl Fork {
    /// Leaves the workers' copies of the line valid unless something has changed.
    #[inline(always)]
    pub fn set_payload(&self, payload: [usize; 4]) {
        for (word, value) in self.payload.iter().zip(payload) {
            if word.load(Relaxed) != value {
                word.store(value, Relaxed);
            }
        }
    }
}
