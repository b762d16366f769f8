//! Kills the writer, a reader or the launcher at random moments. `OMPTOP_KILLS` sets how many times.

use std::process::Stdio;
use std::time::Duration;
use std::{fs, thread};

use omptop_shared::discovery::{FOLDER, segments_in};
use omptop_shared::reader::Segment;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Compiler, Lab, OMPTOP, Running, eventually};

#[derive(Clone, Copy, Debug)]
enum Victim {
    Writer,
    Viewer,
    Launcher,
}

#[test]
fn whoever_is_killed_the_others_go_on_and_the_profile_can_be_read() {
    let lab = Lab::new();
    let programs = [Compiler::Clang, Compiler::Gnu].map(|compiler| {
        let built = lab.build("harm/churn.c", compiler);
        let path = lab.path(&format!("churn-{compiler:?}"));
        fs::rename(&built.path, &path).unwrap();
        crate::support::Program { path, ..built }
    });
    let mut random = fastrand::Rng::with_seed(9);
    for round in 0..std::env::var("OMPTOP_KILLS").map_or(24, |kills| kills.parse().unwrap()) {
        let (program, victim) =
            (&programs[round % 2], [Victim::Writer, Victim::Viewer, Victim::Launcher][round % 3]);
        let saved = format!("round{round}.omptop");
        // A kill may also come during or after the program's exit, but each runtime's first one must hit it running.
        let must_hit = matches!(victim, Victim::Writer) && round < 6;
        let milliseconds = if must_hit { "20000" } else { "80" };
        let mut launcher = Running::start(
            lab.omptop(&["run", "-o", &saved, "--"]).arg(program).arg(milliseconds).stderr(Stdio::null()),
        );
        assert_eq!(launcher.read_line(), "started");
        let children =
            fs::read_to_string(format!("/proc/{0}/task/{0}/children", launcher.pid())).unwrap_or_default();
        let is_writer =
            |pid: &&str| fs::read_link(format!("/proc/{pid}/exe")).is_ok_and(|exe| exe == program.path);
        let writer =
            children.split_whitespace().find(is_writer).and_then(|pid| Pid::from_raw(pid.parse().ok()?));
        // `script` gives the viewer a terminal, and `exec` lets the signal reach it.
        let watch =
            format!("echo $$ >viewer; exec {OMPTOP} {}", writer.map_or(0, |pid| pid.as_raw_nonzero().get()));
        let viewer = matches!(victim, Victim::Viewer)
            .then(|| Running::start(lab.command("script").args(["-qec", &watch, "/dev/null"])));
        thread::sleep(Duration::from_micros(random.u64(0..100_000)));
        match victim {
            Victim::Writer => drop(writer.map(|pid| kill_process(pid, Signal::KILL))),
            Victim::Viewer => {
                let pid = eventually("the viewer", || {
                    Pid::from_raw(fs::read_to_string(lab.path("viewer")).ok()?.trim().parse().ok()?)
                });
                kill_process(pid, Signal::KILL).ok();
                fs::remove_file(lab.path("viewer")).unwrap();
            }
            Victim::Launcher => launcher.signal(Signal::KILL),
        }
        if !matches!(victim, Victim::Writer) {
            assert_eq!(launcher.read_line(), "finished", "round {round}");
        }
        // The pipe closes when the program has run its exit handlers.
        while !launcher.read_line().is_empty() {}
        launcher.wait();
        drop(viewer);

        // Without its launcher a program leaves its part on disk, or its segment if it had already ended.
        let is_ours = |path: &_| {
            Segment::open(path)
                .is_ok_and(|segment| segment.identity().command[0] == program.path.to_str().unwrap())
        };
        let left: Vec<_> =
            segments_in(FOLDER.as_ref()).into_iter().filter(|path| is_ours(path.as_path())).collect();
        assert!(left.is_empty() || matches!(victim, Victim::Launcher), "round {round} left {left:?}");
        let parts = lab.files().into_iter().find(|name| name.ends_with(".parts"));
        let target = match writer.filter(|_| !left.is_empty()) {
            Some(pid) => pid.as_raw_nonzero().to_string(),
            None => parts.clone().filter(|_| !lab.path(&saved).exists()).unwrap_or(saved),
        };
        let report = lab.report(target, program);
        assert!(report.one("parallel", "region").visits() >= 2, "round {round}: {victim:?}");
        assert!(!must_hit || report.processes()[0]["state"] == "killed", "round {round} missed the writer");
        parts.iter().for_each(|name| fs::remove_dir_all(lab.path(name)).unwrap());
        left.iter().for_each(|path| drop(fs::remove_file(path)));
    }
}
