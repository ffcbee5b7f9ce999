//! One HTTP GET, within limits.

use std::io::Read;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use reqwest::Url;
use reqwest::header::{ACCEPT_ENCODING, CONTENT_ENCODING, HeaderMap, HeaderName, LOCATION};
use tersely_system::http;

use super::Response;
use crate::stop::Stop;

const LARGEST: u64 = 10 << 20;
const LONGEST: Duration = Duration::from_secs(30);
const MOST_REDIRECTS: usize = 10;

pub(super) fn fetch(url: &str, timeout: Duration, stop: &Stop) -> Result<Response, String> {
    if !url.split_once("://").is_some_and(|(scheme, _)| {
        ["http", "https"].iter().any(|own| own.eq_ignore_ascii_case(scheme))
    }) {
        return Err("only http:// and https:// can be fetched".into());
    }
    let url = http::url(url)?;
    let (sender, outcome) = channel();
    // If it is stopped, its thread ends by the timeout.
    std::thread::Builder::new()
        .spawn(move || sender.send(get_within(url, timeout.min(LONGEST))))
        .map_err(|error| error.to_string())?;
    loop {
        match outcome.recv_timeout(Duration::from_millis(20)) {
            Err(RecvTimeoutError::Timeout) if !stop.is_requested() => {}
            outcome => return outcome.map_err(|_| "it was stopped")?,
        }
    }
}

fn get_within(url: Url, timeout: Duration) -> Result<Response, String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let timed = async { tokio::time::timeout(timeout, get(url)).await };
    let outcome = runtime.map_err(|error| error.to_string())?.block_on(timed);
    outcome.map_err(|_| format!("no answer came within the timeout of {timeout:?}"))?
}

/// Follows redirects, each with a client for its own scheme.
async fn get(mut url: Url) -> Result<Response, String> {
    for _ in 0..=MOST_REDIRECTS {
        let failed = |error| http::failure(&url, error);
        let client =
            http::client_for(&url, LONGEST).user_agent("tersely").build().map_err(failed)?;
        let request = client.get(url.clone()).header(ACCEPT_ENCODING, "gzip");
        let response = request.send().await.map_err(failed)?;

        let location = response.headers().get(LOCATION).and_then(|value| value.to_str().ok());
        match location.filter(|_| response.status().is_redirection()) {
            Some(location) => {
                url = http::url(url.join(location).map_err(|error| error.to_string())?.as_str())?;
            }
            None => return read(response).await,
        }
    }
    Err(format!("it redirects more than {MOST_REDIRECTS} times"))
}

async fn read(mut response: reqwest::Response) -> Result<Response, String> {
    let mut bytes = Vec::new();
    while bytes.len() as u64 <= LARGEST
        && let Some(chunk) =
            response.chunk().await.map_err(|error| error.without_url().to_string())?
    {
        bytes.extend_from_slice(&chunk);
    }

    // The limit is on what is unzipped.
    if response.headers().get(CONTENT_ENCODING).is_some_and(|name| name == "gzip") {
        let zipped = std::mem::take(&mut bytes);
        let mut unzipped = flate2::read::MultiGzDecoder::new(&zipped[..]).take(LARGEST + 1);
        unzipped.read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    }
    if bytes.len() as u64 > LARGEST {
        return Err(format!("it is larger than the limit of {} MiB", LARGEST >> 20));
    }

    let headers = response.headers();
    Ok(Response {
        status: response.status().as_u16(),
        headers: headers.keys().map(|name| (name.to_string(), values_of(headers, name))).collect(),
        content: String::from_utf8_lossy(&bytes).into_owned(),
    })
}

fn values_of(headers: &HeaderMap, name: &HeaderName) -> String {
    let values =
        headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
    values.collect::<Vec<_>>().join(", ")
}
