//! Numbers that tie the log's lines together.
//!
//! OMPT's data words belong to the profile, and runtimes move them around or pass none at an end. So each
//! thread keeps a stack of what it has begun, and only what crosses threads is in a shared table: explicit
//! tasks by their address, and regions by the word that the profile gave them.

use std::cell::Cell;
use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::arguments::Type;
use super::table::Event;
use crate::atomic_map::AtomicMap;
use crate::interpose::Call;
use crate::sources::ompt::abi::{self, Callback, task};

/// Some begins have no end. Past this many the oldest is forgotten.
const MAX_OPEN: usize = 4096;

static SHARED: AtomicMap = AtomicMap::new();

/// What one event refers to. None is unknown.
#[derive(Clone, Copy, Default)]
pub struct Ids {
    /// Shared by a begin and its end.
    pub scope: Option<u64>,
    pub region: Option<u64>,
    pub target: Option<u64>,
    implicit_task: Option<u64>,
}

impl Ids {
    pub fn task(&self, address: usize) -> Option<u64> {
        // An implicit task's data can move, so any task that is not known as explicit is the thread's own.
        SHARED.get(address as u64).or(self.implicit_task)
    }
}

#[derive(Clone, Copy)]
struct Open {
    callback: Callback,
    ids: Ids,
    task: Option<u64>,
    /// A region's key in the shared table.
    word: u64,
}

thread_local! {
    /// Has no destructor, because runtimes raise events after those have run.
    static OPEN: Cell<ManuallyDrop<VecDeque<Open>>> = const { Cell::new(ManuallyDrop::new(VecDeque::new())) };
}

fn with_open(work: impl FnOnce(&mut VecDeque<Open>)) {
    let mut open = OPEN.take();
    work(&mut open);
    OPEN.set(open);
}

fn new_id() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_add(1, Relaxed) + 1
}

/// Takes note of an event, and has `show` describe it.
pub fn follow(call: &Call, event: &Event, show: impl FnOnce(&Ids)) {
    with_open(|open| {
        let current = open.back().map(|top| top.ids).unwrap_or_default();
        let task = event.argument(call, Type::Task).and_then(|address| current.task(address));
        let endpoint = event.argument(call, Type::Endpoint).map(|endpoint| endpoint as u32);
        match (event.callback, endpoint) {
            (Callback::ParallelBegin, _) | (_, Some(abi::BEGIN)) => {
                let ids = begin(call, event, open.back());
                open.drain(..open.len().saturating_sub(MAX_OPEN - 1));
                open.push_back(Open { callback: event.callback, ids, task, word: 0 });
                show(&ids);
            }
            (Callback::ParallelEnd, _) => show(&end(open, Callback::ParallelBegin, task).unwrap_or_default()),
            (callback, Some(abi::END)) => {
                show(&end(open, callback, task).unwrap_or(Ids { scope: None, ..current }))
            }
            (_, Some(_)) => show(&begin(call, event, open.back())),
            (Callback::TaskCreate, _) => {
                SHARED.insert(call.argument(2) as u64, new_id());
                show(&current);
            }
            _ => show(&current),
        }
        match (event.callback, call.argument(1) as u32) {
            (Callback::ThreadEnd, _) => *open = VecDeque::new(),
            (
                Callback::TaskSchedule,
                task::COMPLETE | task::CANCEL | task::LATE_FULFILL | task::TASKWAIT_COMPLETE,
            ) => SHARED.remove(call.argument(0) as u64),
            _ => {}
        }
    });
}

fn begin(call: &Call, event: &Event, outer: Option<&Open>) -> Ids {
    let id = new_id();
    let ids = Ids { scope: Some(id), ..outer.map(|outer| outer.ids).unwrap_or_default() };
    match event.callback {
        Callback::ParallelBegin => Ids { region: Some(id), ..ids },
        Callback::TargetEmi => Ids { target: Some(id), ..ids },
        Callback::ImplicitTask => {
            let address = event.argument(call, Type::Task).unwrap_or(0);
            SHARED.remove(address as u64);
            let is_first_task = call.argument(5) as u32 & task::INITIAL != 0;
            let region = match outer {
                Some(outer) if outer.callback == Callback::ParallelBegin => ids.region,
                _ => SHARED.get(event.word(call, Type::Region)).or_else(|| is_first_task.then(new_id)),
            };
            Ids { region, implicit_task: Some(id), ..ids }
        }
        _ => ids,
    }
}

/// The end of a region or of its implicit task also closes whatever was left open inside.
fn end(open: &mut VecDeque<Open>, callback: Callback, task: Option<u64>) -> Option<Ids> {
    let encloses = matches!(callback, Callback::ParallelBegin | Callback::ImplicitTask);
    let depth = open.iter().rposition(|open| open.callback == callback && (encloses || open.task == task))?;
    let closed = open.remove(depth)?;
    if encloses {
        open.truncate(depth);
        SHARED.remove(closed.word);
    }
    Some(closed.ids)
}

/// Lets workers find the region that the calling thread has just begun.
pub fn publish_region(word: u64) {
    with_open(|open| {
        if let Some(Open { ids: Ids { region: Some(id), .. }, word: key, .. }) = open.back_mut()
            && word != 0
        {
            *key = word;
            SHARED.insert(word, *id);
        }
    });
}
