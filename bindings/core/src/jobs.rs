//! The calls that keep no state.

use serde::Deserialize;
use tersely::llm::{Provider, Shrinker, Tools};
use tersely::{Codebook, Learner};

use crate::fault::{Result, options};
use crate::messages::{self, DialectName, Encoding, extensions};
use crate::packing::{LevelName, Packing, tokenizer};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Job {
    Pack(Packing),
    Unpack {},
    Count {
        tokenizer: Option<String>,
    },
    Learn {
        #[serde(alias = "maxTokens")]
        max_tokens: Option<usize>,
        tokenizer: Option<String>,
    },
    Encode(Encoding),
    Decode {
        lenient: Option<bool>,
    },
    DecodeNote {
        lenient: Option<bool>,
    },
    Check {
        strict: Option<bool>,
        extensions: Option<String>,
    },
    Expand {
        extensions: Option<String>,
    },
    Prompt {
        dialect: DialectName,
        extensions: Option<String>,
    },
    Shrink(Shrinking),
    Restore(Shrinking),
    Definitions {
        provider: ProviderName,
        extensions: Option<String>,
    },
    Call {
        sender: String,
        tool: String,
        extensions: Option<String>,
    },
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Shrinking {
    only: Vec<String>,
    skip: Vec<String>,
    level: LevelName,
    tokenizer: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum ProviderName {
    Openai,
    OpenaiResponses,
    Anthropic,
}

impl Shrinking {
    fn shrinker(self) -> Result<Shrinker> {
        let shrinker = Shrinker::new()
            .level(self.level.into())
            .tokenizer(tokenizer(self.tokenizer.as_deref())?);
        let shrinker = self.only.into_iter().fold(shrinker, Shrinker::only);
        Ok(self.skip.into_iter().fold(shrinker, Shrinker::skip))
    }
}

impl From<ProviderName> for Provider {
    fn from(name: ProviderName) -> Self {
        match name {
            ProviderName::Openai => Self::OpenAi,
            ProviderName::OpenaiResponses => Self::OpenAiResponses,
            ProviderName::Anthropic => Self::Anthropic,
        }
    }
}

fn tools(registrations: Option<&str>, codebook: Option<&Codebook>) -> Result<Tools> {
    Ok(codebook
        .into_iter()
        .fold(Tools::new().extensions(extensions(registrations)?), Tools::codebook))
}

fn learn(lines: &str, mut learner: Learner) -> Result<String> {
    if !lines.is_empty() {
        learner.add(lines)?;
    }
    Ok(learner.learn()?.codebook.to_string())
}

/// Reads the text of a codebook.
pub fn codebook(text: &str) -> Result<Codebook> {
    Ok(text.parse()?)
}

/// Does a job on a text.
pub fn run(job: &str, text: &str, codebook: Option<&Codebook>) -> Result<String> {
    Ok(match options(job)? {
        Job::Pack(packing) => packing.packer(codebook)?.pack(text)?,
        Job::Unpack {} => {
            codebook.map_or_else(|| tersely::unpack(text), |codebook| codebook.unpack(text))?
        }
        Job::Count { tokenizer: name } => tokenizer(name.as_deref())?.count(text)?.to_string(),
        Job::Learn { max_tokens, tokenizer: name } => learn(
            text,
            max_tokens
                .into_iter()
                .fold(Learner::new().tokenizer(tokenizer(name.as_deref())?), Learner::max_tokens),
        )?,
        Job::Encode(encoding) => messages::encode(text, encoding)?,
        Job::Decode { lenient } => messages::decode(text, lenient == Some(true))?.to_json(),
        Job::DecodeNote { lenient } => {
            messages::decode_note(text, lenient == Some(true))?.to_json()
        }
        Job::Check { strict, extensions: own } => {
            messages::check(text, strict == Some(true), extensions(own.as_deref())?)
        }
        Job::Expand { extensions: own } => messages::expand(text, &extensions(own.as_deref())?)?,
        Job::Prompt { dialect, extensions: own } => {
            messages::prompt(dialect, &extensions(own.as_deref())?)?
        }
        Job::Shrink(shrinking) => shrinking.shrinker()?.shrink(text)?,
        Job::Restore(shrinking) => shrinking.shrinker()?.restore(text)?,
        Job::Definitions { provider, extensions } => {
            tools(extensions.as_deref(), codebook)?.definitions(provider.into())?
        }
        Job::Call { sender, tool, extensions } => {
            tools(extensions.as_deref(), codebook)?.message(&sender, &tool, text)?.to_json()
        }
    })
}
