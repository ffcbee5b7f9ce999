//! `tersely resume`

use tersely::acl::Answer;

use crate::cli::failure::Result;
use crate::cli::input::Input;
use crate::cli::workflow::RunOptions;

/// Go on with a run that waits for you to do a task
///
/// No finished step is repeated. The exit status is that of `run`.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely resume t482913075-1 --ok --result 'the lock file was stale'
  tersely resume t482913075-1 --fail --result - < findings.md")]
#[command(group(clap::ArgGroup::new("outcome").required(true).args(["ok", "fail"])))]
pub(crate) struct Args {
    /// The task's id, as `run` printed it
    id: String,

    /// The task is done
    #[arg(long)]
    ok: bool,

    /// The task could not be done
    #[arg(long)]
    fail: bool,

    /// Your answer, which is the step's result; stdin when it is `-`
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
    let text = if args.result == "-" {
        Input::read(None)?.text.replace("\r\n", "\n").trim().into()
    } else {
        args.result
    };
    let answer = if args.ok { Answer::ok(text) } else { Answer::failed(text) };
    args.options.conclude(&args.options.runner()?.resume(&args.id, answer)?)
}
