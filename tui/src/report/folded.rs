//! Folded stacks: each row's self time over all threads, in nanoseconds, with its wait as a frame of its own.

use std::io::Write;

use anyhow::Result;

use super::{Options, Output, WAIT_FRAME};
use crate::analysis::Summary;
use crate::profile::Place;
use crate::text;

pub(super) fn write(summary: &Summary, _: &Options, out: &mut Output) -> Result<()> {
    let mut stack = Vec::new();
    for row in &summary.rows {
        stack.truncate(row.depth);
        stack.push(frame(&row.place));
        let own = row.threads_seen().iter().map(|values| (values.self_work_ns(), values.self_wait_ns));
        let (work_ns, wait_ns) =
            own.fold((0, 0), |sum, (work, wait)| (sum.0 + work as u128, sum.1 + wait as u128));
        if work_ns > 0 {
            writeln!(out, "{} {work_ns}", stack.join(";"))?;
        }
        if wait_ns > 0 {
            writeln!(out, "{};{WAIT_FRAME} {wait_ns}", stack.join(";"))?;
        }
    }
    Ok(())
}

/// The format has no quoting. A semicolon would end the frame, and a last word that is a number would be
/// taken for the first of the two counts of a differential graph.
fn frame(place: &Place) -> String {
    let label = text::label(place).replace(';', r"\u{3b}");
    match label.trim_end().rsplit_once(char::is_whitespace) {
        Some((words, last)) if last.parse::<f64>().is_ok() => format!("{words}_{last}"),
        _ => label,
    }
}
