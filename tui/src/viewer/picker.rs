//! The event loop before a job is open: it waits for one, or lets the user choose among several.

use std::thread;
use std::time::Duration;

use anyhow::Result;
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, unbounded};

use super::app::{Message, Picker};
use super::console::{Console, Wakeup};
use super::draw;
use super::intent::Intent;
use super::keys::Action;
use crate::feed::{Feed, JobInfo, Jobs};

const INTERVAL: Duration = Duration::from_millis(250);

enum PickerUpdate {
    Listed(Result<Vec<JobInfo>>),
    Opened(Result<Box<dyn Feed>>),
}

/// Returns the chosen job's feed, or None if the user quits.
pub fn run(console: &mut Console, jobs: Box<dyn Jobs>) -> Result<Option<Box<dyn Feed>>> {
    let (send_update, updates) = unbounded();
    let (open, to_open) = unbounded();
    thread::Builder::new().name("jobs".into()).spawn(move || serve(jobs, &to_open, &send_update))?;
    let mut picker = Picker::default();
    loop {
        picker.last_frame = console.draw(|canvas| draw::picker(canvas, &picker))?;
        let mut chosen = None;
        match console.wait(&updates)? {
            Wakeup::Input(batch) => {
                for event in batch {
                    let count = picker.jobs.as_ref().map_or(0, Vec::len);
                    match picker.last_frame.interpret(&event, picker.index) {
                        Some(Intent::Action(Action::Quit)) => return Ok(None),
                        Some(Intent::Action(Action::Enter)) => chosen = picker.selected().cloned(),
                        Some(Intent::Action(Action::Move(motion))) => {
                            picker.index = motion.apply(picker.index, count, picker.last_frame.page);
                        }
                        Some(Intent::Line(index)) => picker.index = index,
                        _ => {}
                    }
                }
            }
            Wakeup::Update(PickerUpdate::Listed(jobs)) => chosen = picker.update(jobs?),
            Wakeup::Update(PickerUpdate::Opened(Ok(feed))) => return Ok(Some(feed)),
            Wakeup::Update(PickerUpdate::Opened(Err(error))) => picker.message = Some(Message::error(&error)),
            Wakeup::Tick => {}
            Wakeup::Quit => return Ok(None),
        }
        if let Some(job) = chosen {
            open.send(job)?;
        }
    }
}

/// Lists the jobs at intervals and opens the chosen one, off the drawing thread.
fn serve(mut jobs: Box<dyn Jobs>, to_open: &Receiver<JobInfo>, updates: &Sender<PickerUpdate>) -> Option<()> {
    loop {
        updates.send(PickerUpdate::Listed(jobs.list())).ok()?;
        match to_open.recv_timeout(INTERVAL) {
            Ok(job) => {
                updates.send(PickerUpdate::Opened(jobs.open(&job))).ok()?;
                thread::sleep(INTERVAL);
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return None,
        }
    }
}
