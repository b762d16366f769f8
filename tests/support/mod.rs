//! Builds a program of `tests/programs`, runs it under omptop and reads the JSON report.
//!
//! ```ignore
//! retry(|| {
//!     let lab = Lab::new();
//!     let report = lab.profile(&lab.build("imbalance.c", Compiler::Gnu));
//!     near("total", report.one("parallel", "region").sum(|cell| cell.total_s), 1.92);
//! });
//! ```

mod lab;
mod report;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::thread;
use std::time::{Duration, Instant};

pub use lab::{Compiler, Lab, OMPTOP, Program, Running, output_of, segments_of, text};
pub use report::{Cell, Node, Report};

/// Starts the message of a failure that a busy machine can cause.
const MISSED_TIME: &str = "missed a time: ";

/// Runs `test` up to four times while `timely` fails in it. Any other failure ends it at once.
pub fn retry(test: impl Fn()) {
    for _ in 0..3 {
        let Err(failure) = catch_unwind(AssertUnwindSafe(&test)) else { return };
        if !failure.downcast_ref::<String>().is_some_and(|message| message.starts_with(MISSED_TIME)) {
            resume_unwind(failure);
        }
    }
    test();
}

/// Asserts something that depends on timing, which a busy machine misses now and then.
#[track_caller]
pub fn timely(holds: bool, complaint: impl std::fmt::Display) {
    assert!(holds, "{MISSED_TIME}{complaint}");
}

/// Runs `test` with retries on clang and libomp, then on GCC and libgomp.
pub fn on_both_runtimes(test: impl Fn(&Lab, Compiler)) {
    for compiler in [Compiler::Clang, Compiler::Gnu] {
        println!("with {compiler:?}");
        retry(|| test(&Lab::new(), compiler));
    }
}

/// Within 6% and 0.03.
#[track_caller]
pub fn near(what: &str, got: f64, want: f64) {
    within(what, got, want, 0.03);
}

/// Within 6% and `slack`.
#[track_caller]
pub fn within(what: &str, got: f64, want: f64, slack: f64) {
    timely((got - want).abs() <= slack + 0.06 * want, format!("{what}: {got:.3}, expected {want:.3}"));
}

/// Asks until there is an answer, for half a minute at most.
#[track_caller]
pub fn eventually<T>(what: &str, mut ask: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(answer) = ask() {
            return answer;
        }
        assert!(start.elapsed() < Duration::from_secs(30), "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(25));
    }
}
