//! The JSON report, with times in seconds.

use anyhow::Result;
use omptop_shared::snapshot::State;
use serde::ser::{Serialize, SerializeStruct, Serializer};
use serde_json::{Map, Value, json};

use super::{Lazy, Options, Out, seconds, write_json};
use crate::analysis::{
    Amount, Finding, Metric, ProcessSummary, Spread, Summary, ThreadSummary, ThreadValues,
};
use crate::profile::Kind;

pub(super) fn write(summary: &Summary, _: &Options, out: &mut Out) -> Result<()> {
    write_json(out, &Report(summary))
}

struct Report<'a>(&'a Summary);

impl Serialize for Report<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Report(summary) = *self;
        let mut report = serializer.serialize_struct("Report", 6)?;
        report.serialize_field("processes", &Lazy(|| summary.processes.iter().map(process)))?;
        report.serialize_field("dropped", &summary.dropped)?;
        report.serialize_field("warnings", &summary.warnings)?;
        report.serialize_field("efficiency", &summary.efficiency())?;
        report.serialize_field(
            "findings",
            &Lazy(|| summary.findings().into_iter().map(|one| finding(summary, one))),
        )?;
        report
            .serialize_field("tree", summary.rows.first().map(|_| Node { summary, index: 0 }).as_slice())?;
        report.end()
    }
}

fn process(process: &ProcessSummary) -> Value {
    let identity = &process.identity;
    let state = match process.state {
        State::Running => "running",
        State::Exited => "exited",
        State::Killed { .. } => "killed",
    };
    json!({
        "pid": identity.pid,
        "rank": identity.rank,
        "host": identity.host,
        "program": identity.program,
        "command": identity.command,
        "runtimes": process.runtimes,
        "state": state,
        "paused": process.paused,
        "elapsed_s": seconds(process.elapsed_ns),
        "threads": process.threads.iter().map(thread).collect::<Value>(),
    })
}

fn thread(thread: &ThreadSummary) -> Value {
    let states: Map<_, _> =
        thread.states.iter().map(|(state, ns)| (state.key().into(), seconds(ns).into())).collect();
    json!({
        "thread": thread.number,
        "tid": thread.tid,
        "life_s": seconds(thread.life_ns),
        "cpus": (!thread.cpus.is_empty()).then(|| thread.cpus.to_string()),
        "states": states,
    })
}

fn finding(summary: &Summary, finding: Finding) -> Value {
    let place = &summary.rows[finding.row].place;
    json!({
        "rule": finding.rule,
        "kind": place.kind,
        "name": place.name,
        "file": place.file,
        "line": place.line,
        "gain_s": seconds(finding.gain_ns),
        "evidence": finding.evidence,
        "advice": finding.advice,
    })
}

struct Node<'a> {
    summary: &'a Summary,
    index: usize,
}

impl Serialize for Node<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Node { summary, index } = *self;
        let row = &summary.rows[index];
        let mut node = serializer.serialize_struct("Node", 15)?;
        self.own_fields(&mut node)?;
        node.serialize_field(
            "children",
            &Lazy(|| row.children.iter().map(|&index| Node { summary, index })),
        )?;
        node.end()
    }
}

impl Node<'_> {
    /// Apart from `serialize`, whose frame is on the stack once for each level of the tree.
    #[inline(never)]
    fn own_fields<Fields: SerializeStruct>(&self, node: &mut Fields) -> Result<(), Fields::Error> {
        let row = &self.summary.rows[self.index];
        let place = &row.place;
        node.serialize_field("kind", &place.kind)?;
        node.serialize_field("name", &place.name)?;
        node.serialize_field("detail", &place.detail)?;
        node.serialize_field("file", &place.file)?;
        node.serialize_field("line", &place.line)?;
        node.serialize_field("time_s", &seconds(row.time_ns()))?;
        node.serialize_field("gain_s", &seconds(row.gain_ns()))?;
        node.serialize_field("visits", &row.visits())?;
        node.serialize_field("iterations", &row.iterations())?;
        node.serialize_field("bytes", &row.bytes())?;
        node.serialize_field("threads", &Statistics::from(row.threads(Metric::Busy)))?;
        node.serialize_field("ranks", &Statistics::from(row.ranks(Metric::Busy)))?;
        let spots = self.summary.hot(self.index);
        let in_runtime = spots.iter().filter(|spot| spot.in_runtime).map(|spot| spot.samples);
        node.serialize_field("runtime_samples", &in_runtime.fold(0, u64::saturating_add))?;
        let hot = || {
            let own = spots.iter().filter(|spot| !spot.in_runtime);
            own.map(|spot| Hot {
                function: &spot.function,
                file: &spot.file,
                line: spot.line,
                samples: spot.samples,
            })
        };
        node.serialize_field("hot", &Lazy(hot))?;
        node.serialize_field(
            "cells",
            &Lazy(|| row.threads_seen().iter().map(|values| Cell::new(values, place.kind))),
        )
    }
}

#[derive(serde::Serialize)]
struct Statistics<Who> {
    mean: f64,
    min: f64,
    max: f64,
    diff_pct: Option<f64>,
    slowest: Option<Who>,
}

impl<Who> From<Spread<Who>> for Statistics<Who> {
    fn from(spread: Spread<Who>) -> Self {
        let [mean, min, max] = [spread.mean_ns, spread.min_ns, spread.max_ns].map(seconds);
        Statistics { mean, min, max, diff_pct: spread.diff_pct, slowest: spread.slowest }
    }
}

#[derive(serde::Serialize)]
struct Hot<'a> {
    function: &'a str,
    file: &'a Option<String>,
    line: Option<u32>,
    samples: u64,
}

#[derive(serde::Serialize)]
struct Cell {
    process: u32,
    thread: u32,
    visits: u64,
    total_s: f64,
    self_s: f64,
    wait_s: f64,
    iterations: Option<u64>,
    bytes: Option<u64>,
}

impl Cell {
    fn new(values: &ThreadValues, kind: Kind) -> Cell {
        Cell {
            process: values.who.process,
            thread: values.who.thread,
            visits: values.visits,
            total_s: seconds(values.total_ns),
            self_s: seconds(values.self_ns),
            wait_s: seconds(values.wait_ns),
            iterations: values.count_of(Amount::Iterations, kind),
            bytes: values.count_of(Amount::Bytes, kind),
        }
    }
}
