//! Counts tokens and writes the store on a thread of its own, so that no result waits for that.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tersely_pack::Tokenizer;

use crate::counter::{Counter, Entry};
use crate::error::Error;
use crate::store::Store;
use crate::sums::{Account, Sums};
use crate::usage::Usage;

/// How many bytes of text may wait to be counted before results wait too.
const MAX_BACKLOG_BYTES: usize = 8 << 20;
/// What an entry adds to the backlog beside its texts, so that empty ones fill it too.
const ENTRY_OVERHEAD_BYTES: usize = 256;
/// Hosts kill their servers, so counts are saved as soon as no job has come for this long.
const IDLE: Duration = Duration::from_millis(100);
/// How long counts stay unsaved while jobs keep coming.
const MAX_UNSAVED: Duration = Duration::from_secs(1);

enum Job {
    Count(Entry),
    Add(Sums),
}

/// The size of the entries that wait to be counted.
#[derive(Debug, Default)]
struct Backlog {
    bytes: Mutex<usize>,
    has_shrunk: Condvar,
}

impl Backlog {
    fn wait_for_room(&self, worker: &JoinHandle<()>) {
        let mut bytes = self.bytes.lock();
        // A worker that has panicked wakes nobody, so the wait has a timeout.
        while *bytes > MAX_BACKLOG_BYTES && !worker.is_finished() {
            self.has_shrunk.wait_for(&mut bytes, IDLE);
        }
    }

    fn add(&self, entry: &Entry) {
        *self.bytes.lock() += size_in_backlog(entry);
    }

    fn remove(&self, entry: &Entry) {
        *self.bytes.lock() -= size_in_backlog(entry);
        self.has_shrunk.notify_all();
    }
}

fn size_in_backlog(entry: &Entry) -> usize {
    let texts = entry.before.iter().chain(entry.after.iter().flatten());
    ENTRY_OVERHEAD_BYTES + texts.map(String::len).sum::<usize>()
}

/// Adds results to a store, which is made with the first. Dropping it saves what is left.
///
/// A store that can't be written is reported once on stderr, and stops nothing.
#[derive(Debug)]
pub struct Recorder {
    source: &'static str,
    /// None if the thread couldn't be started.
    worker: Option<(Sender<Job>, JoinHandle<()>)>,
    backlog: Arc<Backlog>,
}

impl Recorder {
    /// Starts one for a part of Tersely.
    pub fn start(path: PathBuf, source: &'static str, tokenizer: Tokenizer) -> Self {
        let (sender, jobs) = mpsc::channel();
        let backlog = Arc::new(Backlog::default());
        let worker = Worker {
            path,
            store: None,
            source,
            counter: Counter::new(tokenizer),
            unsaved: Sums::default(),
            backlog: backlog.clone(),
            has_warned: false,
        };

        match std::thread::Builder::new().spawn(move || worker.run(&jobs)) {
            Ok(thread) => Self { source, worker: Some((sender, thread)), backlog },
            Err(error) => {
                tracing::warn!(%error, "can't start the thread that records savings");
                Self { source, worker: None, backlog }
            }
        }
    }

    /// Queues a result to be counted. It waits while too much text is queued already.
    pub fn record(&self, entry: Entry) {
        let Some((_, thread)) = &self.worker else { return };
        self.backlog.wait_for_room(thread);
        self.backlog.add(&entry);
        self.send(Job::Count(entry));
    }

    /// Adds what a provider has reported of one request. It never waits.
    pub fn bill(&self, server: &str, model: &str, usage: Usage) {
        let mut sums = Sums::default();
        sums.add_usage(Account::new(self.source, server, model, ""), usage);
        self.add(sums);
    }

    /// Adds rows that are counted already. It never waits.
    pub fn add(&self, sums: Sums) {
        self.send(Job::Add(sums));
    }

    fn send(&self, job: Job) {
        let Some((sender, _)) = &self.worker else { return };
        if sender.send(job).is_err() {
            tracing::warn!("a count is lost, as the thread that records savings has ended");
        }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        let Some((sender, thread)) = self.worker.take() else { return };

        // Closing the channel makes the worker save and end.
        drop(sender);
        if thread.join().is_err() {
            tracing::error!("the thread that records savings panicked");
        }
    }
}

/// The recorder's thread.
struct Worker {
    path: PathBuf,
    /// None before the first save, and after one that failed.
    store: Option<Store>,
    source: &'static str,
    counter: Counter,
    unsaved: Sums,
    backlog: Arc<Backlog>,
    has_warned: bool,
}

impl Worker {
    fn run(mut self, jobs: &Receiver<Job>) {
        while let Ok(first) = jobs.recv() {
            let started = Instant::now();
            self.handle(first);

            // A burst of jobs is saved in one transaction.
            while started.elapsed() < MAX_UNSAVED
                && let Ok(job) = jobs.recv_timeout(IDLE)
            {
                self.handle(job);
            }

            if let Err(error) = self.save() {
                self.report(&error);
            }
        }
    }

    fn handle(&mut self, job: Job) {
        match job {
            Job::Count(entry) => {
                self.unsaved.add_entry(self.source, &entry, &mut self.counter);
                self.backlog.remove(&entry);
            }
            Job::Add(sums) => self.unsaved.merge(sums),
        }
    }

    /// After a failure the counts are kept, and the next save opens the file anew.
    fn save(&mut self) -> Result<(), Error> {
        let mut store = match self.store.take() {
            Some(store) => store,
            None => Store::open(&self.path)?,
        };
        store.add(&self.unsaved)?;
        tracing::debug!("saved the stats");

        self.unsaved = Sums::default();
        self.store = Some(store);
        Ok(())
    }

    fn report(&mut self, error: &Error) {
        if self.has_warned {
            tracing::debug!(%error, "the stats still can't be saved");
            return;
        }
        self.has_warned = true;

        // If stderr is closed, there is nowhere left to report that.
        _ = writeln!(std::io::stderr(), "tersely: savings aren't recorded: {error}");
    }
}
