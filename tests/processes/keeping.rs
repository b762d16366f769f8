//! What was recorded stays until it is saved, and what is never saved takes bounded space.

use std::fs;

use omptop::feed::{Feed, Request, Window};
use omptop::source::job::Job;
use omptop::source::live::Live;

use super::{each, lab_with_step, with_shared_memory};
use crate::support::{Lab, OMPTOP, Program, Report, Running, eventually, output_of, text};

const STEPS: &str = "for _ in $(seq 60); do ./step 0; sleep 0.01; done";

fn await_file(name: &str) -> String {
    format!("until [ -e {name} ]; do sleep 0.05; done")
}

/// The number of steps in a JSON report that a script has written.
fn steps_in(lab: &Lab, step: &Program, file: &str) -> u64 {
    let report = Report::parse(&fs::read_to_string(lab.path(file)).unwrap(), &step.source, file.into());
    let visits = report.one("parallel", "region").visits();
    assert_eq!(each(&report, "steps"), format!("[{}]", visits / 2), "{file}");
    visits / 2
}

#[test]
fn no_command_sweeps_what_a_launcher_has_yet_to_collect() {
    let (lab, step) = lab_with_step();
    let script = format!(
        "$0 run -q -o saved -- sh -c 'kill -STOP $PPID; {STEPS}; $0 list; kill -CONT $PPID' $0
         $0 report saved --format json > json; ls /dev/shm"
    );
    let output = with_shared_memory(&lab, "8m", &script);
    assert_eq!(steps_in(&lab, &step, "json"), 60);
    assert!(!output.contains("omptop-"), "{output}");
}

#[test]
fn a_long_script_is_whole_while_it_runs_and_after_its_launcher_is_killed() {
    let (lab, step) = lab_with_step();
    let [first, killed, second] = ["first", "killed", "second"].map(await_file);
    let script = format!(
        r#"$0 run -q -o saved -- sh -c '{STEPS}; touch first; {killed}; {STEPS}; touch second' &
           {first}
           until [ "$(ls /dev/shm | wc -l)" -lt 12 ]; do sleep 0.05; done
           $0 report $! --format json > live; $0 list
           kill -9 $!; wait $! || touch killed
           {second}
           $0 report $! --format json > by-id; $0 report *.parts --format json > by-folder
           $0 save *.parts -o saved; $0 report saved --format json > by-file"#
    );
    let list = with_shared_memory(&lab, "8m", &script);
    assert_eq!(Vec::from_iter(list.lines().nth(1).unwrap().split_whitespace())[1..4], ["running", "60", "2"]);
    let steps = ["live", "by-id", "by-folder", "by-file"].map(|file| steps_in(&lab, &step, file));
    assert_eq!(steps, [60, 120, 120, 120]);
}

/// The folder is read with an empty `/dev/shm`, as on another host.
#[test]
fn the_folder_of_a_killed_launcher_has_the_steps_before_its_death() {
    let (lab, step) = lab_with_step();
    let script = format!(
        "$0 run -qo saved -- sh -c './step 0; ./step 0 kill; ./step 0; kill -9 $PPID; {}
                                    ./step 0; ./step 0 kill; ./step 0; touch ended' || touch killed
         {}; $0 list",
        await_file("killed"),
        await_file("ended")
    );
    let list = with_shared_memory(&lab, "8m", &script);
    assert_eq!(list.lines().nth(1).unwrap().split_whitespace().nth(2), Some("6"), "{list}");
    with_shared_memory(&lab, "8m", "$0 report *.parts --format json > json");
    assert_eq!(steps_in(&lab, &step, "json"), 6);
}

#[test]
fn clean_leaves_the_folder_of_a_killed_launcher_whole() {
    let (lab, step) = lab_with_step();
    let script = format!(
        "$0 run -qo saved -- sh -c '{STEPS}; until ls *.parts/*.steps >&2; do sleep 0.05; done
                                    kill -STOP $PPID; ./step 0; kill -9 $PPID' || true
         $0 clean 2>&1; ls /dev/shm; $0 report *.parts --format json > json"
    );
    let said = with_shared_memory(&lab, "8m", &script);
    assert!(said.contains("stays in") && said.ends_with("of 0 processes\n"), "{said}");
    assert_eq!(steps_in(&lab, &step, "json"), 61);
}

/// More steps are spooled than a reader keeps apart, and some are in each of the other places.
#[test]
fn thousands_of_steps_after_a_launcher_s_death_still_follow_each_other() {
    let (lab, step) = lab_with_step();
    let script = format!(
        "$0 run -qo saved -- sh -c '{STEPS}; kill -STOP $PPID; ./step 0; ./step 0; kill -9 $PPID
                                    for _ in $(seq 2100); do ./step 0; done; touch ended' || true
         {}; $0 report *.parts --format json > json",
        await_file("ended")
    );
    with_shared_memory(
        &lab,
        "8m",
        &format!("mkdir out; mount -t tmpfs tmpfs out; cd out; ln -s ../step .; {script}; cp json .."),
    );
    assert_eq!(steps_in(&lab, &step, "json"), 2162);
}

