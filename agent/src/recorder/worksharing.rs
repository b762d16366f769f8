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

impl Recorder {
    /// `iterations` are the whole construct's, if it is a loop.
    #[inline(always)]
    pub fn begin_work(&mut self, site: Site, iterations: Option<u64>) {
        let now = self.now();
        self.close_unfinished_work(now);
        let seat = self.child(site);
        self.visit(seat, site.kind, Phase::Work, 0, now);
        self.member.work = Some(self.top);
        self.member.is_working = true;
        if let Some(iterations) = iterations.filter(|_| self.member.index == 0 && seat.has_node) {
            seat.cell.whole_amount.add(iterations * self.counting);
        }
    }

    /// For a thread that passes a `single` by: it may still wait at its end.
    #[inline(always)]
    pub fn skip_work(&mut self, site: Site) {
        self.close_unfinished_work(0);
        let seat = self.child(site);
        self.member.work = Some(Scope::new(seat, site.kind, Phase::Work, 0));
    }

    /// Has the next barrier stand for itself.
    pub fn forget_work(&mut self) {
        self.close_unfinished_work(0);
        self.member.work = None;
    }

    #[inline(always)]
    pub fn progress(&mut self) -> &mut Progress {
        &mut self.member.progress
    }

    #[inline(always)]
    pub fn add_iterations(&mut self, iterations: u64) {
        if let Some(work) = self.member.work.as_ref().filter(|work| work.has_node && self.member.is_working) {
            work.cell.add_amount(iterations * self.counting);
        }
    }

    #[inline(always)]
    pub fn end_work(&mut self) {
        if std::mem::take(&mut self.member.is_working)
            && let Some(work) = self.member.work
        {
            self.leave(work.kind, 0);
        }
    }

    /// The barrier at the end of the latest construct is that construct's wait. With none, it is a row at `site`.
    #[inline(always)]
    pub fn begin_closing_barrier(&mut self, site: Site) {
        let now = self.now();
        self.close_unfinished_work(now);
        match self.member.work.take() {
            Some(work) => self.push(
                Scope { kind: Kind::Barrier, timer: &work.cell.timers[Phase::Wait as usize], ..work },
                now,
            ),
            None => self.enter_at(site, Phase::Wait, 0, now),
        }
    }

    #[inline(always)]
    pub fn begin_barrier(&mut self, site: Site) {
        let now = self.now();
        self.close_unfinished_work(now);
        self.enter_at(site, Phase::Wait, 0, now);
    }

    /// A cancelled loop has no end event, nor has `single` in GCC's code. Zero stands for the present time.
    #[inline(always)]
    fn close_unfinished_work(&mut self, now: u64) {
        if std::mem::take(&mut self.member.is_working)
            && let Some(work) = self.member.work
        {
            let now = if now == 0 { self.now() } else { now };
            if self.top.kind == work.kind {
                self.pop(now);
            } else if let Some(depth) = self.find(work.kind, 0) {
                self.remove(depth, now);
            }
        }
    }
}
