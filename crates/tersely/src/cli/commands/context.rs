//! `tersely context`

use std::path::{Component, Path, PathBuf};

use tersely::{Context, ErrorKind};

use crate::cli::failure::{Failure, Result};
use crate::cli::find_files::{ANY, FoundFile, current_dir};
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
    /// Files or folders, in the order that the block should have them
    #[arg(required = true)]
    files: Vec<PathBuf>,

    #[command(flatten)]
    options: PackOptions,

    /// Don't fail on a bad file: include invalid data as plain text, and skip a binary file
    #[arg(long)]
    lenient: bool,

    #[command(flatten)]
    stats: StatsOptions,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let tokenizer = args.options.tokenizer.load()?;
    let mut context = Context::new(args.options.packer(tokenizer.clone()));
    let mut stats = args.stats.begin(&args.options, tokenizer);

    for root in &args.files {
        for file in ANY.find_at(root) {
            let name = name_in_block(root, &file.path);
            match add_file(&mut context, &name, file, args.lenient) {
                Ok(input) => stats.add_input(&input)?,
                Err(failure) if args.lenient => {
                    output::note(&format!("Left out: {}", failure.message()));
                }
                Err(failure) => return Err(failure),
            }
        }
    }
    stats.add_packed(context.text())?;

    // A block ends with a line break, unless it is empty.
    let Some(block) = context.text().strip_suffix('\n') else {
        return Err(Failure::new("no file could be added"));
    };
    output::data(block)?;

    stats.report()
}

/// Adds a file, and returns its text.
fn add_file(context: &mut Context, name: &str, file: FoundFile, is_lenient: bool) -> Result<Input> {
    // The block gets the bytes, so that it can restore their encoding. Messages and stats need the text.
    let (path, bytes) = file.bytes()?;
    let input = Input::from_bytes(path, None, bytes.clone())?;

    let Err(error) = context.add(name, bytes.clone()) else { return Ok(input) };
    let failure = input.blame(&error);
    if !is_lenient || error.kind() == ErrorKind::File {
        return Err(failure);
    }

    output::note(&format!("Kept as text: {}", failure.message()));
    context.add_text(name, bytes).map_err(|error| input.blame(&error))?;
    Ok(input)
}

/// A file's name in the block. It depends on no other file, so that adding one changes no earlier name.
fn name_in_block(root: &Path, path: &Path) -> String {
    let mut parts = Vec::new();
    for component in relative_path(root, path).components() {
        if let Component::Normal(part) = component {
            parts.push(part.to_string_lossy());
        }
    }

    let name = parts.join("/");
    if name == "-" { "stdin.txt".into() } else { name }
}

/// A file's path from the current folder or, if it lies outside that, from the folder that holds `root`.
fn relative_path<'p>(root: &Path, path: &'p Path) -> &'p Path {
    let from_here = path.strip_prefix(current_dir()).unwrap_or(path);
    let is_inside =
        from_here.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    if is_inside {
        return from_here;
    }

    let Some(parent) = root.parent() else { return path };
    path.strip_prefix(parent).unwrap_or(path)
}
