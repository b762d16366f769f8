//! Better places than OMPT gives. Its return addresses are lost by tail calls, and sometimes by the runtime.
//!
//! When the agent is preloaded it sees the compiler's call into the runtime first, and notes the source
//! position and the outlined function that the call carries. Without a note the return address must do.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use omptop_shared::{Kind, Phase};

use super::RUNTIME;
use crate::interpose::{Call, Outcome, interpose};
use crate::recorder::{self, Caller, Site, unusual};
use crate::unwind::Origin;
use crate::{process, sys};

/// The thread's latest call into the runtime, laid out as `noting_stub` writes it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Note {
    origin: Origin,
    source: usize,
    outlined: usize,
}

impl Note {
    /// `source` and `outlined` are zero if the call does not carry them.
    #[inline(always)]
    pub fn leave(call: &Call, source: usize, outlined: usize) {
        sys::local().note.set(Note { origin: call.origin(), source, outlined });
    }

    #[inline(always)]
    fn site(self, kind: Kind) -> Site {
        Site { source: self.source, ..Site::new(kind, self.origin.pc) }
    }

    /// The site of a construct whose body is a function.
    #[inline(always)]
    pub(super) fn construct(self, kind: Kind) -> Site {
        self.site(kind).outlining(self.outlined)
    }

    #[inline(always)]
    pub(super) fn caller(self) -> Caller {
        Caller::Known(self.origin)
    }
}

/// The latest note, if it is that of the call that returns to `address`.
#[inline(always)]
pub(super) fn at(address: usize) -> Option<Note> {
    Some(sys::local().note.get()).filter(|note| note.origin.pc == address && address != 0)
}

/// The site of an event whose return address the runtime gave as `address`.
#[inline(always)]
pub(super) fn site(kind: Kind, address: usize) -> Site {
    let note = sys::local().note.get();
    if note.origin.pc != address {
        unusual();
        if address != 0 && !RUNTIME.holds(address) {
            return Site::new(kind, address);
        }
    }
    note.site(kind)
}

/// The same for an event that the runtime may raise by itself, long after the latest note.
#[inline(always)]
pub(super) fn exact_site(kind: Kind, address: usize) -> (Site, Caller) {
    let note = sys::local().note.get();
    if note.origin.pc != 0 && (note.origin.pc == address || address == 0) {
        (note.construct(kind), note.caller())
    } else {
        (Site::new(kind, address), Caller::BeyondRuntime(address))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Entry {
    Plain,
    /// Its third argument is the outlined function.
    Fork,
    /// A doacross loop's wait for an earlier iteration, of which OMPT tells only the end.
    AwaitIteration,
}

#[inline(always)]
fn note(call: &Call, entry: Entry, symbol: Symbol) -> Outcome {
    // The first argument is an `ident_t`, whose third word points to its text.
    let source = call.pointee(0, 2).unwrap_or(0);
    let outlined = if entry == Entry::Fork { call.argument(2) } else { 0 };
    Note::leave(call, source, outlined);
    if entry == Entry::Fork && RUNTIME.is_finalized.load(Relaxed) {
        warn_of_silence();
    }
    // A tail call may hide the caller's module, but the `ident_t` lies in it.
    let caller = if call.argument(0) == 0 { call.return_address() } else { call.argument(0) };
    let target = FAMILY.library(symbol, caller).function(symbol);
    if entry == Entry::AwaitIteration {
        return await_iteration(call, target);
    }
    if FAMILY.global(symbol).is_some() {
        SHORT_CUTS[symbol as usize].store(target, Relaxed);
    }
    Outcome::jump(target)
}

#[inline(always)]
fn await_iteration(call: &Call, target: usize) -> Outcome {
    let site = site(Kind::Ordered, call.return_address());
    recorder::if_attached(|recorder| recorder.enter(site, Phase::Wait, 0));
    let outcome = call.forward(target, 3);
    recorder::if_attached(|recorder| recorder.leave(Kind::Ordered, 0));
    outcome
}

#[cold]
fn warn_of_silence() {
    RUNTIME.is_finalized.store(false, Relaxed);
    let warning = "The OpenMP runtime reports nothing after a hard pause, so later constructs count as serial time. \
                   Pause it with omp_pause_soft instead.";
    process::guarded(|| process::get().inspect(|process| process.warn(warning.to_owned())));
}

/// By symbol: the runtime's function, once it is known to be the same for all callers.
static SHORT_CUTS: [AtomicUsize; 64] = [const { AtomicUsize::new(0) }; 64];

/// Has the next call of each symbol take the long way.
pub(super) fn forget_short_cuts() {
    SHORT_CUTS.iter().for_each(|target| target.store(0, Relaxed));
}

macro_rules! stub {
    ($handler:path, $symbol:ident, $entry:expr) => {
        sys::arch::noting_stub!(
            $handler,
            SHORT_CUTS,
            Symbol::$symbol as usize,
            std::mem::offset_of!(sys::Local, note),
            matches!($entry, Entry::Fork)
        )
    };
}

interpose! {
    number: 0, handler: note, stub: stub, extras: [],
    __kmpc_fork_call | __kmpc_fork_teams => Entry::Fork,
    __kmpc_serialized_parallel => Entry::Plain,
    __kmpc_for_static_init_4 | __kmpc_for_static_init_4u | __kmpc_for_static_init_8 | __kmpc_for_static_init_8u => Entry::Plain,
    __kmpc_dispatch_init_4 | __kmpc_dispatch_init_4u | __kmpc_dispatch_init_8 | __kmpc_dispatch_init_8u => Entry::Plain,
    __kmpc_single | __kmpc_master | __kmpc_masked | __kmpc_copyprivate => Entry::Plain,
    __kmpc_barrier | __kmpc_cancel_barrier | __kmpc_reduce | __kmpc_reduce_nowait | __kmpc_end_reduce => Entry::Plain,
    __kmpc_critical | __kmpc_critical_with_hint | __kmpc_ordered => Entry::Plain,
    __kmpc_omp_task | __kmpc_omp_task_with_deps | __kmpc_omp_task_begin_if0 => Entry::Plain,
    __kmpc_taskloop | __kmpc_taskloop_5 | __kmpc_taskgroup => Entry::Plain,
    __kmpc_taskred_modifier_init | __kmpc_task_reduction_modifier_init => Entry::Plain,
    __kmpc_doacross_wait => Entry::AwaitIteration,
    __kmpc_omp_taskwait | __kmpc_omp_wait_deps | __kmpc_omp_taskwait_deps_51 => Entry::Plain,
}
