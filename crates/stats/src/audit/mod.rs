//! Says what Tersely would have saved on conversations that are already on the disk. It only reads.
//!
//! One thread reads the files: `records` cuts each into JSON values, and `formats` makes conversations of them.
//! The other threads `replay` each conversation, and add to the `findings`.

mod content;
mod conversation;
mod estimate;
mod findings;
mod formats;
mod html;
mod reader;
mod records;
mod replay;
mod sentences;

use std::fmt;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};

use parking_lot::Mutex;
use tersely_rewrite::Rewriter;

use crate::prices::Prices;
use conversation::Conversation;
use findings::Tally;
pub use findings::{CostlyResult, Findings, Named, Results, Spending, Total};
pub use html::html;
use reader::Reader;

/// Each worker holds a conversation, and one reader can't feed more of them.
const MAX_WORKERS: usize = 8;

/// A file to read.
#[derive(Debug)]
pub struct Source {
    /// `-` is stdin.
    pub path: PathBuf,
    /// Whether the user named this very file, and so must be told if it holds no conversation.
    pub is_named: bool,
    /// With this, it counts only if it says that its agent worked within this folder.
    pub project: Option<PathBuf>,
}

/// Something that was skipped.
#[derive(Debug)]
pub struct Problem<'p> {
    /// The file.
    pub path: &'p Path,
    /// None if it is about the whole file.
    pub line: Option<usize>,
    /// What is wrong.
    pub cause: String,
}

impl fmt::Display for Problem<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        if let Some(line) = self.line {
            write!(f, ", line {line}")?;
        }
        write!(f, ": {}", self.cause)
    }
}

/// Is told how an audit goes.
pub trait Observer: Sync {
    /// So many more bytes of the files are dealt with.
    fn advance(&self, bytes: u64);

    /// A file or a line is skipped.
    fn skip(&self, problem: &Problem);
}

/// The settings of an audit.
pub struct Audit<'a> {
    /// What rewrites and counts.
    pub rewriter: &'a Rewriter,
    /// What tokens cost.
    pub prices: &'a Prices,
    /// A model whose prices hold for all requests.
    pub model: Option<&'a str>,
    /// Who is told of the progress.
    pub observer: &'a dyn Observer,
}

impl Audit<'_> {
    /// Reads the files in their order. A request that several of them hold counts in the first.
    pub fn run(&self, sources: &[Source]) -> Findings {
        let workers = std::thread::available_parallelism().map_or(1, NonZero::get).min(MAX_WORKERS);
        // With no queue, only as many conversations are in memory as there are threads.
        let (sender, receiver) = mpsc::sync_channel(0);
        let receiver = Arc::new(Mutex::new(receiver));
        let tally = Mutex::new(Tally::default());

        let read = std::thread::scope(|scope| {
            // Only the workers hold the receiver, so the reader can't wait for ones that have panicked.
            for receiver in std::iter::repeat_n(receiver, workers) {
                let tally = &tally;
                scope.spawn(move || self.work(&receiver, tally));
            }

            let mut reader = Reader::new(sender, self.observer);
            for source in sources {
                reader.read(source);
            }
            reader.finish()
        });

        tally.into_inner().into_findings(self, read)
    }

    fn work(&self, conversations: &Mutex<Receiver<Conversation>>, tally: &Mutex<Tally>) {
        loop {
            let Ok(conversation) = conversations.lock().recv() else { return };
            let replayed = replay::replay(self, &conversation);
            tally.lock().add(&conversation, replayed);
        }
    }
}
