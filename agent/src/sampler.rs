//! Samples program counters, with a timer on each thread's CPU time. Nothing is set up until it is asked for.
//!
//! Such a timer fires only while its thread computes, so it interrupts no sleep or wait. Its signal is
//! SIGURG, which is ignored by default: one that outlives the handler cannot end the program.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use omptop_shared::Phase;
use omptop_shared::layout::Lane;

use crate::process::{self, Process, lock};
use crate::sys::{self, arch, loader};

const SIGNAL: c_int = libc::SIGURG;
const PERIOD: libc::timespec = libc::timespec { tv_sec: 0, tv_nsec: 4_000_000 };
/// After so many samples of a process, a thread looks for new modules and full tables.
const UPKEEP_SAMPLES: u32 = 512;

static NEEDS_UPKEEP: AtomicBool = AtomicBool::new(false);

#[derive(Default)]
pub struct Sampler {
    threads: Vec<Thread>,
}

struct Thread {
    id: u32,
    lane: &'static Lane,
    timer: Option<Timer>,
}

pub fn add_thread(process: &Process, lane: &'static Lane) {
    let mut sampler = lock(&process.sampler);
    let mut thread = Thread { id: sys::thread_id(), lane, timer: None };
    thread.sample(process, process.writer.control().is_sampling());
    sampler.threads.push(thread);
}

pub fn remove_thread(process: &Process, lane: &Lane) {
    lock(&process.sampler).threads.retain(|thread| !std::ptr::eq(thread.lane, lane));
}

/// Starts or stops sampling on all threads, as the segment asks.
pub fn follow(process: &Process) {
    let control = process.writer.control();
    if control.wants_sampling() == control.is_sampling() && !NEEDS_UPKEEP.load(Relaxed) {
        return;
    }
    let mut sampler = lock(&process.sampler);
    NEEDS_UPKEEP.store(false, Relaxed);
    if control.wants_sampling() && !control.is_sampling() && !install_handler() {
        control.want_sampling(false);
        process.warn("Sampling is off, because the program itself handles or ignores SIGURG.".to_owned());
    }
    let is_on = control.wants_sampling();
    // The modules are noted at a stop too, for the last samples.
    control.confirm_sampling(true);
    note_modules();
    control.confirm_sampling(is_on);
    sampler.threads.iter_mut().for_each(|thread| thread.sample(process, is_on));
}

/// Records where the modules lie, before one is unloaded or the process ends.
pub fn note_modules() {
    if let Some(process) = process::get().filter(|process| process.writer.control().is_sampling())
        // `exit` may be called from a signal handler that interrupted the agent.
        && let Some(mut catalog) = process.catalog_unless_busy()
    {
        catalog.modules.place_all(&process.writer);
    }
}

impl Thread {
    fn sample(&mut self, process: &Process, is_on: bool) {
        if is_on {
            process.writer.make_room_for_samples(self.lane);
            self.timer = self.timer.take().or_else(|| Timer::start(self.id, self.lane));
        } else {
            self.timer = None;
        }
    }
}

struct Timer(usize);

impl Timer {
    fn start(thread: u32, lane: &'static Lane) -> Option<Timer> {
        // This is how Linux names the clock of a thread's CPU time.
        let clock = !thread.cast_signed() << 3 | 6;
        let mut timer = std::ptr::null_mut();
        // SAFETY: zeros are a valid `sigevent`, and all pointers are to locals.
        unsafe {
            let mut event: libc::sigevent = std::mem::zeroed();
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, SIGNAL);
            event.sigev_notify_thread_id = thread.cast_signed();
            event.sigev_value.sival_ptr = std::ptr::from_ref(lane).cast_mut().cast();
            (libc::timer_create(clock, &raw mut event, &raw mut timer) == 0).then(|| {
                libc::timer_settime(
                    timer,
                    0,
                    &libc::itimerspec { it_interval: PERIOD, it_value: PERIOD },
                    std::ptr::null_mut(),
                );
                Timer(timer as usize)
            })
        }
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: the timer is our own.
        unsafe { libc::timer_delete(self.0 as libc::timer_t) };
    }
}

/// False if the program has its own use for the signal.
fn install_handler() -> bool {
    let ours = on_signal as *const () as usize;
    // SAFETY: zeros are a valid `sigaction`, and the handler only touches atomics.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGNAL, std::ptr::null(), &raw mut action);
        let is_free = [libc::SIG_DFL, ours].contains(&action.sa_sigaction);
        (action.sa_sigaction, action.sa_flags) =
            (ours, libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_ONSTACK);
        is_free && libc::sigaction(SIGNAL, &raw const action, std::ptr::null_mut()) == 0
    }
}

extern "C" fn on_signal(_: c_int, signal: &libc::siginfo_t, context: *mut c_void) {
    static SAMPLES: AtomicU32 = AtomicU32::new(0);
    let Some(process) = process::get().filter(|_| signal.si_code == libc::SI_TIMER) else { return };
    let writer = &process.writer;
    // SAFETY: the kernel passes a context, and for a timer the value that it was made with.
    let (lane, context) = unsafe { (signal.si_value().sival_ptr, &*context.cast()) };
    if let Some(lane) = writer.lane_at(lane as u64).filter(|_| !writer.control().timeline().is_paused()) {
        // A thread that is not working is in the runtime, even while that is in the C library.
        let in_runtime = on_signal as *const () as u64;
        let place = |phase| if phase == Phase::Work { arch::interrupted_at(context) } else { in_runtime };
        writer.count_sample(lane, loader::unloads(), place);
    }
    if SAMPLES.fetch_add(1, Relaxed).is_multiple_of(UPKEEP_SAMPLES) {
        NEEDS_UPKEEP.store(true, Relaxed);
        writer.control().announce();
    }
}
