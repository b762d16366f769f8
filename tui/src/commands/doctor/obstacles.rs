//! What a program's files show will not be recorded. `run` says it too, before it starts the program.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use omptop_shared::loader;
use rustix::fs::{StatVfsMountFlags, getxattr, statvfs};
use rustix::process::{getgid, getuid};

use super::libraries::Libraries;
use crate::commands::{find_program, is_executable};
use crate::symbols::{Inspection, inspect, linked_in};

pub struct Obstacle {
    pub found: String,
    pub cure: &'static str,
    /// With the agent in `LD_PRELOAD`, the program's loader would complain or give up.
    pub rejects_agent: bool,
}

impl Obstacle {
    fn new(file: &Path, found: &str, cure: &'static str) -> Obstacle {
        Obstacle { found: format!("{} {found}", file.display()), cure, rejects_agent: false }
    }

    fn rejection(file: &Path, found: &str, cure: &'static str) -> Obstacle {
        Obstacle { rejects_agent: true, ..Obstacle::new(file, found, cure) }
    }
}

pub struct Program {
    pub path: PathBuf,
    /// The loader and its options, if the command names them before the program.
    pub through: Vec<OsString>,
}

impl Program {
    /// The program that a command starts.
    pub fn of(command: &[OsString]) -> Option<Program> {
        let first = find_program(command.first()?.as_ref())?;
        Some(match loader::program_among(&first, &command[1..]) {
            Some(index) => {
                Program { path: (&command[index + 1]).into(), through: command[..=index].to_vec() }
            }
            None if loader::is_loader(&first) => return None,
            None => Program { path: first, through: Vec::new() },
        })
    }

    /// Those that its arguments name by a path, which a launcher such as `mpirun` will start.
    pub fn among_arguments(command: &[OsString]) -> Vec<Program> {
        let mut programs = Vec::<Program>::new();
        let mut index = Program::of(command).map_or(0, |first| first.through.len()) + 1;
        while let Some(word) = command.get(index) {
            let program = Program::of(&command[index..]).filter(|_| is_executable(word.as_ref()));
            index += 1 + program.as_ref().map_or(0, |program| program.through.len());
            programs.extend(program.filter(|new| programs.iter().all(|known| known.path != new.path)));
        }
        programs
    }

    /// Why the agent will record nothing at all of the process.
    pub fn keeps_agent_out(&self) -> Option<Obstacle> {
        let path = &self.path;
        let Ok(file) = inspect(path) else {
            let found = "is a 32-bit program, so the agent cannot be loaded into it";
            return is_32_bit(path).then(|| Obstacle::rejection(path, found, "build it for 64 bits"));
        };
        if file.is_static {
            let found = "is statically linked, so the agent cannot be loaded into it";
            Some(Obstacle::new(path, found, "link it without -static"))
        } else if file.is_foreign {
            let found = "is built for another kind of processor, so the agent cannot be loaded into it";
            Some(Obstacle::rejection(path, found, "use an omptop that is built for that processor"))
        } else if self.through.is_empty() && gains_privileges(path) {
            let found = "gains privileges (set-uid, set-gid or capabilities), and then ignores LD_PRELOAD";
            Some(Obstacle::new(path, found, "run a copy of it"))
        } else {
            self.unfit_c_library(&file)
        }
    }

    fn unfit_c_library(&self, file: &Inspection) -> Option<Obstacle> {
        const CURE: &str = "link it with a newer glibc";
        // The loader of omptop itself need not be asked, which spares each rank a search for all its libraries.
        if self.through.is_empty()
            && (file.loader.is_none() || file.loader == inspect("/proc/self/exe".as_ref()).ok()?.loader)
        {
            return None;
        }
        let Libraries { found, complaint, .. } = Libraries::of(self, file);
        let is_supported = |library: &PathBuf| inspect(library).is_ok_and(|file| file.is_supported_libc);
        if !found.is_empty() && !found.iter().any(is_supported) {
            return Some(Obstacle::new(
                &self.path,
                "cannot be recorded: its C library is not glibc 2.17 or later",
                CURE,
            ));
        }
        let found = format!("has a C library that cannot load the agent ({})", complaint?);
        Some(Obstacle::rejection(&self.path, &found, CURE))
    }

    pub fn obstacles(&self) -> Vec<Obstacle> {
        if let Some(obstacle) = self.keeps_agent_out() {
            return vec![obstacle];
        }
        let Ok(file) = inspect(&self.path) else { return Vec::new() };
        let libraries = Libraries::of(self, &file).found;
        [&self.path].into_iter().chain(&libraries).flat_map(|path| built_in(path)).collect()
    }
}

/// Calls within one file do not go through the dynamic loader, so they cannot be wrapped.
fn built_in(path: &Path) -> Vec<Obstacle> {
    let holds = linked_in(path).unwrap_or_default();
    let libgomp = "has libgomp linked statically, so its OpenMP constructs are not recorded and their time counts as serial";
    let mpi = "has MPI linked statically, so its MPI calls are not recorded and their time counts as work";
    let obstacles = [
        holds.libgomp.then(|| Obstacle::new(path, libgomp, "link it with libgomp.so, not libgomp.a")),
        holds.mpi.then(|| Obstacle::new(path, mpi, "link it with the shared MPI library")),
    ];
    obstacles.into_iter().flatten().collect()
}

fn is_32_bit(path: &Path) -> bool {
    let kind = |file| object::FileKind::parse(&object::ReadCache::new(file)).ok();
    path.is_file() && fs::File::open(path).ok().and_then(kind) == Some(object::FileKind::Elf32)
}

fn gains_privileges(path: &Path) -> bool {
    let Ok(file) = fs::metadata(path) else { return false };
    let changes = |bit, owner, own| file.mode() & bit != 0 && owner != own;
    let has_capabilities = !getuid().is_root() && getxattr(path, "security.capability", &mut [0; 64]).is_ok();
    let asks = changes(libc::S_ISUID, file.uid(), getuid().as_raw())
        || changes(libc::S_ISGID, file.gid(), getgid().as_raw())
        || has_capabilities;
    asks && statvfs(path).is_ok_and(|mount| !mount.f_flag.contains(StatVfsMountFlags::NOSUID))
}
