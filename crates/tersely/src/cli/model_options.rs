//! The flags that name a model, and its key.

use std::time::Duration;

use tersely::Tokenizer;
use tersely::llm::Provider;
use tersely_agents::model::{Model, Observer, Options};
use tersely_system::http;

use crate::cli::connect::duration;
use crate::cli::failure::{Failure, Result};
use crate::cli::savings::Recording;

#[derive(clap::Args)]
#[command(next_help_heading = "The model")]
pub(crate) struct ModelOptions {
    /// Its name at the provider
    #[arg(long, value_name = "M", requires = "base_url")]
    pub(crate) model: Option<String>,

    /// What the provider's own client takes, like https://api.openai.com/v1
    #[arg(long, value_name = "URL", requires = "model")]
    pub(crate) base_url: Option<String>,

    /// Which API it speaks [default: anthropic if the URL says so, or else openai]
    #[arg(long, value_enum)]
    api: Option<Api>,

    /// The variable that holds the key [default: OPENAI_API_KEY or ANTHROPIC_API_KEY]
    #[arg(long, value_name = "VARIABLE")]
    key_env: Option<String>,

    /// How many tokens one reply may have, reasoning too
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

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Api {
    /// Chat Completions, which most servers speak
    Openai,
    /// Messages
    Anthropic,
}

/// The key in a variable that the user has named.
pub(crate) fn key_in(variable: &str) -> Result<String> {
    // What doesn't look like a variable's name may be the key itself, given by mistake.
    let is_name = variable.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    std::env::var(variable).map(|key| key.trim().into()).map_err(|_| {
        Failure::new(format!(
            "the variable {} is not set",
            if is_name { variable } else { "that you name" }
        ))
        .with_hint("give the name of a variable that reaches this process, and not its value")
    })
}

impl ModelOptions {
    pub(crate) fn connect(
        &self,
        source: &'static str,
        tokenizer: &Tokenizer,
        observer: Observer,
    ) -> Result<Model> {
        let (name, url) = self
            .model
            .as_ref()
            .zip(self.base_url.as_ref())
            .ok_or_else(|| Failure::usage("give --model and --base-url"))?;
        let base_url = http::url(url).map_err(Failure::usage)?;
        let (provider, variable) =
            match self.api.map_or(url.contains("anthropic"), |api| api == Api::Anthropic) {
                true => (Provider::Anthropic, "ANTHROPIC_API_KEY"),
                false => (Provider::OpenAi, "OPENAI_API_KEY"),
            };
        let key =
            self.key_env.as_deref().map(key_in).transpose()?.or_else(|| key_in(variable).ok());
        let options = Options {
            name: name.clone(),
            base_url,
            provider,
            key: key.filter(|key| !key.is_empty()),
            max_output: self.max_output.into(),
            timeout: self.timeout,
            retries: self.retries,
            recorder: self.recording.start(source, tokenizer),
            observer,
        };
        Model::new(options).map_err(Failure::new)
    }
}
