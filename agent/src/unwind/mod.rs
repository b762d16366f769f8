//! Walks the stack. Each return address's rule is worked out once, so a step is a look-up and a load.
//! A path is taken for known only while the words that led to it stand, so frames may change size.

mod rule;
mod trace;

pub use trace::Trace;

use self::rule::Rule;
use self::trace::Notes;
use crate::process::{Owner, Process};
use crate::recorder::Cache;
use crate::sys::stack::{LiveStack, Stack};
use crate::sys::{self, arch};

/// The registers of a frame that is making a call.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Origin {
    pub pc: usize,
    pub sp: usize,
    pub fp: usize,
}

#[derive(Clone, Copy)]
pub struct Frame {
    pub return_address: usize,
    /// The entry of the function that it lies in.
    pub function: usize,
}

#[derive(Clone, Copy)]
struct Known {
    /// None for a frame that cannot be left.
    rule: Option<Rule>,
    owner: Owner,
    function: usize,
}

const MAX_RUNTIME_FRAMES: usize = 64;

/// One thread's unwinder.
#[derive(Default)]
pub struct Unwinder {
    stack: Stack,
    known: Cache<Known>,
}

impl Unwinder {
    pub fn forget_code(&mut self) {
        self.known.clear();
    }

    pub fn forget_stack(&mut self) {
        self.stack = Stack::default();
    }

    /// Visits up to `depth` of the program's frames from `origin` outwards. The walk ends where an OpenMP
    /// runtime called the program, since what lies beyond is already the path of the enclosing team or task.
    /// Says whether `depth` cut it short, and leaves in `trace` what it read.
    pub fn walk(
        &mut self,
        process: &Process,
        origin: Origin,
        depth: usize,
        trace: &mut Trace,
        mut visit: impl FnMut(Frame),
    ) -> bool {
        let stack = self.stack.above(origin.sp);
        let (mut registers, mut visited) = (origin, 0);
        trace.restart(origin);
        for _ in 0..depth + MAX_RUNTIME_FRAMES {
            let known = look_up(&mut self.known, process, stack, registers);
            match known.owner {
                Owner::Program | Owner::CLibrary if visited == depth => return true,
                Owner::Program | Owner::CLibrary => {
                    visited += 1;
                    visit(Frame { return_address: registers.pc, function: known.function });
                }
                Owner::Mpi => {}
                Owner::OpenMp | Owner::Agent | Owner::Startup => break,
            }
            let Some(caller) = step(known, stack, registers, trace) else { break };
            registers = caller;
        }
        false
    }

    #[inline(always)]
    pub fn still_holds(&self, trace: &Trace, origin: Origin) -> bool {
        trace.holds(origin, &self.stack)
    }

    /// Leaves the frames of the agent and the runtime, up to the one at `return_address` or the program's first.
    /// `origin` must be a live frame.
    pub fn leave_runtime(
        &mut self,
        process: &Process,
        origin: Origin,
        return_address: usize,
    ) -> Option<Origin> {
        let stack = self.stack.above(origin.sp);
        let mut registers = origin;
        for _ in 0..MAX_RUNTIME_FRAMES {
            let known = look_up(&mut self.known, process, stack, registers);
            if registers.pc == return_address || !matches!(known.owner, Owner::OpenMp | Owner::Agent) {
                return Some(registers);
            }
            registers = step(known, stack, registers, &mut ())?;
        }
        None
    }
}

#[inline(always)]
fn step(known: Known, stack: Option<LiveStack>, registers: Origin, notes: &mut impl Notes) -> Option<Origin> {
    let caller = known.rule?.apply(stack?, registers, notes)?;
    // Any word may stand where a return address should, but a cache keeps this one for its vacant slots.
    (caller.pc != usize::MAX).then(|| Origin { pc: arch::code_address(caller.pc), ..caller })
}

#[inline(always)]
fn look_up(
    known: &mut Cache<Known>,
    process: &Process,
    stack: Option<LiveStack>,
    registers: Origin,
) -> Known {
    match known.get(registers.pc as u64) {
        Some(&known) => known,
        None => learn(known, process, stack, registers),
    }
}

#[cold]
#[inline(never)]
fn learn(cache: &mut Cache<Known>, process: &Process, stack: Option<LiveStack>, registers: Origin) -> Known {
    let mut known = describe(process, registers.pc);
    // The C library's frames are the program's, as in `qsort`, unless only more of them lie beyond.
    let mut outer = (known, registers);
    for _ in 0..MAX_RUNTIME_FRAMES {
        if outer.0.owner != Owner::CLibrary {
            break;
        }
        let Some(caller) = step(outer.0, stack, outer.1, &mut ()) else { break };
        outer = (describe(process, caller.pc), caller);
    }
    if outer.0.owner == Owner::Startup {
        known.owner = Owner::Startup;
    }
    cache.insert(registers.pc as u64, known);
    known
}

fn describe(process: &Process, return_address: usize) -> Known {
    sys::unnoticed(|| {
        let mut catalog = process.catalog();
        let Some(module) = catalog.modules.at(return_address) else {
            // Generated code has no file to be named from.
            return Known { rule: None, owner: Owner::Startup, function: 0 };
        };
        match rule::find(&module.loaded, return_address - 1) {
            Some(found) if found.is_outermost => {
                Known { rule: None, owner: Owner::Startup, function: found.function }
            }
            Some(found) => Known { rule: found.rule, owner: module.owner, function: found.function },
            None => Known { rule: None, owner: module.owner, function: return_address },
        }
    })
}
