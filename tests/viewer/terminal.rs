//! A program in a real pseudo-terminal, and the screen that its output makes.

use std::io::{Read, Write};
use std::process::Command;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, ExitStatus, MasterPty, PtySize, native_pty_system};

const PATIENCE: Duration = Duration::from_secs(30);

pub struct Terminal {
    pub child: Box<dyn Child + Send + Sync>,
    pub parser: vt100::Parser,
    pub master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
}

impl Terminal {
    pub fn start(command: &Command, cols: u16, rows: u16) -> Terminal {
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.cwd(command.get_current_dir().unwrap_or(".".as_ref()));
        ["NO_COLOR", "VISUAL"].into_iter().for_each(|name| builder.env_remove(name));
        builder.env("LC_ALL", "C.UTF-8");
        command.get_envs().for_each(|(name, value)| builder.env(name, value.unwrap_or_default()));
        let pair = native_pty_system().openpty(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        let child = pair.slave.spawn_command(builder).unwrap();
        let (mut reader, keyboard) =
            (pair.master.try_clone_reader().unwrap(), pair.master.take_writer().unwrap());
        let (send, output) = channel();
        std::thread::spawn(move || {
            let mut bytes = [0; 1 << 16];
            while let Ok(count @ 1..) = reader.read(&mut bytes) {
                send.send(bytes[..count].to_vec()).ok();
            }
        });
        Terminal {
            child,
            parser: vt100::Parser::new(rows.try_into().unwrap(), cols.try_into().unwrap(), 0),
            master: pair.master,
            keyboard,
            output,
        }
    }

    pub fn press(&mut self, keys: &str) -> &mut Terminal {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn resize(&mut self, cols: u16, rows: u16) -> &mut Terminal {
        self.parser.screen_mut().set_size(rows.try_into().unwrap(), cols.try_into().unwrap());
        self.master.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        self
    }

    /// Takes in the next piece of output, if any comes in time.
    pub fn read(&mut self, patience: Duration) -> Option<Vec<u8>> {
        self.output.recv_timeout(patience).ok().inspect(|bytes| self.parser.process(bytes))
    }

    pub fn screen(&self) -> String {
        let screen = self.parser.screen();
        screen.rows(0, screen.size().1.get()).map(|line| line + "\n").collect()
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, holds: impl Fn(&Terminal) -> bool) -> &mut Terminal {
        let deadline = Instant::now() + PATIENCE;
        while !holds(self) {
            let is_alive = self.read(deadline.saturating_duration_since(Instant::now())).is_some();
            assert!(is_alive, "gave up waiting for {what} in\n{}", self.screen());
        }
        self
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Terminal {
        self.until(text, |terminal| terminal.screen().contains(text))
    }

    /// Waits for the end of the output and of the program.
    pub fn finish(&mut self) -> ExitStatus {
        let deadline = Instant::now() + PATIENCE;
        while self.read(deadline.saturating_duration_since(Instant::now())).is_some() {}
        assert!(Instant::now() < deadline, "the program goes on in\n{}", self.screen());
        self.child.wait().unwrap()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            self.child.kill().and_then(|()| self.child.wait()).ok();
        }
    }
}
