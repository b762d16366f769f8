//! Decides which row each node of a process belongs to.

use std::collections::BTreeSet;
use std::sync::Arc;

use omptop_shared::snapshot::{Address, Catalog, Node};

use super::tree::{ROOT, Tree};
use crate::profile::{Kind, Place};
use crate::symbols::{Hint, Location, ModuleId, Probe, Symbols};

#[derive(Clone, Copy)]
pub struct Target {
    pub row: u32,
    /// The row under which this node's stack of frames began. Recursion folds no further up.
    pub base: u32,
    /// A frame below this is the first of its stack: `main` or an outlined body, even if it has no name.
    pub starts_stack: bool,
    /// The node's time belongs to the row, but its visits and bytes are another profiler's.
    pub time_only: bool,
}

impl Target {
    pub const fn at(row: u32) -> Target {
        Target { row, base: row, starts_stack: true, time_only: false }
    }
}

pub struct Mapper<'a> {
    pub catalog: &'a Catalog,
    pub modules: &'a [ModuleId],
    /// By node, as far as they are mapped.
    pub targets: &'a mut Vec<Target>,
    pub tree: &'a mut Tree,
    pub symbols: &'a mut Symbols,
    pub hints: &'a mut BTreeSet<Hint>,
}

impl Mapper<'_> {
    /// Asks for the names that `map_new_nodes` will need.
    pub fn ask_for_new_nodes(&mut self) {
        for node in self.catalog.nodes.iter().skip(self.targets.len()) {
            self.locate(node.site, Probe::Return);
            self.locate(node.outlined, Probe::Outlined);
        }
    }

    pub fn map_new_nodes(&mut self) {
        for node in self.catalog.nodes.iter().skip(self.targets.len()) {
            let target = match (self.targets.get(node.parent as usize), node.kind) {
                (None, _) | (_, Kind::Program) => Target::at(ROOT),
                (Some(&above), _) if is_frame(node) => self.frame(above, node),
                (Some(&above), Kind::Function | Kind::Region) => self.named(above, node),
                (Some(_), Kind::Mpi) => self.mpi_call(node),
                (Some(&above), _) => self.construct(above, node),
            };
            self.targets.push(target);
        }
    }

    /// None for an address in a runtime, which no row may name.
    pub fn locate(&mut self, address: Option<Address>, probe: fn(u64) -> Probe) -> Option<Arc<Location>> {
        let Address { module, offset } = address?;
        let in_runtime = self.catalog.modules.get(module as usize)?.is_runtime;
        (!in_runtime).then(|| self.symbols.locate(self.modules[module as usize], probe(offset)))
    }

    fn named(&mut self, above: Target, node: &Node) -> Target {
        let mut place = Place::new(node.kind, &node.name);
        if let Some(site) = self.locate(node.site, Probe::Return) {
            let frame = site.innermost();
            (place.file, place.line, place.built_unix_s) =
                (frame.file.clone(), frame.line, site.built_unix_s);
        }
        Target::at(self.tree.child(above.row, place))
    }
}

pub fn is_frame(node: &Node) -> bool {
    node.kind == Kind::Function && node.name.is_empty()
}
