//! One thread's recorder: a stack of open scopes, of which the top one's timer runs.
//!
//! An event on a known path reads the clock once, finds its cell in a table of the thread's own and
//! writes to the thread's own cache lines. All else is `cold`. The clock comes first, because the
//! processor then does the look-up while that read is under way, instead of making the read wait for it.

mod access;
mod mutexes;
mod paths;
mod regions;
mod scopes;
mod seats;
mod site;
mod stack;
mod tasks;
mod teams;
#[cfg(test)]
mod tests;
mod tickets;
mod worksharing;

use std::sync::atomic::Ordering::Relaxed;

pub use access::{abandon, as_worker, if_attached, leave_out_this_thread, with};
use omptop_shared::clock::{self, Clock};
use omptop_shared::control::Timeline;
use omptop_shared::layout::{Cell, Control, Lane};
use omptop_shared::timers::Timer;
use omptop_shared::writer::LaneWriter;
use omptop_shared::{Kind, Phase};
pub use regions::Name;
pub use site::{Caller, Site};
pub use tasks::TaskNode;
pub use teams::enter_team;
pub use tickets::Ticket;
pub use worksharing::Progress;

use self::seats::{Seat, Seats};
use self::stack::Stack;
use self::tasks::LoopTask;
use self::teams::{Membership, Teams};
use self::worksharing::Sharing;
use crate::process::{self, Process};
use crate::sampler::Sampler;
use crate::unwind::Unwinder;
use crate::{modules, sys};

const OUT_OF_MEMORY: &str =
    "Recording stopped because the process ran out of memory. Raise `ulimit -v` to record all of it.";

/// Aligned so that two threads' recorders never share a cache line.
#[repr(C, align(128))]
pub struct Recorder {
    /// The outermost is the thread's base, which never closes.
    scopes: Stack<Scope>,
    lane: &'static Lane,
    control: &'static Control,
    /// While the control's epoch is this, an event need not call `follow_control`.
    epoch: u64,
    /// The time is `(cycles & mask) + offset`, with no branch. A pause or the system clock has no mask.
    clock_mask: u64,
    clock_offset: u64,
    /// What a visit adds: one, or zero during a pause.
    counting: u64,
    seats: Seats,
    /// The thread leads all but the outermost, which is that of a worker or of no team.
    memberships: Stack<Membership>,
    sharing: Sharing,
    teams: Teams,
    /// Regions and locks that were begun past the limit on nesting and have yet to end.
    refused: u64,
    /// When the thread asked for a lock that it may only have tested, or zero.
    waiting_since: u64,
    unwinder: Unwinder,
    sampler: Sampler,
    followed_epoch: Option<u64>,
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
    loop_task: LoopTask,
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
            loop_task: LoopTask::No,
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
            scopes: Stack::new(Scope::base(Seat::idle(writer.lane))),
            lane: writer.lane,
            control,
            epoch: 0,
            clock_mask: 0,
            clock_offset: 0,
            followed_epoch: None,
            counting: 0,
            seats: Seats::default(),
            memberships: Stack::new(Membership::default()),
            sharing: Sharing::default(),
            teams: Teams::default(),
            refused: 0,
            waiting_since: 0,
            unwinder: Unwinder::default(),
            sampler: Sampler::default(),
            unloads: modules::unloads(),
            number,
            writer,
            process,
        }
    }

    #[inline(always)]
    fn top(&self) -> &Scope {
        self.scopes.top()
    }

    pub fn process(&self) -> &'static Process {
        self.process
    }

    #[inline(always)]
    pub fn now(&self) -> u64 {
        (clock::cycles() & self.clock_mask).wrapping_add(self.clock_offset)
    }

    /// False if the next event must call `follow_control` first.
    #[inline(always)]
    fn is_current(&self) -> bool {
        self.control.epoch() == self.epoch
    }

    /// Catches up with pauses, resets, unloaded code and the sampler. False if recording has failed.
    #[cold]
    #[inline(never)]
    fn follow_control(&mut self) -> bool {
        let epoch = self.control.epoch();
        if self.process.failed.load(Relaxed) {
            return false;
        }
        if sys::is_out_of_memory() {
            process::stop(OUT_OF_MEMORY.to_owned());
            return false;
        }
        let (timeline, clock) = (self.control.timeline(), self.process.writer.clock());
        (self.clock_mask, self.clock_offset, self.epoch) = match (timeline, clock) {
            (Timeline::Paused { at }, _) => (0, at, epoch),
            (Timeline::Running { paused_ticks }, Clock::CycleCounter) => {
                (u64::MAX, paused_ticks.wrapping_neg(), epoch)
            }
            // Each event comes here to read the system clock.
            (Timeline::Running { .. }, Clock::System) => (0, timeline.at(clock.ticks()), !epoch),
        };
        self.counting = (!timeline.is_paused()).into();
        if self.followed_epoch.replace(epoch) == Some(epoch) {
            return true;
        }
        sys::uninterrupted(|| {
            self.writer.follow_reset(self.top().timer);
            if std::mem::replace(&mut self.unloads, modules::unloads()) != self.unloads {
                self.seats.forget_addresses();
                self.unwinder.forget_code();
            }
            self.sampler.follow(self.process, self.lane);
        });
        true
    }

    /// For after a signal handler has jumped out of an event. That may have left a table half-written, or two timers
    /// running, or none. The tables are leaked, since dropping one would read it.
    fn repair(&mut self) {
        self.seats.leak_tables();
        self.scopes.repair();
        self.memberships.repair();
        std::mem::forget(std::mem::take(&mut self.unwinder));
        (self.followed_epoch, self.epoch) = (None, !self.control.epoch());
        let timers = self.writer.cells().flat_map(|cell| &cell.timers);
        self.lane.position.repair(timers, self.top().timer);
    }
}
