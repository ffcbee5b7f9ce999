//! `tersely bench`

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use tersely::{Packer, Tokenizer};

use crate::failure::{Failure, Result};
use crate::files::JSON;
use crate::input::Input;
use crate::options::PackOptions;
use crate::output;

/// Show what packing saves on a folder of JSON files
///
/// Packs each .json, .jsonl, .ndjson and .geojson file below DIR, checks that it unpacks exactly,
/// and reports its tokens as minified JSON and packed. A folder's ratio is the geometric mean of
/// its files' ratios. Hidden files and folders are left out.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely bench examples
  tersely bench --tokenizer mistral --legend --json responses/")]
pub(crate) struct Args {
    /// A folder, or one file
    dir: PathBuf,

    #[command(flatten)]
    options: PackOptions,

    /// Write the report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    tokenizer: String,
    files: Vec<Row>,
    folders: Vec<Row>,
    total: Option<Row>,
    failed: Vec<Failed>,
}

/// The tokens of a file, or of several.
#[derive(Serialize)]
struct Row {
    path: String,
    files: usize,
    json: usize,
    packed: usize,
    ratio: f64,
}

#[derive(Serialize)]
struct Failed {
    path: String,
    error: String,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let (packer, tokenizer) = args.options.load()?;
    let found = JSON.find(std::slice::from_ref(&args.dir));
    let is_many = found.iter().any(|file| file.path != args.dir);
    let progress = ProgressBar::new(found.len() as u64);
    progress.set_style(
        ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}")
            .unwrap_or_else(|_| progress.style()),
    );
    let (mut files, mut failed) = (Vec::new(), Vec::new());
    for file in found {
        let path = name_below(&args.dir, &file.path);
        progress.set_message(path.clone());
        match file.read().and_then(|file| measure(&file, &packer, &tokenizer)) {
            Ok((json, packed)) => files.push(Row {
                path,
                files: 1,
                json,
                packed,
                ratio: packed as f64 / json.max(1) as f64,
            }),
            Err(failure) if !is_many => return Err(failure),
            Err(failure) => {
                progress.suspend(|| failure.report());
                failed.push(Failed { path, error: failure.message().into() });
            }
        }
        progress.inc(1);
    }
    progress.finish_and_clear();
    let report = Report::new(args.options.tokenizer.name(), files, failed);
    if args.json { output::json(&report) } else { output::data(&report.to_string()) }?;
    match report.failed.len() {
        0 => Ok(()),
        count => Err(Failure::new(format!(
            "{count} of {} files could not be measured",
            count + report.files.len()
        ))),
    }
}

/// A file's name from the folder that it was found in.
fn name_below(dir: &Path, path: &Path) -> String {
    let below = path.strip_prefix(dir).ok().filter(|below| *below != "");
    let parts = below.or(path.file_name().map(Path::new)).unwrap_or(path).iter();
    parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}

/// A file's tokens as minified JSON and packed.
fn measure(file: &Input, packer: &Packer, tokenizer: &Tokenizer) -> Result<(usize, usize)> {
    let counts = file.apply(|json| {
        let (minified, packed) = (tersely::minify(json)?, packer.pack(json)?);
        let is_exact = tersely::unpack(&packed).is_ok_and(|unpacked| unpacked == minified);
        Ok::<_, tersely::Error>(
            is_exact.then_some((tokenizer.count(&minified)?, tokenizer.count(&packed)?)),
        )
    })?;
    counts
        .ok_or_else(|| Failure::new(format!("{} does not unpack to what was packed", file.name())))
}

impl Report {
    fn new(tokenizer: String, files: Vec<Row>, failed: Vec<Failed>) -> Self {
        let mut by_folder: BTreeMap<&str, Vec<&Row>> = BTreeMap::new();
        for file in &files {
            by_folder
                .entry(file.path.rsplit_once('/').map_or(".", |(folder, _)| folder))
                .or_default()
                .push(file);
        }
        let folders =
            by_folder.into_iter().map(|(folder, files)| Row::sum(folder, &files)).collect();
        let total = (!files.is_empty()).then(|| Row::sum("all", &files.iter().collect::<Vec<_>>()));
        Self { tokenizer, files, folders, total, failed }
    }
}

impl Row {
    fn sum(path: &str, files: &[&Self]) -> Self {
        Self {
            path: path.into(),
            files: files.len(),
            json: files.iter().map(|file| file.json).sum(),
            packed: files.iter().map(|file| file.packed).sum(),
            ratio: (files.iter().map(|file| file.ratio.ln()).sum::<f64>() / files.len() as f64)
                .exp(),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self
            .files
            .iter()
            .map(|file| file.path.chars().count())
            .fold("folder".len(), usize::max);
        let figures = |row: &Row| format!("{:>9}  {:>9}  {:>5.3}", row.json, row.packed, row.ratio);
        let columns = format!("{:>9}  {:>9}  ratio", "json", "packed");
        writeln!(f, "{:width$}  {columns}", "file")?;
        for file in &self.files {
            writeln!(f, "{:width$}  {}", file.path, figures(file))?;
        }
        writeln!(f, "\n{:width$}  {columns}  files", "folder")?;
        for row in self.folders.iter().chain(self.total.iter().filter(|_| self.folders.len() > 1)) {
            writeln!(f, "{:width$}  {}  {:>5}", row.path, figures(row), row.files)?;
        }
        writeln!(f, "\nTokens of minified JSON and of packed text under {}.", self.tokenizer)?;
        write!(
            f,
            "A folder's ratio is the geometric mean of its files. Each file listed unpacked exactly."
        )
    }
}
