//! `tersely encode`

use std::path::PathBuf;

use tersely::a2al::{Defaults, Note};
use tersely::ail::{Encoder, StreamEncoder};
use tersely::{Message, Packer, Tokenizer};

use crate::cli::failure::{Failure, Result};
use crate::cli::options::{CodebookOption, Dialect, TokenizerOption};
use crate::cli::output;
use crate::cli::read_input::Input;
use crate::cli::read_lines::convert_lines;
use crate::cli::read_message::{Read, ReadOptions};
use crate::cli::stream_frames::{StreamOptions, write_frames};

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
  tersely encode --dialect ail --ascii --lines messages.jsonl
  tail -f state.ail | tersely encode --stream"#)]
#[command(group = clap::ArgGroup::new("sharing").args(["stream", "codebook"]))]
pub(crate) struct Args {
    /// A JSON form, AIL or A2AL; stdin when it is `-` or absent
    file: Option<PathBuf>,

    /// The dialect to write [default: a2al for the JSON form of a note, else ail]
    #[arg(long, value_enum)]
    dialect: Option<Dialect>,

    /// Read a message a line, and write each as it arrives
    #[arg(long, conflicts_with = "stream")]
    lines: bool,

    #[command(flatten)]
    stream: StreamOptions,

    #[command(flatten)]
    codebook: CodebookOption,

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
    let encoder = if args.pack { encoder.pack(tokenizer.clone()) } else { encoder };
    let codebook = args.codebook.load()?;
    if args.dialect == Some(Dialect::A2al) && (args.stream.stream || codebook.is_some()) {
        return Err(Failure::usage("--stream and --codebook write AIL")
            .with_hint("leave out --dialect a2al; a note travels as the command NOTE"));
    }
    if args.stream.stream {
        return stream(&args, encoder);
    }
    let (defaults, has_codebook) = (args.header.defaults(), codebook.is_some());
    let writer = AilWriter {
        encoder,
        packer: codebook
            .map(|codebook| Packer::new().tokenizer(tokenizer.clone()).codebook(codebook)),
        tokenizer,
    };
    let encode = |input: &Input| {
        let read = read_whole(input)?;
        let own = if input.is_json() && !has_codebook && matches!(read, Read::Note(_)) {
            Dialect::A2al
        } else {
            Dialect::Ail
        };
        match (args.dialect.unwrap_or(own), read) {
            (Dialect::A2al, Read::Note(note)) => Ok(as_a2al(&note)),
            (Dialect::A2al, Read::Command(message)) => {
                as_note(input, &message, &defaults).map(|note| as_a2al(&note))
            }
            (Dialect::Ail, Read::Note(note)) => writer.write(input, &as_message(input, note)),
            (Dialect::Ail, Read::Command(message)) => writer.write(input, &message),
        }
    };
    if args.lines {
        convert_lines(args.file.as_slice(), encode)
    } else {
        output::data(&encode(&Input::read(args.file.as_deref())?)?)
    }
}

fn stream(args: &Args, whole: Encoder) -> Result<()> {
    let mut encoder = StreamEncoder::new(whole).full_every(args.stream.full_every);
    write_frames(args.file.as_slice(), |line, wants_full| {
        wants_full.then(|| encoder.request_full());
        let message = match read_whole(line)? {
            Read::Command(message) => message,
            Read::Note(note) => as_message(line, note),
        };
        line.apply(|_| encoder.encode(&message))
    })
}

/// What is written is the note alone, so the prose around it moves into its body.
fn read_whole(input: &Input) -> Result<Read> {
    Ok(match read(input)? {
        Read::Note(note) if !note.prose().is_empty() => {
            output::note(&format!(
                "{}: the prose around the note is now in its body",
                input.name()
            ));
            Read::Note(note.with_prose_in_body())
        }
        read => read,
    })
}

fn read(input: &Input) -> Result<Read> {
    if !input.is_json() {
        return ReadOptions::PLAIN.read(input);
    }
    // A message's reader takes a note's form too, so it names the fault in either.
    let note =
        input.text.contains("\"header\"").then(|| Note::from_json(&input.text).ok()).flatten();
    note.map_or_else(
        || input.apply(Message::from_json).map(Read::Command),
        |note| Ok(Read::Note(note)),
    )
}

fn as_message(input: &Input, note: Note) -> Message {
    let header = note.to_string().lines().next().map(String::from).unwrap_or_default();
    let message = Message::from(note);
    if message.get("topic").and(message.get("date")).is_none() {
        output::note(&format!(
            "{}: this is the command that the note carried, without its header {header:?}",
            input.name()
        ));
    }
    message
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

struct AilWriter {
    encoder: Encoder,
    /// With a codebook, for a JSON form that then takes fewer tokens than AIL.
    packer: Option<Packer>,
    tokenizer: Tokenizer,
}

impl AilWriter {
    fn write(&self, input: &Input, message: &Message) -> Result<String> {
        let fits = |text: &String| !input.is_line() || !text.contains('\n');
        let packed = self
            .packer
            .as_ref()
            .map(|packer| input.apply(|_| packer.pack(&message.to_json())))
            .transpose()?;
        let forms = [self.encoder.encode(message)]
            .into_iter()
            .chain(packed.filter(|text| text.starts_with('@')))
            .filter(fits);
        let cheapest = forms.reduce(|ail, packed| {
            if self.tokenizer.count(&packed).ok() < self.tokenizer.count(&ail).ok() {
                packed
            } else {
                ail
            }
        });
        cheapest.ok_or_else(|| {
            input
                .refuse("a message with a body takes several lines")
                .with_hint("encode it without --lines")
        })
    }
}
