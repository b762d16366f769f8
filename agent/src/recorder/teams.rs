//! Parallel regions and leagues: how a leader hands its path to its workers, and how they learn of its end.
//!
//! Moving a cache line between cores costs more than all else here, so a worker fetches none. Its
//! ticket, which fits in the word that the runtime passes anyway, holds the number of a `Fork` that it
//! has cached, and the time at which the team's previous construct ended. Only when a team changes is a
//! worker that drops out told that time directly.

use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use omptop_shared::entry::Limit;
use omptop_shared::layout::Lane;
use omptop_shared::timers::TeamEnd;
use omptop_shared::{Kind, Phase};

use super::seats::Seat;
use super::site::{Caller, Site};
use super::{Cache, Recorder, Scope};
use crate::process::lock;
use crate::slots::{Registry, Slots};
use crate::sys;

/// The threads that one leader keeps at one level of nesting.
struct Team {
    end: &'static TeamEnd,
    /// By thread number. A place is locked only by a thread that takes it over, or by a shrinking team.
    members: Slots<Mutex<Option<&'static Lane>>, 128>,
}

/// One construct as one leader opens it. It is written only when something in it changes.
#[repr(align(64))]
pub struct Fork {
    team: &'static Team,
    node: u32,
    has_node: bool,
    kind: Kind,
    /// Whether this is the outermost team, whose numbers are the threads' numbers.
    gives_numbers: bool,
    /// For a source that must pass more to its workers than the ticket.
    pub payload: [AtomicUsize; 4],
}

static FORKS: Registry<Fork, 2048> = Registry::new();

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Ticket(pub u64);

impl Ticket {
    const TIME_BITS: u32 = 44;
    const TIME_MASK: u64 = (1 << Self::TIME_BITS) - 1;

    #[inline(always)]
    pub fn fork(self) -> Option<&'static Fork> {
        FORKS.get((self.0 >> Self::TIME_BITS) as u32)
    }

    /// When the team's previous construct ended, which was not before `earliest`. None after a long sleep.
    #[inline(always)]
    fn previous_end(self, earliest: u64, now: u64) -> Option<u64> {
        let after = self.0.wrapping_sub(earliest) & Self::TIME_MASK;
        let asleep = now.wrapping_sub(earliest);
        (asleep <= Self::TIME_MASK && after <= asleep).then_some(earliest + after)
    }
}

/// The thread's part in its innermost team.
#[derive(Clone, Copy)]
pub(super) struct Membership {
    pub index: u32,
    size: u32,
    /// The number of scopes outside the team's, or zero outside any team.
    depth: usize,
    leads: bool,
    /// Whether the team was opened inside a worksharing construct, which goes on afterwards.
    interrupts_work: bool,
}

impl Default for Membership {
    fn default() -> Self {
        Membership { index: 0, size: 1, depth: 0, leads: false, interrupts_work: false }
    }
}

