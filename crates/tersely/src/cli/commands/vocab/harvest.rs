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
    /// Notes, or folders of them; stdin when it is `-` or absent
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
    let domain = args
        .output
        .as_deref()
        .and_then(Path::file_stem)
        .map_or(args.domain.clone(), |stem| stem.to_string_lossy().into());
    let harvester = Harvester::new(domain).min_uses(args.min_uses).min_threads(args.min_threads);
    let harvester = harvester.vocabulary(args.vocabulary.load()?).tokenizer(args.tokenizer.load()?);
    let inputs = MESSAGES.read_readable(&args.files)?;
    let Harvest { yaml, undefined, .. } = harvester.harvest(&traffic(&inputs));
    if !undefined.is_empty() {
        let counts: Vec<_> =
            undefined.iter().map(|(term, uses)| format!("{term} ({uses})")).collect();
        output::note(&format!("Used often and never defined, so left out: {}", counts.join(", ")));
    }
    match (yaml, &args.output) {
        (Some(yaml), Some(path)) => output::new_file(path, &yaml),
        (Some(yaml), None) => output::data(&yaml),
        (None, _) => {
            let (files, uses, threads) = (
                counted(inputs.len(), "file"),
                counted(args.min_uses, "use"),
                counted(args.min_threads, "thread"),
            );
            output::note(&format!(
                "Nothing to add: in {files}, no new term has a definition and {uses} in {threads}."
            ));
            Ok(())
        }
    }
}
