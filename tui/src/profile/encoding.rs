//! The body of a saved profile, format 1: postcard's encoding of the tuples below.
//!
//! No struct is encoded as a whole, so that a new field cannot change the format unnoticed.

use anyhow::{Context, Result, bail, ensure};
use omptop_shared::snapshot::{Counters, Identity, Sampling, State};
use serde::{Deserialize, Serialize};

use super::{Cell, Kind, Phase, Place, Process, Profile, Row, RowId, Spot, Thread};

/// These are stored by their position.
const STATES: [State; 4] =
    [State::Running, State::Exited, State::Killed { seen: true }, State::Killed { seen: false }];
const SAMPLINGS: [Sampling; 3] = [Sampling::Off, Sampling::Requested, Sampling::On];

pub(super) fn encode(profile: &Profile, out: &mut Vec<u8>) -> Result<()> {
    let mut out = Encoder(out);
    out.put((profile.dropped, &profile.warnings))?;
    out.list(&profile.processes, Encoder::process)?;
    out.list(&profile.rows, Encoder::row)
}

pub(super) fn decode(body: &[u8]) -> Result<Profile> {
    let mut body = Decoder(body);
    let (dropped, warnings) = body.take()?;
    let (processes, rows) = (body.list(Decoder::process)?, body.list(Decoder::row)?);
    ensure!(body.0.is_empty(), "something follows its last row");
    Ok(Profile { processes, rows, dropped, warnings })
}

struct Encoder<'a>(&'a mut Vec<u8>);

impl Encoder<'_> {
    fn put(&mut self, values: impl Serialize) -> Result<()> {
        *self.0 = postcard::to_extend(&values, std::mem::take(self.0))?;
        Ok(())
    }

    fn list<T>(&mut self, items: &[T], item: impl Fn(&mut Self, &T) -> Result<()>) -> Result<()> {
        self.put(items.len())?;
        items.iter().try_for_each(|each| item(self, each))
    }

    fn choice<T: PartialEq>(&mut self, choices: &[T], chosen: T) -> Result<()> {
        self.put(choices.iter().position(|choice| *choice == chosen).context("the format has no such value")?)
    }

    fn process(&mut self, process: &Process) -> Result<()> {
        let Identity { pid, host, program, command, job, batch_job, rank, started_unix_ns } =
            &process.identity;
        self.put((pid, host, program, command, job, batch_job, rank, started_unix_ns))?;
        self.put((&process.runtimes, process.elapsed_ns, process.age_ns, process.paused))?;
        self.choice(&STATES, process.state)?;
        self.choice(&SAMPLINGS, process.sampling)?;
        self.list(&process.threads, |out, thread| {
            let Thread { number, tid, life_ns, ended, cpus, current, current_for_ns } = thread;
            let current = current.map(|(row, phase)| (row.0, phase as usize));
            out.put((number, tid, life_ns, ended, cpus, current, current_for_ns))
        })
    }

    fn row(&mut self, row: &Row) -> Result<()> {
        let Place { kind, name, detail, file, line, discriminator, built_unix_s } = &row.place;
        self.put((
            row.id.0,
            row.parent,
            *kind as usize,
            name,
            detail,
            file,
            line,
            discriminator,
            built_unix_s,
        ))?;
        self.list(&row.cells, |out, Cell { process, thread, counters }| {
            let Counters { visits, phase_ns, amount, whole_amount } = counters;
            out.put((process, thread, visits, phase_ns, amount, whole_amount))
        })?;
        self.list(&row.spots, |out, (process, Spot { function, file, line, in_runtime, samples })| {
            out.put((process, function, file, line, in_runtime, samples))
        })
    }
}

struct Decoder<'a>(&'a [u8]);

impl<'a> Decoder<'a> {
    #[inline]
    fn take<T: Deserialize<'a>>(&mut self) -> Result<T> {
        let value;
        (value, self.0) =
            postcard::take_from_bytes(self.0).ok().context("a value is cut short or impossible")?;
        Ok(value)
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let length: usize = self.take()?;
        ensure!(length <= self.0.len(), "a list is longer than the file");
        let mut items = Vec::with_capacity(length.min(1 << 16));
        for _ in 0..length {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn process(&mut self) -> Result<Process> {
        let (pid, host, program, command, job, batch_job, rank, started_unix_ns) = self.take()?;
        let identity = Identity { pid, host, program, command, job, batch_job, rank, started_unix_ns };
        let (runtimes, elapsed_ns, age_ns, paused) = self.take()?;
        let (state, sampling) = (choice(&STATES, self.take()?)?, choice(&SAMPLINGS, self.take()?)?);
        let threads = self.list(|body| {
            let (number, tid, life_ns, ended, cpus, current, current_for_ns) = body.take()?;
            let current = match current {
                Some((row, phase)) => Some((RowId(row), choice(&Phase::ALL, phase)?)),
                None => None,
            };
            Ok(Thread { number, tid, life_ns, ended, cpus, current, current_for_ns })
        })?;
        Ok(Process { identity, state, runtimes, elapsed_ns, age_ns, paused, sampling, threads })
    }

    fn row(&mut self) -> Result<Row> {
        let (id, parent, kind, name, detail, file, line, discriminator, built_unix_s) = self.take()?;
        let place =
            Place { kind: choice(Kind::ALL, kind)?, name, detail, file, line, discriminator, built_unix_s };
        let cells = self.list(|body| {
            let (process, thread, visits, phase_ns, amount, whole_amount) = body.take()?;
            Ok(Cell { process, thread, counters: Counters { visits, phase_ns, amount, whole_amount } })
        })?;
        let spots = self.list(|body| {
            let (process, function, file, line, in_runtime, samples) = body.take()?;
            Ok((process, Spot { function, file, line, in_runtime, samples }))
        })?;
        Ok(Row { id: RowId(id), parent, place, cells, spots })
    }
}

fn choice<T: Copy>(choices: &[T], position: usize) -> Result<T> {
    match choices.get(position) {
        Some(&chosen) => Ok(chosen),
        None => bail!("it has a kind or state that this omptop does not know; a newer omptop may"),
    }
}
