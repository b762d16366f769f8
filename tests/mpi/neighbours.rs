//! Other code that has or looks for MPI's names: profilers, serial stubs and weak references.

use std::fs;

use super::{MPICH, by_rank, on_both_libraries};
use crate::support::{Lab, Report, output_of};

const SHARED: [&str; 2] = ["-shared", "-fPIC"];

#[test]
fn another_profiler_and_the_agent_both_see_the_program() {
    let check = |report: Report| {
        assert_eq!(report.stdout, "4 calls from the program\n");
        let row = report.one("mpi", "reduce");
        assert_eq!((by_rank(&report, row), row.path("function")), (vec![(2, Some(64)); 2], vec!["main"]));
        assert_eq!(report.named("mpi", "MPI_Finalize").visits(), 2);
        assert_eq!(report.all("mpi").len(), 4, "{}", report.outline());
    };
    on_both_libraries(|lab, mpi| {
        let profiler = lab.build_with("mpi/profiler.c", mpi.compiler, &SHARED);
        let (other, agent) = (profiler.path.display().to_string(), lab.agent());
        let program = lab.build("ranks.c", mpi.compiler);
        for order in [format!("LD_PRELOAD={other}:{agent}"), format!("LD_PRELOAD={agent}:{other}")] {
            check(lab.profile_with(&program, &[], |run| {
                run.args([mpi.launcher, "-n", "2", "env", &order]).arg(&program)
            }));
        }
        let linked = lab.build_with("ranks.c", mpi.compiler, &[profiler.source.to_str().unwrap()]);
        check(mpi.profile(lab, &linked, 2));
    });
}

#[test]
fn a_serial_stub_library_runs_and_has_no_mpi_rows() {
    let lab = Lab::new();
    let stubs = lab.build_with("mpi/serial.c", crate::support::Compiler::Gnu, &SHARED);
    let program =
        lab.build_with("ranks.c", MPICH.compiler, &["-Wl,--as-needed", stubs.path.to_str().unwrap()]);
    let report = lab.profile(&program);
    assert_eq!((report.stdout.as_str(), report.all("mpi").len()), ("4\n4\n", 0));
    assert_eq!(report.one("parallel", "region").visits(), 4);
}

#[test]
fn a_function_that_the_library_lacks_stays_absent() {
    on_both_libraries(|lab, mpi| {
        let plugin = lab.path("plugin.so");
        fs::rename(lab.build_with("mpi/probe.c", mpi.compiler, &SHARED).path, &plugin).unwrap();
        let program = lab.build("mpi/probe.c", mpi.compiler);
        let launch = [mpi.launcher, "-n", "1", program.path.to_str().unwrap(), plugin.to_str().unwrap()];
        let alone = output_of(lab.command(launch[0]).args(&launch[1..]));
        assert_eq!(lab.profile_with(&program, &[], |run| run.args(launch)).stdout, alone);
    });
}
