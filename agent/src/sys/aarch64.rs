//! All that is particular to aarch64. `x86_64.rs` explains each item.

use std::arch::asm;

use crate::unwind::Origin;

pub const ARGUMENT_REGISTERS: usize = 8;
pub const STACK_POINTER: gimli::Register = gimli::AArch64::SP;
pub const FRAME_POINTER: gimli::Register = gimli::AArch64::X29;
pub const RETURN_ADDRESS: gimli::Register = gimli::AArch64::X30;
pub const DWARF_VENDOR: gimli::Vendor = gimli::Vendor::AArch64;

#[repr(C)]
pub struct Saved {
    pub arguments: [usize; ARGUMENT_REGISTERS],
    pub frame_pointer: usize,
    pub return_address: usize,
}

macro_rules! entry_stub {
    ($handler:path $(, [$($first:literal),*], $($operands:tt)*)?) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            $($($first,)*)?
            "stp x0, x1, [sp, -80]!",
            ".cfi_def_cfa_offset 80",
            "stp x2, x3, [sp, 16]", "stp x4, x5, [sp, 32]", "stp x6, x7, [sp, 48]", "stp x29, x30, [sp, 64]",
            ".cfi_offset x30, -8",
            "mov x0, sp",
            "bl {handler}",
            "mov x16, x1",
            "cbz x16, 2f",
            "ldp x0, x1, [sp]", "ldp x2, x3, [sp, 16]", "ldp x4, x5, [sp, 32]", "ldp x6, x7, [sp, 48]",
            "2: ldr x30, [sp, 72]",
            "add sp, sp, 80",
            ".cfi_def_cfa_offset 0",
            ".cfi_restore x30",
            "cbz x16, 3f",
            "br x16",
            "3: ret",
            ".cfi_endproc",
            handler = sym $handler,
            $($($operands)*)?
        )
    };
}
pub(crate) use entry_stub;

/// Has no short cut here: the handler does the same.
macro_rules! noting_stub {
    ($handler:path, $targets:path, $index:expr, $note:expr, $keeps_third:expr) => {
        $crate::sys::arch::entry_stub!($handler, ["// {note}"], note = const $note,)
    };
}
pub(crate) use noting_stub;

macro_rules! direct_stub {
    ($handler:path, $is_wanted:expr, $targets:path, $index:expr, $direct:path) => {
        $crate::sys::arch::entry_stub!(
            $handler,
            [
                ".if {is_wanted}",
                "adrp x2, {targets} + 8 * {index}", "ldr x2, [x2, :lo12:{targets} + 8 * {index}]",
                "cbz x2, 4f", "b {direct}", "4:",
                ".endif"
            ],
            is_wanted = const $is_wanted as u32, targets = sym $targets, index = const $index, direct = sym $direct,
        )
    };
}
pub(crate) use direct_stub;

pub const THUNK_BYTES: usize = 8;

macro_rules! thunks {
    ($count:expr, $target:path) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            ".set .Lthunk, 0",
            ".rept {count}",
            "mov w1, .Lthunk", "b {target}",
            ".set .Lthunk, .Lthunk + 1",
            ".endr",
            ".cfi_endproc",
            count = const $count,
            target = sym $target,
        )
    };
}
pub(crate) use thunks;

#[inline(always)]
pub fn local_address() -> *const u8 {
    let address;
    // SAFETY: this is the ABI's initial-exec sequence, and reads nothing that changes.
    unsafe {
        asm!(
            "adrp {0}, :gottprel:omptop_local",
            "ldr {0}, [{0}, :gottprel_lo12:omptop_local]",
            "mrs {1}, tpidr_el0",
            "add {0}, {0}, {1}",
            out(reg) address,
            out(reg) _,
            options(pure, nomem, nostack),
        );
    }
    address
}

#[inline(always)]
pub fn here() -> Origin {
    let (pc, sp, fp);
    // SAFETY: it only copies registers. Clobbering the link register makes the function save it first.
    unsafe {
        asm!("adr x0, 2f", "2: mov x1, sp", "mov x2, x29", out("x0") pc, out("x1") sp, out("x2") fp, out("x30") _, options(nomem));
    }
    Origin { pc, sp, fp }
}

/// A return address on the stack may carry an authentication code in its upper bits.
#[inline(always)]
pub fn code_address(saved: usize) -> usize {
    saved & ((1 << 48) - 1)
}

pub fn interrupted_at(context: &libc::ucontext_t) -> u64 {
    context.uc_mcontext.pc
}

pub fn with_default_floats<R>(work: impl FnOnce() -> R) -> R {
    let (control, status): (u64, u64);
    // SAFETY: zero is the state that Rust code assumes.
    unsafe { asm!("mrs {}, fpcr", "mrs {}, fpsr", "msr fpcr, xzr", out(reg) control, out(reg) status) };
    let result = std::hint::black_box(work());
    // SAFETY: this restores the state that the program called us with.
    unsafe { asm!("msr fpcr, {}", "msr fpsr, {}", in(reg) control, in(reg) status) };
    result
}
