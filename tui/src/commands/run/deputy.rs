//! When one rank fails, some launchers send `SIGKILL` to the process groups of the others, with no time to save.
//! So under them each `omptop run` starts a copy of itself in another group, which saves the rank in its place.
//! The copy also does the merging of all ranks, which the signal would otherwise interrupt.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{self, Child, Command, Stdio};
use std::{env, io};

use omptop_shared::job;

use super::output::Output;
use super::recording::Recording;

const LAUNCHER_VARIABLE: &str = "OMPTOP_DEPUTY_OF";

/// Dropping it dismisses the deputy.
pub struct Deputy(Child);

impl Deputy {
    /// None where none is needed.
    pub fn appoint() -> Option<Deputy> {
        let mut command = Command::new(env::current_exe().ok().filter(|_| job::may_be_killed_at_once())?);
        command.args(env::args_os().skip(1)).env(LAUNCHER_VARIABLE, process::id().to_string());
        command.stdin(Stdio::piped()).process_group(0).spawn().ok().map(Deputy)
    }

    /// Has it merge the ranks if all have left their parts, and waits for that.
    pub fn merge(mut self, expects_events: bool) {
        if let Some(mut pipe) = self.0.stdin.take().filter(|_| expects_events) {
            pipe.write_all(b"expects events").ok();
        }
        self.0.wait().ok();
    }
}

impl Drop for Deputy {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

/// The process whose deputy this one is.
pub fn launcher() -> Option<u32> {
    env::var(LAUNCHER_VARIABLE).ok()?.parse().ok()
}

pub fn stand_by(output: Output, launcher: u32, summarise: bool) {
    let mut recording = Recording::beside(output, launcher);
    // The pipe closes when the launcher dies or has left its part.
    recording.expects_events = io::copy(&mut io::stdin(), &mut io::sink()).is_ok_and(|bytes| bytes > 0);
    recording.take_over(summarise);
}
