//! `tersely vocab`

mod cost;
mod diff;
mod harvest;

use std::path::PathBuf;

use tersely::a2al::{Term, Vocabulary};

use crate::cli::failure::{Failure, Result};
use crate::cli::find_files::YAML;
use crate::cli::options::{DomainOption, VocabularyOption};
use crate::cli::output;
use crate::cli::problem_report::ProblemReport;

/// List, search, check and grow the vocabulary of A2AL
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely vocab search token
  tersely vocab cost --domain azure
  tersely vocab harvest inbox/ -o vocabulary/team.yaml
  tersely vocab check vocabulary/ --strict")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the terms
    List(TermOptions),
    /// Find terms by their spelling, expansion or notes
    Search {
        /// Words that must all occur, ignoring case
        #[arg(required = true)]
        words: Vec<String>,

        #[command(flatten)]
        options: TermOptions,
    },
    /// Show each term's tokens under four tokenizers, and flag one that costs more than its expansion
    Cost(TermOptions),
    /// Apply every rule to vocabulary files
    Check {
        /// Folders of .yaml files, or files
        #[arg(required = true, value_name = "DIR")]
        paths: Vec<PathBuf>,

        /// Treat warnings as errors
        #[arg(long)]
        strict: bool,

        /// Write the problems as JSON, on stdout
        #[arg(long)]
        json: bool,
    },
    /// Say whether a change is a minor or a major version
    Diff {
        /// A folder of .yaml files, or a file, before the change
        old: PathBuf,

        /// The same after it
        new: PathBuf,

        /// Write the result as JSON
        #[arg(long)]
        json: bool,
    },
    /// Read real notes, and write the entries worth adding as YAML
    Harvest(harvest::Args),
}

#[derive(clap::Args)]
struct TermOptions {
    #[command(flatten)]
    domains: DomainOption,

    #[command(flatten)]
    vocabulary: VocabularyOption,

    /// Write the terms as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> Result<()> {
    match args.command {
        Command::List(options) => list(&options),
        Command::Search { words, options } => search(&words.join(" "), &options),
        Command::Cost(options) => cost::run(&options.load()?, options.json),
        Command::Check { paths, strict, json } => check(&paths, strict, json),
        Command::Diff { old, new, json } => diff::run(&old, &new, json),
        Command::Harvest(args) => harvest::run(&args),
    }
}

impl TermOptions {
    fn load(&self) -> Result<Vocabulary> {
        let vocabulary = self.vocabulary.load()?;
        let domains = self.domains.names();
        if domains.is_empty() {
            return Ok(vocabulary);
        }
        vocabulary.only(&domains).map_err(Failure::from_flag)
    }
}

fn list(options: &TermOptions) -> Result<()> {
    let vocabulary = options.load()?;
    let terms: Vec<_> = vocabulary.terms().iter().collect();
    print_terms(&terms, options.json)
}

fn search(query: &str, options: &TermOptions) -> Result<()> {
    let vocabulary = options.load()?;
    let found = vocabulary.search(query);

    if found.is_empty() && !options.json {
        output::note(&format!("No term matches `{query}`."));
        return Ok(());
    }
    print_terms(&found, options.json)
}

fn print_terms(terms: &[&Term], is_json: bool) -> Result<()> {
    if is_json {
        return output::json(&terms);
    }
    let rows = terms.iter().map(|term| output::row(&[&term.term, &term.domain, &term.expansion]));
    output::data(&output::table(rows.collect()))
}

fn check(paths: &[PathBuf], is_strict: bool, is_json: bool) -> Result<()> {
    let mut report = ProblemReport::new(is_json);
    let inputs = report.read(YAML.find(paths));

    let files: Vec<_> = inputs.iter().map(|input| (input.name(), input.text.as_str())).collect();
    let problems_by_file = Vocabulary::check_files(&files, is_strict);

    for (input, problems) in inputs.iter().zip(problems_by_file) {
        report.add_all(input, &problems);
    }
    report.finish()
}
