//! The flags that several commands share.

use std::path::{Path, PathBuf};

use tersely::ail::{self, Extensions};
use tersely::{Level, Message, Packer, Tokenizer};

use crate::failure::{Failure, Result};
use crate::input::Input;

#[derive(clap::Args)]
pub(crate) struct TokenizerOption {
    /// o200k, cl100k, llama3, mistral, or the path of a tokenizer.json
    #[arg(long, value_name = "NAME|FILE", default_value = "o200k")]
    tokenizer: PathBuf,
}

impl TokenizerOption {
    pub(crate) fn name(&self) -> String {
        self.tokenizer.display().to_string()
    }

    pub(crate) fn load(&self) -> Result<Tokenizer> {
        let path: &Path = &self.tokenizer;
        let is_plain_word = path.extension().is_none() && path.components().count() == 1;
        match self.name().parse::<Tokenizer>() {
            Ok(tokenizer) => Ok(tokenizer),
            Err(error) if is_plain_word && !path.exists() => Err(Failure::usage(error.message())
                .with_hint("use o200k, cl100k, llama3, mistral, or the path of a tokenizer.json")),
            Err(_) if path.is_dir() => load_file(&path.join("tokenizer.json")),
            Err(_) => load_file(path),
        }
    }
}

fn load_file(path: &Path) -> Result<Tokenizer> {
    // The library turns the `tokenizers` crate's panics into errors, which say it better.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|location| location.file().contains("tokenizers-")) {
            report(panic);
        }
    }));
    Input::read(Some(path))?.apply(Tokenizer::from_json)
}

#[derive(clap::Args)]
pub(crate) struct PackOptions {
    /// How much of the notation to use
    #[arg(long, value_enum, default_value = "full")]
    level: LevelName,

    /// Put first a line that explains the constructs used, unless it would undo the saving
    #[arg(long)]
    legend: bool,

    #[command(flatten)]
    pub(crate) tokenizer: TokenizerOption,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LevelName {
    /// Bare values and tables only, for small models
    Plain,
    /// Templates, defaults, patterns and names too
    Full,
}

impl PackOptions {
    pub(crate) fn load(&self) -> Result<(Packer, Tokenizer)> {
        let level = match self.level {
            LevelName::Plain => Level::Plain,
            LevelName::Full => Level::Full,
        };
        let tokenizer = self.tokenizer.load()?;
        Ok((Packer::new().level(level).legend(self.legend).tokenizer(tokenizer.clone()), tokenizer))
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Dialect {
    /// Commands, like A→B:DO:task:build
    Ail,
}

#[derive(clap::Args)]
pub(crate) struct ExtensionOption {
    /// Load the extension schemas in FILE: META:ext:NAME|schema:{…}. May be repeated
    #[arg(long = "ext", value_name = "FILE")]
    schemas: Vec<PathBuf>,
}

impl ExtensionOption {
    pub(crate) fn load(&self) -> Result<Extensions> {
        let mut extensions = Extensions::new();
        for file in &self.schemas {
            Input::read(Some(file))?.apply(|text| extensions.load(text))?;
        }
        Ok(extensions)
    }
}

#[derive(clap::Args)]
pub(crate) struct ReadOptions {
    /// Read it as this dialect
    #[arg(long, value_enum)]
    dialect: Option<Dialect>,

    /// Recover the message from what a model wrote around and within it, and say what was repaired
    #[arg(long)]
    lenient: bool,
}

impl ReadOptions {
    pub(crate) fn read(&self, input: &Input) -> Result<Message> {
        let Dialect::Ail = self.dialect.unwrap_or(Dialect::Ail);
        if !self.lenient {
            return input.apply(ail::decode);
        }
        let (message, repairs) = input.apply(ail::decode_lenient)?;
        repairs.iter().for_each(|repair| _ = input.blame(repair).report());
        Ok(message)
    }
}
