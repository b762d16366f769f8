//! Who the calling process is.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use crate::handshake::Launcher;
use crate::job::{self, JOB_VARIABLE, variable};
use crate::snapshot::{Identity, World};
use crate::{batch, loader};

const MAX_COMMAND_WORDS: usize = 32;
const MAX_WORD_CHARACTERS: usize = 256;

/// What the environment says about a process. It is read at load, before the program can change it.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    job: Option<String>,
    batch_job: Option<String>,
    pub world: Option<World>,
    pub launcher: Option<Launcher>,
}

impl Origin {
    pub fn from_environment() -> Origin {
        let launch = job::launch_id();
        let world = launch.as_deref().zip(job::rank()).map(|(launch, rank)| World {
            name: world_name(launch),
            size: job::ranks(),
            rank,
            is_from_mpi: false,
        });
        Origin {
            job: variable(JOB_VARIABLE).or(launch),
            batch_job: batch::names(),
            world,
            launcher: Launcher::from_environment(),
        }
    }

    /// A child of `fork` belongs to its parent's job, but the rank stays the parent's.
    pub fn of_forked_child(&self) -> Origin {
        Origin { world: None, ..self.clone() }
    }

    /// The calling process.
    pub fn identity(&self, started_unix_ns: u64) -> Identity {
        let pid = std::process::id();
        let command = read_own("cmdline");
        let command = String::from_utf8_lossy(&command);
        let (executable, arguments) =
            (executable().unwrap_or_default(), Vec::from_iter(command.split_terminator('\0').skip(1)));
        let executable =
            loader::program_among(&executable, &arguments).map_or(executable, |at| arguments[at].into());
        let is_pool_worker = command.split('\0').any(|word| word == "--multiprocessing-fork");
        let world = self.world.clone().filter(|_| !is_pool_worker);
        let words = command.split_terminator('\0').take(MAX_COMMAND_WORDS);
        Identity {
            pid,
            host: job::host(),
            program: executable.file_name().unwrap_or_default().to_string_lossy().into(),
            command: words.map(|word| word.chars().take(MAX_WORD_CHARACTERS).collect()).collect(),
            job: self.job.clone().unwrap_or_else(|| job::process_id(pid)),
            batch_job: self.batch_job.clone(),
            rank: world.as_ref().map(|world| world.rank),
            started_unix_ns,
            world,
            launcher: self.launcher.clone(),
        }
    }
}

/// Once a process's first thread has ended, only the folders of its other threads tell of it.
const OWN_FOLDERS: [&str; 2] = ["/proc/self", "/proc/thread-self"];

/// One of the calling process's files in `/proc`.
pub fn read_own(name: &str) -> Vec<u8> {
    let mut contents = OWN_FOLDERS.iter().filter_map(|folder| fs::read(Path::new(folder).join(name)).ok());
    contents.find(|bytes| !bytes.is_empty()).unwrap_or_default()
}

pub fn executable() -> Option<PathBuf> {
    OWN_FOLDERS.iter().find_map(|folder| fs::read_link(Path::new(folder).join("exe")).ok())
}

pub fn unix_ns(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64
}

/// `MPI_Comm_spawn` adds a world to a launch. PMIx gives it a namespace, and MPICH and Intel MPI a process group.
fn world_name(launch: &str) -> String {
    let group = variable("PMI_SPAWNED").and_then(|_| hydra_process_group());
    let group = variable("HYDRA_BSTRAP_PGID").or(group);
    format!("{launch}/{}", group.or_else(|| variable("PMIX_NAMESPACE")).unwrap_or_default())
}

/// A process, its parent and so on.
pub fn ancestors(pid: u32) -> impl Iterator<Item = u32> {
    std::iter::successors(Some(pid), |&pid| {
        job::stat_field(pid, 1)?.parse().ok().filter(|&parent| parent > 1)
    })
}

fn hydra_process_group() -> Option<String> {
    ancestors(std::os::unix::process::parent_id()).take(8).find_map(|pid| {
        let command = fs::read_to_string(format!("/proc/{pid}/cmdline")).ok()?;
        command.split('\0').skip_while(|&word| word != "--pgid").nth(1).map(str::to_owned)
    })
}
