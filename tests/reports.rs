//! Reports of real runs, the comparison of two builds, and a profile that an earlier omptop saved.

use std::fs;

use crate::support::{Compiler, Lab, near, on_both_runtimes, retry};

/// The numbers on the first line of a report that has `word`.
fn numbers(report: &str, word: &str) -> Vec<f64> {
    let line = report.lines().find(|line| line.split_whitespace().any(|found| found == word));
    let words = line.unwrap_or_else(|| panic!("no {word} in\n{report}")).split([' ', '[', ']', ',', '%']);
    words.filter_map(|word| word.parse().ok()).collect()
}

#[track_caller]
fn all_near(found: &[f64], expected: &[f64]) {
    assert_eq!(found.len(), expected.len(), "{found:?}");
    found.iter().zip(expected).for_each(|(&got, &want)| near(&format!("in {found:?}"), got, want));
}

#[test]
fn the_timer_table_is_in_exclusive_time() {
    retry(|| {
        let lab = Lab::new();
        let saved = lab.profile(&lab.build("physics.f90", Compiler::Gnu)).target;
        let table = lab.ask(&["report", &saved, "--format", "lmdz"]);
        all_near(&numbers(&table, "Total"), &[0.3, 0.3, 0.3]);
        all_near(&numbers(&table, "radiation"), &[66.7, 0.2, 0.2, 0.2, 0.0, 0.2, 0.1, 0.3, 100.0]);
    });
}

#[test]
fn the_states_report_splits_holding_from_waiting() {
    on_both_runtimes(|lab, compiler| {
        let saved = lab.profile(&lab.build("locks.c", compiler)).target;
        let states = lab.ask(&["report", &saved, "--format", "states"]);
        all_near(&numbers(&states, "critical")[..6], &[4.0, 0.1, 0.1, 0.1, 0.4, 0.0]);
        all_near(&numbers(&states, "critical_wait")[..6], &[4.0, 0.0, 0.15, 0.3, 0.6, 0.112]);
    });
}

#[test]
fn diff_follows_rows_through_an_edit() {
    on_both_runtimes(|lab, compiler| {
        let region = |ms| format!("#pragma omp parallel\nwork({ms});\n");
        let run = |regions: String| {
            let source = lab.path("edited.c");
            fs::write(&source, format!("#include \"work.h\"\nint main(void) {{\n{regions}}}\n")).unwrap();
            lab.profile(&lab.build(source.to_str().unwrap(), compiler)).target
        };
        // Both regions move down, and a new one takes the line of the first.
        let (before, after) =
            (run(region(100) + &region(300)), run(region(10) + &region(100) + &region(200)));
        let diff = lab.ask(&["diff", &before, &after]);
        let line = |number| {
            diff.lines().find(|line| line.contains(&format!("  parallel  edited.c:{number}"))).unwrap()
        };
        assert!(line(3).contains(" new "), "{diff}");
        assert!(
            line(5).ends_with("(was parallel  edited.c:3)")
                && line(7).ends_with("(was parallel  edited.c:5)"),
            "{diff}"
        );
    });
}
