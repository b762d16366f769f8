//! What to say of a program that has changed its user, as one that root starts can.
//!
//! Its numbers are not collected. Nothing tells its segment from one that the other user has forged, and a segment names
//! files for its reader to open and remove.

use std::collections::BTreeMap;

use omptop_shared::discovery::of_other_users;
use rustix::process::geteuid;

/// One for each user whose segments this launcher has to leave in `/dev/shm`.
pub fn warnings() -> impl Iterator<Item = String> {
    BTreeMap::from_iter(of_other_users(std::process::id())).into_iter().map(|(user, pid)| {
        format!(
            "The numbers that were recorded as user {user} are left out, since omptop reads no other user's. \
             As that user, `omptop save {pid}` saves them."
        )
    })
}

/// A further reason why nothing may have been recorded, or nothing. The agent lies in a private folder.
pub fn unreadable_agent() -> &'static str {
    if !geteuid().is_root() {
        return "";
    }
    ". It cannot see into a program that is started as another user, who cannot read the agent: change the user \
     before `omptop run`"
}
