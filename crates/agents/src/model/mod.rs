//! A client of a model, through OpenAI's Chat Completions or Responses, or Anthropic Messages.

mod chat;
mod reply;
mod retry;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Client, StatusCode, Url};
use serde_json::Value;
use tersely_pack::internal::printable;
use tersely_stats::Recorder;
use tersely_system::http;
use tracing::{debug, warn};

pub(crate) use chat::{CallResult, Chat};
pub(crate) use reply::{Reply, ToolCall};

use crate::tools::Provider;

const MAX_RESPONSE_BYTES: usize = 32 << 20;

/// Tells the person what is going on.
pub type Observer = Arc<dyn Fn(&str) + Send + Sync>;

/// Where a model is, and how long to wait for it.
pub struct Options {
    /// Its name.
    pub name: String,
    /// The URL that the provider's own client would be given.
    pub base_url: Url,
    /// The API that it speaks.
    pub provider: Provider,
    /// The API key, where one is needed.
    pub key: Option<String>,
    /// How many tokens one reply may have.
    pub max_output: i64,
    /// How long one request may take.
    pub timeout: Duration,
    /// How often a request is sent again.
    pub retries: u32,
    /// Where the usage is recorded.
    pub recorder: Option<Recorder>,
    /// Is told of retries.
    pub observer: Observer,
}

/// One model at one provider.
pub struct Model {
    pub(crate) options: Options,
    url: Url,
    client: Client,
    /// Whether a request may force a tool call. A provider refuses that while a model thinks.
    can_force_tools: AtomicBool,
}

/// Why a model can't be set up.
#[derive(Debug)]
pub enum SetupError {
    /// The API key can't be sent in a header.
    InvalidKey,
    /// The HTTP client can't be built, as when TLS can't be set up.
    Client(tersely_system::Error),
}

