//! Catches the signals that are meant for the program, and ends this process the way that the program ended.
#![allow(unsafe_code)]

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};
use std::{mem, ptr};

use libc::{
    SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGURG, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ, c_int,
};
use rustix::process::{Resource, Rlimit, setrlimit};

/// The signals that stop a process are not among them: a terminal sends them to the whole group.
const CAUGHT: [c_int; 11] =
    [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGURG, SIGXCPU, SIGXFSZ];

/// Signals are blocked and waited for, with no handler set.
#[derive(Clone, Copy)]
pub struct Signals {
    caught: libc::sigset_t,
    inherited: libc::sigset_t,
}

impl Signals {
    /// Must come before any thread is started.
    pub fn block() -> Signals {
        let mut signals = Signals { caught: set_of(&CAUGHT), inherited: set_of(&[]) };
        // SAFETY: both sets are initialised, and no handler is installed.
        unsafe {
            libc::pthread_sigmask(libc::SIG_BLOCK, &signals.caught, &mut signals.inherited);
            // If `SIGCHLD` stayed ignored, the kernel would discard the program's exit status.
            libc::signal(SIGCHLD, libc::SIG_DFL);
        }
        signals
    }

    pub fn unblock_in(self, command: &mut Command) {
        let restore = move || {
            // SAFETY: the set is initialised.
            unsafe { libc::sigprocmask(libc::SIG_SETMASK, &self.inherited, ptr::null_mut()) };
            Ok(())
        };
        // SAFETY: the closure makes one async-signal-safe call.
        unsafe { command.pre_exec(restore) };
    }

    pub fn next(&self) -> c_int {
        let mut signal = 0;
        // SAFETY: the set is initialised, and `signal` is a valid place for the answer.
        unsafe { libc::sigwait(&self.caught, &mut signal) };
        signal
    }
}

fn set_of(signals: &[c_int]) -> libc::sigset_t {
    // SAFETY: a set is plain bits, and none of them set is the empty one.
    let mut set = unsafe { mem::zeroed() };
    for &signal in signals {
        // SAFETY: the set is initialised.
        unsafe { libc::sigaddset(&mut set, signal) };
    }
    set
}

/// Dies of the program's signal, or returns its exit code. A shell's script and `mpirun`'s report depend on which
/// it was.
pub fn end_like(status: ExitStatus) -> ExitCode {
    let Some(signal) = status.signal() else { return ExitCode::from(status.code().unwrap_or(1) as u8) };
    // The program's core file must not be replaced by this process's.
    setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) }).ok();
    // SAFETY: the set is initialised, no handler is installed, and nothing is left to save.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set_of(&[signal]), ptr::null_mut());
        libc::raise(signal);
    }
    ExitCode::from(128 + signal as u8)
}
