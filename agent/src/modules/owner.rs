//! Tells the program's own code from that of the runtimes, by the names of their files.

use std::path::Path;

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
        match stem(file).as_str() {
            "libomp" | "libomp5" | "libiomp5" | "libgomp" | "libomptarget" | "libnvomp" | "libcraymp" => {
                Owner::OpenMp
            }
            "libmpi" | "libmpich" | "libmpifort" | "libmpichfort" | "libmpicxx" | "libmpichcxx"
            | "libmpi_cxx" => Owner::Mpi,
            "libmpi_mpifh" | "libmpi_usempi" | "libmpi_usempif08" | "libmpi_usempi_ignore_tkr" => Owner::Mpi,
            "libopen" | "libopen_mpi" | "libmpi_abi" => Owner::Mpi,
            cray if ["libmpifort_", "libmpi_cray", "libmpi_gnu"]
                .iter()
                .any(|start| cray.starts_with(start)) =>
            {
                Owner::Mpi
            }
            "libc" | "libpthread" | "libdl" | "ld" => Owner::CLibrary,
            _ => Owner::Program,
        }
    }

    pub fn is_runtime(self) -> bool {
        matches!(self, Owner::OpenMp | Owner::Mpi | Owner::Agent)
    }
}

/// `libgomp` for `/…/libgomp-a34b3233.so.1.0.0`, as a wheel renames it.
pub fn stem(file: &Path) -> String {
    file_name(file).split(['.', '-']).next().unwrap_or_default().to_owned()
}

pub fn file_name(file: &Path) -> String {
    file.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
