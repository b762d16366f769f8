//! Gives each thread its recorder, takes it back when the thread ends, and fences off panics.

use std::panic::{self, AssertUnwindSafe};

use omptop_shared::Kind;
use omptop_shared::entry::Limit;
use omptop_shared::snapshot::Node;

use super::Recorder;
use super::seldom::seldom;
use crate::process::{self, Process, ROOT, lock};
use crate::{sampler, settings, sys};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A thread that runs the program's serial code between its constructs.
    Initial,
    /// A thread that is idle between its constructs, with its number if its team is the outermost.
    Worker(Option<u32>),
}

/// The recorders of threads that have ended. New threads take them over, which bounds their number.
#[derive(Default)]
pub struct Pool {
    vacant: Vec<&'static mut Recorder>,
    has_first_thread: bool,
}

/// Records an event that begins something. The first such event of a process makes its segment.
#[inline(always)]
pub fn with<R>(event: impl FnOnce(&mut Recorder) -> R) -> Option<R> {
    record(|_| true, |own| own.or_else(|| new_recorder(Role::Initial)), event)
}

/// Records an event that means nothing on a thread that has begun nothing.
#[inline(always)]
pub fn if_attached<R>(event: impl FnOnce(&mut Recorder) -> R) -> Option<R> {
    record(|_| true, |own| own, event)
}

/// Records an event of a thread that is a worker if it is new, such as the start of a task.
#[inline(always)]
pub fn as_worker<R>(event: impl FnOnce(&mut Recorder) -> R) -> Option<R> {
    record(|_| true, |own| own.or_else(|| new_recorder(Role::Worker(None))), event)
}

/// Records an event of the worker with this number. A runtime may renumber its threads.
#[inline(always)]
pub(super) fn as_number<R>(number: Option<u32>, event: impl FnOnce(&mut Recorder) -> R) -> Option<R> {
    record(|own| own.number == number, move |own| numbered(own, number), event)
}

/// `choose` gets the thread's recorder, if it has one, unless that `fits` and is ready.
#[inline(always)]
fn record<R>(
    fits: impl FnOnce(&Recorder) -> bool,
    choose: impl FnOnce(Option<&'static mut Recorder>) -> Option<&'static mut Recorder>,
    event: impl FnOnce(&mut Recorder) -> R,
) -> Option<R> {
    match sys::local().recorder.take() {
        Some(own) if own.is_current() && fits(own) => run(own, event),
        own => seldom(move || run(made_current(choose(own)?)?, event)),
    }
}

#[inline(always)]
fn run<R>(recorder: &'static mut Recorder, event: impl FnOnce(&mut Recorder) -> R) -> Option<R> {
    let result = panic::catch_unwind(AssertUnwindSafe(|| event(recorder))).map_or_else(failed, Some)?;
    sys::local().recorder.set(Some(recorder));
    Some(result)
}

#[inline(never)]
fn made_current(recorder: &'static mut Recorder) -> Option<&'static mut Recorder> {
    let follow = AssertUnwindSafe(|| (recorder.is_current() || recorder.follow_control()).then_some(()));
    panic::catch_unwind(follow).unwrap_or_else(failed).map(|()| recorder)
}

#[cold]
#[inline(never)]
fn failed<R>(_panic: Box<dyn std::any::Any + Send>) -> Option<R> {
    process::fail();
    None
}

#[cold]
#[inline(never)]
fn numbered(recorder: Option<&'static mut Recorder>, number: Option<u32>) -> Option<&'static mut Recorder> {
    match recorder {
        Some(recorder) if recorder.number == number => return Some(recorder),
        Some(recorder) => {
            sys::local().recorder.set(Some(recorder));
            process::guarded(detach);
        }
        None => {}
    }
    new_recorder(Role::Worker(number))
}

#[cold]
#[inline(never)]
fn new_recorder(role: Role) -> Option<&'static mut Recorder> {
    if sys::local().attached.replace(true) {
        return None;
    }
    process::guarded(|| {
        let process = process::get_or_create()?;
        let (recorder, born) = take_or_make(process, role).or_else(|| {
            process.writer.reached(Limit::Threads);
            None
        })?;
        recorder.writer.occupy();
        recorder.seats.call_depth = settings::get().call_depth;
        recorder.follow_control().then_some(())?;
        // The root's cell is made at once, so that the thread's time has a place even in a full segment.
        let root = recorder.seat_in(ROOT);
        if role == Role::Initial {
            let main = Node { kind: Kind::Function, name: "main".to_owned(), ..Node::root() };
            let main = sys::is_main_thread().then(|| recorder.add_node(main)).flatten();
            let base = main.map_or(root, |main| recorder.seat_in(main));
            recorder.rebase(base, born);
        }
        sampler::add_thread(process, recorder.lane);
        sys::at_thread_exit();
        Some(recorder)
    })?
}

/// With the time from which the thread counts.
fn take_or_make(process: &'static Process, role: Role) -> Option<(&'static mut Recorder, u64)> {
    let (writer, mut pool) = (&process.writer, lock(&process.pool));
    let is_first = role == Role::Initial && !std::mem::replace(&mut pool.has_first_thread, true);
    let number = match role {
        Role::Initial => {
            let is_vacant = pool.vacant.iter().any(|recorder| recorder.number == Some(0));
            (is_first || is_vacant).then_some(0)
        }
        Role::Worker(number) => number,
    };
    let born = if is_first && sys::is_main_thread() {
        process.start.ticks(writer.clock())
    } else {
        writer.control().timeline().at(writer.clock().ticks())
    };
    let recorder = match pool.vacant.iter().position(|recorder| recorder.number == number) {
        Some(position) => pool.vacant.swap_remove(position),
        None => Box::leak(Box::new(Recorder::new(process, writer.new_lane(number, born)?, number))),
    };
    Some((recorder, born))
}

/// Hands the calling thread's recorder back.
pub fn detach() {
    if_attached(|recorder| {
        let now = recorder.now();
        recorder.go_idle(now);
        recorder.writer.vacate(now);
        recorder.unwinder.forget_stack();
    });
    if let Some(recorder) = sys::local().recorder.take() {
        sampler::remove_thread(recorder.process, recorder.lane);
        lock(&recorder.process.pool).vacant.push(recorder);
        sys::local().attached.set(false);
    }
}
