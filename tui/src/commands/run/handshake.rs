//! The launcher's socket, through which the first agent that records says so at once.

use std::time::Duration;
use std::{env, thread};

use crossbeam_channel::{Receiver, never, unbounded};
use ipc_channel::ipc::IpcOneShotServer;
use omptop_shared::handshake::Greeting;

const TIME_TO_CLOSE: Duration = Duration::from_millis(250);

pub struct Handshake {
    /// None if no socket could be made. The launcher then finds the first process by polling, like the others.
    pub server: Option<String>,
    pub greeting: Receiver<Greeting>,
}

impl Handshake {
    pub fn listen() -> Handshake {
        // The socket lies under TMPDIR, and its path must be text of at most 107 bytes.
        let fits = env::temp_dir().to_str().is_some_and(|folder| folder.len() < 80);
        if fits && let Ok((server, name)) = IpcOneShotServer::new() {
            let (sender, greeting) = unbounded();
            thread::spawn(move || {
                if let Ok((_, greeting)) = server.accept() {
                    sender.send(greeting).ok();
                }
            });
            return Handshake { server: Some(name), greeting };
        }
        Handshake { server: None, greeting: never() }
    }
}

impl Drop for Handshake {
    /// A server removes its socket only after it has had a client, so the launcher greets itself if no agent has.
    fn drop(&mut self) {
        if let Some(server) = &self.server {
            Greeting::default().send_if_first(server);
            self.greeting.recv_timeout(TIME_TO_CLOSE).ok();
        }
    }
}
