//! Passes signals on to the program exactly once.
//!
//! Terminals, `mpirun` and batch systems signal a whole process group, and a second `SIGTERM` or `SIGUSR1` makes many
//! programs skip or repeat a checkpoint. Nothing in a signal tells whom else it went to. So an idle process runs in the
//! program's group with its signals blocked: a signal that is pending there has reached the program too.

use std::fs;
use std::process::{Child, Command, Stdio};

use libc::c_int;
use rustix::process::{Pid, Signal, kill_process};

use crate::commands::kill_and_reap;

pub struct SignalForwarder {
    /// It ends when its input closes, so it never outlives this process.
    idle_process: Option<Child>,
}

impl SignalForwarder {
    /// The calling thread must have the signals blocked, so that the idle process inherits that.
    pub fn new() -> SignalForwarder {
        let idle =
            Command::new("cat").stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        SignalForwarder { idle_process: idle.ok() }
    }

    /// Sends the program each of `signals` that it has not had already. Until it is waited for, its pid is its own.
    pub fn pass_on(&mut self, signals: &[c_int], program: &Child) {
        let sent_to_group = self.pending_mask().unwrap_or(0);
        for &number in signals {
            let has_arrived = sent_to_group & (1 << (number - 1)) != 0;
            if !has_arrived && let Some(signal) = Signal::from_named_raw(number) {
                kill_process(Pid::from_child(program), signal).ok();
            }
        }
        // A pending signal cannot be cleared from outside, so the idle process is replaced.
        if sent_to_group != 0 {
            *self = SignalForwarder::new();
        }
    }

    fn pending_mask(&self) -> Option<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.idle_process.as_ref()?.id())).ok()?;
        u64::from_str_radix(status.lines().find_map(|line| line.strip_prefix("ShdPnd:"))?.trim(), 16).ok()
    }
}

impl Drop for SignalForwarder {
    fn drop(&mut self) {
        if let Some(idle) = &mut self.idle_process {
            kill_and_reap(idle);
        }
    }
}
