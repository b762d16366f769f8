//! Constructs that GCC compiles inline, and that it announces to libgomp after version 16.
//!
//! By default it announces only their starts. The barrier that closes such a construct says that it is one, so there
//! its end is known too. One with `nowait` never gets that barrier, and so no row.

use omptop_shared::{Kind, Phase};

use super::site;
use super::table::Extra;
use crate::interpose::{Call, Outcome, Wrapped};
use crate::recorder::{self, Recorder, Site};

#[inline(always)]
pub fn begin_barrier(recorder: &mut Recorder, call: &Call) {
    const CLOSES_WORKSHARING: u32 = 1;
    if call.argument(0) as u32 == CLOSES_WORKSHARING {
        recorder.confirm_end_of_work();
        recorder.begin_closing_barrier(move || site(call, Kind::Barrier));
    } else {
        recorder.begin_barrier(site(call, Kind::Barrier));
    }
}

/// The argument is the number of iterations. libgomp does not learn how they are shared out.
#[inline(always)]
fn begin_loop(recorder: &mut Recorder, call: &Call, site: Site) {
    let label = if site.kind == Kind::Loop { "static" } else { "" };
    recorder.begin_work(site.labelled(label), Some(call.argument(0) as u64));
}

#[inline(always)]
pub fn static_loop(call: Wrapped, kind: Kind) -> Outcome {
    recorder::with(|recorder| begin_loop(recorder, &call, site(&call, kind)));
    call.pass_on()
}

#[inline(always)]
pub fn open_ended_loop(call: Wrapped) -> Outcome {
    // Outside a team, no end of a region would close a loop with `nowait`.
    recorder::if_attached(|recorder| {
        if recorder.is_in_team() {
            begin_loop(recorder, &call, site(&call, Kind::Loop).open_ended());
        }
    });
    call.pass_on()
}

#[inline(always)]
fn begin_single(recorder: &mut Recorder, site: Site, is_chosen: bool) {
    if is_chosen { recorder.begin_work(site, None) } else { recorder.skip_work(site) }
}

#[inline(always)]
pub fn single(call: Wrapped) -> Outcome {
    let result = call.forward();
    recorder::with(|recorder| begin_single(recorder, site(&call, Kind::Single), result as u8 != 0));
    Outcome::returning(result)
}

#[inline(always)]
pub fn open_ended_single(call: Wrapped) -> Outcome {
    if call.library().extra(Extra::GOMP_barrier_ext).is_none() {
        return call.pass_on();
    }
    let result = call.forward();
    recorder::if_attached(|recorder| {
        if recorder.is_in_team() {
            begin_single(recorder, site(&call, Kind::Single).open_ended(), result as u8 != 0);
        }
    });
    Outcome::returning(result)
}

#[inline(always)]
pub fn scope(call: Wrapped) -> Outcome {
    recorder::with(|recorder| recorder.begin_work(site(&call, Kind::Workshare), None));
    call.pass_on()
}

#[inline(always)]
pub fn masked(call: Wrapped) -> Outcome {
    let result = call.forward();
    if result as u8 != 0 {
        recorder::with(|recorder| recorder.enter(site(&call, Kind::Masked), Phase::Work, 0));
    }
    Outcome::returning(result)
}
