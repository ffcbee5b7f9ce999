//! `tersely run`

mod repl;
pub(crate) mod waiting;

use std::path::{Path, PathBuf};

use tersely::acl::{Outcome, Problem, Runner};

use crate::cli::failure::{Failure, Result};
use crate::cli::read_input::Input;
use crate::cli::workflow_options::RunOptions;
use crate::cli::{exit_status, output};

/// Run a workflow, and hand what needs judgement to an agent
///
/// Without EXPR or --file, it reads statements from stdin and runs each in turn. If a step needs an agent and you have
/// named none, the run prints the task and exits with status 3. Do the task, and then call `tersely resume`.
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  tersely run 'ACL.init()'
  tersely run --dry-run 'project.build() && test() && project.deploy()'
  tersely run --agent-cmd 'claude -p' 'test().catch(fix("failing tests") && retry())'
  tersely run 'Promise.all(researcher.research("tides"), builder.build())'
  tersely run -f release.acl

`tersely prompt acl` shows the language and this project's methods."#)]
pub(crate) struct Args {
    /// The workflow
    #[arg(value_name = "EXPR")]
    expression: Option<String>,

    /// Read the workflow from a file, or with `-` from stdin
    #[arg(long, short, value_name = "FILE", conflicts_with = "expression")]
    file: Option<PathBuf>,

    /// Show the plan with each command, and run nothing
    #[arg(long)]
    dry_run: bool,

    /// Reset the session first: clear its variables and handlers, and enable the methods that it disabled
    #[arg(long, conflicts_with = "dry_run")]
    fresh: bool,

    /// Enable a method again that `ACL.undef` has disabled. May be repeated
    #[arg(long, value_name = "METHOD", conflicts_with = "dry_run")]
    enable: Vec<String>,

    /// Show the runs that wait
    #[arg(long, conflicts_with_all = ["expression", "file", "dry_run", "fresh", "enable"])]
    list: bool,

    /// End a run that waits, by its id or that of its task. Its `finally` steps still run
    #[arg(long, value_name = "ID", conflicts_with_all = ["expression", "file", "dry_run", "fresh", "enable", "list"])]
    cancel: Option<String>,

    #[command(flatten)]
    options: RunOptions,
}

pub(crate) fn run(args: Args) -> Result<u8> {
    if args.list {
        return waiting::list(&args.options);
    }
    if let Some(id) = &args.cancel {
        return cancel(id, &args.options);
    }
    let workflow = args.read_workflow()?;

    let runner = if args.dry_run { args.options.planner() } else { args.options.runner()? };
    if args.fresh {
        runner.forget()?;
    }
    for method in &args.enable {
        runner.enable(method)?;
        output::note(&format!("{method} is enabled."));
    }

    match workflow {
        None if !args.enable.is_empty() => Ok(exit_status::SUCCESS),
        Some(input) if args.dry_run => print_plan(&args, &runner, &input),
        Some(input) => args.options.print_outcome(&execute(&runner, &input)?),
        None => repl::run(&args, &runner),
    }
}

fn cancel(id: &str, options: &RunOptions) -> Result<u8> {
    let outcome = options.runner()?.cancel(id)?;
    // A `finally` step may wait for an agent.
    if outcome != Outcome::Stopped {
        return options.print_outcome(&outcome);
    }

    if options.json {
        output::json(&serde_json::json!({ "status": "cancelled" }))?;
    } else {
        output::note(&format!("{id} is cancelled."));
    }
    Ok(exit_status::SUCCESS)
}

impl Args {
    /// `None` with neither EXPR nor `--file`.
    fn read_workflow(&self) -> Result<Option<Input>> {
        let input = if let Some(expression) = &self.expression {
            Input::from_text("EXPR", expression)?
        } else if let Some(file) = &self.file {
            Input::read(Some(file))?
        } else {
            return Ok(None);
        };

        // With `--fresh`, an empty workflow still clears the session.
        if input.is_blank() && !self.fresh {
            return Err(input.refuse("there is nothing to run"));
        }
        Ok(Some(input))
    }
}

fn execute(runner: &Runner, input: &Input) -> Result<Outcome> {
    runner.run(&input.text).map_err(|problem| blame(input, problem))
}

fn print_plan(args: &Args, runner: &Runner, input: &Input) -> Result<u8> {
    let plan = runner.plan(&input.text).map_err(|problem| blame(input, problem))?;

    if args.options.json {
        output::json(&serde_json::json!({ "status": "planned", "plan": plan }))?;
    } else {
        output::data(&plan)?;
    }
    Ok(exit_status::SUCCESS)
}

fn blame(input: &Input, problem: Problem) -> Failure {
    let failure = if problem.place().is_some() { input.blame(&problem) } else { problem.into() };

    // The user may have given a file's name as EXPR.
    if Path::new(&input.text).is_file() {
        return failure
            .with_hint(format!("to run that file, write `tersely run -f {}`", input.text));
    }
    failure
}