#[test]
fn a_long_script_is_saved_whole_and_leaves_nothing_behind() {
    let (lab, step) = lab_with_step();
    let script =
        format!("$0 run -q -o saved -- sh -c '{STEPS}'; $0 report saved --format json > json; ls /dev/shm");
    assert_eq!(with_shared_memory(&lab, "8m", &script), "");
    assert_eq!(steps_in(&lab, &step, "json"), 60);
    assert_eq!(lab.files(), ["cache", "json", "saved", "step"]);
}

#[test]
fn the_time_since_a_mark_holds_exactly_the_steps_after_it() {
    let (lab, _) = lab_with_step();
    let steps = "for _ in $(seq 300); do ./step 0; done; echo done; read line";
    let script = format!("echo $OMPTOP_JOB; {steps}; {steps}");
    let mut run = Running::start(&mut lab.omptop(&["run", "-qo", "saved", "sh", "-c", &script]));
    let mut live = Live::new(Job::named(run.read_line()));
    let mut visits = |is_marked: bool| {
        assert_eq!(run.read_line(), "done");
        eventually("the launcher to add steps up", || {
            lab.files().into_iter().find(|name| name.ends_with(".parts"))
        });
        live.read().unwrap();
        let visits = [Window::Whole, Window::SinceMark].map(|window| {
            let summary = live.summarise(&Request { window, ..Request::default() }).unwrap();
            summary.rows.iter().filter_map(|row| row.visits()).sum::<u64>()
        });
        if is_marked {
            live.mark();
        }
        run.press_enter();
        visits
    };
    assert_eq!([visits(true), visits(false)], [[300, 300], [600, 300]]);
    assert!(run.wait().success());
}

#[test]
fn a_preloaded_run_is_listed_and_can_be_saved_after_its_end() {
    let (lab, step) = lab_with_step();
    let script = "LD_PRELOAD=$($0 paths --agent) ./step 1; $0 list; $0 save; $0 clean; ls /dev/shm";
    let output = with_shared_memory(&lab, "8m", script);
    assert!(
        output.lines().count() == 2 && output.contains("exited") && output.contains("./step 1"),
        "{output}"
    );
    let report = lab.report("step.omptop", &step);
    assert_eq!(
        (each(&report, "state"), report.one("parallel", "region").visits()),
        (r#"["exited"]"#.into(), 2)
    );
}

#[test]
fn a_saved_job_leaves_the_list_and_the_others_stay() {
    let (lab, step) = lab_with_step();
    let script = "agent=$($0 paths --agent); LD_PRELOAD=$agent ./step 1; LD_PRELOAD=$agent ./step 2 & wait
                  $0 save $! -o missing/saved || $0 save $! -o saved; $0 list";
    let list = with_shared_memory(&lab, "8m", script);
    assert!(list.contains("./step 1") && !list.contains("./step 2"), "{list}");
    assert_eq!(lab.report("saved", &step).one("parallel", "region").visits(), 2);
}

#[test]
fn preloaded_runs_take_bounded_space_with_no_omptop_command() {
    let (lab, _) = lab_with_step();
    for ending in ["exit", "kill"] {
        let script = format!(
            "agent=$($0 paths --agent)
             for _ in $(seq 80); do LD_PRELOAD=$agent ./step 0 {ending} || true; done 2>&-; du -k /dev/shm"
        );
        let kilobytes: u32 =
            with_shared_memory(&lab, "8m", &script).split('\t').next().unwrap().parse().unwrap();
        assert!((1..=1024 + 64).contains(&kilobytes), "{ending}: {kilobytes}");
    }
}

#[test]
fn clean_runs_do_not_push_out_a_killed_one() {
    let (lab, _) = lab_with_step();
    let script = "export LD_PRELOAD=$($0 paths --agent); ./step 0 kill || true
                  for _ in $(seq 40); do ./step 0; done; unset LD_PRELOAD; $0 list";
    assert!(with_shared_memory(&lab, "8m", script).contains("killed"));
}

#[test]
fn a_background_child_s_numbers_are_mentioned() {
    let lab = Lab::new();
    let program = lab.build("signals.c", crate::support::Compiler::Gnu);
    let script = "exec 3<&0; ./signals <&3 > started & until [ -s started ]; do sleep 0.02; done";
    let mut command = lab.command(OMPTOP);
    command
        .args(["run", "-qo", "saved", "sh", "-c", script])
        .stderr(fs::File::create(lab.path("said")).unwrap());
    let mut run = Running::start(&mut command);
    assert!(run.wait().success());
    let said = text(&fs::read(lab.path("said")).unwrap());
    assert!(said.contains("has left 1 process running") && said.contains(".parts"), "{said}");
    run.press_enter();
    let parts = eventually("the child's message", || {
        let said = fs::read_to_string(lab.path("said")).ok()?;
        lab.files()
            .into_iter()
            .find(|name| name.ends_with(".parts") && said.contains("outlived `omptop run`"))
    });
    output_of(&mut lab.omptop(&["save", &parts, "-o", "late"]));
    assert_eq!(each(&lab.report("late", &program), "state"), r#"["exited"]"#);
}
