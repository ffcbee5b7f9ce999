//! A server that shrinks requests on their way to their upstream, and relays its replies as they come.
//!
//! `forward` has the steps of one request. `in_process` has the same steps for a client in this process.

mod accounts;
mod forward;
mod guard;
mod headers;
pub mod in_process;
mod lanes;
mod meter;
mod metrics;
mod paths;
mod refusal;
mod thinking;
mod upload;
mod upstreams;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::serve::ListenerExt;
use tersely_rewrite::Rewriter;
use tersely_rewrite::request::Cache;
use tersely_stats::{Prices, Recorder, SentResult};
use tokio::net::{TcpListener, TcpStream};

use crate::Error;
use accounts::Accounts;
pub use accounts::Totals;
use guard::Guard;
use metrics::Metrics;
use refusal::Refusal;
use upstreams::Upstreams;
pub use upstreams::{Network, Upstream};

/// How long open replies may go on once we are told to stop.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(10);

/// How a gateway is set up.
pub struct Options {
    /// Where requests go.
    pub upstreams: Vec<Upstream>,
    /// How they are reached, beside what the environment says.
    pub network: Network,
    /// What rewrites their results.
    pub rewriter: Rewriter,
    /// About how much memory the state of conversations may take.
    pub cache_bytes: usize,
    /// Whether requests go on as they came, and the saving is only counted.
    pub is_measure_only: bool,
    /// The host names that are served as those of this machine are, and whose pages may call.
    pub allowed_hosts: Vec<String>,
    /// The name under which the counts are recorded.
    pub source: &'static str,
    /// Where they are recorded.
    pub recorder: Option<Recorder>,
    /// What the metrics price them with.
    pub prices: Prices,
    /// Is given a line for each failure. It has no key, no query and no content.
    pub log_failure: fn(&str),
}

/// A gateway that is ready to listen.
pub struct Gateway {
    upstreams: Upstreams,
    cache: Cache<SentResult>,
    is_measure_only: bool,
    guard: Guard,
    metrics: Arc<Metrics>,
    accounts: Accounts,
    log_failure: fn(&str),
}

impl Gateway {
    /// Sets one up.
    ///
    /// # Errors
    ///
    /// TLS can't be set up, or a thread can't be started.
    pub fn new(options: Options) -> Result<Self, Error> {
        let metrics = Arc::new(Metrics::new());
        let tokenizer = options.rewriter.tokenizer.clone();

        Ok(Self {
            upstreams: Upstreams::new(options.upstreams, &options.network)?,
            cache: Cache::new(options.rewriter, options.cache_bytes),
            is_measure_only: options.is_measure_only,
            guard: Guard { allowed_hosts: options.allowed_hosts, is_on_loopback: true },
            accounts: Accounts::start(
                options.source,
                tokenizer,
                options.prices,
                options.recorder,
                metrics.clone(),
            )?,
            metrics,
            log_failure: options.log_failure,
        })
    }

    /// Serves until `stop` comes, and then while replies are open, for a short time.
    pub async fn serve(mut self, listener: TcpListener, stop: impl Future<Output = ()>) -> Totals {
        self.guard.is_on_loopback = match listener.local_addr() {
            Ok(address) => address.ip().is_loopback(),
            Err(error) => {
                tracing::warn!(%error, "the gateway's address is unknown, so it guards as on loopback");
                true
            }
        };

        let gateway = Arc::new(self);
        let router = Router::new()
            .route("/_tersely/health", get(health))
            .route("/_tersely/metrics", get(show_metrics))
            .fallback(forward::handle)
            .with_state(gateway.clone());

        let (stopping, stopped) = tokio::sync::oneshot::channel();
        let serving = axum::serve(listener.tap_io(send_without_delay), router)
            // A dropped sender means the same as its signal.
            .with_graceful_shutdown(async { _ = stopped.await });
        let ending = async {
            stop.await;
            // The send fails only if the server has ended already.
            _ = stopping.send(());
            tokio::time::sleep(SHUTDOWN_GRACE).await;
        };

        tokio::select! {
            _ = serving => tracing::debug!("the gateway has stopped"),
            () = ending => tracing::warn!("the gateway has stopped with replies still open"),
        }
        gateway.accounts.totals().await
    }
}

/// Turns Nagle's algorithm off, so that each event of a stream leaves as it comes.
fn send_without_delay(connection: &mut TcpStream) {
    if let Err(error) = connection.set_nodelay(true) {
        tracing::debug!(%error, "can't set TCP_NODELAY");
    }
}

/// It asks no upstream: a provider's outage is no reason to restart the gateway.
async fn health(
    State(gateway): State<Arc<Gateway>>,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    gateway.guard.check(&headers)?;
    let body = serde_json::json!({"status": "ok", "version": env!("CARGO_PKG_VERSION")});
    Ok(([(header::CONTENT_TYPE, "application/json")], body.to_string()).into_response())
}

async fn show_metrics(
    State(gateway): State<Arc<Gateway>>,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    gateway.guard.check(&headers)?;
    // This waits until the requests that have ended are counted.
    gateway.accounts.totals().await;

    let text = gateway.metrics.text(gateway.cache.bytes());
    Ok(([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], text).into_response())
}
