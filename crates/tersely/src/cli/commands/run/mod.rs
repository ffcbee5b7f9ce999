//! `tersely run`

mod repl;

use std::path::{Path, PathBuf};

use tersely::acl::{Outcome, Runner};

use crate::cli::failure::Result;
use crate::cli::output;
use crate::cli::read_input::Input;
use crate::cli::workflow_options::RunOptions;

/// Run a workflow, and hand what needs judgement to an agent
///
/// With neither EXPR nor --file, it reads a statement at a time. With no agent, you are the agent: the
/// run stops with exit status 3 and prints the task, and `tersely resume` goes on from there.
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  tersely run 'ACL.init()'
  tersely run --dry-run 'project.build() && test() && project.deploy()'
  tersely run --agent-cmd 'claude -p' 'test().catch(fix("failing tests") && retry())'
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

    /// Begin the session anew: with no variables or handlers, and without what it has disabled
    #[arg(long, conflicts_with = "dry_run")]
    fresh: bool,

    #[command(flatten)]
    options: RunOptions,
}

pub(crate) fn run(args: Args) -> Result<u8> {
    let input = match (&args.expression, &args.file) {
        (Some(expression), _) => {
            Some(Input::from_bytes("EXPR".into(), None, expression.as_str().into())?)
        }
        (_, file) => file.as_deref().map(|file| Input::read(Some(file))).transpose()?,
    };
    if let Some(empty) = input.as_ref().filter(|input| input.text.trim().is_empty() && !args.fresh)
    {
        return Err(empty.refuse("there is nothing to run"));
    }
    let runner = if args.dry_run { args.options.planner() } else { args.options.runner()? };
    if args.fresh {
        runner.forget()?;
    }
    input.map_or_else(|| repl::converse(&args, &runner), |input| run_one(&args, &runner, &input))
}

fn run_one(args: &Args, runner: &Runner, input: &Input) -> Result<u8> {
    attempt(args, runner, input)?.map_or(Ok(0), |outcome| args.options.conclude(&outcome))
}

/// A dry run has no outcome.
fn attempt(args: &Args, runner: &Runner, input: &Input) -> Result<Option<Outcome>> {
    let blame = |problem: tersely::acl::Problem| {
        let failure =
            if problem.place().is_some() { input.blame(&problem) } else { problem.into() };
        match Path::new(&input.text).is_file() {
            true => failure
                .with_hint(format!("to run that file, write `tersely run -f {}`", input.text)),
            false => failure,
        }
    };
    if !args.dry_run {
        return runner.run(&input.text).map(Some).map_err(blame);
    }
    let plan = runner.plan(&input.text).map_err(blame)?;
    if args.options.json {
        output::json(&serde_json::json!({ "status": "planned", "plan": plan }))
    } else {
        output::data(&plan)
    }
    .map(|()| None)
}
