//! The gateway's steps for a client in this process, which does the sending itself.
//!
//! It starts no thread and keeps no file open. So it survives a fork, and has nothing to save at exit.

use std::path::PathBuf;
use std::sync::Arc;

use axum::body::Bytes;
use axum::http::Method;
use axum::http::header::{self, HeaderMap, HeaderName, HeaderValue};
use parking_lot::Mutex;
use reqwest::Url;
use tersely_pack::Tokenizer;
use tersely_rewrite::request::Cache;
use tersely_rewrite::{ErrorKind, Rewriter};
use tersely_stats::{Account, Counter, Counts, EventKind, MEASURE_ONLY, SentResult, Store, Sums};
use tersely_system::http;

use super::accounts::{Origin, Results, name_model};
use super::meter::UsageReader;
use super::paths::{self, Endpoint};
use super::refusal::error_json;
use super::{headers, thinking};

/// The name under which the counts are recorded.
const SOURCE: &str = "library";

/// Headers as pairs of a name and a value. Each character of a value is one byte, as in Latin-1.
pub type Headers = Vec<(String, String)>;

/// How an [`Interceptor`] is set up.
pub struct Options {
    /// What rewrites the results.
    pub rewriter: Rewriter,
    /// About how much memory the state of conversations may take.
    pub cache_bytes: usize,
    /// Whether requests go on as they came, and the saving is only counted.
    pub is_measure_only: bool,
    /// The file that the counts are added to.
    pub ledger: Option<PathBuf>,
    /// The team of a request that names none.
    pub team: String,
}

/// Shrinks the requests of any number of conversations.
pub struct Interceptor {
    cache: Cache<SentResult>,
    tokenizer: Tokenizer,
    is_measure_only: bool,
    ledger: Option<PathBuf>,
    team: String,
    total: Mutex<Counts>,
}

/// One request on its way, and then its reply.
pub struct Exchange {
    interceptor: Arc<Interceptor>,
    endpoint: Endpoint,
    origin: Origin,
    headers: HeaderMap,
    /// The body to send, if it is not the client's.
    changed: Option<String>,
    results: Results,
    counts: Counts,
    events: Vec<EventKind>,
    /// Only from the start of an accepted reply until that is recorded.
    usage: Option<UsageReader>,
}

impl Interceptor {
    /// Sets one up.
    pub fn new(options: Options) -> Arc<Self> {
        Arc::new(Self {
            tokenizer: options.rewriter.tokenizer.clone(),
            cache: Cache::new(options.rewriter, options.cache_bytes),
            is_measure_only: options.is_measure_only,
            ledger: options.ledger,
            team: options.team,
            total: Mutex::default(),
        })
    }

    /// The results of all requests that a provider has accepted.
    pub fn total(&self) -> Counts {
        *self.total.lock()
    }

    /// None for a request to send as it is: it holds no conversation, or a signature covers its body.
    pub fn begin(self: &Arc<Self>, method: &str, url: &str, given: &Headers) -> Option<Exchange> {
        let method: Method = method.parse().ok()?;
        let url: Url = url.parse().ok()?;
        let endpoint = Endpoint::of(&method, url.path())?;

        // The client reports a header that HTTP doesn't allow.
        let mut headers = header_map(given)?;
        if headers::is_signed(&headers) {
            return None;
        }
        let mut team = headers::take_team(&mut headers);
        if team.is_empty() {
            team.clone_from(&self.team);
        }
        if self.ledger.is_some() {
            headers::accept_only_readable_encodings(&mut headers);
        }

        let route = paths::route(&method, url.path());
        Some(Exchange {
            interceptor: self.clone(),
            endpoint,
            origin: Origin { server: http::host_of(&url).into(), team, route },
            headers,
            changed: None,
            results: Results::default(),
            counts: Counts::default(),
            events: Vec::new(),
            usage: None,
        })
    }
}

