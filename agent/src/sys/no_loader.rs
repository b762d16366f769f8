//! Stand-ins for the loader's functions that Rust's standard library and unwinder would call.
//!
//! Those take the loader's locks, which the program may hold while it waits for the calling thread. The stand-ins
//! are hidden, so they serve the agent alone.

use std::ffi::{c_int, c_void};

use libc::{Elf64_Ehdr, Elf64_Phdr, dl_phdr_info};

macro_rules! stand_ins {
    ($($name:literal => $function:path,)*) => {$(
        std::arch::global_asm!(
            concat!(".globl ", $name),
            concat!(".hidden ", $name),
            concat!(".type ", $name, ", %function"),
            concat!($name, ": ", super::arch::jump!(), " {}"),
            sym $function,
        );
    )*};
}
pub(super) use stand_ins;

stand_ins! {
    "__cxa_thread_atexit_impl" => skip_destructor,
    "_dl_find_object" => find_object,
    "dl_iterate_phdr" => each_module,
}

/// Only `ipc-channel` has thread-local values with destructors: a few empty vectors, on one thread.
extern "C" fn skip_destructor() -> c_int {
    0
}

/// The agent's address and program headers. A panic never leaves its code, so the unwinder needs no other module.
fn agent() -> (usize, &'static [Elf64_Phdr]) {
    unsafe extern "C" {
        static __ehdr_start: Elf64_Ehdr;
    }
    // SAFETY: the linker puts this symbol at the file's header, and maps the program headers with it.
    unsafe {
        let (start, header) = (&raw const __ehdr_start as usize, &__ehdr_start);
        let headers = (start + header.e_phoff as usize) as *const Elf64_Phdr;
        (start, std::slice::from_raw_parts(headers, header.e_phnum.into()))
    }
}

/// The start of glibc's `struct dl_find_object`.
#[repr(C)]
struct FoundObject {
    flags: u64,
    start: usize,
    end: usize,
    link_map: usize,
    unwind_index: usize,
}

unsafe extern "C" fn find_object(address: usize, found: *mut FoundObject) -> c_int {
    let (start, headers) = agent();
    let bytes = headers.iter().map(|header| header.p_vaddr + header.p_memsz).max().unwrap_or(0);
    let end = start + bytes as usize;
    let index = headers.iter().find(|header| header.p_type == libc::PT_GNU_EH_FRAME);
    let Some(index) = index.filter(|_| (start..end).contains(&address)) else { return -1 };
    let unwind_index = start + index.p_vaddr as usize;
    // SAFETY: the caller passes room for the answer.
    unsafe { found.write(FoundObject { flags: 0, start, end, link_map: 0, unwind_index }) };
    0
}

type Visit = unsafe extern "C" fn(*mut dl_phdr_info, usize, *mut c_void) -> c_int;

unsafe extern "C" fn each_module(visit: Visit, data: *mut c_void) -> c_int {
    let (start, headers) = agent();
    // SAFETY: zeros are a value of the C structure, and `visit` expects it and its own data.
    unsafe {
        let mut module: dl_phdr_info = std::mem::zeroed();
        (module.dlpi_addr, module.dlpi_name) = (start as u64, c"".as_ptr());
        (module.dlpi_phdr, module.dlpi_phnum) = (headers.as_ptr(), headers.len() as u16);
        visit(&raw mut module, size_of::<dl_phdr_info>(), data)
    }
}
