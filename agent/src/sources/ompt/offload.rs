//! Target regions and their steps, as the host sees them: kernels, copies and allocations.

use std::cell::Cell;
use std::ffi::{OsStr, c_int};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use omptop_shared::{Kind, Phase};

use super::RUNTIME;
use super::abi::{self, Data, data_op, target};
use crate::interpose::{Call, Outcome, interpose};
use crate::process;
use crate::recorder::{self, Caller, Recorder, Site};
use crate::sys::loader;
use crate::unwind::Origin;

thread_local! {
    /// The thread's latest call into the offload library, with the address of its source position.
    static NOTE: Cell<Option<(Origin, usize)>> = const { Cell::new(None) };
}

/// Set once the offload library has reported something, or the user has been told that it will not.
static IS_SETTLED: AtomicBool = AtomicBool::new(false);

pub extern "C" fn device_initialize(_device: c_int) {
    settle();
}

fn settle() {
    if !IS_SETTLED.load(Relaxed) {
        IS_SETTLED.store(true, Relaxed);
    }
}

pub extern "C" fn region(kind: u32, endpoint: u32, device: c_int, _: Data, _: Data, _: Data, address: usize) {
    settle();
    scope(Kind::Target, endpoint, |recorder| {
        let label = match kind & !target::NOWAIT {
            target::ENTER_DATA => "enter data, device",
            target::EXIT_DATA => "exit data, device",
            target::UPDATE => "update, device",
            _ => "device",
        };
        let site = Site { device: Some(device), ..Site::new(Kind::Target, address).labelled(label) };
        let is_ours =
            |(origin, _): &(Origin, _)| origin.pc == address || loader::agent().addresses.contains(&address);
        let (site, caller) = match NOTE.take().filter(is_ours) {
            Some((origin, source)) => {
                (Site { return_address: origin.pc, source, ..site }, Caller::Known(origin))
            }
            None => (site, Caller::BeyondRuntime(address)),
        };
        recorder.enter_on_path(site, caller, Phase::Work, 0);
    });
}

pub extern "C" fn kernel(endpoint: u32, _: Data, _: usize, _teams: u32) {
    scope(Kind::Kernel, endpoint, |recorder| recorder.enter(Site::new(Kind::Kernel, 0), Phase::Work, 0));
}

pub extern "C" fn data_operation(
    endpoint: u32,
    _: Data,
    _: Data,
    _: usize,
    operation: u32,
    _: usize,
    from: c_int,
    _: usize,
    to: c_int,
    bytes: u64,
    address: usize,
) {
    let (kind, label, device, bytes) = match operation & !data_op::ASYNC {
        data_op::ALLOC => (Kind::Allocation, "on device", to, Some(bytes)),
        data_op::TO_DEVICE => (Kind::Transfer, "to device", to, Some(bytes)),
        data_op::FROM_DEVICE => (Kind::Transfer, "from device", from, Some(bytes)),
        // Runtimes do not say how much a release frees.
        data_op::DELETE => (Kind::Allocation, "release on device", from, None),
        _ => return,
    };
    scope(kind, endpoint, |recorder| {
        let site = Site { device: Some(device), ..Site::new(kind, 0).labelled(label) };
        // A step has the place of its region. A call such as `omp_target_memcpy` has its own.
        if recorder.innermost().0 == Kind::Target {
            recorder.enter(site, Phase::Work, 0);
        } else {
            let site = Site { return_address: address, ..site };
            recorder.enter_on_path(site, Caller::BeyondRuntime(address), Phase::Work, 0);
        }
        bytes.inspect(|&bytes| recorder.add_amount(bytes));
    });
}

/// One event may be both the begin and the end.
fn scope(kind: Kind, endpoint: u32, enter: impl FnOnce(&mut Recorder)) {
    if endpoint & abi::BEGIN != 0 {
        recorder::with(enter);
    }
    if endpoint & abi::END != 0 {
        recorder::if_attached(|recorder| recorder.leave(kind, 0));
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Entry {
    /// Takes six arguments, and gives zero if a device ran the region.
    Kernel,
    Data,
}

#[inline(always)]
fn note(call: &Call, entry: Entry, symbol: Symbol) -> Outcome {
    // The first argument is an `ident_t`, whose third word points to its text.
    NOTE.set(Some((call.origin(), call.pointee(0, 2).unwrap_or(0))));
    let caller = if call.argument(0) == 0 { call.return_address() } else { call.argument(0) };
    let function = FAMILY.library(symbol, caller).function(symbol);
    if entry == Entry::Data || IS_SETTLED.load(Relaxed) {
        return Outcome::jump(function);
    }
    let outcome = call.forward(function, 6);
    if outcome.value as c_int == 0 && !IS_SETTLED.swap(true, Relaxed) {
        process::guarded(warn_of_silence);
    }
    outcome
}

/// LLVM's offload library reaches the tool by loading `libomp.so`, and says nothing if that fails.
#[cold]
fn warn_of_silence() -> Option<()> {
    let runtime = loader::module_at(RUNTIME.start.load(Relaxed))?;
    let runtime = std::fs::canonicalize(OsStr::from_bytes(runtime.name.as_bytes())).ok()?;
    process::get_or_create()?.warn(format!(
        "The offload library reports no events, so target regions have no rows. It must find the OpenMP \
         runtime under the name libomp.so: add {} to LD_LIBRARY_PATH.",
        runtime.parent()?.display()
    ));
    Some(())
}

interpose! {
    number: 4, handler: note, extras: [],
    __tgt_target_kernel => Entry::Kernel,
    __tgt_target_data_begin_mapper | __tgt_target_data_begin_nowait_mapper => Entry::Data,
    __tgt_target_data_end_mapper | __tgt_target_data_end_nowait_mapper => Entry::Data,
    __tgt_target_data_update_mapper | __tgt_target_data_update_nowait_mapper => Entry::Data,
}
