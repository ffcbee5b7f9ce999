//! `tersely resume`

use tersely::acl::Answer;

use super::run::waiting;
use crate::cli::failure::Result;
use crate::cli::read_input::Input;
use crate::cli::workflow_options::RunOptions;

/// Continue a run that is waiting for a task's result or for an answer
///
/// No finished step is repeated. The exit status is that of `run`. Without ID, it lists the runs that wait.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely resume t482913075-1 --ok --result 'the lock file was stale'
  tersely resume t482913075-1 --fail --result - < findings.md
  tersely resume t482913075-1 --answer 'yes, drop the column' --agent-cmd 'claude -p'")]
#[command(group(clap::ArgGroup::new("outcome").requires("id").args(["ok", "fail", "answer"])))]
pub(crate) struct Args {
    /// The task's id, as `run` printed it
    #[arg(requires = "outcome")]
    id: Option<String>,

    /// The task is done
    #[arg(long)]
    ok: bool,

    /// The task could not be done
    #[arg(long)]
    fail: bool,

    /// Answer the agent's question, and hand it the task again
    #[arg(long, value_name = "TEXT", conflicts_with = "result", allow_hyphen_values = true)]
    answer: Option<String>,

    /// The step's result. Reads stdin if this is `-`
    #[arg(
        long,
        value_name = "TEXT",
        default_value = "",
        hide_default_value = true,
        allow_hyphen_values = true
    )]
    result: String,

    #[command(flatten)]
    options: RunOptions,
}

pub(crate) fn run(args: Args) -> Result<u8> {
    let Some(id) = &args.id else { return waiting::list(&args.options) };

    let outcome = if let Some(reply) = &args.answer {
        args.options.runner()?.answer_question(id, reply)?
    } else {
        let answer = args.task_answer()?;
        args.options.runner()?.resume(id, answer)?
    };
    args.options.print_outcome(&outcome)
}

impl Args {
    fn task_answer(&self) -> Result<Answer> {
        let result = if self.result == "-" {
            Input::read(None)?.text.replace("\r\n", "\n").trim().to_owned()
        } else {
            self.result.clone()
        };
        Ok(if self.ok { Answer::ok(result) } else { Answer::failed(result) })
    }
}
