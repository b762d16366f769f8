//! The threads that bring keys, clicks and signals to the event loop.

use std::io;
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, unbounded};
use crossterm::event::{self, Event};
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
use signal_hook::iterator::Signals;

pub struct Input {
    /// Everything typed since the last batch, so that a held key costs one frame and not many.
    pub batches: Receiver<io::Result<Vec<Event>>>,
    pub signals: Receiver<i32>,
    request_batch: Sender<()>,
}

impl Input {
    pub fn start() -> io::Result<Self> {
        let (send_signal, signals) = unbounded();
        let mut caught = Signals::new([SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP])?;
        thread::Builder::new()
            .name("signals".into())
            .spawn(move || caught.forever().try_for_each(|signal| send_signal.send(signal)))?;

        let (send_batch, batches) = unbounded();
        let (request_batch, requests) = unbounded();
        thread::Builder::new()
            .name("input".into())
            .spawn(move || while requests.recv().is_ok() && send_batch.send(read_batch()).is_ok() {})?;
        Ok(Self { batches, signals, request_batch })
    }

    /// Asks for the next batch. Nothing is read until then, so an editor started by a key gets all its input.
    pub fn request_batch(&self) {
        let _ = self.request_batch.send(());
    }
}

fn read_batch() -> io::Result<Vec<Event>> {
    let mut batch = vec![event::read()?];
    while batch.len() < 256 && event::poll(Duration::ZERO)? {
        batch.push(event::read()?);
    }
    Ok(batch)
}
