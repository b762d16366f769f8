//! libgomp, which has no tool interface. The agent stands in front of the calls that GCC emits.

mod loops;
mod table;
mod tasks;
mod teams;

use std::sync::OnceLock;

use omptop_shared::{Kind, Phase};

use self::loops::{Loop, Next};
use self::table::{FAMILY, Symbol};
use super::ompt::Note;
use crate::interpose::{Call, Library, Outcome};
use crate::recorder::{self, Recorder, Site};
use crate::sys::{self, loader};

/// What one of libgomp's functions does.
#[derive(Clone, Copy)]
enum Entry {
    Parallel,
    /// libgomp reads the first word of its data.
    ParallelWithReductions,
    /// A region that is one loop or one set of sections, with its number of arguments.
    Combined(Option<Loop>, usize),
    Teams,
    LoopStart(Loop),
    LoopNext(Next),
    SectionsStart,
    WorkEnd,
    WorkEndWithBarrier,
    Barrier,
    /// Waits until the thread may enter, and says whether its first argument names the mutex.
    Acquire(Kind, bool),
    Release(Kind, bool),
    SetLock {
        nests: bool,
    },
    TestLock,
    UnsetLock,
    /// With its number of arguments.
    Wait(Kind, usize),
    Task,
    Taskloop,
    TaskgroupStart,
    TaskgroupEnd,
}

/// The copies of libgomp that a thread is inside. Zeros are a value of it.
pub struct Copies {
    /// The outlined function that the agent is running.
    body: std::cell::Cell<usize>,
    /// For each open section: code in the module that opened it.
    openers: [std::cell::Cell<usize>; 16],
    open: std::cell::Cell<usize>,
}

impl Entry {
    #[inline(always)]
    fn outlined(self, call: &Call) -> usize {
        use Entry::{Combined, Parallel, ParallelWithReductions, Task, Taskloop, Teams};
        if matches!(self, Parallel | ParallelWithReductions | Combined(..) | Teams | Task | Taskloop) {
            call.argument(0)
        } else {
            0
        }
    }

    /// An address in the calling module. After a tail call the return address is not one.
    fn caller(self, call: &Call) -> usize {
        let copies = &sys::local().gomp;
        let caller = match self.outlined(call) {
            0 if loader::agent().addresses.contains(&call.return_address()) => copies.body.get(),
            0 => call.return_address(),
            outlined => outlined,
        };
        match self {
            Entry::Acquire(..) | Entry::TaskgroupStart => {
                copies
                    .openers
                    .get(copies.open.replace(copies.open.get() + 1))
                    .inspect(|opener| opener.set(caller));
                caller
            }
            Entry::Release(..) | Entry::TaskgroupEnd if copies.open.get() > 0 => {
                copies.open.set(copies.open.get() - 1);
                copies.openers.get(copies.open.get()).map_or(caller, std::cell::Cell::get)
            }
            _ => caller,
        }
    }
}

/// Runs a function that the compiler made from a construct's body.
#[inline(always)]
fn run_body(body: usize, data: usize) {
    let outer = sys::local().gomp.body.replace(body);
    crate::interpose::call_function(body, [data]);
    sys::local().gomp.body.set(outer);
}

/// One caught call, on its way to its library.
#[derive(Clone, Copy)]
struct Caught<'a> {
    call: &'a Call,
    library: &'static Library,
    target: usize,
}

impl Caught<'_> {
    #[inline(always)]
    fn site(self, kind: Kind) -> Site {
        Site::new(kind, self.call.return_address())
    }

    #[inline(always)]
    fn pass_on(self) -> Outcome {
        Outcome::jump(self.target)
    }

    /// Makes the call between two events. If the first is not recorded, nothing is.
    #[inline(always)]
    fn between(
        self,
        arguments: usize,
        before: impl FnOnce(&mut Recorder),
        after: impl FnOnce(&mut Recorder, usize),
    ) -> Outcome {
        if recorder::with(before).is_none() {
            return self.pass_on();
        }
        let outcome = self.call.forward(self.target, arguments);
        recorder::if_attached(move |recorder| after(recorder, outcome.value));
        outcome
    }

    #[inline(always)]
    fn after_event(self, event: impl FnOnce(&mut Recorder)) -> Outcome {
        recorder::if_attached(event);
        self.pass_on()
    }
}

/// Set if the program started with libgomp, and no other library stands in for any of its functions.
static GLOBAL_GNU: OnceLock<&Library> = OnceLock::new();

