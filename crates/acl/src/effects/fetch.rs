//! One HTTP GET, within limits.

use std::io::{self, Read};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;
use std::{fmt, thread};

use flate2::read::MultiGzDecoder;
use reqwest::Url;
use reqwest::header::{ACCEPT_ENCODING, CONTENT_ENCODING, HeaderMap, HeaderName, LOCATION};
use tersely_system::http;

use super::{POLL_INTERVAL, Response};
use crate::stop::Stop;

const MAX_BODY_BYTES: usize = 10 << 20;
const MAX_TIME: Duration = Duration::from_secs(30);
const MAX_REDIRECTS: usize = 10;

/// Why a fetch has no response. No variant shows the URL, which may hold a key.
#[derive(Debug)]
pub(crate) enum FetchError {
    NotHttp,
    /// The URL is malformed, or its server can't be reached.
    Connect(tersely_system::Error),
    /// A redirect's `Location` is no URL.
    BadRedirect(Box<dyn std::error::Error + Send + Sync>),
    TooManyRedirects,
    /// The body broke off.
    Body(reqwest::Error),
    TooLarge,
    TimedOut(Duration),
    Stopped,
    /// The thread can't be started, or the body can't be unzipped.
    Io(io::Error),
}

impl fmt::Display for FetchError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotHttp => f.write_str("only http:// and https:// can be fetched"),
            Self::Connect(error) => error.fmt(f),
            Self::BadRedirect(error) => error.fmt(f),
            Self::TooManyRedirects => write!(f, "it redirects more than {MAX_REDIRECTS} times"),
            Self::Body(error) => error.fmt(f),
            Self::TooLarge => {
                write!(f, "it is larger than the limit of {} MiB", MAX_BODY_BYTES >> 20)
            }
            Self::TimedOut(timeout) => {
                write!(f, "no answer came within the timeout of {timeout:?}")
            }
            Self::Stopped => f.write_str("it was stopped"),
            Self::Io(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for FetchError {}

pub(super) fn fetch(url: &str, timeout: Duration, stop: &Stop) -> Result<Response, FetchError> {
    if !is_http(url) {
        return Err(FetchError::NotHttp);
    }
    let url = http::url(url).map_err(FetchError::Connect)?;

    // The request has a thread of its own, so that this one can watch for a stop. After a stop, that
    // thread ends by its timeout, and nobody wants its result.
    let (sender, receiver) = channel();
    thread::Builder::new()
        .spawn(move || sender.send(get_within(url, timeout.min(MAX_TIME))))
        .map_err(FetchError::Io)?;

    loop {
        match receiver.recv_timeout(POLL_INTERVAL) {
            Ok(outcome) => return outcome,
            Err(RecvTimeoutError::Timeout) if stop.is_requested() => {
                return Err(FetchError::Stopped);
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                tracing::error!("the thread of a fetch panicked");
                return Err(FetchError::Stopped);
            }
        }
    }
}

fn is_http(url: &str) -> bool {
    let Some((scheme, _)) = url.split_once("://") else { return false };
    scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https")
}

fn get_within(url: Url, timeout: Duration) -> Result<Response, FetchError> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(FetchError::Io)?;
    match runtime.block_on(async { tokio::time::timeout(timeout, get(url)).await }) {
        Ok(outcome) => outcome,
        Err(_) => Err(FetchError::TimedOut(timeout)),
    }
}

/// Follows redirects, each with a client for its own scheme.
async fn get(mut url: Url) -> Result<Response, FetchError> {
    for _ in 0..=MAX_REDIRECTS {
        let response =
            send(&url).await.map_err(|error| FetchError::Connect(http::failure(&url, error)))?;
        tracing::debug!(status = response.status().as_u16(), "a fetch is answered");
        let Some(location) = redirect_of(&response) else { return read(response).await };

        let next = url.join(location).map_err(|error| FetchError::BadRedirect(error.into()))?;
        url = http::url(next.as_str()).map_err(FetchError::Connect)?;
    }
    Err(FetchError::TooManyRedirects)
}

async fn send(url: &Url) -> reqwest::Result<reqwest::Response> {
    let client = http::client_for(url, MAX_TIME).user_agent("tersely").build()?;
    client.get(url.clone()).header(ACCEPT_ENCODING, "gzip").send().await
}

/// A redirect with no readable `Location` is the response itself.
fn redirect_of(response: &reqwest::Response) -> Option<&str> {
    if !response.status().is_redirection() {
        return None;
    }
    response.headers().get(LOCATION)?.to_str().ok()
}

async fn read(mut response: reqwest::Response) -> Result<Response, FetchError> {
    let mut body = Vec::new();
    while body.len() <= MAX_BODY_BYTES {
        match response.chunk().await {
            Ok(Some(chunk)) => body.extend_from_slice(&chunk),
            Ok(None) => break,
            Err(error) => return Err(FetchError::Body(error.without_url())),
        }
    }

    let headers = response.headers();
    if headers.get(CONTENT_ENCODING).is_some_and(|name| name == "gzip") {
        body = unzip(&body).map_err(FetchError::Io)?;
    }
    if body.len() > MAX_BODY_BYTES {
        return Err(FetchError::TooLarge);
    }

    Ok(Response {
        status: response.status().as_u16(),
        headers: headers.keys().map(|name| (name.to_string(), values_of(headers, name))).collect(),
        content: String::from_utf8_lossy(&body).into_owned(),
    })
}

/// Stops one byte past the limit, because a small body can unzip to any size.
fn unzip(zipped: &[u8]) -> io::Result<Vec<u8>> {
    let mut body = Vec::new();
    MultiGzDecoder::new(zipped).take(MAX_BODY_BYTES as u64 + 1).read_to_end(&mut body)?;
    Ok(body)
}

fn values_of(headers: &HeaderMap, name: &HeaderName) -> String {
    let values =
        headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
    values.collect::<Vec<_>>().join(", ")
}
