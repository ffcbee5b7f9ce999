//! `tersely vocab harvest`

use std::path::{Path, PathBuf};

use tersely::a2al::{Harvest, Harvester};

use crate::cli::failure::Result;
use crate::cli::find_files::MESSAGES;
use crate::cli::options::{TokenizerOption, VocabularyOption};
use crate::cli::output::{self, counted};
use crate::cli::read_message::traffic;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Notes, or folders of them. Reads stdin if this is `-` or missing
    files: Vec<PathBuf>,

    /// Write to this new file, whose name is the domain
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// The domain, which the file must be named after
    #[arg(long, value_name = "NAME", default_value = "harvested", conflicts_with = "output")]
    domain: String,

    /// How often a term must be used
    #[arg(long, value_name = "N", default_value_t = 5)]
    min_uses: usize,

    /// In how many threads
    #[arg(long, value_name = "N", default_value_t = 2)]
    min_threads: usize,

    #[command(flatten)]
    vocabulary: VocabularyOption,

    #[command(flatten)]
    tokenizer: TokenizerOption,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let harvester = Harvester::new(args.domain())
        .min_uses(args.min_uses)
        .min_threads(args.min_threads)
        .vocabulary(args.vocabulary.load()?)
        .tokenizer(args.tokenizer.load()?);
    let inputs = MESSAGES.read_readable(&args.files)?;

    let harvest = harvester.harvest(&traffic(&inputs));

    note_undefined(&harvest);
    let Some(yaml) = &harvest.yaml else {
        explain_nothing_found(args, inputs.len());
        return Ok(());
    };
    match &args.output {
        Some(path) => output::new_file(path, yaml),
        None => output::data(yaml),
    }
}

impl Args {
    fn domain(&self) -> String {
        match self.output.as_deref().and_then(Path::file_stem) {
            Some(stem) => stem.to_string_lossy().into(),
            None => self.domain.clone(),
        }
    }
}

fn note_undefined(harvest: &Harvest) {
    if harvest.undefined.is_empty() {
        return;
    }
    let terms: Vec<_> =
        harvest.undefined.iter().map(|(term, uses)| format!("{term} ({uses})")).collect();
    output::note(&format!("Used often and never defined, so left out: {}", terms.join(", ")));
}

fn explain_nothing_found(args: &Args, file_count: usize) {
    let files = counted(file_count, "file");
    let uses = counted(args.min_uses, "use");
    let threads = counted(args.min_threads, "thread");
    output::note(&format!(
        "Nothing to add: in {files}, no new term has a definition and {uses} in {threads}."
    ));
}
