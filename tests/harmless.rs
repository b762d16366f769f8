//! The agent never harms its host, and past a limit it loses detail but no time.

use crate::support::{Compiler, Lab, Report, Running, near, on_both_runtimes, output_of, segments_of, text};

const BOTH: [Compiler; 2] = [Compiler::Clang, Compiler::Gnu];

fn visits(report: &Report, kind: &str, mark: &str) -> u64 {
    report.at(kind, mark).iter().map(|row| row.visits()).sum()
}

fn assert_states_add_up(report: &Report) {
    let process = &report.processes()[0];
    let states = process["threads"][0]["states"].as_object().unwrap().values();
    let (sum, elapsed) =
        (states.filter_map(|state| state.as_f64()).sum::<f64>(), process["elapsed_s"].as_f64().unwrap());
    assert!((sum - elapsed).abs() < 1e-4, "states add up to {sum}, not {elapsed}");
}

#[test]
fn the_program_survives_each_fault_and_is_still_recorded() {
    let faults = [
        "forks_that_record",
        "forks_while_threads_record",
        "forks_while_threads_unload",
        "executes",
        "daemonises",
        "closes_descriptors",
        "exits_inside",
        "jumps",
        "throws",
        "leaves_a_wrapped_call",
        "small_stacks",
        "coroutine",
        "short_lived_threads",
        "cancelled_thread",
        "signal_handler_regions",
        "state_is_kept",
    ];
    for compiler in BOTH {
        let lab = Lab::new();
        let program = lab.build("harm/faults.cpp", compiler);
        let run = |fault: &str| {
            let report =
                lab.profile_with(&program, &[], |run| run.args(["timeout", "60"]).arg(&program).arg(fault));
            assert_eq!(report.stdout, "ok\n", "{compiler:?} {fault}");
            report
        };
        for fault in faults {
            let report = run(fault);
            // The daemon disowns the launcher, so it is in the profile only if a scan meets it alive.
            let has_daemon = fault == "daemonises" && report.processes().len() == 2;
            assert_eq!(
                visits(&report, "parallel", "step"),
                if has_daemon { 8 } else { 4 },
                "{compiler:?} {fault}"
            );
            if fault == "short_lived_threads" {
                assert_eq!(report.named("region", "brief").visits(), 10_000);
                assert_eq!(report.processes()[0]["threads"].as_array().unwrap().len(), 3);
            }
        }
        let report = run("pauses_the_runtime");
        // libomp ends its tool for good at a hard pause.
        assert_eq!(
            (visits(&report, "parallel", "paused"), report.warnings().contains("hard pause")),
            if compiler == Compiler::Clang { (2, true) } else { (4, false) }
        );
    }
}

#[test]
fn a_replaced_malloc_may_call_the_agent() {
    on_both_runtimes(|lab, compiler| {
        let report = lab.profile(&lab.build("harm/own_malloc.c", compiler));
        assert_eq!((report.stdout.as_str(), visits(&report, "parallel", "region")), ("3\n", 3));
    });
}

#[test]
fn a_process_that_records_nothing_makes_no_segment_and_a_clean_exit_leaves_one() {
    let lab = Lab::new();
    let segments = |pid| segments_of(pid).len();
    let mut shell = Running::start(lab.preloaded("sh").args(["-c", "echo started; read line"]));
    assert_eq!((shell.read_line().as_str(), segments(shell.pid())), ("started", 0));

    let mut program = Running::start(&mut lab.preloaded(lab.build("signals.c", Compiler::Gnu)));
    assert_eq!((program.read_line(), segments(program.pid())), (program.pid().to_string(), 1));
    program.press_enter();
    assert!(program.wait().success());
    assert_eq!(segments(program.pid()), 1);
}

#[test]
fn a_panic_in_the_agent_ends_recording_and_not_the_program() {
    on_both_runtimes(|lab, compiler| {
        let program = lab.build("constructs/schedules.c", compiler);
        let report = lab.profile_with(&program, &[], |run| run.arg(&program).env("OMPTOP_DRILL", "panic"));
        assert_eq!(report.stdout, "5565 16\n");
        assert!(report.warnings().contains("Recording stopped after a fault"), "{}", report.warnings());
        assert!(report.all("loop").len() < 11);
    });
}

#[test]
fn the_system_clock_gives_the_same_times() {
    on_both_runtimes(|lab, compiler| {
        let program = lab.build("imbalance.c", compiler);
        let report = lab.profile_with(&program, &[], |run| run.arg(&program).env("OMPTOP_CLOCK", "system"));
        near("total", report.one("parallel", "region").sum(|cell| cell.total_s), 1.92);
    });
}

