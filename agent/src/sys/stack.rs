//! Reads the calling thread's stack, and nothing outside it.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;

#[derive(Clone, Default)]
pub struct Stack(Range<usize>);

/// The part of a stack that is in use, from a live frame upwards.
#[derive(Clone, Copy)]
pub struct LiveStack<'a> {
    start: usize,
    last_word: usize,
    stack: PhantomData<&'a Stack>,
}

impl Stack {
    pub fn of_this_thread() -> Stack {
        let (mut attributes, mut start, mut bytes) = (MaybeUninit::uninit(), std::ptr::null_mut(), 0);
        // SAFETY: the attributes are read and destroyed only if they were filled in.
        unsafe {
            if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
                libc::pthread_attr_getstack(attributes.as_ptr(), &raw mut start, &raw mut bytes);
                libc::pthread_attr_destroy(attributes.as_mut_ptr());
            }
        }
        Stack(start as usize..start as usize + bytes)
    }

    /// None on another stack, such as a coroutine's, whose bounds are unknown.
    #[inline]
    pub fn above(&self, pointer: usize) -> Option<LiveStack<'_>> {
        let last_word = self.0.end.checked_sub(pointer + size_of::<usize>())?;
        (pointer >= self.0.start).then_some(LiveStack { start: pointer, last_word, stack: PhantomData })
    }
}

impl LiveStack<'_> {
    #[inline]
    pub fn word(self, address: usize) -> Option<usize> {
        // SAFETY: all between a live frame and the top of its stack is mapped.
        (address.wrapping_sub(self.start) <= self.last_word)
            .then(|| unsafe { (address as *const usize).read_unaligned() })
    }
}
