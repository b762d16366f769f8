//! The tree of a recursive program has the size of its source, and loses no visit.

use crate::support::{Report, on_both_runtimes};

/// Runs one case of the program, and checks that the rows of a kind have all the visits that it counted.
fn each_case(cases: &[&str], kind: &str, check: impl Fn(&str, &Report)) {
    on_both_runtimes(|lab, compiler| {
        let program = lab.build("paths/recursions.c", compiler);
        for case in cases {
            let report = lab.profile_with(&program, &[], |run| run.arg(&program).arg(case));
            let visits: u64 = report.all(kind).iter().map(|row| row.visits()).sum();
            assert_eq!(visits.to_string(), report.stdout.trim(), "{case}");
            assert_eq!(report.warnings(), "[]", "{case}");
            check(case, &report);
        }
    });
}

#[test]
fn task_sites_that_take_turns_are_siblings() {
    each_case(&["sort", "mutual", "groups", "loops", "wander"], "task", |case, report| {
        let tasks = report.all("task");
        let outermost = tasks.iter().filter(|task| task.path("task").is_empty()).count();
        let want = match case {
            // Each of the three merges has the two sites of a recursion of its own.
            "sort" => (7, 7 + 3 * 2),
            "mutual" | "groups" => (4, 4),
            "loops" => (3, 3),
            _ => (12, 12),
        };
        assert_eq!((outermost, tasks.len()), want, "{case}\n{}", report.outline());
        if case == "groups" {
            let groups = report.all("taskgroup");
            let shapes = Vec::from_iter(groups.iter().map(|group| (group.visits(), group.children.len())));
            assert_eq!(shapes, [(341, 2); 2], "{}", report.outline());
        }
    });
}

#[test]
fn an_outermost_region_keeps_all_of_its_recursion() {
    each_case(&["regions"], "region", |_, report| {
        assert_eq!(report.all("region").len(), 6 * 6, "{}", report.outline());
    });
    each_case(&["teams"], "parallel", |_, report| {
        assert_eq!(report.all("parallel").len(), 3 * 3, "{}", report.outline());
    });
}

#[test]
fn functions_that_call_each_other_have_a_row_each() {
    each_case(&["calls"], "parallel", |_, report| {
        let paths = report.all("parallel").into_iter().map(|row| row.path("function").join(" "));
        let mut paths = Vec::from_iter(paths);
        let mut want = Vec::from_iter((1..12).map(|number| format!("main f0 f{number} leaf")));
        want.push("main f0 leaf".into());
        paths.sort();
        want.sort();
        assert_eq!(paths, want);
    });
}
