//! Counts tokens and writes the ledger on a thread of its own, so that no result waits for that.

use parking_lot::{Condvar, Mutex};
use std::collections::{BTreeMap, HashMap};
use std::hash::BuildHasher;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use tersely_pack::{Tokenizer, minify};

use super::{Account, Counts, Entry, Key, Outcome, Store, Usage};

/// How many bytes of text may wait to be counted before results wait too.
const BACKLOG: usize = 8 << 20;
/// Hosts kill their servers, so counts aren't kept in memory for long.
const IDLE: Duration = Duration::from_millis(100);
const LONGEST_UNSAVED: Duration = Duration::from_secs(1);
const LONGEST_NAME: usize = 128;
const MOST_REMEMBERED: usize = 4096;

impl Entry {
    fn size(&self) -> usize {
        let texts = self.before.iter().chain(self.after.iter().flatten());
        256 + texts.map(String::len).sum::<usize>()
    }
}

enum Job {
    Count(Entry),
    Bill { server: String, model: String, usage: Usage },
}

type Backlog = Arc<(Mutex<usize>, Condvar)>;

/// Adds results to a ledger, which is made with the first. Dropping it saves what is left.
///
/// A ledger that can't be written is reported once on stderr, and stops nothing.
#[derive(Debug)]
pub struct Recorder {
    worker: Option<(Sender<Job>, JoinHandle<()>)>,
    backlog: Backlog,
}

impl Recorder {
    /// Starts one for a part of Tersely.
    pub fn start(path: PathBuf, source: &'static str, tokenizer: Tokenizer) -> Self {
        let ((sender, entries), backlog) = (mpsc::channel(), Backlog::default());
        let (tally, shared) =
            (Tally { path, source, tokenizer, ..Tally::default() }, backlog.clone());
        let thread = std::thread::Builder::new().spawn(move || tally.run(&entries, &shared));
        Self { worker: thread.ok().map(|thread| (sender, thread)), backlog }
    }

    /// Has a result counted.
    pub fn record(&self, entry: Entry) {
        let Some((sender, thread)) = &self.worker else { return };
        let (waiting, has_room) = &*self.backlog;
        while *waiting.lock() > BACKLOG && !thread.is_finished() {
            has_room.wait_while_for(&mut waiting.lock(), |bytes| *bytes > BACKLOG, IDLE);
        }
        *waiting.lock() += entry.size();
        _ = sender.send(Job::Count(entry));
    }

    /// Adds what a provider has reported of one request. It never waits.
    pub fn bill(&self, server: String, model: String, usage: Usage) {
        _ = self.worker.as_ref().map(|(sender, _)| sender.send(Job::Bill { server, model, usage }));
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.worker.take() {
            drop(sender);
            _ = thread.join();
        }
    }
}

#[derive(Default)]
struct Tally {
    path: PathBuf,
    source: &'static str,
    tokenizer: Tokenizer,
    ledger: Option<Store>,
    unsaved: BTreeMap<Key, Counts>,
    unsaved_usage: BTreeMap<Account, Usage>,
    /// Counts by the hash of a text: agents poll, and get the same again.
    remembered: HashMap<u64, i64>,
    hasher: foldhash::quality::RandomState,
    has_warned: bool,
}

impl Tally {
    fn run(mut self, entries: &Receiver<Job>, backlog: &Backlog) {
        while let Ok(first) = entries.recv() {
            let (mut next, since) = (Ok(first), Instant::now());
            while let Ok(job) = next {
                match job {
                    Job::Count(entry) => {
                        self.count(&entry);
                        *backlog.0.lock() -= entry.size();
                        backlog.1.notify_all();
                    }
                    Job::Bill { server, model, usage } => {
                        let account = Account {
                            day: today(),
                            source: self.source.into(),
                            server: short(&server),
                            model: short(&model),
                        };
                        *self.unsaved_usage.entry(account).or_default() += usage;
                    }
                }
                next = match since.elapsed() < LONGEST_UNSAVED {
                    true => entries.recv_timeout(IDLE),
                    false => Err(RecvTimeoutError::Timeout),
                };
            }
            self.save();
        }
    }

    fn tokens(&mut self, text: &str) -> i64 {
        if self.remembered.len() >= MOST_REMEMBERED {
            self.remembered.clear();
        }
        let count = || self.tokenizer.count(text).unwrap_or_default() as i64;
        *self.remembered.entry(self.hasher.hash_one(text)).or_insert_with(count)
    }

    fn count(&mut self, entry: &Entry) {
        let mut counts =
            Counts { results: (entry.outcome != Outcome::Overhead).into(), ..Counts::default() };
        for text in &entry.before {
            counts.before += self.tokens(text);
            // A file can't be minified either.
            let minified = minify(text).ok().filter(|_| entry.outcome != Outcome::File);
            counts.minified += self.tokens(minified.as_deref().unwrap_or(text));
        }
        let after =
            entry.after.as_ref().map(|texts| texts.iter().map(|text| self.tokens(text)).sum());
        counts.after = after.unwrap_or(counts.before);

        let key = Key {
            day: today(),
            source: self.source.into(),
            server: short(&entry.server),
            tool: short(&entry.tool),
            outcome: entry.outcome.name().into(),
            tokenizer: self.tokenizer.to_string(),
        };
        *self.unsaved.entry(key).or_default() += counts;
    }

    /// What can't be saved now is tried again with the next.
    fn save(&mut self) {
        let ledger = self.ledger.take().map_or_else(|| Store::open(&self.path), Ok);
        match ledger
            .and_then(|mut ledger| ledger.add(&self.unsaved, &self.unsaved_usage).map(|()| ledger))
        {
            Ok(ledger) => {
                (self.ledger, self.unsaved, self.unsaved_usage) =
                    (Some(ledger), BTreeMap::new(), BTreeMap::new());
            }
            Err(error) if !std::mem::replace(&mut self.has_warned, true) => {
                _ = writeln!(std::io::stderr(), "tersely: savings aren't recorded: {error}");
            }
            Err(_) => {}
        }
    }
}

fn today() -> String {
    jiff::Timestamp::now().strftime("%F").to_string()
}

fn short(name: &str) -> String {
    name.chars().take(LONGEST_NAME).collect()
}
