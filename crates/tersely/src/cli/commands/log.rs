//! `tersely log`

use std::time::SystemTime;

use serde::Serialize;
use tersely::a2al::Vocabulary;
use tersely::bus::internal::in_english;
use tersely::bus::{Bus, LogEntry, Query};

use crate::cli::connect::BusOption;
use crate::cli::failure::Result;
use crate::cli::flag_values::moment;
use crate::cli::options::VocabularyOption;
use crate::cli::output;
use crate::cli::show_letter::{self, LetterJson};

/// The default of `--last`. All entries are in memory at once, as a later note may supersede any of them.
const DEFAULT_LAST: usize = 100_000;

/// Stdout is flushed after each write, so entries are written many at a time.
const ENTRIES_PER_WRITE: usize = 1000;

/// Search and follow the messages on the bus
///
/// It shows the messages that match every filter, oldest first. Reading the log acknowledges nothing.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely log --last 20 --follow
  tersely log --thread kfx42 --english
  tersely log --unanswered --agent planner")]
pub(crate) struct Args {
    /// Only this thread or session, with its replies. Give its name, or the id of any message in it
    #[arg(long, value_name = "NAME|ID")]
    thread: Option<String>,

    /// Only messages from or to this agent, or to this '<GROUP>'
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,

    /// Only messages that have this id or refer to it
    #[arg(long = "ref", value_name = "ID")]
    reference: Option<String>,

    /// Only messages with this status, such as blocked
    #[arg(long, value_name = "WORD")]
    status: Option<String>,

    /// Only messages that contain this text, ignoring case
    #[arg(long)]
    text: Option<String>,

    /// Only recent messages. Give an age like 2h or 3d, or a UTC date or time like 2026-05-13 or 2026-05-13T15:30
    #[arg(long, value_name = "AGE|TIME", value_parser = moment)]
    since: Option<SystemTime>,

    /// Only questions and requests that have no answer
    #[arg(long)]
    unanswered: bool,

    /// Only the last N [default: 100000]
    #[arg(long, short = 'n', value_name = "N")]
    last: Option<usize>,

    /// Keep printing new messages
    #[arg(long, short)]
    follow: bool,

    /// Render each as plain English
    #[arg(long)]
    english: bool,

    #[command(flatten)]
    vocabulary: VocabularyOption,

    /// Write JSON Lines
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    bus: BusOption,
}

#[derive(Serialize)]
struct EntryJson {
    #[serde(flatten)]
    letter: LetterJson,
    #[serde(skip_serializing_if = "Option::is_none")]
    superseded_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    english: Option<String>,
}

impl Args {
    fn query(&self) -> Query {
        let mut query =
            Query::new().unanswered(self.unanswered).last(self.last.unwrap_or(DEFAULT_LAST));
        if let Some(thread) = &self.thread {
            query = query.thread(thread);
        }
        if let Some(agent) = &self.agent {
            query = query.agent(agent);
        }
        if let Some(reference) = &self.reference {
            query = query.reference(reference);
        }
        if let Some(status) = &self.status {
            query = query.status(status);
        }
        if let Some(text) = &self.text {
            query = query.text(text.as_str());
        }
        if let Some(since) = self.since {
            query = query.since(since);
        }
        query
    }
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let vocabulary = if args.english { Some(args.vocabulary.load()?) } else { None };
    let printer = Printer { vocabulary, is_json: args.json };

    if args.follow { follow(&args, &printer).await } else { search(&args, &printer).await }
}

async fn follow(args: &Args, printer: &Printer) -> Result<()> {
    // Following may begin before the first agent is added, so the bus is created.
    let bus = args.bus.create().await?;
    let mut follower = bus.follow(&args.query()).await?;

    loop {
        let entries = follower.next().await?;
        let is_stdout_open = printer.print(&bus, &entries).await?;
        if !is_stdout_open {
            return Ok(());
        }
    }
}

async fn search(args: &Args, printer: &Printer) -> Result<()> {
    let bus = args.bus.open().await?;
    let entries = bus.log(&args.query()).await?;
    printer.print(&bus, &entries).await?;

    if args.last.is_none() && entries.len() == DEFAULT_LAST {
        output::note(&format!("These are the last {DEFAULT_LAST}; --last shows more."));
    }
    if entries.is_empty() {
        explain_no_match(args, &bus).await?;
    }
    Ok(())
}

/// A name that matches nothing may be mistyped.
async fn explain_no_match(args: &Args, bus: &Bus) -> Result<()> {
    if let Some(name) = args.thread.as_ref().or(args.reference.as_ref()) {
        output::note(&format!("No message matches {name:.80}."));
    }

    // Looking up an agent fails if there is none. A group and `SYS` are not agents.
    if let Some(name) = &args.agent
        && !name.starts_with('<')
        && name != "SYS"
    {
        bus.agent(name).await?;
    }
    Ok(())
}

struct Printer {
    /// Set with `--english`.
    vocabulary: Option<Vocabulary>,
    is_json: bool,
}

impl Printer {
    /// Says whether stdout is still open.
    async fn print(&self, bus: &Bus, entries: &[LogEntry]) -> Result<bool> {
        let mut english = self.english(bus, entries).await?.into_iter();

        for chunk in entries.chunks(ENTRIES_PER_WRITE) {
            let mut lines = Vec::with_capacity(chunk.len());
            for entry in chunk {
                lines.push(self.render(entry, english.next())?);
            }
            if !output::streamed(&lines.join("\n"))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Each entry in plain English. Empty without `--english`.
    async fn english(&self, bus: &Bus, entries: &[LogEntry]) -> Result<Vec<String>> {
        let Some(vocabulary) = &self.vocabulary else { return Ok(Vec::new()) };
        let letters: Vec<_> = entries.iter().map(|entry| &entry.letter).collect();
        Ok(in_english(&letters, vocabulary, &bus.extensions().await?))
    }

    fn render(&self, entry: &LogEntry, english: Option<String>) -> Result<String> {
        let letter = &entry.letter;
        let superseded_by = entry.superseded_by.map(|id| id.to_string());
        if self.is_json {
            let letter = LetterJson::new(letter, letter.text());
            return output::to_json(&EntryJson { letter, superseded_by, english });
        }

        let remark = superseded_by.map(|id| format!("superseded by {id}"));
        match english {
            Some(english) => Ok(show_letter::quoted(letter, remark, &english)),
            None => Ok(show_letter::quoted(letter, remark, &letter.text())),
        }
    }
}
