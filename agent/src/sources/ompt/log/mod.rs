//! The event log. Its own callbacks are registered in place of the profile's, write a line and pass the event on.

mod arguments;
mod ids;
mod names;
mod output;
mod table;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use self::arguments::Type;
use self::table::{EVENTS, Event};
use super::abi::{self, Callback};
use crate::interpose::{Call, Outcome};
use crate::process;
use crate::settings::{self, Mode};
use crate::sys::loader::{self, Loaded};

pub fn is_on() -> bool {
    settings::get().mode >= Mode::Events
}

/// Registers every callback through `set`, which gives the runtime's answer.
pub fn register(set: impl Fn(Callback, usize) -> u32) {
    for event in EVENTS {
        let result = set(event.callback, event.stub as usize);
        output::write(&format!("register {} {}", event.name, names::one(names::SET_RESULT, result)));
        // OpenMP forbids having both forms of a device callback.
        if let Some(older) = event.callback.replaces().filter(|_| result >= abi::SET_SOMETIMES) {
            set(older, 0);
        }
    }
}

fn handle(call: &Call, callback: Callback) -> Outcome {
    let event = Event::of(callback);
    let write = || process::guarded(|| output::write(&describe(call, event)));
    let line = if crate::sys::is_out_of_memory() { None } else { write() };
    let Some((_, profile)) = super::callbacks().find(|&(other, _)| other == callback) else {
        return Outcome::returning(0);
    };
    if callback != Callback::ParallelBegin || line.is_none() {
        return Outcome::jump(profile);
    }
    // Workers know their region only by the word that the profile leaves in it.
    let outcome = call.forward(profile, event.parameters.len());
    process::guarded(|| ids::publish_region(event.word(call, Type::Region)));
    outcome
}

fn describe(call: &Call, event: &Event) -> String {
    let mut line = event.name.to_owned();
    if let Some(endpoint) = event.argument(call, Type::Endpoint) {
        line = format!("{line} {}", names::one(names::ENDPOINT, endpoint as u32));
    }
    if settings::get().mode == Mode::Args {
        ids::follow(call, event, |ids| arguments::append(&mut line, call, event, ids));
    }
    line
}

pub fn at_load() {
    if is_on() {
        output::file();
        explain_libgomp();
        // SAFETY: the function takes no arguments, and the agent is never unloaded.
        unsafe { libc::atexit(explain_libgomp) };
    }
}

/// Runs at exit too, for a library that was loaded on the way.
extern "C" fn explain_libgomp() {
    static HAS_EXPLAINED: AtomicBool = AtomicBool::new(false);
    // Some distributions install LLVM's runtime behind a link of that name.
    let is_libgomp = |module: &Loaded| {
        let path = std::fs::canonicalize(OsStr::from_bytes(module.name.as_bytes())).unwrap_or_default();
        path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"libgomp"))
    };
    process::guarded(|| {
        if loader::modules().iter().any(is_libgomp) && !HAS_EXPLAINED.swap(true, Relaxed) {
            output::write(
                "note libgomp has no OMPT, so its constructs are in the profile but not in this log",
            );
        }
    });
}
