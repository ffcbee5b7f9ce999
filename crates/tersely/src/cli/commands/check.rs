//! `tersely check`

use std::path::PathBuf;

use tersely::{Problem, a2al, ail};

use crate::cli::failure::Result;
use crate::cli::find_files::PROGRAMS_AND_MESSAGES;
use crate::cli::options::{ExtensionOption, Language, TokenizerOption, VocabularyOption};
use crate::cli::problem_report::Report;
use crate::cli::read_message::{ReadOptions, traffic};
use crate::cli::workflow_options::current_runner;

/// Report every problem in messages and workflows
///
/// A file may hold several messages, each beginning a line. Each problem has its place, a stable
/// code and a hint. The exit status is 1 if any is an error. Notes are checked together, so that
/// a definition holds across its thread, and get advice with the tokens that it would save.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely check inbox/
  tersely check --strict --ext game.ail --json moves.ail")]
pub(crate) struct Args {
    /// Messages, or folders of .txt, .md, .a2al, .ail and .acl files; stdin when it is `-` or absent
    files: Vec<PathBuf>,

    #[command(flatten)]
    options: ReadOptions<Language>,

    /// Make errors of an unknown command, a Markdown body for agents and a wrong definition
    #[arg(long)]
    strict: bool,

    #[command(flatten)]
    extensions: ExtensionOption,

    #[command(flatten)]
    vocabulary: VocabularyOption,

    #[command(flatten)]
    tokenizer: TokenizerOption,

    /// Write the problems as JSON, on stdout
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let for_commands = ail::Checker::new().strict(args.strict).extensions(args.extensions.load()?);
    let for_notes = a2al::Checker::new()
        .strict(args.strict)
        .vocabulary(args.vocabulary.load()?)
        .tokenizer(args.tokenizer.load()?);
    let mut report = Report::new(args.json);
    let inputs = report.read(PROGRAMS_AND_MESSAGES.find(&args.files));
    let (programs, inputs): (Vec<_>, Vec<_>) =
        inputs.into_iter().partition(|input| args.options.is_acl(input));
    for program in &programs {
        current_runner()
            .check(&program.text)
            .iter()
            .for_each(|problem| report.add_fault(program, problem, None));
    }
    let are_notes: Vec<_> = inputs.iter().map(|input| args.options.is_note(input)).collect();
    let notes = traffic(
        inputs.iter().zip(&are_notes).filter_map(|(input, is_note)| is_note.then_some(input)),
    );
    let mut of_notes = for_notes.check_traffic(&notes).into_iter();
    for (input, is_note) in inputs.iter().zip(are_notes) {
        let problems = match (is_note, args.options.lenient) {
            (true, true) => with_repairs(of_notes.next().unwrap_or_default(), &input.text),
            (true, false) => of_notes.next().unwrap_or_default(),
            (false, true) => of_recovered(&for_commands, &input.text),
            (false, false) => for_commands.check_text(&input.text),
        };
        problems.iter().for_each(|problem| report.add(input, problem));
    }
    report.finish()
}

/// A note's problems, with a warning in place of each fault that `--lenient` repairs.
fn with_repairs(mut problems: Vec<Problem>, text: &str) -> Vec<Problem> {
    let repairs = a2al::decode_lenient(text).map(|(_, repairs)| repairs).unwrap_or_default();
    problems.retain(|problem| repairs.first().is_none_or(|repair| repair.code() != problem.code()));
    [repairs, problems].concat()
}

fn of_recovered(checker: &ail::Checker, text: &str) -> Vec<Problem> {
    match ail::decode_lenient(text) {
        Ok((_, repairs)) if repairs.is_empty() => checker.check_text(text),
        Ok((message, repairs)) => [repairs, checker.check(&message)].concat(),
        Err(problem) => vec![problem],
    }
}
