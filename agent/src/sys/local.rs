//! The agent's thread-local state, in the initial-exec model, which `thread_local!` cannot ask for.

use std::cell::Cell;

use crate::interpose::Callers;
use crate::recorder::Recorder;
use crate::sources::gomp::Copies;
use crate::sources::ompt::Note;

/// Starts as zeros on each thread, and is never dropped.
pub struct Local {
    /// Taken while in use, so that a signal handler or a nested call finds none.
    pub recorder: Cell<Option<&'static mut Recorder>>,
    /// Whether the thread has asked for a recorder, with or without success.
    pub attached: Cell<bool>,
    /// How many slow paths it is inside.
    pub(super) slow_depth: Cell<u32>,
    pub note: Cell<Note>,
    pub callers: Callers,
    pub gomp: Copies,
}

std::arch::global_asm!(
    ".pushsection .tbss,\"awT\",%nobits",
    ".balign 64",
    ".globl omptop_local",
    ".hidden omptop_local",
    ".type omptop_local, %tls_object",
    "omptop_local: .zero {bytes}",
    ".popsection",
    bytes = const size_of::<Local>(),
);

#[inline(always)]
pub fn local() -> &'static Local {
    // SAFETY: the block above is this thread's own, zeros are a value of each field, and `Local` is
    // not `Sync`, so the reference stays on a thread that it cannot outlive.
    unsafe { &*super::arch::local_address().cast::<Local>() }
}