/// The caller's libgomp, or else the way on. LLVM's runtime has these functions too, and reports them through
/// OMPT. So may a library of stubs.
#[inline(never)]
fn gnu_library(call: &Call, entry: Entry, symbol: Symbol) -> Result<&'static Library, Outcome> {
    let global = FAMILY.global(symbol);
    let library = global.unwrap_or_else(|| FAMILY.library(symbol, entry.caller(call)));
    if library.has_together(symbol, Symbol::__kmpc_fork_call)
        || !library.has_together(symbol, Symbol::GOMP_barrier)
    {
        Note::leave(call, 0, entry.outlined(call));
        return Err(Outcome::jump(library.function(symbol)));
    }
    if global.is_some() && library.is_one_module {
        GLOBAL_GNU.get_or_init(|| library);
    }
    Ok(library)
}

#[inline(always)]
fn handle(call: &Call, entry: Entry, symbol: Symbol) -> Outcome {
    let library = match GLOBAL_GNU.get() {
        Some(library) if library.function(symbol) != 0 => library,
        _ => match gnu_library(call, entry, symbol) {
            Ok(library) => library,
            Err(elsewhere) => return elsewhere,
        },
    };
    let caught = Caught { call, library, target: library.function(symbol) };
    let mutex = move |is_named: bool| if is_named { call.argument(0) as u64 } else { 0 };
    let hold = |recorder: &mut Recorder, kind, id| {
        if recorder.innermost() == (kind, id) {
            recorder.set_phase(Phase::Work);
        }
    };
    let leave_barrier = |recorder: &mut Recorder, _| recorder.leave(Kind::Barrier, 0);
    match entry {
        Entry::Parallel => teams::parallel(caught),
        Entry::ParallelWithReductions => teams::parallel_with(caught, teams::Extra::Reductions, 4),
        Entry::Combined(shape, arguments) => teams::parallel_with(
            caught,
            teams::Extra::Work(loops::describe(call, shape, call.argument(0))),
            arguments,
        ),
        Entry::Teams => teams::league(caught),
        Entry::LoopStart(shape) => loops::start(caught, shape),
        Entry::LoopNext(next) => loops::next(caught, next, symbol),
        Entry::SectionsStart => {
            recorder::with(move |recorder| loops::describe(call, None, 0).begin(recorder));
            caught.pass_on()
        }
        Entry::WorkEnd => caught.after_event(Recorder::forget_work),
        Entry::WorkEndWithBarrier => caught.between(
            0,
            move |recorder| recorder.begin_closing_barrier(move || caught.site(Kind::Barrier)),
            leave_barrier,
        ),
        Entry::Barrier => caught.between(
            1,
            move |recorder| recorder.begin_barrier(caught.site(Kind::Barrier)),
            leave_barrier,
        ),
        Entry::Acquire(kind, is_named) => caught.between(
            1,
            move |recorder| {
                if kind == Kind::Ordered {
                    recorder.progress().ordered_at = call.return_address();
                }
                recorder.enter(caught.site(kind), Phase::Wait, mutex(is_named));
            },
            move |recorder, _| hold(recorder, kind, mutex(is_named)),
        ),
        Entry::Release(kind, is_named) => {
            caught.after_event(move |recorder| recorder.leave(kind, mutex(is_named)))
        }
        Entry::SetLock { nests } => caught.between(
            1,
            move |recorder| recorder.await_lock(caught.site(Kind::Lock), mutex(true), nests),
            move |recorder, _| hold(recorder, Kind::Lock, mutex(true)),
        ),
        Entry::TestLock => {
            let outcome = call.forward(caught.target, 1);
            if outcome.value as u32 != 0 {
                recorder::with(move |recorder| {
                    recorder.enter(caught.site(Kind::Lock), Phase::Work, mutex(true))
                });
            }
            outcome
        }
        Entry::UnsetLock => caught.after_event(move |recorder| recorder.leave(Kind::Lock, mutex(true))),
        Entry::Wait(kind, arguments) => caught.between(
            arguments,
            move |recorder| recorder.enter(caught.site(kind), Phase::Wait, 0),
            move |recorder, _| recorder.leave(kind, 0),
        ),
        Entry::Task => tasks::task(caught),
        Entry::Taskloop => tasks::taskloop(caught),
        Entry::TaskgroupStart => {
            recorder::with(move |recorder| recorder.enter(caught.site(Kind::Taskgroup), Phase::Work, 0));
            caught.pass_on()
        }
        Entry::TaskgroupEnd => caught
            .between(0, Recorder::await_taskgroup, move |recorder, _| recorder.leave(Kind::Taskgroup, 0)),
    }
}
