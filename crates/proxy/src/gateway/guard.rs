//! Refuses what a web page sends, and paths that climb out of the upstream.
//!
//! The upstream's URL may hold credentials, so whoever can reach the gateway can spend them.

use std::borrow::Cow;
use std::net::IpAddr;

use axum::http::header::{self, AsHeaderName, HeaderMap};
use percent_encoding::percent_decode_str;
use reqwest::Url;

use super::refusal::Refusal;

/// Who may call the gateway.
pub(super) struct Guard {
    pub(super) allowed_hosts: Vec<String>,
    /// `Host` is checked only on loopback. Elsewhere clients use names that the gateway can't know.
    pub(super) is_on_loopback: bool,
}

impl Guard {
    pub(super) fn check(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        // DNS rebinding: a page whose name points at this machine is same-origin to its browser.
        if let Some(host) = header_text(headers, header::HOST)
            && self.is_on_loopback
        {
            let name = host_of(&format!("http://{host}"));
            if !self.allows(&name) && address_in(&name).is_none() {
                return Err(Refusal::Host(name));
            }
        }

        if let Some(origin) = header_text(headers, header::ORIGIN) {
            if !self.allows(&host_of(&origin)) {
                return Err(Refusal::Origin(origin.into_owned()));
            }
        } else if header_text(headers, "sec-fetch-site").is_some_and(|site| site == "cross-site") {
            return Err(Refusal::CrossSite);
        }
        Ok(())
    }

    fn allows(&self, host: &str) -> bool {
        matches!(host, "localhost" | "host.docker.internal")
            || host.ends_with(".localhost")
            || address_in(host).is_some_and(|address| address.is_loopback())
            || self.allowed_hosts.iter().any(|allowed| allowed.eq_ignore_ascii_case(host))
    }
}

/// The host of a URL. A text that is no URL, such as the origin `null`, is returned as it is.
fn host_of(url: &str) -> String {
    match Url::parse(url) {
        Ok(parsed) => parsed.host_str().unwrap_or(url).into(),
        Err(_) => url.into(),
    }
}

fn address_in(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

fn header_text(headers: &HeaderMap, name: impl AsHeaderName) -> Option<Cow<'_, str>> {
    Some(String::from_utf8_lossy(headers.get(name)?.as_bytes()))
}

/// Servers differ in what they decode before they follow `..`, so every spelling of it is refused.
pub(super) fn check_path(path: &str) -> Result<(), Refusal> {
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    if !path.starts_with('/') || decoded.split(['/', '\\', ';']).any(|segment| segment == "..") {
        return Err(Refusal::PathOutsideUpstream);
    }
    Ok(())
}
