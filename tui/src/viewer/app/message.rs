//! A line that stands in for the key hints for a few seconds.

use std::time::{Duration, Instant};

use crate::text::printable;

const LIFETIME: Duration = Duration::from_secs(5);

#[derive(Clone, Debug)]
pub struct Message {
    pub text: String,
    pub is_error: bool,
    shown_at: Instant,
}

impl Message {
    pub fn new(text: &str) -> Self {
        Self { text: printable(text).into_owned(), is_error: false, shown_at: Instant::now() }
    }

    pub fn error(error: &anyhow::Error) -> Self {
        Self { is_error: true, ..Self::new(&format!("{error:#}")) }
    }

    pub fn is_fresh(&self) -> bool {
        self.shown_at.elapsed() < LIFETIME
    }
}
