//! Passes signals on to the program exactly once, and ends this process the way that the program ended.
#![allow(unsafe_code)]

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};
use std::{fs, mem, ptr};

use libc::{
    SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGURG, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ, c_int,
};
use rustix::process::{Resource, Rlimit, setrlimit};

/// Those that stop a process are left alone: a terminal sends them to the whole group.
const CAUGHT: [c_int; 11] =
    [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGURG, SIGXCPU, SIGXFSZ];

/// Signals are blocked and waited for. With no handler set, the program inherits what was ignored.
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
            // Were it ignored, the program's status would be thrown away.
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

/// Terminals, `mpirun` and batch systems signal a whole group, and a second `SIGTERM` or `SIGUSR1` makes many
/// programs skip or repeat a checkpoint. Nothing in a signal tells whom else it went to, so an idle
/// process stands beside the program with its signals blocked: what is pending there, the program has too.
pub struct Witness(Option<Child>);

impl Witness {
    /// It ends when its input closes, so it never outlives this process.
    pub fn new() -> Witness {
        Witness(
            Command::new("cat")
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .ok(),
        )
    }

    /// Sends the program each of `signals` that it has not had already.
    pub fn pass_on(&mut self, signals: &[c_int], program: &Child) {
        let pending = self.pending().unwrap_or(0);
        for &signal in signals.iter().filter(|&signal| pending & 1 << (signal - 1) == 0) {
            // SAFETY: the program has not been waited for, so the id is still its own.
            unsafe { libc::kill(program.id().cast_signed(), signal) };
        }
        // A pending signal cannot be cleared from outside.
        if pending != 0 {
            *self = Witness::new();
        }
    }

    fn pending(&self) -> Option<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0.as_ref()?.id())).ok()?;
        u64::from_str_radix(status.lines().find_map(|line| line.strip_prefix("ShdPnd:"))?.trim(), 16).ok()
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        if let Some(witness) = &mut self.0 {
            witness.kill().and_then(|()| witness.wait()).ok();
        }
    }
}

/// A shell stops its script, and `mpirun` words its report, by whether a process died of a signal.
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
