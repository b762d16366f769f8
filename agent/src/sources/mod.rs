//! Event sources. Each turns one interface's events into calls on the recorder, and keeps no numbers.

mod annotations;
pub mod gomp;
mod mpi;
pub mod ompt;

/// For sources that must act before the program starts.
pub fn at_load() {
    annotations::offer_as_tool();
    ompt::log::at_load();
}
