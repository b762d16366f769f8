//! Loops whose chunks libgomp hands out, and sections.
#![allow(unsafe_code)]

use std::cell::Cell;

use omptop_shared::{Kind, Phase};

use super::{between, pass_on_after, site};
use crate::interpose::{Call, Outcome, Wrapped, call_function};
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
        // SAFETY: the second argument points to the counts.
        Range::Counts => (0, unsafe { call.pointee(1, 0) }.unwrap_or(0), 1, true),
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
pub fn start(call: Wrapped, shape: Loop) -> Outcome {
    let Loop(range, schedule) = shape;
    let bounds = match schedule {
        Schedule::Runtime => range.end(),
        Schedule::Argument => range.end() + 2,
        _ => range.end() + 1,
    };
    // An inline static loop calls this only to set up its reductions.
    if call.argument(bounds) == 0 {
        return pass_on_after(call, Recorder::forget_work);
    }
    between(
        call,
        move |recorder, call| describe(call, Some(shape), 0).begin(recorder),
        // SAFETY: `bounds` follows from the function's line in the table.
        move |recorder, call, result| count_chunk(recorder, unsafe { chunk_at(call, bounds, result) }),
    )
}

/// libgomp writes to both cells.
pub unsafe extern "C-unwind" fn next_chunk(start: &Cell<u64>, end: &Cell<u64>, target: usize) -> bool {
    // SAFETY: the stub passes libgomp's function, which takes these two pointers.
    let got_one =
        unsafe { call_function(target, [start.as_ptr() as usize, end.as_ptr() as usize]) } as u8 != 0;
    if got_one {
        recorder::if_attached(move |recorder| count_chunk(recorder, Some((start.get(), end.get()))));
    }
    got_one
}

#[inline(always)]
pub fn next_chunk_in_turn(call: Wrapped) -> Outcome {
    between(
        call,
        |recorder, call| match recorder.progress().ordered_at {
            0 => recorder.await_turn(site(call, Kind::Ordered)),
            section => recorder.await_turn(Site::new(Kind::Ordered, section)),
        },
        |recorder, call, result| {
            if recorder.is_in(Phase::Wait) {
                recorder.leave(Kind::Ordered, 0);
            }
            // SAFETY: the function's two arguments are the places for the bounds.
            count_chunk(recorder, unsafe { chunk_at(call, 0, result) });
        },
    )
}

/// Each of the two functions returns true if the construct that its first argument names is cancelled.
#[inline(always)]
pub fn cancel(call: Wrapped) -> Outcome {
    const LOOP: usize = 2;
    let result = call.forward();
    if result as u8 != 0 && call.argument(0) & LOOP != 0 {
        recorder::if_attached(Recorder::cancel_loop);
    }
    Outcome::returning(result)
}

/// The bounds that a call has stored, if its result is true.
///
/// # Safety
/// The argument `bounds` and the next point to them.
#[inline(always)]
unsafe fn chunk_at(call: &Call, bounds: usize, result: usize) -> Option<(u64, u64)> {
    // SAFETY: the caller vouches for it.
    (result as u8 != 0).then(|| unsafe { call.pointee(bounds, 0).zip(call.pointee(bounds + 1, 0)) })?
}

#[inline(always)]
fn count_chunk(recorder: &mut Recorder, chunk: Option<(u64, u64)>) {
    if let Some((start, end)) = chunk {
        let step = recorder.progress().step;
        recorder.add_iterations(iterations(start, end, step));
    }
}
