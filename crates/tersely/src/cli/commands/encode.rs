//! `tersely encode`

use std::path::PathBuf;

use tersely::a2al::{Defaults, Note};
use tersely::ail::{Encoder, StreamEncoder};
use tersely::{Codebook, Message, Packer, Tokenizer};

use crate::cli::failure::{Failure, Result};
use crate::cli::options::{CodebookOption, Dialect, TokenizerOption};
use crate::cli::output;
use crate::cli::read_input::Input;
use crate::cli::read_lines::convert_lines;
use crate::cli::read_message::{Parsed, ReadOptions};
use crate::cli::stream_frames::{StreamOptions, write_frames};

/// Write a message in a dialect, from its JSON form or from the other dialect
///
/// Nothing is lost either way. In AIL a note is the command NOTE. In A2AL, any other command becomes the body of a
/// note. The flags supply the header fields that the command lacks.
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
    /// A JSON form, AIL or A2AL. Reads stdin if this is `-` or missing
    file: Option<PathBuf>,

    /// The dialect to write [default: a2al for the JSON form of a note, else ail]
    #[arg(long, value_enum)]
    dialect: Option<Dialect>,

    /// Read one message per line, and write each result at once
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
        let mut defaults = Defaults::new();
        if let Some(from) = &self.from {
            defaults = defaults.from(from);
        }
        if let Some(to) = &self.to {
            defaults = defaults.to(to);
        }
        if let Some(date) = &self.date {
            defaults = defaults.date(date);
        }
        if let Some(topic) = &self.topic {
            defaults = defaults.topic(topic);
        }
        defaults
    }
}

pub(crate) fn run(args: Args) -> Result<()> {
    let tokenizer = args.tokenizer.load()?;
    let codebook = args.codebook.load()?;
    if args.dialect == Some(Dialect::A2al) && (args.stream.stream || codebook.is_some()) {
        return Err(Failure::usage("--stream and --codebook write AIL")
            .with_hint("leave out --dialect a2al; a note travels as the command NOTE"));
    }

    let writer = Writer::new(&args, tokenizer, codebook);
    if args.stream.stream {
        encode_stream(&args, writer.encoder)
    } else if args.lines {
        convert_lines(args.file.as_slice(), |line| writer.write(line))
    } else {
        let input = Input::read(args.file.as_deref())?;
        output::data(&writer.write(&input)?)
    }
}

fn encode_stream(args: &Args, encoder: Encoder) -> Result<()> {
    let mut stream = StreamEncoder::new(encoder).full_every(args.stream.full_every);
    write_frames(args.file.as_slice(), |line, wants_full| {
        if wants_full {
            stream.request_full();
        }
        let message = to_command(line, read(line)?);
        stream.encode(&message).map_err(|error| line.blame(&error))
    })
}

fn read(input: &Input) -> Result<Parsed> {
    let parsed =
        if input.is_json() { read_json_form(input)? } else { ReadOptions::PLAIN.read(input)? };

    match parsed {
        // Only the note is written, so the prose around it would be lost.
        Parsed::Note(note) if !note.prose().is_empty() => {
            output::note(&format!(
                "{}: the prose around the note is now in its body",
                input.name()
            ));
            Ok(Parsed::Note(note.with_prose_in_body()))
        }
        parsed => Ok(parsed),
    }
}

fn read_json_form(input: &Input) -> Result<Parsed> {
    if input.text.contains("\"header\"")
        && let Ok(note) = Note::from_json(&input.text)
    {
        return Ok(Parsed::Note(note));
    }

    // `Message::from_json` takes a note's form too, so it names the fault in either.
    input.apply(Message::from_json).map(Parsed::Command)
}

fn to_command(input: &Input, parsed: Parsed) -> Message {
    let note = match parsed {
        Parsed::Command(message) => return message,
        Parsed::Note(note) => note,
    };

    let text = note.to_string();
    let message = Message::from(note);

    // A note whose body is a command becomes that command, and loses its header.
    if message.get("topic").is_none() || message.get("date").is_none() {
        let header = text.lines().next().unwrap_or(&text);
        output::note(&format!(
            "{}: this is the command that the note carried, without its header {header:?}",
            input.name()
        ));
    }
    message
}

