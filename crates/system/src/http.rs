//! Sets up HTTP clients. A URL may hold a key, so no error repeats one.

use std::time::Duration;

use reqwest::{Client, ClientBuilder, Url, redirect};

use crate::error::{Error, ErrorKind, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// Reads a URL that a user gave.
pub fn url(text: &str) -> Result<Url> {
    match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => {
            let message = "the URL must begin with http:// or https://, and name a host";
            Err(Error::new(ErrorKind::BadUrl, message))
        }
    }
}

/// A client for one server, which follows no redirect.
pub fn client_for(url: &Url, read_timeout: Duration) -> ClientBuilder {
    // This fails only if a provider is installed already, and then that one serves.
    #[allow(deprecated, reason = "ring is the one provider of this build")]
    let _ = rustls::crypto::ring::default_provider().install_default();

    let builder = Client::builder()
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(read_timeout);
    // A machine with no certificates can still reach a plain server.
    if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder }
}

/// Why a server couldn't be reached, in the words of the innermost cause.
pub fn failure(url: &Url, error: reqwest::Error) -> Error {
    let error = error.without_url();
    let mut cause: &dyn std::error::Error = &error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    Error::new(ErrorKind::Unreachable, format!("can't reach {}: {cause}", host_of(url)))
}

/// The part of a URL that may be shown.
pub fn host_of(url: &Url) -> &str {
    url.host_str().expect("a URL of HTTP has a host")
}

/// A path below a base URL. If the base ends as the path begins, such as with `/v1`, that part is used once.
pub fn joined(base: &Url, path: &str) -> Url {
    let base_path = base.path().trim_end_matches('/');
    let segment_ends = path.match_indices('/').map(|(end, _)| end).chain([path.len()]);
    let overlap = segment_ends.filter(|end| base_path.ends_with(&path[..*end])).max().unwrap_or(0);

    let mut url = base.clone();
    url.set_path(&format!("{base_path}{}", &path[overlap..]));
    url
}
