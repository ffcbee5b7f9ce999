//! `tersely context`

use std::path::{Component, Path, PathBuf};

use tersely::{Context, ErrorKind};

use crate::cli::failure::{Failure, Result};
use crate::cli::find_files::{ANY, Found};
use crate::cli::options::PackOptions;
use crate::cli::output;
use crate::cli::pack_stats::StatsOptions;
use crate::cli::read_input::Input;

/// Build one block of context from data and text files
///
/// JSON, JSON Lines, YAML and CSV are packed with definitions shared across the files, and a long
/// passage that recurs is stated once. Other text stays as it is. Adding a file at the end leaves
/// the earlier bytes as they were, so prompt caches hold. `tersely unpack --out-dir` gives the files back.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely context profile.json orders.csv notes.md
  tersely context --stats --legend retrieved/")]
pub(crate) struct Args {
    /// Files, or folders of them, in the order that they will stand in
    #[arg(required = true)]
    files: Vec<PathBuf>,

    #[command(flatten)]
    options: PackOptions,

    /// Keep a data file that can't be read as text, and leave out a file that isn't text
    #[arg(long)]
    lenient: bool,

    #[command(flatten)]
    stats: StatsOptions,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let (packer, tokenizer) = args.options.load()?;
    let (mut context, mut stats) =
        (Context::new(packer), args.stats.begin(&args.options, tokenizer));
    for root in &args.files {
        for file in ANY.find(std::slice::from_ref(root)) {
            let name = name_in_block(root, &file.path);
            match add(&mut context, &name, file, args.lenient) {
                Ok(input) => stats.add_input(&input)?,
                Err(failure) if args.lenient => {
                    output::note(&format!("Left out: {}", failure.message()))
                }
                Err(failure) => return Err(failure),
            }
        }
    }
    stats.add_packed(context.text())?;
    output::data(
        context.text().strip_suffix('\n').ok_or_else(|| Failure::new("no file could be added"))?,
    )?;
    stats.report()
}

/// Adds a file, and returns its text.
pub(crate) fn add(
    context: &mut Context,
    name: &str,
    file: Found,
    is_lenient: bool,
) -> Result<Input> {
    let (shown, bytes) = file.bytes()?;
    let input = Input::from_bytes(shown, None, bytes.clone())?;
    match context.add(name, bytes.clone()) {
        Err(error) if is_lenient && error.kind() != ErrorKind::File => {
            output::note(&format!("Kept as text: {}", input.blame(&error).message()));
            context.add_text(name, bytes)
        }
        result => result,
    }
    .map_err(|error| input.blame(&error))?;
    Ok(input)
}

/// A file's path from the current folder or, if it lies outside that, from where `root` lies.
///
/// It depends on no other file, so that adding one changes no earlier name.
fn name_in_block(root: &Path, path: &Path) -> String {
    let current = std::env::current_dir().unwrap_or_default();
    let inside = Some(path.strip_prefix(current).unwrap_or(path)).filter(|path| {
        path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
    });
    let below = inside.or_else(|| path.strip_prefix(root.parent()?).ok()).unwrap_or(path);
    let parts = below.components().filter(|part| matches!(part, Component::Normal(_)));
    match parts.map(|part| part.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/") {
        name if name == "-" => "stdin.txt".into(),
        name => name,
    }
}
