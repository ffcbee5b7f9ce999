//! A client of a model, through Chat Completions or Anthropic Messages.

mod chat;
mod retry;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Client, Response, StatusCode, Url};
use serde_json::Value;
use tersely_pack::internal::printable;
use tersely_stats::Recorder;
use tersely_system::http::{self, joined};

pub(crate) use chat::{Chat, Reply};

use crate::tools::Provider;

const LONGEST_REPLY: usize = 32 << 20;

/// Tells the person what is going on.
pub type Observer = Arc<dyn Fn(&str) + Send + Sync>;

/// Where a model is, and how patient to be with it.
pub struct Options {
    /// Its name.
    pub name: String,
    /// The URL that the provider's own client would be given.
    pub base_url: Url,
    /// `OpenAi` or `Anthropic`.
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
    /// Whether the provider has refused to be made to call a tool, as it does while a model thinks.
    chooses_freely: AtomicBool,
}

/// Why a model gave no reply.
#[derive(Debug)]
pub struct Failure {
    /// What happened, without the key.
    pub message: String,
    /// Whether the fault lies in this one request, so that others may succeed.
    pub is_of_request: bool,
}

impl Model {
    /// Sets one up. Nothing is sent yet.
    ///
    /// # Errors
    ///
    /// The key can't stand in a header, or TLS can't be set up.
    pub fn new(options: Options) -> Result<Self, String> {
        let (base, mut headers) = (&options.base_url, HeaderMap::new());
        let (path, name, scheme) = match options.provider {
            Provider::Anthropic => ("/v1/messages", "x-api-key", ""),
            _ if base.path() == "/" => ("/v1/chat/completions", "authorization", "Bearer "),
            _ => ("/chat/completions", "authorization", "Bearer "),
        };
        if let Some(key) = &options.key {
            let mut value = HeaderValue::from_str(&format!("{scheme}{key}"))
                .map_err(|_| "the API key holds a control character")?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        if options.provider == Provider::Anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        let builder = http::client_for(base, options.timeout)
            .timeout(options.timeout)
            .default_headers(headers);
        let client = builder
            .user_agent(concat!("tersely/", env!("CARGO_PKG_VERSION")))
            .build()
            .map_err(|error| http::failure(base, error))?;
        Ok(Self { url: joined(base, path), client, options, chooses_freely: false.into() })
    }

    fn host(&self) -> &str {
        self.url.host_str().unwrap_or_default()
    }

    /// The model's next turn, of at most `max_output` tokens.
    pub(crate) async fn ask(&self, chat: &Chat, max_output: i64) -> Result<Reply, Failure> {
        let mut attempt = 0;
        loop {
            let must_call = !self.chooses_freely.load(Ordering::Relaxed);
            let body =
                chat.request(&self.options, max_output.min(self.options.max_output), must_call);
            let (failure, pause) = match self.post(body).await {
                Ok((status, _, body)) if status.is_success() => return self.reply(&body),
                Ok((StatusCode::BAD_REQUEST, _, body))
                    if must_call && body.to_string().contains("tool_choice") =>
                {
                    self.chooses_freely.store(true, Ordering::Relaxed);
                    continue;
                }
                Ok((status, headers, body)) => (
                    self.refusal(status, &body),
                    retry::after_refusal(status, &headers, &body, attempt),
                ),
                Err(message) => {
                    (Failure { message, is_of_request: false }, Some(retry::backoff(attempt)))
                }
            };
            let Some(pause) = pause.filter(|_| attempt < self.options.retries) else {
                return Err(failure);
            };
            (self.options.observer)(&format!(
                "{}; trying again in {:.1} s",
                failure.message,
                pause.as_secs_f64()
            ));
            tokio::time::sleep(pause).await;
            attempt += 1;
        }
    }

    async fn post(&self, body: String) -> Result<(StatusCode, HeaderMap, Value), String> {
        let failed = |error| http::failure(&self.url, error);
        let request =
            self.client.post(self.url.clone()).header(CONTENT_TYPE, "application/json").body(body);
        let (mut response, mut bytes): (Response, _) =
            (request.send().await.map_err(failed)?, Vec::new());
        while let Some(chunk) =
            response.chunk().await.map_err(failed)?.filter(|_| bytes.len() <= LONGEST_REPLY)
        {
            bytes.extend_from_slice(&chunk);
        }
        let body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        // Some routers say 200 at once, and put the real status in the body.
        let stated = body["error"]["code"]
            .as_u64()
            .and_then(|code| StatusCode::from_u16(code.try_into().ok()?).ok());
        let status = match response.status() {
            own if own.is_success() && body["error"].is_object() => {
                stated.filter(|status| !status.is_success()).unwrap_or(StatusCode::BAD_GATEWAY)
            }
            own => own,
        };
        Ok((status, std::mem::take(response.headers_mut()), body))
    }

    fn reply(&self, body: &Value) -> Result<Reply, Failure> {
        let reply = Reply::read(self.options.provider, body).ok_or_else(|| Failure {
            message: format!(
                "{} answered, but not as that API does; check --base-url and --api",
                self.host()
            ),
            is_of_request: false,
        })?;
        if let Some(recorder) = self.options.recorder.as_ref().filter(|_| reply.usage.requests > 0)
        {
            recorder.bill(
                self.host().into(),
                body["model"].as_str().unwrap_or(&self.options.name).into(),
                reply.usage,
            );
        }
        Ok(reply)
    }

    fn refusal(&self, status: StatusCode, body: &Value) -> Failure {
        let said = [&body["error"]["message"], &body["error"], &body["message"]]
            .into_iter()
            .find_map(Value::as_str)
            .unwrap_or_default();
        let advice = match status.as_u16() {
            // A provider may repeat a wrong key, in whole or in part.
            401 => ": the API key is missing or wrong".into(),
            _ if said.is_empty() => String::new(),
            _ => format!(
                ": {:.500}",
                printable(
                    &self
                        .options
                        .key
                        .iter()
                        .fold(said.to_owned(), |said, key| said.replace(key, "…"))
                )
            ),
        };
        Failure {
            message: format!("{} answered {}{advice}", self.host(), status.as_u16()),
            // Anthropic answers 400 when an account has no credit.
            is_of_request: matches!(status.as_u16(), 400 | 413 | 422)
                && !said.contains("credit balance")
                && !said.contains("usage limit"),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn what_a_base_and_a_path_share_stands_once() {
        for (base, path, whole) in [
            ("", "/v1/messages", "/v1/messages"),
            ("/v1/", "/v1/messages", "/v1/messages"),
            ("/v1", "/messages", "/v1/messages"),
            ("/api/v1", "/v1/messages", "/api/v1/messages"),
            ("/av1", "/v1/messages", "/av1/v1/messages"),
            ("/v1", "//other.example/a", "/v1//other.example/a"),
        ] {
            let url = super::joined(&format!("http://a.example{base}").parse().unwrap(), path);
            assert_eq!(url.as_str(), format!("http://a.example{whole}"));
        }
    }
}
