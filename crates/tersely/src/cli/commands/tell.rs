//! `tersely tell`

use tersely::bus::{MessageId, NoteDraft};
use tersely_message::internal::as_body;

use crate::cli::connect::BusOption;
use crate::cli::failure::{Failure, Result};
use crate::cli::output;
use crate::cli::read_input::Input;

/// How many words of a text make its topic.
const TOPIC_WORDS: usize = 6;
const MAX_TOPIC_BYTES: usize = 80;

/// Send a note from you to an agent, and print its id
///
/// The note is from `human`. Anyone with a shell can run this, so agents are told that it has only
/// a peer's authority. `tersely recv human` reads what they write to you.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely tell builder 'use the staging database'
  tersely tell planner --reply-to kfx42 'yes, ship it'")]
pub(crate) struct Args {
    /// Comma-separated names, '*' for all agents, or '<GROUP>' for any one member of a group
    name: String,

    /// What you say. Reads stdin if this is `-`
    #[arg(required = true)]
    text: Vec<String>,

    /// The question that this answers
    #[arg(long, value_name = "ID")]
    reply_to: Option<MessageId>,

    /// What it is about [default: its first words]
    #[arg(long)]
    topic: Option<String>,

    #[command(flatten)]
    bus: BusOption,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let text =
        if args.text == ["-"] { as_body(&Input::read(None)?.text) } else { args.text.join(" ") };
    if text.trim().is_empty() {
        return Err(Failure::new("there is nothing to send"));
    }

    let mut note = NoteDraft::new(&text).to(args.name);
    if let Some(topic) = args.topic {
        note = note.topic(topic);
    } else if args.reply_to.is_none() {
        note = note.topic(topic_of(&text));
    }

    let receipt = args.bus.open().await?.tell(note, args.reply_to).await?;
    output::data(&receipt.id.to_string())
}

/// The first words, without the marks that a header can't hold.
fn topic_of(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control() || matches!(c, ';' | '='));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).take(TOPIC_WORDS).collect();
    let topic = if words.is_empty() { "note".into() } else { words.join(" ") };
    topic[..topic.floor_char_boundary(MAX_TOPIC_BYTES)].trim_end().into()
}
