//! What one refresh of a local job costs off the draw thread: reading, naming and summarising.

mod generated;

use std::collections::HashSet;
use std::time::Instant;

use omptop::analysis::Scope;
use omptop::source::live::Live;
use omptop::viewer::{Feed, Request};

fn main() {
    let request =
        Request { scope: Scope { detail: Some(HashSet::new()), ..Scope::default() }, ..Request::default() };
    println!("threads   rows  refresh ms");
    for (threads, rows) in [(8, 100), (64, 500), (256, 500), (256, 5000)] {
        let mut live = Live::new(generated::job(0..1, threads, rows));
        let milliseconds = generated::median(|| {
            let start = Instant::now();
            live.read().unwrap();
            assert_eq!(live.summarise(&request).unwrap().rows.len(), rows as usize);
            start.elapsed().as_secs_f64() * 1e3
        });
        println!("{threads:7} {rows:6} {milliseconds:11.1}");
    }
}
