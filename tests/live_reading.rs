//! The reader against a writer that is busy, stuck, stopped or killed, and against damaged segments.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, thread};

use omptop_shared::discovery::segments_in;
use omptop_shared::reader::{ReadError, Segment};
use omptop_shared::snapshot::{Snapshot, State};
use rustix::process::Signal;

use crate::support::{
    Compiler, Lab, Running, eventually, near, on_both_runtimes, segments_of, timely, within,
};

fn segment_of(program: &Running) -> PathBuf {
    segments_of(program.pid()).remove(0)
}

fn churn(lab: &Lab, compiler: Compiler) -> Running {
    let mut program = Running::start(lab.preloaded(lab.build("harm/churn.c", compiler)).arg("60000"));
    assert_eq!(program.read_line(), "started");
    program
}

fn all_visits(snapshot: &Snapshot) -> u64 {
    snapshot.threads.iter().flat_map(|thread| &thread.counters).map(|(_, counters)| counters.visits).sum()
}

/// A thread's counters may be read a moment apart, but never a whole interval off.
fn assert_possible(snapshot: &Snapshot) {
    assert!(snapshot.threads.iter().any(|thread| thread.number == 0));
    for thread in &snapshot.threads {
        let counted: u64 = thread.counters.iter().map(|(_, counters)| counters.self_ns()).sum();
        assert!(thread.life_ns <= snapshot.elapsed_ns);
        within("time beyond a thread's life", counted.saturating_sub(thread.life_ns) as f64 / 1e9, 0.0, 0.02);
        if thread.number == 0 {
            within("the first thread's time", counted as f64 / 1e9, snapshot.elapsed_ns as f64 / 1e9, 0.02);
        }
    }
}

#[test]
fn every_snapshot_of_a_busy_or_stopped_writer_adds_up() {
    on_both_runtimes(|lab, compiler| {
        let program = churn(lab, compiler);
        let mut segment = Segment::open(&segment_of(&program)).unwrap();
        let mut visits = 0;
        for round in 0..3000 {
            let snapshot = segment.snapshot().unwrap();
            assert_possible(&snapshot);
            let now = all_visits(&snapshot);
            assert!(now >= std::mem::replace(&mut visits, now) && snapshot.state == State::Running);
            if round % 100 == 0 {
                program.signal(if round % 200 == 0 { Signal::STOP } else { Signal::CONT });
                thread::sleep(Duration::from_millis(5));
            }
        }
        eventually("the writer to go on", || {
            (all_visits(&segment.snapshot().unwrap()) > visits + 100).then_some(())
        });
    });
}

#[test]
fn an_open_interval_counts_live_and_a_killed_process_stays_readable() {
    on_both_runtimes(|lab, compiler| {
        let program = lab.build("stuck.c", compiler);
        let mut running = Running::start(&mut lab.preloaded(&program));
        running.read_line();
        thread::sleep(Duration::from_millis(300));
        near(
            "wait in a finished region",
            lab.report(running.pid(), &program).one("parallel", "done").sum(|cell| cell.wait_s),
            0.0,
        );
        running.press_enter();
        running.read_line();
        thread::sleep(Duration::from_millis(400));
        let report = lab.report(running.pid(), &program);
        let cells = report.one("parallel", "stuck").visitors();

        let mut watching = Segment::open(&segment_of(&running)).unwrap();
        let before = watching.snapshot().unwrap().elapsed_ns;
        running.signal(Signal::KILL);
        running.wait();
        let seen = eventually("the death", || {
            watching.snapshot().ok().filter(|snapshot| snapshot.state != State::Running)
        });
        assert_eq!(seen.state, State::Killed { seen: true });
        assert!(seen.elapsed_ns >= before);
        // Nobody who opens it now knows how long the region stayed open.
        let late = Segment::open(&segment_of(&running)).unwrap().snapshot().unwrap();
        assert_eq!(late.state, State::Killed { seen: false });
        timely(late.elapsed_ns < before - 300_000_000, "the open region was counted past its last event");
        let busy_and_waiting =
            Vec::from_iter(cells.iter().map(|cell| (cell.busy_s() > 0.35, cell.wait_s > 0.35)));
        timely(
            busy_and_waiting == [(false, true), (false, true), (true, false), (false, true)],
            format!("{cells:?}"),
        );
    });
}

