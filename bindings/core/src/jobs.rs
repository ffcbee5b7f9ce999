//! The calls that keep no state.

use serde::Deserialize;
use tersely::llm::{Provider, Tools};
use tersely::{Codebook, Learner};

use crate::fault::Result;
use crate::json::parse_options;
use crate::messages::{self, DialectName, Encoding, load_extensions};
use crate::packing::{Packing, load_tokenizer};
use crate::shrinking::{Rewriting, Shrinking, rewritten_json};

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
    ShrinkWithSaving(Shrinking),
    Rewrite(Rewriting),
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

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum ProviderName {
    Openai,
    OpenaiResponses,
    Anthropic,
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
    let mut tools = Tools::new().extensions(load_extensions(registrations)?);
    if let Some(codebook) = codebook {
        tools = tools.codebook(codebook);
    }
    Ok(tools)
}

/// Learns a codebook from JSON Lines, and gives its text.
fn learn(lines: &str, max_tokens: Option<usize>, tokenizer: Option<&str>) -> Result<String> {
    let mut learner = Learner::new().tokenizer(load_tokenizer(tokenizer)?);
    if let Some(max_tokens) = max_tokens {
        learner = learner.max_tokens(max_tokens);
    }

    if !lines.is_empty() {
        learner.add(lines)?;
    }
    Ok(learner.learn()?.codebook.to_string())
}

/// Reads the text of a codebook.
pub fn codebook(text: &str) -> Result<Codebook> {
    Ok(text.parse()?)
}

/// Does a job on a text. `job` is a JSON object whose one key names it, as in `{"pack": {}}`.
pub fn run(job: &str, text: &str, codebook: Option<&Codebook>) -> Result<String> {
    Ok(match parse_options(job)? {
        Job::Pack(packing) => packing.packer(codebook)?.pack(text)?,
        Job::Unpack {} => match codebook {
            Some(codebook) => codebook.unpack(text)?,
            None => tersely::unpack(text)?,
        },
        Job::Count { tokenizer } => load_tokenizer(tokenizer.as_deref())?.count(text)?.to_string(),
        Job::Learn { max_tokens, tokenizer } => learn(text, max_tokens, tokenizer.as_deref())?,
        Job::Encode(encoding) => messages::encode(text, encoding)?,
        Job::Decode { lenient } => messages::decode(text, lenient == Some(true))?.to_json(),
        Job::DecodeNote { lenient } => {
            messages::decode_note(text, lenient == Some(true))?.to_json()
        }
        Job::Check { strict, extensions } => {
            messages::check(text, strict == Some(true), load_extensions(extensions.as_deref())?)
        }
        Job::Expand { extensions } => {
            messages::expand(text, &load_extensions(extensions.as_deref())?)?
        }
        Job::Prompt { dialect, extensions } => {
            messages::prompt(dialect, &load_extensions(extensions.as_deref())?)?
        }
        Job::Shrink(shrinking) => shrinking.shrinker()?.shrink(text)?,
        Job::ShrinkWithSaving(shrinking) => {
            rewritten_json(&shrinking.shrinker()?.shrink_with_saving(text)?)
        }
        Job::Rewrite(rewriting) => rewritten_json(&rewriting.rewrite(text)?),
        Job::Restore(shrinking) => shrinking.shrinker()?.restore(text)?,
        Job::Definitions { provider, extensions } => {
            tools(extensions.as_deref(), codebook)?.definitions(provider.into())?
        }
        Job::Call { sender, tool, extensions } => {
            tools(extensions.as_deref(), codebook)?.message(&sender, &tool, text)?.to_json()
        }
    })
}
