//! All that is particular to x86-64.

use std::arch::asm;

use crate::unwind::Origin;

pub const ARGUMENT_REGISTERS: usize = 6;
pub const STACK_POINTER: gimli::Register = gimli::X86_64::RSP;
pub const FRAME_POINTER: gimli::Register = gimli::X86_64::RBP;
pub const RETURN_ADDRESS: gimli::Register = gimli::X86_64::RA;
pub const DWARF_VENDOR: gimli::Vendor = gimli::Vendor::Default;

/// What an entry stub leaves on the stack. The caller's stack arguments follow it.
#[repr(C)]
pub struct Saved {
    pub arguments: [usize; ARGUMENT_REGISTERS],
    pub frame_pointer: usize,
    /// A variadic call's count of vector arguments, and padding.
    rax: [usize; 2],
    pub return_address: usize,
}

/// The body of a function that saves its caller's state and calls `$handler(&Call) -> Outcome`.
/// It then returns the outcome's value, or jumps to its target as if the caller had called that.
macro_rules! entry_stub {
    ($handler:path $(, [$($first:literal),*], $($operands:tt)*)?) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            $($($first,)*)?
            "sub rsp, 72",
            ".cfi_def_cfa_offset 80",
            "mov [rsp], rdi", "mov [rsp + 8], rsi", "mov [rsp + 16], rdx", "mov [rsp + 24], rcx",
            "mov [rsp + 32], r8", "mov [rsp + 40], r9", "mov [rsp + 48], rbp", "mov [rsp + 56], rax",
            "mov rdi, rsp",
            "call {handler}",
            "test rdx, rdx",
            "jnz 2f",
            "add rsp, 72",
            ".cfi_def_cfa_offset 8",
            "ret",
            "2:",
            ".cfi_def_cfa_offset 80",
            "mov r11, rdx",
            "mov rdi, [rsp]", "mov rsi, [rsp + 8]", "mov rdx, [rsp + 16]", "mov rcx, [rsp + 24]",
            "mov r8, [rsp + 32]", "mov r9, [rsp + 40]", "mov rax, [rsp + 56]",
            "add rsp, 72",
            ".cfi_def_cfa_offset 8",
            "jmp r11",
            ".cfi_endproc",
            handler = sym $handler,
            $($($operands)*)?
        )
    };
}
pub(crate) use entry_stub;

/// An entry stub with a short cut. It stores five words at offset `$note` of the thread's `Local`: the call's
/// `Origin`, the third word behind its first argument, and its third argument if `$keeps_third`, or else zero.
/// Then, if word `$index` of `$targets` is set, it jumps there.
macro_rules! noting_stub {
    ($handler:path, $targets:path, $index:expr, $note:expr, $keeps_third:expr) => {
        $crate::sys::arch::entry_stub!(
            $handler,
            [
                "test rdi, rdi", "jz 3f",
                "mov r11, [rip + omptop_local@GOTTPOFF]",
                "mov r10, [rsp]", "mov fs:[r11 + {note}], r10",
                "lea r10, [rsp + 8]", "mov fs:[r11 + {note} + 8], r10",
                "mov fs:[r11 + {note} + 16], rbp",
                "mov r10, [rdi + 16]", "mov fs:[r11 + {note} + 24], r10",
                "imul r10, rdx, {keeps_third}", "mov fs:[r11 + {note} + 32], r10",
                "mov r10, [rip + {targets} + 8 * {index}]",
                "test r10, r10", "jz 3f",
                "jmp r10",
                "3:"
            ],
            targets = sym $targets, index = const $index, note = const $note, keeps_third = const $keeps_third as u32,
        )
    };
}
pub(crate) use noting_stub;

/// An entry stub with a short cut for a function of two arguments. If `$is_wanted` and word `$index` of
/// `$targets` is set, it jumps to `$direct` with that word as a third argument.
macro_rules! direct_stub {
    ($handler:path, $is_wanted:expr, $targets:path, $index:expr, $direct:path) => {
        $crate::sys::arch::entry_stub!(
            $handler,
            [".if {is_wanted}", "mov rdx, [rip + {targets} + 8 * {index}]", "test rdx, rdx", "jnz {direct}", ".endif"],
            is_wanted = const $is_wanted as u32, targets = sym $targets, index = const $index, direct = sym $direct,
        )
    };
}
pub(crate) use direct_stub;

pub const THUNK_BYTES: usize = 10;

/// The body of `$count` functions in a row, each of which calls `$target(its argument, its number)`.
macro_rules! thunks {
    ($count:expr, $target:path) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            ".set .Lthunk, 0",
            ".rept {count}",
            // mov esi, number; jmp target. Spelled out, so that each has the same length.
            ".byte 0xbe", ".long .Lthunk", ".byte 0xe9", ".long 2f - . - 4",
            ".set .Lthunk, .Lthunk + 1",
            ".endr",
            "2: jmp {target}",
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
            "mov {0}, qword ptr fs:[0]",
            "add {0}, qword ptr [rip + omptop_local@GOTTPOFF]",
            out(reg) address,
            options(pure, nomem, nostack),
        );
    }
    address
}

/// The calling function's own frame.
#[inline(always)]
pub fn here() -> Origin {
    let (pc, sp, fp);
    // SAFETY: it only copies registers.
    unsafe {
        asm!("lea rax, [rip]", "mov rcx, rsp", "mov rdx, rbp", out("rax") pc, out("rcx") sp, out("rdx") fp, options(nomem));
    }
    Origin { pc, sp, fp }
}

#[inline(always)]
pub fn code_address(saved: usize) -> usize {
    saved
}

pub fn interrupted_at(context: &libc::ucontext_t) -> u64 {
    context.uc_mcontext.gregs[libc::REG_RIP as usize].cast_unsigned()
}

/// Runs `work` with no floating-point traps, and leaves the program's flags and modes as they were.
pub fn with_default_floats<R>(work: impl FnOnce() -> R) -> R {
    let (mut program, default) = (0_u32, 0x1f80_u32);
    // SAFETY: both pointers are to locals, and the default is the state that Rust code assumes.
    unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut program, in(reg) &raw const default) };
    let result = std::hint::black_box(work());
    // SAFETY: this restores the state that the program called us with.
    unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const program) };
    result
}
