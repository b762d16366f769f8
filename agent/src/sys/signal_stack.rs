//! A stack for the sampler's signal, so that it overflows none of the program's.
//!
//! A thread has only one alternate stack. The agent's stands in where the program has set none, or one that is too
//! small to take a sample on top of the program's own handler. The program is still told of its own.

use std::cell::Cell;

use libc::{
    MAP_ANONYMOUS, MAP_FAILED, MAP_PRIVATE, PROT_NONE, PROT_READ, PROT_WRITE, SS_DISABLE, SS_ONSTACK, stack_t,
};

use super::{page_bytes, static_tls};

/// The program's handlers may run on it too.
const OWN_BYTES: usize = 256 << 10;
/// With the widest vector registers, a signal's frame takes 12 KB.
const LARGE_ENOUGH: usize = 32 << 10;

struct Stacks {
    /// The lowest address of the agent's, or zero.
    own: Cell<usize>,
    /// What the agent's stands in for.
    program: Cell<stack_t>,
}

static_tls!(unsafe fn signal_stacks() -> Stacks);

/// Gives the stack that was set before, unless the kernel refuses.
fn replace(new: Option<&stack_t>) -> Option<stack_t> {
    let mut old = stack_t { ss_sp: std::ptr::null_mut(), ss_flags: 0, ss_size: 0 };
    let new = new.map_or(std::ptr::null(), std::ptr::from_ref);
    // SAFETY: a new stack is the agent's, which stays mapped while it is set, or one that the program had set.
    (unsafe { libc::syscall(libc::SYS_sigaltstack, new, &raw mut old) } == 0).then_some(old)
}

/// Says whether a signal now has room on the calling thread.
pub fn provide() -> bool {
    if !is_provided() {
        let (guard, none) = (page_bytes(), std::ptr::null_mut());
        // SAFETY: the mapping is new, and its lowest page stays a guard.
        unsafe {
            let start = libc::mmap(none, guard + OWN_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            if start == MAP_FAILED {
                return false;
            }
            signal_stacks().own.set(start as usize + guard);
            if libc::mprotect(start.byte_add(guard), OWN_BYTES, PROT_READ | PROT_WRITE) != 0 {
                withdraw();
                return false;
            }
        }
    }
    stand_in()
}

pub fn is_provided() -> bool {
    signal_stacks().own.get() != 0
}

fn is_own(stack: &stack_t) -> bool {
    stack.ss_sp as usize == signal_stacks().own.get()
}

/// Sets the agent's stack if the program's will not do. It must have been provided.
pub fn stand_in() -> bool {
    let Some(current) = replace(None) else { return false };
    if current.ss_flags & SS_DISABLE == 0 && current.ss_size >= LARGE_ENOUGH {
        return true;
    }
    signal_stacks().program.set(current);
    let ss_flags = current.ss_flags & !(SS_DISABLE | SS_ONSTACK);
    replace(Some(&stack_t { ss_sp: signal_stacks().own.get() as _, ss_flags, ss_size: OWN_BYTES })).is_some()
}

/// What `sigaltstack` would have told the program in place of `told`.
pub fn as_the_program_set_it(told: stack_t) -> stack_t {
    let program = signal_stacks().program.get();
    match is_own(&told) {
        false => told,
        true if program.ss_flags & SS_DISABLE != 0 => program,
        true => stack_t { ss_flags: told.ss_flags, ..program },
    }
}

/// Puts the program's stack back and frees the agent's, unless the thread is running on that.
pub fn withdraw() {
    let stacks = signal_stacks();
    let is_free = |current: stack_t| !is_own(&current) || replace(Some(&stacks.program.get())).is_some();
    if is_provided() && replace(None).is_some_and(is_free) {
        // SAFETY: the mapping is the agent's, and no signal can land on it any more.
        unsafe { libc::munmap((stacks.own.replace(0) - page_bytes()) as _, page_bytes() + OWN_BYTES) };
    }
}
