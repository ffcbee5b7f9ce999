//! What Python's transports and Node's `fetch` ask of the engine for each request.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use tersely_proxy::gateway::in_process::{self, Headers, Options};
use tersely_stats::{Counts, project_ledger};

use crate::fault::{Fault, Result};
use crate::json::parse_options;
use crate::shrinking::{Shrinking, saving_json};

const DEFAULT_CACHE_MIB: u32 = 256;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    shrinking: Shrinking,
    stats: Option<Stats>,
    team: String,
    #[serde(alias = "measureOnly")]
    measure_only: bool,
    #[serde(alias = "cacheSize")]
    cache_size: Option<u32>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected true, false or the path of a ledger")]
enum Stats {
    IsOn(bool),
    File(PathBuf),
}

/// Shrinks the requests of one client.
pub struct Interceptor(Arc<in_process::Interceptor>);

/// One request and its reply. Clones share it.
#[derive(Clone)]
pub struct Exchange(Arc<Mutex<in_process::Exchange>>);

/// The ledger that `tersely stats` would read.
fn default_ledger() -> PathBuf {
    match std::env::var_os("TERSELY_LEDGER") {
        Some(path) if !path.is_empty() => path.into(),
        _ => project_ledger(Path::new(".")),
    }
}

fn counts_json(counts: Counts) -> String {
    saving_json(counts.results, counts.before, counts.after).to_string()
}

impl Interceptor {
    /// Sets one up from the JSON of its settings.
    pub fn new(settings: &str) -> Result<Self> {
        let settings: Settings = parse_options(settings)?;
        let ledger = match settings.stats {
            None | Some(Stats::IsOn(false)) => None,
            Some(Stats::IsOn(true)) => Some(default_ledger()),
            Some(Stats::File(path)) => Some(path),
        };
        // The program may change its folder later.
        let ledger = ledger.map(std::path::absolute).transpose();
        let cache_mib = settings.cache_size.unwrap_or(DEFAULT_CACHE_MIB) as usize;

        Ok(Self(in_process::Interceptor::new(Options {
            rewriter: settings.shrinking.rewriter()?,
            cache_bytes: cache_mib.saturating_mul(1 << 20),
            is_measure_only: settings.measure_only,
            ledger: ledger.map_err(|error| Fault::option(&format!("`stats` is wrong: {error}")))?,
            team: settings.team,
        })))
    }

    /// The saving of all accepted requests, as JSON.
    pub fn saving(&self) -> String {
        counts_json(self.0.total())
    }

    /// None for a request to send as it is.
    pub fn begin(&self, method: &str, url: &str, headers: &Headers) -> Option<Exchange> {
        let exchange = self.0.begin(method, url, headers)?;
        Some(Exchange(Arc::new(Mutex::new(exchange))))
    }
}

impl Exchange {
    /// Shrinks the body. If the request must not be sent, it gives the body of a 400 to answer with.
    pub fn shrink(&self, body: &[u8]) -> Option<String> {
        self.0.lock().shrink(body).err()
    }

    /// The body to send. None if that is the client's own.
    pub fn body(&self) -> Option<String> {
        self.0.lock().body().map(String::from)
    }

    /// The headers to send.
    pub fn headers(&self) -> Headers {
        self.0.lock().headers()
    }

    /// Takes the decoded body of a 400, and says whether to send again.
    pub fn prepare_retry(&self, error: &[u8]) -> bool {
        self.0.lock().prepare_retry(error)
    }

    /// Takes the head of the reply, and gives the request's saving as JSON. None if it isn't billed.
    pub fn accept(&self, status: u16, headers: &Headers) -> Option<String> {
        self.0.lock().accept(status, headers).map(counts_json)
    }

    /// Whether to [`feed`](Self::feed) it the reply, and then [`record`](Self::record) it.
    pub fn is_metered(&self) -> bool {
        self.0.lock().is_metered()
    }

    /// Takes the next bytes of the reply.
    pub fn feed(&self, bytes: &[u8]) {
        self.0.lock().feed(bytes);
    }

    /// Adds the request to the ledger, once. If it can't, it gives the reason, which must not fail the request.
    pub fn record(&self) -> Option<String> {
        let recorded = self.0.lock().record();
        recorded.err().map(|error| format!("savings aren't recorded: {error}"))
    }
}
