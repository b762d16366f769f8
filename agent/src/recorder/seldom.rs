//! Keeps the rare ways through an event from slowing the usual one.
//!
//! A call in the middle of a function, however rare, makes it save registers every time, which takes a dozen
//! instructions. So a rare step never returns to the usual way: it takes the rest of the event
//! along as a closure, and the compiler makes a second copy of that rest. Such closures are `move`, or else
//! what they capture would have to lie in memory.

use super::Recorder;

#[cold]
#[inline(never)]
pub(super) fn seldom<R>(rest: impl FnOnce() -> R) -> R {
    rest()
}

/// Has the compiler move a short, rare branch out of the usual way.
#[cold]
#[inline(always)]
pub fn unusual() {}

impl Recorder {
    /// Runs `rest`, after `mend` in the rare case that it `is_needed`.
    #[inline(always)]
    pub fn mend_if<R>(
        &mut self,
        is_needed: bool,
        mend: impl FnOnce(&mut Recorder),
        rest: impl FnOnce(&mut Recorder) -> R,
    ) -> R {
        if !is_needed {
            return rest(self);
        }
        seldom(move || {
            mend(self);
            rest(self)
        })
    }
}
