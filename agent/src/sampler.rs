//! Samples program counters, with a timer on each thread's CPU time. Nothing is set up until it is asked for.
//!
//! Such a timer fires only while its thread computes, so it interrupts no sleep or wait.

use omptop_shared::Phase;
use omptop_shared::layout::ThreadRecord;

use crate::modules;
use crate::process::{self, Process};
use crate::sys::cpu_timer::{self, CpuTimer};
use crate::sys::signal_stack;

const PERIOD_NS: i64 = 4_000_000;

const OLD_KERNEL: &str = "Sampling is off, because this Linux kernel is so old that the sampler's timer could make \
                          the program's system calls fail.";
const NO_TIMER: &str =
    "Some threads are not sampled, because the system gave them no timer. Raise `ulimit -i`.";

/// One thread's sampler. Only that thread may use it, since a stack for signals cannot be set from outside.
#[derive(Default)]
pub struct Sampler {
    timer: Option<CpuTimer>,
}

impl Sampler {
    /// Starts or stops as the segment asks, and makes room for more samples.
    pub fn follow(&mut self, process: &Process, record: &'static ThreadRecord) {
        let control = process.writer.control();
        if control.wants_sampling() && !control.is_sampling() && !cpu_timer::spares_system_calls() {
            control.want_sampling(false);
            process.warn(OLD_KERNEL.to_owned());
        }
        let is_wanted = control.wants_sampling();
        if is_wanted != control.is_sampling() {
            control.confirm_sampling(is_wanted);
            process.note_modules();
        }
        if !is_wanted {
            return self.stop();
        }
        process.writer.make_room_for_samples(record);
        if self.timer.is_none() && signal_stack::provide() {
            self.timer = CpuTimer::start(PERIOD_NS, std::ptr::from_ref(record) as usize, on_tick);
            if self.timer.is_none() {
                process.warn(NO_TIMER.to_owned());
            }
        }
    }

    pub fn stop(&mut self) {
        if self.timer.take().is_some() {
            signal_stack::withdraw();
        }
    }
}

fn on_tick(record: usize, interrupted_at: u64, periods: u32) {
    let Some(Process { writer, .. }) = process::get() else { return };
    let is_counting = writer.control().wants_sampling() && !writer.control().timeline().is_paused();
    let Some(record) = writer.thread_record_at(record as u64).filter(|_| is_counting) else { return };
    // A thread that is not working is in the runtime, even while that is in the C library.
    let in_runtime = on_tick as *const () as u64;
    writer.count_sample(record, modules::unloads(), periods, |phase| {
        if phase == Phase::Work { interrupted_at } else { in_runtime }
    });
}
