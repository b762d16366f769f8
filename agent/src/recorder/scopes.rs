//! Opens and closes scopes, whether or not their events come in pairs.

use omptop_shared::entry::Limit;
use omptop_shared::snapshot::Node;
use omptop_shared::{Kind, Phase};

use super::paths::Destination;
use super::seats::Seat;
use super::site::{Caller, Site, mix};
use super::{Recorder, Scope};
use crate::cold::cold;

/// Only regions and locks can pile up without the program's own stack growing.
const MAX_OPEN_SCOPES: usize = 1 << 14;

/// No end reaches past such a scope, and its own end closes all inside it.
fn is_boundary(kind: Kind) -> bool {
    kind.opens_team() || matches!(kind, Kind::Task | Kind::Program)
}

/// Such a scope ends when the program says so, in any order, and not with a block of code.
fn is_held(kind: Kind) -> bool {
    matches!(kind, Kind::Region | Kind::Lock)
}

impl Recorder {
    /// The innermost open scope's kind and id.
    #[inline(always)]
    pub fn innermost(&self) -> (Kind, u64) {
        (self.top().kind, self.top().id)
    }

    #[inline(always)]
    pub fn is_in(&self, phase: Phase) -> bool {
        self.top().is_in(phase)
    }

    #[inline(always)]
    pub fn enter(&mut self, site: Site, phase: Phase, id: u64) {
        self.enter_at(site, phase, id, self.now());
    }

    #[inline(always)]
    pub fn enter_at(&mut self, site: Site, phase: Phase, id: u64, now: u64) {
        if !is_held(site.kind) || self.has_room() {
            self.with_child(site, move |recorder, seat| recorder.visit(seat, site.kind, phase, id, now));
        }
    }

    /// Enters under the call path that led here.
    #[inline(always)]
    pub fn enter_on_path(&mut self, site: Site, caller: Caller, phase: Phase, id: u64) {
        let now = self.now();
        match self.recent_path(site, caller) {
            Some(&Destination { seat, .. }) => self.visit(seat, site.kind, phase, id, now),
            None => cold(move || {
                let seat = self.find_path(site, caller, |_, _| None).seat;
                self.visit(seat, site.kind, phase, id, now);
            }),
        }
    }

    #[inline(always)]
    pub fn set_phase(&mut self, phase: Phase) {
        self.set_phase_at(phase, self.now());
    }

    #[inline(always)]
    pub(super) fn set_phase_at(&mut self, phase: Phase, now: u64) {
        let top = self.scopes.top_mut();
        let from = std::mem::replace(&mut top.timer, &top.cell.timers[phase as usize]);
        self.lane.position.switch(from, top.timer, now);
    }

    /// Changes what `leave` must be given to close the innermost scope.
    pub fn set_id(&mut self, id: u64) {
        self.scopes.top_mut().id = id;
    }

    /// Adds iterations or bytes to the innermost scope.
    #[inline(always)]
    pub fn add_amount(&mut self, amount: u64) {
        if self.top().has_node {
            self.top().cell.add_amount(amount * self.counting);
        }
    }

    /// Closes the innermost scope of this kind and id. An end that has no begin does nothing.
    #[inline(always)]
    pub fn leave(&mut self, kind: Kind, id: u64) {
        if self.innermost() == (kind, id) && (!is_held(kind) || self.refused == 0) {
            self.pop(self.now());
        } else {
            self.leave_buried(kind, id);
        }
    }

    #[inline(always)]
    pub(super) fn has_room(&mut self) -> bool {
        let has_room = self.scopes.depth() < MAX_OPEN_SCOPES;
        if !has_room {
            self.refuse();
        }
        has_room
    }

    #[cold]
    #[inline(never)]
    fn refuse(&mut self) {
        self.process.writer.reached(Limit::Nesting);
        self.count_dropped();
        self.refused += 1;
    }

    #[inline(always)]
    pub(super) fn visit(&mut self, seat: Seat, kind: Kind, phase: Phase, id: u64, now: u64) {
        self.count_visit(seat);
        self.push(Scope::new(seat, kind, phase, id), now);
    }

