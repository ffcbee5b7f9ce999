//! `tersely bench`

mod series;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::cli::failure::{Failure, Result};
use crate::cli::files::JSON;
use crate::cli::input::Input;
use crate::cli::options::PackOptions;
use crate::cli::output;
use series::{Block, Meter, Series, inexact, ratio};

/// Show what packing saves on a folder of JSON files
///
/// Packs each .json, .jsonl, .ndjson and .geojson file below DIR, checks that it unpacks exactly,
/// and reports its tokens as minified JSON and packed. A folder's ratio is the geometric mean of
/// its files' ratios. Hidden files and folders are left out.
///
/// JSON Lines is also measured as messages: as a stream, and with a codebook that is learned on
/// its first half. A folder is also measured as one block of context.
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
    series: Vec<Series>,
    /// The geometric mean of the streams' ratios.
    stream_ratio: Option<f64>,
    contexts: Vec<Block>,
    failed: Vec<Failed>,
}

/// The tokens of a file, or of several.
#[derive(Serialize)]
struct Row {
    path: String,
    files: usize,
    #[serde(rename = "minified")]
    json: usize,
    #[serde(rename = "after")]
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
    let (meter, mut run) = (Meter { packer: &packer, tokenizer: &tokenizer }, Run::default());
    for file in found {
        let path = name_below(&args.dir, &file.path);
        progress.set_message(path.clone());
        match file.read().and_then(|input| run.measure(&meter, &path, &input)) {
            Err(failure) if !is_many => return Err(failure),
            Err(failure) => progress.suspend(|| run.fail(path, &failure)),
            Ok(()) => {}
        }
        progress.inc(1);
    }
    let contexts = run.contexts(&meter);
    progress.finish_and_clear();
    let report = Report::new(args.options.tokenizer.name(), run, contexts);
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

/// What has been measured so far.
#[derive(Default)]
struct Run {
    files: Vec<Row>,
    series: Vec<Series>,
    /// Each folder's files: the name, the minified JSON, and the tokens when packed alone.
    folders: BTreeMap<String, Vec<(String, String, usize)>>,
    failed: Vec<Failed>,
}

impl Run {
    fn measure(&mut self, meter: &Meter, path: &str, file: &Input) -> Result<()> {
        let (minified, text) =
            (file.apply(tersely::minify)?, file.apply(|json| meter.packer.pack(json))?);
        if !tersely::unpack(&text).is_ok_and(|unpacked| unpacked == minified) {
            return Err(inexact(file.name()));
        }
        let (json, packed) = (
            file.apply(|_| meter.tokenizer.count(&minified))?,
            file.apply(|_| meter.tokenizer.count(&text))?,
        );
        self.series.extend(meter.series(path, file)?);
        self.files.push(Row {
            path: path.into(),
            files: 1,
            json,
            packed,
            ratio: ratio(packed, json),
        });
        let (folder, name) = path.rsplit_once('/').unwrap_or((".", path));
        self.folders.entry(folder.into()).or_default().push((name.into(), minified.into(), packed));
        Ok(())
    }

    fn fail(&mut self, path: String, failure: &Failure) {
        failure.report();
        self.failed.push(Failed { path, error: failure.message().into() });
    }

    fn contexts(&mut self, meter: &Meter) -> Vec<Block> {
        let folders =
            std::mem::take(&mut self.folders).into_iter().filter(|(_, files)| files.len() > 1);
        folders
            .filter_map(|(folder, files)| {
                meter.block(&folder, &files).map_err(|failure| self.fail(folder, &failure)).ok()
            })
            .collect()
    }
}

fn geometric_mean(ratios: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = ratios.len() as f64;
    (ratios.map(f64::ln).sum::<f64>() / count).exp()
}

impl Report {
    fn new(
        tokenizer: String,
        Run { files, series, failed, .. }: Run,
        contexts: Vec<Block>,
    ) -> Self {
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
        let stream_ratio =
            (!series.is_empty()).then(|| geometric_mean(series.iter().map(|series| series.ratio)));
        Self { tokenizer, files, folders, total, series, stream_ratio, contexts, failed }
    }
}

impl Row {
    fn sum(path: &str, files: &[&Self]) -> Self {
        Self {
            path: path.into(),
            files: files.len(),
            json: files.iter().map(|file| file.json).sum(),
            packed: files.iter().map(|file| file.packed).sum(),
            ratio: geometric_mean(files.iter().map(|file| file.ratio)),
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
        f.write_str(&series::describe(&self.series, self.stream_ratio, &self.contexts))?;
        writeln!(f, "\nTokens of minified JSON and of packed text under {}.", self.tokenizer)?;
        write!(
            f,
            "A folder's ratio is the geometric mean of its files. Each file listed unpacked exactly."
        )
    }
}
