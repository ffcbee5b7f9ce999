//! `tersely decode`

use std::path::PathBuf;

use tersely::a2al::Prose;
use tersely::ail::StreamDecoder;
use tersely::{Codebook, Message, a2al};

use crate::cli::batch::Batch;
use crate::cli::failure::{Failure, Result};
use crate::cli::find_files::MESSAGES;
use crate::cli::options::{CodebookOption, unpack_with};
use crate::cli::output;
use crate::cli::read_input::Input;
use crate::cli::read_lines::convert_lines;
use crate::cli::read_message::{Parsed, ReadOptions};
use crate::cli::stream_frames::{DecodedFrame, read_frames};

/// Turn a message into its JSON form
///
/// It detects whether a message is AIL or A2AL. For a folder or several files, it writes one line of
/// {"file":…,"message":…} for each message, and continues after a bad one.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  echo 'A->B:DO:task:build|mode:prod' | tersely decode
  tersely decode inbox/ | jq -r .message.header.topic
  tersely decode --lenient reply.txt
  tail -f traffic.ail | tersely decode --lines")]
pub(crate) struct Args {
    /// Messages, or folders of .txt, .md, .a2al and .ail files. Reads stdin if this is `-` or missing
    files: Vec<PathBuf>,

    #[command(flatten)]
    options: ReadOptions,

    /// Read one message per line, and write each result at once
    #[arg(long)]
    lines: bool,

    /// Start a new note at each header, for a file that holds several notes
    #[arg(long, conflicts_with = "lines")]
    split: bool,

    /// Read the frames of `encode --stream`, and write each message as it arrives
    #[arg(long, conflicts_with_all = ["lines", "split", "lenient", "codebook"])]
    stream: bool,

    #[command(flatten)]
    codebook: CodebookOption,
}

pub(crate) fn run(args: Args) -> Result<()> {
    if args.stream {
        return decode_stream(&args.files);
    }

    let decoder = Decoder { args: &args, codebook: args.codebook.load()? };
    if args.lines {
        convert_lines(&args.files, |line| decoder.to_json(line, None))
    } else {
        decode_files(&args, &decoder)
    }
}

fn decode_stream(files: &[PathBuf]) -> Result<()> {
    if files.len() > 1 {
        return Err(Failure::usage("--stream reads one file"));
    }

    let mut decoder = StreamDecoder::new();
    read_frames(files.first().map(PathBuf::as_path), |text| {
        let (_, frame) = decoder.decode(text)?;
        Ok(DecodedFrame { json: frame.json, gap: frame.gap })
    })
}

fn decode_files(args: &Args, decoder: &Decoder) -> Result<()> {
    let is_many_files = args.files.len() > 1 || args.files.iter().any(|path| path.is_dir());
    let mut batch = Batch::new("message", is_many_files || args.split);

    for file in MESSAGES.find(&args.files) {
        let Some(input) = batch.keep_going(file.read())? else { continue };

        for (message, prose) in decoder.split(input) {
            let Some(mut json) = batch.keep_going(decoder.to_json(&message, prose))? else {
                continue;
            };
            if is_many_files {
                let name = output::to_json(&message.name())?;
                json = format!(r#"{{"file":{name},"message":{json}}}"#);
            }

            let is_stdout_open = output::streamed(&json)?;
            if !is_stdout_open {
                return Ok(());
            }
        }
    }
    batch.finish()
}

struct Decoder<'a> {
    args: &'a Args,
    codebook: Option<Codebook>,
}

impl Decoder<'_> {
    /// With `--split`, each note of a file and the prose around it. Otherwise the whole file.
    fn split(&self, file: Input) -> Vec<(Input, Option<Prose>)> {
        if !self.args.split || !self.args.options.is_note(&file) {
            return vec![(file, None)];
        }

        let notes = file.parts(&a2al::split(&file.text));
        if notes.is_empty() {
            // Decoding the whole file will say what it lacks.
            return vec![(file, None)];
        }

        let mut prose = a2al::prose(&file.text).into_iter();
        notes.into_iter().map(|note| (note, prose.next())).collect()
    }

    /// `prose` is what stood around a note that was split from its file.
    fn to_json(&self, input: &Input, prose: Option<Prose>) -> Result<String> {
        if input.text.trim_start().starts_with('@') {
            return self.unpack(input);
        }

        let mut note = match self.args.options.read(input) {
            Ok(Parsed::Command(message)) => return Ok(message.to_json()),
            Ok(Parsed::Note(note)) => note,
            Err(failure) if self.needs_split(input) => {
                return Err(failure.with_hint("read each note with --split"));
            }
            Err(failure) => return Err(failure),
        };

        if self.needs_split(input) {
            output::note(&format!(
                "{}: the body has a header in it; --split reads that as another note",
                input.name()
            ));
        }
        if let Some(prose) = prose {
            note = note.with_prose(prose);
        }
        Ok(note.to_json())
    }

    fn needs_split(&self, input: &Input) -> bool {
        !self.args.split && self.args.options.is_note(input) && a2al::split(&input.text).len() > 1
    }

    /// Reads a JSON form that was packed with a codebook.
    fn unpack(&self, input: &Input) -> Result<String> {
        if tersely::begins_frame(input.text.trim_start()) {
            return Err(input
                .refuse("this is a stream of frames")
                .with_hint("read it with --stream"));
        }

        let json = input.apply(|text| unpack_with(self.codebook.as_ref(), text))?;
        // The problem's place is in the unpacked JSON, so it can't be shown in the input.
        let message =
            Message::from_json(&json).map_err(|problem| input.refuse(problem.message()))?;
        Ok(message.to_json())
    }
}
