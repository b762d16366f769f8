//! When a process starts recording, and how it stops: at exit, in a forked child or after a panic.
#![allow(unsafe_code)]

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use omptop_shared::clock::{Clock, Reading};
use omptop_shared::entry::Entry;
use omptop_shared::handshake::{Greeting, Launcher};
use omptop_shared::job;
use omptop_shared::writer::Writer;

use super::{Process, lock};
use crate::settings::{self, Mode};
use crate::sys;

/// A forked child abandons its parent's, with whatever locks other threads held in it.
struct Life {
    pid: u32,
    start: Reading,
    /// None inside if the process cannot record.
    process: OnceLock<Option<Process>>,
}

static LIFE: AtomicPtr<Life> = AtomicPtr::new(std::ptr::null_mut());
static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

fn new_life() -> *mut Life {
    Box::into_raw(Box::new(Life { pid: std::process::id(), start: Reading::now(), process: OnceLock::new() }))
}

fn current() -> Option<&'static Life> {
    // SAFETY: the pointer is null or comes from `new_life`, whose values are never freed.
    unsafe { LIFE.load(Acquire).as_ref() }
}

/// Notes the time. Another library's constructor may cause an event before the agent's own has run.
pub fn start() {
    if current().is_none() && LIFE.compare_exchange(std::ptr::null_mut(), new_life(), AcqRel, Acquire).is_ok()
    {
        // The agent has a standard library of its own, so this is not the hook of a Rust program.
        #[cfg(not(test))]
        panic::set_hook(Box::new(|panic| *lock(&LAST_PANIC) = panic.to_string().replace('\n', " ")));
    }
}

pub fn start_afresh() {
    LIFE.store(new_life(), Release);
}

/// The process, if it has recorded anything.
pub fn get() -> Option<&'static Process> {
    current()?.process.get()?.as_ref()
}

pub fn get_or_create() -> Option<&'static Process> {
    start();
    let life = current()?;
    life.process.get_or_init(|| create(life)).as_ref().filter(|process| !process.failed.load(Relaxed))
}

fn create(life: &Life) -> Option<Process> {
    if settings::get().mode == Mode::Off {
        return None;
    }
    let identity = omptop_shared::identity::identity(Duration::from_nanos(
        Reading::now().ns.saturating_sub(life.start.ns),
    ));
    let writer = Writer::create(identity, Clock::choose(), life.start);
    let greeting = match &writer {
        Ok(_) => Greeting::Recording { pid: life.pid },
        Err(error) => {
            let reason = format!("cannot make a segment in /dev/shm: {error}");
            sys::say(&format!("not recording: {reason}; `omptop doctor` says what to do"));
            Greeting::NotRecording { pid: life.pid, reason }
        }
    };
    let launcher = Launcher::from_environment();
    launcher.iter().for_each(|launcher| launcher.greet(greeting.clone()));
    let writer = writer.ok()?;
    writer.control().want_sampling(settings::get().sample);
    Some(Process::new(writer, life.start, launcher))
}

pub fn announce() {
    get().inspect(|process| process.writer.control().announce());
}

pub fn finish() {
    let Some(life) = current() else { return };
    // Threads that outlast the exit handlers must not make a segment that nobody removes.
    life.process.get_or_init(|| None);
    // A child of `vfork` or a raw `clone` runs no fork handler.
    let Some(process) = get().filter(|_| life.pid == std::process::id()) else { return };
    process.writer.finish();
    let is_kept = match &process.launcher {
        Some(launcher) if launcher.is_here() => true,
        Some(Launcher { spool: Some(folder), .. }) => {
            let spooled = process.writer.spool(folder, &job::host());
            let (folder, pid) = (folder.display(), life.pid);
            spooled.inspect_err(|error| sys::say(&format!("cannot save into {folder}: {error}; `omptop {pid}` on this host still shows the profile"))).is_err()
        }
        _ => false,
    };
    if !is_kept {
        let _ = std::fs::remove_file(process.writer.path());
    }
}

/// Runs agent code outside the recorder. A panic in it ends recording, not the program.
pub fn guarded<R>(work: impl FnOnce() -> R) -> Option<R> {
    sys::uninterrupted(|| panic::catch_unwind(AssertUnwindSafe(work)).map_err(|_| fail()).ok())
}

/// For after a panic.
#[cold]
pub fn fail() {
    stop(format!("Recording stopped after a fault in the agent, which {}.", lock(&LAST_PANIC)));
}

/// Stops the clock, so that what has been recorded stays true.
#[cold]
pub fn stop(warning: String) {
    match get() {
        Some(process) if process.failed.swap(true, AcqRel) => {}
        Some(process) => sys::uninterrupted(|| {
            process.writer.stop();
            sys::say(&warning);
            process.writer.append(&Entry::Warning(warning));
        }),
        None => {
            current().map(|life| life.process.get_or_init(|| None));
            sys::say(&warning);
        }
    }
}
