//! OMPT, the tool interface of LLVM's and Intel's runtimes and their kin.
#![allow(unsafe_code)]

mod abi;
mod first_thread;
pub mod log;
mod mutexes;
mod notes;
mod offload;
mod sync;
mod tasks;
mod teams;
mod work;

use std::ffi::{c_char, c_int};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

pub use notes::Note;

use self::abi::{Callback, Data, Lookup, Tool};
use crate::interpose::call_function;
use crate::settings::{self, Mode};
use crate::sys::loader::{self, Scope};
use crate::{process, sys};

/// What the agent has learned of the runtime that started it last.
struct Runtime {
    start: AtomicUsize,
    bytes: AtomicUsize,
    /// One that does not is older than OpenMP 5.2, and has that age's quirks.
    reports_chunks: AtomicBool,
    is_finalized: AtomicBool,
}

static RUNTIME: Runtime = Runtime {
    start: AtomicUsize::new(0),
    bytes: AtomicUsize::new(0),
    reports_chunks: AtomicBool::new(false),
    is_finalized: AtomicBool::new(false),
};

impl Runtime {
    #[inline(always)]
    fn holds(&self, address: usize) -> bool {
        address.wrapping_sub(self.start.load(Relaxed)) < self.bytes.load(Relaxed)
    }
}

fn callbacks() -> impl Iterator<Item = (Callback, usize)> {
    let callbacks = [
        (Callback::ParallelBegin, teams::parallel_begin as *const ()),
        (Callback::ParallelEnd, teams::parallel_end as _),
        (Callback::ImplicitTask, teams::implicit_task as _),
        (Callback::ThreadBegin, first_thread::thread_begin as _),
        (Callback::ThreadEnd, first_thread::thread_end as _),
        (Callback::Work, work::work as _),
        (Callback::Dispatch, work::dispatch as _),
        (Callback::Masked, work::masked as _),
        (Callback::SyncRegion, sync::region as _),
        (Callback::SyncRegionWait, sync::wait as _),
        (Callback::Reduction, sync::reduction as _),
        (Callback::TaskCreate, tasks::create as _),
        (Callback::TaskSchedule, tasks::schedule as _),
        (Callback::MutexAcquire, mutexes::acquire as _),
        (Callback::MutexAcquired, mutexes::acquired as _),
        (Callback::MutexReleased, mutexes::released as _),
        (Callback::NestLock, mutexes::nest_lock as _),
        (Callback::DeviceInitialize, offload::device_initialize as _),
        (Callback::TargetEmi, offload::region as _),
        (Callback::TargetSubmitEmi, offload::kernel as _),
        (Callback::TargetDataOpEmi, offload::data_operation as _),
        (Callback::ControlTool, super::annotations::control_tool as _),
    ];
    callbacks.into_iter().map(|(callback, function)| (callback, function as usize))
}

#[unsafe(no_mangle)]
extern "C" fn ompt_start_tool(_version: u32, _runtime: *const c_char) -> Option<&'static Tool> {
    static TOOL: Tool = Tool { initialize, finalize, data: AtomicU64::new(0) };
    process::guarded(|| (settings::get().mode != Mode::Off && !yields_to_another_tool()).then_some(&TOOL))?
}

/// A runtime runs only one tool, and asks a preloaded one first.
fn yields_to_another_tool() -> bool {
    if Scope::GLOBAL.symbol(c"__tsan_init").is_some() {
        sys::say(
            "not recording OpenMP: ThreadSanitizer needs the tool interface for Archer; profile a build without it",
        );
        return true;
    }
    let agent = loader::agent().name.to_string_lossy();
    if let Some(others) = std::env::var("OMP_TOOL_LIBRARIES")
        .ok()
        .filter(|others| !others.is_empty() && !others.contains("libomptop") && !others.contains(&*agent))
    {
        sys::say(&format!(
            "the tool in OMP_TOOL_LIBRARIES ({others}) will not run beside omptop; set OMPTOP_MODE=off to run it"
        ));
    }
    false
}

extern "C" fn initialize(lookup: Lookup, _device: c_int, _: Data) -> c_int {
    let registered = process::guarded(|| {
        // SAFETY: the runtime gave the function, and the name ends in a null byte.
        let set_callback =
            Some(unsafe { lookup(c"ompt_set_callback".as_ptr()) }).filter(|&found| found != 0)?;
        // A runtime that is linked into the program has no addresses of its own.
        let module = loader::module_at(set_callback).filter(|module| !module.name.is_empty());
        let addresses = module.map_or(set_callback..set_callback, |module| module.addresses);
        RUNTIME.is_finalized.store(false, Relaxed);
        RUNTIME.start.store(addresses.start, Relaxed);
        RUNTIME.bytes.store(addresses.len(), Relaxed);
        first_thread::watch(set_callback);
        let set = |callback: Callback, function: usize| {
            let result = call_function(set_callback, [callback as usize, function]) as u32;
            if callback == Callback::Dispatch {
                RUNTIME.reports_chunks.store(result >= abi::SET_SOMETIMES, Relaxed);
            }
            result
        };
        if log::is_on() {
            log::register(set);
        } else {
            for (callback, function) in callbacks() {
                set(callback, function);
            }
        }
        Some(())
    });
    registered.flatten().is_some().into()
}

/// The profile ends with the process, not here: a runtime also finalizes its tool at a hard pause.
extern "C" fn finalize(_: Data) {
    RUNTIME.is_finalized.store(true, Relaxed);
}
