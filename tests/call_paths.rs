//! Call paths on optimised code without frame pointers, and the runtime that each caller reaches.

use std::fs;

use crate::support::{Compiler, Lab, Program, Report, on_both_runtimes, output_of};

fn visits_by_path(report: &Report) -> Vec<(String, u64)> {
    let rows = report.at("parallel", "region");
    let mut paths: Vec<_> = rows.iter().map(|row| (row.path("function").join(" "), row.visits())).collect();
    paths.sort();
    paths
}

#[test]
fn the_flat_report_names_the_tasks_in_which_equal_call_paths_differ() {
    let lab = Lab::new();
    let report = lab.profile(&lab.build_with("naming/step.c", Compiler::Gnu, &["-DROUNDS=1"]));
    let flat = lab.ask(&["report", &report.target, "--flat"]);
    for mark in ["left", "right"] {
        let (region, task) = (report.line("solve"), report.line(mark));
        let path = format!("from main › solve › parallel step.c:{region} › task step.c:{task}\n");
        assert!(flat.contains(&path), "{flat}");
    }
}

#[test]
fn paths_stay_right_through_recursion_inlining_and_frames_that_change_size() {
    on_both_runtimes(|lab, compiler| {
        for level in ["-O0", "-O3"] {
            let paths = visits_by_path(&lab.profile(&lab.build_with("paths/deep.c", compiler, &[level])));
            let (sorted, others) =
                paths.into_iter().partition::<Vec<_>, _>(|(path, _)| path.contains("compare"));
            assert!(
                matches!(&sorted[..], [(path, 2)] if path.starts_with("main ") && path.ends_with("compare kernel"))
            );
            let want = [
                ("main narrow varying kernel", 400),
                ("main recursive inlined kernel", 40),
                ("main wide varying kernel", 200),
            ];
            assert_eq!(others, want.map(|(path, visits)| (path.to_owned(), visits)));
        }
    });
}

#[test]
fn the_depth_keeps_the_innermost_frames_and_says_so() {
    on_both_runtimes(|lab, compiler| {
        let program = lab.build("callers.c", compiler);
        let report = lab.profile_with(&program, &["--depth", "1"], |run| run.arg(&program));
        assert_eq!(visits_by_path(&report), [("main smooth".to_owned(), 8)]);
        assert!(report.warnings().contains("--depth"));
    });
}

#[test]
fn a_path_under_a_named_region_starts_where_that_began() {
    on_both_runtimes(|lab, compiler| {
        let report = lab.profile(&lab.build("paths/under_regions.c", compiler));
        let above: Vec<&str> =
            report.one("parallel", "region").above[1..].iter().map(|(_, name)| name.as_str()).collect();
        assert_eq!(above, ["main", "physics", "solve", "kernel"]);
    });
}

fn plugin(lab: &Lab, source: &str, compiler: Compiler, name: &str, flags: &[&str]) -> Program {
    let built = lab.build_with(source, compiler, &[&["-shared", "-fPIC"], flags].concat());
    fs::rename(&built.path, lab.path(name)).unwrap();
    Program { path: lab.path(name), ..built }
}

/// Compares the host's output with and without the agent.
fn host(lab: &Lab, plugin: &Program, arguments: &[&str], variables: &[(&str, &str)]) -> Report {
    let host = lab.build_with("paths/plugin_host.c", Compiler::Gnu, &["-fno-openmp"]);
    let report =
        lab.profile_with(plugin, &[], |run| run.arg(&host).args(arguments).envs(variables.iter().copied()));
    assert_eq!(report.stdout, output_of(lab.command(&host).args(arguments).envs(variables.iter().copied())));
    report
}

/// Gives a plugin a libgomp of its own, under another name of equal length, as a Python wheel has.
fn bundle_runtime(lab: &Lab, plugin: &Program, name: &str) {
    let rename = |mut bytes: Vec<u8>| {
        let at = bytes.windows(13).position(|window| window == b"libgomp.so.1\0").unwrap();
        bytes[at..at + 12].copy_from_slice(name.as_bytes());
        bytes
    };
    let system = output_of(lab.command("gcc").arg("-print-file-name=libgomp.so.1"));
    fs::write(lab.path(name), rename(fs::read(system.trim()).unwrap())).unwrap();
    fs::write(&plugin.path, rename(fs::read(&plugin.path).unwrap())).unwrap();
}

#[test]
fn each_plugin_reaches_its_own_copy_of_the_runtime() {
    let lab = Lab::new();
    let first = plugin(&lab, "paths/plugin.c", Compiler::Gnu, "first.so", &["-Wl,-rpath,$ORIGIN"]);
    let second =
        plugin(&lab, "paths/plugin.c", Compiler::Gnu, "second.so", &["-Wl,-rpath,$ORIGIN", "-DSECOND"]);
    plugin(&lab, "paths/plugin.c", Compiler::Clang, "third.so", &["-DSECOND"]);
    bundle_runtime(&lab, &first, "libgomp-a.so");
    bundle_runtime(&lab, &second, "libgomp-b.so");
    // On another copy than its own, a plugin would see a team of one.
    let report = host(&lab, &first, &["./first.so", "./second.so", "./third.so", "./first.so"], &[]);
    assert_eq!(report.stdout, "9060\n9060\n9060\n9120\n");
    let visits = |mark| report.at("parallel", mark).iter().map(|row| row.visits()).sum::<u64>();
    assert_eq!((visits("first"), visits("second")), (12, 12));
    assert_eq!(report.all("critical").iter().map(|row| row.visits()).sum::<u64>(), 240);
}

#[test]
fn a_library_loaded_where_another_was_gets_rows_of_its_own() {
    on_both_runtimes(|lab, compiler| {
        let first = plugin(lab, "paths/plugin.c", compiler, "first.so", &[]);
        plugin(lab, "paths/plugin.c", compiler, "second.so", &["-DSECOND"]);
        let runtime = if compiler == Compiler::Gnu { "libgomp.so.1" } else { "libomp.so.5" };
        let report = host(lab, &first, &["./first.so", "./second.so", "./first.so"], &[("KEEP", runtime)]);
        assert_eq!(
            (report.one("parallel", "first").visits(), report.one("parallel", "second").visits()),
            (12, 6)
        );
    });
}

#[test]
fn a_constructor_may_open_a_region_while_the_loader_is_locked() {
    let lab = Lab::new();
    let library = plugin(&lab, "paths/constructor.c", Compiler::Gnu, "early.so", &[]);
    let report = host(&lab, &library, &["./early.so"], &[]);
    assert_eq!((report.stdout.as_str(), report.one("parallel", "region").visits()), ("2\n", 3));
}
