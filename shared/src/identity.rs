//! Who the calling process is.

use std::env;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::job::{JOB_VARIABLE, host, launch_id, process_id, rank, variable};
use crate::snapshot::Identity;
use crate::{batch, loader};

const MAX_COMMAND_WORDS: usize = 32;
const MAX_WORD_CHARACTERS: usize = 256;

/// The calling process, which began `age` ago.
pub fn identity(age: Duration) -> Identity {
    let pid = std::process::id();
    let command = std::fs::read("/proc/self/cmdline").unwrap_or_default();
    let command = String::from_utf8_lossy(&command);
    let words = command.split_terminator('\0').take(MAX_COMMAND_WORDS);
    let executable = env::current_exe().unwrap_or_default();
    let arguments = Vec::from_iter(command.split_terminator('\0').skip(1));
    let executable =
        loader::program_among(&executable, &arguments).map_or(executable, |at| arguments[at].into());
    Identity {
        pid,
        host: host(),
        program: Path::new(&executable).file_name().unwrap_or_default().to_string_lossy().into_owned(),
        command: words.map(|word| word.chars().take(MAX_WORD_CHARACTERS).collect()).collect(),
        job: variable(JOB_VARIABLE).or_else(launch_id).unwrap_or_else(|| process_id(pid)),
        batch_job: batch::names(),
        rank: rank(),
        started_unix_ns: SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default()
            .saturating_sub(age)
            .as_nanos() as u64,
    }
}
