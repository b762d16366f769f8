//! The draw loop of one job.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use crossbeam_channel::{Receiver, Sender, unbounded};

use super::app::{App, Effect};
use super::console::{Console, Wake};
use super::feeder::{Feeder, News, Order};
use super::{Options, code, draw};
use crate::feed::Feed;
use crate::text::printable;

/// How long quitting waits for the feed to tidy up. It waits for a save however long that takes.
const PATIENCE: Duration = Duration::from_millis(300);

pub fn run(console: Console, feed: Box<dyn Feed>, options: &Options) -> Result<()> {
    let mut app = App::default();
    let (send_news, news) = unbounded();
    let (orders, take_orders) = unbounded();
    let feeder = Feeder::new(feed, app.request(), send_news.clone());
    thread::Builder::new().name("snapshots".into()).spawn(move || feeder.run(&take_orders))?;
    let (files, take_files) = unbounded::<String>();
    let folders = options.source_dir.clone();
    thread::Builder::new().name("sources".into()).spawn(move || {
        take_files.iter().try_for_each(|file| {
            let listing = code::load(&file, &folders);
            send_news.send(News::Listing(file, listing)).ok()
        })
    })?;

    let ended = Loop { console, app: &mut app, news: &news, orders, files }.run();
    let deadline = Instant::now() + PATIENCE;
    while let Some(late) = if app.saving { news.recv().ok() } else { news.recv_deadline(deadline).ok() } {
        if let News::Saved(Err(error)) = late {
            return Err(error);
        }
        app.receive(late);
    }
    for path in &app.saved {
        eprintln!("omptop: saved {}", printable(&path.to_string_lossy()));
    }
    ended
}

struct Loop<'a> {
    console: Console,
    app: &'a mut App,
    news: &'a Receiver<News>,
    orders: Sender<Order>,
    files: Sender<String>,
}

impl Loop<'_> {
    fn run(mut self) -> Result<()> {
        let mut asked = self.app.request();
        loop {
            let drawn = self.console.draw(|canvas| draw::app(canvas, self.app))?;
            self.app.remember(drawn);
            if !self.app.is_served_by(&asked) {
                asked = self.app.request();
                self.orders.send(Order::Show(asked.clone()))?;
            }
            if let Some(file) = self.app.file_to_load() {
                self.files.send(file)?;
            }
            match self.console.wait(self.news)? {
                Wake::Input(batch) => {
                    for event in batch {
                        match self.app.handle(&event) {
                            Some(Effect::Quit) => return Ok(()),
                            Some(Effect::Order(order)) => self.orders.send(order)?,
                            Some(Effect::Edit(path, line)) => {
                                let status = self.console.run(code::editor(&path, line))?;
                                self.app.edited(status);
                            }
                            None => {}
                        }
                    }
                }
                Wake::News(News::Failed(error)) if self.app.is_blank() => return Err(error),
                Wake::News(news) => self.app.receive(news),
                Wake::Tick => {}
                Wake::Quit => return Ok(()),
            }
        }
    }
}
