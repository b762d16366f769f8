//! `OMPTOP_MODE` and `OMPTOP_LOG`.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::process::Command;

use crate::support::{Compiler, Lab, output_of, text};

const OUTPUT: &str = "15600 60 0\n";

struct Line<'a> {
    process: &'a str,
    thread: &'a str,
    event: &'a str,
    words: Vec<&'a str>,
}

impl Line<'_> {
    fn get(&self, name: &str) -> Option<&str> {
        self.words.iter().find_map(|word| word.strip_prefix(name)?.strip_prefix('='))
    }

    fn has(&self, word: &str) -> bool {
        self.words.contains(&word)
    }
}

/// Every line has to be whole.
fn parse(log: &str) -> Vec<Line<'_>> {
    let lines = log.lines().map(|line| match Vec::from_iter(line.split(' '))[..] {
        ["ompt", process, thread, event, ref words @ ..]
            if !words.iter().any(|word| word.ends_with("ompt")) =>
        {
            Line { process, thread, event, words: words.to_vec() }
        }
        _ => panic!("a broken line: {line}"),
    });
    lines.collect()
}

fn of<'a>(lines: &'a [Line], event: &'a str) -> impl Iterator<Item = &'a Line<'a>> {
    lines.iter().filter(move |line| line.event == event)
}

fn stderr_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!((output.status.code(), text(&output.stdout).as_str()), (Some(0), OUTPUT));
    text(&output.stderr)
}

/// Each id is begun once, and ended once by the same callback on the same thread.
fn check_pairs(lines: &[Line]) {
    let mut open = HashMap::new();
    for line in lines {
        let Some(id) = line.get("id") else { continue };
        let what = (line.thread, line.event, line.get("kind"), line.get("parallel"));
        if line.has("begin") {
            assert_eq!(open.insert(id, what), None);
        } else {
            assert_eq!(open.remove(id), Some(what), "the end of {id}");
        }
    }
    assert_eq!(open, HashMap::new());
}

