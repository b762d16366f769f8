//! Where each window of a live job starts: at the start of one interval of its history.

use std::time::Duration;

use super::job::Moment;
use crate::feed::Window;
use crate::history::{Delta, History};

/// Of the readings that are kept, so that quick refreshes take no more memory.
const CLOSEST_READINGS_NS: u64 = Duration::from_millis(900).as_nanos() as u64;

/// Subtracting every cell at every reading would double the cost of a refresh. So an interval keeps the numbers at
/// its start, and a window's delta is worked out only when it is shown.
impl Delta for Moment {
    fn append(&mut self, _next: Moment) {}
}

/// Times count from any point before the first reading.
pub(super) struct Windows<D = Moment> {
    /// The first interval starts with the job, at time 0.
    history: History<D>,
    recent_ns: u64,
    mark_ns: u64,
}

impl<D: Delta + Default> Default for Windows<D> {
    fn default() -> Self {
        let mut history = History::default();
        history.push(0..0, D::default());
        Windows { history, recent_ns: 0, mark_ns: 0 }
    }
}

impl<D: Delta> Windows<D> {
    pub fn add_reading(&mut self, now_ns: u64, reading: D) {
        self.history.push(now_ns..now_ns, reading);
        self.merge_unneeded();
        let readings =
            Vec::from_iter(self.history.starts_ns().skip(1).filter(|&start_ns| start_ns != self.mark_ns));
        if let [first, _, ..] = readings[..] {
            let is_old = |start_ns: &u64| Duration::from_nanos(now_ns - start_ns) >= Window::RECENT;
            self.recent_ns = readings.into_iter().rfind(is_old).unwrap_or(first);
            self.merge_unneeded();
        }
    }

    pub fn mark(&mut self, now_ns: u64, reading: D) {
        self.history.push(now_ns..now_ns, reading);
        self.mark_ns = now_ns;
        self.merge_unneeded();
    }

    pub fn start_of(&self, window: Window) -> &D {
        let start_ns = match window {
            Window::Whole => 0,
            Window::Recent => self.recent_ns,
            Window::SinceMark => self.mark_ns,
        };
        self.history.at(start_ns).expect("the first interval starts at 0").1
    }

    /// Keeps the mark, and the readings at which the recent window starts now or will start later.
    fn merge_unneeded(&mut self) {
        let mut next_due_ns = self.recent_ns;
        self.history.keep_starts(|start_ns| {
            let is_due = start_ns >= next_due_ns && start_ns != self.mark_ns;
            if is_due {
                next_due_ns = start_ns + CLOSEST_READINGS_NS;
            }
            is_due || start_ns == self.mark_ns
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The number of a reading, of which ten come in a second.
    #[derive(Debug, Default, PartialEq)]
    struct Reading(u64);

    impl Delta for Reading {
        fn append(&mut self, _next: Reading) {}
    }

    #[test]
    fn windows_start_where_they_should_and_few_readings_are_kept() {
        let mut windows = Windows::default();
        for number in 1..=300 {
            windows.add_reading(number * 100_000_000, Reading(number));
            if (20..=133).contains(&number) {
                windows.mark(number * 100_000_000 + 1, Reading(number));
            }
            let recent = windows.start_of(Window::Recent).0;
            match number {
                ..10 => assert_eq!(recent, 0),
                10..=51 => assert_eq!(recent, 1),
                _ => assert!((50..60).contains(&(number - recent)), "{recent} at {number}"),
            }
            assert!(windows.history.starts_ns().count() <= 9);
        }
        assert_eq!([Window::Whole, Window::SinceMark].map(|window| windows.start_of(window).0), [0, 133]);
    }
}
