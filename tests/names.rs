//! Rows have the names, files and lines of the source, wherever the debug information lies.

use std::fs;
use std::process::Stdio;

use omptop::profile::Kind;
use omptop::source::job::Job;
use omptop::source::naming::Namer;
use omptop_shared::job::process_id;

use crate::support::{Compiler, Lab, Running, on_both_runtimes, output_of};

#[test]
fn call_paths_read_like_the_source() {
    on_both_runtimes(|lab, compiler| {
        let report = lab.profile(&lab.build("naming/paths.cpp", compiler));
        for instance in ["grid::Mesh<float>::smooth", "grid::Mesh<double>::smooth"] {
            let smooth = report.named("parallel", instance);
            assert_eq!(smooth.path("function"), ["main", "inlined", instance]);
            assert_eq!((smooth.line, smooth.visits()), (Some(report.line("smooth")), 2));
        }
        assert_eq!(report.one("parallel", "recursive").path("function"), ["main", "descend"]);
        assert_eq!(report.one("parallel", "tail").path("function"), ["main", "ends_in_a_region"]);
    });
}

#[test]
fn copies_share_a_row_and_constructs_do_not() {
    on_both_runtimes(|lab, compiler| {
        let report = lab.profile(&lab.build("naming/copies.c", compiler));
        assert_eq!(report.at("parallel", "macro").len(), 2, "{}", report.outline());
        assert_eq!(report.one("barrier", "barrier").visits(), 6);
        assert_eq!(report.one("critical", "critical").visits(), 6);
        let barriers = if compiler == Compiler::Gnu { 3 } else { 1 };
        assert_eq!(report.all("barrier").len(), barriers, "{}", report.outline());
    });
}

#[test]
fn a_loose_call_stays_in_the_function_that_holds_it() {
    for (source, holder) in [("constructs/worksharing.c", "main"), ("naming/loose.c", "orphans")] {
        let lab = Lab::new();
        let report = lab.profile(&lab.build(source, Compiler::Gnu));
        let rows = ["loop", "sections", "barrier"].map(|kind| report.all(kind)).concat();
        assert!(rows.len() >= 2, "{}", report.outline());
        for row in rows {
            assert_eq!(row.name, holder, "{}", report.outline());
            assert!(row.file.as_deref().unwrap().ends_with(source), "{}", report.outline());
        }
    }
}

#[test]
fn tasks_have_the_lines_of_their_pragmas() {
    on_both_runtimes(|lab, compiler| {
        let report = lab.profile(&lab.build("naming/task_lines.c", compiler));
        let visits = ["root", "a", "b", "c", "d"].map(|mark| report.one("task", mark).visits());
        assert_eq!((visits, report.all("task").len()), ([1, 341, 341, 341, 341], 5));
    });
}

#[test]
fn a_task_group_of_gcc_has_the_line_of_its_first_statement() {
    for level in ["-O0", "-O1", "-O2", "-Os"] {
        let lab = Lab::new();
        let report = lab.profile(&lab.build_with("naming/taskgroups.c", Compiler::Gnu, &[level]));
        let found = Vec::from_iter(report.all("taskgroup").iter().map(|row| (row.name.as_str(), row.line)));
        let want = ["first", "second", "third"].map(|mark| ("groups", Some(report.line(mark) + 2)));
        assert_eq!(found, want, "{level}\n{}", report.outline());
    }
}

