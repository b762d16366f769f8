//! What one refresh of a local job costs off the draw thread: reading, naming and summarising.

mod generated;

use std::collections::HashSet;
use std::thread;
use std::time::{Duration, Instant};

use omptop::analysis::Scope;
use omptop::source::live::Live;
use omptop::viewer::{Feed, Request, Window};

/// As in the viewer, which matters: caches go cold, and each reading is kept for the recent window.
const PAUSE: Duration = Duration::from_secs(1);

fn main() {
    println!("The peak includes the segments, which hold 64 bytes for each thread and row.");
    println!("threads   rows  whole run ms  last 5 s ms  peak MB");
    for (threads, rows) in [(256, 500), (256, 5000)] {
        let (job, cells) = generated::job(0..1, threads, rows);
        let mut live = Live::new(job);
        let mut refresh = |window| {
            let scope = Scope { detail: Some(HashSet::new()), ..Scope::default() };
            let request = Request { scope, window };
            cells.iter().for_each(|cell| cell.visits.add(1));
            thread::sleep(PAUSE);
            let start = Instant::now();
            live.read().unwrap();
            assert_eq!(live.summarise(&request).unwrap().rows.len(), rows as usize);
            start.elapsed().as_secs_f64() * 1e3
        };
        let [whole, recent] = [Window::Whole, Window::Recent].map(|at| generated::median(|| refresh(at)));
        println!("{threads:7} {rows:6} {whole:13.1} {recent:12.1} {:8}", generated::peak_megabytes());
    }
}