/// Writes one message in the dialect that the flags ask for.
struct Writer {
    dialect: Option<Dialect>,
    defaults: Defaults,
    encoder: Encoder,
    /// Set by `--codebook`, with which the packed JSON form may take fewer tokens than AIL.
    codebook_packer: Option<Packer>,
    tokenizer: Tokenizer,
}

impl Writer {
    fn new(args: &Args, tokenizer: Tokenizer, codebook: Option<Codebook>) -> Self {
        let mut encoder = Encoder::new().ascii(args.ascii);
        if args.pack {
            encoder = encoder.pack(tokenizer.clone());
        }
        let codebook_packer =
            codebook.map(|codebook| Packer::new().tokenizer(tokenizer.clone()).codebook(codebook));

        let defaults = args.header.defaults();
        Self { dialect: args.dialect, defaults, encoder, codebook_packer, tokenizer }
    }

    fn write(&self, input: &Input) -> Result<String> {
        let parsed = read(input)?;
        match self.dialect_for(input, &parsed) {
            Dialect::Ail => self.write_ail(input, &to_command(input, parsed)),
            Dialect::A2al => self.write_a2al(input, parsed),
        }
    }

    fn dialect_for(&self, input: &Input, parsed: &Parsed) -> Dialect {
        if let Some(dialect) = self.dialect {
            return dialect;
        }
        let is_json_of_note = input.is_json() && matches!(parsed, Parsed::Note(_));
        if is_json_of_note && self.codebook_packer.is_none() { Dialect::A2al } else { Dialect::Ail }
    }

    fn write_a2al(&self, input: &Input, parsed: Parsed) -> Result<String> {
        let note = match parsed {
            Parsed::Note(note) => note,
            Parsed::Command(message) => self.to_note(input, &message)?,
        };

        // The output adds the last line break.
        let text = note.to_string();
        Ok(text.strip_suffix('\n').unwrap_or(&text).into())
    }

    fn to_note(&self, input: &Input, message: &Message) -> Result<Note> {
        match Note::from_message(message, &self.defaults) {
            Ok(note) => Ok(note),
            Err(problem) if problem.code() == "missing-field" => Err(input
                .blame(&problem)
                .with_hint("give each with its flag: --from, --to, --date or --topic")),
            Err(problem) => Err(input.blame(&problem)),
        }
    }

    /// AIL or, where that is cheaper, the JSON form packed with the codebook.
    fn write_ail(&self, input: &Input, message: &Message) -> Result<String> {
        let ail = self.encoder.encode(message);

        if let Some(packed) = self.pack_with_codebook(input, message)?
            && fits(input, &packed)
            && (!fits(input, &ail) || self.is_cheaper(input, &packed, &ail)?)
        {
            return Ok(packed);
        }

        if !fits(input, &ail) {
            return Err(input
                .refuse("a message with a body takes several lines")
                .with_hint("encode it without --lines"));
        }
        Ok(ail)
    }

    fn pack_with_codebook(&self, input: &Input, message: &Message) -> Result<Option<String>> {
        let Some(packer) = &self.codebook_packer else { return Ok(None) };
        let packed = packer.pack(&message.to_json()).map_err(|error| input.blame(&error))?;

        // `decode` knows a packed message by the `@` that names its book.
        Ok(if packed.starts_with('@') { Some(packed) } else { None })
    }

    fn is_cheaper(&self, input: &Input, packed: &str, ail: &str) -> Result<bool> {
        Ok(input.count_tokens(&self.tokenizer, packed)?
            < input.count_tokens(&self.tokenizer, ail)?)
    }
}

/// With `--lines`, each line of input must give one line of output.
fn fits(input: &Input, encoded: &str) -> bool {
    !input.is_line() || !encoded.contains('\n')
}
