//! The event loop of the screen that compares two profiles.

use anyhow::Result;

use super::app::Comparison;
use super::console::{Console, Wakeup};
use super::draw;
use crate::analysis::Diff;

pub fn run(mut console: Console, diff: &Diff) -> Result<()> {
    let mut comparison = Comparison::new(diff);
    loop {
        comparison.last_frame = console.draw(|canvas| draw::comparison(canvas, &comparison))?;
        match console.wait(&crossbeam_channel::never::<()>())? {
            Wakeup::Input(batch) if !batch.iter().all(|event| comparison.handle(event)) => return Ok(()),
            Wakeup::Quit => return Ok(()),
            _ => {}
        }
    }
}
