//! The programs of one job have rows of their own, while copies of one program share theirs.

use std::fs;

use omptop::analysis::{Diff, Scope, Summary};
use omptop::profile::{Kind, Profile};

use crate::support::{Compiler, Lab, Program, Report, on_both_runtimes};

fn build(lab: &Lab, compiler: Compiler, path: &str, rounds: u32) -> Program {
    let built = lab.build_with("naming/step.c", compiler, &[&format!("-DROUNDS={rounds}")]);
    let path = lab.path(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::rename(&built.path, &path).unwrap();
    Program { path, ..built }
}

fn visits_by_program(report: &Report) -> Vec<(&str, u64)> {
    let regions = report.at("parallel", "solve").into_iter();
    let mut visits = Vec::from_iter(regions.map(|row| (row.json["program"].as_str().unwrap(), row.visits())));
    visits.sort();
    visits
}

fn summary(profile: &Profile) -> Summary {
    Summary::new(profile, &Scope { flat: true, ..Scope::default() })
}

#[test]
fn the_steps_of_a_script_are_named_by_their_programs() {
    on_both_runtimes(|lab, compiler| {
        let [pre, ..] = [("pre", 1), ("copy/pre", 2), ("post", 5)]
            .map(|(path, rounds)| build(lab, compiler, path, rounds));
        let report = lab.profile_with(&pre, &[], |run| run.args(["sh", "-c", "./pre; ./post; copy/pre"]));
        assert_eq!(visits_by_program(&report), [("post", 5), ("pre", 3)]);
        let [tree, flat] =
            [&[][..], &["--flat"]].map(|view| lab.ask(&[&["report", &report.target], view].concat()));
        assert!(tree.starts_with("pre + post  "), "{tree}");
        let csv = lab.ask(&["report", &report.target, "--format", "csv"]);
        for program in ["pre", "post"] {
            assert!(csv.contains(&format!(",function,main ({program}),")), "{csv}");
            assert!(tree.contains(&format!("main ({program})")), "{tree}");
            assert!(flat.contains(&format!("solve ({program})")), "{flat}");
        }
    });
}

#[test]
fn programs_that_are_launched_together_stay_apart() {
    let lab = Lab::new();
    let [ocean, _] =
        [("ocean", 1), ("ice", 5)].map(|(path, rounds)| build(&lab, Compiler::Gnu, path, rounds));
    let launch = "mpirun -n 2 ./ocean : -n 1 ./ice".split(' ');
    let report = lab.profile_with(&ocean, &[], |run| run.args(launch));
    assert_eq!(visits_by_program(&report), [("ice", 5), ("ocean", 2)]);
}

#[test]
fn hosts_merge_by_program_and_diff_pairs_by_program_if_it_can() {
    let lab = Lab::new();
    let [ocean, ice, sea] = [("ocean", 1), ("ice", 5), ("sea", 1)].map(|(path, rounds)| {
        Profile::load(&lab.path(&lab.profile(&build(&lab, Compiler::Gnu, path, rounds)).target)).unwrap()
    });
    let before = Summary::merge(&[summary(&ocean), summary(&ice)]);
    assert_eq!(before.flat.iter().filter(|row| row.place.kind == Kind::Parallel).count(), 2);
    for (before, after, regions) in
        [(summary(&ocean), sea.clone(), 1), (before, Profile::merge([ice, sea]), 2)]
    {
        let diff = Diff::new(before, summary(&after));
        let rows = Vec::from_iter(diff.rows.iter().filter(|row| row.place.kind == Kind::Parallel));
        assert_eq!(rows.len(), regions);
        for row in rows {
            let [earlier, later] = diff.sides(row).map(|side| side.unwrap().visits());
            assert_eq!(earlier, later);
        }
    }
}
