//! `tersely expand`

use std::path::PathBuf;

use tersely::a2al::{self, Vocabulary};
use tersely::ail::{self, Extensions};

use crate::cli::batch::Batch;
use crate::cli::failure::Result;
use crate::cli::find_files::MESSAGES;
use crate::cli::options::{ExtensionOption, ThreadOption, VocabularyOption};
use crate::cli::output;
use crate::cli::read_input::Input;
use crate::cli::read_lines::convert_lines;
use crate::cli::read_message::{Read, ReadOptions, traffic};

/// Render messages as plain English
///
/// A note's terms are written out from the vocabulary and from the definitions of its thread.
/// Ids, paths, code and Markdown bodies stay as they are.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  echo 'B->A:ERR:code:503|retry:T|delay:2s' | tersely expand
  tersely expand inbox/reply.txt --thread-files inbox/
  tersely expand --ext game.ail --lines traffic.ail")]
pub(crate) struct Args {
    /// Messages, or folders of them; stdin when it is `-` or absent
    files: Vec<PathBuf>,

    #[command(flatten)]
    options: ReadOptions,

    #[command(flatten)]
    extensions: ExtensionOption,

    #[command(flatten)]
    vocabulary: VocabularyOption,

    #[command(flatten)]
    thread: ThreadOption,

    /// Read a message a line, and write each as it arrives
    #[arg(long)]
    lines: bool,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let (extensions, vocabulary) = (args.extensions.load()?, args.vocabulary.load()?);
    let alone = |input: &Input| expand_alone(&args, input, &extensions, &vocabulary);
    if args.lines {
        return convert_lines(&args.files, alone);
    }
    let files = MESSAGES.find(&args.files);
    let mut batch = Batch::new("message", files.len() > 1);
    let inputs = batch.read(files)?;
    let earlier = args.thread.load()?;
    let mut traffic = traffic(&earlier);
    let added: Vec<_> = inputs
        .iter()
        .map(|input| {
            args.options.is_note(input).then(|| input.apply(|text| traffic.add(input.name(), text)))
        })
        .collect();
    let mut notes = traffic.expand(&vocabulary).into_iter().skip(earlier.len());
    let mut paragraphs = Vec::new();
    for (input, added) in inputs.iter().zip(added) {
        let english = match added.map(|added| (added, notes.next().unwrap_or_default())) {
            Some((Ok(()), notes)) => Ok(notes.join("\n\n")),
            Some((Err(failure), _)) if !args.options.lenient => Err(failure),
            _ => alone(input),
        };
        paragraphs.extend(batch.passed(english)?);
    }
    output::data(&paragraphs.join("\n\n")).and_then(|()| batch.finish())
}

fn expand_alone(
    args: &Args,
    input: &Input,
    extensions: &Extensions,
    vocabulary: &Vocabulary,
) -> Result<String> {
    Ok(match args.options.read(input)? {
        Read::Command(message) => ail::expand(&message, extensions),
        Read::Note(note) => a2al::expand(&note, vocabulary),
    })
}
