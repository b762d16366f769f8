//! One thread's recorder: a stack of open scopes, of which the top one's timer runs.
//!
//! An event on a known path reads the clock once, finds its cell in a table of the thread's own and
//! writes to the thread's own cache lines. All else is `#[cold]`.

mod access;
mod cache;
mod mutexes;
mod paths;
mod regions;
mod scopes;
mod seats;
mod site;
mod tasks;
mod teams;
#[cfg(test)]
mod tests;
mod worksharing;

use std::sync::atomic::Ordering::Relaxed;

pub use access::{Pool, as_worker, detach, if_attached, with};
pub use cache::Cache;
use omptop_shared::clock::{self, Clock};
use omptop_shared::control::Timeline;
use omptop_shared::layout::{Cell, Control, Lane};
use omptop_shared::timers::Timer;
use omptop_shared::writer::LaneWriter;
use omptop_shared::{Kind, Phase};
pub use regions::Name;
pub use site::{Caller, Site};
pub use tasks::TaskNode;
pub use teams::{Ticket, enter_team};
pub use worksharing::Progress;

use self::seats::{Seat, Seats};
use self::teams::{Membership, Teams};
use self::worksharing::Sharing;
use crate::process::Process;
use crate::sys::{self, loader};
use crate::unwind::Unwinder;

/// Aligned so that two threads' recorders never share a cache line.
#[repr(C, align(128))]
pub struct Recorder {
    /// The innermost open scope. The outermost is the thread's base, which never closes.
    top: Scope,
    lane: &'static Lane,
    control: &'static Control,
    epoch: u64,
    /// Set while the cycle counter, less this, is the time.
    paused_ticks: Option<u64>,
    /// What a visit adds: one, or zero during a pause.
    counting: u64,
    outer: Vec<Scope>,
    seats: Seats,
    member: Membership,
    sharing: Sharing,
    teams: Teams,
    /// Regions and locks that were begun past the limit on nesting and have yet to end.
    refused: u64,
    /// When the thread asked for a lock that it may only have tested, or zero.
    waiting_since: u64,
    unwinder: Unwinder,
    timeline: Timeline,
    unloads: u32,
    number: Option<u32>,
    writer: LaneWriter,
    process: &'static Process,
}

#[derive(Clone, Copy)]
struct Scope {
    cell: &'static Cell,
    timer: &'static Timer,
    /// Tells scopes of one kind apart: a lock's address, a name's hash, a task's address.
    id: u64,
    node: u32,
    kind: Kind,
    /// False if the scope found no room and borrows its parent's node.
    has_node: bool,
}

impl Scope {
    #[inline(always)]
    fn new(seat: Seat, kind: Kind, phase: Phase, id: u64) -> Scope {
        Scope {
            cell: seat.cell,
            timer: &seat.cell.timers[phase as usize],
            id,
            node: seat.node,
            kind,
            has_node: seat.has_node,
        }
    }

    fn base(seat: Seat) -> Scope {
        Scope::new(seat, Kind::Program, Phase::Work, 0)
    }

    #[inline(always)]
    fn is_in(&self, phase: Phase) -> bool {
        std::ptr::eq(self.timer, &raw const self.cell.timers[phase as usize])
    }

    fn phase(&self) -> Phase {
        Phase::ALL.into_iter().find(|&phase| self.is_in(phase)).unwrap_or(Phase::Work)
    }
}

impl Recorder {
    fn new(process: &'static Process, writer: LaneWriter, number: Option<u32>) -> Recorder {
        let control = process.writer.control();
        Recorder {
            top: Scope::base(Seat::idle(writer.lane)),
            lane: writer.lane,
            control,
            epoch: 0,
            paused_ticks: None,
            counting: 0,
            outer: Vec::with_capacity(16),
            seats: Seats::default(),
            member: Membership::default(),
            sharing: Sharing::default(),
            teams: Teams::default(),
            refused: 0,
            waiting_since: 0,
            unwinder: Unwinder::default(),
            timeline: control.timeline(),
            unloads: loader::unloads(),
            number,
            writer,
            process,
        }
    }

    pub fn process(&self) -> &'static Process {
        self.process
    }

    #[inline(always)]
    pub fn now(&self) -> u64 {
        match self.paused_ticks {
            Some(paused_ticks) => clock::cycles().wrapping_sub(paused_ticks),
            None => self.unusual_now(),
        }
    }

    #[cold]
    #[inline(never)]
    fn unusual_now(&self) -> u64 {
        self.timeline.at(self.process.writer.clock().ticks())
    }

    /// Catches up with pauses, resets, unloaded code and the sampler. False if recording has failed.
    #[cold]
    #[inline(never)]
    fn follow_control(&mut self) -> bool {
        let epoch = self.control.epoch();
        if self.process.failed.load(Relaxed) {
            return false;
        }
        (self.epoch, self.timeline) = (epoch, self.control.timeline());
        self.counting = (!self.timeline.is_paused()).into();
        self.paused_ticks = match (self.timeline, self.process.writer.clock()) {
            (Timeline::Running { paused_ticks }, Clock::CycleCounter) => Some(paused_ticks),
            _ => None,
        };
        self.writer.follow_reset(self.top.timer);
        if std::mem::replace(&mut self.unloads, loader::unloads()) != self.unloads {
            self.seats.forget_addresses();
            self.unwinder.forget_code();
        }
        sys::unnoticed(|| crate::sampler::follow(self.process));
        true
    }
}
