//! The flags that several commands share.

use std::path::{Path, PathBuf};

use tersely::{Level, Packer, Tokenizer};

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
    Input::read_file(path)?.apply(Tokenizer::from_json)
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
