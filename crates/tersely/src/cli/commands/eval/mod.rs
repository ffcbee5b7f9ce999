//! `tersely eval`

mod answers;
mod table;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::StreamExt;
use indicatif::ProgressBar;
use tersely::Tokenizer;
use tersely_agents::eval::{self, Form, Plan, Report, Task};

use crate::cli::failure::{Failure, Result};
use crate::cli::find_files::JSON;
use crate::cli::model_options::ModelOptions;
use crate::cli::options::TokenizerOption;
use crate::cli::output::{self, counted};
use crate::cli::read_input::Input;
use answers::{AnswerFile, Answers};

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

    /// Write the tasks as JSON Lines, for any model to answer offline. Writes to stdout if this is `-` or missing
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    export: Option<PathBuf>,

    /// Score the answers in this file. Give the same files and flags as to --export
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

    /// Ask only about these forms of the data
    #[arg(long, value_delimiter = ',', value_parser = form, default_value = "json,plain,full,stream,original,shrunk")]
    forms: Vec<Form>,

    /// How many requests are open at once
    #[arg(long, value_name = "N", default_value = "2", value_parser = clap::value_parser!(u8).range(1..))]
    jobs: u8,

    /// Ignore the answers that an earlier run has saved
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
    let plan = args.plan()?;
    let tasks = draw_tasks(&args.paths, &plan)?;
    if let Some(path) = &args.export {
        return export(&tasks, path);
    }

    let Answered { answers, last_failure } = match &args.score {
        Some(path) => Answered { answers: answers::read(path, &tasks)?, last_failure: None },
        None => ask_model(&args, &plan.tokenizer, &tasks).await?,
    };

    // What was answered is reported even if some tasks failed.
    let report = eval::report(&tasks, &answers, &plan.tokenizer);
    print(&report, &plan.tokenizer, args.json)?;

    match last_failure {
        Some(failure) => {
            Err(failure.with_hint("the answers so far are kept; run the same command to continue"))
        }
        None => Ok(()),
    }
}

impl Args {
    fn plan(&self) -> Result<Plan> {
        Ok(Plan {
            seed: self.seed,
            questions: self.questions.into(),
            max_tokens: self.max_file_tokens,
            forms: self.forms.clone(),
            tokenizer: self.tokenizer.load()?,
        })
    }
}

fn draw_tasks(paths: &[PathBuf], plan: &Plan) -> Result<Vec<Task>> {
    let mut tasks = Vec::new();
    for input in JSON.read_readable(paths)? {
        match plan.tasks(input.name(), &input.text) {
            Ok(drawn) => tasks.extend(drawn),
            Err(why) => output::note(&format!("{} is left out: {why}", input.name())),
        }
    }

    // Answers are matched to tasks by id, so each id is asked once.
    let mut seen = HashSet::new();
    tasks.retain(|task: &Task| seen.insert(task.id.clone()));

    if tasks.is_empty() {
        return Err(Failure::new("there is nothing to ask about").with_hint(
            "give JSON with a list of records, JSON Lines, or a request with tool results",
        ));
    }
    Ok(tasks)
}

fn export(tasks: &[Task], path: &Path) -> Result<()> {
    let lines = tasks.iter().map(output::to_json).collect::<Result<Vec<_>>>()?.join("\n");
    if path == Path::new("-") {
        return output::data(&lines);
    }

    check_replaceable(path)?;
    output::file(path, &lines)
}

/// `--export` takes the next word as its file, which may have been meant as data.
fn check_replaceable(path: &Path) -> Result<()> {
    if !path.is_file() {
        return Ok(());
    }

    let old = Input::read(Some(path))?;
    if old.text.lines().all(|line| line.trim().is_empty() || is_exported_task(line)) {
        return Ok(());
    }
    Err(old
        .refuse("only an earlier export is replaced")
        .with_hint("name a new file after --export, and the data before it"))
}

fn is_exported_task(line: &str) -> bool {
    let Ok(task) = serde_json::from_str::<serde_json::Value>(line) else { return false };
    ["id", "form", "prompt"].iter().all(|key| task.get(key).is_some())
}

struct Answered {
    answers: Answers,
    /// Set if any task has no answer.
    last_failure: Option<Failure>,
}

async fn ask_model(args: &Args, tokenizer: &Tokenizer, tasks: &[Task]) -> Result<Answered> {
    let progress = Progress::new(tasks.len());
    let observer = progress.clone();
    let model =
        args.model.connect("eval", tokenizer, Arc::new(move |text: &str| observer.note(text)))?;

    let (mut answer_file, mut answers) = AnswerFile::open(&args.model)?;
    if args.fresh {
        answers.clear();
    }
    let unanswered: Vec<_> = tasks.iter().filter(|task| !answers.contains_key(&task.id)).collect();
    progress.begin(&unanswered, tokenizer);

    let mut last_failure = None;
    let mut replies = std::pin::pin!(eval::ask(&model, &unanswered, args.jobs.into()));
    while let Some((task, reply)) = replies.next().await {
        match reply {
            Ok(answer) => {
                answer_file.add(&answer)?;
                answers.insert(answer.id.clone(), answer);
                progress.answered(task);
            }
            Err(refusal) => {
                progress.failed(task);
                last_failure = Some(Failure::new(&refusal.message));
                // A failure that isn't about this request, such as a bad key, would meet every other task too.
                if !refusal.is_of_request {
                    break;
                }
            }
        }
    }

    progress.bar.finish_and_clear();
    Ok(Answered { answers, last_failure })
}

/// A bar on a terminal, and elsewhere a line for each task.
#[derive(Clone)]
struct Progress {
    bar: ProgressBar,
    tasks: usize,
}

impl Progress {
    fn new(tasks: usize) -> Self {
        Self { bar: ProgressBar::new(tasks as u64), tasks }
    }

    fn note(&self, text: &str) {
        self.bar.suspend(|| output::note(text));
    }

    fn begin(&self, unanswered: &[&Task], tokenizer: &Tokenizer) {
        // The sum is only an estimate, so a prompt that can't be counted adds nothing.
        let tokens: usize =
            unanswered.iter().map(|task| tokenizer.count(&task.prompt).unwrap_or(0)).sum();
        let all = counted(self.tasks, "task");
        self.note(&format!("Asking {} of {all}, with about {tokens} tokens.", unanswered.len()));
        self.bar.inc((self.tasks - unanswered.len()) as u64);
    }

    fn answered(&self, task: &Task) {
        self.bar.inc(1);
        if self.bar.is_hidden() {
            self.note(&format!("{}/{} {}", self.bar.position(), self.tasks, title(task)));
        }
    }

    fn failed(&self, task: &Task) {
        self.bar.inc(1);
        self.note(&format!("{} has no answer", title(task)));
    }
}

fn title(task: &Task) -> String {
    format!("{} as {}", task.file, output::name_of(&task.form))
}

fn print(report: &Report, tokenizer: &Tokenizer, is_json: bool) -> Result<()> {
    if report.forms.is_empty() {
        return Ok(());
    }
    if is_json { output::json(report) } else { output::data(&table::describe(report, tokenizer)) }
}
