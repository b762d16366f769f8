//! The functions that `omptop.h` and `omptop.f90` look up. Programs are built against these names and types.

use std::ffi::c_int;
use std::ptr::NonNull;

use super::c_name::CName;
use super::commands::Command;
use crate::recorder::{self, Name};

/// Fortran's text: so many bytes, padded with blanks or cut short by a null byte.
#[derive(Clone, Copy)]
struct FortranName<'a>(&'a [u8]);

impl FortranName<'_> {
    /// # Safety
    /// `length` bytes at `text` stay as they are during the call that passed them.
    unsafe fn new(text: Option<NonNull<u8>>, length: usize) -> Self {
        // SAFETY: the caller vouches for it.
        FortranName(text.map_or(&[], |text| unsafe { std::slice::from_raw_parts(text.as_ptr(), length) }))
    }
}

impl Name for FortranName<'_> {
    #[inline(always)]
    fn address(self) -> usize {
        self.0.as_ptr() as usize
    }

    #[inline(always)]
    fn stated_length(self) -> usize {
        self.0.len() + 1
    }

    fn bytes(&self) -> &[u8] {
        self.0.split(|&byte| byte == 0).next().unwrap_or_default().trim_ascii_end()
    }
}

#[unsafe(no_mangle)]
extern "C" fn omptop_agent_begin(name: Option<CName>) {
    name.map(|name| recorder::with(move |recorder| recorder.begin_region(name, None)));
}

#[unsafe(no_mangle)]
extern "C" fn omptop_agent_end(name: Option<CName>) {
    name.map(|name| recorder::with(move |recorder| recorder.end_region(name)));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omptop_agent_begin_padded(text: Option<NonNull<u8>>, length: usize) {
    // SAFETY: `omptop.f90` passes a character argument with its length.
    let name = unsafe { FortranName::new(text, length) };
    recorder::with(move |recorder| recorder.begin_region(name, None));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omptop_agent_end_padded(text: Option<NonNull<u8>>, length: usize) {
    // SAFETY: as above.
    let name = unsafe { FortranName::new(text, length) };
    recorder::with(move |recorder| recorder.end_region(name));
}

#[unsafe(no_mangle)]
extern "C" fn omptop_agent_command(command: c_int) {
    u64::try_from(command).ok().and_then(Command::numbered).map(Command::run);
}
