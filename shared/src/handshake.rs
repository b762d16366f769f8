//! What `omptop run` and the agents that it starts tell each other.
//!
//! The launcher speaks through the environment. The first agent answers through its socket, which takes one
//! client and reaches no other host. So each that cannot record also leaves its greeting in the spool folder.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use ipc_channel::ipc::IpcSender;
use serde::{Deserialize, Serialize};

use crate::job;
use crate::snapshot::Identity;

const LAUNCHER_VARIABLE: &str = "OMPTOP_LAUNCHER";
const SERVER_VARIABLE: &str = "OMPTOP_HANDSHAKE";
const SPOOL_VARIABLE: &str = "OMPTOP_SPOOL";
const MEMORY_VARIABLE: &str = "OMPTOP_SHARED_MEMORY";
const NOTE_EXTENSION: &str = "unrecorded";

/// Sent by each process at its first event.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Greeting {
    pub rank: Option<u32>,
    /// How many ranks were started together with the process.
    pub world_size: Option<u32>,
    pub host: String,
    pub pid: u32,
    /// Why the process cannot record. The agent has also printed it on the program's standard error.
    pub failure: Option<String>,
}

impl Greeting {
    pub fn new(identity: &Identity, failure: Option<String>) -> Greeting {
        let world_size = identity.world.as_ref().and_then(|world| world.size);
        Greeting { rank: identity.rank, world_size, host: identity.host.clone(), pid: identity.pid, failure }
    }

    /// The greetings of the processes that could not record.
    pub fn left_in(folder: &Path) -> Vec<Greeting> {
        let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let notes = paths.filter(|path| path.extension() == Some(NOTE_EXTENSION.as_ref()));
        notes.filter_map(|note| Greeting::parse(fs::read_link(note).ok()?.to_str()?)).collect()
    }

    /// The first client takes the socket's name away. Later ones would queue, and wait for ever on a launcher
    /// that is stopped.
    pub fn send_if_first(self, server: &str) {
        let taken = Path::new(server).with_file_name("taken");
        if fs::rename(server, &taken).is_ok()
            && let Ok(sender) = IpcSender::connect(taken.to_string_lossy().into_owned())
        {
            let _ = sender.send(self);
        }
    }

    /// The note is a symbolic link's text. That takes no descriptor, no file size and mostly no disk block,
    /// and the lack of one of those may be why the process cannot record.
    fn leave_in(&self, folder: &Path) -> io::Result<()> {
        let Greeting { rank, world_size, host, pid, failure: Some(failure) } = self else { return Ok(()) };
        let [rank, size] = [rank, world_size].map(|number| number.map_or("-".into(), |n| n.to_string()));
        let name = format!("{pid}-{:x}.{NOTE_EXTENSION}", crate::clock::cycles());
        fs::create_dir_all(folder)?;
        std::os::unix::fs::symlink(format!("{rank}\t{size}\t{host}\t{pid}\t{failure}"), folder.join(name))
    }

    fn parse(note: &str) -> Option<Greeting> {
        let [rank, size, host, pid, failure] = Vec::from_iter(note.splitn(5, '\t')).try_into().ok()?;
        Some(Greeting {
            rank: rank.parse().ok(),
            world_size: size.parse().ok(),
            host: host.into(),
            pid: pid.parse().ok()?,
            failure: Some(failure.into()),
        })
    }
}

/// The `omptop run` that started a process.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launcher {
    /// Its `job::process_id`.
    pub id: String,
    /// The name of its `IpcOneShotServer<Greeting>`.
    server: Option<String>,
    spool: Option<OsString>,
}

impl Launcher {
    /// The variables that make the calling process the launcher of a child. `spool` must be absolute.
    pub fn environment(server: Option<&str>, spool: PathBuf) -> [(&'static str, OsString); 4] {
        [
            (LAUNCHER_VARIABLE, job::process_id(std::process::id()).into()),
            (SERVER_VARIABLE, server.unwrap_or_default().into()),
            (SPOOL_VARIABLE, spool.into()),
            (MEMORY_VARIABLE, shared_memory_id().unwrap_or_default().into()),
        ]
    }

    pub fn from_environment() -> Option<Launcher> {
        let mut launcher = Launcher {
            id: job::variable(LAUNCHER_VARIABLE)?,
            server: job::variable(SERVER_VARIABLE),
            spool: env::var_os(SPOOL_VARIABLE).filter(|folder| !folder.is_empty()),
        };
        // A batch job or a container can have a /dev/shm of its own. Then the launcher is as good as on another host.
        if launcher.local_id().is_some() && job::variable(MEMORY_VARIABLE) != shared_memory_id() {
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
        let local = self.id.strip_prefix(&job::host())?.strip_prefix('-')?;
        let (pid, start) = local.split_once('-')?;
        (pid.parse::<u32>().is_ok() && start.parse::<u64>().is_ok()).then_some(local)
    }

    /// Whether it is alive on this host, and so will collect the segment itself.
    pub fn is_here(&self) -> bool {
        self.local_id().is_some_and(is_alive)
    }

    /// The connection closes at once, before the program can close its descriptor. Failure is normal.
    pub fn greet(&self, greeting: Greeting) {
        if let Some(folder) = self.spool() {
            let _ = greeting.leave_in(folder);
        }
        if let Some(server) = self.server.as_ref().filter(|_| self.is_here()) {
            greeting.send_if_first(server);
        }
    }
}

/// Tells the folders of segments on one host apart.
fn shared_memory_id() -> Option<String> {
    fs::metadata(crate::discovery::FOLDER).ok().map(|folder| format!("{}-{}", folder.dev(), folder.ino()))
}

/// Whether the process with this `Launcher::local_id` still runs.
pub(crate) fn is_alive(local_id: &str) -> bool {
    let pid = local_id.split('-').next().and_then(|pid| pid.parse().ok());
    pid.is_some_and(|pid| {
        job::process_id(pid).ends_with(&format!("-{local_id}"))
            && job::stat_field(pid, 0).is_some_and(|state| state != "Z")
    })
}
