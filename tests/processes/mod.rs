//! Which processes a job has, how they ended, and that none of them is lost.

mod endings;
mod inheriting;
mod keeping;
mod outputs;
mod ranks;
mod steps;
mod sweeping;

use crate::support::{Compiler, Lab, Program, Report, output_of};

/// A lab with `./step`.
fn lab_with_step() -> (Lab, Program) {
    let lab = Lab::new();
    let step = lab.build("processes/step.c", Compiler::Gnu);
    (lab, step)
}

#[track_caller]
fn profile_of_script(lab: &Lab, program: &Program, script: &str) -> Report {
    lab.profile_with(program, &[], |run| run.args(["sh", "-c", script]))
}

/// What a script prints that has an empty `/dev/shm` of this size, and omptop as `$0`.
#[track_caller]
fn with_shared_memory(lab: &Lab, size: &str, script: &str) -> String {
    output_of(&mut lab.with_own_mounts(&format!("mount -t tmpfs -o size={size} tmpfs /dev/shm\n{script}")))
}

/// One key of all processes, as JSON.
fn each(report: &Report, key: &str) -> String {
    serde_json::Value::from_iter(report.processes().iter().map(|process| process[key].clone())).to_string()
}
