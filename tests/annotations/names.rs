//! What a name is, and what becomes of ends that do not match.

use super::{regions, total_s};
use crate::support::{Compiler, Lab, near, on_both_runtimes, output_of, text};

#[test]
fn names_go_by_content_whichever_thread_is_first() {
    on_both_runtimes(|lab, compiler| {
        let report = lab.profile(&lab.build("annotations/names.c", compiler));
        let (raced, serial): (Vec<_>, Vec<_>) =
            regions(&report).into_iter().partition(|row| row.starts_with("raced"));
        assert!(raced.len() == 200 && raced.iter().all(|row| row.ends_with(" 4")), "{raced:?}");
        let long = |last| format!("{}{last} 1", "x".repeat(99_999));
        assert!(serial == [" 1", "caf\u{fffd} 1", "océan 1", "same 2", &long('x'), &long('y')]);
        assert_eq!(report.warnings(), "[]");
    });
}

#[test]
fn fortran_names_lose_their_padding() {
    let lab = Lab::new();
    let program = lab.build("annotations/padding.f90", Compiler::Gnu);
    assert_eq!(output_of(&mut lab.command(&program)), "before\n");
    let report = lab.profile(&program);
    assert_eq!(regions(&report), ["ice 1", "ocean 2", "ocean/oceanic 1"]);
    assert!(report.stdout.starts_with("before\nTotal "), "{}", report.stdout);
}

#[test]
fn a_guard_ends_its_region_when_an_exception_passes() {
    on_both_runtimes(|lab, compiler| {
        let report = lab.profile(&lab.build("annotations/guards.cpp", compiler));
        assert_eq!(regions(&report), ["all 1", "all/caught 2", "all/throwing 2"]);
        near("throwing", total_s(&report, "throwing"), 0.2);
    });
}

#[test]
fn each_mistake_gets_one_warning_and_recording_goes_on() {
    on_both_runtimes(|lab, compiler| {
        let program = lab.build("annotations/mistakes.c", compiler);
        let report = lab.profile(&program);
        assert_eq!(regions(&report), ["after 1", "first 2", "first/second 2", "left open 2"]);
        for (name, seconds) in [("first", 0.1), ("second", 0.2), ("after", 0.1), ("left open", 0.0)] {
            near(name, total_s(&report, name), seconds);
        }
        assert_eq!(report.json["warnings"].as_array().unwrap().len(), 2);
        for said in [report.stderr, text(&lab.preloaded(&program).output().unwrap().stderr)] {
            assert_eq!(
                ["\"unmatched\"", "\"first\""].map(|name| said.matches(name).count()),
                [1, 1],
                "{said}"
            );
        }
    });
}
