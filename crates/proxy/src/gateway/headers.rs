//! What the gateway changes in the headers that it relays.

use axum::http::header::{self, HeaderMap, HeaderValue};

/// Names the team that a request counts for. The upstream never sees it.
const TEAM_HEADER: &str = "x-tersely-team";
/// These are about one connection, and not about the message.
const HOP_BY_HOP_HEADERS: [&str; 9] = [
    "connection",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "transfer-encoding",
    "upgrade",
];

pub(super) fn without_hop_by_hop(mut headers: HeaderMap) -> HeaderMap {
    // `Connection` lists further headers that are for this hop alone.
    let lists = headers.get_all(header::CONNECTION).iter().filter_map(|list| list.to_str().ok());
    let listed: Vec<_> =
        lists.flat_map(|list| list.split(',')).map(|name| name.trim().to_owned()).collect();

    for name in listed.iter().map(String::as_str).chain(HOP_BY_HOP_HEADERS) {
        headers.remove(name);
    }
    headers
}

/// A reply is relayed in the upstream's encoding, and the meter decompresses only gzip.
pub(super) fn accept_only_readable_encodings(headers: &mut HeaderMap) {
    if let Some(accepted) = headers.get_mut(header::ACCEPT_ENCODING) {
        let takes_gzip = accepted
            .to_str()
            .is_ok_and(|accepted| accepted.split(',').any(|name| name.trim() == "gzip"));
        *accepted = HeaderValue::from_static(if takes_gzip { "gzip" } else { "identity" });
    }
}

/// Removes the headers that describe the client's own bytes, for a body that has changed.
pub(super) fn remove_body_descriptions(headers: &mut HeaderMap) {
    for name in ["content-encoding", "content-md5", "content-digest"] {
        headers.remove(name);
    }
}

/// Removes the team's header, and gives its value. It is empty if there is none.
pub(super) fn take_team(headers: &mut HeaderMap) -> String {
    match headers.remove(TEAM_HEADER) {
        Some(team) => String::from_utf8_lossy(team.as_bytes()).trim().into(),
        None => String::new(),
    }
}

/// Any change to such a body would break AWS's signature over it.
pub(super) fn is_signed(headers: &HeaderMap) -> bool {
    starts_with(headers, header::AUTHORIZATION, "aws4-")
}

/// `start` is in lower case.
pub(super) fn starts_with(headers: &HeaderMap, name: header::HeaderName, start: &str) -> bool {
    headers
        .get(name)
        .is_some_and(|value| value.as_bytes().to_ascii_lowercase().starts_with(start.as_bytes()))
}
