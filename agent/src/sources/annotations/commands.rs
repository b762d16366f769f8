//! Print, reset, pause and resume, whichever interface they come through.

use std::ffi::c_int;

use omptop_shared::timer_table::TimerTable;

use crate::interpose::call_function;
use crate::process::{self, Process};
use crate::recorder;
use crate::settings::{self, Mode};
use crate::sys::loader::{self, Scope};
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
        process.and_then(|process| process::guarded(|| self.run_on(process))).is_some()
    }

    fn run_on(self, process: &Process) {
        match self {
            Command::Resume => process.writer.set_paused(false),
            Command::Pause => process.writer.set_paused(true),
            Command::End => process.writer.stop(),
            Command::Reset => process.writer.reset(),
            Command::Print => {
                if let Ok(snapshot) = process.writer.snapshot() {
                    flush_stdio();
                    sys::print(&arch::with_default_floats(|| TimerTable::of(&snapshot).to_string()));
                }
            }
        }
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

/// LLVM's runtime answers "no tool" until its first construct, and libgomp lacks the function altogether.
#[unsafe(no_mangle)]
extern "C" fn omp_control_tool(command: c_int, modifier: c_int, argument: usize) -> c_int {
    const NO_TOOL: c_int = -2;
    let find = |scope: Scope| {
        scope.symbol(c"omp_control_tool").filter(|found| !loader::agent().addresses.contains(found))
    };
    let runtime = process::guarded(|| {
        find(Scope::NEXT).or_else(|| loader::modules().iter().filter_map(Scope::of).find_map(find))
    });
    let arguments = [command as usize, modifier as usize, argument];
    match runtime.flatten().map_or(NO_TOOL, |runtime| call_function(runtime, arguments) as c_int) {
        NO_TOOL if process::guarded(|| settings::get().mode != Mode::Off) == Some(true) => {
            control_tool(command as u64, modifier as u64, argument, 0)
        }
        answer => answer,
    }
}
