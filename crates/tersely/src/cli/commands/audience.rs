//! `tersely audience`

use std::path::{Path, PathBuf};

use serde::Serialize;
use tersely::Dialect;
use tersely::a2al::Audience;
use tracing::debug;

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
    /// The path that you will write to. If a message is already there, it is taken as the one that you are answering
    path: Option<PathBuf>,

    /// The message that you are answering. Reads stdin if this is `-`, or if you give neither this nor PATH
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
    let answered = args.answered_message()?;
    let earlier = args.thread.load()?;

    let mut audience = Audience::new();
    if args.human {
        audience = audience.human_reader();
    }
    if let Some(path) = args.destination() {
        // A relative path from within an agent-only folder doesn't name that folder.
        let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
        audience = audience.path(&path.to_string_lossy());
    }
    if let Some(input) = &answered {
        audience = input.apply(|text| audience.reply_to(text, traffic(&earlier)))?;
    }

    print(&audience, args.json)
}

impl Args {
    fn destination(&self) -> Option<&Path> {
        self.path.as_deref().filter(|&path| path != "-")
    }

    fn answered_message(&self) -> Result<Option<Input>> {
        if self.reply_to.is_none() {
            if let Some(path) = self.destination() {
                return Ok(message_at(path));
            }
            // `--human` settles the answer, so there is no need to wait for stdin.
            if self.human {
                return Ok(None);
            }
        }
        Input::read(self.reply_to.as_deref()).map(Some)
    }
}

/// The message in the file at `path`, if there is one.
fn message_at(path: &Path) -> Option<Input> {
    if !path.is_file() {
        return None;
    }
    let Ok(input) = Input::read(Some(path)) else {
        debug!("the file at the destination can't be read as text, so it is no message");
        return None;
    };
    if Dialect::of(&input.text).is_some() { Some(input) } else { None }
}

fn print(audience: &Audience, is_json: bool) -> Result<()> {
    let rule = audience.rule();
    if is_json {
        let format = if rule.wants_a2al() { "a2al" } else { "markdown" };
        return output::json(&Answer { format, rule: rule.name(), reason: rule.reason() });
    }

    let format = if rule.wants_a2al() { "A2AL" } else { "Markdown" };
    output::data(&format!("{format} (rule {}: {})", rule.name(), rule.reason()))
}
