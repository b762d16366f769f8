//! Loops whose chunks libgomp hands out, and sections.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use omptop_shared::{Kind, Phase};

use super::Caught;
use super::table::{FAMILY, Symbol};
use crate::interpose::{Call, Outcome, call_function};
use crate::recorder::{self, Progress, Recorder, Site};

#[derive(Clone, Copy)]
pub struct Loop(pub Range, pub Schedule);

/// How a function's arguments give the iterations.
#[derive(Clone, Copy)]
pub enum Range {
    /// Start, end and step, from this argument on.
    Signed(usize),
    /// Direction, start, end and step.
    Unsigned,
    /// The number of nested loops and their counts, of which the first is shared out.
    Counts,
}

/// After the range come a schedule if it is `Argument`, a chunk size unless it is `Runtime`, and the two
/// places for the first chunk's bounds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Schedule {
    Static,
    Dynamic,
    Guided,
    Runtime,
    Argument,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Next {
    Free,
    /// A thread of an ordered loop waits for its turn before it gets another chunk.
    InTurn,
}

/// A worksharing construct that is about to begin.
#[derive(Clone, Copy)]
pub struct Work {
    site: Site,
    iterations: Option<u64>,
    step: i64,
}

impl Work {
    #[inline(always)]
    pub fn begin(self, recorder: &mut Recorder) {
        recorder.begin_work(self.site, self.iterations);
        *recorder.progress() =
            Progress { is_loop: self.iterations.is_some(), step: self.step, ..Progress::default() };
        if self.iterations.is_some() {
            recorder.add_iterations(0);
        }
    }
}

impl Range {
    #[inline(always)]
    fn end(self) -> usize {
        match self {
            Range::Signed(first) => first + 3,
            Range::Unsigned => 4,
            Range::Counts => 2,
        }
    }
}

#[inline(always)]
fn iterations(start: u64, end: u64, step: i64) -> u64 {
    match step {
        1 => end.wrapping_sub(start),
        0 => 0,
        ..0 => start.wrapping_sub(end).div_ceil(step.unsigned_abs()),
        _ => end.wrapping_sub(start).div_ceil(step.unsigned_abs()),
    }
}

/// A loop, or sections if `shape` is none. `outlined` is the body of a combined construct, or zero.
#[inline(always)]
pub fn describe(call: &Call, shape: Option<Loop>, outlined: usize) -> Work {
    let site = |kind| Site::new(kind, call.return_address()).outlining(outlined);
    let Some(Loop(range, schedule)) = shape else {
        return Work { site: site(Kind::Sections), iterations: None, step: 1 };
    };
    let word = |index| call.argument(index) as u64;
    let (start, end, step, has_any) = match range {
        Range::Signed(at) => {
            let [start, end, step] = [at, at + 1, at + 2].map(|index| word(index).cast_signed());
            (word(at), word(at + 1), step, if step > 0 { start < end } else { start > end })
        }
        Range::Unsigned => (
            word(1),
            word(2),
            word(3).cast_signed(),
            if word(0) as u8 != 0 { word(1) < word(2) } else { word(1) > word(2) },
        ),
        Range::Counts => (0, call.pointee(1, 0).unwrap_or(0), 1, true),
    };
    // The numbers are those of libgomp's `gomp_schedule_type`, without the bit for `monotonic`.
    let label =
        match (schedule, if schedule == Schedule::Argument { word(range.end()) & 0x7fff_ffff } else { 0 }) {
            (Schedule::Static, _) | (_, 1) => "static",
            (Schedule::Dynamic, _) | (_, 2) => "dynamic",
            (Schedule::Guided, _) | (_, 3) => "guided",
            _ => "runtime",
        };
    let iterations = if has_any { iterations(start, end, step) } else { 0 };
    Work { site: site(Kind::Loop).labelled(label), iterations: Some(iterations), step }
}

#[inline(always)]
pub fn start(caught: Caught, shape: Loop) -> Outcome {
    let Loop(range, schedule) = shape;
    let (bounds, after_bounds) = match schedule {
        Schedule::Runtime => (range.end(), 0),
        Schedule::Argument => (range.end() + 2, 2),
        _ => (range.end() + 1, 0),
    };
    // An inline static loop calls this only to set up its reductions.
    if caught.call.argument(bounds) == 0 {
        return caught.after_event(Recorder::forget_work);
    }
    let work = describe(caught.call, Some(shape), 0);
    caught.between(
        bounds + 2 + after_bounds,
        move |recorder| work.begin(recorder),
        move |recorder, got| count_chunk(recorder, chunk_at(caught.call, bounds, got)),
    )
}

#[inline(always)]
pub fn next(caught: Caught, next: Next, symbol: Symbol) -> Outcome {
    match next {
        Next::Free if FAMILY.global(symbol).is_some() => {
            DIRECT_TARGETS[symbol as usize].store(caught.target, Relaxed)
        }
        Next::Free => {}
        Next::InTurn => drop(recorder::if_attached(move |recorder| match recorder.progress().ordered_at {
            0 => recorder.await_turn(caught.site(Kind::Ordered)),
            section => recorder.await_turn(Site::new(Kind::Ordered, section)),
        })),
    }
    let outcome = caught.call.forward(caught.target, 2);
    recorder::if_attached(move |recorder| {
        if next == Next::InTurn && recorder.is_in(Phase::Wait) {
            recorder.leave(Kind::Ordered, 0);
        }
        count_chunk(recorder, chunk_at(caught.call, 0, outcome.value));
    });
    outcome
}

/// By symbol: libgomp's function for the next chunk, once it is known to be the same for all callers.
pub static DIRECT_TARGETS: [AtomicUsize; 256] = [const { AtomicUsize::new(0) }; 256];

/// The most frequent call of all, without a saved frame. libgomp writes to both cells.
pub extern "C-unwind" fn next_directly(start: &Cell<u64>, end: &Cell<u64>, target: usize) -> bool {
    let got_one = call_function(target, [start.as_ptr() as usize, end.as_ptr() as usize]) as u8 != 0;
    if got_one {
        recorder::if_attached(move |recorder| count_chunk(recorder, Some((start.get(), end.get()))));
    }
    got_one
}

/// The bounds that a call has stored behind two of its arguments, if it returned true.
#[inline(always)]
fn chunk_at(call: &Call, bounds: usize, returned: usize) -> Option<(u64, u64)> {
    (returned as u8 != 0).then(|| call.pointee(bounds, 0).zip(call.pointee(bounds + 1, 0)))?
}

#[inline(always)]
fn count_chunk(recorder: &mut Recorder, chunk: Option<(u64, u64)>) {
    if let Some((start, end)) = chunk {
        let step = recorder.progress().step;
        recorder.add_iterations(iterations(start, end, step));
    }
}
