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

use super::reserve::Reserve;
use super::schema::{PAGE_SIZE, failure, is_out_of_room};
use super::tables::Tables;
use super::{Access, schema};
use crate::store::{Bell, Signal};
use crate::types::error::{Error, ErrorKind, Result};
use crate::types::id::Tag;
use crate::types::name::Queue;

const MAX_BATCH: usize = 512;

/// After so many new messages, the reserve is sized anew.
const RECOUNT_AFTER: usize = 128;

/// How often to look for mail whose sender was killed before it rang.
const SLOW_POLL: Duration = Duration::from_secs(2);
/// How often to look where files can't be watched.
const QUICK_POLL: Duration = Duration::from_millis(25);
/// Other systems may report a write only when its file is closed.
const REPORTS_WRITES_TO_OPEN_FILES: bool = cfg!(target_os = "linux");

pub(super) enum Task {
    Job(Box<dyn Job>),
    /// Begin to watch for other processes' commits. The watcher sends `Poll` to this channel.
    Watch(Sender<Task>),
    Poll,
    Stop,
}

pub(super) trait Job: Send {
    fn access(&self) -> Access;
    /// An error rolls back the whole batch, which may then run again. So a job that only refuses
    /// something writes nothing, and keeps the refusal as its result.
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

fn open_bell_file(database: &Path) -> Option<File> {
    match File::options().write(true).create(true).truncate(false).open(bell_path(database)) {
        Ok(file) => Some(file),
        Err(error) => {
            tracing::warn!(%error, "can't open the bell file, so other processes see mail late");
            None
        }
    }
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
        let log_pages = (reserve.max_wal_bytes() / PAGE_SIZE).max(1);
        db.pragma_update(None, "wal_autocheckpoint", log_pages)
            .map_err(|error| failure(&path, &error))?;

        let bell_file = open_bell_file(&path);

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
            let mut jobs = Vec::new();
            let mut must_poll = false;
            let mut must_stop = false;
            for task in std::iter::once(first).chain(tasks.try_iter().take(MAX_BATCH)) {
                match task {
                    Task::Job(job) => jobs.push(job),
                    Task::Watch(sender) => self.begin_watching(sender),
                    Task::Poll => must_poll = true,
                    Task::Stop => must_stop = true,
                }
            }

            if must_poll && self.bell.has_listeners() && self.poll().is_err() {
                // The listeners will meet the failure themselves.
                self.bell.ring_all();
            }
            self.serve(jobs);
            if must_stop {
                return;
            }
        }
    }

    fn next(&self, tasks: &Receiver<Task>) -> Task {
        let Some(watch) = &self.watch else { return tasks.recv().unwrap_or(Task::Stop) };

        let is_notified = watch.watcher.is_some() && REPORTS_WRITES_TO_OPEN_FILES;
        let interval =
            if self.bell.has_listeners() && !is_notified { QUICK_POLL } else { SLOW_POLL };
        match tasks.recv_timeout(interval) {
            Ok(task) => task,
            Err(RecvTimeoutError::Timeout) => Task::Poll,
            Err(RecvTimeoutError::Disconnected) => Task::Stop,
        }
    }

    fn serve(&mut self, jobs: Vec<Box<dyn Job>>) {
        let (writes, reads): (Vec<_>, Vec<_>) =
            jobs.into_iter().partition(|job| job.access() != Access::Read);
        for read in reads {
            self.serve_batch("BEGIN", vec![read]);
        }
        // The writes share one commit, and so one sync of the disk.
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
        for job in jobs {
            job.finish(failure.clone());
        }

        let concerns_other_processes = matches!(outcome, Ok(true));
        if concerns_other_processes && let Some(file) = &mut self.bell_file {
            // Watchers also poll, so a ring that fails only makes them late.
            _ = file.rewind().and_then(|()| file.write_all(b"\n"));
        }
    }

    /// Gives up some of the reserve, and says whether any was left.
    fn make_room(&self) -> bool {
        let is_released = self.reserve.release();
        tracing::warn!(is_released, "the bus's disk is full, so it turns to its reserve");

        // An empty write-ahead log is written from its start again. If it can't be emptied yet, it
        // grows.
        if let Err(error) = self.db.execute_batch("PRAGMA wal_checkpoint(PASSIVE)") {
            tracing::debug!(code = ?error.sqlite_error_code(), "can't empty the write-ahead log");
        }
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
        // SQLite rolls back by itself after some errors, and leaves the transaction open after
        // others.
        if !self.db.is_autocommit()
            && let Err(error) = self.db.execute_batch("ROLLBACK")
        {
            tracing::warn!(
                code = ?error.sqlite_error_code(),
                "can't roll back a failed transaction"
            );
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
        if has_reserve {
            tables.reserve = Some(&self.reserve);
        }
        for job in jobs {
            job.run(&mut tables)?;
        }
        let notifications = tables.finish()?;
        self.db.prepare_cached("COMMIT")?.execute([])?;

        self.bell.announce_directory(notifications.directory);
        self.bell.ring(notifications.signals);
        Ok(notifications.concerns_other_processes)
    }

    fn begin_watching(&mut self, tasks: Sender<Task>) {
        let watcher = watch_file(&bell_path(&self.path), tasks)
            .inspect_err(
                |error| tracing::debug!(%error, "can't watch the bell file, so the bus is polled"),
            )
            .ok();
        self.watch = Some(Watch { watcher, data_version: -1, rings: HashMap::default() });
    }

    /// Rings for the queues that other processes have changed, so that only their readers wake.
    fn poll(&mut self) -> rusqlite::Result<()> {
        let Some(watch) = &mut self.watch else { return Ok(()) };
        let version: i64 =
            self.db.prepare_cached("PRAGMA data_version")?.query_row([], |row| row.get(0))?;
        // The version changes only when another connection commits.
        if version == watch.data_version {
            return Ok(());
        }
        watch.data_version = version;

        let tables = Tables::new(&self.db, self.tag)?;
        let mut signals = vec![Signal::Log];
        for (name, rings) in tables.rings()? {
            if watch.rings.get(&name) != Some(&rings) {
                signals.push(Signal::Queue(Queue::new(&name)));
                watch.rings.insert(name, rings);
            }
        }
        self.bell.announce_directory(tables.directory);
        self.bell.ring(signals);
        Ok(())
    }
}

fn watch_file(path: &Path, tasks: Sender<Task>) -> notify::Result<RecommendedWatcher> {
    let config = Config::default().with_event_kinds(EventKindMask::MODIFY_DATA);
    // The send fails only once the worker has stopped.
    let mut watcher = RecommendedWatcher::new(move |_| _ = tasks.send(Task::Poll), config)?;
    watcher.watch(path, RecursiveMode::NonRecursive)?;
    Ok(watcher)
}
