//! Different functions of one name have rows of their own, and names that tell them apart.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use omptop::analysis::{Diff, Scope, Summary};
use omptop::profile::{Kind, Profile};

use crate::support::{Compiler, Lab, Program, Report, on_both_runtimes};

/// The function of each parallel region, by the number of its visits. Each lies in the row of that function.
fn functions_by_visits(report: &Report) -> Vec<String> {
    let mut regions = report.all("parallel");
    regions.sort_by_key(|region| region.visits());
    for (visits, region) in (1..).zip(&regions) {
        assert_eq!(region.visits(), visits, "{}", report.outline());
        assert_eq!(region.path("function").last(), Some(&&*region.name), "{}", report.outline());
    }
    regions.iter().map(|region| region.name.clone()).collect()
}

fn load(lab: &Lab, report: &Report) -> Profile {
    Profile::load(&lab.path(&report.target)).unwrap()
}

fn summary(profile: &Profile) -> Summary {
    Summary::new(profile, &Scope { flat: true, ..Scope::default() })
}

#[test]
fn overloads_instances_and_lambdas_are_told_apart() {
    on_both_runtimes(|lab, compiler| {
        for flag in ["-O0", "-O2", "-flto"] {
            let report = lab.profile(&lab.build_with("naming/namesakes.cpp", compiler, &[flag]));
            let lambda = |mark| format!("lambda at namesakes.cpp:{}", report.line(mark));
            let want = [
                "ocean::step",
                "ice::step",
                "scale(int)",
                "scale(double)",
                "Mesh<float>::smooth",
                "Mesh<double>::smooth",
                &format!("for_each<{}>", lambda("even")),
                &format!("for_each<{}>", lambda("uneven")),
                &lambda("first"),
                &lambda("second"),
                "alone",
            ];
            assert_eq!(functions_by_visits(&report), want, "{flag}");
            let flat = summary(&load(lab, &report)).flat;
            assert_eq!(flat.iter().filter(|row| row.place.kind == Kind::Parallel).count(), want.len());
        }
    });
}

#[test]
fn with_little_debug_information_they_stay_apart_and_no_invented_name_shows() {
    on_both_runtimes(|lab, compiler| {
        for flag in ["-g0", "-g1"] {
            let report = lab.profile(&lab.build_with("naming/namesakes.cpp", compiler, &[flag]));
            let mut by_name = BTreeMap::<_, u64>::new();
            for region in report.all("parallel") {
                *by_name.entry(&region.name).or_default() += region.visits();
            }
            let mut visits = Vec::from_iter(by_name.into_values());
            visits.sort();
            assert_eq!(visits, Vec::from_iter(1..=11), "{flag}\n{}", report.outline());
            for format in ["json", "csv", "folded", "speedscope"] {
                let export = lab.ask(&["report", &report.target, "--format", format]);
                for invented in ["_Z", "$_", "{lambda", "<lambda(", "omp_fn", "omp_outlined", "anonymous"] {
                    assert!(
                        !export.replace(lab.path("").to_str().unwrap(), "").contains(invented),
                        "{export}"
                    );
                }
            }
        }
    });
}

#[test]
fn fortran_procedures_are_told_apart_by_module_or_host() {
    for flag in ["-O0", "-O2", "-O3", "-flto"] {
        let lab = Lab::new();
        let report = lab.profile(&lab.build_with("naming/namesakes.f90", Compiler::Gnu, &[flag]));
        let want = ["ocean::step", "ice::step", "step_of_mixing::inner", "land::inner", "model"];
        assert_eq!(functions_by_visits(&report), want, "{flag}");
    }
}

#[test]
fn contained_procedures_stay_apart_with_little_debug_information() {
    for flag in ["-g0", "-g1"] {
        let lab = Lab::new();
        let report = lab.profile(&lab.build_with("naming/namesakes.f90", Compiler::Gnu, &[flag]));
        let names = BTreeSet::from_iter(report.all("parallel").into_iter().map(|region| &region.name));
        assert_eq!(names.len(), 5, "{flag}\n{}", report.outline());
    }
}

fn statics(lab: &Lab, compiler: Compiler, flag: &str) -> Program {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/programs/naming");
    let [ocean, ice] = ["ocean", "ice"].map(|part| format!("{folder}/{part}/setup.c"));
    lab.build_with("naming/statics.c", compiler, &[&ocean, &ice, flag])
}

