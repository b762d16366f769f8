//! Parallel regions and leagues.

use std::sync::atomic::Ordering::Relaxed;

use omptop_shared::Kind;

use super::abi::{self, Data};
use super::{RUNTIME, compiler_calls};
use crate::recorder::{self, Caller, Site, TeamToken};

/// Marks the team of the hidden helper threads, which join the profile only when they run a task. No token is so small.
const HELPERS: u64 = 1;

fn kind_of(flags: u32) -> Kind {
    if flags & abi::PARALLEL_LEAGUE == 0 { Kind::Parallel } else { Kind::Teams }
}

pub extern "C" fn parallel_begin(_: Data, _: usize, region: Data, _: u32, flags: u32, address: usize) {
    match compiler_calls::at(address).filter(|_| kind_of(flags) == Kind::Parallel && !RUNTIME.holds(address))
    {
        Some(call) => fork(region, call.construct(Kind::Parallel), call.caller()),
        None => begin_any_team(region, flags, address),
    }
}

#[inline(never)]
extern "C" fn begin_any_team(region: Data, flags: u32, address: usize) {
    // A team that the runtime opens for itself, outside all others, is that of its hidden helper threads.
    if RUNTIME.holds(address) && recorder::if_attached(|recorder| recorder.is_idle()) != Some(false) {
        if recorder::leave_out_this_thread()
            && let Some(region) = region
        {
            region.store(HELPERS, Relaxed);
        }
        return;
    }
    // LLVM opens a region of its own inside each team of a league.
    if address == 0 && recorder::if_attached(|recorder| recorder.innermost().0) == Some(Kind::Teams) {
        return;
    }
    let (site, caller) = compiler_calls::exact_site(kind_of(flags), address);
    fork(region, site, caller);
}

#[inline(always)]
fn fork(region: Data, site: Site, caller: Caller) {
    let token = recorder::with(move |recorder| recorder.fork(site, caller, RUNTIME.start.load(Relaxed)));
    if let Some((region, TeamToken(token))) = region.zip(token.flatten()) {
        region.store(token, Relaxed);
    }
}

pub extern "C" fn parallel_end(_: Data, _: Data, flags: u32, _: usize) {
    recorder::if_attached(move |recorder| {
        if recorder.led_kind() == Some(kind_of(flags)) {
            recorder.end_team();
        }
    });
}

/// An end tells nothing new: a leader's follows its join barrier, and a worker's comes at its next fork.
pub extern "C" fn implicit_task(endpoint: u32, region: Data, _: Data, size: u32, index: u32, flags: u32) {
    if endpoint == abi::BEGIN {
        begin_implicit_task(TeamToken(region.map_or(0, |region| region.load(Relaxed))), size, index, flags);
    }
}

#[inline(never)]
extern "C" fn begin_implicit_task(token: TeamToken, size: u32, index: u32, flags: u32) {
    if index != 0 && token.0 == 0 {
        return begin_unrecorded_task(size, index, flags);
    }
    recorder::enter_team(token, index, size, |_| ());
}

#[cold]
#[inline(never)]
extern "C" fn begin_unrecorded_task(size: u32, index: u32, flags: u32) {
    if flags & abi::task::INITIAL == 0 {
        // A worker of a team that is not recorded stays idle, and must not pass for a serial thread.
        recorder::as_worker(|_| ());
    }
    recorder::enter_team(TeamToken(0), index, size, |_| ());
}
