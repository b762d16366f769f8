//! speedscope's file format: one weighted profile of all threads together, then one per thread.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::{LazyArray, Options, Output, WAIT_FRAME, parts, write_json};
use crate::analysis::{RowSummary, Summary, ThreadId, ThreadValues};
use crate::text;

/// Nanoseconds of work or wait in a row itself.
#[derive(Clone, Copy)]
struct Sample {
    row: u32,
    waits: bool,
    ns: u64,
}

#[derive(Serialize)]
struct File<Profiles> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    exporter: &'static str,
    name: String,
    shared: Value,
    profiles: Profiles,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "sampled", rename_all = "camelCase")]
struct Sampled<Stacks, Weights> {
    name: String,
    unit: &'static str,
    start_value: u64,
    end_value: u128,
    samples: Stacks,
    weights: Weights,
}

pub(super) fn write(summary: &Summary, _: &Options, out: &mut Output) -> Result<()> {
    // A row's frame has the row's index, and the frame for waiting comes after them all.
    let mut frames: Vec<_> = summary.rows.iter().map(frame).collect();
    frames.push(json!({ "name": WAIT_FRAME }));
    let stacks: Vec<_> = (0..summary.rows.len()).map(|row| stack(summary, row)).collect();
    let (threads, stacks) = (samples(summary), &stacks);
    let profiles = || {
        threads.iter().map(|(&who, samples)| Sampled {
            name: who.map_or_else(|| "all threads".to_owned(), |who| summary.thread_name(who)),
            unit: "nanoseconds",
            start_value: 0,
            end_value: samples.iter().map(|sample| u128::from(sample.ns)).sum(),
            samples: LazyArray(move || {
                samples.iter().map(move |sample| {
                    let stack = &stacks[sample.row as usize];
                    &stack[..stack.len() - usize::from(!sample.waits)]
                })
            }),
            weights: LazyArray(move || samples.iter().map(|sample| sample.ns)),
        })
    };
    let file = File {
        schema: "https://www.speedscope.app/file-format-schema.json",
        exporter: concat!("omptop@", env!("CARGO_PKG_VERSION")),
        name: parts::heading(summary),
        shared: json!({ "frames": frames }),
        profiles: LazyArray(profiles),
    };
    write_json(out, &file)
}

fn frame(row: &RowSummary) -> Value {
    let mut frame = json!({ "name": text::label(&row.place) });
    if let Some((file, line)) = row.place.file.as_deref().zip(row.place.line) {
        (frame["file"], frame["line"]) = (file.into(), line.into());
    }
    frame
}

/// The frames from the root down to a row, followed by the frame for waiting.
fn stack(summary: &Summary, row: usize) -> Vec<u32> {
    let upwards = [summary.rows.len(), row].into_iter().chain(summary.ancestors(row));
    let mut stack: Vec<_> = upwards.map(|frame| frame as u32).collect();
    stack.reverse();
    stack
}

/// Each thread's samples. The key None holds those of all threads together.
fn samples(summary: &Summary) -> BTreeMap<Option<ThreadId>, Vec<Sample>> {
    let mut threads = BTreeMap::from([(None, Vec::new())]);
    for (index, row) in (0..).zip(&summary.rows) {
        let mut add = |who, times: [u64; 2]| {
            let samples =
                [false, true].into_iter().zip(times).map(|(waits, ns)| Sample { row: index, waits, ns });
            threads.entry(who).or_default().extend(samples.filter(|sample| sample.ns > 0));
        };
        let mut all = ThreadValues::default();
        for values in row.threads_seen() {
            add(Some(values.who), [values.self_work_ns(), values.self_wait_ns]);
            all.add(values);
        }
        add(None, [all.self_work_ns(), all.self_wait_ns]);
    }
    threads
}
