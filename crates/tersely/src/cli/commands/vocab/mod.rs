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
use crate::cli::problem_report::Report;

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
    List(Selection),
    /// Find terms by their spelling, expansion or notes
    Search {
        /// Words that must all occur, in any case
        #[arg(required = true)]
        words: Vec<String>,

        #[command(flatten)]
        selection: Selection,
    },
    /// Show each term's tokens under four tokenizers, and flag one that costs more than its expansion
    Cost(Selection),
    /// Apply every rule to vocabulary files
    Check {
        /// Folders of .yaml files, or files
        #[arg(required = true, value_name = "DIR")]
        paths: Vec<PathBuf>,

        /// Make each warning an error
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
struct Selection {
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
        Command::List(selection) => {
            list(&selection.load()?.terms().iter().collect::<Vec<_>>(), selection.json)
        }
        Command::Search { words, selection } => search(&words.join(" "), &selection),
        Command::Cost(selection) => cost::run(&selection.load()?, selection.json),
        Command::Check { paths, strict, json } => check(&paths, strict, json),
        Command::Diff { old, new, json } => diff::run(old, new, json),
        Command::Harvest(args) => harvest::run(&args),
    }
}

impl Selection {
    fn load(&self) -> Result<Vocabulary> {
        let vocabulary = self.vocabulary.load()?;
        match &self.domains.names()[..] {
            [] => Ok(vocabulary),
            domains => vocabulary.only(domains).map_err(Failure::from_flag),
        }
    }
}

fn list(terms: &[&Term], is_json: bool) -> Result<()> {
    if is_json {
        return output::json(&terms);
    }
    output::data(&output::table(
        terms
            .iter()
            .map(|term| vec![term.term.clone(), term.domain.clone(), term.expansion.clone()])
            .collect(),
    ))
}

fn search(query: &str, selection: &Selection) -> Result<()> {
    let vocabulary = selection.load()?;
    let found = vocabulary.search(query);
    if found.is_empty() && !selection.json {
        output::note(&format!("No term matches `{query}`."));
        return Ok(());
    }
    list(&found, selection.json)
}

fn check(paths: &[PathBuf], strict: bool, is_json: bool) -> Result<()> {
    let mut report = Report::new(is_json);
    let inputs = report.read(YAML.find(paths));
    let files: Vec<_> = inputs.iter().map(|input| (input.name(), input.text.as_str())).collect();
    for (input, problems) in inputs.iter().zip(Vocabulary::check_files(&files, strict)) {
        problems.iter().for_each(|problem| report.add(input, problem));
    }
    report.finish()
}
