//! The `omptop run` that started a process, which describes itself in the process's environment.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{host, job};

const LAUNCHER_VARIABLE: &str = "OMPTOP_LAUNCHER";
const SERVER_VARIABLE: &str = "OMPTOP_HANDSHAKE";
const SPOOL_VARIABLE: &str = "OMPTOP_SPOOL";
const MEMORY_VARIABLE: &str = "OMPTOP_SHARED_MEMORY";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launcher {
    /// Its `job::process_id`.
    pub id: String,
    /// The name of its `IpcOneShotServer<Greeting>`.
    pub(crate) server: Option<String>,
    spool: Option<OsString>,
}

impl Launcher {
    /// The variables that make the calling process the launcher of a child. `spool` must be absolute.
    pub fn environment(server: Option<&str>, spool: PathBuf) -> [(&'static str, OsString); 4] {
        [
            (LAUNCHER_VARIABLE, job::process_id(std::process::id()).into()),
            (SERVER_VARIABLE, server.unwrap_or_default().into()),
            (SPOOL_VARIABLE, spool.into()),
            (MEMORY_VARIABLE, host::shared_memory_id().unwrap_or_default().into()),
        ]
    }

    pub fn from_environment() -> Option<Launcher> {
        let mut launcher = Launcher {
            id: job::variable(LAUNCHER_VARIABLE)?,
            server: job::variable(SERVER_VARIABLE),
            spool: env::var_os(SPOOL_VARIABLE).filter(|folder| !folder.is_empty()),
        };
        // A batch job or a container can have a /dev/shm of its own, which the launcher cannot see. An id that does
        // not begin with this host's name makes it count as a launcher on another host.
        if launcher.local_id().is_some() && job::variable(MEMORY_VARIABLE) != host::shared_memory_id() {
            launcher.id.insert_str(0, "outside ");
        }
        Some(launcher)
    }

    /// Where an agent copies its segment at exit if the launcher is dead or on another host.
    pub fn spool(&self) -> Option<&Path> {
        self.spool.as_deref().map(Path::new)
    }

    /// Its id without the host's name, if it was started on this host.
    pub fn local_id(&self) -> Option<&str> {
        let local_id = self.id.strip_prefix(&host::name())?.strip_prefix('-')?;
        pid_in(local_id).is_some().then_some(local_id)
    }

    /// Its process id, if it was started on this host.
    pub fn local_pid(&self) -> Option<u32> {
        pid_in(self.local_id()?)
    }

    /// Whether it is alive on this host, and so will collect the segment itself.
    pub fn is_here(&self) -> bool {
        self.local_id().is_some_and(is_alive)
    }
}

/// Whether the launcher with this `Launcher::local_id` still runs.
pub(crate) fn is_alive(local_id: &str) -> bool {
    pid_in(local_id).is_some_and(|pid| host::unique_pid(pid) == local_id && host::is_alive(pid))
}

/// None unless the id has the form `PID-START`. What is left of the id from `node-7` on the host `node` has not.
fn pid_in(local_id: &str) -> Option<u32> {
    let (pid, start) = local_id.split_once('-')?;
    start.parse::<u64>().ok()?;
    pid.parse().ok()
}
