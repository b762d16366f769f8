//! Takes back the names that the agent exports and the program's MPI library lacks.
//!
//! Code that is built for several versions of MPI, as mpi4py's wheels are, refers weakly to newer functions
//! and calls those that are not null. It must see what it would see without the agent.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::ops::Range;

use libc::{Elf64_Sym, PF_X, PROT_EXEC, PROT_READ, PROT_WRITE, PT_GNU_RELRO, PT_LOAD};

use super::table::FAMILY;
use crate::interpose::Library;
use crate::sys::loader::{self, Loaded, Scope};

/// The names, by the address that the agent has for each.
type Absent = BTreeMap<usize, &'static CStr>;

pub fn withdraw(library: &Library) {
    let exported = |name| Some((Scope::GLOBAL.symbol(name).filter(is_ours)?, name));
    let absent: Absent = FAMILY.missing_from(library).filter_map(exported).collect();
    if !absent.is_empty() {
        hide_from_the_loader(&absent);
        let others = loader::modules().into_iter().filter(|module| !is_ours(&module.addresses.start));
        others.for_each(|module| clear_references(&module, &absent));
    }
}

fn is_ours(address: &usize) -> bool {
    loader::agent().addresses.contains(address)
}

/// For modules that are loaded later, and for `dlsym`. The loader passes over a symbol whose value is zero.
fn hide_from_the_loader(absent: &Absent) {
    const RTLD_DL_SYMENT: i32 = 1;
    let value_of = |&address: &usize| {
        let (mut info, mut symbol) = (MaybeUninit::uninit(), std::ptr::null_mut());
        // SAFETY: both results are locals.
        unsafe { libc::dladdr1(address as *const _, info.as_mut_ptr(), &raw mut symbol, RTLD_DL_SYMENT) };
        symbol as usize + std::mem::offset_of!(Elf64_Sym, st_value)
    };
    let values: Vec<usize> = absent.keys().map(value_of).collect();
    let mut segments = loader::agent().segments(PT_LOAD);
    if let Some((range, header)) =
        segments.find(|(range, _)| values.iter().all(|value| range.contains(value)))
    {
        let protection = PROT_READ | if header.p_flags & PF_X == 0 { 0 } else { PROT_EXEC };
        // SAFETY: the linker puts the table of symbols in a segment that nothing writes to.
        unsafe { clear(&values, page_of(range.start)..range.end, protection) };
    }
}

/// For modules that are loaded already. The loader keeps the addresses that they refer to in this segment.
fn clear_references(module: &Loaded, absent: &Absent) {
    // The handle keeps the module loaded, and opening it waits until the loader has finished with it.
    let scope = Scope::of(module);
    let is_held = scope.is_some() || module.name.is_empty();
    let Some((range, _)) = module.segments(PT_GNU_RELRO).find(|_| is_held) else { return };
    let is_false_reference = |&word: &usize| {
        // SAFETY: the word lies in a mapped segment that no longer changes.
        let value = unsafe { (word as *const usize).read() };
        absent.get(&value).is_some_and(|name| scope.as_ref().and_then(|scope| scope.symbol(name)).is_none())
    };
    let words = range.start.next_multiple_of(8)..range.end & !7;
    let words: Vec<usize> = words.step_by(8).filter(is_false_reference).collect();
    if !words.is_empty() {
        // SAFETY: these are the pages that the loader made read-only. A last, partial one stays writable.
        unsafe { clear(&words, page_of(range.start)..page_of(range.end), PROT_READ) };
    }
}

fn page_of(address: usize) -> usize {
    // SAFETY: the call only reads a constant.
    address & !(unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize - 1)
}

/// # Safety
/// Each word is writable or lies in `pages`, which have this protection, and zero is a valid value of it.
unsafe fn clear(words: &[usize], pages: Range<usize>, protection: i32) {
    // SAFETY: the caller vouches for it.
    unsafe {
        if libc::mprotect(pages.start as *mut _, pages.len(), protection | PROT_WRITE) == 0 {
            words.iter().for_each(|&word| (word as *mut usize).write_volatile(0));
            libc::mprotect(pages.start as *mut _, pages.len(), protection);
        }
    }
}
