//! However the viewer ends or stops, the terminal is as it found it.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use omptop::analysis::Summary;
use omptop::feed::{Feed, Request, Status};
use rustix::process::{Pid, Signal, kill_process};

use super::{Terminal, start_stuck, view};
use crate::support::{Compiler, Lab, OMPTOP, eventually};

fn is_restored(viewer: &Terminal) -> bool {
    let screen = viewer.parser.screen();
    let modes = format!("{:?}", viewer.master.get_termios().unwrap().local_flags);
    !screen.alternate_screen()
        && !screen.hide_cursor()
        && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
        && modes.contains("ICANON")
}

fn signal(viewer: &Terminal, signal: Signal) {
    kill_process(Pid::from_raw(viewer.child.process_id().unwrap() as i32).unwrap(), signal).unwrap();
}

fn is_stopped(viewer: &Terminal) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{}/status", viewer.child.process_id().unwrap()));
    status.unwrap().contains("T (stopped)")
}

#[test]
fn keys_and_signals_restore_the_terminal() {
    let lab = Lab::new();
    let program = start_stuck(&lab, &lab.build("stuck.c", Compiler::Gnu));
    let keys = ["q", "/typing\x03"].map(Ok);
    for ending in keys.into_iter().chain([Signal::TERM, Signal::INT, Signal::HUP, Signal::QUIT].map(Err)) {
        let mut viewer = view(&lab, program.pid());
        assert!(!is_restored(viewer.shows("q quit")));
        match ending {
            Ok(keys) => _ = viewer.press(keys),
            Err(which) => signal(&viewer, which),
        }
        assert!(viewer.finish().success() && is_restored(&viewer), "after {ending:?}");
    }
}

#[test]
fn a_suspended_viewer_gives_the_terminal_back_and_redraws_on_its_return() {
    let lab = Lab::new();
    let program = start_stuck(&lab, &lab.build("stuck.c", Compiler::Gnu));
    let mut viewer = view(&lab, program.pid());
    viewer.shows("q quit").press("\x1a");
    eventually("the viewer to stop", || is_stopped(&viewer).then_some(()));
    viewer.until("the shell's screen", is_restored);
    signal(&viewer, Signal::CONT);
    viewer.shows("Region").shows("q quit").press("?").shows("page down");

    signal(&viewer, Signal::STOP);
    eventually("the viewer to stop", || is_stopped(&viewer).then_some(()));
    while viewer.read(Duration::from_millis(200)).is_some() {}
    viewer.parser.process(b"\x1b[2J");
    signal(&viewer, Signal::CONT);
    viewer.shows("page down");
}

#[test]
fn a_viewer_whose_terminal_has_closed_ends_even_without_the_signal() {
    let lab = Lab::new();
    let target = lab.profile(&lab.build("tail_calls.c", Compiler::Gnu)).target;
    // The viewer is left behind in a session of its own, which no hang-up reaches.
    let script = r#"exec 3<&0; setsid -w sh -c '"$0" "$1" <&3; touch ended' "$0" "$1""#;
    let mut command = lab.command("script");
    command.args(["-qc", "exec sh -c \"$SCRIPT\" \"$OMPTOP\" \"$TARGET\"", "/dev/null"]);
    let mut viewer =
        Terminal::start(command.envs([("SCRIPT", script), ("OMPTOP", OMPTOP), ("TARGET", &target)]), 80, 24);
    viewer.shows("q quit");
    signal(&viewer, Signal::KILL);
    eventually("the viewer to end", || lab.path("ended").exists().then_some(()));
}

struct Panicking;

impl Feed for Panicking {
    fn read(&mut self) -> Result<Status> {
        panic!("a fault in the feed")
    }

    fn summarise(&mut self, _: &Request) -> Result<Summary> {
        unreachable!()
    }

    fn mark(&mut self) {}

    fn save(&mut self) -> Result<PathBuf> {
        unreachable!()
    }

    fn set_sampling(&mut self, _: bool) -> Result<()> {
        unreachable!()
    }
}

/// Runs itself in a terminal, where it is the viewer.
#[test]
fn a_panic_restores_the_terminal_and_stays_readable() {
    if std::env::var_os("IS_THE_VIEWER").is_some() {
        return assert!(omptop::viewer::watch(Box::new(Panicking), &Default::default()).is_err());
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command
        .args(["--nocapture", "--exact", "viewer::leaving::a_panic_restores_the_terminal_and_stays_readable"])
        .env("IS_THE_VIEWER", "1");
    let mut viewer = Terminal::start(&command, 100, 200);
    assert!(viewer.finish().success() && is_restored(&viewer));
    assert!(viewer.screen().contains("a fault in the feed"), "{}", viewer.screen());
}
