//! Both `omptop run` and the agent notice a libgomp that is linked statically, and the user reads of it once.

use std::os::unix::fs::symlink;
use std::process::Command;

use crate::support::{Compiler, Lab, Program, output_of, text};

const WARNING: &str = "has libgomp linked statically";

fn build(lab: &Lab, source: &str, compiler: Compiler) -> Program {
    let archive = output_of(lab.command("gcc").arg("-print-file-name=libgomp.a"));
    lab.build_with(source, compiler, &[archive.trim(), "-Wl,--as-needed"])
}

#[track_caller]
fn assert_said_once(command: &mut Command) {
    let run = command.output().unwrap();
    let said = text(&run.stderr);
    assert!(run.status.success() && !said.contains("nothing was recorded"), "{said}");
    assert_eq!(said.matches(WARNING).count(), 1, "{said}");
}

#[test]
fn a_static_libgomp_is_named_once_whoever_finds_it() {
    let lab = Lab::new();
    build(&lab, "pause.c", Compiler::Gnu);
    symlink("pause", lab.path("link")).unwrap();
    output_of(lab.command("strip").args(["pause", "-o", "stripped"]));
    for command in [&["./pause"][..], &["./link"], &["./stripped"], &["sh", "-c", "./pause 1"]] {
        assert_said_once(lab.omptop(&["run", "--"]).args(command));
    }
}

#[test]
fn the_ranks_of_a_job_name_a_static_libgomp_once_and_their_profile_keeps_the_warning() {
    let lab = Lab::new();
    let program = build(&lab, "ranks.c", Compiler::Mpich);
    let mpirun = ["mpirun.mpich", "-n", "2"];
    assert_said_once(lab.omptop(&["run", "-o", "outside", "--"]).args(mpirun).arg("./ranks"));
    let inside = [env!("CARGO_BIN_EXE_omptop"), "run", "-o", "inside", "--", "./ranks"];
    assert_said_once(lab.command(mpirun[0]).args(&mpirun[1..]).args(inside));
    for profile in ["outside", "inside"] {
        assert!(lab.report(profile, &program).warnings().contains(WARNING));
    }
}
