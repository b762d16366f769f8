//! The viewer. `watch(Box<dyn Feed>, &Options)` shows one job, `pick(Box<dyn Jobs>, &Options)` waits for one
//! or lets the user choose, and `require_terminal()` tells beforehand whether either can.

mod feed;
mod options;

pub use self::feed::{Feed, Job, Jobs, Request, Status, Window};
pub use self::options::Options;
