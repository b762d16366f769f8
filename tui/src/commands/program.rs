//! Finds the programs that a command line would start.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use omptop_shared::loader;
use rustix::fs::{Access, access};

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

    /// The programs that a command's arguments name by a path, which a launcher such as `mpirun` will start.
    pub fn among_arguments(command: &[OsString]) -> Vec<Program> {
        let mut programs = Vec::<Program>::new();
        let mut index = Program::of(command).map_or(0, |first| first.through.len()) + 1;
        while let Some(word) = command.get(index) {
            if is_executable(word.as_ref())
                && let Some(program) = Program::of(&command[index..])
            {
                index += program.through.len();
                if programs.iter().all(|known| known.path != program.path) {
                    programs.push(program);
                }
            }
            index += 1;
        }
        programs
    }
}

/// The file that a shell would run.
pub fn find_program(name: &Path) -> Option<PathBuf> {
    if name.components().count() > 1 {
        return Some(name.to_owned());
    }
    let path = env::var_os("PATH")?;
    let mut candidates = env::split_paths(&path).map(|folder| folder.join(name));
    candidates.find(|path| is_executable(path))
}

pub fn is_executable(path: &Path) -> bool {
    path.is_file() && access(path, Access::EXEC_OK).is_ok()
}
