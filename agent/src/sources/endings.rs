//! The clean ways for a process to end that run no exit handler. Unseen, they would look like a kill.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};

use crate::interpose::{Family, Outcome, Wrapped, functions};
use crate::modules::Owner;
use crate::process;

#[derive(Clone, Copy)]
enum Role {
    Exit,
    /// The process is gone unless the call returns. `daemon` returns only in its child.
    Replace,
    /// The same, with a list of arguments that ends in a null pointer and, for `execle`, one more.
    ReplaceByList,
}

const LONGEST_LIST: usize = 13;

pub static FAMILY: Family = Family {
    is_library: |module| module.owner == Owner::CLibrary,
    extras: &[],
    functions: functions! {
        unsafe, handler: handle,
        _exit | _Exit / 1 => Role::Exit,
        execve | execv | execvp | execvpe | fexecve | execveat | daemon / 5 => Role::Replace,
        execl | execle | execlp / 14 => Role::ReplaceByList,
    },
};

#[inline(always)]
fn handle(call: Wrapped, role: Role) -> Outcome {
    match role {
        Role::Exit => process::finish_at_once(),
        // A longer list cannot be forwarded, so the agent does not learn of a failure.
        Role::ReplaceByList if (1..LONGEST_LIST).all(|index| call.argument(index) != 0) => {
            process::Leaving::begin();
        }
        Role::Replace | Role::ReplaceByList => {
            if let Some(leaving) = process::Leaving::begin() {
                let result = call.forward();
                leaving.cancel();
                return Outcome::returning(result);
            }
        }
    }
    call.pass_on()
}

/// `quick_exit` ends inside the C library. The handler that is registered first runs last.
pub fn at_load() {
    unsafe extern "C" {
        fn __cxa_at_quick_exit(handler: extern "C" fn(), module: *mut c_void) -> c_int;
    }
    extern "C" fn at_quick_exit() {
        process::finish_at_once();
    }
    // SAFETY: the agent is never unloaded, so the handler stays valid.
    unsafe { __cxa_at_quick_exit(at_quick_exit, std::ptr::null_mut()) };
}
