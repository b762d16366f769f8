//! The names of OMPT's constants, without their prefixes.

pub type Names = &'static [(u32, &'static str)];

/// A value that has no name is given as a number.
pub fn one(names: Names, value: u32) -> String {
    let found = names.iter().find(|&&(number, _)| number == value);
    found.map_or_else(|| value.to_string(), |&(_, name)| name.to_owned())
}

pub fn flags(names: Names, value: u32) -> String {
    let bits = (0..u32::BITS).map(|bit| 1 << bit).filter(|bit| value & bit != 0);
    let set: Vec<String> = bits.map(|bit| one(names, bit)).collect();
    if set.is_empty() { "none".to_owned() } else { set.join("|") }
}

macro_rules! names {
    ($($list:ident { $($number:literal $name:ident)* })*) => {
        $(pub const $list: Names = &[$(($number, stringify!($name))),*];)*
    };
}

names! {
    SET_RESULT { 0 error  1 never  2 impossible  3 sometimes  4 sometimes_paired  5 always }
    ENDPOINT { 1 begin  2 end  3 beginend }
    THREAD { 1 initial  2 worker  3 other  4 unknown }
    PARALLEL { 0x1 invoker_program  0x2 invoker_runtime  0x4000_0000 league  0x8000_0000 team }
    WORK {
        1 loop  2 sections  3 single_executor  4 single_other  5 workshare  6 distribute  7 taskloop  8 scope
        10 loop_static  11 loop_dynamic  12 loop_guided  13 loop_other
    }
    DISPATCH { 1 iteration  2 section  3 ws_loop_chunk  4 taskloop_chunk  5 distribute_chunk }
    SYNC {
        1 barrier  2 barrier_implicit  3 barrier_explicit  4 barrier_implementation  5 taskwait  6 taskgroup
        7 reduction  8 barrier_implicit_workshare  9 barrier_implicit_parallel  10 barrier_teams
    }
    MUTEX { 1 lock  2 test_lock  3 nest_lock  4 test_nest_lock  5 critical  6 atomic  7 ordered }
    HINT { 0x1 uncontended  0x2 contended  0x4 nonspeculative  0x8 speculative }
    TASK {
        0x1 initial  0x2 implicit  0x4 explicit  0x8 target  0x10 taskwait  0x0800_0000 undeferred
        0x1000_0000 untied  0x2000_0000 final  0x4000_0000 mergeable  0x8000_0000 merged
    }
    TASK_STATUS {
        1 complete  2 yield  3 cancel  4 detach  5 early_fulfill  6 late_fulfill  7 switch  8 taskwait_complete
    }
    DEPENDENCE {
        1 in  2 out  3 inout  4 mutexinoutset  5 source  6 sink  7 inoutset  34 out_all_memory  35 inout_all_memory
    }
    CANCEL { 0x1 parallel  0x2 sections  0x4 loop  0x8 taskgroup  0x10 activated  0x20 detected  0x40 discarded_task }
    TARGET {
        1 target  2 enter_data  3 exit_data  4 update
        9 nowait  10 enter_data_nowait  11 exit_data_nowait  12 update_nowait
    }
    DATA_OP {
        1 alloc  2 transfer_to_device  3 transfer_from_device  4 delete  5 associate  6 disassociate
        7 transfer  8 memset  9 transfer_rect
        17 alloc_async  18 transfer_to_device_async  19 transfer_from_device_async  20 delete_async
        23 transfer_async  24 memset_async  25 transfer_rect_async
    }
    MAP { 0x1 to  0x2 from  0x4 alloc  0x8 release  0x10 delete  0x20 implicit }
    SEVERITY { 1 warning  2 fatal }
}
