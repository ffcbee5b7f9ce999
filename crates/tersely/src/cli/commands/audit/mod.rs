//! `tersely audit`

mod tables;

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use indicatif::{ProgressBar, ProgressStyle};
use tersely_hosts::transcripts::{self, Belonging};
use tersely_pack::internal::printable;
use tersely_stats::audit::{self, Audit, Findings, Observer, Problem, Source};

use crate::cli::failure::{Failure, Result};
use crate::cli::find_files::JSON;
use crate::cli::rewrite_options::ShrinkOptions;
use crate::cli::{output, settings};

/// Further ones are only counted, unless the log is on.
const MAX_SHOWN_PROBLEMS: usize = 20;

/// Show what Tersely would have saved of your bill, from the conversations on your disk
///
/// It reads the transcripts of Claude Code, Codex and Gemini CLI, and request bodies or JSON Lines of
/// them. It works offline, and changes nothing.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely audit
  tersely audit --all --html audit.html
  tersely audit requests.jsonl --json | jq .total")]
pub(crate) struct Args {
    /// Files and folders to read, or - for stdin [default: this project's transcripts]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Read the transcripts of every project
    #[arg(long, conflicts_with = "paths")]
    all: bool,

    /// Use this model's prices for all requests
    #[arg(long, value_name = "NAME")]
    model: Option<String>,

    /// Write JSON
    #[arg(long)]
    json: bool,

    /// Also write a page with charts. It holds names and numbers, and no content of results
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    #[command(flatten)]
    shrinking: ShrinkOptions,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let rewriter = args.shrinking.rewriter()?;
    let prices = settings::prices()?;
    if let Some(model) = args.model.as_deref().filter(|model| !prices.knows(model)) {
        let hint = "name it as its API does, or give it [prices] in tersely.toml";
        return Err(Failure::usage(format!("no price is known for {model}")).with_hint(hint));
    }
    if let Some(path) = &args.html {
        check_page_path(path)?;
    }

    let mut sources = if args.paths.is_empty() { discover(args.all)? } else { named(&args.paths)? };
    // A longer file often holds a shorter one's requests, which then need no replay.
    sources.sort_by_cached_key(|source| (Reverse(size_of(&source.path)), source.path.clone()));

    let progress = Progress::new(&sources);
    let audit = Audit {
        rewriter: &rewriter,
        prices: &prices,
        model: args.model.as_deref(),
        observer: &progress,
    };
    let findings = audit.run(&sources);
    progress.bar.finish_and_clear();

    if findings.total.conversations == 0 {
        return Err(nothing_found(&args));
    }
    show(&findings, &args)
}

fn show(findings: &Findings, args: &Args) -> Result<()> {
    if args.json {
        output::json(&tables::Json { findings, notes: findings.notes() })?;
    } else {
        output::data(&tables::describe(findings))?;
    }

    if let Some(path) = &args.html {
        output::file(path, &audit::html(findings))?;
        output::note(&format!("The page is {}.", path.display()));
    }
    Ok(())
}

/// `--html a.jsonl b.jsonl` must not cost a transcript.
fn check_page_path(path: &Path) -> Result<()> {
    let is_page = path.extension().is_some_and(|ending| {
        ending.eq_ignore_ascii_case("html") || ending.eq_ignore_ascii_case("htm")
    });
    if is_page || size_of(path) == 0 {
        return Ok(());
    }
    let message = format!("{} exists, and is not a page", path.display());
    Err(Failure::usage(message).with_hint("--html takes the file to write, such as audit.html"))
}

fn named(paths: &[PathBuf]) -> Result<Vec<Source>> {
    let mut sources = Vec::new();
    for path in paths {
        if path != Path::new("-") {
            path.metadata().map_err(|error| Failure::unreadable(path.display(), &error))?;
        }
        if path.is_dir() {
            sources.extend(within(path, None));
        } else {
            sources.push(Source { path: path.clone(), is_named: true, project: None });
        }
    }
    Ok(sources)
}

fn discover(wants_all: bool) -> Result<Vec<Source>> {
    let (project, folders) = transcripts::find()?;

    let mut sources = Vec::new();
    for folder in folders {
        if wants_all || folder.belonging == Belonging::ThisProject {
            sources.extend(within(&folder.path, None));
        } else if folder.belonging == Belonging::Mixed {
            sources.extend(within(&folder.path, Some(&project)));
        }
    }
    Ok(sources)
}

/// A place that can't be searched is among them, so that reading reports it.
fn within(folder: &Path, project: Option<&Path>) -> impl Iterator<Item = Source> {
    JSON.walk(folder).into_iter().map(move |file| Source {
        path: file.path,
        is_named: false,
        project: project.map(PathBuf::from),
    })
}

/// 0 for stdin, and for what is not there.
fn size_of(path: &Path) -> u64 {
    path.metadata().map_or(0, |metadata| metadata.len())
}

fn nothing_found(args: &Args) -> Failure {
    let hint = "name transcripts of Claude Code, Codex or Gemini CLI, or bodies of requests";
    if !args.paths.is_empty() {
        Failure::new("found no conversation with a model").with_hint(hint)
    } else if args.all {
        Failure::new("found no transcripts in your home folder").with_hint(hint)
    } else {
        Failure::new("found no transcripts of this project")
            .with_hint(format!("--all reads every project's; or {hint}"))
    }
}

/// A bar on a terminal, and a line for each thing that is skipped.
struct Progress {
    bar: ProgressBar,
    problems: AtomicUsize,
}

impl Progress {
    fn new(sources: &[Source]) -> Self {
        let style = ProgressStyle::with_template("{bar:30} {bytes}/{total_bytes} {elapsed}")
            .expect("the template is valid");
        let bytes = sources.iter().map(|source| size_of(&source.path)).sum();
        Self { bar: ProgressBar::new(bytes).with_style(style), problems: AtomicUsize::new(0) }
    }
}

impl Observer for Progress {
    fn advance(&self, bytes: u64) {
        self.bar.inc(bytes);
    }

    fn skip(&self, problem: &Problem) {
        let count = self.problems.fetch_add(1, Ordering::Relaxed);
        if count < MAX_SHOWN_PROBLEMS || tracing::enabled!(tracing::Level::DEBUG) {
            self.bar.suspend(|| output::note(&printable(&format!("Skipped {problem}"))));
        } else if count == MAX_SHOWN_PROBLEMS {
            self.bar.suspend(|| output::note("More is skipped; -v lists all of it."));
        }
    }
}
