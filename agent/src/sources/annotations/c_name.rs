//! A region's name as C passes it.

use std::ffi::{CStr, c_char};
use std::ptr::NonNull;

use crate::recorder::Name;

/// Text that ends in a null byte and stays as it is during the call that passed it.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct CName(NonNull<c_char>);

impl Name for CName {
    #[inline(always)]
    fn address(self) -> usize {
        self.0.as_ptr() as usize
    }

    #[inline(always)]
    fn stated_length(self) -> usize {
        0
    }

    fn bytes(&self) -> &[u8] {
        // SAFETY: as the type says.
        unsafe { CStr::from_ptr(self.0.as_ptr()) }.to_bytes()
    }
}

impl CName {
    pub const UNNAMED: CName = CName(NonNull::new(c"(unnamed)".as_ptr().cast_mut()).unwrap());

    /// # Safety
    /// The address is zero or that of such text.
    #[inline(always)]
    pub unsafe fn at(address: usize) -> Option<CName> {
        NonNull::new(address as *mut c_char).map(CName)
    }
}
