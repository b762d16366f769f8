//! Hands the program the ignored signals and closed streams that this process started with.
//!
//! Before `main`, Rust's runtime ignores `SIGPIPE` and opens `/dev/null` for each closed standard stream.
//! So both are noted earlier still, in a constructor.
#![allow(unsafe_code)]

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;
use std::{mem, ptr};

use libc::c_int;

struct Inherited {
    ignored_signals: Vec<c_int>,
    closed_streams: Vec<c_int>,
}

static INHERITED: OnceLock<Inherited> = OnceLock::new();

// SAFETY: the section holds pointers to C functions, and this one needs nothing of Rust's runtime.
#[unsafe(link_section = ".init_array")]
#[used]
static CONSTRUCTOR: extern "C" fn() = note;

extern "C" fn note() {
    INHERITED.get_or_init(|| Inherited {
        ignored_signals: (1..=libc::SIGRTMAX()).filter(|&signal| is_ignored(signal)).collect(),
        // SAFETY: asking for a descriptor's flags changes nothing.
        closed_streams: (0..=2).filter(|&stream| unsafe { libc::fcntl(stream, libc::F_GETFD) } < 0).collect(),
    });
}

fn is_ignored(signal: c_int) -> bool {
    // SAFETY: an action is plain bits, and without a new one the call only reads.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

pub fn restore_in(command: &mut Command) {
    let Some(inherited) = INHERITED.get() else { return };
    let restore = || {
        for &signal in &inherited.ignored_signals {
            // SAFETY: no handler is installed.
            unsafe { libc::signal(signal, libc::SIG_IGN) };
        }
        for &stream in &inherited.closed_streams {
            // SAFETY: the descriptor is the runtime's `/dev/null`, which the child does not use before `exec`.
            unsafe { libc::close(stream) };
        }
        Ok(())
    };
    // SAFETY: the closure makes only async-signal-safe calls.
    unsafe { command.pre_exec(restore) };
}
