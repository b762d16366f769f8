//! The event log. Its own callbacks are registered in place of the profile's, write a line and pass the event on.

mod arguments;
mod ids;
mod names;
mod output;
mod table;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use omptop_shared::library::{Library, Vendor};

use self::arguments::Type;
use self::table::{EVENTS, Event};
use super::abi::{self, Callback};
use crate::interpose::{Call, Outcome};
use crate::modules::{self, Module};
use crate::settings::{self, Mode};
use crate::{process, sys};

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
    let line = (!sys::is_out_of_memory()).then(|| process::guarded(|| describe(call, event))).flatten();
    if let Some(line) = &line {
        // A slow reader can make this wait, and the program must stay open to signals meanwhile.
        sys::uncancellable(|| output::write(line));
    }
    let Some((_, profile)) = super::callbacks().find(|&(other, _)| other == callback) else {
        return Outcome::returning(0);
    };
    if callback != Callback::ParallelBegin || line.is_none() {
        // SAFETY: that is the profile's function for the same callback.
        return unsafe { Outcome::jump(profile) };
    }
    // Workers know their region only by the word that the profile leaves in it.
    // SAFETY: as above.
    let outcome = Outcome::returning(unsafe { call.forward_to(profile, event.parameters.len()) });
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
    let is_libgomp = |module: &Arc<Module>| {
        let path = std::fs::canonicalize(&module.name).unwrap_or_default();
        Library::of(&path) == Some(Library::OpenMp(Vendor::Gnu))
    };
    process::guarded(|| {
        if modules::all().iter().any(is_libgomp) && !HAS_EXPLAINED.swap(true, Relaxed) {
            output::write(
                "note libgomp has no OMPT, so its constructs are in the profile but not in this log",
            );
        }
    });
}
