//! `tersely eval`

mod answers;
mod table;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::StreamExt;
use indicatif::ProgressBar;
use tersely_agents::eval::{self, Answer, Form, Plan, Task};

use crate::cli::failure::{Failure, Result};
use crate::cli::find_files::JSON;
use crate::cli::model_options::ModelOptions;
use crate::cli::options::TokenizerOption;
use crate::cli::output::{self, counted};
use crate::cli::read_input::Input;
use answers::Log;

/// Measure whether a model reads your data as well packed as it does as JSON
///
/// It draws look-up, counting and latest-value questions from the records in your files, and asks
/// them over each form. From a request with tool results it draws lines to look up, counts, failed
/// tests and old strings of edits, and asks them over the original and the shrunk conversation.
/// The data goes to the model's provider. Run it again to resume.
#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("answerer").required(true).args(["model", "export", "score"])))]
#[command(after_help = "Examples:
  tersely eval data/ --model qwen3 --base-url http://127.0.0.1:8080/v1
  tersely eval data/ --export tasks.jsonl     # a line for each task, with `id` and `prompt`
  tersely eval data/ --score answers.jsonl    # a line for each, with `id` and `answer`")]
pub(crate) struct Args {
    /// Folders of JSON, JSON Lines and requests, or such files
    #[arg(value_name = "DIR", required = true)]
    paths: Vec<PathBuf>,

    /// Write the tasks as JSON Lines, for any model to answer offline; to stdout when it is `-` or absent
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    export: Option<PathBuf>,

    /// Mark the answers in this file. Give the same files and flags as to --export
    #[arg(long, value_name = "FILE")]
    score: Option<PathBuf>,

    /// The same seed and files give the same questions
    #[arg(long, default_value = "1")]
    seed: u64,

    /// How many questions a file gets
    #[arg(long, value_name = "N", default_value = "12", value_parser = clap::value_parser!(u16).range(1..=200))]
    questions: u16,

    /// Cut a file down to its first records or results, as many as fit in this many tokens
    #[arg(long, value_name = "TOKENS", default_value = "8000")]
    max_file_tokens: usize,

    /// Ask in these forms alone
    #[arg(long, value_delimiter = ',', value_parser = form, default_value = "json,plain,full,stream,original,shrunk")]
    forms: Vec<Form>,

    /// How many requests are open at once
    #[arg(long, value_name = "N", default_value = "2", value_parser = clap::value_parser!(u8).range(1..))]
    jobs: u8,

    /// Ask again what an earlier run has asked
    #[arg(long, conflicts_with_all = ["export", "score"])]
    fresh: bool,

    /// Write the report as JSON, with each wrong answer
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    tokenizer: TokenizerOption,

    #[command(flatten)]
    model: ModelOptions,
}

fn form(name: &str) -> std::result::Result<Form, &'static str> {
    serde_json::from_value(name.into())
        .map_err(|_| "use json, plain, full, stream, original or shrunk")
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let plan = Plan {
        seed: args.seed,
        questions: args.questions.into(),
        max_tokens: args.max_file_tokens,
        forms: args.forms.clone(),
        tokenizer: args.tokenizer.load()?,
    };
    let tasks = tasks(&args.paths, &plan)?;
    if let Some(path) = &args.export {
        let lines = tasks.iter().map(output::to_json).collect::<Result<Vec<_>>>()?.join("\n");
        return if path == Path::new("-") {
            output::data(&lines)
        } else {
            check_replaceable(path).and_then(|()| output::file(path, &lines))
        };
    }
    let (answers, failure) = match &args.score {
        Some(path) => (answers::read(path, &tasks)?, None),
        None => ask(&args, &plan, &tasks).await?,
    };
    let report = eval::report(&tasks, &answers, &plan.tokenizer);
    match (report.forms.is_empty(), args.json) {
        (true, _) => {}
        (_, true) => output::json(&report)?,
        _ => output::data(&table::table(&report, &plan.tokenizer))?,
    }
    failure.map_or(Ok(()), |cause| {
        Err(Failure::new(cause)
            .with_hint("the answers so far are kept; the same command goes on from them"))
    })
}

/// `--export` takes the next word as its file, which may have been meant as data.
fn check_replaceable(path: &Path) -> Result<()> {
    let Some(old) = path.is_file().then(|| Input::read(Some(path))).transpose()? else {
        return Ok(());
    };
    let is_task = |line: &str| {
        let task: serde_json::Value = serde_json::from_str(line).unwrap_or_default();
        line.trim().is_empty() || ["id", "form", "prompt"].iter().all(|key| task.get(key).is_some())
    };
    match old.text.lines().all(is_task) {
        true => Ok(()),
        false => Err(old
            .refuse("only an earlier export is replaced")
            .with_hint("name a new file after --export, and the data before it")),
    }
}

fn tasks(paths: &[PathBuf], plan: &Plan) -> Result<Vec<Task>> {
    let (mut tasks, mut ids) = (Vec::new(), HashSet::new());
    for input in JSON.read_readable(paths)? {
        match plan.tasks(input.name(), &input.text) {
            Ok(own) => tasks.extend(own.into_iter().filter(|task| ids.insert(task.id.clone()))),
            Err(why) => output::note(&format!("{} is left out: {why}", input.name())),
        }
    }
    Some(tasks).filter(|tasks| !tasks.is_empty()).ok_or_else(|| {
        Failure::new("there is nothing to ask about").with_hint(
            "give JSON with a list of records, JSON Lines, or a request with tool results",
        )
    })
}

/// The answers, and the last failure if any task has none.
async fn ask(
    args: &Args,
    plan: &Plan,
    tasks: &[Task],
) -> Result<(HashMap<String, Answer>, Option<String>)> {
    let progress = ProgressBar::new(tasks.len() as u64);
    let bar = progress.clone();
    let tell = move |text: &str| bar.suspend(|| output::note(text));
    let model = args.model.connect("eval", &plan.tokenizer, Arc::new(tell.clone()))?;
    let (mut log, mut answers) = Log::open(&args.model, args.fresh)?;
    let open: Vec<_> = tasks.iter().filter(|task| !answers.contains_key(&task.id)).collect();
    let tokens: usize =
        open.iter().map(|task| plan.tokenizer.count(&task.prompt).unwrap_or_default()).sum();
    tell(&format!(
        "Asking {} of {}, with about {tokens} tokens.",
        open.len(),
        counted(tasks.len(), "task")
    ));
    progress.inc((tasks.len() - open.len()) as u64);
    let (mut replies, mut failure) =
        (std::pin::pin!(eval::ask(&model, &open, args.jobs.into())), None);
    while let Some((task, reply)) = replies.next().await {
        progress.inc(1);
        let name = format!("{} as {}", task.file, output::name_of(&task.form));
        match reply {
            Ok(answer) => {
                log.add(&answer)?;
                answers.insert(answer.id.clone(), answer);
                if progress.is_hidden() {
                    tell(&format!("{}/{} {name}", progress.position(), tasks.len()));
                }
            }
            Err(refusal) => {
                tell(&format!("{name} has no answer"));
                failure = Some(refusal.message);
                if !refusal.is_of_request {
                    break;
                }
            }
        }
    }
    progress.finish_and_clear();
    Ok((answers, failure))
}
