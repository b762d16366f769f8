//! Starts the program and stays with it until it ends.

use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{env, io, iter, thread};

use crossbeam_channel::{Receiver, at, never, select, tick, unbounded};
use ipc_channel::ipc::{IpcOneShotServer, IpcSender};
use libc::{SIGCHLD, SIGHUP, SIGTERM, SIGXCPU, SIGXFSZ, c_int};
use omptop_shared::clock::Reading;
use omptop_shared::handshake::Greeting;

use super::recording::Recording;
use super::signals::{Signals, Witness};

/// `mpirun` follows `SIGTERM` with `SIGKILL` after a second.
const GRACE: Duration = Duration::from_millis(250);
/// Ranks start at about the same time, and only one that is known while it lives has its death timed.
const EARLY_SCANS: u32 = 5;
const GAP_BETWEEN_EARLY_SCANS: Duration = Duration::from_millis(200);
const LONGEST_GAP_BETWEEN_SCANS: u32 = 16;

/// Hears from the first agent that starts.
pub struct Handshake {
    pub server: Option<String>,
    greeting: Receiver<Greeting>,
}

impl Handshake {
    pub fn listen() -> Handshake {
        // The socket lies under TMPDIR, and its path must be text of at most 107 bytes.
        let fits = env::temp_dir().to_str().is_some_and(|folder| folder.len() < 80);
        let Some((server, name)) = fits.then(IpcOneShotServer::new).and_then(Result::ok) else {
            return Handshake { server: None, greeting: never() };
        };
        let (sender, greeting) = unbounded();
        thread::spawn(move || server.accept().map(|(_, greeting)| sender.send(greeting)));
        Handshake { server: Some(name), greeting }
    }
}

impl Drop for Handshake {
    /// Only a server that has had its client removes its socket.
    fn drop(&mut self) {
        if let Some(sender) = self.server.take().and_then(|name| IpcSender::connect(name).ok())
            && sender.send(Greeting::Recording { pid: 0 }).is_ok()
        {
            self.greeting.recv_timeout(GRACE).ok();
        }
    }
}

pub struct Watch {
    program: Child,
    witness: Witness,
    signals: Receiver<c_int>,
}

impl Watch {
    pub fn start(mut command: Command, signals: Signals) -> io::Result<Watch> {
        signals.unblock_in(&mut command);
        let program = command.spawn()?;
        let (sender, receiver) = unbounded();
        thread::spawn(move || while sender.send(signals.next()).is_ok() {});
        Ok(Watch { program, witness: Witness::new(), signals: receiver })
    }

    pub fn until_the_end(
        mut self,
        recording: &mut Recording,
        handshake: &Handshake,
    ) -> io::Result<ExitStatus> {
        let (seconds, mut greeting, mut grace) =
            (tick(Duration::from_secs(1)), handshake.greeting.clone(), never());
        let (mut gap, mut waited, mut early, mut early_scans) = (1, 0, never(), 0);
        loop {
            select! {
                recv(self.signals) -> signal => {
                    if signal.is_ok_and(|signal| self.pass_on(signal)) {
                        grace = at(Instant::now() + GRACE);
                    }
                }
                recv(greeting) -> heard => {
                    recording.hear(heard.ok());
                    recording.scan();
                    (greeting, gap, early) = (never(), 1, tick(GAP_BETWEEN_EARLY_SCANS));
                }
                recv(early) -> _ => {
                    recording.scan();
                    early_scans += 1;
                    if early_scans == EARLY_SCANS {
                        early = never();
                    }
                }
                recv(grace) -> _ => recording.save_so_far(),
                recv(seconds) -> _ => {
                    recording.job.notice_ends();
                    waited += 1;
                    if waited >= gap {
                        gap = if recording.scan() { 1 } else { LONGEST_GAP_BETWEEN_SCANS.min(gap * 2) };
                        waited = 0;
                    }
                }
            }
            if let Some(status) = self.program.try_wait()? {
                recording.job.saw_end(self.program.id(), Reading::now(), status.signal().is_some());
                recording.hear(greeting.try_recv().ok());
                return Ok(status);
            }
        }
    }

    /// Takes in the signals that came with the first, and says whether one of them heralds `SIGKILL`.
    fn pass_on(&mut self, first: c_int) -> bool {
        if !is_for_the_program(first) {
            return false;
        }
        // Slurm goes through a job's processes one by one, so the witness may be next.
        thread::sleep(Duration::from_millis(20));
        let signals = iter::once(first).chain(self.signals.try_iter());
        let signals: Vec<c_int> = signals.filter(|&signal| is_for_the_program(signal)).collect();
        self.witness.pass_on(&signals, &self.program);
        signals.iter().any(|signal| [SIGTERM, SIGHUP, SIGXCPU].contains(signal))
    }
}

fn is_for_the_program(signal: c_int) -> bool {
    ![SIGCHLD, SIGXFSZ].contains(&signal)
}
