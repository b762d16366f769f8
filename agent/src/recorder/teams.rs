//! Parallel regions and leagues, as their leader and their workers record them.

use std::sync::atomic::Ordering::Relaxed;

use omptop_shared::entry::Limit;
use omptop_shared::{Kind, Phase};

use super::paths::Destination;
use super::seats::Seat;
use super::site::{Caller, Site, extend};
use super::tickets::{Fork, Team, Ticket};
use super::{Recorder, Scope};
use crate::cache::Cache;
use crate::cold::{cold, slow_path_if, unlikely};
use crate::sys;

/// What a leader needs to open one of its forks.
#[derive(Clone, Copy)]
pub(super) struct Opening {
    ticket: Ticket,
    team: &'static Team,
}

/// The thread's part in one team.
#[derive(Clone, Copy)]
pub(super) struct Membership {
    pub index: u32,
    size: u32,
    /// The number of scopes outside the team's, or zero outside any team.
    depth: usize,
    /// The team, if the thread leads it and it has found room.
    team: Option<&'static Team>,
    /// That of its construct, if the thread leads it.
    kind: Kind,
    /// Whether the team was opened inside a worksharing construct, which goes on afterwards.
    interrupts_work: bool,
}

impl Default for Membership {
    fn default() -> Self {
        Membership { index: 0, size: 1, depth: 0, team: None, kind: Kind::Program, interrupts_work: false }
    }
}

#[derive(Default)]
pub(super) struct Teams {
    /// By level.
    led: Vec<&'static Team>,
    /// By node, level and runtime.
    forks: Cache<Opening>,
    /// The team and number that the thread last had as a worker.
    joined: Option<(&'static Team, u32)>,
}

/// Starts the calling thread's part of a team, as its leader or as a worker. `then` follows if it is recorded.
#[inline(always)]
pub fn enter_team(ticket: Ticket, index: u32, size: u32, then: impl FnOnce(&mut Recorder)) {
    if index == 0 { enter_as_leader(size, then) } else { enter_by_ticket(ticket, index, size, then) }
}

#[inline(always)]
fn enter_as_leader(size: u32, then: impl FnOnce(&mut Recorder)) {
    super::if_attached(move |recorder| {
        if recorder.leads_team() && recorder.top().is_in(Phase::Fork) {
            recorder.lead(size);
            then(recorder);
        } else {
            unlikely();
        }
    });
}

#[inline(never)]
fn enter_by_ticket(ticket: Ticket, index: u32, size: u32, then: impl FnOnce(&mut Recorder)) {
    let Some(fork) = ticket.fork() else { return enter_as_leader(size, then) };
    super::access::as_number(fork.gives_numbers.then_some(index), move |recorder| {
        recorder.join(ticket, fork, index, size);
        then(recorder);
    });
}

impl Recorder {
    /// Opens a team's construct. `runtime` is an address in the runtime that runs it.
    #[inline(always)]
    pub fn fork(&mut self, site: Site, caller: Caller, runtime: usize) -> Option<Ticket> {
        let now = self.now();
        match self.recent_path(site, caller) {
            Some(&recent @ Destination { opening: Some(_), .. }) if self.is_settled() => {
                self.open_team(recent, site, false, now)
            }
            _ => cold(move || {
                let open = |recorder: &mut Recorder, seat| recorder.opening(seat, site.kind, runtime);
                let recent = self.recent_path(site, caller).copied();
                let destination = recent.unwrap_or_else(|| self.find_path(site, caller, open));
                let interrupts_work = self.sharing.set_aside();
                let ticket = self.open_team(destination, site, interrupts_work, now);
                // While the clock stands still, the previous end could be taken for this construct's.
                if let Some(Opening { team, .. }) = destination.opening.filter(|_| self.counting == 0) {
                    team.resize(1);
                    team.end.set(0);
                }
                ticket
            }),
        }
    }

    /// Whether a new team meets neither a pause nor an open worksharing construct.
    #[inline(always)]
    fn is_settled(&self) -> bool {
        self.counting != 0 && !self.sharing.is_working()
    }

    #[inline(always)]
    fn open_team(&mut self, at: Destination, site: Site, interrupts_work: bool, now: u64) -> Option<Ticket> {
        let ticket = at.opening.map(|Opening { ticket, team }| ticket.stamped(team.end.get()));
        let membership = Membership {
            depth: self.scopes.depth() + 1,
            kind: site.kind,
            team: at.opening.map(|opening| opening.team),
            interrupts_work,
            ..Membership::default()
        };
        self.sharing.start_afresh();
        self.visit(at.seat, site.kind, Phase::Fork, site.return_address as u64, now);
        self.memberships.push(membership);
        ticket
    }

