//! Reads a message in whichever dialect it is in.

use clap::ValueEnum;
use tersely::a2al::{self, Note, Traffic};
use tersely::{Message, Problem, ail};

use crate::cli::failure::Result;
use crate::cli::options::{Dialect, Language};
use crate::cli::read_input::Input;

pub(crate) enum Read {
    Command(Message),
    Note(Note),
}

/// `D` is the choice of `--dialect`: only `check` reads workflows too.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub(crate) struct ReadOptions<D: ValueEnum + Clone + Send + Sync + 'static = Dialect> {
    /// Read it as this dialect, whatever it looks like
    #[arg(long, value_enum)]
    dialect: Option<D>,

    /// Recover the message from what a model wrote around and within it, and say what was repaired
    #[arg(long)]
    pub(crate) lenient: bool,
}

impl ReadOptions {
    pub(crate) const PLAIN: Self = Self { dialect: None, lenient: false };
}

impl<D: ValueEnum + Copy + Into<Language> + Send + Sync> ReadOptions<D> {
    /// A text in neither dialect is most likely a note without its header, or a reply with AIL in it.
    pub(crate) fn is_note(&self, input: &Input) -> bool {
        match self.dialect {
            Some(dialect) => dialect.into() == Language::A2al,
            None => match tersely::Dialect::of(&input.text) {
                Some(dialect) => dialect == tersely::Dialect::A2al,
                None => {
                    !self.lenient
                        && !input.text.trim().is_empty()
                        && !input.is_json()
                        && !input.is_line()
                        && !input.name().ends_with(".ail")
                }
            },
        }
    }

    /// A note may quote a workflow, and stays a note.
    pub(crate) fn is_acl(&self, input: &Input) -> bool {
        let is_like = || {
            tersely::acl::is_acl(&input.text)
                && tersely::Dialect::of(&input.text) != Some(tersely::Dialect::A2al)
        };
        match self.dialect {
            Some(dialect) => dialect.into() == Language::Acl,
            None => input.name().ends_with(".acl") || is_like(),
        }
    }

    pub(crate) fn read(&self, input: &Input) -> Result<Read> {
        if input.text.trim().is_empty() {
            return Err(input
                .refuse("the input is empty")
                .with_hint("give a message in AIL or A2AL"));
        }
        match (self.is_note(input), self.lenient) {
            (true, true) => repaired(input, a2al::decode_lenient).map(Read::Note),
            (true, false) => input.apply(a2al::decode).map(Read::Note),
            (false, true) => repaired(input, ail::decode_lenient).map(Read::Command),
            (false, false) => ail::decode(&input.text).map(Read::Command).map_err(|problem| {
                match problem.code() {
                    "several-messages" => input.blame(&problem).with_hint(
                        "read them with --lines, or add a line of --- and a body that they share",
                    ),
                    _ => input.blame(&problem),
                }
            }),
        }
    }
}

type Repaired<T> = std::result::Result<(T, Vec<Problem>), Problem>;

fn repaired<T>(input: &Input, decode: fn(&str) -> Repaired<T>) -> Result<T> {
    let (read, repairs) = input.apply(decode)?;
    repairs.iter().for_each(|repair| _ = input.blame(repair).report());
    Ok(read)
}

/// The notes of some inputs. What is wrong with one is for the traffic's reader to report, or to pass over.
pub(crate) fn traffic<'a>(inputs: impl IntoIterator<Item = &'a Input>) -> Traffic<'a> {
    let mut traffic = Traffic::new();
    inputs.into_iter().for_each(|input| _ = traffic.add(input.name(), &input.text));
    traffic
}
