//! What `omptop run` and the agents that it starts tell each other.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use ipc_channel::ipc::IpcSender;
use serde::{Deserialize, Serialize};

use crate::job;

const LAUNCHER_VARIABLE: &str = "OMPTOP_LAUNCHER";
const SERVER_VARIABLE: &str = "OMPTOP_HANDSHAKE";
const SPOOL_VARIABLE: &str = "OMPTOP_SPOOL";

/// Sent by each process at its first event. A one-shot server hears only the first of them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Greeting {
    Recording {
        pid: u32,
    },
    /// The agent has also printed the reason on the program's standard error.
    NotRecording {
        pid: u32,
        reason: String,
    },
}

/// The `omptop run` that started a process.
#[derive(Clone, Debug)]
pub struct Launcher {
    /// Its `job::process_id`.
    id: String,
    /// The name of its `IpcOneShotServer<Greeting>`.
    server: Option<String>,
    /// Where an agent copies its segment at exit if the launcher is dead or on another host.
    pub spool: Option<PathBuf>,
}

impl Launcher {
    /// The variables that make the calling process the launcher of a child. `spool` must be absolute.
    pub fn environment(server: Option<&str>, spool: PathBuf) -> [(&'static str, OsString); 3] {
        [
            (LAUNCHER_VARIABLE, job::process_id(std::process::id()).into()),
            (SERVER_VARIABLE, server.unwrap_or_default().into()),
            (SPOOL_VARIABLE, spool.into()),
        ]
    }

    pub fn from_environment() -> Option<Launcher> {
        Some(Launcher {
            id: env::var(LAUNCHER_VARIABLE).ok()?,
            server: env::var(SERVER_VARIABLE).ok().filter(|name| !name.is_empty()),
            spool: env::var_os(SPOOL_VARIABLE).map(PathBuf::from),
        })
    }

    /// Whether it is alive on this host, and so will collect the segment itself.
    pub fn is_here(&self) -> bool {
        let pid = self.id.rsplit('-').nth(1).and_then(|pid| pid.parse().ok());
        pid.is_some_and(|pid| {
            job::process_id(pid) == self.id && job::stat_field(pid, 0).is_some_and(|state| state != "Z")
        })
    }

    /// The connection closes at once, before the program can close its descriptor. Failure is normal.
    pub fn greet(&self, greeting: Greeting) {
        if let Some(server) = self.server.clone().filter(|_| self.is_here())
            && let Ok(sender) = IpcSender::connect(server)
        {
            let _ = sender.send(greeting);
        }
    }
}
