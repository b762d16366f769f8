//! Loops, sections and `single`: their iterations, and the barriers that close them.

use omptop_shared::{Kind, Phase};

use super::site::Site;
use super::{Recorder, Scope};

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
pub(super) struct Sharing {
    now: Latest,
    interrupted: Vec<Latest>,
}

#[derive(Default)]
struct Latest {
    /// The construct, until a barrier has closed it, and whether the thread is still in it.
    work: Option<Scope>,
    is_working: bool,
    progress: Progress,
}

impl Sharing {
    /// For the start of a team. Says whether there is a construct to take up afterwards.
    #[inline(always)]
    pub fn set_aside(&mut self) -> bool {
        let is_working = self.now.is_working;
        if is_working {
            self.interrupted.push(std::mem::take(&mut self.now));
        }
        self.now.work = None;
        is_working
    }

    /// For the end of a team.
    #[inline(always)]
    pub fn take_up(&mut self, was_set_aside: bool) {
        (self.now.work, self.now.is_working) = (None, false);
        if was_set_aside {
            self.now = self.interrupted.pop().unwrap_or_default();
        }
    }
}

impl Recorder {
    /// `iterations` are the whole construct's, if it is a loop.
    #[inline(always)]
    pub fn begin_work(&mut self, site: Site, iterations: Option<u64>) {
        self.close_unfinished_work();
        let now = self.now();
        let seat = self.child(site);
        self.visit(seat, site.kind, Phase::Work, 0, now);
        self.sharing.now.work = Some(Scope::new(seat, site.kind, Phase::Work, 0));
        self.sharing.now.is_working = true;
        if let Some(iterations) = iterations.filter(|_| self.member().index == 0 && seat.has_node) {
            seat.cell.whole_amount.add(iterations * self.counting);
        }
    }

    /// For a thread that passes a `single` by: it may still wait at its end.
    #[inline(always)]
    pub fn skip_work(&mut self, site: Site) {
        self.close_unfinished_work();
        let seat = self.child(site);
        self.sharing.now.work = Some(Scope::new(seat, site.kind, Phase::Work, 0));
    }

    /// Ends the construct, and has the next barrier stand for itself.
    #[inline(always)]
    pub fn forget_work(&mut self) {
        self.end_work();
        self.sharing.now.work = None;
    }

    #[inline(always)]
    pub fn progress(&mut self) -> &mut Progress {
        &mut self.sharing.now.progress
    }

    #[inline(always)]
    pub fn add_iterations(&mut self, iterations: u64) {
        if let Some(work) =
            self.sharing.now.work.as_ref().filter(|work| work.has_node && self.sharing.now.is_working)
        {
            work.cell.add_amount(iterations * self.counting);
        }
    }

    #[inline(always)]
    pub fn end_work(&mut self) {
        if self.sharing.now.is_working {
            self.end_work_at(self.now());
        }
    }

    #[inline(always)]
    fn end_work_at(&mut self, now: u64) {
        self.sharing.now.is_working = false;
        match self.sharing.now.work {
            Some(work) if work.kind == self.top().kind => self.pop(now),
            Some(work) => self.leave_buried(work.kind, 0),
            None => {}
        }
    }

    /// The barrier at the end of the latest construct is that construct's wait. With none, it is a row at `site`.
    #[inline(always)]
    pub fn begin_closing_barrier(&mut self, site: Site) {
        let now = self.now();
        // libgomp's one call both ends the work and waits.
        if self.sharing.now.is_working {
            self.end_work_at(now);
        }
        match self.sharing.now.work.take() {
            Some(work) => self.push(
                Scope { kind: Kind::Barrier, timer: &work.cell.timers[Phase::Wait as usize], ..work },
                now,
            ),
            None => self.enter_at(site, Phase::Wait, 0, now),
        }
    }

    #[inline(always)]
    pub fn begin_barrier(&mut self, site: Site) {
        self.close_unfinished_work();
        let now = self.now();
        self.enter_at(site, Phase::Wait, 0, now);
    }

    /// A cancelled loop has no end event, nor has `single` in GCC's code.
    #[inline(always)]
    fn close_unfinished_work(&mut self) {
        if self.sharing.now.is_working {
            self.end_work_late();
        }
    }

    #[cold]
    #[inline(never)]
    fn end_work_late(&mut self) {
        self.end_work();
    }
}