#[test]
fn arguments_are_decoded_and_the_profile_stays_right() {
    let lab = Lab::new();
    let program = lab.build_with("logged.c", Compiler::Clang, &["-fopenmp-version=52"]);
    let report = lab.profile_with(&program, &["--mode", "args", "--log", "log"], |run| run.arg(&program));
    assert_eq!(report.stdout, OUTPUT);
    assert_eq!((report.one("parallel", "region").visits(), report.one("task", "task").visits()), (80, 60));
    assert_eq!(report.one("parallel", "region").path("function"), ["main"]);
    assert_eq!(report.one("loop", "loop").cells.iter().filter_map(|cell| cell.iterations).sum::<u64>(), 800);

    let log = fs::read_to_string(lab.path("log")).unwrap();
    let lines = parse(&log);
    check_pairs(&lines);
    assert!(!log.contains("=?"));
    let regions = Vec::from_iter(of(&lines, "parallel_begin").filter(|line| line.has("requested=4")));
    assert_eq!(regions.len(), 20);
    for region in regions {
        let within = |event| of(&lines, event).filter(|line| line.get("parallel") == region.get("parallel"));
        let members = within("implicit_task").filter(|line| line.has("begin")).map(|line| line.get("index"));
        assert_eq!(BTreeSet::from_iter(members), ["0", "1", "2", "3"].map(Some).into());
        assert_eq!((within("dispatch").count(), within("parallel_end").count()), (8, 1));
    }
    let created = BTreeSet::from_iter(of(&lines, "task_create").map(|line| line.get("task")));
    let completed = of(&lines, "task_schedule").filter(|line| line.has("status=complete"));
    assert_eq!((created.len(), &created), (60, &completed.map(|line| line.get("prior")).collect()));
    for words in
        ["type=loop_dynamic", "instance=35+5", "list=[inout:0x", r#"severity=warning message="two\nlines""#]
    {
        assert!(log.contains(words), "no {words}");
    }
}

#[test]
fn every_callback_of_the_header_is_registered() {
    let lab = Lab::new();
    let program = lab.build_with("logged.c", Compiler::Clang, &["-fopenmp-version=52"]);
    let log = stderr_of(lab.preloaded(&program).env("OMPTOP_MODE", "2").env("KMP_WARNINGS", "off"));
    let log = String::from_iter(log.split_inclusive('\n').filter(|line| line.starts_with("ompt ")));
    let lines = parse(&log);
    assert!(!log.contains('=') && log.contains(" register work always\n") && log.contains(" work begin\n"));
    assert_eq!(BTreeSet::from_iter(of(&lines, "thread_begin").map(|line| line.thread)).len(), 4);

    let mut compiler = lab.command(Compiler::Clang.driver(&program.source));
    let header = output_of(compiler.args(["-E", "-xc", "-include", "omp-tools.h", "/dev/null"]));
    let declared = header.lines().filter_map(|line| {
        let (name, number) = line.trim().strip_prefix("ompt_callback_")?.split_once('=')?;
        Some((number.trim_matches([' ', ',']).parse::<u32>().ok()?, name.trim()))
            .filter(|_| !name.starts_with("master"))
    });
    assert_eq!(
        Vec::from_iter((1..).zip(of(&lines, "register").map(|line| line.words[0]))),
        Vec::from_iter(declared)
    );
}

#[test]
fn device_events_name_their_region() {
    let lab = Lab::new();
    let program = crate::offload::build(&lab, "offload.c");
    let report = lab.profile_with(&program, &["--mode", "args", "--log", "log"], |run| run.arg(&program));
    assert_eq!(
        report.all("transfer").iter().map(|node| node.visitors()[0].bytes.unwrap()).sum::<u64>(),
        48_000
    );
    let log = fs::read_to_string(lab.path("log")).unwrap();
    let lines = parse(&log);
    check_pairs(&lines);
    let regions =
        Vec::from_iter(of(&lines, "target_emi").filter(|line| line.has("begin")).map(|line| line.get("id")));
    let copies = of(&lines, "target_data_op_emi").filter(|line| {
        ["end", "type=transfer_to_device", "to_device=0", "bytes=8000"].iter().all(|word| line.has(word))
    });
    assert_eq!((regions.len(), &regions), (3, &copies.map(|line| line.get("target")).collect()));
}

#[test]
fn processes_share_a_file_whose_path_is_relative() {
    let lab = Lab::new();
    lab.build_with("logged.c", Compiler::Clang, &["-fopenmp-version=52"]);
    let mut shell = lab.preloaded("sh");
    output_of(
        shell.args(["-c", "./logged & ./logged; wait"]).env("OMPTOP_MODE", "events").env("OMPTOP_LOG", "log"),
    );
    let log = fs::read_to_string(lab.path("log")).unwrap();
    let lines = parse(&log);
    let creators = Vec::from_iter(of(&lines, "task_create").map(|line| line.process));
    assert_eq!((creators.len(), BTreeSet::from_iter(creators).len()), (120, 2));
}

#[test]
fn a_log_that_cannot_be_written_costs_one_line() {
    let lab = Lab::new();
    let program = lab.build_with("logged.c", Compiler::Clang, &["-fopenmp-version=52"]);
    let said = stderr_of(lab.preloaded(&program).env("OMPTOP_MODE", "3").env("OMPTOP_LOG", "missing/log"));
    assert_eq!(said.matches("the event log stops here").count(), 1, "{said}");

    output_of(lab.command("mkfifo").arg("unread"));
    let said = stderr_of(lab.preloaded(&program).env("OMPTOP_MODE", "3").env("OMPTOP_LOG", "unread"));
    assert!(said.contains("the event log stops here"), "{said}");

    let mut shell = lab.preloaded("sh");
    shell.args(["-c", "ulimit -f 4; exec ./logged"]).env("OMPTOP_MODE", "3").env("OMPTOP_LOG", "limited");
    assert!(stderr_of(&mut shell).contains("limited: File too large"));
}

#[test]
fn an_earlier_log_is_replaced_only_by_force() {
    let lab = Lab::new();
    let program = lab.build("logged.c", Compiler::Gnu);
    let log = || fs::read_to_string(lab.path("log")).unwrap();
    fs::write(lab.path("log"), "earlier\n").unwrap();
    assert!(lab.refusal(&["run", "--log", "log", "--", "./logged"]).contains("--force"));
    assert_eq!(log(), "earlier\n");

    let mut rank = lab.omptop(&["run", "--log", "log", "--", "./logged"]);
    let said = stderr_of(rank.env("PMIX_RANK", "0").env("PMIX_NAMESPACE", lab.path("")));
    assert!(said.contains("added to its end") && log().starts_with("earlier\nompt "), "{said}");

    output_of(lab.omptop(&["run", "--force", "--log", "log", "--"]).arg(&program));
    assert!(log().starts_with("ompt ") && log().lines().count() == 1, "{}", log());
}

#[test]
fn the_quiet_modes_write_nothing() {
    let lab = Lab::new();
    let program = lab.build_with("logged.c", Compiler::Clang, &["-fopenmp-version=52"]);
    for mode in ["off", "profile"] {
        assert!(
            !stderr_of(lab.preloaded(&program).env("OMPTOP_MODE", mode).env("OMPTOP_LOG", "log"))
                .contains("ompt")
        );
        assert!(!lab.path("log").exists());
    }
}

#[test]
fn libgomp_is_said_to_have_no_events() {
    let lab = Lab::new();
    let log = stderr_of(lab.preloaded(lab.build("logged.c", Compiler::Gnu)).env("OMPTOP_MODE", "events"));
    assert!(log.lines().count() == 1 && log.contains("libgomp has no OMPT"), "{log}");
}
