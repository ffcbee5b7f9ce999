//! Reads a message in whichever dialect it is in.

use clap::ValueEnum;
use tersely::a2al::{self, Note, Traffic};
use tersely::{Message, Problem, ail};
use tersely_message::internal::begins_like_ail;
use tracing::debug;

use crate::cli::failure::{Failure, Result};
use crate::cli::options::{Dialect, Language};
use crate::cli::read_input::Input;

/// A message in either dialect.
pub(crate) enum Parsed {
    Command(Message),
    Note(Note),
}

/// `D` is the choice of `--dialect`: only `check` reads workflows too.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub(crate) struct ReadOptions<D: ValueEnum + Clone + Send + Sync + 'static = Dialect> {
    /// Read the input as this dialect instead of detecting it
    #[arg(long, value_enum)]
    dialect: Option<D>,

    /// Extract the message from a model's reply, repair small mistakes, and report each repair
    #[arg(long)]
    pub(crate) lenient: bool,
}

impl ReadOptions {
    pub(crate) const PLAIN: Self = Self { dialect: None, lenient: false };
}

impl<D: ValueEnum + Copy + Into<Language> + Send + Sync> ReadOptions<D> {
    pub(crate) fn is_note(&self, input: &Input) -> bool {
        if let Some(dialect) = self.dialect {
            return dialect.into() == Language::A2al;
        }
        if let Some(dialect) = tersely::Dialect::of(&input.text) {
            return dialect == tersely::Dialect::A2al;
        }

        // With `--lenient`, a text in neither dialect is most likely a reply that has AIL in it.
        if self.lenient {
            return false;
        }
        // Otherwise it is most likely a note that lacks its header.
        !input.is_blank() && !input.is_json() && !input.is_line() && !input.name().ends_with(".ail")
    }

    /// Whether an input is a document or a letter, and no attempt at a message.
    pub(crate) fn is_prose(&self, input: &Input) -> bool {
        let is_meant_as_message =
            self.dialect.is_some() || self.lenient || input.name().ends_with(".ail");
        if is_meant_as_message || input.is_blank() {
            return false;
        }

        match tersely::Dialect::of(&input.text) {
            // A document may have a line like `TODO: x` anywhere, and each other line would be a fault.
            Some(tersely::Dialect::Ail) => {
                let is_document = input.name().ends_with(".md") || !begins_like_ail(&input.text);
                is_document && !has_a_command_first(&input.text)
            }
            Some(_) => false,
            None => !input.is_json(),
        }
    }

    pub(crate) fn is_acl(&self, input: &Input) -> bool {
        if let Some(dialect) = self.dialect {
            return dialect.into() == Language::Acl;
        }
        if input.name().ends_with(".acl") {
            return true;
        }

        // A note that quotes a workflow is still a note.
        tersely::acl::is_acl(&input.text)
            && tersely::Dialect::of(&input.text) != Some(tersely::Dialect::A2al)
    }

    pub(crate) fn read(&self, input: &Input) -> Result<Parsed> {
        if input.is_blank() {
            return Err(input
                .refuse("the input is empty")
                .with_hint("give a message in AIL or A2AL"));
        }

        if self.is_note(input) {
            self.read_note(input).map(Parsed::Note)
        } else {
            self.read_command(input).map(Parsed::Command)
        }
    }

    fn read_note(&self, input: &Input) -> Result<Note> {
        if !self.lenient {
            return input.apply(a2al::decode);
        }
        let (note, repairs) = input.apply(a2al::decode_lenient)?;
        report_repairs(input, &repairs);
        Ok(note)
    }

    fn read_command(&self, input: &Input) -> Result<Message> {
        if !self.lenient {
            return ail::decode(&input.text).map_err(|problem| blame_command(input, &problem));
        }
        let (message, repairs) = input.apply(ail::decode_lenient)?;
        report_repairs(input, &repairs);
        Ok(message)
    }
}

/// Whether the first line is a valid command, or has a route.
fn has_a_command_first(text: &str) -> bool {
    let first = text.trim_start().lines().next().unwrap_or("");
    let head = first.split(':').next().unwrap_or(first);
    let has_route = begins_like_ail(first) && (head.contains('→') || head.contains("->"));
    has_route || ail::decode(first).is_ok() || ail::decode(text).is_ok()
}

/// The library's hint can't name a flag, so this one does.
fn blame_command(input: &Input, problem: &Problem) -> Failure {
    let failure = input.blame(problem);
    if problem.code() == "several-messages" {
        return failure
            .with_hint("read them with --lines, or add a line of --- and a body that they share");
    }
    failure
}

fn report_repairs(input: &Input, repairs: &[Problem]) {
    for repair in repairs {
        input.blame(repair).report();
    }
}

/// Gathers the notes of some inputs.
pub(crate) fn traffic<'a>(inputs: impl IntoIterator<Item = &'a Input>) -> Traffic<'a> {
    let mut traffic = Traffic::new();
    for input in inputs {
        // The traffic keeps a faulty text too. `check` reports it, and other commands may skip it.
        if let Err(problem) = traffic.add(input.name(), &input.text) {
            debug!(code = problem.code(), "an input is not a valid note");
        }
    }
    traffic
}
