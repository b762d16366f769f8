//! The screen before a job is open: it waits for one, or lets the user choose among several.

use std::thread;
use std::time::Duration;

use anyhow::Result;
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, unbounded};
use omptop_shared::snapshot::State;

use super::app::Message;
use super::console::{Console, Wake};
use super::draw::{self, Drawn, Target};
use super::keys::Action;
use crate::feed::{Feed, JobInfo, Jobs};

const INTERVAL: Duration = Duration::from_millis(250);

enum News {
    Listed(Result<Vec<JobInfo>>),
    Opened(Result<Box<dyn Feed>>),
}

#[derive(Default)]
pub struct Picker {
    /// None until the first list has come.
    pub jobs: Option<Vec<JobInfo>>,
    pub index: usize,
    pub message: Option<Message>,
    pub drawn: Drawn,
    /// Once there has been a choice, it is the user's.
    user_chooses: bool,
}

/// None if the user quits.
pub fn run(console: &mut Console, jobs: Box<dyn Jobs>) -> Result<Option<Box<dyn Feed>>> {
    let (send_news, news) = unbounded();
    let (open, to_open) = unbounded();
    thread::Builder::new().name("jobs".into()).spawn(move || serve(jobs, &to_open, &send_news))?;
    let mut picker = Picker::default();
    loop {
        picker.drawn = console.draw(|canvas| draw::picker(canvas, &picker))?;
        let mut chosen = None;
        match console.wait(&news)? {
            Wake::Input(batch) => {
                for event in batch {
                    let count = picker.jobs.as_ref().map_or(0, Vec::len);
                    match picker.drawn.meaning(&event, picker.index) {
                        Some(Target::Action(Action::Quit)) => return Ok(None),
                        Some(Target::Action(Action::Enter)) => chosen = picker.selected().cloned(),
                        Some(Target::Action(Action::Move(motion))) => {
                            picker.index = motion.apply(picker.index, count, picker.drawn.page);
                        }
                        Some(Target::Line(index)) => picker.index = index,
                        _ => {}
                    }
                }
            }
            Wake::News(News::Listed(jobs)) => chosen = picker.update(jobs?),
            Wake::News(News::Opened(Ok(feed))) => return Ok(Some(feed)),
            Wake::News(News::Opened(Err(error))) => picker.message = Some(Message::error(&error)),
            Wake::Tick => {}
            Wake::Quit => return Ok(None),
        }
        if let Some(job) = chosen {
            open.send(job)?;
        }
    }
}

impl Picker {
    fn selected(&self) -> Option<&JobInfo> {
        self.jobs.as_ref()?.get(self.index)
    }

    /// Returns the job to open unasked. A killed one never is: its user may be about to start it again.
    pub fn update(&mut self, jobs: Vec<JobInfo>) -> Option<JobInfo> {
        let pid = self.selected().map(|job| job.pid);
        self.index = jobs.iter().position(|job| Some(job.pid) == pid).unwrap_or(0);
        let mut running = self.jobs.insert(jobs).iter().filter(|job| job.state == State::Running);
        let first = running.next()?;
        self.user_chooses |= running.next().is_some();
        (!self.user_chooses).then(|| first.clone())
    }
}

fn serve(mut jobs: Box<dyn Jobs>, to_open: &Receiver<JobInfo>, news: &Sender<News>) -> Option<()> {
    loop {
        news.send(News::Listed(jobs.list())).ok()?;
        match to_open.recv_timeout(INTERVAL) {
            Ok(job) => {
                news.send(News::Opened(jobs.open(&job))).ok()?;
                thread::sleep(INTERVAL);
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return None,
        }
    }
}
