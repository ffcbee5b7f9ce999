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
use crate::cli::read_message::{Read, ReadOptions};
use crate::cli::stream_frames::read_frames;

/// Turn a message into its JSON form
///
/// AIL and A2AL are told apart by themselves. Of a folder or several files, each message is a line
/// of {"file":…,"message":…}, and a bad one doesn't stop the rest.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  echo 'A->B:DO:task:build|mode:prod' | tersely decode
  tersely decode inbox/ | jq -r .message.header.topic
  tersely decode --lenient reply.txt
  tail -f traffic.ail | tersely decode --lines")]
pub(crate) struct Args {
    /// Messages, or folders of .txt, .md, .a2al and .ail files; stdin when it is `-` or absent
    files: Vec<PathBuf>,

    #[command(flatten)]
    options: ReadOptions,

    /// Read a message a line, and write each as it arrives
    #[arg(long)]
    lines: bool,

    /// Begin a new note at each header, where a file holds several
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
        return stream(&args.files);
    }
    let codebook = args.codebook.load()?;
    let json = |input: &Input, prose: Option<Prose>| {
        if input.text.trim_start().starts_with('@') {
            unpacked(input, codebook.as_ref())
        } else {
            json(&args, input, prose)
        }
    };
    if args.lines {
        return convert_lines(&args.files, |line| json(line, None));
    }
    let is_many = args.files.len() > 1 || args.files.iter().any(|path| path.is_dir());
    let mut batch = Batch::new("message", is_many || args.split);
    for file in MESSAGES.find(&args.files) {
        let Some(input) = batch.passed(file.read())? else { continue };
        let notes = if args.split && args.options.is_note(&input) {
            a2al::split(&input.text)
        } else {
            Vec::new()
        };
        let parts = input.parts(&notes);
        let mut prose =
            if parts.is_empty() { Vec::new() } else { a2al::prose(&input.text) }.into_iter();
        for part in if parts.is_empty() { std::slice::from_ref(&input) } else { &parts } {
            let Some(mut json) = batch.passed(json(part, prose.next()))? else { continue };
            if is_many {
                json =
                    format!(r#"{{"file":{},"message":{json}}}"#, output::to_json(&input.name())?);
            }
            if !output::streamed(&json)? {
                return Ok(());
            }
        }
    }
    batch.finish()
}

fn stream(files: &[PathBuf]) -> Result<()> {
    if files.len() > 1 {
        return Err(Failure::usage("--stream reads one file"));
    }
    let mut decoder = StreamDecoder::new();
    read_frames(files.first().map(PathBuf::as_path), |frame| {
        decoder.decode(frame).map(|(_, frame)| (frame.json, frame.gap))
    })
}

/// A JSON form that was packed with a codebook.
fn unpacked(input: &Input, codebook: Option<&Codebook>) -> Result<String> {
    if tersely::begins_frame(input.text.trim_start()) {
        return Err(input.refuse("this is a stream of frames").with_hint("read it with --stream"));
    }
    let json = input.apply(|text| unpack_with(codebook, text))?;
    Message::from_json(&json)
        .map(|message| message.to_json())
        .map_err(|problem| input.refuse(problem.message()))
}

/// `prose` is what stood around a note that was split from its file.
fn json(args: &Args, input: &Input, prose: Option<Prose>) -> Result<String> {
    let holds_several =
        || !args.split && args.options.is_note(input) && a2al::split(&input.text).len() > 1;
    let hint = |failure: Failure| {
        if holds_several() { failure.with_hint("read each note with --split") } else { failure }
    };
    match args.options.read(input).map_err(hint)? {
        Read::Command(message) => Ok(message.to_json()),
        Read::Note(note) => {
            if holds_several() {
                output::note(&format!(
                    "{}: the body has a header in it; --split reads that as another note",
                    input.name()
                ));
            }
            Ok(match prose {
                Some(prose) => note.with_prose(prose).to_json(),
                None => note.to_json(),
            })
        }
    }
}
