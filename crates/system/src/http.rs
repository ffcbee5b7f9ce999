//! Sets up clients of HTTP. A URL may hold a key, so no error repeats one.

use std::time::Duration;

use reqwest::{Client, ClientBuilder, Url, redirect};

use crate::error::{Error, ErrorKind, Result};

/// Reads a URL that a user gave.
pub fn url(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let message = "the URL must begin with http:// or https://, and name a host";
    url.ok_or_else(|| Error::new(ErrorKind::BadUrl, message))
}

/// A client for one server, which follows no redirect.
pub fn client_for(url: &Url, longest_silence: Duration) -> ClientBuilder {
    #[allow(deprecated, reason = "ring is the one provider of this build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder().redirect(redirect::Policy::none());
    let builder = builder.connect_timeout(Duration::from_secs(30)).read_timeout(longest_silence);
    // A machine with no certificates can still reach a plain server.
    if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder }
}

/// Why a server couldn't be reached.
pub fn failure(url: &Url, error: reqwest::Error) -> Error {
    let error = error.without_url();
    let causes =
        std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    let message = format!("can't reach {}: {}", host_of(url), causes.last().unwrap_or(&error));
    Error::new(ErrorKind::Unreachable, message)
}

/// The part of a URL that may be shown.
pub fn host_of(url: &Url) -> &str {
    url.host_str().expect("a URL of HTTP has a host")
}

/// A path below a base URL. If the base ends as the path begins, such as with `/v1`, that part is used once.
pub fn joined(base: &Url, path: &str) -> Url {
    let own = base.path().trim_end_matches('/');
    let ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
    let shared = ends.filter(|end| own.ends_with(&path[..*end])).max().unwrap_or(0);

    let mut url = base.clone();
    url.set_path(&[own, &path[shared..]].concat());
    url
}
