//! Each rule on a program with its fault and on the mended program, and the gain against what mending saves.

use serde_json::Value;

use crate::support::{Compiler, Lab, Program, Report, on_both_runtimes, retry, timely, within};

/// The test programs sleep on more threads than a small machine has CPUs, which is a finding of its own.
fn findings(report: &Report) -> Vec<&Value> {
    let all = report.json["findings"].as_array().unwrap().iter();
    all.filter(|finding| finding["rule"] != "oversubscription").collect()
}

fn finding<'a>(report: &'a Report, rule: &str) -> Option<&'a Value> {
    report.json["findings"].as_array().unwrap().iter().find(|finding| finding["rule"] == rule)
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn time_s(report: &Report) -> f64 {
    number(&report.json["tree"][0]["time_s"])
}

/// Whether a rule fires rests on measured times.
#[track_caller]
fn expected<'a>(report: &'a Report, rule: &str) -> &'a Value {
    let found = finding(report, rule);
    timely(found.is_some(), format!("no {rule} in {}", report.json["findings"]));
    found.unwrap()
}

/// Expects `rule` first, at the marked line, with about the gain that mending brings. Returns its evidence.
#[track_caller]
fn predicts(faulty: &Report, mended: &Report, rule: &str) -> String {
    let top = expected(faulty, rule);
    timely(findings(faulty)[0] == top, format!("{rule} is not first in {}", faulty.json["findings"]));
    let line = u64::from(faulty.line("fault"));
    assert!((line..=line + 1).contains(&top["line"].as_u64().unwrap()), "{top}");
    assert!(faulty.stderr.contains(top["evidence"].as_str().unwrap()), "{}", faulty.stderr);
    within("gain", number(&top["gain_s"]), time_s(faulty) - time_s(mended), 0.06);
    let is_large = |finding: &&Value| number(&finding["gain_s"]) > 0.2 * number(&top["gain_s"]);
    for (report, count) in [(faulty, 1), (mended, 0)] {
        let large = Vec::from_iter(findings(report).into_iter().filter(is_large));
        timely(large.len() == count, format!("{count} large findings expected in {large:?}"));
    }
    top["evidence"].as_str().unwrap().to_owned()
}

fn faulty_and_mended(lab: &Lab, program: &Program) -> [Report; 2] {
    [lab.profile(program), lab.profile_with(program, &[], |run| run.arg(program).arg("mended"))]
}

fn check(source: &str, rule: &str, evidence: &str) {
    check_with(source, rule, |found| assert!(found.contains(evidence), "{found}"));
}

/// Which thread is slowest rests on measured times.
fn check_imbalance(source: &str, evidence: &str) {
    check_with(source, "imbalance", |found| timely(found.contains(evidence), found));
}

fn check_with(source: &str, rule: &str, check_evidence: impl Fn(&str)) {
    on_both_runtimes(|lab, compiler| {
        let [faulty, mended] = faulty_and_mended(lab, &lab.build(source, compiler));
        check_evidence(&predicts(&faulty, &mended, rule));
    });
}

/// These programs compute, so a busy machine can add any wait to them. Only their own rule is held to account.
fn check_overhead(source: &str, rule: &str) {
    on_both_runtimes(|lab, compiler| {
        let [faulty, mended] = faulty_and_mended(lab, &lab.build(source, compiler));
        let found = expected(&faulty, rule);
        assert_eq!(found["line"], faulty.line("fault"));
        let saved_s = time_s(&faulty) - time_s(&mended);
        within("gain", number(&found["gain_s"]), saved_s, 0.4 * saved_s);
        assert_eq!(finding(&mended, rule), None);
    });
}

#[test]
fn imbalance_names_the_thread_that_is_always_slowest() {
    check_imbalance("faults/uneven.c", "thread 0 is busy");
}

#[test]
fn imbalance_is_found_when_it_moves() {
    check_imbalance("faults/moving.c", "the slowest thread changes");
}

#[test]
fn serial_time_before_the_first_region() {
    check("faults/serial.c", "serial", "outside any parallel region");
}

#[test]
fn serial_time_in_a_single() {
    retry(|| {
        let lab = Lab::new();
        let [faulty, mended] = faulty_and_mended(&lab, &lab.build("faults/single.c", Compiler::Clang));
        assert!(predicts(&faulty, &mended, "serial").contains("while its team waits"));
    });
}

#[test]
fn lock_contention() {
    check("faults/contended.c", "lock_contention", "to get in");
}

#[test]
fn fewer_iterations_than_threads() {
    check("faults/few.c", "few_iterations", "2 iterations for 4 threads");
}

#[test]
fn a_worker_that_starts_late() {
    check("faults/late_start.c", "late_start", "after the region does");
}

#[test]
fn regions_too_small_for_their_overhead() {
    check_overhead("faults/small_regions.c", "small_regions");
}

#[test]
fn tasks_too_small_for_their_overhead() {
    check_overhead("faults/small_tasks.c", "small_tasks");
}

#[test]
fn a_late_rank() {
    retry(|| {
        let lab = Lab::new();
        let program = lab.build("faults/late_rank.c", Compiler::Mpi);
        let [faulty, mended] = ["faulty", "mended"].map(|how| {
            lab.profile_with(&program, &[], |run| run.args(["mpirun", "-n", "2"]).arg(&program).arg(how))
        });
        let found = expected(&faulty, "late_rank");
        assert!(found["evidence"].as_str().unwrap().starts_with("rank 1 works"), "{found}");
        assert_eq!(found["line"], faulty.line("fault"));
        within("gain", number(&found["gain_s"]), time_s(&faulty) - time_s(&mended), 0.08);
        let left = finding(&mended, "late_rank");
        timely(left.is_none_or(|found| number(&found["gain_s"]) < 0.05), format!("{left:?}"));
    });
}

#[test]
fn threads_bound_to_one_cpu() {
    let allowed = rustix::thread::sched_getaffinity(None).unwrap();
    let cpus: Vec<_> = (0..rustix::thread::CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)).collect();
    assert!(cpus.len() >= 2, "this test needs two CPUs");
    on_both_runtimes(|lab, compiler| {
        let program = lab.build("faults/crowded.c", compiler);
        let on = |other: usize| {
            let places = format!("{{{}}},{{{other}}}", cpus[0]);
            lab.profile_with(&program, &[], |run| {
                run.arg(&program).envs([("OMP_PLACES", &*places), ("OMP_PROC_BIND", "close")])
            })
        };
        assert_eq!(finding(&on(cpus[1]), "oversubscription"), None);
        let together = on(cpus[0]);
        let found = expected(&together, "oversubscription");
        assert_eq!(found["evidence"], format!("2 threads are bound to CPU {}", cpus[0]));
        within("gain", number(&found["gain_s"]), time_s(&together) / 2.0, 0.05);
    });
}

#[test]
fn efficiency_counts_workers_from_the_start_of_the_run() {
    on_both_runtimes(|lab, compiler| {
        let efficiency = &lab.profile(&lab.build("faults/serial.c", compiler)).json["efficiency"];
        for (key, want) in [("parallel", 0.5), ("openmp_serial", 0.5), ("openmp_load_balance", 1.0)] {
            within(key, number(&efficiency[key]), want, 0.02);
        }
        assert_eq!(efficiency["mpi"], Value::Null);
    });
}
