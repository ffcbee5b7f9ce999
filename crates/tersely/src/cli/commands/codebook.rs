//! `tersely codebook`

use std::path::{Path, PathBuf};

use serde::Serialize;
use tersely::{Codebook, Learned, Learner, Message, ail};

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
    /// A book holds values from the samples, and goes to the model's provider. Values that look like credentials are
    /// left out. Review the other values, which this command lists.
    #[command(after_help = "Examples:
  tersely codebook learn samples.jsonl -o orders.book
  tersely prompt --codebook orders.book
  tersely pack --codebook orders.book message.json")]
    Learn(Learn),
}

#[derive(clap::Args)]
struct Learn {
    /// JSON, JSON Lines or AIL with one message per line, or folders of them. Reads stdin if this is `-` or missing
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
        return Err(Failure::usage("a book goes to a file").with_hint(
            "packed text can be unpacked only with the same book, so name a file to keep it in",
        ));
    }

    let learned = learn(&args)?;
    keep_earlier_book(&args.output, &learned.codebook)?;
    output::file(&args.output, &learned.codebook.to_string())?;

    let report = Report::new(&learned, args.tokenizer.name());
    if args.json {
        return output::json(&report);
    }
    output::note(&report.describe(&args.output));
    Ok(())
}

fn learn(args: &Learn) -> Result<Learned> {
    let mut learner = Learner::new().max_tokens(args.max_tokens).tokenizer(args.tokenizer.load()?);
    for file in SAMPLES.find(&args.samples) {
        add_samples(&mut learner, &file.read()?)?;
    }

    let learned = learner.learn().map_err(|error| Failure::from_fault(&error))?;
    if learned.prompt_tokens > args.max_tokens {
        let message = format!(
            "even an empty book takes {} tokens, which is over --max-tokens",
            learned.prompt_tokens
        );
        return Err(Failure::new(message).with_hint("allow a few hundred at least"));
    }
    Ok(learned)
}

fn add_samples(learner: &mut Learner, input: &Input) -> Result<()> {
    if input.is_json() || tersely::Dialect::of(&input.text).is_none() {
        return input.apply(|json| learner.add(json));
    }

    // The book packs a message's JSON form, and has to beat its AIL.
    let messages = read_commands(input)?;
    let forms: Vec<_> =
        messages.iter().map(|message| (message.to_json(), message.to_string())).collect();
    let samples = forms.iter().map(|(json, ail)| (json.as_str(), ail.as_str()));
    tersely_pack::internal::add_spelled(learner, samples).map_err(|error| input.blame(&error))
}

/// Reads the input as one message or, failing that, as a message a line.
fn read_commands(input: &Input) -> Result<Vec<Message>> {
    if let Ok(message) = ail::decode(&input.text) {
        return Ok(vec![message]);
    }

    let lines: Vec<_> = input.text.lines().filter(|line| !line.trim().is_empty()).collect();
    input.parts(&lines).iter().map(|line| line.apply(ail::decode)).collect()
}

/// Copies the book at `path` to a file with its name, as text that was packed with it needs that very book.
fn keep_earlier_book(path: &Path, new: &Codebook) -> Result<()> {
    if !path.is_file() {
        return Ok(());
    }
    let file = Input::read(Some(path))?;
    if file.is_blank() {
        return Ok(());
    }

    let earlier: Codebook = file
        .apply(str::parse)
        .map_err(|failure| failure.with_hint("only a codebook is replaced; name another file"))?;
    let copy = path.with_added_extension(earlier.name());
    if earlier.name() == new.name() || copy.exists() {
        return Ok(());
    }

    output::new_file(&copy, &earlier.to_string())?;
    output::note(&format!(
        "The earlier book is now {}, for the text that was packed with it.",
        copy.display()
    ));
    Ok(())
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
        let Self { name, tokenizer, prompt_tokens, learned_from, tested_on, .. } = self;
        let book =
            format!("{}: {name}, {prompt_tokens} tokens in a prompt ({tokenizer})", path.display());
        let samples = format!("learned from {learned_from}, tested on {tested_on} held back");
        let values = if self.literals.is_empty() { "none".into() } else { quoted(&self.literals) };

        let mut rows = vec![
            output::row(&["book", &book]),
            output::row(&["samples", &samples]),
            output::row(&["saving", &self.saving()]),
            output::row(&["verdict", &self.verdict()]),
            output::row(&["values", &values]),
        ];
        if !self.withheld.is_empty() {
            let withheld = format!(
                "what looks like a credential, an e-mail address or a phone number, under {}",
                quoted(self.withheld)
            );
            rows.push(output::row(&["kept out", &withheld]));
        }
        output::table(rows)
    }

    fn saving(&self) -> String {
        let &Self { tokens_with, tokens_without, .. } = self;
        let percent = 100.0 * (1.0 - tokens_with as f64 / tokens_without.max(1) as f64);
        format!("{percent:.0}%: {tokens_with} tokens with the book, {tokens_without} without")
    }

    fn verdict(&self) -> String {
        match self.pays_after {
            Some(messages) if self.worth_having => {
                format!("the book pays for itself after {}", counted(messages, "message"))
            }
            _ => "this book is not worth having: the messages have too little in common".into(),
        }
    }
}

fn quoted(texts: &[String]) -> String {
    let quoted: Vec<_> = texts.iter().map(|text| format!("{text:?}")).collect();
    quoted.join(" ")
}
