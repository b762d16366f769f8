//! Explicit tasks. libgomp copies, aligns and writes into a task's data, so the agent leaves that alone
//! and swaps only the function: each pair of body and node gets a thunk of its own.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::sync::Mutex;

use omptop_shared::{Kind, Phase};

use super::{Caught, run_body};
use crate::interpose::Outcome;
use crate::process::lock;
use crate::recorder::{self, Recorder, TaskNode};
use crate::slots::Registry;
use crate::sys::arch;

type Bodies = Registry<(usize, TaskNode), 64>;
static BODIES: Bodies = Registry::new();

#[unsafe(naked)]
extern "C" fn thunks() {
    arch::thunks!(Bodies::CAPACITY, run)
}

extern "C-unwind" fn run(data: usize, number: u32) {
    let Some(&(body, node)) = BODIES.get(number) else {
        unreachable!("a thunk is passed only with its body")
    };
    let id = data as u64;
    recorder::as_worker(move |recorder| recorder.start_task(node, id));
    run_body(body, data);
    recorder::if_attached(move |recorder| recorder.leave(Kind::Task, id));
}

/// What libgomp should run in place of the task's body.
#[inline(always)]
fn thunk(recorder: &mut Recorder, caught: Caught) -> Option<usize> {
    static NUMBERS: Mutex<BTreeMap<(usize, TaskNode), u32>> = Mutex::new(BTreeMap::new());
    let body = caught.call.argument(0);
    let number = recorder.task_handle(caught.site(Kind::Task).outlining(body), |node| {
        let mut numbers = lock(&NUMBERS);
        let number = numbers.get(&(body, node)).copied().or_else(|| BODIES.add((body, node)))?;
        numbers.insert((body, node), number);
        Some(number)
    })?;
    Some(thunks as *const () as usize + number as usize * arch::THUNK_BYTES)
}

#[inline(always)]
pub fn task(caught: Caught) -> Outcome {
    match recorder::with(move |recorder| thunk(recorder, caught)).flatten() {
        Some(thunk) => caught.call.forward_with(caught.target, 10, &[thunk]),
        None => caught.pass_on(),
    }
}

#[inline(always)]
pub fn taskloop(caught: Caught) -> Outcome {
    const NOGROUP: usize = 1 << 11;
    let body = caught.call.argument(0);
    // libgomp makes the tasks and waits for them in one call, nearly all of which is the wait.
    let phase = if caught.call.argument(5) & NOGROUP == 0 { Phase::Wait } else { Phase::Work };
    let thunk = recorder::with(move |recorder| {
        recorder.enter(caught.site(Kind::Taskloop).outlining(body), phase, 0);
        thunk(recorder, caught)
    });
    let outcome = caught.call.forward_with(caught.target, 11, &[thunk.flatten().unwrap_or(body)]);
    recorder::if_attached(move |recorder| recorder.leave(Kind::Taskloop, 0));
    outcome
}
