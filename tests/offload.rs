//! Target regions, on clang's devices that are made of the host's own processor.

use std::path::PathBuf;
use std::{env, fs, os};

use crate::support::{Compiler, Lab, Node, Program, Report, near, output_of, retry};

fn llvm_libraries(lab: &Lab) -> PathBuf {
    let resources = output_of(lab.command(Compiler::Clang.driver("a.c".as_ref())).arg("-print-resource-dir"));
    PathBuf::from(resources.trim()).ancestors().nth(2).unwrap().to_owned()
}

pub fn build(lab: &Lab, source: &str) -> Program {
    build_finding(lab, source, llvm_libraries(lab))
}

fn build_finding(lab: &Lab, source: &str, libraries: PathBuf) -> Program {
    let target = format!("-fopenmp-targets={}-pc-linux-gnu", env::consts::ARCH);
    lab.build_with(source, Compiler::Clang, &[&target, &format!("-Wl,-rpath,{}", libraries.display())])
}

/// Each row's detail, visits and bytes.
fn steps(report: &Report, kind: &str, mark: &str) -> Vec<String> {
    let describe = |node: &Node| {
        let bytes = node.visitors()[0].bytes.map(|bytes| format!(", {bytes} B")).unwrap_or_default();
        format!("{}: {}{bytes}", node.json["detail"].as_str().unwrap_or(""), node.visits())
    };
    let mut steps = Vec::from_iter(report.at(kind, mark).into_iter().map(describe));
    steps.sort();
    steps
}

#[test]
fn each_step_has_its_line_device_and_bytes() {
    let lab = Lab::new();
    let program = build(&lab, "offload/steps.c");
    retry(|| {
        let report = lab.profile(&program);
        assert_eq!((report.stdout.as_str(), report.warnings().as_str()), ("3\n", "[]"));
        assert_eq!(steps(&report, "target", "data"), ["enter data, device 0: 1", "exit data, device 0: 1"]);
        assert_eq!(steps(&report, "transfer", "data"), ["to device 0: 1, 8000 B"]);
        assert_eq!(
            steps(&report, "allocation", "data"),
            ["on device 0: 1, 8000 B", "release on device 0: 1"]
        );
        assert_eq!(steps(&report, "target", "kernel"), ["device 0: 3"]);
        assert_eq!(steps(&report, "transfer", "update"), ["from device 0: 1, 8000 B"]);
        assert_eq!(steps(&report, "allocation", "alloc"), ["on device 1: 1, 4000 B"]);
        assert_eq!(steps(&report, "transfer", "copy"), ["to device 1: 1, 4000 B"]);
        assert_eq!(report.all("transfer").len(), 3);
        assert_eq!(report.one("target", "update").path("function"), ["main", "fetch"]);
        assert_eq!(report.one("teams", "kernel").path("kernel").len(), 1);
        near("kernel", report.one("kernel", "slow").sum(|cell| cell.self_s), 0.2);
        near("state", report.processes()[0]["threads"][0]["states"]["target"].as_f64().unwrap(), 0.2);
    });
}

#[test]
fn only_the_helper_thread_that_runs_a_region_is_shown() {
    let lab = Lab::new();
    let program = build(&lab, "offload/nowait.c");
    retry(|| {
        let report = lab.profile(&program);
        let target = report.one("target", "target");
        assert_eq!((target.path("task").len(), target.visitors()[0].thread), (1, 2));
        near("target", target.sum(|cell| cell.total_s), 0.2);
        near("wait", report.one("taskwait", "wait").sum(|cell| cell.wait_s), 0.2);
        assert_eq!(report.processes()[0]["threads"].as_array().unwrap().len(), 3);
        assert_eq!((report.all("parallel").len(), report.all("masked").len()), (1, 0));
    });
}

#[test]
fn an_agent_that_is_not_preloaded_sees_the_same_bytes() {
    let lab = Lab::new();
    let program = build(&lab, "offload/steps.c");
    let tool = format!("OMP_TOOL_LIBRARIES={}", lab.agent());
    let report =
        lab.profile_with(&program, &[], |run| run.args(["env", "-u", "LD_PRELOAD", &tool]).arg(&program));
    let bytes = report.all("transfer").into_iter().map(|node| node.visitors()[0].bytes.unwrap());
    assert_eq!(bytes.sum::<u64>(), 20_000);
    assert_eq!(report.all("kernel").iter().map(|node| node.visits()).sum::<u64>(), 4);
}

#[test]
fn a_silent_offload_library_is_named_with_a_cure_that_works() {
    let lab = Lab::new();
    let libraries = llvm_libraries(&lab);
    let library = libraries.join("libomptarget.so").canonicalize().unwrap();
    fs::create_dir(lab.path("lib")).unwrap();
    os::unix::fs::symlink(&library, lab.path("lib").join(library.file_name().unwrap())).unwrap();
    let program = build_finding(&lab, "offload/steps.c", lab.path("lib"));

    let cure = format!("add {} to LD_LIBRARY_PATH", libraries.display());
    assert!(lab.profile(&program).warnings().contains(&cure));
    let cured = lab.profile_with(&program, &[], |run| run.env("LD_LIBRARY_PATH", &libraries).arg(&program));
    assert_eq!((cured.one("kernel", "kernel").visits(), cured.warnings().as_str()), (3, "[]"));
    let on_host = lab.profile_with(&program, &[], |run| run.env("OMP_DEFAULT_DEVICE", "4").arg(&program));
    assert_eq!(on_host.warnings(), "[]");
}
