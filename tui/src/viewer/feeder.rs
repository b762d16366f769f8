//! The snapshot thread: reads a feed at intervals, and carries out the draw loop's orders.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};

use super::code::Listing;
use crate::analysis::{Efficiency, Finding, Summary};
use crate::feed::{Feed, Request, Status};

/// The interval starts short, so that a young program or a fresh mark fills in quickly, and doubles.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(125);
const LONGEST_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, PartialEq)]
pub enum Order {
    Show(Request),
    Pause(bool),
    Mark,
    Save,
    Sample(bool),
}

pub enum News {
    Picture(Box<Picture>),
    /// A reading or an order failed, and a later one may not.
    Failed(anyhow::Error),
    Saved(Result<PathBuf>),
    Listing(String, Result<Listing>),
}

/// One reading, ready to draw.
#[derive(Clone, Debug, Default)]
pub struct Picture {
    pub request: Request,
    pub status: Status,
    pub summary: Summary,
    pub findings: Vec<Finding>,
    pub efficiency: Efficiency,
}

impl Picture {
    pub fn new(request: Request, status: Status, summary: Summary) -> Self {
        Self { request, status, findings: summary.findings(), efficiency: summary.efficiency(), summary }
    }
}

pub struct Feeder {
    feed: Box<dyn Feed>,
    news: Sender<News>,
    request: Request,
    /// None until a reading has succeeded.
    status: Option<Status>,
    paused: bool,
    interval: Duration,
    next_reading: Instant,
}

impl Feeder {
    pub fn new(feed: Box<dyn Feed>, request: Request, news: Sender<News>) -> Self {
        let (interval, next_reading) = (SHORTEST_INTERVAL, Instant::now());
        Self { feed, news, request, status: None, paused: false, interval, next_reading }
    }

    /// Returns once the draw loop is gone and its last orders are done.
    pub fn run(mut self, orders: &Receiver<Order>) {
        loop {
            let first = match self.wants_readings() {
                true => orders.recv_deadline(self.next_reading),
                false => orders.recv().map_err(RecvTimeoutError::from),
            };
            if first == Err(RecvTimeoutError::Disconnected) {
                return;
            }
            for order in first.into_iter().chain(orders.try_iter()) {
                if let Err(error) = self.obey(order) {
                    self.tell(News::Failed(error));
                }
            }
            if let Err(error) = self.refresh() {
                self.tell(News::Failed(error));
            }
        }
    }

    fn wants_readings(&self) -> bool {
        self.status.as_ref().is_none_or(|status| !self.paused && (status.live || status.loading_names))
    }

    fn obey(&mut self, order: Order) -> Result<()> {
        match order {
            Order::Show(request) => self.request = request,
            Order::Pause(paused) => self.paused = paused,
            Order::Mark => {
                self.interval = SHORTEST_INTERVAL;
                if self.wants_readings() {
                    self.read()?;
                }
                self.feed.mark();
            }
            Order::Save => {
                let saved = self.feed.save();
                self.tell(News::Saved(saved));
            }
            Order::Sample(on) => {
                self.feed.set_sampling(on)?;
                self.next_reading = Instant::now();
            }
        }
        Ok(())
    }

    fn refresh(&mut self) -> Result<()> {
        if self.wants_readings() && Instant::now() >= self.next_reading {
            self.read()?;
        }
        if let Some(status) = self.status.clone() {
            let summary = self.feed.summarise(&self.request)?;
            self.tell(News::Picture(Box::new(Picture::new(self.request.clone(), status, summary))));
        }
        Ok(())
    }

    fn read(&mut self) -> Result<()> {
        let started = Instant::now();
        let status = self.feed.read();
        if status.as_ref().is_ok_and(|status| status.loading_names) {
            self.interval = SHORTEST_INTERVAL;
        }
        // A reading that takes longer than the interval is followed by a rest as long as itself.
        self.next_reading = started + self.interval.max(2 * started.elapsed());
        self.interval = LONGEST_INTERVAL.min(2 * self.interval);
        self.status = Some(status?);
        Ok(())
    }

    fn tell(&self, news: News) {
        let _ = self.news.send(news);
    }
}
