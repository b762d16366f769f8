//! A stack that is never empty, with its top behind a pointer, so that a push or pop moves no element.
#![allow(unsafe_code)]

use std::ptr::NonNull;

pub struct Stack<T> {
    /// These point into `room`: at the top element, at the bottom one, and at the last place.
    top: NonNull<T>,
    bottom: NonNull<T>,
    last: NonNull<T>,
    /// Every place holds a value, though those above the top are stale. It is accessed only by the pointers.
    room: Vec<T>,
}

// SAFETY: the pointers are into memory that the stack owns.
unsafe impl<T: Send> Send for Stack<T> {}

impl<T: Copy> Stack<T> {
    pub fn new(bottom: T) -> Self {
        Stack::within(vec![bottom; 16], 0)
    }

    fn within(mut room: Vec<T>, depth: usize) -> Self {
        assert!(depth < room.len());
        let bottom = NonNull::new(room.as_mut_ptr()).expect("a vector's pointer is not null");
        // SAFETY: both indices are in bounds.
        let (top, last) = unsafe { (bottom.add(depth), bottom.add(room.len() - 1)) };
        Stack { top, bottom, last, room }
    }

    #[inline(always)]
    pub fn top(&self) -> &T {
        // SAFETY: `top` is always in bounds.
        unsafe { self.top.as_ref() }
    }

    #[inline(always)]
    pub fn top_mut(&mut self) -> &mut T {
        // SAFETY: as above.
        unsafe { self.top.as_mut() }
    }

    /// The number of elements under the top.
    #[inline(always)]
    pub fn depth(&self) -> usize {
        // SAFETY: both point into `room`, and the top is not below the bottom.
        unsafe { self.top.offset_from_unsigned(self.bottom) }
    }

    /// From the bottom to the top.
    #[inline(always)]
    pub fn all(&self) -> &[T] {
        // SAFETY: these places are in bounds and hold values.
        unsafe { std::slice::from_raw_parts(self.bottom.as_ptr(), self.depth() + 1) }
    }

    #[inline(always)]
    pub fn push(&mut self, value: T) {
        // SAFETY: there is always a place above the top.
        let above = unsafe { self.top.add(1) };
        // SAFETY: as above.
        unsafe { above.write(value) };
        // A signal handler may jump away between any two steps, and must find no stale element on top.
        std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::Release);
        self.top = above;
        if self.top == self.last {
            self.grow();
        }
    }

    #[cold]
    #[inline(never)]
    fn grow(&mut self) {
        crate::sys::with_signals_blocked(|| *self = Stack::within(self.all().repeat(2), self.room.len() - 1));
    }

    /// Completes a push that a signal handler has jumped out of.
    pub fn repair(&mut self) {
        if self.top == self.last {
            self.grow();
        }
    }

    /// Gives the former top, unless that is the bottom, which stays.
    #[inline(always)]
    pub fn pop(&mut self) -> Option<&T> {
        if self.top == self.bottom {
            return None;
        }
        // SAFETY: the top was above the bottom, and its place keeps its value until the next push.
        unsafe {
            self.top = self.top.sub(1);
            Some(self.top.add(1).as_ref())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Stack;

    #[test]
    fn it_keeps_its_elements_as_it_grows_and_never_gives_up_the_bottom() {
        let mut stack = Stack::new(0);
        (1..100).for_each(|value| stack.push(value));
        assert_eq!(stack.all(), Vec::from_iter(0..100));
        assert!(std::iter::from_fn(|| stack.pop().copied()).eq((1..100).rev()));
        assert_eq!((stack.depth(), *stack.top()), (0, 0));
    }
}
