//! Adds the nodes' counters and samples up into their rows.

use std::collections::BTreeMap;
use std::mem;

use omptop_shared::snapshot::{Counters, Snapshot, State};

use super::constructs::function;
use super::mapper::Target;
use super::{Namer, Reading};
use crate::profile::{Cell, Process, ProcessId, Profile, Row, Spot, Thread};
use crate::symbols::{Hint, Probe};

const DROPPED: &str =
    "A limit was reached, so some visits were dropped. Their time counts in the rows above them.";

impl Namer {
    pub(super) fn fill(&mut self, readings: &[Reading]) -> Profile {
        let mut profile = Profile { rows: self.tree.rows.clone(), ..Profile::default() };
        let uses = self.uses(readings);
        for (row, &uses) in profile.rows.iter_mut().zip(&uses) {
            row.cells = self.spare.remove(&row.id).unwrap_or_default();
            row.cells.clear();
            row.cells.reserve_exact(uses);
        }
        for (index, reading) in readings.iter().enumerate() {
            let targets = self.targets(reading.whole);
            add_cells(&mut profile.rows, index as u32, reading.window, targets);
            profile.processes.push(process(reading, &profile.rows, targets));
            profile.dropped = (reading.window.threads.iter())
                .fold(profile.dropped, |sum, at| sum.saturating_add(at.dropped));
            profile.warnings.extend(warnings(reading.whole));
        }
        self.add_spots(&mut profile.rows, readings);
        profile.warnings.extend(Hint::warnings(&self.hints));
        let mut seen = std::collections::HashSet::new();
        profile.warnings.retain(|warning| seen.insert(warning.clone()));
        if let Some(first) = profile.processes.first() {
            profile.rows[0].place.name = first.identity.program.clone();
        }
        drop_unused(&mut profile.rows, &uses);
        profile
    }

    fn targets(&self, snapshot: &Snapshot) -> &[Target] {
        &self.processes[&ProcessId::from(&snapshot.identity)].targets
    }

    /// How often the whole run refers to each row.
    fn uses(&self, readings: &[Reading]) -> Vec<usize> {
        let mut uses = vec![0; self.tree.rows.len()];
        for Reading { whole, .. } in readings {
            let targets = self.targets(whole);
            for thread in &whole.threads {
                let counted = thread
                    .counters
                    .iter()
                    .filter(|(_, counters)| !counters.is_empty())
                    .map(|&(node, _)| node);
                counted
                    .chain(thread.current.map(|(node, _)| node))
                    .for_each(|node| uses[targets[node as usize].row as usize] += 1);
            }
        }
        uses
    }

    fn add_spots(&mut self, rows: &mut [Row], readings: &[Reading]) {
        let mut spots = BTreeMap::<_, u64>::new();
        for (process, Reading { whole, window }) in (0..).zip(readings) {
            let mapping = &self.processes[&ProcessId::from(&whole.identity)];
            for sample in window.samples.iter().filter(|sample| sample.count > 0) {
                let spot =
                    sample.address.map_or(("[code in no file]".into(), None, None, false), |address| {
                        let index = address.module as usize;
                        let location =
                            self.symbols.locate(mapping.modules[index], Probe::Instruction(address.offset));
                        let (frame, module) = (location.innermost(), &whole.catalog.modules[index]);
                        // Every instruction of a stripped library would otherwise be a function of its own.
                        let name = function(&location)
                            .map_or_else(|| crate::symbols::file_name(module), |name| name.text);
                        (name, frame.file.clone(), frame.line, module.is_runtime)
                    });
                let samples =
                    spots.entry((mapping.targets[sample.node as usize].row, process, spot)).or_default();
                *samples = samples.saturating_add(sample.count);
            }
        }
        for ((row, process, (function, file, line, in_runtime)), samples) in spots {
            rows[row as usize].spots.push((process, Spot { function, file, line, in_runtime, samples }));
        }
    }
}

fn add_cells(rows: &mut [Row], process: u32, snapshot: &Snapshot, targets: &[Target]) {
    for thread in &snapshot.threads {
        for &(node, mut counters) in &thread.counters {
            let target = targets[node as usize];
            if target.time_only {
                counters = Counters { phase_ns: counters.phase_ns, ..Counters::default() };
            }
            let cells = &mut rows[target.row as usize].cells;
            match cells.last_mut() {
                _ if counters.is_empty() => {}
                Some(last) if (last.process, last.thread) == (process, thread.number) => {
                    last.counters.add(&counters)
                }
                _ => cells.push(Cell { process, thread: thread.number, counters }),
            }
        }
    }
}

fn process(Reading { whole, window }: &Reading, rows: &[Row], targets: &[Target]) -> Process {
    let threads = window.threads.iter().map(|thread| Thread {
        number: thread.number,
        tid: thread.tid,
        life_ns: thread.life_ns,
        ended: thread.ended,
        cpus: thread.cpus.clone(),
        current: thread.current.map(|(node, phase)| (rows[targets[node as usize].row as usize].id, phase)),
        current_for_ns: thread.current_for_ns,
    });
    Process {
        identity: whole.identity.clone(),
        state: whole.state,
        runtimes: whole.catalog.runtimes.clone(),
        elapsed_ns: window.elapsed_ns,
        age_ns: whole.elapsed_ns,
        paused: whole.paused,
        sampling: whole.sampling,
        threads: threads.collect(),
    }
}

fn warnings(snapshot: &Snapshot) -> Vec<String> {
    let mut warnings = snapshot.catalog.warnings.clone();
    if snapshot.state == (State::Killed { seen: false }) {
        warnings.push(
            "A process was killed while nobody watched, so its times end at its last recorded event.".into(),
        );
    }
    if snapshot.threads.iter().any(|thread| thread.dropped > 0) {
        warnings.push(DROPPED.into());
    }
    warnings
}

/// Keeps the root, the rows that are used and their ancestors.
fn drop_unused(rows: &mut Vec<Row>, uses: &[usize]) {
    let mut kept: Vec<bool> =
        rows.iter().zip(uses).map(|(row, &uses)| uses > 0 || row.parent.is_none()).collect();
    for (index, row) in rows.iter().enumerate().rev() {
        if let Some(parent) = row.parent {
            kept[parent as usize] |= kept[index];
        }
    }
    let mut moved_to = vec![0; rows.len()];
    for (index, row) in mem::take(rows).into_iter().enumerate().filter(|&(index, _)| kept[index]) {
        moved_to[index] = rows.len() as u32;
        rows.push(Row { parent: row.parent.map(|parent| moved_to[parent as usize]), ..row });
    }
}
