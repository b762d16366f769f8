//! Finds the thread's cell for a child of the current node: in its own tables, or else in the shared tree.

use std::ffi::CStr;

use omptop_shared::Kind;
use omptop_shared::layout::{Cell, Lane};
use omptop_shared::snapshot::Node;

use super::site::{Caller, Site, mix};
use super::{Cache, Recorder};
use crate::process::{Literals, ROOT};
use crate::settings::{self, MAX_CALL_DEPTH};
use crate::sys::{self, arch};
use crate::unwind::{Frame, Origin};

/// The node of a thread that works for no team. Nothing is recorded under it.
pub(super) const IDLE: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(super) struct Seat {
    pub cell: &'static Cell,
    pub node: u32,
    /// False if there was no room, and this is the parent's seat.
    pub has_node: bool,
}

impl Seat {
    pub fn idle(lane: &'static Lane) -> Seat {
        Seat { cell: &lane.idle, node: IDLE, has_node: true }
    }
}

#[derive(Default)]
pub(super) struct Seats {
    /// By parent and site.
    pub children: Cache<Seat>,
    /// By parent and the address of a literal name, with the hash of the name.
    pub literal_children: Cache<(Seat, u64)>,
    /// By parent and site: what a source made for a task's or team's node.
    pub handles: Cache<u32>,
    pub literals: Literals,
    /// The hashes of names that have had their warning.
    pub warned: Cache<()>,
    cells: Cache<&'static Cell>,
    pub call_depth: usize,
}

impl Seats {
    pub fn forget_addresses(&mut self) {
        self.children.clear();
        self.literal_children.clear();
        self.handles.clear();
        self.literals = Literals::default();
    }
}

#[inline(always)]
pub(super) fn key_under(parent: u32, key: u64) -> u64 {
    key.wrapping_add(u64::from(parent).wrapping_mul(0x5899_65cc_7537_4cc3))
}

impl Recorder {
    #[inline(always)]
    pub(super) fn child_key(&self, key: u64) -> u64 {
        key_under(self.top.node, key)
    }

    #[inline(always)]
    pub(super) fn child(&mut self, site: Site) -> Seat {
        let key = self.child_key(site.key());
        match self.seats.children.get(key) {
            Some(&seat) => seat,
            None => self.new_child(key, site, None),
        }
    }

    /// The child under the functions that are now on the stack.
    #[inline(always)]
    pub(super) fn child_on_path(&mut self, site: Site, caller: Caller) -> Seat {
        let origin = match caller {
            Caller::Known(origin) => Some(origin),
            Caller::BeyondRuntime(address) => {
                self.unwinder.leave_runtime(self.process, arch::here(), address)
            }
        };
        let mut key = self.child_key(site.key());
        if let Some(origin) = origin {
            self.unwinder.walk(self.process, origin, self.depth_for(site), |frame| {
                key = mix(key, frame.return_address as u64)
            });
        }
        match self.seats.children.get(key) {
            Some(&seat) => seat,
            None => self.new_child(key, site, origin),
        }
    }

    /// An MPI call has no place but its caller's frame, so it keeps that even with call paths off.
    #[inline(always)]
    fn depth_for(&self, site: Site) -> usize {
        self.seats.call_depth.max((site.kind == Kind::Mpi).into())
    }

    /// The thread's seat in a node that another thread found.
    #[inline(always)]
    pub(super) fn seat_in(&mut self, node: u32) -> Seat {
        match self.seats.cells.get(node.into()) {
            Some(&cell) => Seat { cell, node, has_node: true },
            None => self.new_seat(node),
        }
    }

    #[cold]
    fn new_seat(&mut self, node: u32) -> Seat {
        sys::unnoticed(|| {
            let parent = self.process.catalog().tree.get(node).map(|known| known.parent);
            // A task made before a fork names a node of the parent process.
            let Some(parent) = parent else { return Seat::idle(self.lane) };
            match self.writer.new_cell(node) {
                Some(cell) => {
                    self.seats.cells.keep(node.into(), cell);
                    Seat { cell, node, has_node: true }
                }
                None if node == ROOT => Seat::idle(self.lane),
                None => Seat { has_node: false, ..self.seat_in(parent) },
            }
        })
    }