    fn opening(&mut self, seat: Seat, kind: Kind, runtime: usize) -> Option<Opening> {
        let level = self.memberships.depth();
        let what = [runtime as u64, level as u64, seat.node.into(), seat.has_node.into(), kind as u64];
        let key = what.into_iter().fold(0, extend);
        self.teams.forks.get(key).copied().or_else(|| self.new_fork(key, seat, kind, runtime))
    }

    #[cold]
    #[inline(never)]
    fn new_fork(&mut self, key: u64, seat: Seat, kind: Kind, runtime: usize) -> Option<Opening> {
        let opening = sys::uninterrupted(|| {
            let (writer, level) = (&self.process.writer, self.memberships.depth());
            self.process.catalog().modules.note_runtime(writer, runtime);
            while self.teams.led.len() <= level {
                let team = Team::new(writer.new_team_end()?);
                self.teams.led.push(Box::leak(Box::new(team)));
            }
            let gives_numbers = level == 0 && self.number == Some(0);
            let (team, Seat { node, has_node, .. }) = (self.teams.led[level], seat);
            let fork = Fork {
                team,
                node,
                has_node,
                kind,
                gives_numbers,
                payload: Default::default(),
                attachment: Default::default(),
            };
            let opening = Opening { ticket: Ticket::issue(fork)?, team };
            self.teams.forks.keep(key, opening);
            Some(opening)
        });
        if opening.is_none() {
            self.process.writer.reached(Limit::Threads);
        }
        opening
    }

    #[inline(always)]
    fn lead(&mut self, size: u32) {
        // A team of one wakes nobody, so it has no time of forking.
        self.set_phase_at(Phase::Work, if size == 1 { self.lane.position.since() } else { self.now() });
        self.memberships.top_mut().size = size;
        self.member().team.filter(|team| team.size.load(Relaxed) != size).inspect(|team| team.resize(size));
    }

    #[inline(always)]
    pub(super) fn member(&self) -> &Membership {
        self.memberships.top()
    }

    #[inline(always)]
    fn join(&mut self, ticket: Ticket, fork: &'static Fork, index: u32, size: u32) {
        let (now, position) = (self.now(), &self.lane.position);
        let is_regular =
            self.teams.joined.is_some_and(|(team, number)| std::ptr::eq(team, fork.team) && number == index);
        let previous_end = is_regular.then(|| ticket.previous_end(position.joined(), now)).flatten();
        match previous_end.filter(|_| !position.is_released() && !self.leads_team()) {
            Some(end) => self.close_down_to(0, end),
            None => self.change_team(fork.team, index, now),
        }
        position.join(fork.team.end, now);
        *self.memberships.top_mut() = Membership { index, size, depth: 1, ..Membership::default() };
        self.sharing.start_afresh();
        self.with_seat_like(fork.node, fork.has_node, move |recorder, seat| {
            recorder.visit(seat, fork.kind, Phase::Work, 0, now)
        });
    }

    #[cold]
    #[inline(never)]
    fn change_team(&mut self, team: &'static Team, index: u32, now: u64) {
        self.go_idle(now);
        self.teams.joined = Some((team, index));
        team.seat(index, self.lane);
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
        while self.leads_team() {
            self.end_team();
        }
        self.close_down_to(0, end);
        self.rebase(Seat::idle(self.lane), end);
        *self.memberships.top_mut() = Membership::default();
        self.sharing.start_afresh();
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
        self.scopes.all().get(self.member().depth).unwrap_or(self.top()).id as usize
    }

    pub fn is_in_team(&self) -> bool {
        self.member().depth > 0
    }

    #[inline(always)]
    pub fn leads_team(&self) -> bool {
        self.memberships.depth() > 0
    }

    /// The thread's number in its team, and the team's size.
    #[inline(always)]
    pub fn place_in_team(&self) -> (u32, u32) {
        (self.member().index, self.member().size)
    }

    /// Closes whatever the team's body left open, and goes on in the team's own node.
    #[inline(always)]
    pub fn end_body(&mut self, phase: Phase) {
        if self.is_in_team() {
            slow_path_if(
                self.scopes.depth() > self.member().depth,
                self,
                |recorder| recorder.close_down_to(recorder.member().depth, recorder.now()),
                move |recorder| recorder.set_phase(phase),
            );
        }
    }

    /// The kind of the innermost team, if the thread leads it.
    #[inline(always)]
    pub fn led_kind(&self) -> Option<Kind> {
        self.leads_team().then(|| self.member().kind)
    }

    /// Closes the construct that the thread leads, for its workers too.
    #[inline(always)]
    pub fn end_team(&mut self) {
        let now = self.now();
        if let Some(&Membership { depth, team, interrupts_work, .. }) = self.memberships.pop() {
            team.inspect(|team| team.end.set(now));
            self.sharing.start_afresh();
            slow_path_if(
                interrupts_work,
                self,
                |recorder| recorder.sharing.take_up(),
                move |recorder| recorder.close_down_to(depth - 1, now),
            );
        }
    }
}
