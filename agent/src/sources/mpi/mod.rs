//! MPI, with no `mpi.h`. The agent stands in front of both names of each C function, `MPI_x` and `PMPI_x`.
//! Every Fortran, C++ and Python binding ends in one of them, with C handles.

mod abi;
mod absent;
mod bytes;
mod nesting;
mod requests;
mod table;

use omptop_shared::{Kind, Phase};

use self::abi::Mpi;
use self::bytes::{Arguments, Payload};
use self::nesting::CallId;
use self::table::{FAMILY, Symbol};
use super::annotations::Command;
use crate::interpose::{Call, Library, Outcome};
use crate::process;
use crate::recorder::{self, Site};

/// One function of the table, under either of its names.
struct Entry {
    name: &'static str,
    /// Its `PMPI_` name, which only the MPI library itself defines.
    inner: Symbol,
    arguments: u8,
    /// Whether its counts are `MPI_Count`s.
    is_large: bool,
    role: Role,
}

#[derive(Clone, Copy)]
enum Role {
    Plain,
    Sends(Payload),
    /// Makes a persistent request, its last argument, which sends this at each start.
    Prepares(Payload),
    Start,
    StartAll,
    FreeRequest,
    Init,
    InitSession,
    Pcontrol,
}

/// One copy serves the whole table, because most of it is the recorder's.
#[inline(never)]
fn handle(call: &Call, entry: Entry, symbol: Symbol) -> Outcome {
    let library = FAMILY.library(symbol, call.return_address());
    let target = library.function(symbol);
    // Otherwise the target is a serial stub, or another profiler, which will call the inner name.
    let is_mpi = library.has_together(symbol, entry.inner);
    match entry.role {
        // Another profiler may keep this call to itself, and doing it twice does no harm.
        Role::Pcontrol => control(call.argument(0) as i32),
        _ if !is_mpi => {}
        Role::FreeRequest => {
            if let Some(request) = Mpi::of(library, symbol).and_then(|mpi| mpi.handle_at(call, 0, 0)) {
                requests::forget(request);
            }
        }
        _ => return record(call, &entry, library, target),
    }
    Outcome::jump(target)
}

#[inline(always)]
fn record(call: &Call, entry: &Entry, library: &'static Library, target: usize) -> Outcome {
    if matches!(entry.role, Role::Init | Role::InitSession) {
        process::guarded(|| absent::withdraw(library));
    }
    let id = CallId::of(call);
    let entered = recorder::with(move |recorder| {
        let is_outermost = !id.is_nested(recorder);
        if is_outermost {
            let site = Site::new(Kind::Mpi, 0).labelled(entry.name);
            recorder.enter_on_path(site, call.caller(), Phase::Wait, id.into());
        }
        is_outermost
    });
    if entered != Some(true) {
        return Outcome::jump(target);
    }
    let outcome = match entry.arguments {
        ..=6 => call.forward(target, 6),
        arguments => call.forward(target, arguments.into()),
    };
    // After a failure the arguments may be invalid, and asking about them would raise an error of ours.
    let mpi = Mpi::of(library, entry.inner).filter(|_| outcome.value as i32 == 0);
    let sent = mpi.and_then(|mpi| after_success(Arguments { call, mpi, is_large: entry.is_large }, entry));
    recorder::if_attached(move |recorder| {
        if let Some(bytes) = sent.filter(|_| recorder.innermost() == (Kind::Mpi, id.into())) {
            recorder.add_amount(bytes);
        }
        recorder.leave(Kind::Mpi, id.into());
    });
    outcome
}

/// Gives the bytes that the call sent, if they are known.
#[inline(always)]
fn after_success(arguments: Arguments, entry: &Entry) -> Option<u64> {
    let Arguments { call, mpi, .. } = arguments;
    let started = |argument, index| requests::bytes(mpi.handle_at(call, argument, index)?);
    match entry.role {
        Role::Sends(payload) => return arguments.bytes(payload),
        Role::Start => return started(0, 0),
        Role::StartAll => return (0..call.argument(0) as u32 as usize).map(|index| started(1, index)).sum(),
        Role::Prepares(payload) => {
            let request = mpi.handle_at(call, usize::from(entry.arguments) - 1, 0)?;
            requests::remember(request, arguments.bytes(payload));
        }
        Role::Init => drop(note_rank(mpi)),
        Role::Plain | Role::FreeRequest | Role::InitSession | Role::Pcontrol => {}
    }
    Some(0)
}

#[cold]
fn note_rank(mpi: Mpi) -> Option<()> {
    let (world, process) = (mpi.world()?, process::get()?);
    // Under a launcher that its library does not know, each process is rank 0 of a world of its own.
    if mpi.size(world)? > 1 || process::guarded(omptop_shared::job::rank)?.is_none() {
        process.writer.set_rank(mpi.rank(world)? as u32);
    }
    Some(())
}

/// The standard's level 2 flushes buffers, of which there are none. Other levels are other profilers'.
#[cold]
fn control(level: i32) {
    match level {
        0 => Command::Pause.run(),
        1 => Command::Resume.run(),
        _ => false,
    };
}