    #[cold]
    fn new_child(&mut self, key: u64, mut site: Site, origin: Option<Origin>) -> Seat {
        let path = origin.map(|origin| self.frames(origin, self.depth_for(site))).unwrap_or_default();
        if site.kind == Kind::Mpi {
            // The frame that opened the current scope gets no node, and may be the one that makes the call.
            let older = self.process.catalog().tree.callers(self.top.node);
            let opener = path.iter().rev().take_while(|frame| older.contains(&frame.function)).last();
            site.return_address = opener.map_or(0, |frame| frame.return_address);
        }
        self.add_child(key, |recorder| {
            let node = recorder.describe(site)?;
            let recursion = recorder.process.catalog().tree.recursion(&node);
            recursion.or_else(|| recorder.add_node(Node { parent: recorder.add_path(&path), ..node }))
        })
    }

    /// Remembers under `key` the seat in the node that `find` gives, or the parent's if it gives none.
    #[cold]
    pub(super) fn add_child(&mut self, key: u64, find: impl FnOnce(&mut Recorder) -> Option<u32>) -> Seat {
        let seat = match self.top.node {
            IDLE => Seat::idle(self.lane),
            parent => match sys::unnoticed(|| find(self)) {
                Some(node) => self.seat_in(node),
                None => Seat { cell: self.top.cell, node: parent, has_node: false },
            },
        };
        self.seats.children.insert(key, seat);
        seat
    }

    pub(super) fn add_node(&mut self, node: Node) -> Option<u32> {
        let kind = node.kind;
        let index = self.process.catalog().tree.find_or_add(&self.process.writer, node)?;
        assert!(!(settings::get().drill_panic && index > 5), "a drill");
        // Under a team or task a call path starts anew. Under anything else it could run back to `main`.
        if !kind.opens_team()
            && !matches!(kind, Kind::Task | Kind::Function)
            && self.process.catalog().tree.callers(index).is_empty()
        {
            let origin = self.unwinder.leave_runtime(self.process, arch::here(), 0);
            let frames = origin.map(|origin| self.frames(origin, MAX_CALL_DEPTH)).unwrap_or_default();
            let callers: Vec<usize> = frames.iter().map(|frame| frame.function).collect();
            self.process.catalog().tree.set_callers(index, &callers);
        }
        Some(index)
    }

    /// Innermost first.
    fn frames(&mut self, origin: Origin, depth: usize) -> Vec<Frame> {
        let mut frames = Vec::new();
        self.unwinder.walk(self.process, origin, depth, |frame| frames.push(frame));
        frames
    }

    /// Adds a node for each frame that began after the current node did, and gives the last.
    fn add_path(&self, path: &[Frame]) -> u32 {
        let (writer, catalog) = (&self.process.writer, &mut *self.process.catalog());
        let older = catalog.tree.callers(self.top.node);
        path.iter().rev().skip_while(|frame| older.contains(&frame.function)).fold(
            self.top.node,
            |parent, frame| {
                let site = catalog.modules.address(writer, frame.return_address);
                let node = site.map(|_| Node { parent, kind: Kind::Function, site, ..Node::root() });
                node.and_then(|node| catalog.tree.find_or_add(writer, node)).unwrap_or(parent)
            },
        )
    }

    fn describe(&mut self, site: Site) -> Option<Node> {
        let (writer, catalog) = (&self.process.writer, &mut *self.process.catalog());
        let source =
            catalog.modules.at(site.source).filter(|module| !module.owner.is_runtime()).and_then(|module| {
                let text = CStr::from_bytes_until_nul(module.loaded.bytes_from(site.source)?)
                    .ok()?
                    .to_string_lossy();
                (!text.starts_with(";unknown;")).then(|| text.into_owned())
            });
        let node = Node {
            parent: self.top.node,
            kind: site.kind,
            name: site.name(),
            site: catalog.modules.address(writer, site.return_address),
            outlined: catalog.modules.address(writer, site.outlined),
            source,
        };
        if node.site.is_some() || node.outlined.is_some() || node.source.is_some() || site.kind == Kind::Mpi {
            return Some(node);
        }
        // The runtime gave only an address of its own. The nearest known place is that of the enclosing construct.
        let parent = catalog.tree.get(node.parent)?;
        Some(Node { site: parent.site, outlined: parent.outlined, source: parent.source.clone(), ..node })
    }
}
