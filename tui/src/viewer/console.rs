//! The screen and the keyboard together, with what all of the viewer's screens do alike: quit, suspend, redraw.

use std::io;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use anyhow::{Context, Result};
use crossbeam_channel::{Receiver, bounded, select, select_biased};
use crossterm::event::{Event, KeyModifiers};
use signal_hook::consts::{SIGCONT, SIGINT, SIGQUIT, SIGTSTP};
use signal_hook::low_level::emulate_default_handler;

use super::draw::Canvas;
use super::input::Input;
use super::intent::FrameLayout;
use super::keys::{self, Action};
use super::options::Options;
use super::terminal::{Screen, require_terminal};
use super::theme::Theme;

/// A quiet screen is drawn this often, which clears old messages and notices a terminal that is gone.
const TICK: Duration = Duration::from_secs(2);

pub enum Wakeup<T> {
    Input(Vec<Event>),
    Update(T),
    Tick,
    Quit,
}

pub struct Console {
    screen: Screen,
    input: Input,
    theme: Theme,
    needs_input_request: bool,
    must_quit: bool,
}

impl Console {
    pub fn open(options: &Options) -> Result<Self> {
        require_terminal()?;
        // Signals are caught before the terminal is taken, and keys are read after.
        let input = Input::start()?;
        let screen = Screen::open().context("cannot set up the terminal")?;
        let theme = Theme::from_environment(options.ascii);
        Ok(Self { screen, input, theme, needs_input_request: true, must_quit: false })
    }

    pub fn draw(&mut self, paint: impl FnOnce(&mut Canvas)) -> Result<FrameLayout> {
        let mut layout = FrameLayout::default();
        self.screen.draw(|buffer| layout = Canvas::paint(buffer, self.theme, paint))?;
        Ok(layout)
    }

    pub fn wait<T>(&mut self, updates: &Receiver<T>) -> Result<Wakeup<T>> {
        if self.must_quit {
            return Ok(Wakeup::Quit);
        }
        if std::mem::take(&mut self.needs_input_request) {
            self.input.request_batch();
        }
        select! {
            recv(self.input.signals) -> signal => match signal? {
                SIGTSTP => self.suspend().map(|()| Wakeup::Tick),
                // After SIGSTOP, which cannot be caught, the shell has used the terminal, so set it up again.
                SIGCONT => Ok(self.screen.release_while(|| Wakeup::Tick)?),
                _ => Ok(Wakeup::Quit),
            },
            recv(self.input.batches) -> batch => self.screen_keys(batch?.context("cannot read the terminal")?),
            recv(updates) -> update => Ok(Wakeup::Update(update?)),
            default(TICK) => Ok(Wakeup::Tick),
        }
    }

    /// Obeys the control keys that mean the same everywhere, even while a search is being typed.
    fn screen_keys<T>(&mut self, batch: Vec<Event>) -> Result<Wakeup<T>> {
        self.needs_input_request = true;
        let keys = batch.iter().filter_map(Event::as_key_event);
        for action in keys.filter(|key| key.modifiers == KeyModifiers::CONTROL).filter_map(keys::action) {
            match action {
                Action::Quit => return Ok(Wakeup::Quit),
                Action::Suspend => self.suspend()?,
                Action::Redraw => self.screen.clear()?,
                _ => {}
            }
        }
        Ok(Wakeup::Input(batch))
    }

    fn suspend(&mut self) -> Result<()> {
        Ok(self.screen.release_while(|| emulate_default_handler(SIGTSTP))??)
    }

    /// Lends the terminal to a program such as an editor. The signals that its user types reach us too.
    pub fn run(&mut self, mut command: Command) -> Result<io::Result<ExitStatus>> {
        let (send_status, status) = bounded(1);
        let (signals, must_quit) = (&self.input.signals, &mut self.must_quit);
        self.screen.release_while(|| {
            std::thread::spawn(move || send_status.send(command.status()));
            loop {
                // Signals first, so that none that was meant for the program is left over for us.
                select_biased! {
                    recv(signals) -> signal => match signal? {
                        SIGTSTP => emulate_default_handler(SIGTSTP)?,
                        SIGINT | SIGQUIT | SIGCONT => {}
                        _ => *must_quit = true,
                    },
                    recv(status) -> status => return Ok(status?),
                }
            }
        })?
    }
}
