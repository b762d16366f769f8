//! Which processes are ranks, what their numbers are in the job, and which ranks are missing.

use std::collections::{BTreeMap, BTreeSet};

use omptop_shared::snapshot::World;

use super::{Process, Profile};
use crate::ranges;

/// Nanoseconds since 1970 at the start and at the end.
type Lifetime = (u64, u64);

fn overlap(one: Lifetime, other: Lifetime) -> bool {
    one.0 < other.1 && other.0 < one.1
}

/// When a world ran, and which of its ranks are known.
struct Extent {
    span: Lifetime,
    size: u32,
    ranks: BTreeSet<u32>,
}

impl Extent {
    fn add(&mut self, other: Extent) {
        self.span = (self.span.0.min(other.span.0), self.span.1.max(other.span.1));
        self.size = self.size.max(other.size);
        self.ranks.extend(other.ranks);
    }
}

/// Afterwards no two processes that ran at once have one rank.
pub(super) fn number_ranks(processes: &mut [Process]) {
    drop_inherited_ranks(processes);
    let least_size = least_size(processes);
    let mut worlds = BTreeMap::<String, Extent>::new();
    for process in processes.iter() {
        let Some(world) = &process.identity.world else { continue };
        let size = world.size.unwrap_or(least_size).max(world.rank.saturating_add(1));
        let extent = Extent { span: process.span_as_rank(), size, ranks: [world.rank].into() };
        match worlds.get_mut(&world.name) {
            Some(known) => known.add(extent),
            None => drop(worlds.insert(world.name.clone(), extent)),
        }
    }
    let mut worlds = Vec::from_iter(worlds);
    worlds.sort_by_key(|(_, extent)| extent.span);
    let (mut running, mut first_ranks) = (BTreeMap::<u32, Extent>::new(), BTreeMap::new());
    for (name, extent) in worlds {
        running.retain(|_, other| other.span.1 > extent.span.0);
        // Under a launcher that gives no name, the ranks of one world make up different ones.
        let same = running
            .iter_mut()
            .find(|(_, other)| other.size == extent.size && other.ranks.is_disjoint(&extent.ranks));
        if let Some((&first, other)) = same {
            other.add(extent);
            first_ranks.insert(name, first);
            continue;
        }
        let step_over = |first: u32, (&taken, other): (&u32, &Extent)| {
            if first.saturating_add(extent.size) <= taken { first } else { taken.saturating_add(other.size) }
        };
        let first = running.iter().fold(0, step_over);
        running.insert(first, extent);
        first_ranks.insert(name, first);
    }
    for identity in processes.iter_mut().map(|process| &mut process.identity) {
        if let Some(world) = &identity.world {
            identity.rank = Some(first_ranks[&world.name].saturating_add(world.rank));
        }
    }
}

/// Stands in for the size of a world whose launcher does not tell it.
fn least_size(processes: &[Process]) -> u32 {
    let worlds = processes.iter().filter_map(|process| process.identity.world.as_ref());
    worlds.filter(|world| world.size.is_none()).map(|world| world.rank.saturating_add(1)).max().unwrap_or(0)
}

/// A rank's children find its number in their environment. It belongs to the process that MPI has confirmed,
/// and without MPI to the one that started first.
fn drop_inherited_ranks(processes: &mut [Process]) {
    let mut claims = Vec::from_iter(processes.iter().enumerate().filter_map(|(index, process)| {
        let world = process.identity.world.clone()?;
        Some((world, process.span_as_rank(), index))
    }));
    claims.sort_by_key(|(world, span, _)| (world.rank, !world.is_from_mpi, *span));
    for claims in claims.chunk_by(|one, next| one.0.rank == next.0.rank) {
        let mut owners = Vec::new();
        for claim @ (world, span, index) in claims {
            let outranks = |(owner, owned, _): &&(World, Lifetime, usize)| {
                overlap(*owned, *span) && (owner.is_from_mpi || owner.name == world.name)
            };
            if world.is_from_mpi || !owners.iter().any(outranks) {
                owners.push(claim);
            } else {
                let identity = &mut processes[*index].identity;
                (identity.rank, identity.world) = (None, None);
            }
        }
    }
}

impl Profile {
    /// For a profile that should hold the whole job: joins its steps, and warns of the ranks that it lacks.
    pub fn conclude(&mut self) {
        self.join_steps();
        let mut worlds_by_size = BTreeMap::<u32, BTreeMap<u32, u64>>::new();
        let least_size = least_size(&self.processes);
        for process in &self.processes {
            let last = process
                .identity
                .world
                .iter()
                .map(|world| ((world.size.unwrap_or(least_size), world.rank), 1));
            for ((size, rank), worlds) in process.steps.earlier_ranks.clone().into_iter().chain(last) {
                let count = worlds_by_size.entry(size).or_default().entry(rank).or_default();
                *count = count.saturating_add(worlds);
            }
        }
        for (size, worlds_by_rank) in worlds_by_size {
            let warning = missing_ranks(size, &worlds_by_rank).filter(|text| !self.warnings.contains(text));
            self.warnings.extend(warning);
        }
    }
}

fn missing_ranks(size: u32, worlds_by_rank: &BTreeMap<u32, u64>) -> Option<String> {
    let worlds = *worlds_by_rank.values().max()?;
    let whole = worlds_by_rank.iter().filter(|&(&rank, &count)| rank < size && count == worlds);
    let (mut missing, mut next) = (Vec::new(), 0);
    for rank in whole.map(|(&rank, _)| rank).chain([size]) {
        missing.extend((next < rank).then(|| (next, rank - 1)));
        next = rank.saturating_add(1);
    }
    let which = match missing[..] {
        [] => return None,
        [(first, last)] if first == last => format!("rank {first} of {size} is"),
        _ => format!("ranks {} of {size} are", ranges::text(&missing)),
    };
    let when = if worlds > 1 { format!(" from some of {worlds} launches") } else { String::new() };
    Some(format!(
        "Not all ranks were recorded: {which} missing{when}. \
         `mpirun omptop run -- PROGRAM` reaches every rank, even one that is killed on another host."
    ))
}
