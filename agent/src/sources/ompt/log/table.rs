//! Every callback of OpenMP 5.2, with its parameters in the order of `omp-tools.h`.

use super::arguments::Type::{self, *};
use super::names;
use crate::interpose::{Call, Outcome};
use crate::sources::ompt::abi::Callback;
use crate::sys::arch::entry_stub;

type Parameters = &'static [(&'static str, Type)];

pub struct Event {
    pub callback: Callback,
    pub name: &'static str,
    pub parameters: Parameters,
    /// What the runtime calls.
    pub stub: extern "C" fn(),
}

impl Event {
    pub fn of(callback: Callback) -> &'static Event {
        &EVENTS[callback as usize - 1]
    }

    /// The first argument of that type.
    pub fn argument(&self, call: &Call, wanted: Type) -> Option<usize> {
        self.position(wanted).map(|index| call.argument(index))
    }

    /// What the first `ompt_data_t` of that type holds, or zero.
    pub fn word(&self, call: &Call, wanted: Type) -> u64 {
        // SAFETY: an argument of such a type points to that word.
        self.position(wanted).and_then(|index| unsafe { call.pointee(index, 0) }).unwrap_or(0)
    }

    fn position(&self, wanted: Type) -> Option<usize> {
        self.parameters.iter().position(|&(_, of)| of == wanted)
    }
}

macro_rules! events {
    ($($callback:ident $name:literal $parameters:expr;)*) => {
        /// In the order of their numbers.
        pub static EVENTS: &[Event] = &[$({
            extern "C" fn handle(call: &Call) -> Outcome {
                super::handle(call, Callback::$callback)
            }
            #[unsafe(naked)]
            extern "C" fn stub() {
                entry_stub!(handle)
            }
            Event { callback: Callback::$callback, name: $name, parameters: $parameters, stub }
        },)*];
    };
}

const HIDDEN: (&str, Type) = ("", Hidden);
const ENDPOINT: (&str, Type) = ("", Endpoint);
const REGION: (&str, Type) = ("parallel", Region);
const TASK: (&str, Type) = ("task", Task);
const TARGET: (&str, Type) = ("target", Target);
const TARGET_ID: (&str, Type) = ("target", Count);
const DEVICE: (&str, Type) = ("device", Int);
const WAIT_ID: (&str, Type) = ("wait_id", Address);
const CODE: (&str, Type) = ("codeptr", Address);

const SYNC: Parameters = &[("kind", One(names::SYNC)), ENDPOINT, REGION, TASK, CODE];
const MUTEX: Parameters = &[("kind", One(names::MUTEX)), WAIT_ID, CODE];
const ACQUIRE: Parameters =
    &[("kind", One(names::MUTEX)), ("hint", Flags(names::HINT)), ("impl", Unsigned), WAIT_ID, CODE];

events! {
    ThreadBegin "thread_begin" &[("type", One(names::THREAD))];
    ThreadEnd "thread_end" &[];
    ParallelBegin "parallel_begin"
        &[TASK, HIDDEN, REGION, ("requested", Unsigned), ("flags", Flags(names::PARALLEL)), CODE];
    ParallelEnd "parallel_end" &[REGION, TASK, ("flags", Flags(names::PARALLEL)), CODE];
    TaskCreate "task_create"
        &[("parent", Task), HIDDEN, TASK, ("flags", Flags(names::TASK)), ("has_dependences", Int), CODE];
    TaskSchedule "task_schedule" &[("prior", Task), ("status", One(names::TASK_STATUS)), ("next", Task)];
    ImplicitTask "implicit_task"
        &[ENDPOINT, REGION, TASK, ("size", Unsigned), ("index", Unsigned), ("flags", Flags(names::TASK))];
    Target "target" &[("kind", One(names::TARGET)), ENDPOINT, DEVICE, TASK, TARGET_ID, CODE];
    TargetDataOp "target_data_op" &[
        TARGET_ID, ("operation", Count), ("type", One(names::DATA_OP)), ("from", Address), ("from_device", Int),
        ("to", Address), ("to_device", Int), ("bytes", Count), CODE,
    ];
    TargetSubmit "target_submit" &[TARGET_ID, ("operation", Count), ("teams", Unsigned)];
    ControlTool "control_tool" &[("command", Count), ("modifier", Count), ("argument", Address), CODE];
    DeviceInitialize "device_initialize"
        &[DEVICE, ("type", Text), ("handle", Address), HIDDEN, ("documentation", Text)];
    DeviceFinalize "device_finalize" &[DEVICE];
    DeviceLoad "device_load" &[
        DEVICE, ("file", Text), ("offset", Signed), ("address_in_file", Address), ("bytes", Count),
        ("on_host", Address), ("on_device", Address), ("module", Count),
    ];
    DeviceUnload "device_unload" &[DEVICE, ("module", Count)];
    SyncRegionWait "sync_region_wait" SYNC;
    MutexReleased "mutex_released" MUTEX;
    Dependences "dependences" &[TASK, ("list", DependenceList), HIDDEN];
    TaskDependence "task_dependence" &[("source", Task), ("sink", Task)];
    Work "work" &[("type", One(names::WORK)), ENDPOINT, REGION, TASK, ("count", Count), CODE];
    Masked "masked" &[ENDPOINT, REGION, TASK, CODE];
    TargetMap "target_map" &[TARGET_ID, ("items", MapList), HIDDEN, HIDDEN, HIDDEN, HIDDEN, CODE];
    SyncRegion "sync_region" SYNC;
    LockInit "lock_init" ACQUIRE;
    LockDestroy "lock_destroy" MUTEX;
    MutexAcquire "mutex_acquire" ACQUIRE;
    MutexAcquired "mutex_acquired" MUTEX;
    NestLock "nest_lock" &[ENDPOINT, WAIT_ID, CODE];
    Flush "flush" &[HIDDEN, CODE];
    Cancel "cancel" &[TASK, ("flags", Flags(names::CANCEL)), CODE];
    Reduction "reduction" SYNC;
    Dispatch "dispatch" &[REGION, TASK, ("kind", One(names::DISPATCH)), ("instance", Instance)];
    TargetEmi "target_emi" &[("kind", One(names::TARGET)), ENDPOINT, DEVICE, TASK, HIDDEN, TARGET, CODE];
    TargetDataOpEmi "target_data_op_emi" &[
        ENDPOINT, HIDDEN, TARGET, HIDDEN, ("type", One(names::DATA_OP)), ("from", Address), ("from_device", Int),
        ("to", Address), ("to_device", Int), ("bytes", Count), CODE,
    ];
    TargetSubmitEmi "target_submit_emi" &[ENDPOINT, TARGET, HIDDEN, ("teams", Unsigned)];
    TargetMapEmi "target_map_emi" &[TARGET, ("items", MapList), HIDDEN, HIDDEN, HIDDEN, HIDDEN, CODE];
    Error "error" &[("severity", One(names::SEVERITY)), ("message", CountedText), HIDDEN, CODE];
}

#[cfg(test)]
mod tests {
    use super::EVENTS;

    #[test]
    fn each_event_lies_at_its_number() {
        assert!(EVENTS.iter().map(|event| event.callback as usize).eq(1..=37));
    }
}
