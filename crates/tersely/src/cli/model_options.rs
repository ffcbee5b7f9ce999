//! The flags that name a model, and its key.

use std::time::Duration;

use tersely::Tokenizer;
use tersely::llm::Provider;
use tersely_agents::model::{Model, Observer, Options};
use tersely_system::http;
use tracing::debug;

use crate::cli::failure::{Failure, Result};
use crate::cli::flag_values::duration;
use crate::cli::ledger_options::Recording;

#[derive(clap::Args)]
#[command(next_help_heading = "The model")]
pub(crate) struct ModelOptions {
    /// The model's name at the provider
    #[arg(long, value_name = "M", requires = "base_url")]
    pub(crate) model: Option<String>,

    /// The provider's base URL, like https://api.openai.com/v1
    #[arg(long, value_name = "URL", requires = "model")]
    pub(crate) base_url: Option<String>,

    /// The provider's API [default: anthropic if the URL contains that word, openai-responses for api.openai.com, or
    /// else openai]
    #[arg(long, value_enum)]
    api: Option<Api>,

    /// The variable that holds the key [default: OPENAI_API_KEY or ANTHROPIC_API_KEY]
    #[arg(long, value_name = "VARIABLE")]
    key_env: Option<String>,

    /// The most tokens for one reply, including reasoning
    #[arg(long, value_name = "TOKENS", default_value = "4096", value_parser = clap::value_parser!(u32).range(1..))]
    max_output: u32,

    /// How long one request may take
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "10m")]
    timeout: Duration,

    /// How often a request is sent again after a rate limit, an overload or a broken connection
    #[arg(long, value_name = "N", default_value = "6")]
    retries: u32,

    #[command(flatten)]
    recording: Recording,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Api {
    /// Chat Completions, which most servers speak
    Openai,
    /// Responses, which OpenAI's current models need for tools
    #[value(alias = "responses")]
    OpenaiResponses,
    /// Messages
    Anthropic,
}

/// The key in an environment variable that the user has named.
pub(crate) fn key_from_env(variable: &str) -> Result<String> {
    if let Ok(key) = std::env::var(variable) {
        return Ok(key.trim().into());
    }

    // What doesn't look like a variable's name may be the key itself, given by mistake.
    let is_name = variable.chars().all(|letter| letter.is_ascii_uppercase() || letter == '_');
    let name = if is_name { variable } else { "that you name" };
    Err(Failure::new(format!("the variable {name} is not set"))
        .with_hint("give the name of a variable that reaches this process, and not its value"))
}

impl ModelOptions {
    /// `source` is the name under which the model's usage is recorded.
    pub(crate) fn connect(
        &self,
        source: &'static str,
        tokenizer: &Tokenizer,
        observer: Observer,
    ) -> Result<Model> {
        let (Some(name), Some(url)) = (&self.model, &self.base_url) else {
            return Err(Failure::usage("give --model and --base-url"));
        };
        let base_url = http::url(url).map_err(Failure::usage)?;

        let api = self.api();
        let key = self.key(api)?;
        debug!(?api, has_key = key.is_some(), "chose the model's API");

        let options = Options {
            name: name.clone(),
            base_url,
            provider: api.provider(),
            key,
            max_output: self.max_output.into(),
            timeout: self.timeout,
            retries: self.retries,
            recorder: self.recording.start(source, tokenizer),
            observer,
        };
        Model::new(options).map_err(Failure::new)
    }

    fn api(&self) -> Api {
        match (self.api, &self.base_url) {
            (Some(api), _) => api,
            (None, Some(url)) if url.contains("anthropic") => Api::Anthropic,
            (None, Some(url)) if url.contains("api.openai.com") => Api::OpenaiResponses,
            (None, _) => Api::Openai,
        }
    }

    /// Where usage and savings are recorded.
    pub(crate) fn ledger(&self) -> Option<std::path::PathBuf> {
        self.recording.path()
    }

    /// The name of the variable that holds the key.
    pub(crate) fn key_variable(&self) -> &str {
        self.key_env.as_deref().unwrap_or(self.api().default_key_variable())
    }

    fn key(&self, api: Api) -> Result<Option<String>> {
        let key = match &self.key_env {
            Some(variable) => Some(key_from_env(variable)?),
            // A local server needs no key, so the default variable may be unset.
            None => key_from_env(api.default_key_variable()).ok(),
        };
        Ok(key.filter(|key| !key.is_empty()))
    }
}

impl Api {
    fn provider(self) -> Provider {
        match self {
            Self::Openai => Provider::OpenAi,
            Self::OpenaiResponses => Provider::OpenAiResponses,
            Self::Anthropic => Provider::Anthropic,
        }
    }

    fn default_key_variable(self) -> &'static str {
        match self {
            Self::Openai | Self::OpenaiResponses => "OPENAI_API_KEY",
            Self::Anthropic => "ANTHROPIC_API_KEY",
        }
    }
}
