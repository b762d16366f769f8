//! What the threads of a process share: its segment, its tree and its modules. All of it is slow path.

mod life;
mod modules;
mod tree;

use std::collections::HashSet;
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use life::{announce, fail, finish, get, get_or_create, guarded, start, start_afresh, stop};
pub use modules::{Literals, Modules, Owner};
use omptop_shared::clock::Reading;
use omptop_shared::entry::Entry;
use omptop_shared::handshake::Launcher;
use omptop_shared::writer::Writer;
pub use tree::{ROOT, Tree};

use crate::recorder::Pool;
use crate::sampler::Sampler;
use crate::sys;

const MAX_WARNINGS: usize = 20;

pub struct Process {
    pub writer: Writer,
    pub start: Reading,
    /// Set when memory has run out, and after a panic, when the recorders may be half-updated.
    pub failed: AtomicBool,
    pub pool: Mutex<Pool>,
    pub sampler: Mutex<Sampler>,
    launcher: Option<Launcher>,
    catalog: Mutex<Catalog>,
}

pub struct Catalog {
    pub tree: Tree,
    pub modules: Modules,
    warnings: HashSet<String>,
}

/// A panic ends recording, so data behind a poisoned lock is used for no number.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    sys::keeping_errno(|| mutex.lock()).unwrap_or_else(PoisonError::into_inner)
}

impl Process {
    fn new(writer: Writer, start: Reading, launcher: Option<Launcher>) -> Process {
        let catalog = Catalog { tree: Tree::new(), modules: Modules::default(), warnings: HashSet::new() };
        Process {
            writer,
            start,
            failed: AtomicBool::new(false),
            pool: Mutex::default(),
            sampler: Mutex::default(),
            launcher,
            catalog: Mutex::new(catalog),
        }
    }

    pub fn catalog(&self) -> MutexGuard<'_, Catalog> {
        lock(&self.catalog)
    }

    /// Gives up after a few milliseconds, in case the calling thread itself holds the lock.
    pub fn catalog_unless_busy(&self) -> Option<MutexGuard<'_, Catalog>> {
        let pause = |_: &_| std::thread::sleep(std::time::Duration::from_micros(100));
        (0..50).find_map(|_| self.catalog.try_lock().inspect_err(pause).ok())
    }

    /// Each text is given once. It is printed only if no `omptop run` will end by printing it.
    #[cold]
    pub fn warn(&self, text: String) {
        sys::unnoticed(|| {
            let warnings = &mut self.catalog().warnings;
            let text = if warnings.len() < MAX_WARNINGS || warnings.contains(&text) {
                text
            } else {
                "There are more warnings than are kept.".to_owned()
            };
            if warnings.insert(text.clone()) {
                if self.launcher.is_none() {
                    sys::say(&text);
                }
                self.writer.append(&Entry::Warning(text));
            }
        });
    }
}
