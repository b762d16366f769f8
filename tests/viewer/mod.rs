//! The viewer in a pseudo-terminal, on real running programs.

mod leaving;
mod terminal;

use std::fs;

use rustix::process::Signal;

use self::terminal::Terminal;
use crate::support::{Compiler, Lab, OMPTOP, Program, Running, retry};

const ESCAPE: &str = "\x1b";

fn view(lab: &Lab, target: impl ToString) -> Terminal {
    Terminal::start(&lab.omptop(&[&target.to_string()]), 100, 30)
}

/// Between its two regions, where it waits for a line of input.
fn start_stuck(lab: &Lab, program: &Program) -> Running {
    let mut running = Running::start(&mut lab.preloaded(program));
    assert_eq!(running.read_line(), "serial");
    running
}

fn line_with(terminal: &Terminal, text: &str) -> String {
    terminal.screen().lines().find(|line| line.contains(text)).unwrap_or_default().to_owned()
}

#[test]
fn two_viewers_watch_one_program_and_keep_its_final_picture() {
    let lab = Lab::new();
    let mut program = start_stuck(&lab, &lab.build("stuck.c", Compiler::Gnu));
    let [mut first, mut second] = [(); 2].map(|()| view(&lab, program.pid()));
    first.shows("libgomp  running").shows("parallel stuck.c:3").shows("#pragma omp parallel num_threads(4)");
    second
        .shows("4 threads")
        .press("t")
        .until("thread 0", |screen| line_with(screen, " t0 ").contains("serial"));

    program.press_enter();
    second.until("the stuck thread", |screen| {
        line_with(screen, " t2 ").contains("  parallel  ")
            && line_with(screen, " t3 ").contains("join barrier")
    });
    first.shows("thread 2 is busy").press("q");
    assert!(first.finish().success());

    program.signal(Signal::KILL);
    program.wait();
    second.shows("killed at").press("1").shows("parallel stuck.c:7");
}

#[test]
fn a_viewer_that_starts_first_opens_the_program_and_outlasts_it() {
    retry(|| {
        let lab = Lab::new();
        let program = lab.build("imbalance.c", Compiler::Gnu);
        // Only a /dev/shm of its own keeps the other tests' jobs out of the viewer's list.
        let isolated = |script: &str| {
            let mut command = lab.command("unshare");
            command.args(["-rm", "sh", "-c", &format!("mount -t tmpfs shm /dev/shm && {script}"), OMPTOP]);
            command.arg(&program).env("XDG_CACHE_HOME", lab.path("cache"));
            command
        };
        if !isolated("true").status().is_ok_and(|status| status.success()) {
            return eprintln!("skipped: this machine allows no mount namespace");
        }
        let script = r#"mkfifo go && { (read -r _ < go; "$0" run -- "$1" 2> log) & exec "$0"; }"#;
        let mut viewer = Terminal::start(&isolated(script), 100, 30);
        viewer.shows("Waiting for a program").shows("omptop run -- ./your-program");
        fs::write(lab.path("go"), "\n").unwrap();
        viewer.shows("exited at").shows("imbalance.c:").shows("· 3 visits").shows("thread 3 is busy");
    });
}

#[test]
fn several_jobs_are_listed_to_choose_from() {
    let lab = Lab::new();
    let program = lab.build("stuck.c", Compiler::Gnu);
    let _others = [(); 2].map(|()| start_stuck(&lab, &program));
    // The other tests' jobs come and go, and can move the line between a look and a click.
    retry(|| {
        let mut viewer = Terminal::start(&lab.omptop(&[]), 100, 200);
        viewer.shows("Processes");
        let late = start_stuck(&lab, &program);
        let pid = format!(" {}  running", late.pid());
        let row = viewer.shows(&pid).screen().lines().position(|line| line.contains(&pid)).unwrap();
        let click = format!("\x1b[<0;5;{}M", row + 1);
        let screen = viewer.press(&click).press("\r").shows("Region").screen();
        assert!(screen.contains(&format!("pid {}", late.pid())), "{screen}");
    });
}

