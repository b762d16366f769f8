//! A job can run several programs. Each has rows of its own, which then have to say whose they are.

use std::collections::HashSet;

use super::Summary;
use crate::profile::Place;

const MOST_NAMED: usize = 3;

impl Summary {
    /// What ran: `model`, `ocean + ice`, or `mesh + model + plot + 2 more`.
    pub fn programs(&self) -> String {
        let of_steps = self
            .processes
            .iter()
            .flat_map(|process| [&process.identity.program].into_iter().chain(&process.steps.other_programs));
        let mut seen = HashSet::new();
        let mut names = Vec::from_iter(of_steps.filter(|&name| seen.insert(name)).cloned());
        if names.len() > MOST_NAMED + 1 {
            let more = names.split_off(MOST_NAMED).len();
            names.push(format!("{more} more"));
        }
        names.join(" + ")
    }

    /// A row's place, for where it is shown without the rows above it.
    pub fn place_alone(&self, row: usize) -> Place {
        let shows_program = self.ancestors(row).chain([row]).any(|row| self.rows[row].place.shows_program);
        Place { shows_program, ..self.rows[row].place.clone() }
    }
}

/// With several programs, names them in the root, in the rows right below it and in the flat view.
pub(super) fn show(summary: &mut Summary) {
    let programs = HashSet::<&String>::from_iter(summary.rows.iter().skip(1).map(|row| &row.place.program));
    let are_several = programs.len() > 1;
    if are_several {
        summary.rows[0].place.name = summary.programs();
    }
    for row in summary.rows.iter_mut().filter(|row| row.depth == 1).chain(&mut summary.flat) {
        row.place.shows_program = are_several;
    }
}
