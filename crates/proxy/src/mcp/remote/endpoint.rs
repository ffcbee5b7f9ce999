//! Where a remote server is, and how to connect to it.

use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Url, redirect};
use tersely_system::http;

use crate::Error;

const MAX_REDIRECTS: usize = 5;

/// A tool may work for long without a word, and the client cancels what it has given up on.
const READ_TIMEOUT: Duration = Duration::from_secs(3600);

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
    pub fn new(url: &str, headers: &[String]) -> Result<Self, Error> {
        let url = http::url(url)?;

        let mut parsed = HeaderMap::new();
        for (index, line) in headers.iter().enumerate() {
            let (name, value) = parse_header(line, index + 1)?;
            parsed.append(name, value);
        }
        Ok(Self { url, headers: parsed })
    }

    pub(super) fn host(&self) -> &str {
        http::host_of(&self.url)
    }

    pub(super) fn client(&self) -> Result<Client, Error> {
        let origin = self.url.origin();
        // Another origin must not get the user's headers, and 301 to 303 would lose the message.
        let redirects = redirect::Policy::custom(move |attempt| {
            let is_safe =
                attempt.url().origin() == origin && matches!(attempt.status().as_u16(), 307 | 308);
            if is_safe && attempt.previous().len() < MAX_REDIRECTS {
                attempt.follow()
            } else {
                attempt.stop()
            }
        });

        http::client_for(&self.url, READ_TIMEOUT)
            .user_agent(concat!("tersely/", env!("CARGO_PKG_VERSION")))
            .default_headers(self.headers.clone())
            .redirect(redirects)
            .build()
            .map_err(|error| Error::Http(self.unreachable(error)))
    }

    pub(super) fn unreachable(&self, error: reqwest::Error) -> tersely_system::Error {
        http::failure(&self.url, error)
    }
}

/// An error names a malformed header by its `number`, as any part of the line may be a key.
fn parse_header(line: &str, number: usize) -> Result<(HeaderName, HeaderValue), Error> {
    let (name, value) = line.split_once(':').ok_or(Error::MalformedHeader { number })?;
    let name: HeaderName = name.trim().parse().map_err(|_| Error::MalformedHeader { number })?;

    let Ok(mut value) = HeaderValue::from_bytes(value.trim().as_bytes()) else {
        return Err(Error::BadHeaderValue(name));
    };
    value.set_sensitive(true);
    Ok((name, value))
}
