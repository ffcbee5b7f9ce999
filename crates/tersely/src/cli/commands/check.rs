//! `tersely check`

use std::path::PathBuf;

use tersely::{Problem, a2al, ail};

use crate::cli::failure::Result;
use crate::cli::find_files::PROGRAMS_AND_MESSAGES;
use crate::cli::options::{ExtensionOption, Language, TokenizerOption, VocabularyOption};
use crate::cli::problem_report::ProblemReport;
use crate::cli::read_input::Input;
use crate::cli::read_message::{ReadOptions, traffic};
use crate::cli::workflow_options::current_runner;

/// Report every problem in messages and workflows
///
/// A file may hold several messages, each beginning a line. Each problem has its place, a stable code and a hint. The
/// exit status is 1 if any is an error. Notes are checked together, so a term that one note defines applies to its
/// whole thread. Advice on style says how many tokens it would save.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely check inbox/
  tersely check --strict --ext game.ail --json moves.ail")]
pub(crate) struct Args {
    /// Messages, or folders of .txt, .md, .a2al, .ail and .acl files. Reads stdin if this is `-` or missing
    files: Vec<PathBuf>,

    #[command(flatten)]
    options: ReadOptions<Language>,

    /// Treat these as errors: an unknown command, a Markdown body in a note for agents, and an invalid definition
    #[arg(long)]
    strict: bool,

    /// Also give the advice that saves fewer than 3 tokens
    #[arg(long)]
    all_advice: bool,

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
    let checkers = Checkers::load(&args)?;
    let mut report = ProblemReport::new(args.json).all_advice(args.all_advice);

    let inputs = report.read(PROGRAMS_AND_MESSAGES.find(&args.files));
    let (workflows, messages): (Vec<_>, Vec<_>) =
        inputs.into_iter().partition(|input| args.options.is_acl(input));

    let (others, messages): (Vec<_>, Vec<_>) =
        messages.into_iter().partition(|input| args.options.is_prose(input));

    for input in &others {
        report.add_prose(input);
    }
    check_workflows(&workflows, &mut report);
    checkers.check_messages(&messages, &args.options, &mut report);
    report.finish()
}

fn check_workflows(workflows: &[Input], report: &mut ProblemReport) {
    for workflow in workflows {
        for problem in current_runner().check(&workflow.text) {
            report.add(workflow, &problem, None);
        }
    }
}

struct Checkers {
    commands: ail::Checker,
    notes: a2al::Checker,
}

impl Checkers {
    fn load(args: &Args) -> Result<Self> {
        let commands = ail::Checker::new().strict(args.strict).extensions(args.extensions.load()?);
        let notes = a2al::Checker::new()
            .strict(args.strict)
            .vocabulary(args.vocabulary.load()?)
            .tokenizer(args.tokenizer.load()?);
        Ok(Self { commands, notes })
    }

    fn check_messages(
        &self,
        inputs: &[Input],
        options: &ReadOptions<Language>,
        report: &mut ProblemReport,
    ) {
        let classified: Vec<_> =
            inputs.iter().map(|input| (input, options.is_note(input))).collect();

        // Notes are checked together, as a definition holds across its thread.
        let notes = classified.iter().filter(|(_, is_note)| *is_note).map(|(input, _)| *input);
        let mut problems_by_note = self.notes.check_traffic(&traffic(notes)).into_iter();

        for (input, is_note) in classified {
            let problems = if is_note {
                let problems = problems_by_note.next().expect("the checker answers for each text");
                if options.lenient { with_repairs(problems, &input.text) } else { problems }
            } else if options.lenient {
                self.check_recovered_command(&input.text)
            } else {
                self.commands.check_text(&input.text)
            };
            report.add_all(input, &problems);
        }
    }

    /// The repairs that `--lenient` makes to a command, and then the problems that remain.
    fn check_recovered_command(&self, text: &str) -> Vec<Problem> {
        match ail::decode_lenient(text) {
            Ok((_, repairs)) if repairs.is_empty() => self.commands.check_text(text),
            Ok((message, mut problems)) => {
                problems.extend(self.commands.check(&message));
                problems
            }
            Err(problem) => vec![problem],
        }
    }
}

/// A note's problems, with a warning in place of each fault that `--lenient` repairs.
fn with_repairs(mut problems: Vec<Problem>, text: &str) -> Vec<Problem> {
    // If the note is beyond repair, `problems` already says why.
    let Ok((_, mut repairs)) = a2al::decode_lenient(text) else { return problems };

    if let Some(repair) = repairs.first() {
        problems.retain(|problem| problem.code() != repair.code());
    }
    repairs.append(&mut problems);
    repairs
}
