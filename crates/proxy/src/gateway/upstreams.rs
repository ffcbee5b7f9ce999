//! Chooses where a request goes. Only its path and query are the client's, so none can lead elsewhere.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::time::Duration;

use axum::http::request::Parts;
use reqwest::{Client, NoProxy, Proxy, Url};
use tersely_system::http;

use super::guard;
use super::lanes::Lanes;
use super::refusal::Refusal;
use crate::Error;

/// A model may think for long before its first byte.
const READ_TIMEOUT: Duration = Duration::from_secs(3600);
/// The paths below this are the gateway's own.
const OWN_PREFIX: &str = "/_tersely";

/// A provider, and the requests that go to it.
#[derive(Clone, Debug)]
pub struct Upstream {
    /// Their paths begin with this, and go on without it. It is empty, or like `/openai`.
    pub prefix: String,
    /// They have this header.
    pub with_header: Option<&'static str>,
    /// Its base URL.
    pub url: Url,
}

/// What a coding agent's own settings say of the network.
#[derive(Clone, Default)]
pub struct Network {
    /// The URL of a proxy.
    pub proxy: Option<String>,
    /// The hosts that are reached without it, as `NO_PROXY` lists them.
    pub no_proxy: Option<String>,
    /// A PEM file of certificate authorities.
    pub authorities: Option<PathBuf>,
}

/// The most specific comes first.
pub(super) struct Upstreams(Vec<Link>);

struct Link {
    upstream: Upstream,
    client: Client,
    /// Each has its own, so that one that stalls holds up no other.
    lanes: Lanes,
}

/// Where one request goes.
pub(super) struct Destination<'u> {
    pub(super) client: &'u Client,
    pub(super) lanes: &'u Lanes,
    pub(super) url: Url,
}

impl Destination<'_> {
    /// The upstream's name in the stats.
    pub(super) fn host(&self) -> &str {
        http::host_of(&self.url)
    }
}

impl Upstreams {
    pub(super) fn new(mut upstreams: Vec<Upstream>, network: &Network) -> Result<Self, Error> {
        upstreams.sort_by_key(|upstream| Reverse((upstream.prefix.len(), upstream.with_header)));

        let mut connected = Vec::new();
        for upstream in upstreams {
            let client = client_for(&upstream.url, network)
                .map_err(|error| http::failure(&upstream.url, error))?;
            connected.push(Link { upstream, client, lanes: Lanes::new() });
        }
        Ok(Self(connected))
    }

    pub(super) fn destination(&self, request: &Parts) -> Result<Destination<'_>, Refusal> {
        let path = request.uri.path();
        guard::check_path(path)?;
        if below(OWN_PREFIX, path).is_some() {
            return Err(Refusal::UnknownOwnPath);
        }

        for Link { upstream, client, lanes } in &self.0 {
            let has_header =
                upstream.with_header.is_none_or(|name| request.headers.contains_key(name));
            if let Some(rest) = below(&upstream.prefix, path).filter(|_| has_header) {
                return Ok(Destination {
                    client,
                    lanes,
                    url: url_for(&upstream.url, rest, request.uri.query()),
                });
            }
        }

        let prefixes: Vec<_> = self.0.iter().map(|link| link.upstream.prefix.as_str()).collect();
        Err(Refusal::NoUpstream { prefixes: prefixes.join(", ") })
    }
}

fn client_for(url: &Url, network: &Network) -> reqwest::Result<Client> {
    let mut builder = http::client_for(url, READ_TIMEOUT);
    if let Some(proxy) = &network.proxy {
        let exceptions = network.no_proxy.as_deref().and_then(NoProxy::from_string);
        builder = builder.proxy(Proxy::all(proxy)?.no_proxy(exceptions));
    }
    if let Some(file) = &network.authorities {
        builder = builder.tls_certs_merge(http::read_authorities(file));
    }
    builder.build()
}

/// The rest of a path that begins with the whole segments of a prefix.
fn below<'p>(prefix: &str, path: &'p str) -> Option<&'p str> {
    path.strip_prefix(prefix).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn url_for(base: &Url, path: &str, query: Option<&str>) -> Url {
    let mut url = http::joined(base, path);
    match (base.query(), query) {
        (Some(ours), Some(clients)) => url.set_query(Some(&format!("{ours}&{clients}"))),
        (ours, clients) => url.set_query(ours.or(clients)),
    }
    url
}
