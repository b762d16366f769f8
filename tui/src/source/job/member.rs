//! One process of a job, and its last numbers.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use omptop_shared::discovery::FOLDER;
use omptop_shared::reader::Segment;
use omptop_shared::snapshot::{Snapshot, State};

pub(super) struct Member {
    pub path: PathBuf,
    /// Closed once the last snapshot is taken.
    pub segment: Option<Segment>,
    pub snapshot: Arc<Snapshot>,
    pub read_at: Instant,
}

impl Member {
    /// It has no numbers before its first `read`.
    pub fn new(segment: Segment) -> Member {
        let path = segment.path().to_owned();
        Member { path, segment: Some(segment), snapshot: Arc::default(), read_at: Instant::now() }
    }

    /// Returns a warning if the segment has become unreadable. Its last numbers then stand.
    pub fn read(&mut self) -> Option<String> {
        let read = self.segment.as_mut()?.snapshot();
        self.read_at = Instant::now();
        if !read.as_ref().is_ok_and(|snapshot| snapshot.state == State::Running) {
            self.segment = None;
        }
        read.map(|snapshot| self.snapshot = snapshot.into()).err().map(|error| unreadable(&self.path, &error))
    }

    pub fn has_ended(&self) -> bool {
        self.segment.is_none()
    }
}

pub(super) fn is_spooled(path: &Path) -> bool {
    path.parent() != Some(FOLDER.as_ref())
}

pub(super) fn unreadable(path: &Path, error: &impl Display) -> String {
    format!("Cannot read {}: {error}.", path.display())
}
