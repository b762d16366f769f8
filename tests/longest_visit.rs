//! The longest single visit is right, or else unknown.

use std::path::Path;
use std::thread;
use std::time::Duration;

use omptop::feed::{Feed, Request, Window};
use omptop::profile::{Kind, Metric};
use omptop::source::job::Job;
use omptop::source::live::Live;
use rustix::process::Signal;

use crate::support::{Compiler, Lab, Node, Report, Running, near, on_both_runtimes, retry, timely};

fn profile(lab: &Lab, compiler: Compiler, case: &str) -> Report {
    let program = lab.build("longest.c", compiler);
    lab.profile_with(&program, &[], |run| run.arg(&program).arg(case))
}

fn longest(node: &Node) -> Option<f64> {
    node.json.get("longest_visit_s").expect("every node has the key").as_f64()
}

#[track_caller]
fn each_thread_near(node: &Node, seconds: f64) {
    assert_eq!(node.cells.len(), 2);
    node.cells.iter().for_each(|cell| near(&node.kind, cell.longest_visit_s.unwrap(), seconds));
    assert_eq!(longest(node), node.cells.iter().filter_map(|cell| cell.longest_visit_s).reduce(f64::max));
}

#[test]
fn a_workers_visit_ends_with_its_team_and_a_loops_holds_its_barrier() {
    on_both_runtimes(|lab, compiler| {
        let report = profile(lab, compiler, "constructs");
        each_thread_near(report.one("parallel", "team"), 0.3);
        each_thread_near(report.one("loop", "loop"), 0.2);
        near("queueing and holding", longest(report.one("critical", "critical")).unwrap(), 0.1);
        assert_eq!(longest(report.named("function", "main")), None);

        let csv = lab.ask(&["report", &report.target, "--format", "csv"]);
        assert!(csv.lines().next().unwrap().ends_with(",longest_visit_s"));
        let of_loop = csv.lines().filter(|line| line.contains(",loop,"));
        let of_loop = Vec::from_iter(of_loop.map(|line| line.rsplit(',').next().unwrap().parse().ok()));
        let in_json = report.one("loop", "loop").cells.iter().map(|cell| cell.longest_visit_s);
        assert_eq!(of_loop, Vec::from_iter(in_json));
    });
}

#[test]
fn a_region_follows_resets_pauses_and_recursion_and_an_overlapping_one_is_unknown() {
    retry(|| {
        let report = profile(&Lab::new(), Compiler::Gnu, "regions");
        for (name, seconds) in
            [("reset", 0.05), ("across", 0.1), ("recursive", 0.18), ("paused", 0.1), ("first", 0.06)]
        {
            near(name, longest(report.named("region", name)).unwrap(), seconds);
        }
        let parts = report.all("region").into_iter().filter(|row| row.name == "overlapping");
        assert_eq!(Vec::from_iter(parts.map(longest)), [None, None]);
    });
}

#[test]
fn an_untied_task_is_unknown_where_it_runs_in_parts() {
    on_both_runtimes(|lab, compiler| {
        let report = profile(lab, compiler, "tasks");
        near("tied", longest(report.one("task", "tied")).unwrap(), 0.15);
        let untied = report.one("task", "untied");
        match compiler {
            Compiler::Gnu => near("untied", longest(untied).unwrap(), 0.08),
            _ => assert!(
                longest(untied).is_none() && untied.cells.iter().all(|cell| cell.longest_visit_s.is_none())
            ),
        }
    });
}

#[test]
fn an_open_visit_counts_live_after_a_reset_and_up_to_a_kill() {
    on_both_runtimes(|lab, compiler| {
        let program = lab.build("longest.c", compiler);
        let mut running = Running::start(lab.preloaded(&program).arg("open"));
        let pid = running.pid();
        let check = |at_least: f64, earlier_visit_s: f64| {
            let report = lab.report(pid, &program);
            let open = report.named("region", "open");
            let so_far = longest(open).unwrap();
            near("open", open.cells[0].total_s - so_far, earlier_visit_s);
            timely(so_far >= at_least, so_far);
            report
        };
        running.read_line();
        thread::sleep(Duration::from_millis(300));
        each_thread_near(check(0.39, 0.02).one("parallel", "ended"), 0.1);
        running.press_enter();
        running.read_line();
        thread::sleep(Duration::from_millis(100));
        check(0.09, 0.0);

        let mut killed = Running::start(lab.preloaded(&program).arg("open"));
        killed.read_line();
        killed.signal(Signal::KILL);
        killed.wait();
        near(
            "up to the last event",
            longest(lab.report(killed.pid(), &program).named("region", "open")).unwrap(),
            0.1,
        );
    });
}

#[test]
fn no_window_has_a_longest_visit() {
    let lab = Lab::new();
    let mut running = Running::start(lab.preloaded(lab.build("longest.c", Compiler::Gnu)).arg("open"));
    running.read_line();
    let pid = running.pid();
    let mut live = Live::new(Job::new(move |identity| identity.pid == pid));
    live.read().unwrap();
    live.mark();
    live.read().unwrap();
    let mut known = |window| {
        let summary = live.summarise(&Request { window, ..Request::default() }).unwrap();
        let regions = summary.rows.iter().filter(|row| row.place.kind == Kind::Region && row.time_ns() > 0);
        Vec::from_iter(regions.map(|row| row.metric(Metric::LongestVisit).is_some()))
    };
    assert_eq!([known(Window::SinceMark), known(Window::Whole)], [[false; 2], [true; 2]]);
}

#[test]
fn the_steps_of_a_script_merge_by_their_maximum() {
    retry(|| {
        let lab = Lab::new();
        let program = lab.build("longest.c", Compiler::Gnu);
        let report =
            lab.profile_with(&program, &[], |run| run.args(["sh", "-c", "$0 tasks; $0 tasks"]).arg(&program));
        let task = report.one("task", "tied");
        assert_eq!(task.visits(), 6);
        near("tied", longest(task).unwrap(), 0.15);
    });
}

#[test]
fn a_file_of_format_1_has_none() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/format-1.omptop");
    let json = Lab::new().ask(&["report", path.to_str().unwrap(), "--format", "json"]);
    let report = Report::parse(&json, &path, String::new());
    assert!(report.nodes.iter().any(|node| node.visits() > 0));
    assert!(report.nodes.iter().all(|node| longest(node).is_none()));
}