#[test]
fn static_functions_are_told_apart_by_their_files() {
    on_both_runtimes(|lab, compiler| {
        for flag in ["-O2", "-flto"] {
            let report = lab.profile(&statics(lab, compiler, flag));
            assert_eq!(
                functions_by_visits(&report),
                ["init (ocean/setup.c)", "init (ice/setup.c)"],
                "{flag}"
            );
        }
        let report = lab.profile(&statics(lab, compiler, "-g0"));
        let names = BTreeSet::from_iter(functions_by_visits(&report));
        assert_eq!(Vec::from_iter(names), ["init #1", "init #2"]);
    });
}

#[test]
fn sampled_lines_name_their_functions_as_rows_do() {
    on_both_runtimes(|lab, compiler| {
        let program = lab.build("naming/spinning.cpp", compiler);
        let report = lab.profile_with(&program, &["--sample"], |run| run.arg(&program));
        let spots = load(lab, &report).rows.into_iter().flat_map(|row| row.spots).map(|((_, spot), _)| spot);
        let own = spots.filter(|spot| spot.file.as_ref().is_some_and(|file| file.ends_with("spinning.cpp")));
        let names = BTreeSet::from_iter(own.map(|spot| spot.function));
        for name in ["spin(float)", "spin(double)", "in_a_task"] {
            assert!(names.contains(name), "{names:?}");
        }
    });
}

#[test]
fn namesakes_that_ran_on_different_hosts_are_told_apart_when_those_are_merged() {
    let lab = Lab::new();
    let program = statics(&lab, Compiler::Gnu, "-O2");
    let part = |half| load(&lab, &lab.profile_with(&program, &[], |run| run.arg(&program).arg(half)));
    let parts = ["ocean", "ice", "ice"].map(part);
    assert!(parts[0].rows.iter().any(|row| row.place.name == "init"));
    for merged in [Summary::merge(&parts.each_ref().map(summary)), summary(&Profile::merge(parts))] {
        for rows in [&merged.rows, &merged.flat] {
            let regions = rows.iter().filter(|row| row.place.kind == Kind::Parallel);
            let mut names = Vec::from_iter(regions.map(|row| row.place.name.as_str()));
            names.sort();
            assert_eq!(names, ["init (ice/setup.c)", "init (ocean/setup.c)"]);
        }
    }
}

/// Every region of the later profile is paired with the earlier one that has as many visits.
fn assert_all_paired(before: &Profile, after: &Profile, regions: usize) {
    let diff = Diff::new(summary(before), summary(after));
    let rows = Vec::from_iter(diff.rows.iter().filter(|row| row.place.kind == Kind::Parallel));
    assert_eq!(rows.len(), regions);
    for row in rows {
        let [earlier, later] = diff.sides(row).map(|side| side.map(|side| side.visits()));
        assert_eq!(earlier, later, "{:?}", row.place);
    }
}

#[test]
fn diff_follows_namesakes_through_an_edit_and_to_another_compiler() {
    let lab = Lab::new();
    let program = lab.build("naming/namesakes.cpp", Compiler::Gnu);
    let before = load(&lab, &lab.profile(&program));
    // The lines move, and two overloads change places.
    let (int, double) = ("APART void scale(int) { REGION; }\n", "APART void scale(double) { REGION; }\n");
    let source = fs::read_to_string(&program.source).unwrap();
    let edited = source.replace(int, "").replace(double, &[double, int, "\n\n"].concat());
    fs::write(lab.path("namesakes.cpp"), edited).unwrap();
    for compiler in [Compiler::Gnu, Compiler::Clang] {
        let after = lab.profile(&lab.build(lab.path("namesakes.cpp").to_str().unwrap(), compiler));
        assert_all_paired(&before, &load(&lab, &after), 11);
    }
}

#[test]
fn diff_matches_the_bare_names_of_format_1() {
    let lab = Lab::new();
    let after = load(&lab, &lab.profile(&lab.build("naming/namesakes.f90", Compiler::Gnu)));
    let mut before = after.clone();
    for place in before.rows.iter_mut().map(|row| &mut row.place) {
        place.name =
            if place.is_main() { "main" } else { place.name.rsplit("::").next().unwrap() }.to_owned();
        (place.detail, place.discriminator) = (String::new(), 0);
    }
    assert_all_paired(&before, &after, 5);
}
