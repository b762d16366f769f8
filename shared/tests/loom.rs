//! Checks the timers' protocol under every interleaving and reordering that the memory model allows.

use loom::sync::{Arc, atomic};
use loom::thread;

#[allow(dead_code, reason = "the checks need only part of it")]
#[path = "../src/timers.rs"]
mod timers;

use timers::{Position, TeamEnd, Timer};

const START: u64 = 1000;

#[derive(Default)]
struct Worker {
    position: Position,
    idle: Timer,
    work: Timer,
    wait: Timer,
    team: TeamEnd,
}

fn address<T>(value: &T) -> u64 {
    std::ptr::from_ref(value) as u64
}

impl Worker {
    /// Works from 10 ticks after the start to 30, then waits at the join barrier.
    fn at_the_barrier() -> Arc<Worker> {
        let worker = Arc::new(Worker::default());
        let Worker { position, idle, work, wait, team } = &*worker;
        position.start(idle, START);
        position.join(team, START + 10);
        position.switch(idle, work, START + 10);
        position.switch(work, wait, START + 30);
        worker
    }

    /// The wait as the reader finds it.
    fn read_wait(&self, now: u64) -> u64 {
        let timer_at =
            |at| [&self.idle, &self.work, &self.wait].into_iter().find(|&timer| address(timer) == at);
        let position =
            self.position.snapshot(timer_at, |at| (at == address(&self.team)).then_some(&self.team));
        match position.parked {
            Some((_, ticks)) if position.running == address(&self.wait) => ticks,
            _ => self.wait.read(&self.position, now),
        }
    }
}

fn check(model: impl Fn() + Send + Sync + 'static) {
    let mut checker = loom::model::Builder::new();
    checker.preemption_bound = Some(3);
    checker.check(model);
}

#[test]
fn a_reader_gets_a_whole_value_wherever_the_writer_is() {
    check(|| {
        let worker = Worker::at_the_barrier();
        let writer = Arc::clone(&worker);
        let writing = thread::spawn(move || {
            writer.position.switch(&writer.wait, &writer.work, START + 40);
            writer.position.switch(&writer.work, &writer.wait, START + 70);
        });
        // Read at 35: still open then, closed at 40, or open again and counted to the edge at 70.
        let ticks = worker.wait.read(&worker.position, START + 35);
        assert!([5, 10].contains(&ticks), "{ticks}");
        writing.join().unwrap();
    });
}

#[test]
fn idle_time_never_counts_as_wait_while_the_worker_wakes() {
    check(|| {
        let worker = Worker::at_the_barrier();
        worker.team.set(START + 50);
        let writer = Arc::clone(&worker);
        let writing = thread::spawn(move || {
            let Worker { position, idle, work, wait, team } = &*writer;
            position.switch(wait, idle, position.end_in(team).unwrap());
            position.join(team, START + 9000);
            position.switch(idle, work, START + 9000);
        });
        assert_eq!(worker.read_wait(START + 9000), 20);
        writing.join().unwrap();
    });
}

#[test]
fn a_worker_that_its_team_left_behind_keeps_its_own_end() {
    check(|| {
        let worker = Worker::at_the_barrier();
        worker.team.set(START + 50);
        let leader = Arc::clone(&worker);
        let leading = thread::spawn(move || {
            leader.position.release(leader.team.get());
            leader.team.set(START + 9000);
        });
        assert_eq!(worker.read_wait(START + 9500), 20);
        leading.join().unwrap();
    });
}

#[test]
fn a_late_notice_from_an_earlier_team_changes_nothing() {
    check(|| {
        let worker = Worker::at_the_barrier();
        let notices = [START + 5, START + 50].map(|end| {
            let worker = Arc::clone(&worker);
            thread::spawn(move || worker.position.release(end))
        });
        notices.into_iter().for_each(|notice| notice.join().unwrap());
        assert_eq!(worker.read_wait(START + 9500), 20);
    });
}
