//! Where a remote server is, and how to connect to it.

use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Url, redirect};
use tersely_system::http;

/// A tool may work for long without a word, and the client cancels what it has given up on.
const LONGEST_SILENCE: Duration = Duration::from_secs(3600);

/// The URL of a server, and the user's headers. Either may hold a key, so no error repeats them.
pub struct Endpoint {
    pub(super) url: Url,
    headers: HeaderMap,
}

impl Endpoint {
    /// Checks a URL, and headers like `Name: value`.
    ///
    /// # Errors
    ///
    /// One of them is not well formed.
    pub fn new(url: &str, headers: &[String]) -> Result<Self, String> {
        let url = http::url(url)?;
        let header = |(place, line): (usize, &String)| {
            let (name, value) = line.split_once(':').unwrap_or_default();
            let name = name.trim().parse::<HeaderName>();
            let name =
                name.map_err(|_| format!("header {} is not like `Name: value`", place + 1))?;
            let value = HeaderValue::from_bytes(value.trim().as_bytes());
            let mut value =
                value.map_err(|_| format!("the header {name} holds a control character"))?;
            value.set_sensitive(true);
            Ok((name, value))
        };
        Ok(Self {
            url,
            headers: headers.iter().enumerate().map(header).collect::<Result<_, String>>()?,
        })
    }

    pub(super) fn host(&self) -> &str {
        self.url.host_str().unwrap_or_default()
    }

    pub(super) fn client(&self) -> Result<Client, String> {
        let origin = self.url.origin();
        // Another origin must not get the user's headers, and 301 to 303 would lose the message.
        let redirects = redirect::Policy::custom(move |attempt| {
            let is_safe =
                attempt.url().origin() == origin && matches!(attempt.status().as_u16(), 307 | 308);
            if is_safe && attempt.previous().len() < 5 { attempt.follow() } else { attempt.stop() }
        });
        let builder = http::client_for(&self.url, LONGEST_SILENCE)
            .user_agent(concat!("tersely/", env!("CARGO_PKG_VERSION")));
        builder
            .default_headers(self.headers.clone())
            .redirect(redirects)
            .build()
            .map_err(|error| self.failure(error))
    }

    pub(super) fn failure(&self, error: reqwest::Error) -> String {
        http::failure(&self.url, error).into()
    }
}