impl Exchange {
    /// Shrinks the request's body. One that isn't understood stays as it is.
    ///
    /// # Errors
    ///
    /// The request must not be sent. The error is the body of a 400 to answer with.
    pub fn shrink(&mut self, body: &[u8]) -> Result<(), String> {
        let Interceptor { cache, tokenizer, is_measure_only, .. } = &*self.interceptor;
        let turn = match simdutf8::basic::from_utf8(body).map(|text| cache.shrink(text)) {
            Ok(Ok(turn)) => turn,
            // The model would read a result against the wrong base, and answer as if nothing were wrong.
            Ok(Err(error)) if error.kind() != ErrorKind::Input && !is_measure_only => {
                return Err(error_json(&format!("tersely: {error}")));
            }
            _ => {
                self.events.push(EventKind::UnknownBody);
                return Ok(());
            }
        };

        let mut counter = Counter::new(tokenizer.clone());
        for result in &turn.notes {
            self.counts += result.count(&mut counter);
        }
        self.results = Results { all: turn.notes, answered: turn.answered };

        if let Some(body) = turn.request
            && !is_measure_only
        {
            headers::remove_body_descriptions(&mut self.headers);
            self.headers.remove(header::TRANSFER_ENCODING);
            self.headers.insert(header::CONTENT_LENGTH, body.len().into());
            self.changed = Some(body);
        }
        Ok(())
    }

    /// The body to send. None if that is the client's own.
    pub fn body(&self) -> Option<&str> {
        self.changed.as_deref()
    }

    /// The headers to send.
    pub fn headers(&self) -> Headers {
        let pairs = self.headers.iter().map(|(name, value)| {
            (name.to_string(), value.as_bytes().iter().copied().map(char::from).collect())
        });
        pairs.collect()
    }

    /// Takes the decoded body of a 400, and says whether to send again, with a new body and new headers.
    pub fn prepare_retry(&mut self, error: &[u8]) -> bool {
        let (Some(body), Some(api)) = (&self.changed, self.endpoint.claude_api) else {
            return false;
        };
        if !thinking::is_refused(&HeaderMap::new(), &[Bytes::copy_from_slice(error)]) {
            return false;
        }
        let Some(body) = thinking::with_remedy(body.as_bytes(), api, &mut self.headers) else {
            return false;
        };

        self.changed = Some(body);
        self.events.push(EventKind::ThinkingDropped);
        true
    }

    /// Takes the head of the reply, and gives the request's counts. None if the provider doesn't bill it.
    pub fn accept(&mut self, status: u16, given: &Headers) -> Option<Counts> {
        // A stream may stay open for minutes.
        self.changed = None;
        if !self.endpoint.is_billed || !(200..300).contains(&status) {
            return None;
        }

        if self.interceptor.ledger.is_some() {
            self.usage = header_map(given).as_ref().map(UsageReader::new);
        }
        *self.interceptor.total.lock() += self.counts;
        Some(self.counts)
    }

    /// Whether the reply's bytes are to be given to [`feed`](Self::feed), and [`record`](Self::record) called at their end.
    pub fn is_metered(&self) -> bool {
        self.usage.is_some()
    }

    /// Takes the next bytes of the reply.
    pub fn feed(&mut self, bytes: &[u8]) {
        if let Some(usage) = &mut self.usage {
            usage.feed(bytes);
        }
    }

    /// Adds the request to the ledger, once.
    ///
    /// # Errors
    ///
    /// The ledger can't be written.
    pub fn record(&mut self) -> Result<(), tersely_stats::Error> {
        let Interceptor { ledger, tokenizer, is_measure_only, .. } = &*self.interceptor;
        let (Some(ledger), Some(mut reader)) = (ledger, self.usage.take()) else { return Ok(()) };
        let mut reported = reader.finish();
        name_model(&mut reported, self.endpoint.model.take());

        let Origin { server, team, route } = &self.origin;
        let source = if *is_measure_only { MEASURE_ONLY } else { SOURCE };
        let account = Account::new(source, server, &reported.model, team);
        let usage = Some(reported.usage).filter(|usage| usage.requests > 0);

        let mut sums = Sums::default();
        let Results { all, answered } = &self.results;
        sums.add_results(&account, all, *answered, usage, &mut Counter::new(tokenizer.clone()));
        match usage {
            Some(usage) => sums.add_usage(account, usage),
            None => self.events.push(EventKind::NoUsage),
        }
        for &kind in &self.events {
            sums.add_event(Account::new(source, server, "", team), kind, route);
        }
        Store::open(ledger)?.add(&sums)
    }
}

fn header_map(pairs: &Headers) -> Option<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (name, value) in pairs {
        let bytes: Option<Vec<u8>> = value.chars().map(|byte| u8::try_from(byte).ok()).collect();
        let name: HeaderName = name.parse().ok()?;
        headers.try_append(name, HeaderValue::from_bytes(&bytes?).ok()?).ok()?;
    }
    Some(headers)
}
