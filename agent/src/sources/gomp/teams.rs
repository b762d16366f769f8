//! Parallel regions and host teams. libgomp runs the agent's function on each thread, which runs the body.

use std::sync::atomic::Ordering::Relaxed;

use omptop_shared::{Kind, Phase};

use super::loops::Work;
use super::table::Symbol;
use super::{Caught, run_body};
use crate::interpose::{Outcome, call_function};
use crate::recorder::{self, Recorder, Ticket};

#[derive(Clone, Copy)]
pub enum Extra {
    Reductions,
    Work(Work),
}

/// What the threads of a region with more than a body get in place of the program's data.
#[repr(C)]
struct Parcel {
    /// libgomp finds task reductions through the first word of the data.
    reductions: usize,
    ticket: Ticket,
    work: Option<Work>,
}

impl Caught<'_> {
    /// The ticket is missing if the region is recorded on its leader alone.
    #[inline(always)]
    fn fork(self, kind: Kind) -> Option<Option<Ticket>> {
        let site = self.site(kind).outlining(self.call.argument(0));
        recorder::with(move |recorder| {
            recorder.fork(site, self.call.caller(), self.library.function(Symbol::GOMP_barrier))
        })
    }

    /// Has the team run what `start` gives: a function and its argument.
    #[inline(always)]
    fn run_team(self, arguments: usize, start: impl FnOnce(Ticket) -> [usize; 2]) -> Outcome {
        let Some(ticket) = self.fork(Kind::Parallel) else { return self.pass_on() };
        let outcome = match ticket.and_then(|ticket| Some((ticket, ticket.fork()?))) {
            Some((ticket, fork)) => {
                let number = self.library.function(Symbol::omp_get_thread_num);
                let size = self.library.function(Symbol::omp_get_num_threads);
                fork.set_payload([self.call.argument(0), self.call.argument(1), number, size]);
                self.call.forward_with(self.target, arguments, &start(ticket))
            }
            None => {
                recorder::enter_team(Ticket(0), 0, 1, |_| ());
                self.call.forward(self.target, arguments)
            }
        };
        recorder::if_attached(Recorder::end_team);
        outcome
    }
}

#[inline(always)]
pub fn parallel(caught: Caught) -> Outcome {
    caught.run_team(4, |ticket| [run_with_ticket as *const () as usize, ticket.0 as usize])
}

#[inline(always)]
pub fn parallel_with(caught: Caught, extra: Extra, arguments: usize) -> Outcome {
    let (reductions, work) = match extra {
        Extra::Reductions => (caught.call.pointee(1, 0).unwrap_or(0), None),
        Extra::Work(work) => (0, Some(work)),
    };
    let mut parcel = Parcel { reductions, ticket: Ticket(0), work };
    caught.run_team(arguments, |ticket| {
        parcel.ticket = ticket;
        [run_with_parcel as *const () as usize, &raw const parcel as usize]
    })
}

extern "C-unwind" fn run_with_ticket(ticket: u64) {
    run(Ticket(ticket), None);
}

extern "C-unwind" fn run_with_parcel(parcel: &Parcel) {
    run(parcel.ticket, parcel.work);
}

#[inline(always)]
fn run(ticket: Ticket, work: Option<Work>) {
    let Some(fork) = ticket.fork() else { unreachable!("a ticket is passed only with its fork") };
    let [body, data, number, size] = &fork.payload;
    let (index, size) =
        (call_function(number.load(Relaxed), []) as u32, call_function(size.load(Relaxed), []) as u32);
    recorder::enter_team(ticket, index, size, move |recorder| {
        work.into_iter().for_each(|work| work.begin(recorder))
    });
    run_body(body.load(Relaxed), data.load(Relaxed));
    recorder::if_attached(move |recorder| recorder.end_body(Phase::Wait));
}

/// On the host, libgomp runs the teams of a league one after the other on the calling thread.
#[inline(always)]
pub fn league(caught: Caught) -> Outcome {
    if caught.fork(Kind::Teams).is_none() {
        return caught.pass_on();
    }
    recorder::enter_team(Ticket(0), 0, 1, |_| ());
    let outcome = caught.call.forward(caught.target, 5);
    recorder::if_attached(Recorder::end_team);
    outcome
}
