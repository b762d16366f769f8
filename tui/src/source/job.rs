//! The processes of one job on this host. New ones join, and dead ones keep their numbers.

use std::collections::{HashMap, HashSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, mem};

use omptop_shared::clock;
use omptop_shared::discovery::{FOLDER, segments_in};
use omptop_shared::reader::{ReadError, Segment};
use omptop_shared::snapshot::{Identity, Snapshot, State};
use omptop_shared::window::Interval;

use super::naming::Namer;
use crate::profile::{ProcessId, Profile};

type Filter = Box<dyn Fn(&Identity) -> bool + Send>;

pub struct Job {
    belongs: Filter,
    folder: PathBuf,
    members: Vec<Member>,
    /// Segments that have been judged, whether or not they belong.
    met: HashSet<PathBuf>,
    warnings: Vec<String>,
}

struct Member {
    path: PathBuf,
    /// Closed once the last snapshot is taken.
    segment: Option<Segment>,
    snapshot: Arc<Snapshot>,
    read_at: Instant,
    removed: bool,
}

impl Job {
    pub fn new(belongs: impl Fn(&Identity) -> bool + Send + 'static) -> Job {
        let belongs = Box::new(belongs);
        Job { belongs, folder: FOLDER.into(), members: Vec::new(), met: HashSet::new(), warnings: Vec::new() }
    }

    pub fn named(job: String) -> Job {
        Job::new(move |identity| identity.job == job)
    }

    /// All segments that agents have copied into a folder.
    pub fn spooled(folder: &Path) -> Job {
        Job { folder: folder.to_owned(), ..Job::new(|_| true) }
    }

    /// Looks for new processes, and says whether it found any.
    pub fn scan(&mut self) -> bool {
        let before = self.members.len();
        for path in segments_in(&self.folder) {
            if self.met.contains(&path) {
                continue;
            }
            match Segment::open(&path) {
                Ok(segment) if (self.belongs)(segment.identity()) => {
                    let snapshot = Arc::default();
                    let mut member = Member {
                        path: path.clone(),
                        segment: Some(segment),
                        snapshot,
                        read_at: Instant::now(),
                        removed: false,
                    };
                    self.warnings.extend(member.read());
                    self.members
                        .extend(Some(member).filter(|member| !member.snapshot.catalog.nodes.is_empty()));
                }
                Err(ReadError::Unfinished) => continue,
                Err(ReadError::Io(error)) if error.kind() != ErrorKind::PermissionDenied => continue,
                // In /dev/shm nobody can tell whose job an unreadable segment is.
                Err(error) if self.folder != Path::new(FOLDER) => {
                    self.warnings.push(unreadable(&path, &error))
                }
                Ok(_) | Err(_) => {}
            }
            self.met.insert(path);
        }
        self.members.len() > before
    }

    /// Takes new snapshots of the processes that were still running.
    pub fn refresh(&mut self) {
        self.warnings.extend(self.members.iter_mut().filter_map(Member::read));
    }

    /// Much cheaper than `refresh`: reads only the processes that have ended.
    pub fn notice_ends(&mut self) {
        for member in &mut self.members {
            if member.segment.as_mut().is_some_and(|segment| !matches!(segment.state(), Ok(State::Running))) {
                self.warnings.extend(member.read());
            }
        }
    }

    /// Looks for the caller's child, which it saw end at `when`.
    pub fn saw_end(&mut self, pid: u32, when: clock::Reading, killed: bool) {
        let own = |path: &PathBuf| omptop_shared::discovery::pid_of(path) == Some(pid);
        self.scan();
        // Of a process that has called `exec`, only the last program ends now, and it may not be recorded.
        let members = self.members.iter_mut().filter(|member| own(&member.path));
        if let Some(member) = members.max_by_key(|member| member.snapshot.identity.started_unix_ns)
            && (member.segment.is_some() || member.read_at.elapsed() < Duration::from_secs(1))
            && let Ok(mut segment) = Segment::open(&member.path)
        {
            segment.saw_end(when, killed);
            member.segment = Some(segment);
        }
    }

    pub fn snapshots(&self) -> impl Iterator<Item = &Arc<Snapshot>> {
        self.members.iter().map(|member| &member.snapshot)
    }

    pub fn has_segments(&self) -> bool {
        self.members.iter().any(|member| !member.removed)
    }

    pub fn is_running(&self) -> bool {
        self.members.iter().any(|member| member.segment.is_some())
    }

    /// The profile of the last snapshots, less those in `start`. It waits for names until the deadline.
    pub fn profile(&self, namer: &mut Namer, start: &[Arc<Snapshot>], deadline: Option<Instant>) -> Profile {
        let start: HashMap<ProcessId, &Snapshot> =
            start.iter().map(|at| ((&at.identity).into(), &**at)).collect();
        let intervals =
            self.snapshots().map(|whole| Interval::new(whole, start.get(&(&whole.identity).into()).copied()));
        let mut profile = namer.profile(intervals.collect(), deadline);
        profile.warnings.extend_from_slice(&self.warnings);
        profile
    }

    /// The whole run as it is now, with all names.
    pub fn whole(&mut self, namer: &mut Namer) -> Profile {
        self.refresh();
        self.scan();
        self.profile(namer, &[], None)
    }

    pub fn want_sampling(&self, wanted: bool) {
        for segment in self.members.iter().filter_map(|member| member.segment.as_ref()) {
            // A damaged segment is reported by the next refresh.
            segment.want_sampling(wanted).ok();
        }
    }

    /// Removes the segments of the processes that have ended, except for the `kept` that joined last.
    pub fn remove_ended(&mut self, kept: usize) {
        let ended = self.members.iter_mut().filter(|member| member.segment.is_none());
        for member in ended.rev().skip(kept) {
            if !mem::replace(&mut member.removed, true) {
                fs::remove_file(&member.path).ok();
            }
        }
    }
}

impl Member {
    /// Returns a warning if the segment has become unreadable. Its last numbers then stand.
    fn read(&mut self) -> Option<String> {
        let read = self.segment.as_mut()?.snapshot();
        self.read_at = Instant::now();
        if !read.as_ref().is_ok_and(|snapshot| snapshot.state == State::Running) {
            self.segment = None;
        }
        read.map(|snapshot| self.snapshot = snapshot.into()).err().map(|error| unreadable(&self.path, &error))
    }
}

fn unreadable(path: &Path, error: &ReadError) -> String {
    format!("Cannot read {}: {error}.", path.display())
}
