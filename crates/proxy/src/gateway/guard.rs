//! Refuses what a web page sends, and paths that climb out of the upstream.
//!
//! The upstream's URL may hold credentials, so whoever can reach the gateway can spend them.

use std::net::IpAddr;

use axum::http::StatusCode;
use axum::http::header::{self, HeaderMap};
use percent_encoding::percent_decode_str;
use reqwest::Url;

use super::Refusal;

/// Who may call the gateway.
pub(super) struct Guard {
    pub(super) allowed_hosts: Vec<String>,
    /// On another address, clients use names that we can't know.
    pub(super) is_on_loopback: bool,
}

impl Guard {
    pub(super) fn check(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let text = |name| Some(String::from_utf8_lossy(headers.get(name)?.as_bytes()));

        // A page whose own name has been pointed at this machine is of the same origin to its browser.
        if let Some(host) = text(header::HOST.as_str())
            && self.is_on_loopback
        {
            let name = host_of(&format!("http://{host}"));
            if !self.allows(&name) && address_in(&name).is_none() {
                return Err(forbidden(&format!("the host {name:.80}")));
            }
        }

        match text(header::ORIGIN.as_str()) {
            Some(origin) if self.allows(&host_of(&origin)) => Ok(()),
            Some(origin) => Err(forbidden(&format!("pages of {origin:.80}"))),
            None if text("sec-fetch-site").is_some_and(|site| site == "cross-site") => {
                Err(forbidden("pages of other sites"))
            }
            None => Ok(()),
        }
    }

    fn allows(&self, host: &str) -> bool {
        matches!(host, "localhost" | "host.docker.internal")
            || host.ends_with(".localhost")
            || address_in(host).is_some_and(|address| address.is_loopback())
            || self.allowed_hosts.iter().any(|allowed| allowed.eq_ignore_ascii_case(host))
    }
}

/// What isn't a URL, such as the origin `null`, stands for itself.
fn host_of(url: &str) -> String {
    let host = Url::parse(url).ok().and_then(|url| url.host_str().map(String::from));
    host.unwrap_or_else(|| url.into())
}

fn address_in(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

fn forbidden(whom: &str) -> Refusal {
    let message = format!("it doesn't serve {whom}; `--allow-host NAME` allows a name");
    Refusal(StatusCode::FORBIDDEN, message)
}

/// Servers differ in what they decode before they follow `..`, so no spelling of it passes.
pub(super) fn check_path(path: &str) -> Result<(), Refusal> {
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    if !path.starts_with('/') || decoded.split(['/', '\\', ';']).any(|segment| segment == "..") {
        return Err(Refusal(StatusCode::BAD_REQUEST, "the path leads outside the upstream".into()));
    }
    Ok(())
}