#[test]
fn files_without_lines_share_a_warning() {
    let lab = Lab::new();
    let library = lab.build_with("naming/library.c", Compiler::Gnu, &["-g0", "-shared", "-fPIC"]);
    let program = lab.build_with("tail_calls.c", Compiler::Gnu, &["-g0"]);
    let client = lab.build_with("naming/client.c", Compiler::Gnu, &[library.path.to_str().unwrap()]);
    let both = ["sh", "-c", r#""$0" && "$1""#];
    let report = lab.profile_with(&program, &[], |run| run.args(both).arg(&client).arg(&program));
    assert!(report.warnings().contains("library and tail_calls have no line"), "{}", report.warnings());
}

#[test]
fn fortran_names_are_bare() {
    let lab = Lab::new();
    let report = lab.profile(&lab.build("naming/model.f90", Compiler::Gnu));
    assert_eq!(report.one("parallel", "mix").path("function"), ["model", "mix"]);
    let own = report.one("parallel", "own");
    assert_eq!((own.name.as_str(), own.path("function")), ("model", vec!["model"]));
    assert_eq!(report.named("function", "model").line, Some(report.line("program")));
}

#[test]
fn a_note_that_names_no_source_file_leaves_the_file_to_dwarf() {
    let lab = Lab::new();
    let program = lab.build("tail_calls.c", Compiler::Clang);
    let mut bytes = fs::read(&program.path).unwrap();
    let (note, as_flang) = (b"tail_calls.c;", b"///FIRModule;");
    while let Some(at) = bytes.windows(note.len()).position(|found| found == note) {
        bytes[at..][..note.len()].copy_from_slice(as_flang);
    }
    assert_ne!(bytes, fs::read(&program.path).unwrap());
    fs::write(&program.path, bytes).unwrap();
    let report = lab.profile(&program);
    assert!(report.all("parallel")[0].file.as_deref().unwrap().ends_with("/tail_calls.c"));
}

#[test]
fn a_shared_library_has_its_lines() {
    on_both_runtimes(|lab, compiler| {
        let library = lab.build_with("naming/library.c", compiler, &["-shared", "-fPIC"]);
        let client = lab.build_with("naming/client.c", compiler, &[library.path.to_str().unwrap()]);
        let report = lab.profile_with(&library, &[], |run| run.arg(&client));
        assert_eq!(report.one("parallel", "solve").path("function"), ["main", "solve"]);
    });
}

#[test]
fn a_separate_debug_file_counts_only_if_it_matches() {
    let lab = Lab::new();
    let program = lab.build("callers.c", Compiler::Gnu);
    output_of(lab.command("objcopy").args(["--only-keep-debug", "callers", "callers.debug"]));
    output_of(lab.command("objcopy").args(["--strip-all", "--add-gnu-debuglink=callers.debug", "callers"]));
    assert_eq!(lab.profile(&program).at("parallel", "region").len(), 2);

    fs::rename(lab.build("imbalance.c", Compiler::Gnu).path, lab.path("callers.debug")).unwrap();
    let report = lab.profile(&program);
    assert_eq!(report.all("parallel").iter().map(|node| node.visits()).sum::<u64>(), 8);
    assert!(report.nodes.iter().all(|node| node.line.is_none()), "{}", report.outline());
}

#[test]
fn without_debug_information_there_are_symbols_or_offsets_and_a_hint() {
    on_both_runtimes(|lab, compiler| {
        let report = lab.profile(&lab.build_with("tail_calls.c", compiler, &["-g0"]));
        let names: Vec<_> =
            report.all("parallel").iter().map(|node| (node.name.as_str(), node.line)).collect();
        assert_eq!(names, [("quick", None), ("slow", None)]);
        assert!(report.warnings().contains("-g"));

        let report = lab.profile(&lab.build_with("tail_calls.c", compiler, &["-g0", "-s"]));
        assert_eq!(report.all("parallel").len(), 2);
        for node in report.all("parallel") {
            assert!(node.name.starts_with("tail_calls+0x"), "{}", report.outline());
            assert_eq!(node.path("function"), ["main"]);
        }
    });
}

#[test]
fn a_rebuilt_binary_gives_no_lines() {
    for flag in ["-Wl,--build-id", "-Wl,--build-id=none"] {
        let lab = Lab::new();
        let program = lab.build_with("stuck.c", Compiler::Gnu, &[flag]);
        let mut running = Running::start(&mut lab.preloaded(&program));
        running.read_line();
        fs::rename(lab.build_with("callers.c", Compiler::Gnu, &[flag]).path, &program.path).unwrap();
        let report = lab.report(running.pid(), &program);
        assert_eq!(report.all("parallel").len(), 1);
        assert!(report.nodes.iter().all(|node| node.line.is_none()), "{}", report.outline());
        assert!(report.warnings().contains("rebuilt"));
    }
}

#[test]
fn the_launcher_keeps_the_binary_that_it_started() {
    let lab = Lab::new();
    let program = lab.build("signals.c", Compiler::Gnu);
    let mut run =
        Running::start(lab.omptop(&["run", "-o", "saved", "--"]).arg(&program).stderr(Stdio::null()));
    run.read_line();
    let holds = |entry: fs::DirEntry| fs::read_link(entry.path()).is_ok_and(|file| file == program.path);
    let open_files = format!("/proc/{}/fd", run.pid());
    crate::support::eventually("the launcher", || {
        fs::read_dir(&open_files).ok()?.flatten().any(holds).then_some(())
    });
    fs::remove_file(&program.path).unwrap();
    run.press_enter();
    assert!(run.wait().success());
    lab.report("saved", &program).one("parallel", "region");
}

#[test]
fn a_debug_file_that_is_overwritten_while_it_is_in_use_gives_no_lines() {
    let lab = Lab::new();
    let program = lab.build("stuck.c", Compiler::Gnu);
    output_of(lab.command("objcopy").args(["--only-keep-debug", "stuck", "stuck.debug"]));
    output_of(lab.command("objcopy").args(["--strip-debug", "--add-gnu-debuglink=stuck.debug", "stuck"]));
    let mut running = Running::start(&mut lab.preloaded(&program));
    running.read_line();
    let (mut job, mut namer) = (Job::named(process_id(running.pid())), Namer::default());
    let mut lines = || {
        let rows = job.whole(&mut namer).rows.into_iter().filter(|row| row.place.kind == Kind::Parallel);
        let mut have_lines = Vec::from_iter(rows.map(|row| row.place.line.is_some()));
        have_lines.sort();
        have_lines
    };
    assert_eq!(lines(), [true]);
    fs::write(lab.path("stuck.debug"), "").unwrap();
    running.press_enter();
    running.read_line();
    assert_eq!(lines(), [false, true]);
}