#[test]
fn a_segment_is_private_and_a_link_or_a_shared_file_is_not_trusted() {
    let lab = Lab::new();
    let program = churn(&lab, Compiler::Gnu);
    let segment = segment_of(&program);
    assert_eq!(fs::metadata(&segment).unwrap().permissions().mode() & 0o777, 0o600);
    std::os::unix::fs::symlink(&segment, lab.path("omptop-1-a")).unwrap();
    fs::write(lab.path("omptop-2-b"), b"").unwrap();
    fs::set_permissions(lab.path("omptop-2-b"), fs::Permissions::from_mode(0o666)).unwrap();
    fs::write(lab.path("omptop-3-c"), b"").unwrap();
    fs::set_permissions(lab.path("omptop-3-c"), fs::Permissions::from_mode(0o600)).unwrap();
    assert_eq!(segments_in(&lab.path("")), [lab.path("omptop-3-c")]);
    for name in ["omptop-1-a", "omptop-2-b"] {
        assert!(matches!(Segment::open(&lab.path(name)), Err(ReadError::Io(_))));
    }
}

/// `OMPTOP_FUZZ_ROUNDS` makes this a long run.
#[test]
fn a_damaged_segment_gives_an_error_or_a_sound_tree() {
    let lab = Lab::new();
    let program = lab.build("harm/churn.c", Compiler::Clang);
    // With a launcher that is not on this host, the agent leaves a copy of its segment.
    let spooling = [("OMPTOP_LAUNCHER", "elsewhere-0-0"), ("OMPTOP_SPOOL", "spool"), ("OMPTOP_SAMPLE", "1")];
    assert!(lab.preloaded(&program).arg("50").envs(spooling).output().unwrap().status.success());
    let path = &segments_in(&lab.path("spool"))[0];
    let whole = fs::read(path).unwrap();
    let read = |bytes: &[u8]| {
        fs::write(path, bytes).map_err(ReadError::Io).and_then(|()| Segment::open(path)?.snapshot())
    };
    assert_possible(&read(&whole).unwrap());
    assert!(matches!(read(&whole[..whole.len() / 2]), Err(ReadError::Damaged("cut short"))));
    assert!(matches!(read(&[&whole[..8], &[9], &whole[9..]].concat()), Err(ReadError::OtherVersion(9))));

    let in_use: Vec<usize> = (0..whole.len()).step_by(8).filter(|&at| whole[at..at + 8] != [0; 8]).collect();
    let rounds = std::env::var("OMPTOP_FUZZ_ROUNDS").map_or(1500, |rounds| rounds.parse().unwrap());
    let (mut random, mut refused) = (fastrand::Rng::with_seed(7), 0);
    for _ in 0..rounds {
        let mut bytes = whole.clone();
        for _ in 0..random.usize(1..4) {
            let [at, other] = [(); 2].map(|()| in_use[random.usize(0..in_use.len())]);
            let word = u64::from_ne_bytes(whole[at..at + 8].try_into().unwrap());
            // Offsets of other records make cycles and overlaps.
            let choices = [
                word ^ 1 << random.usize(0..64),
                other as u64 & !63,
                other as u64,
                u64::MAX,
                0,
                random.u64(..),
            ];
            bytes[at..at + 8].copy_from_slice(&choices[random.usize(0..choices.len())].to_ne_bytes());
        }
        let Ok(snapshot) = read(&bytes).inspect_err(|_| refused += 1) else { continue };
        let nodes = &snapshot.catalog.nodes;
        assert!(nodes.iter().enumerate().skip(1).all(|(index, node)| (node.parent as usize) < index));
        assert!(
            snapshot
                .threads
                .iter()
                .flat_map(|thread| &thread.counters)
                .all(|(node, _)| (node as usize) < nodes.len())
        );
    }
    assert!((rounds / 20..rounds - rounds / 20).contains(&refused), "{refused} of {rounds} refused");
}
