//! The reports for MPI users, on a real job.

use super::OPEN_MPI;
use crate::support::{Lab, near, output_of, retry, timely, within};

/// The words of the lines under `title` that start with `first`.
fn lines<'a>(text: &'a str, title: &str, first: &str) -> Vec<Vec<&'a str>> {
    let section = text.split_once(title).expect(title).1.split("\n\n").next().unwrap();
    let words = section.lines().map(|line| Vec::from_iter(line.split_whitespace()));
    words.filter(|words| words.first() == Some(&first)).collect()
}

fn number(word: &str) -> f64 {
    word.trim_matches(['[', ']', ',']).parse().unwrap()
}

#[test]
fn callsites_and_runtime_report_show_the_early_ranks_wait() {
    retry(|| {
        let lab = Lab::new();
        let report = OPEN_MPI.profile(&lab, &lab.build("ranks.c", OPEN_MPI.compiler), 2);
        let text = lab.ask(&["report", &report.target, "--format", "callsites"]);
        let seconds = |rank| {
            lines(&text, "MPI time", rank)[0][1..3].iter().map(|word| number(word)).collect::<Vec<_>>()
        };
        within("rank 0 outside MPI", seconds("0")[0] - seconds("0")[1], 0.2, 0.1);
        within("rank 1 outside MPI", seconds("1")[0] - seconds("1")[1], 0.6, 0.1);
        let top = &lines(&text, "Top sites by time", "MPI_Allreduce")[0];
        near("time", number(top[2]), 0.4);
        near("variation", number(top[6]), 2_f64.sqrt());
        assert_eq!(lines(&text, "Call sites", top[1])[0][3], format!("ranks.c:{}", report.line("reduce")));
        assert_eq!(lines(&text, "Top sites by bytes", "MPI_Allreduce")[0][2..], ["4", "128", "32", "100.00"]);
        let ranks = lines(&text, "Sites by rank", "MPI_Allreduce");
        assert_eq!(
            Vec::from_iter(ranks.iter().map(|row| [row[2], row[3], row[8]])),
            [["0", "2", "64"], ["1", "2", "64"]]
        );

        let text = lab.ask(&["report", &report.target, "--format", "runtime-report"]);
        for (word, seconds) in lines(&text, "Path", "parallel")[0][2..5].iter().zip([0.2, 0.6, 0.4]) {
            near("the region's time per rank", number(word), seconds);
        }
    });
}

#[test]
fn callsites_show_each_ranks_longest_call() {
    retry(|| {
        let lab = Lab::new();
        let report = OPEN_MPI.profile(&lab, &lab.build("mpi/longest.c", OPEN_MPI.compiler), 2);
        let text = lab.ask(&["report", &report.target, "--format", "callsites"]);
        let ranks = lines(&text, "Sites by rank", "MPI_Allreduce");
        near("the early rank's time", number(ranks[0][4]), 0.5);
        near("the early rank's Max", number(ranks[0][9]), 0.3);
        near("the late rank's Max", number(ranks[1][9]), 0.0);
        near(
            "the row's",
            report.named("mpi", "MPI_Allreduce").json["longest_visit_s"].as_f64().unwrap(),
            0.3,
        );
    });
}

#[test]
fn the_timer_table_has_process_columns() {
    retry(|| {
        let lab = Lab::new();
        let report = OPEN_MPI.profile(&lab, &lab.build("mpi/phases.c", OPEN_MPI.compiler), 2);
        let text = lab.ask(&["report", &report.target, "--format", "lmdz"]);
        let row = &lines(&text, "Processes (2)", "after")[0];
        for (word, seconds) in row[2..5].iter().zip([0.3, 0.2, 0.4]) {
            near("mean, min and max", number(word), seconds);
        }
    });
}

#[test]
fn the_example_has_a_late_rank() {
    retry(|| {
        let lab = Lab::new();
        let program = lab.build_with("../../examples/halo.c", OPEN_MPI.compiler, &["-lm"]);
        let launch = ["mpirun", "-n", "2", program.path.to_str().unwrap(), "100"];
        let report = lab.profile_with(&program, &[], |run| run.args(launch).env("OMP_NUM_THREADS", "1"));
        assert_eq!(
            report.stdout,
            output_of(lab.command(launch[0]).args(&launch[1..]).env("OMP_NUM_THREADS", "1"))
        );
        timely(report.stderr.contains("1. late rank in parallel halo.c"), &report.stderr);
    });
}
