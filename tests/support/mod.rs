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

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;
use std::time::{Duration, Instant};

pub use lab::{Compiler, Lab, OMPTOP, Program, Running, output_of, segments_of, text};
pub use report::{Cell, Node, Report};

/// A busy machine oversleeps now and then; a wrong result fails every time.
pub fn retry(test: impl Fn()) {
    if (0..3).all(|_| catch_unwind(AssertUnwindSafe(&test)).is_err()) {
        test();
    }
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
    assert!((got - want).abs() <= slack + 0.06 * want, "{what}: {got:.3}, expected {want:.3}");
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
