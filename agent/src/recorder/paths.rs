//! Call paths: the nodes for the stack frames between the current node and a construct.

use omptop_shared::Kind;
use omptop_shared::entry::Limit;
use omptop_shared::snapshot::Node;

use super::Recorder;
use super::seats::Seat;
use super::site::{Caller, Site, extend, mix};
use super::teams::Opening;
use crate::cache::SPREAD;
use crate::settings::MAX_CALL_DEPTH;
use crate::sys::{self, Registers, arch};
use crate::unwind::{Frame, Trace};

const RECENT_PATHS: usize = 512;

/// Recent paths, by parent, site and stack pointer. One that is displaced or has changed is walked again.
#[derive(Default)]
pub(super) struct RecentPaths(Box<[RecentPath]>);

#[derive(Default)]
struct RecentPath {
    key: u64,
    destination: Option<Destination>,
    trace: Trace,
}

/// What a path leads to.
#[derive(Clone, Copy)]
pub(super) struct Destination {
    pub seat: Seat,
    /// For a team's construct.
    pub opening: Option<Opening>,
}

#[inline(always)]
fn place_of(key: u64) -> usize {
    (key.wrapping_mul(SPREAD) >> (64 - RECENT_PATHS.ilog2())) as usize
}

impl Recorder {
    #[inline(always)]
    fn path_key(&self, site: Site, origin: Registers) -> u64 {
        // Recursion folds, so one node may open teams at several levels.
        let parent = (self.memberships.depth() as u64) << 32 | u64::from(self.top().node);
        [origin.pc as u64, origin.sp as u64, parent].into_iter().fold(site.key(), extend)
    }

    /// The child under the functions that are now on the stack, if that takes no walk.
    #[inline(always)]
    pub(super) fn recent_path(&self, site: Site, caller: Caller) -> Option<&Destination> {
        let Caller::Known(origin) = caller else { return None };
        let key = self.path_key(site, origin);
        let recent = self.seats.paths.0.get(place_of(key))?;
        let stands = recent.key == key && self.unwinder.still_holds(&recent.trace, origin);
        recent.destination.as_ref().filter(|_| stands)
    }

    /// The same in any case. `open` completes a destination that is not a recent one.
    #[inline(always)]
    pub(super) fn find_path(
        &mut self,
        site: Site,
        caller: Caller,
        open: impl FnOnce(&mut Recorder, Seat) -> Option<Opening>,
    ) -> Destination {
        let complete = |recorder: &mut Recorder, seat| Destination { seat, opening: open(recorder, seat) };
        let origin = match caller {
            Caller::Known(origin) => origin,
            Caller::BeyondRuntime(address) => {
                let Some(origin) = self.beyond_runtime(address) else {
                    return self.with_child(site, complete);
                };
                if let Some(&recent) = self.recent_path(site, Caller::Known(origin)) {
                    return recent;
                }
                origin
            }
        };
        if self.seats.paths.0.is_empty() {
            self.seats.paths.0 = (0..RECENT_PATHS).map(|_| RecentPath::default()).collect();
        }
        let key = self.path_key(site, origin);
        let mut trace = std::mem::take(&mut self.seats.paths.0[place_of(key)].trace);
        let seat = self.walk_to_child(site, origin, &mut trace);
        let destination = complete(self, seat);
        self.seats.paths.0[place_of(key)] = RecentPath { key, destination: Some(destination), trace };
        destination
    }

    #[inline(never)]
    fn beyond_runtime(&mut self, return_address: usize) -> Option<Registers> {
        self.unwinder.leave_runtime(arch::here(), return_address)
    }

    #[inline(never)]
    fn walk_to_child(&mut self, site: Site, origin: Registers, trace: &mut Trace) -> Seat {
        let mut key = self.child_key(site.key());
        // An MPI call has no place but its caller's frame, so it keeps that even with call paths off.
        let depth = self.seats.call_depth.max((site.kind == Kind::Mpi).into());
        let is_cut = self.unwinder.walk(origin, depth, trace, |frame| {
            key = mix(key, frame.return_address as u64);
        });
        if is_cut && self.seats.call_depth > 0 {
            self.process.writer.reached(Limit::CallDepth);
        }
        self.seats.children.get(key).copied().unwrap_or_else(|| {
            let path = self.frames(origin, depth);
            let return_address =
                if site.kind == Kind::Mpi { self.opener_in(&path) } else { site.return_address };
            self.new_child(key, Site { return_address, ..site }, &path)
        })
    }

    /// Innermost first.
    fn frames(&mut self, origin: Registers, depth: usize) -> Vec<Frame> {
        let mut frames = Vec::new();
        self.unwinder.walk(origin, depth, &mut Trace::default(), |frame| frames.push(frame));
        frames
    }

    /// The return address of the frame that opened the current node, or zero. That frame gets no node of
    /// its own, and may be the one that makes an MPI call.
    fn opener_in(&self, path: &[Frame]) -> usize {
        let older = sys::uninterrupted(|| self.process.catalog().tree.callers(self.top().node));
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
