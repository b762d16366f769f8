//! Keeps the rare ways through an event from slowing the usual one.
//!
//! A call in the middle of a function, however rare, makes it save registers every time, which takes a dozen
//! instructions. So a rare step never returns to the usual way: it takes the rest of the event
//! along as a closure, and the compiler makes a second copy of that rest. Such closures are `move`, or else
//! what they capture would have to lie in memory.

#[cold]
#[inline(never)]
pub fn cold<R>(rest: impl FnOnce() -> R) -> R {
    rest()
}

/// Has the compiler move a short, rare branch out of the usual way.
#[cold]
#[inline(always)]
pub fn unlikely() {}

/// Runs `rest` on `state`, after `slow_path` in the rare case that it `is_needed`.
#[inline(always)]
pub fn slow_path_if<T, R>(
    is_needed: bool,
    state: &mut T,
    slow_path: impl FnOnce(&mut T),
    rest: impl FnOnce(&mut T) -> R,
) -> R {
    if !is_needed {
        return rest(state);
    }
    cold(move || {
        slow_path(state);
        rest(state)
    })
}
