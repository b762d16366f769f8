//! Every function of libgomp that the agent wraps. The types are in GCC's `libgomp/libgomp_g.h`.

use omptop_shared::Kind::{Atomic, Critical, Ordered, Taskwait};

use super::Entry::*;
use super::handle;
use super::loops::Range::{Counts, Signed, Unsigned};
use super::loops::Schedule::{Argument, Dynamic, Guided, Runtime, Static};
use super::loops::{Loop, Next};
use crate::interpose::interpose;

macro_rules! stub {
    ($handler:path, $symbol:ident, $entry:expr) => {
        crate::sys::arch::direct_stub!(
            $handler,
            matches!($entry, LoopNext(Next::Free)),
            super::loops::DIRECT_TARGETS,
            Symbol::$symbol as usize,
            super::loops::next_directly
        )
    };
}

interpose! {
    number: 1, handler: handle, stub: stub, extras: [omp_get_thread_num, omp_get_num_threads, __kmpc_fork_call],

    GOMP_parallel => Parallel,
    GOMP_parallel_reductions => ParallelWithReductions,
    GOMP_parallel_sections => Combined(None, 5),
    GOMP_parallel_loop_static => Combined(Some(Loop(Signed(3), Static)), 8),
    GOMP_parallel_loop_dynamic | GOMP_parallel_loop_nonmonotonic_dynamic => Combined(Some(Loop(Signed(3), Dynamic)), 8),
    GOMP_parallel_loop_guided | GOMP_parallel_loop_nonmonotonic_guided => Combined(Some(Loop(Signed(3), Guided)), 8),
    GOMP_parallel_loop_runtime | GOMP_parallel_loop_nonmonotonic_runtime
        | GOMP_parallel_loop_maybe_nonmonotonic_runtime => Combined(Some(Loop(Signed(3), Runtime)), 7),
    GOMP_teams_reg => Teams,

    GOMP_loop_static_start | GOMP_loop_ordered_static_start => LoopStart(Loop(Signed(0), Static)),
    GOMP_loop_dynamic_start | GOMP_loop_nonmonotonic_dynamic_start
        | GOMP_loop_ordered_dynamic_start => LoopStart(Loop(Signed(0), Dynamic)),
    GOMP_loop_guided_start | GOMP_loop_nonmonotonic_guided_start
        | GOMP_loop_ordered_guided_start => LoopStart(Loop(Signed(0), Guided)),
    GOMP_loop_runtime_start | GOMP_loop_nonmonotonic_runtime_start | GOMP_loop_maybe_nonmonotonic_runtime_start
        | GOMP_loop_ordered_runtime_start => LoopStart(Loop(Signed(0), Runtime)),
    GOMP_loop_start | GOMP_loop_ordered_start => LoopStart(Loop(Signed(0), Argument)),

    GOMP_loop_ull_static_start | GOMP_loop_ull_ordered_static_start => LoopStart(Loop(Unsigned, Static)),
    GOMP_loop_ull_dynamic_start | GOMP_loop_ull_nonmonotonic_dynamic_start
        | GOMP_loop_ull_ordered_dynamic_start => LoopStart(Loop(Unsigned, Dynamic)),
    GOMP_loop_ull_guided_start | GOMP_loop_ull_nonmonotonic_guided_start
        | GOMP_loop_ull_ordered_guided_start => LoopStart(Loop(Unsigned, Guided)),
    GOMP_loop_ull_runtime_start | GOMP_loop_ull_nonmonotonic_runtime_start
        | GOMP_loop_ull_maybe_nonmonotonic_runtime_start
        | GOMP_loop_ull_ordered_runtime_start => LoopStart(Loop(Unsigned, Runtime)),
    GOMP_loop_ull_start | GOMP_loop_ull_ordered_start => LoopStart(Loop(Unsigned, Argument)),

    GOMP_loop_doacross_static_start | GOMP_loop_ull_doacross_static_start => LoopStart(Loop(Counts, Static)),
    GOMP_loop_doacross_dynamic_start | GOMP_loop_ull_doacross_dynamic_start => LoopStart(Loop(Counts, Dynamic)),
    GOMP_loop_doacross_guided_start | GOMP_loop_ull_doacross_guided_start => LoopStart(Loop(Counts, Guided)),
    GOMP_loop_doacross_runtime_start | GOMP_loop_ull_doacross_runtime_start => LoopStart(Loop(Counts, Runtime)),
    GOMP_loop_doacross_start | GOMP_loop_ull_doacross_start => LoopStart(Loop(Counts, Argument)),

    GOMP_loop_static_next | GOMP_loop_dynamic_next | GOMP_loop_guided_next | GOMP_loop_runtime_next
        | GOMP_loop_nonmonotonic_dynamic_next | GOMP_loop_nonmonotonic_guided_next
        | GOMP_loop_nonmonotonic_runtime_next | GOMP_loop_maybe_nonmonotonic_runtime_next
        | GOMP_loop_ull_static_next | GOMP_loop_ull_dynamic_next | GOMP_loop_ull_guided_next
        | GOMP_loop_ull_runtime_next | GOMP_loop_ull_nonmonotonic_dynamic_next
        | GOMP_loop_ull_nonmonotonic_guided_next | GOMP_loop_ull_nonmonotonic_runtime_next
        | GOMP_loop_ull_maybe_nonmonotonic_runtime_next => LoopNext(Next::Free),
    GOMP_loop_ordered_static_next | GOMP_loop_ordered_dynamic_next | GOMP_loop_ordered_guided_next
        | GOMP_loop_ordered_runtime_next | GOMP_loop_ull_ordered_static_next | GOMP_loop_ull_ordered_dynamic_next
        | GOMP_loop_ull_ordered_guided_next | GOMP_loop_ull_ordered_runtime_next => LoopNext(Next::InTurn),

    GOMP_sections_start | GOMP_sections2_start => SectionsStart,
    GOMP_loop_end_nowait | GOMP_sections_end_nowait => WorkEnd,
    GOMP_loop_end | GOMP_loop_end_cancel | GOMP_sections_end | GOMP_sections_end_cancel => WorkEndWithBarrier,
    GOMP_barrier | GOMP_barrier_cancel | GOMP_single_copy_start | GOMP_single_copy_end
        | GOMP_workshare_task_reduction_unregister => Barrier,

    GOMP_critical_start => Acquire(Critical, false),
    GOMP_critical_end => Release(Critical, false),
    GOMP_critical_name_start => Acquire(Critical, true),
    GOMP_critical_name_end => Release(Critical, true),
    GOMP_atomic_start => Acquire(Atomic, false),
    GOMP_atomic_end => Release(Atomic, false),
    GOMP_ordered_start => Acquire(Ordered, false),
    GOMP_ordered_end => Release(Ordered, false),
    // These take one argument for each loop of the nest.
    GOMP_doacross_wait | GOMP_doacross_ull_wait => Wait(Ordered, 14),
    omp_set_lock | omp_set_lock_ => SetLock { nests: false },
    omp_set_nest_lock | omp_set_nest_lock_ => SetLock { nests: true },
    omp_test_lock | omp_test_lock_ | omp_test_nest_lock | omp_test_nest_lock_ => TestLock,
    omp_unset_lock | omp_unset_lock_ | omp_unset_nest_lock | omp_unset_nest_lock_ => UnsetLock,

    GOMP_task => Task,
    GOMP_taskloop | GOMP_taskloop_ull => Taskloop,
    GOMP_taskwait | GOMP_taskwait_depend => Wait(Taskwait, 1),
    GOMP_taskgroup_start => TaskgroupStart,
    GOMP_taskgroup_end => TaskgroupEnd,
}
