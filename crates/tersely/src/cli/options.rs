//! The flags that several commands share.

use std::path::{Path, PathBuf};

use tersely::a2al::Vocabulary;
use tersely::ail::Extensions;
use tersely::{Codebook, Level, Packer, Tokenizer};
use tersely_hosts::entry::AGENT_VARIABLE;
use tersely_rewrite::Rewriter;
use tracing::debug;

use crate::cli::acting_agent::from_variable;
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
        let not_built_in = match self.name().parse::<Tokenizer>() {
            Ok(tokenizer) => {
                debug!(%tokenizer, "chose a built-in tokenizer");
                return Ok(tokenizer);
            }
            Err(error) => error,
        };

        // A bare word that names no file is most likely a misspelled name.
        let path: &Path = &self.tokenizer;
        let is_bare_word = path.extension().is_none() && path.components().count() == 1;
        if is_bare_word && !path.exists() {
            return Err(Failure::usage(not_built_in.message())
                .with_hint("use o200k, cl100k, llama3, mistral, or the path of a tokenizer.json"));
        }

        debug!("loading a tokenizer from a file");
        if path.is_dir() {
            load_tokenizer(&path.join("tokenizer.json"))
        } else {
            load_tokenizer(path)
        }
    }
}

fn load_tokenizer(path: &Path) -> Result<Tokenizer> {
    hide_panics_of_tokenizers();
    Input::read(Some(path))?.apply(Tokenizer::from_json)
}

/// The library catches the panics of the `tokenizers` crate and returns them as errors, so they needn't be printed too.
fn hide_panics_of_tokenizers() {
    let print_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|location| location.file().contains("tokenizers-")) {
            print_panic(panic);
        }
    }));
}

/// Counts the tokens of a text that belongs to no input in particular.
pub(crate) fn count_tokens(tokenizer: &Tokenizer, text: &str) -> Result<usize> {
    tokenizer.count(text).map_err(|error| Failure::new(error.message()))
}

#[derive(clap::Args)]
pub(crate) struct PackOptions {
    #[command(flatten)]
    level: LevelOption,

    /// Add a line that explains the notation used, for a model. If that line costs more than packing saves,
    /// `pack` writes minified JSON instead
    #[arg(long)]
    legend: bool,

    #[command(flatten)]
    pub(crate) tokenizer: TokenizerOption,
}

impl PackOptions {
    pub(crate) fn rewriter(&self, tokenizer: Tokenizer) -> Rewriter {
        Rewriter { level: self.level.level(), tokenizer, ..Rewriter::default() }
    }

    pub(crate) fn packer(&self, tokenizer: Tokenizer) -> Packer {
        Packer::new().level(self.level.level()).legend(self.legend).tokenizer(tokenizer)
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
}

#[derive(clap::Args)]
pub(crate) struct AgentOption {
    /// The agent's name on the bus
    #[arg(long = "as", value_name = "NAME", env = AGENT_VARIABLE, required = true)]
    name: Option<String>,

    /// Marks what `tersely install` wrote
    #[arg(long, hide = true)]
    installed: bool,
}

impl AgentOption {
    /// Whether every window of a coding agent asks for this name, so that each needs one of its own.
    pub(crate) fn is_shared(&self) -> bool {
        self.installed && from_variable().is_none()
    }

    /// The agent's name.
    ///
    /// All agents of a project share the command line that `tersely install` wrote. So there,
    /// `TERSELY_AGENT` comes first, then `installed`, and only then `--as`.
    pub(crate) fn name_or(&self, installed: Option<String>) -> String {
        if self.installed
            && let Some(name) = from_variable().or(installed)
        {
            return name;
        }

        // clap requires `--as` of each command that asks for the name, and the bus refuses an empty one.
        self.name.clone().unwrap_or_default()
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

impl From<Dialect> for tersely::Dialect {
    fn from(dialect: Dialect) -> Self {
        match dialect {
            Dialect::Ail => Self::Ail,
            Dialect::A2al => Self::A2al,
        }
    }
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
    /// Load the terms of a .yaml file or a folder, in addition to those that tersely.toml names. May be repeated
    #[arg(long = "vocab", value_name = "PATH")]
    vocabularies: Vec<PathBuf>,
}

impl VocabularyOption {
    pub(crate) fn load(&self) -> Result<Vocabulary> {
        let mut vocabulary = Vocabulary::new();
        let settings = Settings::load()?;
        for path in settings.vocab.iter().chain(&self.vocabularies) {
            add_terms(&mut vocabulary, path)?;
        }
        Ok(vocabulary)
    }
}

/// Adds the terms of a YAML file, or of a folder of them.
pub(crate) fn add_terms(vocabulary: &mut Vocabulary, path: &Path) -> Result<()> {
    for file in YAML.find_at(path) {
        file.read()?.apply(|yaml| vocabulary.load(yaml))?;
    }
    Ok(())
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
        // With no paths, `read_readable` would read stdin.
        if self.threads.is_empty() {
            return Ok(Vec::new());
        }
        MESSAGES.read_readable(&self.threads)
    }
}

#[derive(clap::Args)]
pub(crate) struct CodebookOption {
    /// Use the definitions of this file, from `tersely codebook learn`
    #[arg(long, value_name = "BOOK")]
    codebook: Option<PathBuf>,
}

impl CodebookOption {
    pub(crate) fn load(&self) -> Result<Option<Codebook>> {
        let Some(path) = &self.codebook else { return Ok(None) };
        let codebook = Input::read(Some(path))?.apply(str::parse)?;
        Ok(Some(codebook))
    }
}

/// Unpacks a text, with the book that `--codebook` gave if there is one.
pub(crate) fn unpack_with(
    codebook: Option<&Codebook>,
    packed: &str,
) -> std::result::Result<String, tersely::Error> {
    match codebook {
        Some(codebook) => codebook.unpack(packed),
        None => tersely::unpack(packed),
    }
}
