//! `tersely pack`

use std::path::PathBuf;

use tersely::{Packer, StreamEncoder};

use crate::cli::failure::Result;
use crate::cli::frames::{StreamOptions, write_frames};
use crate::cli::input::Input;
use crate::cli::options::{CodebookOption, PackOptions};
use crate::cli::output;
use crate::cli::stats::StatsOptions;

/// Pack JSON or JSON Lines into fewer tokens
///
/// The result is unpacked and compared before it is written. Where packing saves nothing, it is
/// minified JSON, which is valid packed text too.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely pack --stats issues.json
  tersely pack --level plain --tokenizer llama3 events.jsonl
  kubectl get pods -o json | tersely pack --legend
  tail -f prices.jsonl | tersely pack --stream
  tersely pack --codebook orders.book message.json")]
pub(crate) struct Args {
    /// JSON or JSON Lines; stdin when it is `-` or absent
    file: Option<PathBuf>,

    #[command(flatten)]
    options: PackOptions,

    #[command(flatten)]
    codebook: CodebookOption,

    #[command(flatten)]
    stream: StreamOptions,

    #[command(flatten)]
    stats: StatsOptions,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let (packer, tokenizer) = args.options.load()?;
    let packer = args.codebook.load()?.into_iter().fold(packer, Packer::codebook);
    let mut stats = args.stats.begin(&args.options, tokenizer);
    let mut counted = |input: &Input, packed: String| {
        stats.add_input(input).and_then(|()| stats.add_packed(&packed)).map(|()| packed)
    };
    if args.stream.stream {
        let mut encoder = StreamEncoder::new(packer).full_every(args.stream.full_every);
        write_frames(args.file.as_slice(), |line, wants_full| {
            wants_full.then(|| encoder.request_full());
            counted(line, line.apply(|json| encoder.encode(json))?)
        })?;
    } else {
        let input = Input::read(args.file.as_deref())?;
        output::data(&counted(&input, input.apply(|json| packer.pack(json))?)?)?;
    }
    stats.report()
}
