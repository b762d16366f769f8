//! Loops, sections and `single`: their iterations, and the barriers that close them.

use omptop_shared::entry::Fact;
use omptop_shared::layout::Cell;
use omptop_shared::slot::Slot;
use omptop_shared::{Kind, Phase};

use super::Recorder;
use super::cells::CellRef;
use super::scopes::{Scope, Visit};
use super::site::Site;
use crate::cold::{slow_path_if, unlikely};

/// What a source keeps about the loop that its thread is in.
#[derive(Clone, Default)]
pub struct Progress {
    pub is_loop: bool,
    pub is_static: bool,
    pub iterations: u64,
    pub step: i64,
    pub chunks: u64,
    /// The return address of the latest call into the loop's `ordered` section.
    pub ordered_at: usize,
    pub first_chunk: std::ops::Range<u64>,
}

/// The thread's worksharing construct in its innermost team, and those in which it opened teams.
#[derive(Default)]
pub(super) struct Worksharing {
    now: Latest,
    interrupted: Vec<Latest>,
}

#[derive(Default)]
struct Latest {
    /// The parts of the construct's `CellRef`, until a barrier has closed it. Apart they are quicker to copy.
    cell: Option<&'static Cell>,
    node: u32,
    has_node: bool,
    /// None on a thread that passed the construct by.
    longest_visit: Option<&'static Slot>,
    /// Its kind, while the thread is still in it.
    working_in: Option<Kind>,
    progress: Progress,
}

impl Latest {
    #[inline(always)]
    fn set_cell(&mut self, child: CellRef, is_visit: bool) {
        self.longest_visit = is_visit.then_some(child.longest_visit);
        (self.cell, self.node, self.has_node) = (Some(child.cell), child.node, child.has_node);
    }

    /// The cell that the closing barrier's wait goes to, and what that wait is to it.
    #[inline(always)]
    fn take_cell(&mut self, spare: &'static Slot) -> Option<(CellRef, Visit)> {
        let (longest_visit, visit) =
            self.longest_visit.map_or((spare, Visit::None), |slot| (slot, Visit::Continued));
        Some((
            CellRef { cell: self.cell.take()?, longest_visit, node: self.node, has_node: self.has_node },
            visit,
        ))
    }
}

impl Worksharing {
    #[inline(always)]
    pub fn is_working(&self) -> bool {
        self.now.working_in.is_some()
    }

    /// For the start and the end of a team.
    #[inline(always)]
    pub fn start_afresh(&mut self) {
        (self.now.cell, self.now.working_in) = (None, None);
    }

    /// For the start of a team. Says whether there is a construct to take up afterwards.
    pub fn set_aside(&mut self) -> bool {
        let is_working = self.is_working();
        if is_working {
            self.interrupted.push(std::mem::take(&mut self.now));
        }
        is_working
    }

    pub fn take_up(&mut self) {
        self.now = self.interrupted.pop().unwrap_or_default();
    }
}

impl Recorder {
    /// `iterations` are the whole construct's, if it is a loop.
    #[inline(always)]
    pub fn begin_work(&mut self, site: Site, iterations: Option<u64>) {
        self.outside_work(move |recorder| {
            let now = recorder.clock.now();
            recorder.with_child(site, move |recorder, child| {
                recorder.worksharing.now.set_cell(child, true);
                recorder.worksharing.now.working_in = Some(site.kind);
                if let Some(iterations) =
                    iterations.filter(|_| child.has_node && recorder.member().index == 0)
                {
                    child.cell.team_iterations.add(iterations * recorder.clock.weight);
                }
                recorder.visit(child, site.kind, Phase::Work, 0, now);
            })
        })
    }

    /// For a thread that passes a `single` by: it may still wait at its end.
    #[inline(always)]
    pub fn skip_work(&mut self, site: Site) {
        self.outside_work(move |recorder| {
            recorder.with_child(site, |recorder, child| recorder.worksharing.now.set_cell(child, false))
        })
    }

    /// Ends the construct, and has the next barrier stand for itself.
    #[inline(always)]
    pub fn forget_work(&mut self) {
        self.worksharing.now.cell = None;
        self.end_work();
    }

    #[inline(always)]
    pub fn progress(&mut self) -> &mut Progress {
        &mut self.worksharing.now.progress
    }

    #[inline(always)]
    pub fn add_iterations(&mut self, iterations: u64) {
        match self.worksharing.now {
            Latest { cell: Some(cell), has_node: true, working_in: Some(_), .. } => {
                cell.add_amount(iterations * self.clock.weight)
            }
            _ => unlikely(),
        }
    }

    #[inline(always)]
    pub fn end_work(&mut self) {
        match self.worksharing.now.working_in.take() {
            Some(kind) if kind == self.scopes.top().kind => self.scopes.pop(self.clock.now()),
            Some(kind) => self.leave_buried(kind, 0),
            None => unlikely(),
        }
    }

    /// Nobody can tell how many of a cancelled loop's iterations ran.
    pub fn cancel_loop(&mut self) {
        if let Latest { node, has_node: true, working_in: Some(Kind::Loop), .. } = self.worksharing.now {
            self.add_fact(node, Fact::Cancelled);
        }
    }

    /// The same for the loop whose closing barrier the thread is in. Others may have left without their shares.
    pub fn cancel_closed_loop(&mut self) {
        if let Scope { node, has_node: true, kind: Kind::Barrier, .. } = *self.scopes.top() {
            self.add_fact(node, Fact::Cancelled);
        }
    }

    /// For the barrier that is certain to be the latest construct's own.
    #[inline(always)]
    pub fn confirm_end_of_work(&mut self) {
        if let Latest { cell: Some(_), node, has_node: true, .. } = self.worksharing.now {
            self.add_fact(node, Fact::Ended);
        }
    }

    #[inline(always)]
    pub(super) fn add_fact(&mut self, node: u32, fact: Fact) {
        let key = (fact as u64) << 32 | u64::from(node);
        if node != super::cells::IDLE && self.children.known_facts.get(key).is_none() {
            self.process.add_fact(node, fact);
            self.children.known_facts.insert(key, ());
        }
    }

    /// The barrier at the end of the latest construct is that construct's wait. With none, it is a row at `site`.
    #[inline(always)]
    pub fn begin_closing_barrier(&mut self, site: impl FnOnce() -> Site) {
        let now = self.clock.now();
        // libgomp's one call both ends the work and waits.
        if self.worksharing.now.working_in.take_if(|kind| *kind == self.scopes.top().kind).is_some() {
            self.scopes.pop(now);
        }
        self.outside_work(move |recorder| {
            match recorder.worksharing.now.take_cell(&recorder.scopes.record.spare_slot) {
                Some((child, visit)) => {
                    recorder.scopes.push(Scope::new(child, Kind::Barrier, Phase::Wait, 0), visit, now)
                }
                None => recorder.enter_at(site(), Phase::Wait, 0, now),
            }
        })
    }

    #[inline(always)]
    pub fn begin_barrier(&mut self, site: Site) {
        self.outside_work(move |recorder| recorder.enter(site, Phase::Wait, 0))
    }

    /// A cancelled loop has no end event, nor has `single` in GCC's code.
    #[inline(always)]
    fn outside_work(&mut self, rest: impl FnOnce(&mut Recorder)) {
        slow_path_if(self.worksharing.is_working(), self, Recorder::end_work, rest)
    }
}
