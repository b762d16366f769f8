//! A program cannot tell that the agent is there.

mod loader;
mod memory;
mod signals;

use crate::support::{Lab, Program, Report, output_of};

/// Runs one case of a program that is made with `check.h`: first alone, to show that the case is fair.
#[track_caller]
fn unharmed(lab: &Lab, program: &Program, options: &[&str], arguments: &[&str]) -> Report {
    println!("{arguments:?}");
    assert_eq!(output_of(lab.command(program).args(arguments)), "ok\n");
    let report =
        lab.profile_with(program, options, |run| run.args(["timeout", "60"]).arg(program).args(arguments));
    assert_eq!(report.stdout, "ok\n");
    report
}
