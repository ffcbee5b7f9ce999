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
use tersely_system::state::beside_database;

use super::Access;
use super::reserve::Reserve;
use super::schema::{self, PAGE_SIZE, failure, is_out_of_room};
use super::tables::Tables;
use crate::error::{Error, ErrorKind, Result};
use crate::id::Tag;
use crate::name::Queue;
use crate::store::{Bell, Signal};

const LARGEST_BATCH: usize = 512;

/// After so many new messages, the reserve is sized anew.
const RECOUNT_AFTER: usize = 128;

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
    fn access(&self) -> Access;
    /// A refusal has written nothing and is the job's own result. A failure undoes the whole batch, which may run again.
    fn run(&mut self, tables: &mut Tables) -> rusqlite::Result<()>;
    fn finish(self: Box<Self>, failure: Option<Error>);
}

pub(super) struct Worker {
    db: Connection,
    path: PathBuf,
    pub(super) tag: Tag,
    reserve: Reserve,
    /// How many messages this process has added since the reserve was sized.
    appended: usize,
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
    beside_database(path, "-bell")
}

impl Worker {
    pub(super) fn open(path: PathBuf, bell: Arc<Bell>) -> Result<Self> {
        let reserve = Reserve::beside(&path);
        let (db, tag) = loop {
            match schema::open(&path) {
                // Even a reader needs room, for SQLite's index of its log.
                Err(error) if error.kind() == ErrorKind::Full && reserve.release() => {}
                opened => break opened?,
            }
        };
        let log_pages = (reserve.largest_log() / PAGE_SIZE).max(1);
        db.pragma_update(None, "wal_autocheckpoint", log_pages)
            .map_err(|error| failure(&path, &error))?;

        let bell_file =
            File::options().write(true).create(true).truncate(false).open(bell_path(&path)).ok();
        let mut worker = Self { db, path, tag, reserve, appended: 0, bell, bell_file, watch: None };
        worker.size_reserve();
        worker.reserve.restore();
        Ok(worker)
    }

    fn size_reserve(&mut self) {
        // A job will meet the same failure, and report it.
        let count = Tables::new(&self.db, self.tag).and_then(|tables| tables.unacknowledged());
        if let Ok(count) = count {
            self.reserve.cover(count);
        }
        self.appended = 0;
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
        let (writes, reads): (Vec<_>, Vec<_>) =
            jobs.into_iter().partition(|job| job.access() != Access::Read);
        reads.into_iter().for_each(|read| self.serve_batch("BEGIN", vec![read]));
        if !writes.is_empty() {
            self.serve_batch("BEGIN IMMEDIATE", writes);
        }
    }

    fn serve_batch(&mut self, begin: &str, mut jobs: Vec<Box<dyn Job>>) {
        let appends = jobs.iter().filter(|job| job.access() == Access::Append).count();
        self.appended += appends;
        if self.appended >= RECOUNT_AFTER {
            self.size_reserve();
        }

        let has_reserve = appends > 0 && self.reserve.restore();
        let mut outcome = self.transact(begin, &mut jobs, has_reserve);
        while outcome.as_ref().is_err_and(is_out_of_room) && self.make_room() {
            outcome = self.transact(begin, &mut jobs, false);
        }

        let failure = outcome.as_ref().err().map(|error| failure(&self.path, error));
        jobs.into_iter().for_each(|job| job.finish(failure.clone()));
        if let (Some(file), Ok(true)) = (&mut self.bell_file, outcome) {
            // Watchers also poll, so a ring that fails only makes them late.
            _ = file.rewind().and_then(|()| file.write_all(b"\n"));
        }
    }

    /// Gives up some of the reserve, and says whether any was left.
    fn make_room(&self) -> bool {
        let is_released = self.reserve.release();
        // An empty log is written from its start again. If it can't be emptied yet, it grows.
        _ = self.db.execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
        is_released
    }

    /// Runs the jobs as one transaction, and says whether other processes should look.
    fn transact(
        &self,
        begin: &str,
        jobs: &mut [Box<dyn Job>],
        has_reserve: bool,
    ) -> rusqlite::Result<bool> {
        let outcome = self.run_and_commit(begin, jobs, has_reserve);
        if !self.db.is_autocommit() {
            _ = self.db.execute_batch("ROLLBACK");
        }
        outcome
    }

    fn run_and_commit(
        &self,
        begin: &str,
        jobs: &mut [Box<dyn Job>],
        has_reserve: bool,
    ) -> rusqlite::Result<bool> {
        self.db.prepare_cached(begin)?.execute([])?;
        let mut tables = Tables::new(&self.db, self.tag)?;
        tables.reserve = has_reserve.then_some(&self.reserve);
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
