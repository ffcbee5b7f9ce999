//! `tersely codebook`

use std::path::{Path, PathBuf};

use serde::Serialize;
use tersely::{Codebook, Learned, Learner, ail};

use crate::cli::failure::{Failure, Result};
use crate::cli::find_files::SAMPLES;
use crate::cli::options::TokenizerOption;
use crate::cli::output::{self, counted};
use crate::cli::read_input::Input;

/// Learn the templates and names of your traffic once, for a system prompt
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely codebook learn samples.jsonl -o orders.book")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Learn a codebook from sample messages, and test it on some that are held back
    ///
    /// A book holds values from the samples, and goes to the model's provider. What looks like a
    /// credential is kept out; read the list of the others.
    #[command(after_help = "Examples:
  tersely codebook learn samples.jsonl -o orders.book
  tersely prompt --codebook orders.book
  tersely pack --codebook orders.book message.json")]
    Learn(Learn),
}

#[derive(clap::Args)]
struct Learn {
    /// JSON, JSON Lines or AIL with a message a line, or folders of them; stdin when it is `-` or absent
    #[arg(value_name = "SAMPLE")]
    samples: Vec<PathBuf>,

    /// Write the book to this file
    #[arg(short, long, value_name = "BOOK")]
    output: PathBuf,

    /// The most tokens that the book may take in a prompt
    #[arg(long, value_name = "N", default_value_t = 2000)]
    max_tokens: usize,

    #[command(flatten)]
    tokenizer: TokenizerOption,

    /// Write the report as JSON, on stdout
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report<'l> {
    name: &'l str,
    tokenizer: String,
    prompt_tokens: usize,
    learned_from: usize,
    tested_on: usize,
    tokens_without: usize,
    tokens_with: usize,
    pays_after: Option<usize>,
    worth_having: bool,
    literals: Vec<String>,
    withheld: &'l [String],
}

pub(crate) fn run(args: Args) -> Result<()> {
    let Command::Learn(args) = args.command;
    if args.output == Path::new("-") {
        return Err(Failure::usage("a book goes to a file")
            .with_hint("text that is packed with it needs that very book, so name one"));
    }
    let mut learner = Learner::new().max_tokens(args.max_tokens).tokenizer(args.tokenizer.load()?);
    SAMPLES
        .find(&args.samples)
        .into_iter()
        .try_for_each(|file| add(&mut learner, &file.read()?))?;
    let learned = learner.learn().map_err(|error| {
        Failure::new(error.message()).with_hint(error.hint().unwrap_or_default())
    })?;
    if learned.prompt_tokens > args.max_tokens {
        let message = format!(
            "even an empty book takes {} tokens, which is over --max-tokens",
            learned.prompt_tokens
        );
        return Err(Failure::new(message).with_hint("allow a few hundred at least"));
    }
    save(&learned.codebook, &args.output)?;
    let report = Report::new(&learned, args.tokenizer.name());
    if args.json {
        return output::json(&report);
    }
    output::note(&report.describe(&args.output));
    Ok(())
}

fn add(learner: &mut Learner, input: &Input) -> Result<()> {
    if input.is_json() || tersely::Dialect::of(&input.text).is_none() {
        return input.apply(|json| learner.add(json));
    }
    let whole = ail::decode(&input.text).map(|message| vec![message]);
    let lines = || {
        input.parts(&input.text.lines().filter(|line| !line.trim().is_empty()).collect::<Vec<_>>())
    };
    let messages =
        whole.or_else(|_| lines().iter().map(|line| line.apply(ail::decode)).collect())?;
    let forms: Vec<_> =
        messages.iter().map(|message| (message.to_json(), message.to_string())).collect();
    input.apply(|_| {
        tersely_pack::internal::add_spelled(
            learner,
            forms.iter().map(|(json, text)| (json.as_str(), text.as_str())),
        )
    })
}

/// Text that was packed with a book needs that very book, so an old one is kept under its name.
fn save(codebook: &Codebook, path: &Path) -> Result<()> {
    let old = path
        .is_file()
        .then(|| Input::read(Some(path)))
        .transpose()?
        .filter(|old| !old.text.trim().is_empty());
    if let Some(old) = old {
        let old: Codebook = old.apply(str::parse).map_err(|failure| {
            failure.with_hint("only a codebook is replaced; name another file")
        })?;
        let kept = path.with_added_extension(old.name());
        if old.name() != codebook.name() && !kept.exists() {
            output::new_file(&kept, &old.to_string())?;
            output::note(&format!(
                "The earlier book is now {}, for the text that was packed with it.",
                kept.display()
            ));
        }
    }
    output::file(path, &codebook.to_string())
}

impl<'l> Report<'l> {
    fn new(learned: &'l Learned, tokenizer: String) -> Self {
        let &Learned {
            prompt_tokens, learned_from, tested_on, tokens_without, tokens_with, ..
        } = learned;
        Self {
            name: learned.codebook.name(),
            tokenizer,
            prompt_tokens,
            learned_from,
            tested_on,
            tokens_without,
            tokens_with,
            pays_after: learned.pays_after(),
            worth_having: learned.is_worth_having(),
            literals: learned.codebook.literals(),
            withheld: &learned.withheld,
        }
    }

    fn describe(&self, path: &Path) -> String {
        let quoted = |texts: &[String]| {
            texts.iter().map(|text| format!("{text:?}")).collect::<Vec<_>>().join(" ")
        };
        let saved = 100.0 * (1.0 - self.tokens_with as f64 / self.tokens_without.max(1) as f64);
        let verdict = match self.pays_after.filter(|_| self.worth_having) {
            Some(messages) => {
                format!("the book pays for itself after {}", counted(messages, "message"))
            }
            None => "this book is not worth having: the messages have too little in common".into(),
        };
        let rows = [
            (
                "book",
                format!(
                    "{}: {}, {} tokens in a prompt ({})",
                    path.display(),
                    self.name,
                    self.prompt_tokens,
                    self.tokenizer
                ),
            ),
            (
                "samples",
                format!(
                    "learned from {}, tested on {} held back",
                    self.learned_from, self.tested_on
                ),
            ),
            (
                "saving",
                format!(
                    "{saved:.0}%: {} tokens with the book, {} without",
                    self.tokens_with, self.tokens_without
                ),
            ),
            ("verdict", verdict),
            (
                "values",
                if self.literals.is_empty() { "none".into() } else { quoted(&self.literals) },
            ),
            (
                "kept out",
                if self.withheld.is_empty() {
                    String::new()
                } else {
                    format!(
                        "what looks like a credential, an e-mail address or a phone number, under {}",
                        quoted(self.withheld)
                    )
                },
            ),
        ];
        output::table(
            rows.into_iter()
                .filter(|row| !row.1.is_empty())
                .map(|(label, text)| vec![label.into(), text])
                .collect(),
        )
    }
}
