//! The cache lines that the agent makes cores pass to each other, counted in a trace of every memory access.
//! Valgrind runs the threads in turns, so the counts hold for teams larger than the machine.

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::process::Stdio;

use crate::Tools;
use crate::support::{Compiler, Lab, Program};

const LINE_BYTES: u64 = 64;
const REGIONS: u32 = 10;
const TRACER: [&str; 3] = ["--tool=lackey", "--trace-mem=yes", "--trace-sched=yes"];

#[derive(Default)]
struct Line {
    /// The threads whose caches hold it, since its last write.
    holders: HashSet<u32>,
    is_written: bool,
    is_written_by_agent: bool,
    /// The threads on which the agent has written it in the regions that count.
    writers: HashSet<u32>,
}

#[derive(Default)]
struct Caches {
    mark: u64,
    agent: Range<u64>,
    marks_passed: u32,
    thread: u32,
    is_in_agent: bool,
    lines: HashMap<u64, Line>,
    accesses: u64,
    /// Of lines that the agent wrote on another thread, by any code.
    own_fetches: u32,
    /// Of lines that other code wrote, by the agent.
    other_fetches: u32,
}

impl Caches {
    fn follow(&mut self, entry: &str) -> Option<()> {
        let hex = |text| u64::from_str_radix(text, 16).ok();
        match entry.split_whitespace().collect::<Vec<_>>()[..] {
            ["places", mark, start, end] => (self.mark, self.agent) = (hex(mark)?, hex(start)?..hex(end)?),
            [_, thread, "acquired", ..] => {
                self.thread = thread.trim_matches(|c: char| !c.is_numeric()).parse().ok()?
            }
            ["I", place] => self.is_in_agent = self.agent.contains(&hex(place.split_once(',')?.0)?),
            [kind @ ("L" | "S" | "M"), place] => self.access(hex(place.split_once(',')?.0)?, kind != "L"),
            _ => {}
        }
        Some(())
    }

    fn access(&mut self, address: u64, writes: bool) {
        self.marks_passed += u32::from(writes && address == self.mark);
        let line = self.lines.entry(address / LINE_BYTES).or_default();
        let is_fetched = line.holders.insert(self.thread) && line.is_written;
        if self.marks_passed == 1 {
            self.accesses += u64::from(self.is_in_agent);
            self.own_fetches += u32::from(is_fetched && line.is_written_by_agent);
            self.other_fetches += u32::from(is_fetched && !line.is_written_by_agent && self.is_in_agent);
            line.writers.extend((writes && self.is_in_agent).then_some(self.thread));
        }
        if writes {
            line.holders.retain(|&holder| holder == self.thread);
            (line.is_written, line.is_written_by_agent) = (true, self.is_in_agent);
        }
    }
}

/// None without Valgrind.
fn trace(lab: &Lab, tools: &Tools, program: &Program, threads: u32) -> Option<Caches> {
    let mut command = tools.agent.command(lab, "valgrind", threads);
    command.args(TRACER).arg(program).arg(REGIONS.to_string()).env("OMP_WAIT_POLICY", "passive");
    let mut child = command.stderr(Stdio::piped()).spawn().ok()?;
    let mut caches = Caches::default();
    for entry in BufReader::new(child.stderr.take().unwrap()).lines() {
        caches.follow(&entry.unwrap());
    }
    assert!(child.wait().unwrap().success() && caches.marks_passed == 2 && caches.accesses > 0, "no trace");
    Some(caches)
}

pub fn sharing(lab: &Lab, tools: &Tools) {
    println!(
        "per thread and region  threads  agent's accesses  its lines fetched  others' fetched  lines with two writers"
    );
    for (name, compiler) in [("libomp", Compiler::Clang), ("libgomp", Compiler::Gnu)] {
        // Valgrind 3.19 cannot read all of DWARF 5.
        let program = lab.build_with("bench/sharing.c", compiler, &["-gdwarf-4"]);
        for threads in [2, 16, 256] {
            let Some(caches) = trace(lab, tools, &program, threads) else {
                return println!("sharing: install Valgrind");
            };
            let [accesses, own, others] =
                [caches.accesses as f64, caches.own_fetches.into(), caches.other_fetches.into()]
                    .map(|count| count / f64::from(REGIONS * threads));
            let shared = caches.lines.values().filter(|line| line.writers.len() > 1).count();
            println!("{name:22}{threads:8}{accesses:18.0}{own:19.2}{others:17.2}{shared:24}");
        }
    }
}
