//! Worksharing constructs, `masked` and `taskloop`.

use std::sync::atomic::Ordering::Relaxed;

use omptop_shared::{Kind, Phase};

use super::abi::{self, Chunk, Data, work as kinds};
use super::{RUNTIME, compiler_calls};
use crate::cold::unlikely;
use crate::recorder::{self, Progress, Recorder};

pub extern "C" fn work(work: u32, endpoint: u32, _: Data, _: Data, count: u64, address: usize) {
    match (endpoint, work) {
        (abi::END, kinds::TASKLOOP) => taskloop_ends(),
        (abi::END, kinds::SINGLE_OTHER) => {}
        // Runtimes do not always end a construct by the kind that they began it with.
        (abi::END, _) => work_ends(),
        (_, kinds::LOOP_STATIC) => loop_begins::<{ kinds::LOOP_STATIC }>(count, address),
        (_, kinds::LOOP_DYNAMIC) => loop_begins::<{ kinds::LOOP_DYNAMIC }>(count, address),
        _ => work_begins(work, count, address),
    }
}

#[inline(never)]
extern "C" fn work_ends() {
    recorder::if_attached(|recorder| {
        let (index, size) = recorder.place_in_team();
        if let Some(unreported) = unreported_iterations(recorder.progress(), index.into(), size.into()) {
            recorder.add_iterations(unreported);
        }
        recorder.end_work();
    });
}

#[cold]
#[inline(never)]
extern "C" fn taskloop_ends() {
    recorder::if_attached(|recorder| recorder.leave(Kind::Taskloop, 0));
}

/// Apart, so that an end does not pay for the registers that a begin needs.
#[inline(never)]
extern "C" fn work_begins(work: u32, count: u64, address: usize) {
    recorder::with(move |recorder| begin(recorder, work, count, address));
}

/// The commonest kinds have a copy each, in which the kind is a constant.
#[inline(never)]
extern "C" fn loop_begins<const WORK: u32>(count: u64, address: usize) {
    recorder::with(move |recorder| begin(recorder, WORK, count, address));
}

#[inline(always)]
fn begin(recorder: &mut Recorder, work: u32, count: u64, address: usize) {
    let (kind, label) = match work {
        kinds::LOOP_STATIC => (Kind::Loop, "static"),
        kinds::LOOP_DYNAMIC => (Kind::Loop, "dynamic"),
        kinds::LOOP_GUIDED => (Kind::Loop, "guided"),
        kinds::LOOP | kinds::LOOP_OTHER => (Kind::Loop, ""),
        kinds::DISTRIBUTE => (Kind::Distribute, ""),
        kinds::SECTIONS => (Kind::Sections, ""),
        kinds::SINGLE_EXECUTOR => (Kind::Single, ""),
        kinds::WORKSHARE => (Kind::Workshare, ""),
        kinds::SINGLE_OTHER => return recorder.skip_work(compiler_calls::site(Kind::Single, address)),
        kinds::TASKLOOP => {
            return recorder.enter(compiler_calls::site(Kind::Taskloop, address), Phase::Work, 0);
        }
        _ => return recorder.forget_work(),
    };
    let is_loop = matches!(kind, Kind::Loop | Kind::Distribute);
    let is_static = matches!(work, kinds::LOOP_STATIC | kinds::DISTRIBUTE);
    let progress = recorder.progress();
    (progress.is_loop, progress.is_static, progress.iterations, progress.chunks) =
        (is_loop, is_static, count, 0);
    recorder.begin_work(compiler_calls::site(kind, address).labelled(label), is_loop.then_some(count));
}

/// The iterations that a thread ran beyond those in its `dispatch` events. None if they cannot be known.
#[inline(always)]
fn unreported_iterations(progress: &Progress, index: u64, size: u64) -> Option<u64> {
    let (all, first) = (progress.iterations, &progress.first_chunk);
    match progress.chunks {
        _ if !progress.is_loop => None,
        0 if size == 1 => Some(all),
        _ if !RUNTIME.is_openmp_5_2.load(Relaxed) => None,
        // Of a static schedule's round-robin chunks only the first is reported, and it may overshoot.
        1 if progress.is_static && first.end != all => Some(
            round_robin_share(all, first.end.wrapping_sub(first.start), index, size)
                .wrapping_sub(first.end.wrapping_sub(first.start)),
        ),
        _ => Some(0),
    }
}

/// The iterations of thread `index` when `all` are dealt to `size` threads in chunks.
#[inline(always)]
fn round_robin_share(all: u64, chunk: u64, index: u64, size: u64) -> u64 {
    let round = chunk.saturating_mul(size);
    let (rounds, rest) = if round > all || round == 0 { (0, all) } else { (all / round, all % round) };
    rounds * chunk + rest.saturating_sub(chunk.saturating_mul(index)).min(chunk)
}

pub extern "C" fn dispatch(_: Data, _: Data, kind: u32, instance: usize) {
    if kind != abi::dispatch::LOOP_CHUNK {
        unlikely();
    }
    let chunk = match kind {
        abi::dispatch::LOOP_CHUNK | abi::dispatch::DISTRIBUTE_CHUNK => {
            // SAFETY: for these kinds the instance points to a chunk.
            let Some(chunk) = (unsafe { (instance as *const Chunk).as_ref() }) else { return };
            chunk.start..chunk.start.wrapping_add(chunk.iterations)
        }
        abi::dispatch::ITERATION => instance as u64..(instance as u64).wrapping_add(1),
        _ => return,
    };
    recorder::if_attached(move |recorder| {
        let progress = recorder.progress();
        if progress.is_loop {
            let iterations = chunk.end.wrapping_sub(chunk.start);
            progress.chunks += 1;
            progress.first_chunk = chunk;
            recorder.add_iterations(iterations);
        }
    });
}

pub extern "C" fn cancel(_: Data, flags: u32, _: usize) {
    if flags & abi::CANCEL_LOOP != 0 {
        recorder::if_attached(Recorder::cancel_loop);
    }
}

pub extern "C" fn masked(endpoint: u32, _: Data, _: Data, address: usize) {
    super::sync::scope(Kind::Masked, endpoint, address);
}

#[cfg(test)]
mod tests {
    use super::round_robin_share;

    #[test]
    fn round_robin_shares_equal_those_of_dealing_out_each_iteration() {
        for (all, chunk, size) in
            (0..40).flat_map(|all| (1..9).flat_map(move |chunk| (1..6).map(move |size| (all, chunk, size))))
        {
            for index in 0..size {
                let dealt = (0..all).filter(|iteration| iteration / chunk % size == index).count() as u64;
                assert_eq!(
                    round_robin_share(all, chunk, index, size),
                    dealt,
                    "{all} by {chunk} on {index} of {size}"
                );
            }
        }
    }
}