#[derive(Default)]
pub(super) struct Teams {
    /// One for each team that the thread now leads.
    outer: Vec<Membership>,
    /// By level, each with its latest size.
    led: Vec<(&'static Team, u32)>,
    /// By node, level and runtime.
    forks: Cache<u32>,
    /// The team and number that the thread last had as a worker.
    joined: Option<(&'static Team, u32)>,
}

/// Starts the calling thread's part of a team, as its leader or as a worker. `then` follows if it is recorded.
#[inline(always)]
pub fn enter_team(ticket: Ticket, index: u32, size: u32, then: impl FnOnce(&mut Recorder)) {
    match if index == 0 { None } else { ticket.fork() } {
        Some(fork) => enter_as_worker(ticket, fork, index, size, then),
        None => super::if_attached(|recorder| {
            if recorder.member.leads && recorder.top().is_in(Phase::Fork) {
                recorder.lead(size);
                then(recorder);
            }
        }),
    };
}

#[inline(never)]
fn enter_as_worker(
    ticket: Ticket,
    fork: &'static Fork,
    index: u32,
    size: u32,
    then: impl FnOnce(&mut Recorder),
) -> Option<()> {
    super::access::as_number(fork.gives_numbers.then_some(index), |recorder| {
        recorder.join(ticket, fork, index, size);
        then(recorder);
    })
}

impl Recorder {
    /// Opens a team's construct. `runtime` is an address in the runtime that runs it.
    #[inline(always)]
    pub fn fork(&mut self, site: Site, caller: Caller, runtime: usize) -> Option<Ticket> {
        let now = self.now();
        let seat = self.child_on_path(site, caller);
        let level = self.teams.outer.len();
        let what = (level as u64) << 48
            | u64::from(seat.node) << 16
            | u64::from(seat.has_node) << 8
            | site.kind as u64;
        let key = what.wrapping_mul(0xf135_7aea_2e62_a9c5) ^ runtime as u64;
        let number = match self.teams.forks.get(key) {
            Some(&number) => Some(number),
            None => self.new_fork(key, seat, site.kind, runtime),
        };
        self.visit(seat, site.kind, Phase::Fork, site.return_address as u64, now);
        self.teams.outer.push(self.member);
        let interrupts_work = self.sharing.set_aside();
        self.member =
            Membership { depth: self.scopes.depth(), leads: true, interrupts_work, ..Membership::default() };

        let end = self.teams.led.get(level)?.0.end;
        let ticket = Ticket(u64::from(number?) << Ticket::TIME_BITS | end.get() & Ticket::TIME_MASK);
        // While the clock stands still, the previous end could be taken for this construct's.
        if self.counting == 0 {
            self.release_members(level, 1);
            end.set(0);
        }
        Some(ticket)
    }

    #[cold]
    #[inline(never)]
    fn new_fork(&mut self, key: u64, seat: Seat, kind: Kind, runtime: usize) -> Option<u32> {
        sys::unnoticed(|| {
            let (writer, level) = (&self.process.writer, self.teams.outer.len());
            self.process.catalog().modules.note_runtime(writer, runtime);
            while self.teams.led.len() <= level {
                let team = Team { end: writer.new_team_end()?, members: Slots::new() };
                self.teams.led.push((Box::leak(Box::new(team)), 1));
            }
            let gives_numbers = level == 0 && self.number == Some(0);
            let (team, Seat { node, has_node, .. }) = (self.teams.led[level].0, seat);
            let number =
                FORKS.add(Fork { team, node, has_node, kind, gives_numbers, payload: Default::default() });
            number.inspect(|&number| self.teams.forks.keep(key, number))
        })
        .or_else(|| {
            self.process.writer.reached(Limit::Threads);
            None
        })
    }

    #[inline(always)]
    fn lead(&mut self, size: u32) {
        // A team of one wakes nobody, so it has no time of forking.
        self.set_phase_at(Phase::Work, if size == 1 { self.lane.position.since() } else { self.now() });
        self.member.size = size;
        let level = self.teams.outer.len() - 1;
        if self.teams.led.get(level).is_some_and(|&(_, before)| before != size) {
            self.release_members(level, size);
        }
    }

    /// Tells the members from number `size` on when they left, and makes that the team's size.
    #[cold]
    #[inline(never)]
    fn release_members(&mut self, level: usize, size: u32) {
        let (team, before) = self.teams.led[level];
        for place in (size..before).filter_map(|index| team.members.get(index as usize)) {
            lock(place).take().inspect(|lane| lane.position.release(team.end.get()));
        }
        self.teams.led[level].1 = size;
    }

    #[inline(always)]
    fn join(&mut self, ticket: Ticket, fork: &'static Fork, index: u32, size: u32) {
        let (now, position) = (self.now(), &self.lane.position);
        let is_regular =
            self.teams.joined.is_some_and(|(team, number)| std::ptr::eq(team, fork.team) && number == index);
        let previous_end = is_regular.then(|| ticket.previous_end(position.joined(), now)).flatten();
        match previous_end.filter(|_| !position.is_released() && self.teams.outer.is_empty()) {
            Some(end) => self.close_down_to(0, end),
            None => self.change_team(fork.team, index, now),
        }
        position.join(fork.team.end, now);
        let mut seat = self.seat_in(fork.node);
        seat.has_node &= fork.has_node;
        self.visit(seat, fork.kind, Phase::Work, 0, now);
        self.member = Membership { index, size, depth: 1, ..Membership::default() };
        self.sharing.take_up(false);
    }

    #[cold]
    #[inline(never)]
    fn change_team(&mut self, team: &'static Team, index: u32, now: u64) {
        self.go_idle(now);
        self.teams.joined = Some((team, index));
        let displaced = team.members.get(index as usize).and_then(|place| lock(place).replace(self.lane));
        displaced
            .filter(|&other| !std::ptr::eq(other, self.lane))
            .inspect(|other| other.position.release(team.end.get()));
    }

    /// Closes all scopes: a worker's when its team's construct ended, or else `now`.
    pub(super) fn go_idle(&mut self, now: u64) {
        let position = &self.lane.position;
        let end = self
            .teams
            .joined
            .take()
            .and_then(|(team, _)| position.end_in(team.end))
            .map_or(now, |end| end.min(now));
        while self.member.leads {
            self.end_team();
        }
        self.close_down_to(0, end);
        self.rebase(Seat::idle(self.lane), end);
        self.member = Membership::default();
        self.sharing.take_up(false);
        position.leave_team();
    }

    pub(super) fn rebase(&mut self, seat: Seat, now: u64) {
        let from = std::mem::replace(self.scopes.top_mut(), Scope::base(seat));
        self.lane.position.switch(from.timer, self.top().timer, now);
    }

    /// Whether the thread works for nobody.
    pub fn is_idle(&self) -> bool {
        self.top().node == super::seats::IDLE
    }

    /// The return address of the construct that the thread leads.
    pub fn team_address(&self) -> usize {
        self.team_scope().id as usize
    }

    #[inline(always)]
    fn team_scope(&self) -> &Scope {
        self.scopes.all().get(self.member.depth).unwrap_or(self.top())
    }

    fn is_in_team(&self) -> bool {
        self.member.depth > 0
    }

    #[inline(always)]
    pub fn leads_team(&self) -> bool {
        self.member.leads
    }

    /// The thread's number in its team, and the team's size.
    #[inline(always)]
    pub fn place_in_team(&self) -> (u32, u32) {
        (self.member.index, self.member.size)
    }

    /// Closes whatever the team's body left open, and goes on in the team's own node.
    #[inline(always)]
    pub fn end_body(&mut self, phase: Phase) {
        if self.is_in_team() {
            if self.scopes.depth() > self.member.depth {
                self.close_down_to(self.member.depth, self.now());
            }
            self.set_phase(phase);
        }
    }

    /// The kind of the innermost team, if the thread leads it.
    #[inline(always)]
    pub fn led_kind(&self) -> Option<Kind> {
        self.member.leads.then(|| self.team_scope().kind)
    }

    /// Closes the construct that the thread leads, for its workers too.
    #[inline(always)]
    pub fn end_team(&mut self) {
        if self.member.leads
            && let Some(outer) = self.teams.outer.pop()
        {
            let now = self.now();
            self.close_down_to(self.member.depth - 1, now);
            self.sharing.take_up(self.member.interrupts_work);
            self.member = outer;
            if let Some((team, _)) = self.teams.led.get(self.teams.outer.len()) {
                team.end.set(now);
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
