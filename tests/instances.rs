//! The copies that compilers make of a function: instances of templates, clones, thunks and folded bodies.

use crate::support::{Compiler, Lab, on_both_runtimes};

#[test]
fn instances_are_named_by_what_differs() {
    on_both_runtimes(|lab, compiler| {
        for flag in ["-O0", "-O2", "-flto"] {
            let report =
                lab.profile(&lab.build_with("naming/instances.cpp", compiler, &["-std=c++17", flag]));
            let lambda = |mark| format!("lambda at instances.cpp:{}", report.line(mark));
            let want = [
                format!("forall<axpy<float>::{}>", lambda("axpy")),
                format!("forall<axpy<double>::{}>", lambda("axpy")),
                format!("forall<{}>", lambda("twice")),
                format!("forall<{} #2>", lambda("twice")),
                "forall<Functor>".into(),
                "algebra::detail::multiply_in_parallel_blocks<Matrix<float>>".into(),
                "algebra::detail::multiply_in_parallel_blocks<Matrix<double>>".into(),
                format!("{} (int)", lambda("generic")),
                format!("{} (double)", lambda("generic")),
                format!("forall<{}>", lambda("same")),
                format!("forall<{}>", lambda("again")),
            ];
            let mut regions = report.all("parallel");
            regions.sort_by_key(|region| region.visits());
            let found = Vec::from_iter(regions.iter().map(|region| (region.name.clone(), region.visits())));
            assert_eq!(found, Vec::from_iter(want.into_iter().zip(1..)), "{flag}");
            assert!(report.all("function").iter().all(|row| row.line.is_some()), "{}", report.outline());
        }
    });
}

#[test]
fn thunks_and_clones_are_their_function() {
    for flags in [&["-O2"][..], &["-O2", "-flto"], &["-O2", "-flto", "-flto-partition=max"]] {
        let lab = Lab::new();
        let report = lab.profile(&lab.build_with("naming/clones.cpp", Compiler::Gnu, flags));
        for (name, mark) in [("Both::run", "run"), ("Both::~Both", "end")] {
            assert_eq!(report.named("function", name).line, Some(report.line(mark)), "{flags:?}");
        }
        let region = report.one("parallel", "conquer");
        assert_eq!((region.visits(), region.path("function")), (3, vec!["main", "conquer"]), "{flags:?}");
    }
}

#[test]
fn a_task_that_was_folded_into_a_jump_keeps_its_line() {
    let lab = Lab::new();
    let report = lab.profile(&lab.build_with("naming/folded_tasks.c", Compiler::Gnu, &["-flto"]));
    assert_eq!(["a", "b", "c"].map(|mark| report.one("task", mark).visits()), [13; 3]);
}

#[test]
fn the_text_report_tells_instances_apart_and_keeps_the_caller_of_a_library() {
    let lab = Lab::new();
    let report = lab.profile(&lab.build_with("naming/instances.cpp", Compiler::Gnu, &["-std=c++17"]));
    let kernel = "algebra::detail::multiply_in_parallel_blocks<Matrix<float>>";
    let tree = lab.ask(&["report", &report.target, "--top", "100"]);
    assert!(tree.contains(&format!("mul<float> › … › {kernel}\n")), "{tree}");
    let flat = lab.ask(&["report", &report.target, "--flat", "--top", "100"]);
    assert!(flat.contains(&format!("instances.cpp:{} of {kernel}\n", report.line("blocks"))), "{flat}");
}
