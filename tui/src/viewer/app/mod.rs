//! All that the viewer knows and the user has chosen. Nothing here draws, or waits for anything.

mod actions;
mod history;
mod hot;
mod lines;
mod message;
mod navigate;
mod outline;
mod request;
mod search;
mod view;

use std::collections::HashMap;
use std::path::PathBuf;

use omptop_shared::snapshot::Sampling;

pub use self::history::{History, Point};
pub use self::hot::Hot;
pub use self::lines::{Fold, Line, Node, children};
pub use self::message::Message;
pub use self::outline::Outline;
pub use self::search::Search;
pub use self::view::{Pane, View};
use super::code::Listing;
use super::draw::Drawn;
use super::feeder::{News, Order, Picture};
use super::sort::SortOrder;
use crate::analysis::{ProcessId, RowSummary, Summary, ThreadId, ThreadSummary};
use crate::feed::Window;
use crate::text::{self, printable};

const MOST_LISTINGS: usize = 32;

/// What a key asks of the world outside the app.
#[derive(Debug, PartialEq)]
pub enum Effect {
    Quit,
    Order(Order),
    Edit(PathBuf, u32),
}

/// A view's selected line, and the first that is on screen.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    pub index: usize,
    /// None lets the view choose.
    pub first: Option<usize>,
}

#[derive(Debug)]
pub struct App {
    pub picture: Picture,
    pub history: History,
    pub hot: Hot,
    /// The row that `hot` is of.
    hot_node: Option<Node>,
    /// By recorded path. None while a file is being read.
    pub listings: HashMap<String, Option<anyhow::Result<Listing>>>,
    /// The whole job's, even while the picture is narrowed to one.
    pub processes: Vec<ProcessId>,
    pub was_live: bool,

    pub view: View,
    /// The tree or the flat view: whose selection the other views are about, and where they return to.
    pub home: View,
    /// The view that the help returns to.
    under_help: View,
    pub tree: Outline,
    pub flat: Outline,
    cursors: HashMap<View, Cursor>,
    pub pane: Pane,
    pub order: SortOrder,
    pub search: Search,
    window: Window,
    has_mark: bool,
    only: Option<ProcessId>,
    pub paused: bool,
    /// The last order to start or stop sampling, until a new reading tells what came of it.
    sampling_order: Option<bool>,

    pub message: Option<Message>,
    pub saving: bool,
    pub saved: Vec<PathBuf>,
    drawn: Drawn,
}

impl Default for App {
    fn default() -> Self {
        Self {
            picture: Picture::default(),
            history: History::default(),
            hot: Hot::default(),
            hot_node: None,
            listings: HashMap::new(),
            processes: Vec::new(),
            was_live: false,
            view: View::Tree,
            home: View::Tree,
            under_help: View::Tree,
            tree: Outline::default(),
            flat: Outline::flat(),
            cursors: HashMap::new(),
            pane: Pane::default(),
            order: SortOrder::default(),
            search: Search::default(),
            window: Window::default(),
            has_mark: false,
            only: None,
            paused: false,
            sampling_order: None,
            message: None,
            saving: false,
            saved: Vec::new(),
            drawn: Drawn::default(),
        }
    }
}

impl App {
    pub fn receive(&mut self, news: News) {
        match news {
            News::Picture(picture) => self.show_picture(*picture),
            News::Failed(error) => (self.message, self.sampling_order) = (Some(Message::error(&error)), None),
            News::Listing(file, listing) => _ = self.listings.insert(file, Some(listing)),
            News::Saved(saved) => {
                self.saving = false;
                self.message = Some(match &saved {
                    Ok(path) => Message::new(&format!("Saved {}", path.display())),
                    Err(error) => Message::error(error),
                });
                self.saved.extend(saved);
            }
        }
    }

    fn show_picture(&mut self, picture: Picture) {
        let identify = |picture: &Picture, index: usize| {
            picture.findings.get(index).map(|finding| (finding.rule, picture.summary.rows[finding.row].id))
        };
        let finding = identify(&self.picture, self.cursor(View::Findings).index);
        let found = (0..picture.findings.len()).find(|&index| identify(&picture, index) == finding);
        self.cursors.entry(View::Findings).or_default().index = found.unwrap_or(0);
        if picture.request.scope.only.is_none() {
            self.processes = picture.summary.processes.iter().map(|process| process.id()).collect();
        }
        self.was_live |= picture.status.live;
        self.sampling_order = self.sampling_order.filter(|_| self.paused);
        self.history.record(&picture);
        (self.picture, self.hot_node) = (picture, None);
        self.tree.clear();
        self.flat.clear();
        self.lay_out();
    }

