//! `tersely bench`

mod results;
mod series;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use tersely_rewrite::Rewriter;

use crate::cli::failure::{Failure, Result};
use crate::cli::find_files::{JSON, MEASURED};
use crate::cli::options::PackOptions;
use crate::cli::output;
use crate::cli::read_input::Input;
use series::{Block, Meter, Series, inexact, ratio};

/// Show what Tersely saves on a folder of JSON, requests and tool output
///
/// Each file is taken for one of three kinds, and the report says which. A `request` is JSON with
/// tool results: their tokens are counted before and after `shrink`. Other `json` is packed, and
/// compared with minified JSON. A `text` is a .txt, .log, .csv, .tsv, .yaml or .yml file, and is
/// rewritten as one tool result. Hidden files and folders are left out.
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
    /// The first of `totals`.
    total: Option<Row>,
    /// One for each kind of file.
    totals: Vec<Row>,
    series: Vec<Series>,
    /// The geometric mean of the streams' ratios.
    stream_ratio: Option<f64>,
    contexts: Vec<Block>,
    failed: Vec<Failed>,
}

/// What a file was taken for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Json,
    Request,
    Text,
}

/// The tokens of a file, or of several of one kind.
#[derive(Clone, Serialize)]
struct Row {
    path: String,
    kind: Kind,
    files: usize,
    /// Of JSON as it is minified, and of tool results as they came.
    before: usize,
    /// The same, for JSON alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    minified: Option<usize>,
    after: usize,
    ratio: f64,
}

#[derive(Serialize)]
struct Failed {
    path: String,
    error: String,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let (packer, tokenizer) = args.options.load()?;
    let found = MEASURED.find(std::slice::from_ref(&args.dir));
    let is_many = found.iter().any(|file| file.path != args.dir);
    let progress = ProgressBar::new(found.len() as u64);
    progress.set_style(
        ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}")
            .unwrap_or_else(|_| progress.style()),
    );
    let meter = Meter { packer: &packer, tokenizer: &tokenizer };
    let mut run = Run { rewriter: args.options.rewriter(tokenizer.clone()), ..Run::default() };
    for file in found {
        let path = name_below(&args.dir, &file.path);
        progress.set_message(path.clone());
        let is_text = MEASURED.has(&file.path) && !JSON.has(&file.path);
        match file.read().and_then(|input| run.measure(&meter, &path, &input, is_text)) {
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
    rewriter: Rewriter,
    files: Vec<Row>,
    series: Vec<Series>,
    /// Each folder's files: the name, the minified JSON, and the tokens when packed alone.
    folders: BTreeMap<String, Vec<(String, String, usize)>>,
    failed: Vec<Failed>,
}

impl Run {
    fn measure(&mut self, meter: &Meter, path: &str, file: &Input, is_text: bool) -> Result<()> {
        if is_text {
            self.files.push(results::text(&self.rewriter, path, file));
        } else if let Some(row) = results::request(&self.rewriter, path, file)? {
            self.files.push(row);
        } else {
            self.measure_json(meter, path, file)?;
        }
        Ok(())
    }

    fn measure_json(&mut self, meter: &Meter, path: &str, file: &Input) -> Result<()> {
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
        self.files.push(Row::of_file(path, Kind::Json, json, packed));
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
        let mut by_folder: BTreeMap<(&str, Kind), Vec<&Row>> = BTreeMap::new();
        let mut by_kind: BTreeMap<Kind, Vec<&Row>> = BTreeMap::new();
        for file in &files {
            let folder = file.path.rsplit_once('/').map_or(".", |(folder, _)| folder);
            by_folder.entry((folder, file.kind)).or_default().push(file);
            by_kind.entry(file.kind).or_default().push(file);
        }

        let folders = by_folder
            .into_iter()
            .map(|((folder, kind), files)| Row::sum(folder, kind, &files))
            .collect();
        let totals: Vec<_> =
            by_kind.into_iter().map(|(kind, files)| Row::sum("all", kind, &files)).collect();
        let total = totals.first().cloned();
        let stream_ratio =
            (!series.is_empty()).then(|| geometric_mean(series.iter().map(|series| series.ratio)));
        Self { tokenizer, files, folders, total, totals, series, stream_ratio, contexts, failed }
    }
}

impl Row {
    fn of_file(path: &str, kind: Kind, before: usize, after: usize) -> Self {
        let minified = (kind == Kind::Json).then_some(before);
        let ratio = if before == 0 { 1.0 } else { ratio(after, before) };
        Self { path: path.into(), kind, files: 1, before, minified, after, ratio }
    }

    fn sum(path: &str, kind: Kind, files: &[&Self]) -> Self {
        let before = files.iter().map(|file| file.before).sum();
        let after = files.iter().map(|file| file.after).sum();
        let mut sum = Self { files: files.len(), ..Self::of_file(path, kind, before, after) };

        // One large file must not speak for a folder of JSON. Results are billed by their sum.
        if kind == Kind::Json {
            sum.ratio = geometric_mean(files.iter().map(|file| file.ratio));
        }
        sum
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self
            .files
            .iter()
            .map(|file| file.path.chars().count())
            .fold("folder".len(), usize::max);
        let figures = |row: &Row| {
            format!(
                "{:7}  {:>9}  {:>9}  {:>5.3}",
                output::name_of(&row.kind),
                row.before,
                row.after,
                row.ratio
            )
        };
        let columns = format!("{:7}  {:>9}  {:>9}  ratio", "kind", "before", "after");
        writeln!(f, "{:width$}  {columns}", "file")?;
        for file in &self.files {
            writeln!(f, "{:width$}  {}", file.path, figures(file))?;
        }
        writeln!(f, "\n{:width$}  {columns}  files", "folder")?;
        for row in self
            .folders
            .iter()
            .chain(self.totals.iter().filter(|_| self.folders.len() > self.totals.len()))
        {
            writeln!(f, "{:width$}  {}  {:>5}", row.path, figures(row), row.files)?;
        }
        f.write_str(&series::describe(&self.series, self.stream_ratio, &self.contexts))?;
        writeln!(
            f,
            "\nTokens under {}: of minified JSON, of a request's tool results, or of a text.",
            self.tokenizer
        )?;
        write!(
            f,
            "A folder's ratio is the geometric mean of its JSON files, and for the other kinds that of the sums. Each file listed was restored and compared."
        )
    }
}
