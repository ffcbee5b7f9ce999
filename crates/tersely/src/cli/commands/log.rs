//! `tersely log`

use serde::Serialize;
use tersely::a2al::Vocabulary;
use tersely::bus::internal::in_english;
use tersely::bus::{Bus, LogEntry, Query};

use crate::cli::connect::BusOption;
use crate::cli::failure::Result;
use crate::cli::options::VocabularyOption;
use crate::cli::output;
use crate::cli::show_letter::{Shown, block_quote, heading};

/// They are all in memory at once, as a later note may supersede any of them.
const MOST_BY_DEFAULT: usize = 100_000;

/// Search and follow all that was sent
///
/// The oldest comes first, and a message must pass every filter. Reading the log acknowledges nothing.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely log --last 20 --follow
  tersely log --thread kfx42 --english
  tersely log --unanswered --agent planner")]
pub(crate) struct Args {
    /// The messages of this thread or session, and the replies to them. An id stands for its thread
    #[arg(long, value_name = "NAME|ID")]
    thread: Option<String>,

    /// Those from or to this agent, or to this '<GROUP>'
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,

    /// Those that have this id, or refer to it
    #[arg(long = "ref", value_name = "ID")]
    reference: Option<String>,

    /// Those with this status, such as blocked
    #[arg(long, value_name = "WORD")]
    status: Option<String>,

    /// Those that hold this text, in any case
    #[arg(long)]
    text: Option<String>,

    /// The questions and requests that no reply names
    #[arg(long)]
    unanswered: bool,

    /// Only the last N [default: 100000]
    #[arg(long, short = 'n', value_name = "N")]
    last: Option<usize>,

    /// Go on printing what is sent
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
struct Line {
    #[serde(flatten)]
    letter: Shown,
    #[serde(skip_serializing_if = "Option::is_none")]
    superseded_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    english: Option<String>,
}

impl Args {
    fn query(&self) -> Query {
        let query =
            Query::new().unanswered(self.unanswered).last(self.last.unwrap_or(MOST_BY_DEFAULT));
        let query = self.thread.iter().fold(query, Query::thread);
        let query = self.agent.iter().fold(query, Query::agent);
        let query = self.reference.iter().fold(query, Query::reference);
        let query = self.status.iter().fold(query, Query::status);
        self.text.as_deref().into_iter().fold(query, Query::text)
    }
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let vocabulary = args.english.then(|| args.vocabulary.load()).transpose()?;
    // Following may begin before the first agent is added.
    let bus = if args.follow { args.bus.create().await? } else { args.bus.open().await? };
    if args.follow {
        let mut follower = bus.follow(&args.query()).await?;
        while print(&bus, &follower.next().await?, vocabulary.as_ref(), args.json).await? {}
        return Ok(());
    }
    let entries = bus.log(&args.query()).await?;
    print(&bus, &entries, vocabulary.as_ref(), args.json).await?;
    if args.last.is_none() && entries.len() == MOST_BY_DEFAULT {
        output::note(&format!("These are the last {MOST_BY_DEFAULT}; --last shows more."));
    }
    if let Some(name) = args.thread.or(args.reference).filter(|_| entries.is_empty()) {
        output::note(&format!("No message matches {name:.80}."));
    }
    // A name that matches nothing may be mistyped.
    match args.agent.filter(|name| entries.is_empty() && !name.starts_with('<') && name != "SYS") {
        Some(name) => Ok(bus.agent(&name).await.map(drop)?),
        None => Ok(()),
    }
}

/// Says whether anyone is still reading.
async fn print(
    bus: &Bus,
    entries: &[LogEntry],
    vocabulary: Option<&Vocabulary>,
    is_json: bool,
) -> Result<bool> {
    let letters: Vec<_> = entries.iter().map(|entry| &entry.letter).collect();
    let mut english = match vocabulary {
        Some(vocabulary) => in_english(&letters, vocabulary, &bus.extensions().await?).into_iter(),
        None => Vec::new().into_iter(),
    };
    for some in entries.chunks(1000) {
        let lines = some
            .iter()
            .map(|entry| shown(entry, english.next(), is_json))
            .collect::<Result<Vec<_>>>()?;
        if !output::streamed(&lines.join("\n"))? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn shown(
    LogEntry { letter, superseded_by, .. }: &LogEntry,
    english: Option<String>,
    is_json: bool,
) -> Result<String> {
    let superseded_by = superseded_by.map(|id| id.to_string());
    if is_json {
        return output::to_json(&Line {
            letter: Shown::new(letter, letter.text()),
            superseded_by,
            english,
        });
    }
    let remark = superseded_by.map(|id| format!("superseded by {id}"));
    Ok(block_quote(&heading(letter), [remark], &english.map_or_else(|| letter.text(), Into::into)))
}
