//! Print, reset, pause and resume.

use super::{regions, total_s};
use crate::support::{Compiler, Lab, near, on_both_runtimes, output_of, retry};

fn check(lab: &Lab, compiler: Compiler, flags: &[&str]) {
    let report = lab.profile(&lab.build_with("annotations/commands.c", compiler, flags));
    assert_eq!(regions(&report), ["all/step 2"]);
    near("step", total_s(&report, "step"), 0.2);
    near("elapsed", report.processes()[0]["elapsed_s"].as_f64().unwrap(), 0.1);

    let lines = Vec::from_iter(report.stdout.lines());
    assert_eq!((lines[0], lines[lines.len() - 1]), ("before", "after"), "{}", report.stdout);
    let step = Vec::from_iter(lines.iter().find(|line| line.starts_with("step")).unwrap().split_whitespace());
    near("printed mean", step[2].parse().unwrap(), 0.1);
}

#[test]
fn the_commands_act_on_all_threads() {
    on_both_runtimes(|lab, compiler| check(lab, compiler, &[]));
}

/// The program's first call comes before the runtime has started.
#[test]
fn omp_control_tool_gives_the_same_commands() {
    retry(|| check(&Lab::new(), Compiler::Clang, &["-DCONTROL_TOOL"]));
}

#[test]
fn the_commands_do_nothing_while_the_agent_is_off() {
    let lab = Lab::new();
    let program = lab.build("annotations/commands.c", Compiler::Gnu);
    assert_eq!(output_of(lab.preloaded(&program).env("OMPTOP_MODE", "off")), "before\nafter\n");
}
