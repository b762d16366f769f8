//! Print, reset, pause and resume, whichever interface they come through.

use std::ffi::c_int;

use omptop_shared::timer_table::TimerTable;

use crate::interpose::{Family, Outcome, Wrapped, functions};
use crate::process::{self, Process};
use crate::recorder;
use crate::sys::{self, arch};

/// The numbers are those of `omp_control_tool`, which leaves 64 and up to tools.
#[derive(Clone, Copy)]
pub enum Command {
    Resume = 1,
    Pause = 2,
    Print = 3,
    End = 4,
    Reset = 64,
}

impl Command {
    pub fn numbered(number: u64) -> Option<Command> {
        use Command::{End, Pause, Print, Reset, Resume};
        [Resume, Pause, Print, End, Reset].into_iter().find(|&command| command as u64 == number)
    }

    /// Whether the agent is recording.
    pub fn run(self) -> bool {
        let process = recorder::with(|recorder| recorder.process());
        let Some(printed) = process.and_then(|process| process::guarded(|| self.run_on(process))) else {
            return false;
        };
        if let Some(text) = printed {
            // A full pipe can make this wait, and the program must stay open to signals meanwhile.
            sys::uncancellable(|| {
                flush_stdio();
                sys::print(&text);
            });
        }
        true
    }

    /// Gives the text to print.
    fn run_on(self, process: &Process) -> Option<String> {
        match self {
            Command::Resume => process.writer.set_paused(false),
            Command::Pause => process.writer.set_paused(true),
            Command::End => process.writer.stop(),
            Command::Reset => process.writer.reset(),
            Command::Print => {
                let snapshot = process.writer.snapshot().ok()?;
                return Some(arch::with_default_floats(|| TimerTable::of(&snapshot).to_string()));
            }
        }
        None
    }
}

/// What the program has printed comes before the table.
fn flush_stdio() {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // SAFETY: the C library's own stream stays valid, even once it is closed.
    unsafe { libc::fflush(stdout) };
}

/// Gives `omp_control_tool_success` or `omp_control_tool_ignored`.
pub extern "C" fn control_tool(command: u64, _modifier: u64, _argument: usize, _: usize) -> i32 {
    (!Command::numbered(command).is_some_and(Command::run)).into()
}

/// LLVM's runtime answers "no tool" until its first construct, and libgomp always does.
fn handle(call: Wrapped, _: ()) -> Outcome {
    const NO_TOOL: c_int = -2;
    let answer = match call.forward() as c_int {
        NO_TOOL => control_tool(call.argument(0) as c_int as u64, 0, 0, 0),
        answer => answer,
    };
    Outcome::returning(answer as usize)
}

pub static FAMILY: Family = Family {
    is_library: |module| module.defines("omp_control_tool"),
    extras: &[],
    functions: functions! { unsafe, handler: handle, omp_control_tool / 3 => (), },
};
