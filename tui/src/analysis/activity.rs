//! The exclusive states that a thread's life is split into.

use serde::{Deserialize, Serialize};

use crate::profile::{Kind, Phase, Place};

omptop_shared::named_enum! {
    /// Work comes first, then overhead, then waiting, which is a good order to stack them in.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
    pub enum Activity;
    /// Its name in JSON and in reports.
    pub fn key;

    Serial "serial",
    Parallel "parallel",
    Teams "teams",
    Distribute "distribute",
    StaticLoop "static_loop",
    /// Guided loops too.
    DynamicLoop "dynamic_loop",
    /// A loop whose schedule the runtime does not tell.
    Loop "loop",
    Sections "sections",
    Single "single",
    Masked "masked",
    Workshare "workshare",
    Task "task",
    Reduction "reduction",
    Critical "critical",
    Lock "lock",
    Ordered "ordered",
    Atomic "atomic",
    Target "target",
    Fork "fork",
    Join "join",
    CriticalWait "critical_wait",
    LockWait "lock_wait",
    OrderedWait "ordered_wait",
    AtomicWait "atomic_wait",
    Barrier "barrier",
    JoinBarrier "join_barrier",
    Taskwait "taskwait",
    Mpi "mpi",
    Idle "idle",
}

impl Activity {
    /// The state of each phase of a row, given the state of its parent's work.
    pub fn of_phases(place: &Place, around: Activity) -> [Activity; 4] {
        use Activity::*;
        let (work, wait) = match place.kind {
            Kind::Program | Kind::Function | Kind::Region | Kind::Barrier => (around, Barrier),
            Kind::Parallel => (Parallel, JoinBarrier),
            Kind::Teams => (Teams, JoinBarrier),
            Kind::Distribute => (Distribute, Barrier),
            Kind::Loop => match place.detail.as_str() {
                "static" => (StaticLoop, Barrier),
                "dynamic" | "guided" => (DynamicLoop, Barrier),
                _ => (Loop, Barrier),
            },
            Kind::Sections => (Sections, Barrier),
            Kind::Single => (Single, Barrier),
            Kind::Masked => (Masked, Barrier),
            Kind::Workshare => (Workshare, Barrier),
            Kind::Task | Kind::Taskloop => (Task, Taskwait),
            Kind::Taskwait | Kind::Taskgroup => (around, Taskwait),
            Kind::Reduction => (Reduction, Barrier),
            Kind::Critical => (Critical, CriticalWait),
            Kind::Lock => (Lock, LockWait),
            Kind::Ordered => (Ordered, OrderedWait),
            Kind::Atomic => (Atomic, AtomicWait),
            Kind::Target | Kind::Transfer | Kind::Kernel | Kind::Allocation => (Target, Target),
            Kind::Mpi => (around, Mpi),
        };
        Phase::ALL.map(|phase| match phase {
            Phase::Work => work,
            Phase::Wait => wait,
            Phase::Fork => Fork,
            Phase::Join => Join,
        })
    }

    /// Whether this is the program's own work.
    pub fn is_useful(self) -> bool {
        self < Activity::Fork
    }

    pub fn is_overhead(self) -> bool {
        matches!(self, Activity::Fork | Activity::Join)
    }

    pub fn is_lock_wait(self) -> bool {
        (Activity::CriticalWait..=Activity::AtomicWait).contains(&self)
    }

    pub fn is_barrier(self) -> bool {
        matches!(self, Activity::Barrier | Activity::JoinBarrier)
    }
}

/// A thread's time in each state. Together they are its life.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct States([u64; Activity::ALL.len()]);

impl States {
    pub fn ns(&self, activity: Activity) -> u64 {
        self.0[activity as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = (Activity, u64)> {
        Activity::ALL.iter().copied().zip(self.0)
    }

    /// The time in all states that `chosen` accepts.
    pub fn sum_ns(&self, chosen: impl Fn(Activity) -> bool) -> u64 {
        self.iter().filter(|&(activity, _)| chosen(activity)).fold(0, |sum, (_, ns)| sum.saturating_add(ns))
    }

    pub(super) fn add(&mut self, activity: Activity, ns: u64) {
        self.0[activity as usize] = self.ns(activity).saturating_add(ns);
    }
}
