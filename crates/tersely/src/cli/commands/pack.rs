//! `tersely pack`

use std::path::{Path, PathBuf};

use tersely::{Packer, StreamEncoder};
use tersely_rewrite::Language;
use tracing::debug;

use crate::cli::failure::{Failure, Result};
use crate::cli::options::{CodebookOption, PackOptions};
use crate::cli::output;
use crate::cli::pack_stats::{PackStats, StatsOptions};
use crate::cli::read_input::Input;
use crate::cli::stream_frames::{StreamOptions, write_frames};

/// Pack JSON, YAML, CSV, a Python literal or any tool's output into fewer tokens
///
/// The result is unpacked and compared before it is written. Where packing saves nothing, JSON is
/// only minified, and other text stays as it is.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely pack --stats issues.json
  tersely pack --level plain --tokenizer llama3 events.jsonl
  tersely pack orders.csv
  kubectl get pods | tersely pack --from text
  kubectl get pods -o json | tersely pack --legend
  tail -f prices.jsonl | tersely pack --stream
  tersely pack --codebook orders.book message.json")]
pub(crate) struct Args {
    /// The input. Reads stdin if this is `-` or missing
    file: Option<PathBuf>,

    /// The input's format [default: csv or yaml if the file's extension says so, or else json]
    #[arg(long, value_enum, value_name = "FORMAT")]
    from: Option<Format>,

    #[command(flatten)]
    options: PackOptions,

    #[command(flatten)]
    codebook: CodebookOption,

    #[command(flatten)]
    stream: StreamOptions,

    #[command(flatten)]
    stats: StatsOptions,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    /// JSON or JSON Lines
    Json,
    /// YAML, with any number of documents
    Yaml,
    /// CSV or TSV with a header
    Csv,
    /// One Python literal, which is parsed and never evaluated
    Python,
    /// One tool result: logs, tables, search hits, or data within text
    Text,
}

impl Format {
    fn from_extension(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "csv" | "tsv" => Some(Self::Csv),
            "yaml" | "yml" => Some(Self::Yaml),
            _ => None,
        }
    }

    fn language(self) -> Option<Language> {
        match self {
            Self::Json => None,
            Self::Yaml => Some(Language::Yaml),
            Self::Csv => Some(Language::Csv),
            Self::Python => Some(Language::Python),
            Self::Text => Some(Language::Text),
        }
    }
}

pub(crate) fn run(args: Args) -> Result<()> {
    let by_extension = args.file.as_deref().and_then(Format::from_extension);
    let format = args.from.or(by_extension).unwrap_or(Format::Json);
    debug!(?format, "chose the input's format");

    match format.language() {
        Some(language) => pack_document(&args, language),
        None => pack_json(&args),
    }
}

/// Packs anything but JSON.
fn pack_document(args: &Args, language: Language) -> Result<()> {
    if args.stream.stream || args.codebook.load()?.is_some() {
        return Err(Failure::usage("--stream and --codebook take only JSON")
            .with_hint("leave them out, or give JSON"));
    }

    let tokenizer = args.options.tokenizer.load()?;
    let rewriter = args.options.rewriter(tokenizer.clone());
    let input = Input::read(args.file.as_deref())?;
    let document = input.apply(|text| rewriter.pack_document(text, language))?;

    // A text keeps its own last line break, or its lack of one.
    output::exactly(&document.text)?;
    if let Some(why) = document.why_text {
        output::note(&format!("{} is kept as text: {why}", input.name()));
    }

    let mut stats = args.stats.begin(&args.options, tokenizer);
    stats.add_input(&input)?;
    stats.add_packed(&document.text)?;
    stats.report()
}

fn pack_json(args: &Args) -> Result<()> {
    let tokenizer = args.options.tokenizer.load()?;
    let mut packer = args.options.packer(tokenizer.clone());
    if let Some(codebook) = args.codebook.load()? {
        packer = packer.codebook(codebook);
    }

    let mut stats = args.stats.begin(&args.options, tokenizer);
    if args.stream.stream {
        pack_stream(args, packer, &mut stats)?;
    } else {
        pack_whole(args, &packer, &mut stats)?;
    }
    stats.report()
}

fn pack_whole(args: &Args, packer: &Packer, stats: &mut PackStats) -> Result<()> {
    let input = Input::read(args.file.as_deref())?;
    let packed = input.apply(|json| packer.pack(json))?;

    stats.add_input(&input)?;
    stats.add_packed(&packed)?;
    output::data(&packed)
}

fn pack_stream(args: &Args, packer: Packer, stats: &mut PackStats) -> Result<()> {
    let mut encoder = StreamEncoder::new(packer).full_every(args.stream.full_every);
    write_frames(args.file.as_slice(), |line, wants_full| {
        if wants_full {
            encoder.request_full();
        }
        let frame = line.apply(|json| encoder.encode(json))?;

        stats.add_input(line)?;
        stats.add_packed(&frame)?;
        Ok(frame)
    })
}
