//! `tersely bench`

mod meter;
mod report;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use indicatif::{ProgressBar, ProgressStyle};

use crate::cli::failure::{Failure, Result};
use crate::cli::find_files::{JSON, MEASURED};
use crate::cli::options::PackOptions;
use crate::cli::output;
use crate::cli::read_input::Input;
use meter::{JsonFile, Meter};
use report::{Failed, Kind, Measurements, Report, Row};

/// Show what Tersely saves on a folder of JSON, requests and tool output
///
/// The report gives each file one of three kinds. A `request` is JSON with tool results, which are counted before and
/// after `shrink`. Any other .json, .jsonl, .ndjson or .geojson file is `json`, which is packed and compared with
/// minified JSON. A `text` is a .txt, .log, .csv, .tsv, .yaml or .yml file, and is rewritten as one tool result. Hidden
/// files and folders are skipped. If a file can't be read, the others are still measured, and the exit status is 1.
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

pub(crate) fn run(args: Args) -> Result<()> {
    let meter = Meter::load(&args.options)?;
    let measurements = measure_all(&meter, &args.dir)?;
    let report = Report::new(args.options.tokenizer.name(), measurements);

    if args.json {
        output::json(&report)?;
    } else {
        output::data(&report.to_string())?;
    }

    let failed = report.failed.len();
    if failed > 0 {
        let all = failed + report.files.len();
        return Err(Failure::new(format!("{failed} of {all} files could not be measured")));
    }
    Ok(())
}

fn measure_all(meter: &Meter, dir: &Path) -> Result<Measurements> {
    let files = MEASURED.find_at(dir);
    let is_many = files.iter().any(|file| file.path != dir);
    let progress = progress_bar(files.len());
    let mut bench = Bench { meter, measured: Measurements::default(), folders: BTreeMap::new() };

    for file in files {
        let path = name_below(dir, &file.path);
        progress.set_message(path.clone());

        let is_text = MEASURED.matches(&file.path) && !JSON.matches(&file.path);
        match file.read().and_then(|input| bench.measure_file(&path, &input, is_text)) {
            Ok(()) => {}
            Err(failure) if is_many => progress.suspend(|| bench.fail(path, &failure)),
            Err(failure) => return Err(failure),
        }
        progress.inc(1);
    }

    bench.measure_folders();
    progress.finish_and_clear();
    Ok(bench.measured)
}

fn progress_bar(files: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}")
        .expect("the template is valid");
    ProgressBar::new(files as u64).with_style(style)
}

/// A file's path from the folder that it was found in, with `/` on every platform.
fn name_below(dir: &Path, path: &Path) -> String {
    let below = match path.strip_prefix(dir) {
        Ok(below) if below != "" => below,
        // The user named this very file.
        _ => path.file_name().map_or(path, Path::new),
    };
    let parts: Vec<_> = below.iter().map(|part| part.to_string_lossy()).collect();
    parts.join("/")
}

/// A run of the command, with what it has measured so far.
struct Bench<'m> {
    meter: &'m Meter,
    measured: Measurements,
    /// The JSON files of each folder, kept to be measured as one block.
    folders: BTreeMap<String, Vec<JsonFile>>,
}

impl Bench<'_> {
    fn measure_file(&mut self, path: &str, file: &Input, is_text: bool) -> Result<()> {
        let row = if is_text {
            self.meter.text(path, file)
        } else if meter::has_tool_results(file) {
            self.meter.request(path, file)?
        } else {
            self.measure_json(path, file)?
        };
        self.measured.files.push(row);
        Ok(())
    }

    fn measure_json(&mut self, path: &str, file: &Input) -> Result<Row> {
        let (folder, name) = split_folder(path);
        let json = self.meter.json(name, file)?;
        let row = Row::of_file(path, Kind::Json, json.minified_tokens, json.packed_tokens);

        if let Some(series) = self.meter.series(path, file, &json.minified)? {
            self.measured.series.push(series);
        }
        self.folders.entry(folder.into()).or_default().push(json);
        Ok(row)
    }

    fn measure_folders(&mut self) {
        for (folder, files) in std::mem::take(&mut self.folders) {
            if files.len() < 2 {
                continue;
            }
            match self.meter.block(&folder, &files) {
                Ok(block) => self.measured.contexts.push(block),
                Err(failure) => self.fail(folder, &failure),
            }
        }
    }

    fn fail(&mut self, path: String, failure: &Failure) {
        failure.report();
        self.measured.failed.push(Failed { path, error: failure.message().into() });
    }
}

/// The folder and the file name of a path from `name_below`.
fn split_folder(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or((".", path))
}
