//! `tersely audience`

use std::path::{Path, PathBuf};

use serde::Serialize;
use tersely::Dialect;
use tersely::a2al::Audience;

use crate::cli::failure::Result;
use crate::cli::options::ThreadOption;
use crate::cli::output;
use crate::cli::read_input::Input;
use crate::cli::read_message::traffic;

/// Say whether to write A2AL or Markdown, and by which rule
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely audience .a2a/status.txt
  tersely audience --reply-to inbox/question.txt --thread-files inbox/")]
pub(crate) struct Args {
    /// Where the text will go. A file there that holds a message is the one being answered
    path: Option<PathBuf>,

    /// The message being answered; stdin when it is `-`, or when there is no path either
    #[arg(long, value_name = "FILE")]
    reply_to: Option<PathBuf>,

    #[command(flatten)]
    thread: ThreadOption,

    /// A person will read it at some point
    #[arg(long)]
    human: bool,

    /// Write the answer as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Answer {
    format: &'static str,
    rule: &'static str,
    reason: &'static str,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let mut audience = if args.human { Audience::new().human_reader() } else { Audience::new() };
    let path = args.path.as_deref().filter(|&path| path != "-");
    if let Some(path) = path {
        // A path from within an agent-only folder doesn't name that folder.
        audience =
            audience.path(&std::path::absolute(path).unwrap_or(path.into()).to_string_lossy());
    }
    let answered = match (&args.reply_to, path) {
        (None, Some(path)) => message_at(path),
        (None, None) if args.human => None,
        (file, _) => Some(Input::read(file.as_deref())?),
    };
    let earlier = args.thread.load()?;
    if let Some(input) = &answered {
        audience = input.apply(|text| audience.reply_to(text, traffic(&earlier)))?;
    }
    let rule = audience.rule();
    let (format, title) =
        if rule.wants_a2al() { ("a2al", "A2AL") } else { ("markdown", "Markdown") };
    match args.json {
        true => output::json(&Answer { format, rule: rule.name(), reason: rule.reason() }),
        false => output::data(&format!("{title} (rule {}: {})", rule.name(), rule.reason())),
    }
}

fn message_at(path: &Path) -> Option<Input> {
    let input = path.is_file().then(|| Input::read(Some(path)).ok())??;
    Dialect::of(&input.text).map(|_| input)
}
