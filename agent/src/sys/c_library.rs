//! Whether the agent can work with the program's C library.
//!
//! The build makes every import weak, so that any loader accepts the agent. With another C library some are null.

/// Rust takes a function's address never to be null, so the loader writes these into a table.
#[repr(C)]
struct Addresses {
    only_in_glibc: usize,
    since_glibc_2_16: usize,
    /// It was in librt before, so it tells only together with the one above.
    since_glibc_2_17: usize,
    of_openmp: usize,
    of_mpi: usize,
}

std::arch::global_asm!(
    ".weak omp_get_max_threads, MPI_Initialized",
    ".pushsection .data.rel.ro, \"aw\"",
    ".balign 8",
    ".globl omptop_addresses",
    ".hidden omptop_addresses",
    "omptop_addresses: .quad gnu_get_libc_version, getauxval, clock_gettime, omp_get_max_threads, MPI_Initialized",
    ".popsection",
);

unsafe extern "C" {
    safe static omptop_addresses: Addresses;
}

pub fn is_supported() -> bool {
    let Addresses { only_in_glibc, since_glibc_2_16, since_glibc_2_17, .. } = omptop_addresses;
    ![only_in_glibc, since_glibc_2_16, since_glibc_2_17].contains(&0)
}

/// Tells a program that the user misses in the profile from the shells and tools around it.
pub fn has_openmp_or_mpi() -> bool {
    omptop_addresses.of_openmp != 0 || omptop_addresses.of_mpi != 0
}
