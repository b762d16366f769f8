//! The tree as profiles show it: recursion folded, and each function under a name that no other has.

use omptop_shared::window::Interval;

use super::holders::function;
use super::{Namer, recursion};
use crate::profile::Row;
use crate::profile::function_names::{Function, FunctionNames};
use crate::symbols::{Location, Probe};

#[derive(Default)]
pub struct Shown {
    pub rows: Vec<Row>,
    /// By row of the unfolded tree.
    moved_to: Vec<u32>,
    names: FunctionNames,
}

/// Where a node's numbers go.
#[derive(Clone, Copy)]
pub struct NodeRow {
    /// Index into `Shown::rows`.
    pub row: u32,
    /// The node's time belongs to the row, but its visits and bytes are another profiler's.
    pub time_only: bool,
}

impl Shown {
    /// The function at a sample that was taken in `row`, if it has a name.
    pub fn sampled_function(&self, location: &Location, row: u32) -> Option<String> {
        match function(location) {
            Some(function) => {
                Some(self.names.get(function.id).map_or_else(|| function.short(), str::to_owned))
            }
            // Clang's name for the body of a task does not say where it came from.
            None => location
                .innermost()
                .function
                .as_ref()
                .and(self.rows[row as usize].place.function())
                .map(str::to_owned),
        }
    }
}

impl Namer {
    /// Brings the shown rows, and each node's among them, up to date with the mapped nodes.
    pub(super) fn show(&mut self, intervals: &[Interval]) {
        self.note_sampled_functions(intervals);
        if std::mem::take(&mut self.tree.has_changed) {
            let functions = self.tree.functions.values();
            let names = FunctionNames::new(functions.map(|name| Function {
                file: name.file.as_deref(),
                line: name.line,
                full: &name.full,
                id: name.id,
            }));
            let (mut rows, moved_to) = recursion::fold(&self.tree.rows);
            rows.iter_mut().for_each(|row| names.apply(&mut row.place));
            self.shown = Shown { rows, moved_to, names };
            self.processes.values_mut().for_each(|mapping| mapping.targets.clear());
        }
        for mapping in self.processes.values_mut() {
            mapping.targets.extend(mapping.placements[mapping.targets.len()..].iter().map(|placement| {
                NodeRow { row: self.shown.moved_to[placement.row as usize], time_only: placement.time_only }
            }));
        }
    }

    fn note_sampled_functions(&mut self, intervals: &[Interval]) {
        for Interval { whole, .. } in intervals {
            let mapper = self.mapper(&whole.identity, &whole.catalog);
            for address in whole.samples.keys().filter_map(|&(_, address)| address) {
                let module = mapper.modules[address.module as usize];
                if let Some(name) =
                    function(&mapper.symbols.locate(module, Probe::Instruction(address.offset)))
                {
                    mapper.tree.note_function(name);
                }
            }
        }
    }
}
