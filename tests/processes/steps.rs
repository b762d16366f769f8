//! A process that starts after another has ended takes its place.

use std::path::Path;

use super::{each, lab_with_step, profile_of_script};
use crate::support::{OMPTOP, Report, near, retry, text, timely, within};

fn time_s(report: &Report) -> f64 {
    report.nodes[0].json["time_s"].as_f64().unwrap()
}

#[test]
fn steps_add_up_and_do_not_crowd_each_other() {
    let (lab, step) = lab_with_step();
    retry(|| {
        let report = profile_of_script(&lab, &step, "./step 200; ./step 200; ./step 200");
        assert_eq!((each(&report, "steps"), report.one("parallel", "region").visits()), ("[3]".into(), 6));
        assert!(report.stderr.contains("3 steps  2 threads"), "{}", report.stderr);
        assert!(!report.json["findings"].to_string().contains("oversubscription"));
        near("time", time_s(&report), 0.6);
        near("elapsed", report.processes()[0]["elapsed_s"].as_f64().unwrap(), 0.6);
    });
}

#[test]
fn only_what_runs_at_once_is_compared() {
    let (lab, step) = lab_with_step();
    retry(|| {
        let report = profile_of_script(&lab, &step, "for _ in 1 2; do ./step 300 & ./step 300; wait; done");
        timely(each(&report, "steps") == "[2,2]", each(&report, "steps"));
        assert!(report.stderr.contains("4 steps, 2 at once"), "{}", report.stderr);
        near("time", time_s(&report), 0.6);
    });
}

#[test]
fn a_script_is_running_between_its_steps() {
    let (lab, step) = lab_with_step();
    let said = profile_of_script(&lab, &step, &format!("./step 1; ./step 1; {OMPTOP} report $PPID")).stdout;
    assert!(said.contains("2 steps  2 threads  libgomp  running for"), "{said}");
}

#[test]
fn a_step_is_not_charged_for_the_threads_of_another() {
    let (lab, step) = lab_with_step();
    retry(|| {
        let report = profile_of_script(&lab, &step, "for n in 1 4; do OMP_NUM_THREADS=$n ./step 300; done");
        within("efficiency", report.json["efficiency"]["parallel"].as_f64().unwrap(), 1.0, 0.05);
    });
}

#[test]
fn a_killed_step_is_counted_and_the_next_takes_its_place() {
    let (lab, step) = lab_with_step();
    let report = profile_of_script(&lab, &step, "./step 400 kill; ./step 10");
    assert_eq!([each(&report, "steps"), each(&report, "killed_steps")], ["[2]", "[1]"]);
    assert!(
        report.stderr.contains("exited after") && report.stderr.contains("1 killed"),
        "{}",
        report.stderr
    );
}

#[test]
fn a_command_that_succeeds_was_not_killed_with_its_workers() {
    let (lab, step) = lab_with_step();
    let report = profile_of_script(&lab, &step, "./step 1 kill & ./step 1 kill; wait");
    for said in [&report.stderr, &lab.ask(&["report", &report.target])] {
        assert!(said.contains("exited after") && said.contains("2 killed"), "{said}");
    }
    let failed = lab.omptop(&["run", "sh", "-c", "./step 1 kill; exit $?"]).output().unwrap();
    assert!(text(&failed.stderr).contains("killed after"), "{failed:?}");
}

#[test]
fn the_heading_has_the_top_row_s_time_where_places_differ() {
    let (lab, step) = lab_with_step();
    let report = profile_of_script(&lab, &step, "./step 300; mpirun -n 2 ./step 100");
    let said = lab.ask(&["report", &report.target]);
    let top_row = said.lines().skip_while(|line| !line.contains("Visits")).nth(1).unwrap();
    assert!(said.contains(&format!("(mean {})", top_row.split_whitespace().next().unwrap())), "{said}");
}

#[test]
fn worlds_of_one_rank_that_run_side_by_side_are_counted_as_steps() {
    let (lab, step) = lab_with_step();
    let one = "PMI_RANK=0 PMI_SIZE=1 PMIX_NAMESPACE";
    let script = format!("for n in 1 2; do {one}=a$n ./step 300 & {one}=b$n ./step 300; wait; done");
    retry(|| {
        let report = profile_of_script(&lab, &step, &script);
        timely(each(&report, "steps") == "[2,2]", each(&report, "steps"));
        assert_eq!(each(&report, "rank"), "[0,1]");
        assert!(report.stderr.contains("4 steps, 2 at once"), "{}", report.stderr);
    });
}

#[test]
fn a_cleared_environment_loses_nothing() {
    let (lab, step) = lab_with_step();
    let report = profile_of_script(&lab, &step, "./step 1 clearenv; ./step 1");
    assert_eq!(each(&report, "steps"), "[2]");
}

/// The file is of three runs of `step 200` in one script.
#[test]
fn the_steps_in_a_file_of_the_first_format_add_up_and_compare_with_new_ones() {
    let (lab, step) = lab_with_step();
    let old = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/format-1-steps.omptop");
    let report = lab.report(old.display(), &step);
    assert_eq!((each(&report, "steps"), report.one("parallel", "region").visits()), ("[3]".into(), 6));
    near("time", time_s(&report), 0.6);
    let new = profile_of_script(&lab, &step, "./step 1");
    let diff = lab.ask(&["diff", &report.target, &new.target]);
    assert!(diff.contains("parallel") && !diff.contains(" gone") && !diff.contains(" new"), "{diff}");
}
