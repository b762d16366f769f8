//! How to get from one frame to its caller, boiled down from a module's `.eh_frame`.

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, EndianSlice, NativeEndian, Operation, RegisterRule,
    UnwindContext, UnwindExpression, UnwindSection,
};

use super::trace::ReadLog;
use crate::modules::Module;
use crate::sys::Registers;
use crate::sys::arch::{DWARF_VENDOR, FRAME_POINTER, RETURN_ADDRESS, STACK_POINTER};
use crate::sys::stack::LiveStack;

#[derive(Clone, Copy)]
pub struct Rule {
    base: Base,
    offset: i32,
    /// These are relative to the caller's stack pointer. Zero means that the frame pointer is unchanged.
    return_address_at: i32,
    frame_pointer_at: i32,
}

/// What the caller's stack pointer is found from.
#[derive(Clone, Copy)]
enum Base {
    StackPointer,
    FramePointer,
    /// GCC keeps it beside the frame pointer when a frame is both over-aligned and of varying size.
    Realigned,
}

impl Rule {
    #[inline(always)]
    pub(super) fn apply(
        self,
        stack: LiveStack,
        frame: Registers,
        log: &mut impl ReadLog,
    ) -> Option<Registers> {
        let at = |base: usize, offset: i32| base.wrapping_add_signed(offset as isize);
        if !matches!(self.base, Base::StackPointer) {
            log.used_fp(frame.fp);
        }
        let mut load = |address| stack.word(address).inspect(|&value| log.used_word(address, value));
        let sp = match self.base {
            Base::StackPointer => at(frame.sp, self.offset),
            Base::FramePointer => at(frame.fp, self.offset),
            Base::Realigned => load(at(frame.fp, self.offset))?,
        };
        let pc = load(at(sp, self.return_address_at))?;
        let fp_at = match (self.base, self.frame_pointer_at) {
            (Base::Realigned, _) => frame.fp,
            (_, 0) => return Some(Registers { pc, sp, ..frame }),
            (_, offset) => at(sp, offset),
        };
        Some(Registers { pc, sp, fp: stack.word(fp_at).inspect(|&value| log.loaded_fp(fp_at, value))? })
    }
}

pub(super) struct Found {
    pub function: usize,
    /// A thread's first frame says that it has no return address.
    pub is_outermost: bool,
    pub is_signal_frame: bool,
    pub rule: Option<Rule>,
}

/// gimli's default builds its tables on the stack first, which a thread's may be too small for.
struct OnHeap;

impl gimli::UnwindContextStorage<usize> for OnHeap {
    type Rules = Vec<(gimli::Register, RegisterRule<usize>)>;
    type Stack = Vec<gimli::UnwindTableRow<usize, Self>>;
}

type Section<'a> = EhFrame<EndianSlice<'a, NativeEndian>>;

pub(super) fn find(module: &Module, address: usize) -> Option<Found> {
    let index_at = module.unwind_index()?;
    let bases = BaseAddresses::default().set_eh_frame_hdr(index_at as u64);
    let index = EhFrameHdr::new(module.bytes_from(index_at)?, NativeEndian).parse(&bases, 8).ok()?;
    let section_at = index.eh_frame_ptr().direct().ok()?;
    let mut section = EhFrame::new(module.bytes_from(section_at as usize)?, NativeEndian);
    section.set_vendor(DWARF_VENDOR);
    let bases = bases.set_eh_frame(section_at);
    let entry =
        index.table()?.fde_for_address(&section, &bases, address as u64, EhFrame::cie_from_offset).ok()?;
    let mut context = UnwindContext::<usize, OnHeap>::new_in();
    let row = entry.unwind_info_for_address(&section, &bases, &mut context, address as u64).ok()?;

    let saved_at = |register| match row.register(register) {
        RegisterRule::Offset(offset) => i32::try_from(offset).ok(),
        _ => None,
    };
    let rule = || {
        let (base, offset) = match *row.cfa() {
            CfaRule::RegisterAndOffset { register: STACK_POINTER, offset } => (Base::StackPointer, offset),
            CfaRule::RegisterAndOffset { register: FRAME_POINTER, offset } => (Base::FramePointer, offset),
            CfaRule::RegisterAndOffset { .. } => return None,
            CfaRule::Expression(expression) => {
                (Base::Realigned, realigned_offset(expression, &section, entry.cie().encoding())?)
            }
        };
        let (return_address_at, frame_pointer_at) =
            (saved_at(RETURN_ADDRESS)?, saved_at(FRAME_POINTER).unwrap_or(0));
        Some(Rule { base, offset: offset.try_into().ok()?, return_address_at, frame_pointer_at })
    };
    Some(Found {
        function: entry.initial_address() as usize,
        is_outermost: row.register(RETURN_ADDRESS) == RegisterRule::Undefined,
        is_signal_frame: entry.is_signal_trampoline(),
        rule: rule(),
    })
}

fn realigned_offset(
    expression: UnwindExpression<usize>,
    section: &Section,
    encoding: gimli::Encoding,
) -> Option<i64> {
    let mut operations = expression.get(section).ok()?.operations(encoding);
    match [(); 3].map(|()| operations.next().ok().flatten()) {
        [
            Some(Operation::RegisterOffset { register: FRAME_POINTER, offset, .. }),
            Some(Operation::Deref { .. }),
            None,
        ] => Some(offset),
        _ => None,
    }
}