#[test]
fn windows_pause_and_save_work_on_a_running_program() {
    let lab = Lab::new();
    let source = lab.build("stuck.c", Compiler::Clang);
    let program = start_stuck(&lab, &source);
    let mut viewer = view(&lab, program.pid());
    let region = |viewer: &Terminal| {
        Vec::from_iter(line_with(viewer, "stuck.c:3").split_whitespace().map(String::from))
    };
    viewer
        .shows("libomp  running")
        .until("one visit", |viewer| region(viewer).get(4).is_some_and(|visits| visits == "1"));
    viewer
        .press("M")
        .shows("since mark")
        .until("no time since the mark", |viewer| region(viewer).get(2).is_some_and(|time| time == "0"));
    viewer.press("wp").shows("PAUSED").shows("whole run");
    while viewer.read(std::time::Duration::from_millis(1200)).is_some() {}
    let frozen = viewer.screen();
    viewer.read(std::time::Duration::from_millis(1200));
    assert_eq!(viewer.screen(), frozen);

    // Quitting at once still finishes the save.
    assert!(viewer.press("Sq").finish().success());
    let saved = lab.files().into_iter().find(|name| name.ends_with(".omptop")).unwrap();
    assert!(viewer.screen().contains(&saved));
    assert_eq!(lab.report(&saved, &source).one("parallel", "done").visits(), 4);
    view(&lab, saved).shows("saved at").shows("parallel stuck.c:3");
}

#[test]
fn the_demos_faulty_line_and_hot_function_are_a_few_keys_away() {
    let lab = Lab::new();
    let mut viewer = Terminal::start(lab.omptop(&["demo"]).env("XDG_CACHE_HOME", lab.path("cache")), 80, 24);
    viewer.shows("▶ #pragma omp parallel for schedule(static)").shows("to gain");
    viewer.press("a").shows("hot: absorb").press("c").shows("samples").press(ESCAPE).shows("Region");
    assert!(viewer.press("q").finish().success());
}

#[test]
fn a_moved_source_is_shown_and_edited() {
    let lab = Lab::new();
    let (built, moved) = (lab.path("built"), lab.path("moved; $(touch x)"));
    fs::create_dir(&built).unwrap();
    fs::write(
        built.join("a.c"),
        "int main(void) {\n#pragma omp parallel // here\n  for (volatile int i = 0; i < 999999; i++) {}\n}\n",
    )
    .unwrap();
    let target = lab.profile(&lab.build(built.join("a.c").to_str().unwrap(), Compiler::Gnu)).target;
    fs::rename(built, &moved).unwrap();
    view(&lab, &target).shows("--source-dir");

    fs::write(lab.path("editor"), "echo \"editing $1\"; read -r word; sed -i \"s/here/$word/\" \"$2\"")
        .unwrap();
    let mut command = lab.omptop(&[&target, "--source-dir", moved.to_str().unwrap()]);
    let mut viewer = Terminal::start(command.env("EDITOR", "sh editor"), 100, 30);
    viewer.shows("// here").press("e").shows("editing +2").press("quite new\r").shows("// quite new");
    assert!(!lab.path("x").exists());
}

#[test]
fn no_color_ascii_and_resizing_are_respected() {
    let lab = Lab::new();
    let program = start_stuck(&lab, &lab.build("stuck.c", Compiler::Gnu));
    let mut viewer =
        Terminal::start(lab.omptop(&[&program.pid().to_string(), "--ascii"]).env("NO_COLOR", "1"), 80, 24);
    viewer.shows("#pragma omp").shows("q quit");
    let screen = viewer.parser.screen();
    let cells = || (0..24).flat_map(|row| (0..80).filter_map(move |column| screen.cell(row, column)));
    assert!(viewer.screen().is_ascii() && cells().any(vt100::Cell::inverse));
    assert!(cells().all(|cell| [cell.fgcolor(), cell.bgcolor()] == [vt100::Color::Default; 2]));
    viewer.resize(160, 40).shows("Gain Threads");
}
