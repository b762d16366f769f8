//! Call paths: the nodes for the stack frames between the current node and a construct.

use omptop_shared::Kind;
use omptop_shared::entry::Limit;
use omptop_shared::snapshot::Node;

use super::Recorder;
use super::seats::Seat;
use super::site::{Caller, Site, mix};
use crate::settings::MAX_CALL_DEPTH;
use crate::sys::arch;
use crate::unwind::{Frame, Origin, Trace};

const RECENT_PATHS: usize = 512;

/// Recent paths, by parent, site and stack pointer. One that is displaced or has changed is walked again.
#[derive(Default)]
pub(super) struct RecentPaths(Box<[RecentPath]>);

#[derive(Default)]
struct RecentPath {
    key: u64,
    seat: Option<Seat>,
    trace: Trace,
}

#[inline(always)]
fn place_of(key: u64) -> usize {
    (key >> (64 - RECENT_PATHS.ilog2())) as usize
}

impl Recorder {
    /// The child under the functions that are now on the stack.
    #[inline(always)]
    pub(super) fn child_on_path(&mut self, site: Site, caller: Caller) -> Seat {
        let origin = match caller {
            Caller::Known(origin) => origin,
            Caller::BeyondRuntime(address) => match self.beyond_runtime(address) {
                Some(origin) => origin,
                None => return self.child(site),
            },
        };
        let key = self
            .child_key(site.key())
            .wrapping_add((origin.pc as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15))
            .wrapping_add((origin.sp as u64).wrapping_mul(0xc2b2_ae3d_27d4_eb4f));
        match self.seats.paths.0.get(place_of(key)) {
            Some(RecentPath { key: known, seat: Some(seat), trace })
                if *known == key && self.unwinder.still_holds(trace, origin) =>
            {
                *seat
            }
            _ => self.walk_to_child(key, site, origin),
        }
    }

    #[inline(never)]
    fn beyond_runtime(&mut self, return_address: usize) -> Option<Origin> {
        self.unwinder.leave_runtime(self.process, arch::here(), return_address)
    }

    #[inline(never)]
    fn walk_to_child(&mut self, recent_key: u64, site: Site, origin: Origin) -> Seat {
        if self.seats.paths.0.is_empty() {
            self.seats.paths.0 = (0..RECENT_PATHS).map(|_| RecentPath::default()).collect();
        }
        let mut trace = std::mem::take(&mut self.seats.paths.0[place_of(recent_key)].trace);
        let mut key = self.child_key(site.key());
        // An MPI call has no place but its caller's frame, so it keeps that even with call paths off.
        let depth = self.seats.call_depth.max((site.kind == Kind::Mpi).into());
        let is_cut = self.unwinder.walk(self.process, origin, depth, &mut trace, |frame| {
            key = mix(key, frame.return_address as u64);
        });
        if is_cut && self.seats.call_depth > 0 {
            self.process.writer.reached(Limit::CallDepth);
        }
        let seat = self.seats.children.get(key).copied().unwrap_or_else(|| {
            let path = self.frames(origin, depth);
            let return_address =
                if site.kind == Kind::Mpi { self.opener_in(&path) } else { site.return_address };
            self.new_child(key, Site { return_address, ..site }, &path)
        });
        self.seats.paths.0[place_of(recent_key)] = RecentPath { key: recent_key, seat: Some(seat), trace };
        seat
    }

    /// Innermost first.
    fn frames(&mut self, origin: Origin, depth: usize) -> Vec<Frame> {
        let mut frames = Vec::new();
        self.unwinder.walk(self.process, origin, depth, &mut Trace::default(), |frame| frames.push(frame));
        frames
    }

    /// The return address of the frame that opened the current node, or zero. That frame gets no node of
    /// its own, and may be the one that makes an MPI call.
    fn opener_in(&self, path: &[Frame]) -> usize {
        let older = self.process.catalog().tree.callers(self.top().node);
        let opener = path.iter().rev().take_while(|frame| older.contains(&frame.function)).last();
        opener.map_or(0, |frame| frame.return_address)
    }

    /// Remembers which functions are running as a new node begins. Paths under it leave them out.
    pub(super) fn note_callers(&mut self, node: u32) {
        if self.process.catalog().tree.callers(node).is_empty() {
            let frames =
                self.beyond_runtime(0).map(|origin| self.frames(origin, MAX_CALL_DEPTH)).unwrap_or_default();
            let callers: Vec<usize> = frames.iter().map(|frame| frame.function).collect();
            self.process.catalog().tree.set_callers(node, &callers);
        }
    }

    /// Adds a node for each frame that began after the current node did, and gives the last.
    pub(super) fn add_path(&self, path: &[Frame]) -> u32 {
        let (writer, catalog) = (&self.process.writer, &mut *self.process.catalog());
        let older = catalog.tree.callers(self.top().node);
        let newer = path.iter().rev().skip_while(|frame| older.contains(&frame.function));
        newer.fold(self.top().node, |parent, frame| {
            let site = catalog.modules.address(writer, frame.return_address);
            let node = site.map(|_| Node { parent, kind: Kind::Function, site, ..Node::root() });
            node.and_then(|node| catalog.tree.find_or_add(writer, node)).unwrap_or(parent)
        })
    }
}
