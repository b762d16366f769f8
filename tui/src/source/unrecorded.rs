//! Warnings about the processes that told their launcher that they cannot record.

use std::collections::{BTreeMap, BTreeSet};

use omptop_shared::handshake::Greeting;

use crate::text::plural;

const MOST_NAMED: usize = 8;

/// One for each host and reason.
pub fn warnings(greetings: impl IntoIterator<Item = Greeting>) -> Vec<String> {
    let mut groups = BTreeMap::<_, Vec<String>>::new();
    for Greeting { rank, world_size, host, pid, failure } in BTreeSet::from_iter(greetings) {
        let Some(reason) = failure else { continue };
        groups.entry((host, reason)).or_default().push(match (rank, world_size) {
            (Some(rank), Some(size)) => format!("rank {rank} of {size}"),
            (Some(rank), None) => format!("rank {rank}"),
            (None, _) => format!("pid {pid}"),
        });
    }
    let warning = |((host, reason), mut names): ((String, String), Vec<String>)| {
        let count = plural(names.len(), "process");
        if names.len() > MOST_NAMED {
            names.splice(MOST_NAMED.., ["…".to_owned()]);
        }
        format!("{count} on {host} could not record ({}): {reason}.", names.join(", "))
    };
    groups.into_iter().map(warning).collect()
}
