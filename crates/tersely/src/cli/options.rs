//! The flags that several commands share.

use std::path::{Path, PathBuf};

use tersely::a2al::Vocabulary;
use tersely::ail::Extensions;
use tersely::{Codebook, Level, Packer, Tokenizer};
use tersely_rewrite::Rewriter;

use crate::cli::failure::{Failure, Result};
use crate::cli::find_files::{MESSAGES, YAML};
use crate::cli::read_input::Input;
use crate::cli::settings::Settings;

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
    #[command(flatten)]
    level: LevelOption,

    /// Put first a line that explains the constructs used, unless it would undo the saving
    #[arg(long)]
    legend: bool,

    #[command(flatten)]
    pub(crate) tokenizer: TokenizerOption,
}

impl PackOptions {
    pub(crate) fn rewriter(&self, tokenizer: Tokenizer) -> Rewriter {
        Rewriter { level: self.level.level(), tokenizer, ..Rewriter::default() }
    }

    pub(crate) fn load(&self) -> Result<(Packer, Tokenizer)> {
        let tokenizer = self.tokenizer.load()?;
        Ok((self.level.packer().legend(self.legend).tokenizer(tokenizer.clone()), tokenizer))
    }
}

#[derive(clap::Args)]
pub(crate) struct LevelOption {
    /// How much of the notation to use
    #[arg(long, value_enum, default_value = "full")]
    level: LevelName,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LevelName {
    /// Bare values and tables only, for small models
    Plain,
    /// Templates, defaults, patterns and names too
    Full,
}

impl LevelOption {
    pub(crate) fn level(&self) -> Level {
        match self.level {
            LevelName::Plain => Level::Plain,
            LevelName::Full => Level::Full,
        }
    }

    pub(crate) fn packer(&self) -> Packer {
        Packer::new().level(self.level())
    }
}

#[derive(clap::Args)]
pub(crate) struct AgentOption {
    /// The agent's name on the bus
    #[arg(long = "as", value_name = "NAME", env = AGENT, required = true)]
    name: Option<String>,

    /// Marks what `tersely install` wrote
    #[arg(long, hide = true)]
    installed: bool,
}

const AGENT: &str = "TERSELY_AGENT";

impl AgentOption {
    /// The agents of one project share its settings, so in an install the variable wins, and then `installed`.
    pub(crate) fn name_or(&self, installed: Option<String>) -> String {
        let own = std::env::var(AGENT).ok().filter(|name| !name.is_empty());
        own.or(installed).filter(|_| self.installed).or(self.name.clone()).unwrap_or_default()
    }
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Dialect {
    /// Commands, like A→B:DO:task:build
    Ail,
    /// Notes under a header, like from=A; to=B; date=2026-05-13; topic=build
    A2al,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Language {
    /// Commands, like A→B:DO:task:build
    Ail,
    /// Notes under a header, like from=A; to=B; date=2026-05-13; topic=build
    A2al,
    /// Workflows, like project.build() && test()
    Acl,
}

impl From<Dialect> for Language {
    fn from(dialect: Dialect) -> Self {
        match dialect {
            Dialect::Ail => Self::Ail,
            Dialect::A2al => Self::A2al,
        }
    }
}

#[derive(clap::Args)]
pub(crate) struct ExtensionOption {
    /// Load the extension schemas in FILE: META:ext:NAME|schema:{…}. May be repeated
    #[arg(long = "ext", value_name = "FILE")]
    schemas: Vec<PathBuf>,
}

impl ExtensionOption {
    pub(crate) fn is_given(&self) -> bool {
        !self.schemas.is_empty()
    }

    pub(crate) fn load(&self) -> Result<Extensions> {
        let mut extensions = Extensions::new();
        for file in &self.schemas {
            Input::read(Some(file))?.apply(|text| extensions.load(text))?;
        }
        Ok(extensions)
    }
}

#[derive(clap::Args)]
pub(crate) struct VocabularyOption {
    /// Add the terms of a .yaml file or a folder of them, beside those of tersely.toml. May be repeated
    #[arg(long = "vocab", value_name = "PATH")]
    vocabularies: Vec<PathBuf>,
}

impl VocabularyOption {
    pub(crate) fn load(&self) -> Result<Vocabulary> {
        load_vocabulary(
            Vocabulary::new(),
            &[&Settings::load()?.vocab[..], &self.vocabularies].concat(),
        )
    }
}

pub(crate) fn load_vocabulary(mut vocabulary: Vocabulary, paths: &[PathBuf]) -> Result<Vocabulary> {
    for file in paths.chunks(1).flat_map(|path| YAML.find(path)) {
        file.read()?.apply(|yaml| vocabulary.load(yaml))?;
    }
    Ok(vocabulary)
}

#[derive(clap::Args)]
pub(crate) struct DomainOption {
    /// The terms of these domains, such as security or azure
    #[arg(long = "domain", value_name = "NAME", num_args = 1.., value_delimiter = ',')]
    domains: Vec<String>,
}

impl DomainOption {
    pub(crate) fn names(&self) -> Vec<&str> {
        self.domains.iter().map(String::as_str).collect()
    }
}

#[derive(clap::Args)]
pub(crate) struct ThreadOption {
    /// Look for the rest of a note's thread in this file or folder. May be repeated
    #[arg(long = "thread-files", value_name = "PATH")]
    threads: Vec<PathBuf>,
}

impl ThreadOption {
    pub(crate) fn load(&self) -> Result<Vec<Input>> {
        if self.threads.is_empty() { Ok(Vec::new()) } else { MESSAGES.read_readable(&self.threads) }
    }
}

#[derive(clap::Args)]
pub(crate) struct CodebookOption {
    /// Use the definitions of this file, from `tersely codebook learn`
    #[arg(long, value_name = "BOOK")]
    codebook: Option<PathBuf>,
}

/// Unpacks a text, with the book that `--codebook` gave if there is one.
pub(crate) fn unpack_with(
    codebook: Option<&Codebook>,
    packed: &str,
) -> std::result::Result<String, tersely::Error> {
    codebook.map_or_else(|| tersely::unpack(packed), |codebook| codebook.unpack(packed))
}

impl CodebookOption {
    pub(crate) fn load(&self) -> Result<Option<Codebook>> {
        self.codebook.as_deref().map(|path| Input::read(Some(path))?.apply(str::parse)).transpose()
    }
}

/// Reads a flag's count.
pub(crate) fn positive(text: &str) -> std::result::Result<std::num::NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "write a whole number, 1 or more")
}
