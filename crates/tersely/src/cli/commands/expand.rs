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
use crate::cli::read_message::{Parsed, ReadOptions, traffic};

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
    /// Messages, or folders of them. Reads stdin if this is `-` or missing
    files: Vec<PathBuf>,

    #[command(flatten)]
    options: ReadOptions,

    #[command(flatten)]
    extensions: ExtensionOption,

    #[command(flatten)]
    vocabulary: VocabularyOption,

    #[command(flatten)]
    thread: ThreadOption,

    /// Read one message per line, and write each result at once
    #[arg(long)]
    lines: bool,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let expander = Expander {
        options: &args.options,
        extensions: args.extensions.load()?,
        vocabulary: args.vocabulary.load()?,
    };
    if args.lines {
        return convert_lines(&args.files, |line| expander.expand_alone(line));
    }

    let files = MESSAGES.find(&args.files);
    let mut batch = Batch::new("message", files.len() > 1);
    let inputs = batch.read(files)?;
    let earlier = args.thread.load()?;

    let paragraphs = expander.expand_together(&inputs, &earlier, &mut batch)?;
    output::data(&paragraphs.join("\n\n"))?;
    batch.finish()
}

struct Expander<'a> {
    options: &'a ReadOptions,
    extensions: Extensions,
    vocabulary: Vocabulary,
}

impl Expander<'_> {
    fn expand_alone(&self, input: &Input) -> Result<String> {
        match self.options.read(input)? {
            Parsed::Command(message) => Ok(ail::expand(&message, &self.extensions)),
            Parsed::Note(note) => Ok(a2al::expand(&note, &self.vocabulary)),
        }
    }

    /// Expands each input. A note may use the terms that other inputs, or `earlier` notes, define in its thread.
    fn expand_together(
        &self,
        inputs: &[Input],
        earlier: &[Input],
        batch: &mut Batch,
    ) -> Result<Vec<String>> {
        // For each input that is a note: whether it could be read.
        let mut readings = Vec::new();
        let mut traffic = traffic(earlier);
        for input in inputs {
            if self.options.is_note(input) {
                readings.push(Some(input.apply(|text| traffic.add(input.name(), text))));
            } else {
                readings.push(None);
            }
        }

        let mut expansions = traffic.expand(&self.vocabulary).into_iter().skip(earlier.len());
        let mut paragraphs = Vec::new();
        for (input, reading) in inputs.iter().zip(readings) {
            let english = if let Some(reading) = reading {
                let notes =
                    expansions.next().expect("the traffic expands each text, also a faulty one");
                match reading {
                    Ok(()) => Ok(notes.join("\n\n")),
                    // Only a note that is read alone can be repaired.
                    Err(_) if self.options.lenient => self.expand_alone(input),
                    Err(failure) => Err(failure),
                }
            } else {
                self.expand_alone(input)
            };

            if let Some(english) = batch.keep_going(english)? {
                paragraphs.push(english);
            }
        }
        Ok(paragraphs)
    }
}