impl fmt::Display for SetupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InvalidKey => f.write_str("the API key holds a control character"),
            Self::Client(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for SetupError {}

/// Why a model gave no reply.
#[derive(Debug)]
pub struct Failure {
    /// What happened, without the key.
    pub message: String,
    /// Whether the fault may lie in this one request, so that others may succeed.
    pub is_of_request: bool,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

/// A provider's response, read to its end.
struct Response {
    status: StatusCode,
    headers: HeaderMap,
    /// Null if the body is not JSON.
    body: Value,
}

impl Response {
    fn refuses_tool_choice(&self) -> bool {
        self.status == StatusCode::BAD_REQUEST && self.body.to_string().contains("tool_choice")
    }

    /// The provider's own words about an error. They are empty if it gave none.
    fn error_text(&self) -> &str {
        let candidates =
            [&self.body["error"]["message"], &self.body["error"], &self.body["message"]];
        candidates.into_iter().find_map(Value::as_str).unwrap_or_default()
    }
}

impl Model {
    /// Sets one up. Nothing is sent yet.
    ///
    /// # Errors
    ///
    /// The key can't be sent in a header, or TLS can't be set up.
    pub fn new(options: Options) -> Result<Self, SetupError> {
        let base = &options.base_url;
        let path = match options.provider {
            Provider::Anthropic => "/v1/messages",
            Provider::OpenAiResponses if base.path() == "/" => "/v1/responses",
            Provider::OpenAiResponses => "/responses",
            _ if base.path() == "/" => "/v1/chat/completions",
            _ => "/chat/completions",
        };
        let url = http::joined(base, path);

        let client = http::client_for(base, options.timeout)
            .timeout(options.timeout)
            .default_headers(default_headers(&options)?)
            .user_agent(concat!("tersely/", env!("CARGO_PKG_VERSION")))
            .build()
            .map_err(|error| SetupError::Client(http::failure(base, error)))?;
        Ok(Self { options, url, client, can_force_tools: AtomicBool::new(true) })
    }

    fn host(&self) -> &str {
        http::host_of(&self.url)
    }

    /// The model's next turn, of at most `max_output` tokens.
    pub(crate) async fn ask(&self, chat: &Chat, max_output: i64) -> Result<Reply, Failure> {
        let max_output = max_output.min(self.options.max_output);
        let mut attempt = 0;
        loop {
            let must_call = self.can_force_tools.load(Ordering::Relaxed);
            let request = chat.request(&self.options, max_output, must_call);

            let (failure, pause) = match self.post(request).await {
                Ok(response) if response.status.is_success() => {
                    return self.read_reply(&response.body);
                }
                Ok(response) if must_call && response.refuses_tool_choice() => {
                    debug!("the provider refuses a forced tool call; asking without one");
                    self.can_force_tools.store(false, Ordering::Relaxed);
                    continue;
                }
                Ok(response) => {
                    let Response { status, headers, body } = &response;
                    debug!(status = status.as_u16(), attempt, "the provider refused a request");
                    (self.refusal(&response), retry::after_refusal(*status, headers, body, attempt))
                }
                Err(error) => {
                    debug!(attempt, "the provider can't be reached");
                    let message = http::failure(&self.url, error).to_string();
                    (Failure { message, is_of_request: false }, Some(retry::backoff(attempt)))
                }
            };

            let Some(pause) = pause else { return Err(failure) };
            if attempt >= self.options.retries {
                return Err(failure);
            }
            let seconds = pause.as_secs_f64();
            (self.options.observer)(&format!("{failure}; trying again in {seconds:.1} s"));
            tokio::time::sleep(pause).await;
            attempt += 1;
        }
    }

    /// The error holds the URL, so it must go through [`http::failure`] before it is shown.
    async fn post(&self, request: String) -> reqwest::Result<Response> {
        let post = self.client.post(self.url.clone()).header(CONTENT_TYPE, "application/json");
        let mut response = post.body(request).send().await?;

        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            if bytes.len() > MAX_RESPONSE_BYTES {
                warn!(limit = MAX_RESPONSE_BYTES, "the provider's response is too large to read");
                break;
            }
            bytes.extend_from_slice(&chunk);
        }

        // A proxy's error page is not JSON, and its status still says whether to retry.
        let body = serde_json::from_slice(&bytes).unwrap_or_else(|error| {
            debug!(kind = ?error.classify(), bytes = bytes.len(), "the response is not JSON");
            Value::Null
        });
        let status = real_status(response.status(), &body);
        Ok(Response { status, headers: std::mem::take(response.headers_mut()), body })
    }

    /// Reads the body of a successful response, and records its usage.
    fn read_reply(&self, body: &Value) -> Result<Reply, Failure> {
        let Some(reply) = Reply::read(self.options.provider, body) else {
            let host = self.host();
            let message =
                format!("{host} answered, but not as that API does; check --base-url and --api");
            return Err(Failure { message, is_of_request: false });
        };
        debug!(calls = reply.calls.len(), is_cut_off = reply.is_cut_off, "the model replied");

        if let Some(recorder) = &self.options.recorder
            && reply.usage.requests > 0
        {
            let model = body["model"].as_str().unwrap_or(&self.options.name);
            recorder.bill(self.host(), model, reply.usage);
        }
        Ok(reply)
    }

    fn refusal(&self, response: &Response) -> Failure {
        let status = response.status.as_u16();
        let error_text = response.error_text();

        let mut message = format!("{} answered {status}", self.host());
        if status == 401 {
            // The provider's words are left out, as they may repeat part of the key.
            message += ": the API key is missing or wrong";
        } else if !error_text.is_empty() {
            message += &format!(": {:.500}", printable(&self.without_key(error_text)));
        }

        if self.options.provider == Provider::OpenAi
            && error_text.to_lowercase().contains("responses")
        {
            message += " (`--api openai-responses` speaks that API)";
        }

        // Anthropic answers 400 when an account has no credit.
        let is_of_account =
            error_text.contains("credit balance") || error_text.contains("usage limit");
        Failure { message, is_of_request: matches!(status, 400 | 413 | 422) && !is_of_account }
    }

    fn without_key(&self, text: &str) -> String {
        match &self.options.key {
            Some(key) => text.replace(key, "…"),
            None => text.to_owned(),
        }
    }
}

fn default_headers(options: &Options) -> Result<HeaderMap, SetupError> {
    let is_anthropic = options.provider == Provider::Anthropic;
    let mut headers = HeaderMap::new();

    if let Some(key) = &options.key {
        let (name, credential) = if is_anthropic {
            ("x-api-key", key.clone())
        } else {
            ("authorization", format!("Bearer {key}"))
        };
        let mut value = HeaderValue::from_str(&credential).map_err(|_| SetupError::InvalidKey)?;
        value.set_sensitive(true);
        headers.insert(name, value);
    }

    if is_anthropic {
        headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
    }
    Ok(headers)
}

/// Some routers answer 200 at once, and put the real status in the body.
fn real_status(status: StatusCode, body: &Value) -> StatusCode {
    if !status.is_success() || !body["error"].is_object() {
        return status;
    }
    match status_in(&body["error"]) {
        Some(stated) if !stated.is_success() => stated,
        _ => StatusCode::BAD_GATEWAY,
    }
}

fn status_in(error: &Value) -> Option<StatusCode> {
    let code = u16::try_from(error["code"].as_u64()?).ok()?;
    StatusCode::from_u16(code).ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn what_a_base_and_a_path_share_is_used_once() {
        for (base, path, whole) in [
            ("", "/v1/messages", "/v1/messages"),
            ("/v1/", "/v1/messages", "/v1/messages"),
            ("/v1", "/messages", "/v1/messages"),
            ("/api/v1", "/v1/messages", "/api/v1/messages"),
            ("/av1", "/v1/messages", "/av1/v1/messages"),
            ("/v1", "//other.example/a", "/v1//other.example/a"),
        ] {
            let url =
                super::http::joined(&format!("http://a.example{base}").parse().unwrap(), path);
            assert_eq!(url.as_str(), format!("http://a.example{whole}"));
        }
    }
}