    #[inline(always)]
    pub(super) fn count_visit(&self, seat: Seat) {
        if seat.has_node { seat.cell.visits.add(self.counting) } else { self.count_dropped() }
    }

    #[cold]
    #[inline(always)]
    pub(super) fn count_dropped(&self) {
        self.lane.dropped.add(self.counting);
    }

    #[inline(always)]
    pub(super) fn push(&mut self, scope: Scope, now: u64) {
        self.lane.position.switch(self.top().timer, scope.timer, now);
        self.scopes.push(scope);
    }

    #[inline(always)]
    pub(super) fn pop(&mut self, now: u64) {
        if let Some(&Scope { timer, .. }) = self.scopes.pop() {
            self.lane.position.switch(timer, self.top().timer, now);
        }
    }

    /// All open scopes from the innermost outwards, with the number of scopes outside each.
    pub(super) fn outwards(&self) -> impl Iterator<Item = (usize, &Scope)> {
        self.scopes.all().iter().enumerate().rev()
    }

    /// The depth of the innermost such scope in the current team's body or task. A task's end also finds
    /// it under other tasks, whose ends a runtime may have given to another thread.
    pub(super) fn find(&self, kind: Kind, id: u64) -> Option<usize> {
        let stops = |scope: &Scope| is_boundary(scope.kind) && (kind, scope.kind) != (Kind::Task, Kind::Task);
        let mut reachable = self.outwards().take_while(|(_, scope)| !stops(scope));
        reachable.find(|(_, scope)| (scope.kind, scope.id) == (kind, id)).map(|(depth, _)| depth)
    }

    /// Closes scopes until `depth` lie outside the innermost. None of them may be a team's.
    #[inline(always)]
    pub(super) fn close_down_to(&mut self, depth: usize, now: u64) {
        self.refused = 0;
        if self.scopes.depth() == depth + 1 { self.pop(now) } else { self.close_unended(depth, now) }
    }

    #[cold]
    #[inline(never)]
    fn close_unended(&mut self, depth: usize, now: u64) {
        (depth..self.scopes.depth()).for_each(|_| self.pop(now));
    }

    /// `leave` for a scope that is seldom the innermost.
    #[cold]
    #[inline(never)]
    pub fn leave_buried(&mut self, kind: Kind, id: u64) {
        if is_held(kind) && self.refused > 0 {
            self.refused -= 1;
        } else if let Some(depth) = self.find(kind, id) {
            self.remove(depth, self.now());
        }
    }

    /// Closes the scope at `depth`. Those inside it that are still open go on under its parent.
    pub(super) fn remove(&mut self, depth: usize, now: u64) {
        // The copy is kept for the next time, because locks that overlap come here in hot loops.
        let mut inside = std::mem::take(&mut self.seats.spare_scopes);
        inside.clear();
        inside.extend_from_slice(&self.scopes.all()[depth..]);
        let closed = inside[0].kind;
        let goes_on = |scope: &&Scope| is_held(closed) || (is_held(scope.kind) && !is_boundary(closed));
        self.close_down_to(depth - 1, now);
        for scope in inside[1..].iter().filter(goes_on) {
            let seat = self.regraft(scope);
            self.push(Scope::new(seat, scope.kind, scope.phase(), scope.id), now);
        }
        self.seats.spare_scopes = inside;
    }

    /// The seat in a copy of the scope's node under the current one.
    fn regraft(&mut self, scope: &Scope) -> Seat {
        let key = self.child_key(mix(u64::MAX, u64::from(scope.node) << 1 | u64::from(scope.has_node)));
        self.seats.children.get(key).copied().unwrap_or_else(|| {
            self.add_child(key, |recorder| {
                let node =
                    recorder.process.catalog().tree.get(scope.node).filter(|_| scope.has_node)?.clone();
                recorder.add_node(Node { parent: recorder.top().node, ..node })
            })
        })
    }
}
