//! The screen and the keyboard together, with what all of the viewer's screens do alike: quit, suspend, redraw.

use std::io;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use anyhow::{Context, Result};
use crossbeam_channel::{Receiver, bounded, select, select_biased};
use crossterm::event::{Event, KeyModifiers};
use signal_hook::consts::{SIGCONT, SIGINT, SIGQUIT, SIGTSTP};
use signal_hook::low_level::emulate_default_handler;

use super::Options;
use super::draw::{Canvas, Drawn};
use super::input::Input;
use super::keys::{self, Action};
use super::terminal::Screen;
use super::theme::Theme;

/// A quiet screen is drawn this often, which clears old messages and notices a terminal that is gone.
const TICK: Duration = Duration::from_secs(2);

pub enum Wake<News> {
    Input(Vec<Event>),
    News(News),
    Tick,
    Quit,
}

pub struct Console {
    screen: Screen,
    input: Input,
    theme: Theme,
    holds_input: bool,
    must_quit: bool,
}

impl Console {
    pub fn open(options: &Options) -> Result<Self> {
        super::require_terminal()?;
        // Signals are caught before the terminal is taken, and keys are read after.
        let input = Input::start()?;
        let screen = Screen::open().context("cannot set up the terminal")?;
        let theme = Theme::from_environment(options.ascii);
        Ok(Self { screen, input, theme, holds_input: true, must_quit: false })
    }

    pub fn draw(&mut self, paint: impl FnOnce(&mut Canvas)) -> Result<Drawn> {
        let mut drawn = Drawn::default();
        self.screen.draw(|buffer| drawn = Canvas::paint(buffer, self.theme, paint))?;
        Ok(drawn)
    }

    pub fn wait<News>(&mut self, news: &Receiver<News>) -> Result<Wake<News>> {
        if self.must_quit {
            return Ok(Wake::Quit);
        }
        if std::mem::take(&mut self.holds_input) {
            self.input.go_on();
        }
        select! {
            recv(self.input.signals) -> signal => match signal? {
                SIGTSTP => self.suspend().map(|()| Wake::Tick),
                // After a stop that we could not catch, the shell has had the terminal.
                SIGCONT => Ok(self.screen.lend(|| Wake::Tick)?),
                _ => Ok(Wake::Quit),
            },
            recv(self.input.batches) -> batch => self.screen_keys(batch?.context("cannot read the terminal")?),
            recv(news) -> news => Ok(Wake::News(news?)),
            default(TICK) => Ok(Wake::Tick),
        }
    }

    /// Obeys the control keys that mean the same everywhere, even while a search is being typed.
    fn screen_keys<News>(&mut self, batch: Vec<Event>) -> Result<Wake<News>> {
        self.holds_input = true;
        let keys = batch.iter().filter_map(Event::as_key_event);
        for action in keys.filter(|key| key.modifiers == KeyModifiers::CONTROL).filter_map(keys::action) {
            match action {
                Action::Quit => return Ok(Wake::Quit),
                Action::Suspend => self.suspend()?,
                Action::Redraw => self.screen.clear()?,
                _ => {}
            }
        }
        Ok(Wake::Input(batch))
    }

    fn suspend(&mut self) -> Result<()> {
        Ok(self.screen.lend(|| emulate_default_handler(SIGTSTP))??)
    }

    /// Lends the terminal to a program such as an editor. The signals that its user types reach us too.
    pub fn run(&mut self, mut command: Command) -> Result<io::Result<ExitStatus>> {
        let (send_status, status) = bounded(1);
        let (signals, must_quit) = (&self.input.signals, &mut self.must_quit);
        self.screen.lend(|| {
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
