//! A call that an entry stub has caught, and the ways to pass it on.

use crate::recorder::Caller;
use crate::sys::arch::{self, ARGUMENT_REGISTERS, Saved};
use crate::unwind::Origin;

/// Only an entry stub makes one, so the caller's frame really lies behind it.
#[repr(transparent)]
pub struct Call(Saved);

/// What the stub does once the handler returns.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Outcome {
    pub value: usize,
    jump_to: usize,
}

impl Outcome {
    #[inline(always)]
    pub fn returning(value: usize) -> Outcome {
        Outcome { value, jump_to: 0 }
    }

    /// Leaves no frame of the agent behind, so the target sees the true caller.
    #[inline(always)]
    pub fn jump(target: usize) -> Outcome {
        Outcome { value: 0, jump_to: target }
    }
}

impl Call {
    /// The caller must have passed this argument. Bits beyond its type's width are arbitrary.
    #[inline(always)]
    pub fn argument(&self, index: usize) -> usize {
        match index.checked_sub(ARGUMENT_REGISTERS) {
            None => self.0.arguments[index],
            // SAFETY: the stack arguments start at the caller's stack pointer.
            Some(on_stack) => unsafe { (self.origin().sp as *const usize).add(on_stack).read() },
        }
    }

    /// What a pointer argument points to. The function's contract must say that it holds `index + 1` such values.
    #[inline(always)]
    pub fn pointee<T: Copy>(&self, argument: usize, index: usize) -> Option<T> {
        let pointer = self.argument(argument) as *const T;
        // SAFETY: the library would read or write the same place.
        (!pointer.is_null()).then(|| unsafe { pointer.add(index).read_unaligned() })
    }

    #[inline(always)]
    pub fn return_address(&self) -> usize {
        arch::code_address(self.0.return_address)
    }

    #[inline(always)]
    pub fn origin(&self) -> Origin {
        let sp = std::ptr::from_ref(self) as usize + size_of::<Saved>();
        Origin { pc: self.return_address(), sp, fp: self.0.frame_pointer }
    }

    #[inline(always)]
    pub fn caller(&self) -> Caller {
        Caller::Known(self.origin())
    }

    /// Calls `target`, which has the caught function's type, with the same `count` arguments, at most 14.
    #[inline(always)]
    pub fn forward(&self, target: usize, count: usize) -> Outcome {
        self.forward_with(target, count, &[])
    }

    /// The same, with other values for the first arguments.
    #[inline(always)]
    pub fn forward_with(&self, target: usize, count: usize, first: &[usize]) -> Outcome {
        let argument = |index| {
            first.get(index).copied().unwrap_or_else(|| if index < count { self.argument(index) } else { 0 })
        };
        Outcome::returning(invoke(target, count, argument))
    }
}

/// Calls a function of the program or its libraries that takes and gives only integers and pointers.
#[inline(always)]
pub fn call_function<const N: usize>(target: usize, arguments: [usize; N]) -> usize {
    invoke(target, N, |index| arguments.get(index).copied().unwrap_or(0))
}

#[inline(always)]
fn invoke(target: usize, count: usize, argument: impl Fn(usize) -> usize) -> usize {
    type W = usize;
    type Shortest = unsafe extern "C-unwind" fn(W, W) -> W;
    type Short = unsafe extern "C-unwind" fn(W, W, W, W, W, W) -> W;
    type Long = unsafe extern "C-unwind" fn(W, W, W, W, W, W, W, W, W, W, W, W, W, W) -> W;
    let (a, b, c, d, e, f) = (argument(0), argument(1), argument(2), argument(3), argument(4), argument(5));
    // SAFETY: both ABIs pass such arguments as words, and a function ignores those that it does not have.
    unsafe {
        match count {
            ..=2 => std::mem::transmute::<usize, Shortest>(target)(a, b),
            3..=6 => std::mem::transmute::<usize, Short>(target)(a, b, c, d, e, f),
            _ => {
                let (g, h, i, j) = (argument(6), argument(7), argument(8), argument(9));
                let (k, l, m, n) = (argument(10), argument(11), argument(12), argument(13));
                std::mem::transmute::<usize, Long>(target)(a, b, c, d, e, f, g, h, i, j, k, l, m, n)
            }
        }
    }
}
