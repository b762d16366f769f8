//! The agent asks a library about handles only if it knows that library's ABI for certain.

use super::{OPEN_MPI, by_rank};
use crate::support::Lab;

#[test]
fn open_mpi_6_is_known_and_a_later_abi_is_only_timed() {
    for (abi, bytes) in [("-DABI=-1", Some(64)), ("-DABI=7", None)] {
        let lab = Lab::new();
        let library = lab.build_with(
            "mpi/layered.c",
            OPEN_MPI.compiler,
            &[abi, "-shared", "-fPIC", "-Wl,--no-as-needed"],
        );
        let program = lab.build_with("ranks.c", OPEN_MPI.compiler, &[library.path.to_str().unwrap()]);
        let report = OPEN_MPI.profile(&lab, &program, 2);
        assert_eq!(by_rank(&report, report.one("mpi", "reduce")), [(2, bytes); 2], "{abi}");
    }
}
