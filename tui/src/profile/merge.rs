//! Joining the profiles that the ranks or hosts of one job saved.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::function_names::tell_namesakes_apart;
use super::{Cell, Profile, Row};

impl Profile {
    /// Matches rows by their ids. A process that several parts hold is taken from the first of them.
    pub fn merge(parts: impl IntoIterator<Item = Profile>) -> Profile {
        let mut parts: Vec<_> = parts.into_iter().collect();
        let mut merged = Profile::default();
        let renumberings = merged.take_processes(&mut parts);
        let mut by_id = HashMap::new();
        let mut warned = HashSet::new();
        for (part, renumbering) in parts.into_iter().zip(renumberings) {
            let mut moved_to = Vec::with_capacity(part.rows.len());
            for Row { id, parent, place, cells, spots } in part.rows {
                let parent = parent.map(|parent| moved_to[parent as usize]);
                // All roots are one, even those of different programs.
                let index = *by_id.entry(parent.map(|parent| (parent, id))).or_insert_with(|| {
                    merged.rows.push(Row { id, parent, place: place.clone(), cells: vec![], spots: vec![] });
                    merged.rows.len() as u32 - 1
                });
                moved_to.push(index);
                let row = &mut merged.rows[index as usize];
                row.place.complete(&place);
                let renumbered = |process: u32| renumbering[process as usize];
                row.cells.extend(
                    cells
                        .iter()
                        .filter_map(|&cell| Some(Cell { process: renumbered(cell.process)?, ..cell })),
                );
                row.spots.extend(
                    spots.into_iter().filter_map(|(process, spot)| Some((renumbered(process)?, spot))),
                );
            }
            if renumbering.iter().any(Option::is_some) {
                merged.dropped = merged.dropped.saturating_add(part.dropped);
            }
            merged
                .warnings
                .extend(part.warnings.into_iter().filter(|warning| warned.insert(warning.clone())));
        }
        for row in &mut merged.rows {
            row.cells.sort_by_key(Cell::who);
        }
        tell_namesakes_apart(merged.rows.iter_mut().map(|row| &mut row.place));
        merged
    }

    /// Returns the new index of each process of each part, or none for a repeat.
    fn take_processes(&mut self, parts: &mut [Profile]) -> Vec<Vec<Option<u32>>> {
        let mut renumberings: Vec<_> = parts.iter().map(|part| vec![None; part.processes.len()]).collect();
        let mut by_id = BTreeMap::new();
        for (part, profile) in parts.iter_mut().enumerate() {
            for (index, process) in profile.processes.drain(..).enumerate() {
                by_id.entry(process.id()).or_insert((part, index, process));
            }
        }
        for (part, index, process) in by_id.into_values() {
            renumberings[part][index] = Some(self.processes.len() as u32);
            self.processes.push(process);
        }
        renumberings
    }
}
