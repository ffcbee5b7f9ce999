//! Sets up HTTP clients. A URL may hold a key, so no error repeats one.

use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::{Certificate, Client, ClientBuilder, Url, redirect};

use crate::error::{Error, ErrorKind, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// The variables with which users name their company's certificate authority to other tools.
const AUTHORITY_VARIABLES: [&str; 5] = [
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "CODEX_CA_CERTIFICATE",
];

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

/// A client for one server, which follows no redirect. It takes proxies and certificate authorities from the environment.
pub fn client_for(url: &Url, read_timeout: Duration) -> ClientBuilder {
    // This fails only if a provider is installed already, and then that one serves.
    #[allow(deprecated, reason = "ring is the one provider of this build")]
    let _ = rustls::crypto::ring::default_provider().install_default();

    let builder = Client::builder()
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(read_timeout);

    let files = AUTHORITY_VARIABLES.iter().filter_map(std::env::var_os).map(PathBuf::from);
    let authorities: Vec<_> = files.flat_map(|file| read_authorities(&file)).collect();
    // A machine with no certificates can still reach a plain server.
    if url.scheme() == "http" {
        builder.tls_certs_only(authorities)
    } else {
        builder.tls_certs_merge(authorities)
    }
}

/// The certificates of a PEM file. Node goes on without a file that it can't read, and so do we.
pub fn read_authorities(file: &Path) -> Vec<Certificate> {
    let read = std::fs::read(file).map_err(|error| error.to_string());
    let parsed = read.and_then(|bytes| {
        let text = tersely_pack::internal::lossy_text(&bytes);
        Certificate::from_pem_bundle(text.trim_start().as_bytes())
            .map_err(|error| error.to_string())
    });

    parsed.unwrap_or_else(|error| {
        tracing::warn!(file = %file.display(), error, "can't read a file of certificate authorities");
        Vec::new()
    })
}

/// Why a server couldn't be reached, in the words of the innermost cause.
pub fn failure(url: &Url, error: reqwest::Error) -> Error {
    let error = error.without_url();
    let mut cause: &dyn std::error::Error = &error;
    while let Some(source) = cause.source() {
        cause = source;
    }

    let mut message = format!("can't reach {}: {cause}", host_of(url));
    // rustls's error arrives within several `io::Error`s, which hide its type.
    if message.contains("UnknownIssuer") || message.contains("BadSignature") {
        message += "; name a private certificate authority's PEM file in NODE_EXTRA_CA_CERTS or SSL_CERT_FILE";
    }
    Error::new(ErrorKind::Unreachable, message)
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