#[test]
fn past_each_limit_memory_is_bounded_and_time_is_kept() {
    on_both_runtimes(|lab, compiler| {
        let program = lab.build("harm/limits.c", compiler);
        let cases = [
            ("names", 1_000_000, "too many distinct"),
            ("nesting", 10_000, "nest too deeply"),
            ("recursion", 10_000, ""),
            ("unended", 1_000_000, "nest too deeply"),
            ("threads", 0, ""),
        ];
        for (case, regions, warning) in cases {
            let report = lab.profile_with(&program, &[], |run| run.arg(&program).arg(case));
            let megabytes: u32 = report.stdout.trim().parse().unwrap();
            assert!(megabytes < if case == "threads" { 200 } else { 40 }, "{case}: {megabytes} MB");
            let kept: u64 = report.all("region").iter().map(|row| row.visits()).sum();
            assert_eq!(kept + report.json["dropped"].as_u64().unwrap(), regions, "{case}");
            assert!(
                report.warnings().contains(warning) && (!warning.is_empty() || report.warnings() == "[]"),
                "{case}"
            );
            near(case, report.one("parallel", "after").sum(|cell| cell.busy_s()), 0.2);
            assert_states_add_up(&report);
            assert_eq!(visits(&report, "parallel", "crowd"), if case == "threads" { 1024 } else { 0 });
        }
    });
}

#[test]
fn a_program_that_takes_all_memory_runs_on_and_keeps_what_was_recorded() {
    on_both_runtimes(|lab, compiler| {
        let report = lab.profile(&lab.build("harm/no_memory.c", compiler));
        assert_eq!(report.stdout, "ok\n");
        assert!(report.warnings().contains("ran out of memory"), "{}", report.warnings());
        near("before", report.one("parallel", "before").sum(|cell| cell.busy_s()), 0.2);
        assert_states_add_up(&report);
    });
}

#[test]
fn without_shared_memory_the_program_runs_on_and_one_line_says_why() {
    let full = "mount -t tmpfs -o size=1m none /dev/shm; head -c 1000k /dev/zero >/dev/shm/ballast";
    let setups = [
        (full, "storage"),
        ("mount -t tmpfs none /dev", "No such file"),
        ("mount -t tmpfs -o ro none /dev/shm", "Read-only"),
        ("ulimit -f 8", "ulimit -f"),
    ];
    for compiler in BOTH {
        let lab = Lab::new();
        let program = lab.build("recursion.c", compiler);
        for (setup, reason) in setups {
            let mut shell = lab.with_own_mounts(&format!(r#"{setup}; LD_PRELOAD="$1" "$2""#));
            let output = shell.arg(lab.agent()).arg(&program).output().unwrap();
            assert_eq!(
                (output.status.code(), text(&output.stdout).as_str()),
                (Some(0), "17711\n"),
                "{setup}: {}",
                text(&output.stderr)
            );
            let ours: Vec<_> = text(&output.stderr)
                .lines()
                .filter(|line| line.starts_with("omptop"))
                .map(str::to_owned)
                .collect();
            assert!(matches!(&ours[..], [line] if line.contains(reason)), "{setup}: {ours:?}");
        }
    }
}

#[test]
fn shared_memory_that_fills_up_later_costs_detail_and_64_mb_are_enough() {
    for compiler in BOTH {
        let lab = Lab::new();
        let program = lab.build("crowd.c", compiler);
        for (size, runs_out) in [("3m", true), ("64m", false)] {
            let script = format!("mount -t tmpfs -o size={size} none /dev/shm; $0 run -o {size} ./crowd");
            assert_eq!(output_of(&mut lab.with_own_mounts(&script)), "survived\n");
            let report = lab.report(size, &program);
            assert_eq!(
                report.warnings().contains("Shared memory could not grow"),
                runs_out,
                "{}",
                report.warnings()
            );
            let kept: u64 = report.all("region").iter().map(|row| row.visits()).sum();
            assert_eq!(kept + report.json["dropped"].as_u64().unwrap(), 1_000_000);
            assert_states_add_up(&report);
        }
    }
}

#[test]
fn the_agent_brings_in_no_library_but_the_c_library() {
    let lab = Lab::new();
    let maps = output_of(lab.preloaded("cat").arg("/proc/self/maps"));
    assert!(
        maps.contains("libomptop.so") && !maps.contains("libgcc_s") && !maps.contains("libm.so"),
        "{maps}"
    );
}
