//! Tells the program's own code from that of the runtimes, by the names of their files.

use std::path::Path;

use omptop_shared::library::{self, Library};

/// Whose code an address is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Program,
    CLibrary,
    OpenMp,
    Mpi,
    Agent,
    /// The frames that call `main` or a thread's function.
    Startup,
}

impl Owner {
    pub fn of(file: &Path) -> Owner {
        match Library::of(file) {
            Some(Library::OpenMp(_) | Library::Offload) => Owner::OpenMp,
            Some(Library::Mpi | Library::MpiPart) => Owner::Mpi,
            Some(Library::C) => Owner::CLibrary,
            None => Owner::Program,
        }
    }

    pub fn is_runtime(self) -> bool {
        matches!(self, Owner::OpenMp | Owner::Mpi | Owner::Agent)
    }
}

pub fn stem(file: &Path) -> String {
    library::stem(file).to_owned()
}

pub fn file_name(file: &Path) -> String {
    file.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