    /// Brings all that follows from the picture and the user's choices up to date.
    fn lay_out(&mut self) {
        let summary = &self.picture.summary;
        let outline = if self.home == View::Flat { &mut self.flat } else { &mut self.tree };
        outline.lay_out(summary, self.order);
        let node = outline.selected(summary);
        if node != std::mem::replace(&mut self.hot_node, node) || node.is_none() {
            self.hot = node.map(|node| Hot::of(summary, node)).unwrap_or_default();
        }
    }

    /// Keeps a frame's scrolling and click targets for the keys that follow.
    pub fn remember(&mut self, drawn: Drawn) {
        if drawn.first.is_some() {
            self.cursors.entry(self.view).or_default().first = drawn.first;
        }
        self.drawn = drawn;
    }

    /// The source file that is on screen and has not been asked for yet.
    pub fn file_to_load(&mut self) -> Option<String> {
        let file = self.source_line().map(|(file, _)| file).filter(|&file| !self.listings.contains_key(file));
        let file = file?.to_owned();
        if self.listings.len() >= MOST_LISTINGS {
            self.listings.clear();
        }
        self.listings.insert(file.clone(), None);
        Some(file)
    }

    /// The selected row's file and line, or in the source view those of the chosen hot function.
    pub fn source_line(&self) -> Option<(&str, u32)> {
        let chosen = self.cursor(View::Source).index.checked_sub(1).filter(|_| self.view == View::Source);
        let (file, line) = match chosen.and_then(|index| self.hot.functions.get(index)) {
            Some(function) => (&function.file, function.line),
            None => self.row().map(|row| (&row.place.file, row.place.line))?,
        };
        file.as_deref().zip(line)
    }

    pub fn is_blank(&self) -> bool {
        self.processes.is_empty()
    }

    pub fn summary(&self) -> &Summary {
        &self.picture.summary
    }

    pub fn outline(&self) -> &Outline {
        if self.home == View::Flat { &self.flat } else { &self.tree }
    }

    pub fn node(&self) -> Option<Node> {
        self.outline().selected(self.summary())
    }

    pub fn row(&self) -> Option<&RowSummary> {
        self.node().map(|node| node.row(self.summary()))
    }

    pub fn cursor(&self, view: View) -> Cursor {
        self.cursors.get(&view).copied().unwrap_or_default()
    }

    pub fn threads(&self) -> impl Iterator<Item = (ThreadId, &ThreadSummary)> {
        self.summary().processes.iter().zip(0..).flat_map(|(summary, process)| {
            summary.threads.iter().map(move |thread| (ThreadId { process, thread: thread.number }, thread))
        })
    }

    pub fn sampling(&self) -> Sampling {
        let any =
            |&state: &Sampling| self.summary().processes.iter().any(|process| process.sampling == state);
        match (self.sampling_order, [Sampling::On, Sampling::Requested].into_iter().find(any)) {
            (Some(false), _) | (None, None) => Sampling::Off,
            (Some(true), None) => Sampling::Requested,
            (_, Some(read)) => read,
        }
    }

    /// Safe to print.
    pub fn warnings(&self) -> Vec<String> {
        let Picture { summary, status, .. } = &self.picture;
        let stale = |host: &String| format!("{host} does not answer, so its ranks keep their last numbers");
        let dropped = format!(
            "{} visits have no row of their own, because a limit was reached; their time counts further up",
            text::count(summary.dropped)
        );
        let all = status.stale_hosts.iter().map(stale).chain((summary.dropped > 0).then_some(dropped));
        all.chain(summary.warnings.iter().cloned()).map(|warning| printable(&warning).into_owned()).collect()
    }

    /// The views that have something to show.
    pub fn tabs(&self) -> Vec<View> {
        let has_content = |view| match view {
            View::Ranks => self.processes.len() > 1,
            View::Warnings => !self.warnings().is_empty(),
            _ => true,
        };
        View::TABS.into_iter().filter(|&view| view == self.view || has_content(view)).collect()
    }
}
