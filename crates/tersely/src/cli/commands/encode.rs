//! `tersely encode`

use std::path::PathBuf;

use tersely::Message;
use tersely::a2al::{Defaults, Note};
use tersely::ail::Encoder;

use crate::failure::Result;
use crate::input::Input;
use crate::lines::convert_lines;
use crate::options::{Dialect, TokenizerOption};
use crate::output;
use crate::reading::{Read, ReadOptions};

/// Write a message in a dialect, from its JSON form or from the other dialect
///
/// Nothing is lost either way. In AIL a note is the command NOTE. In A2AL any other command is
/// the body of a note, whose header takes what the command lacks from the flags.
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  echo '{"command":"DO","payload":{"task":"build"}}' | tersely encode --dialect ail
  tersely encode --dialect ail note.txt
  echo 'A->B:DO:task:build' | tersely encode --dialect a2al --date 2026-05-13 --topic build
  tersely encode --dialect ail --pack rows.json
  tersely encode --dialect ail --ascii --lines messages.jsonl"#)]
pub(crate) struct Args {
    /// A JSON form, AIL or A2AL; stdin when it is `-` or absent
    file: Option<PathBuf>,

    /// The dialect to write [default: a2al for the JSON form of a note, else ail]
    #[arg(long, value_enum)]
    dialect: Option<Dialect>,

    /// Read a message a line, and write each as it arrives
    #[arg(long)]
    lines: bool,

    #[command(flatten)]
    tokenizer: TokenizerOption,

    /// Write -> for →
    #[arg(long, help_heading = "AIL")]
    ascii: bool,

    /// Send the payload as a packed body where that takes fewer tokens
    #[arg(long, conflicts_with = "lines", help_heading = "AIL")]
    pack: bool,

    #[command(flatten)]
    header: HeaderOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "A2AL, where the message lacks them")]
struct HeaderOptions {
    /// The sender, or its role
    #[arg(long, value_name = "NAME(ROLE)")]
    from: Option<String>,

    /// The receivers, comma-separated, or their roles
    #[arg(long, value_name = "NAME(ROLE)")]
    to: Option<String>,

    /// The date, like 2026-05-13 or 2026-05-13T15:30Z
    #[arg(long)]
    date: Option<String>,

    /// A short label
    #[arg(long)]
    topic: Option<String>,
}

impl HeaderOptions {
    fn defaults(&self) -> Defaults {
        let defaults = self.from.iter().fold(Defaults::new(), Defaults::from);
        let defaults = self.to.iter().fold(defaults, Defaults::to);
        let defaults = self.date.iter().fold(defaults, Defaults::date);
        self.topic.iter().fold(defaults, Defaults::topic)
    }
}

pub(crate) fn run(args: Args) -> Result<()> {
    let (encoder, tokenizer) = (Encoder::new().ascii(args.ascii), args.tokenizer.load()?);
    let encoder = if args.pack { encoder.pack(tokenizer) } else { encoder };
    let defaults = args.header.defaults();
    let encode = |input: &Input| {
        let read = read(input)?;
        let own = if input.is_json() && matches!(read, Read::Note(_)) {
            Dialect::A2al
        } else {
            Dialect::Ail
        };
        match (args.dialect.unwrap_or(own), read) {
            (Dialect::A2al, Read::Note(note)) => Ok(as_a2al(&note)),
            (Dialect::A2al, Read::Command(message)) => {
                as_note(input, &message, &defaults).map(|note| as_a2al(&note))
            }
            (Dialect::Ail, Read::Note(note)) => as_ail(input, &note.into(), &encoder),
            (Dialect::Ail, Read::Command(message)) => as_ail(input, &message, &encoder),
        }
    };
    if args.lines {
        convert_lines(args.file.as_slice(), encode)
    } else {
        output::data(&encode(&Input::read(args.file.as_deref())?)?)
    }
}

fn read(input: &Input) -> Result<Read> {
    if !input.is_json() {
        return ReadOptions::default().read(input);
    }
    // A message's reader takes a note's form too, so it names the fault in either.
    let note =
        input.text.contains("\"header\"").then(|| Note::from_json(&input.text).ok()).flatten();
    note.map_or_else(
        || input.apply(Message::from_json).map(Read::Command),
        |note| Ok(Read::Note(note)),
    )
}

fn as_note(input: &Input, message: &Message, defaults: &Defaults) -> Result<Note> {
    Note::from_message(message, defaults).map_err(|problem| match problem.code() {
        "missing-field" => input
            .blame(&problem)
            .with_hint("give each with its flag: --from, --to, --date or --topic"),
        _ => input.blame(&problem),
    })
}

/// Without the final line break, which the output adds.
fn as_a2al(note: &Note) -> String {
    let text = note.to_string();
    text.strip_suffix('\n').unwrap_or(&text).into()
}

fn as_ail(input: &Input, message: &Message, encoder: &Encoder) -> Result<String> {
    if input.is_line() && message.body().is_some() {
        return Err(input
            .refuse("a message with a body takes several lines")
            .with_hint("encode it without --lines"));
    }
    Ok(encoder.encode(message))
}
