//! Which processes are ranks, how they are numbered, and which are missing.

use super::{each, lab_with_step, profile_of_script};
use crate::support::{Compiler, Lab, OMPTOP, output_of, text};

const LIBRARIES: [(Compiler, &str); 2] = [(Compiler::Mpi, "mpirun"), (Compiler::Mpich, "mpirun.mpich")];

#[test]
fn spawned_ranks_are_numbered_after_the_first_world_s() {
    let lab = Lab::new();
    let program = lab.build("processes/spawn.c", Compiler::Mpi);
    let script = "OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo mpirun -n 2 ./spawn";
    let report = profile_of_script(&lab, &program, script);
    assert_eq!([each(&report, "rank"), each(&report, "world_size")], ["[0,1,2,3,4]", "[2,2,2,2,1]"]);
    assert!(!report.warnings().contains("missing"), "{}", report.warnings());
}

#[test]
fn a_rank_s_workers_are_no_ranks() {
    for (compiler, mpirun) in LIBRARIES {
        let lab = Lab::new();
        let program = lab.build("processes/pool.c", compiler);
        output_of(lab.command(mpirun).args(["-n", "2", OMPTOP, "run", "-o", "inside", "./pool"]));
        for report in [
            profile_of_script(&lab, &program, &format!("{mpirun} -n 2 ./pool")),
            lab.report("inside", &program),
        ] {
            let ranks = Vec::from_iter(report.processes().iter().map(|process| process["rank"].as_u64()));
            assert!(
                ranks[..3] == [Some(0), Some(1), None] && ranks[2..].iter().all(Option::is_none),
                "{ranks:?}"
            );
            assert_eq!(report.all("parallel").iter().map(|row| row.visits()).sum::<u64>(), 4);
        }
    }
}

#[test]
fn the_workers_of_a_python_pool_are_no_ranks() {
    let lab = Lab::new();
    let step = lab.build_with("processes/step.c", Compiler::Gnu, &["-shared", "-fPIC"]);
    for method in ["fork", "spawn", "forkserver"] {
        let report = lab.profile_with(&step, &[], |run| {
            run.args(["mpirun", "-n", "1", "python3"]).arg(step.source.with_file_name("pool.py")).arg(method)
        });
        assert!(report.processes().iter().all(|process| process["rank"].is_null()), "{method}");
        assert_eq!(report.all("parallel").iter().map(|row| row.visits()).sum::<u64>(), 8, "{method}");
    }
}

#[test]
fn the_ranks_of_one_launch_take_the_places_of_the_last_s() {
    let (lab, step) = lab_with_step();
    let report =
        profile_of_script(&lab, &step, "./step 1; mpirun -n 2 ./step 1; mpirun -n 3 ./step 1; ./step 1");
    assert_eq!([each(&report, "rank"), each(&report, "steps")], ["[0,1,2]", "[4,2,1]"]);
    assert_eq!(report.warnings(), "[]");
}

#[test]
fn a_serial_step_goes_with_rank_0_whichever_rank_starts_first() {
    let (lab, step) = lab_with_step();
    let script = "./step 1; mpirun -n 1 sh -c 'sleep 0.2; exec ./step 1' : -n 1 ./step 1";
    assert_eq!(each(&profile_of_script(&lab, &step, script), "steps"), "[2,1]");
}

#[test]
fn missing_ranks_are_named_even_if_they_are_the_highest() {
    let (lab, step) = lab_with_step();
    let lost = "mpirun -n 1 true : -n 1 ./step 1 : -n 2 env -u LD_PRELOAD ./step 1";
    let warnings = profile_of_script(&lab, &step, lost).warnings();
    assert!(warnings.contains("ranks 0,2-3 of 4 are missing."), "{warnings}");
    let lost_once = "mpirun -n 1 ./step 1 : -n 1 true; mpirun -n 2 ./step 1";
    let warnings = profile_of_script(&lab, &step, lost_once).warnings();
    assert!(warnings.contains("rank 1 of 2 is missing from some of 2 launches"), "{warnings}");
}

#[test]
fn each_process_that_could_not_record_is_named_with_its_reason() {
    let (lab, step) = lab_with_step();
    let script = "./step 1; mpirun -n 1 ./step 1 : -n 2 sh -c 'ulimit -f 0; exec ./step 1'";
    let warnings = profile_of_script(&lab, &step, script).warnings();
    for part in ["could not record (rank 1 of 3, rank 2 of 3): ", "ulimit -f", "ranks 1-2 of 3 are missing"] {
        assert!(warnings.contains(part), "{warnings}");
    }
    let said =
        text(&lab.omptop(&["run", "sh", "-c", "ulimit -f 0; ./step 1; ./step 1"]).output().unwrap().stderr);
    assert!(said.contains("2 processes on") && !said.contains("no OpenMP construct"), "{said}");
    let script = format!("./step 1; (ulimit -f 0; ./step 1); {OMPTOP} report $PPID");
    assert!(profile_of_script(&lab, &step, &script).stdout.contains("could not record (pid "));
    assert!(!lab.files().iter().any(|name| name.ends_with(".parts")));
}

#[test]
fn ranks_keep_their_numbers_under_a_launcher_that_names_no_world() {
    let (lab, step) = lab_with_step();
    let script = "for rank in 0 1 2; do PMI_SIZE=3 PMI_RANK=$rank sh -c './step 200; true' & done; wait";
    let report = profile_of_script(&lab, &step, script);
    assert_eq!([each(&report, "rank"), report.warnings()], ["[0,1,2]", "[]"]);
}
