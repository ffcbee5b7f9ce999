//! The thread that owns the connection. It commits all the writes that are waiting at once.

use std::fs::File;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use foldhash::HashMap;
use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use rusqlite::Connection;

use super::schema::failure;
use super::tables::Tables;
use crate::error::Error;
use crate::id::Tag;
use crate::name::Queue;
use crate::store::{Bell, Signal};

const LARGEST_BATCH: usize = 512;

/// How often to look for mail whose sender was killed before it rang.
const SLOW_POLL: Duration = Duration::from_secs(2);
/// How often to look where files can't be watched.
const QUICK_POLL: Duration = Duration::from_millis(25);
/// Other systems may tell of a write only when its file is closed.
const TELLS_OF_OPEN_FILES: bool = cfg!(target_os = "linux");

pub(super) enum Task {
    Job(Box<dyn Job>),
    /// Begin to hear other processes, which ring by sending `Look` here.
    Watch(Sender<Task>),
    Look,
    Stop,
}

pub(super) trait Job: Send {
    fn writes(&self) -> bool;
    /// A refusal has written nothing and is the job's own result. A failure undoes the whole batch.
    fn run(&mut self, tables: &mut Tables) -> rusqlite::Result<()>;
    fn finish(self: Box<Self>, failure: Option<Error>);
}

pub(super) struct Worker {
    db: Connection,
    path: PathBuf,
    tag: Tag,
    bell: Arc<Bell>,
    /// The file that is written after a commit, for other processes to watch.
    bell_file: Option<File>,
    watch: Option<Watch>,
}

/// What was seen of other processes' commits.
struct Watch {
    watcher: Option<RecommendedWatcher>,
    data_version: i64,
    rings: HashMap<String, u64>,
}

fn bell_path(path: &Path) -> PathBuf {
    // As SQLite does for its own files, so that all names of one bus share a bell.
    let mut name = path.canonicalize().unwrap_or_else(|_| path.into()).into_os_string();
    name.push("-bell");
    name.into()
}

impl Worker {
    pub(super) fn new(db: Connection, path: PathBuf, tag: Tag, bell: Arc<Bell>) -> Self {
        let bell_file =
            File::options().write(true).create(true).truncate(false).open(bell_path(&path)).ok();
        Self { db, path, tag, bell, bell_file, watch: None }
    }

    pub(super) fn run(mut self, tasks: &Receiver<Task>) {
        loop {
            let first = self.next(tasks);
            let (mut jobs, mut looks, mut stops) = (Vec::new(), false, false);
            for task in std::iter::once(first).chain(tasks.try_iter().take(LARGEST_BATCH)) {
                match task {
                    Task::Job(job) => jobs.push(job),
                    Task::Watch(rung) => self.begin_watching(rung),
                    Task::Look => looks = true,
                    Task::Stop => stops = true,
                }
            }
            if looks && self.bell.is_heard() && self.look().is_err() {
                // The listeners will meet the failure themselves.
                self.bell.ring_all();
            }
            self.serve(jobs);
            if stops {
                return;
            }
        }
    }

    fn next(&self, tasks: &Receiver<Task>) -> Task {
        let next = match &self.watch {
            Some(Watch { watcher, .. })
                if self.bell.is_heard() && (watcher.is_none() || !TELLS_OF_OPEN_FILES) =>
            {
                tasks.recv_timeout(QUICK_POLL)
            }
            Some(_) => tasks.recv_timeout(SLOW_POLL),
            None => tasks.recv().map_err(Into::into),
        };
        next.unwrap_or_else(|error| {
            if error == RecvTimeoutError::Timeout { Task::Look } else { Task::Stop }
        })
    }

    fn serve(&mut self, jobs: Vec<Box<dyn Job>>) {
        let (writes, reads): (Vec<_>, Vec<_>) = jobs.into_iter().partition(|job| job.writes());
        reads.into_iter().for_each(|read| self.serve_batch("BEGIN", vec![read]));
        if !writes.is_empty() {
            self.serve_batch("BEGIN IMMEDIATE", writes);
        }
    }

    fn serve_batch(&mut self, begin: &str, mut jobs: Vec<Box<dyn Job>>) {
        let outcome = self.transact(begin, &mut jobs);
        if !self.db.is_autocommit() {
            _ = self.db.execute_batch("ROLLBACK");
        }
        let failure = outcome.as_ref().err().map(|error| failure(&self.path, error));
        jobs.into_iter().for_each(|job| job.finish(failure.clone()));
        if let (Some(file), Ok(true)) = (&mut self.bell_file, outcome) {
            // Watchers also poll, so a ring that fails only makes them late.
            _ = file.rewind().and_then(|()| file.write_all(b"\n"));
        }
    }

    /// Says whether other processes should look.
    fn transact(&mut self, begin: &str, jobs: &mut [Box<dyn Job>]) -> rusqlite::Result<bool> {
        self.db.prepare_cached(begin)?.execute([])?;
        let mut tables = Tables::new(&self.db, self.tag)?;
        jobs.iter_mut().try_for_each(|job| job.run(&mut tables))?;
        let (signals, directory) = tables.finish()?;
        self.db.prepare_cached("COMMIT")?.execute([])?;
        let is_news = signals.is_some();
        self.bell.tell_of_directory(directory);
        self.bell.ring(signals.into_iter().flatten());
        Ok(is_news)
    }

    fn begin_watching(&mut self, rung: Sender<Task>) {
        let config = Config::default().with_event_kinds(EventKindMask::MODIFY_DATA);
        let watcher = RecommendedWatcher::new(move |_| _ = rung.send(Task::Look), config).ok();
        let watcher = watcher.and_then(|mut watcher| {
            watcher
                .watch(&bell_path(&self.path), RecursiveMode::NonRecursive)
                .ok()
                .map(|()| watcher)
        });
        self.watch = Some(Watch { watcher, data_version: -1, rings: HashMap::default() });
    }

    /// Rings for the queues that other processes have changed, so that only their readers wake.
    fn look(&mut self) -> rusqlite::Result<()> {
        let Some(watch) = &mut self.watch else { return Ok(()) };
        let version =
            self.db.prepare_cached("PRAGMA data_version")?.query_row([], |row| row.get(0))?;
        if std::mem::replace(&mut watch.data_version, version) == version {
            return Ok(());
        }
        let tables = Tables::new(&self.db, self.tag)?;
        let mut signals = vec![Signal::Log];
        for (name, rings) in tables.rings()? {
            if watch.rings.get(&name) != Some(&rings) {
                signals.push(Signal::Queue(Queue::spelled(&name)));
                watch.rings.insert(name, rings);
            }
        }
        self.bell.tell_of_directory(tables.directory);
        self.bell.ring(signals);
        Ok(())
    }
}
