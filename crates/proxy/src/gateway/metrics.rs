//! The gateway's counts since its start, for Prometheus.

use std::time::Duration;

use axum::http::StatusCode;
use parking_lot::Mutex;
use prometheus::core::Collector;
use prometheus::{CounterVec, Histogram, HistogramOpts, IntGauge, Opts, Registry, TextEncoder};
use tersely_stats::{Account, Bill, EventKind};

use super::accounts::{Names, Origin};

const SHRINK_SECONDS: [f64; 8] = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0];

pub(super) struct Metrics {
    registry: Registry,
    teams: Mutex<Names>,
    requests: CounterVec,
    failures: CounterVec,
    events: CounterVec,
    result_tokens: CounterVec,
    provider_tokens: CounterVec,
    cost: CounterVec,
    saved_cost: CounterVec,
    results: CounterVec,
    shrink_seconds: Histogram,
    cache_bytes: IntGauge,
}

fn register<C: Collector + Clone + 'static>(
    registry: &Registry,
    metric: prometheus::Result<C>,
) -> C {
    let metric = metric.expect("the metric's name and labels are valid");
    registry.register(Box::new(metric.clone())).expect("each metric has its own name");
    metric
}

fn counter(registry: &Registry, name: &str, labels: &[&str], help: &str) -> CounterVec {
    register(registry, CounterVec::new(Opts::new(name, help), labels))
}

impl Metrics {
    pub(super) fn new() -> Self {
        let all = Registry::new();
        let timing = HistogramOpts::new("tersely_shrink_seconds", "The time to shrink a request.");
        let cache =
            IntGauge::new("tersely_cache_bytes", "About how much memory conversations take.");

        Self {
            requests: counter(
                &all,
                "tersely_requests_total",
                &["upstream", "team", "status"],
                "Requests.",
            ),
            failures: counter(&all, "tersely_failures_total", &["upstream", "kind"], "Failures."),
            events: counter(
                &all,
                "tersely_events_total",
                &["upstream", "team", "kind", "route"],
                "Requests that passed unchanged, had no usage, or dropped thinking.",
            ),
            result_tokens: counter(
                &all,
                "tersely_result_tokens_total",
                &["upstream", "team", "model", "stage"],
                "Tokens of tool results, before and after.",
            ),
            provider_tokens: counter(
                &all,
                "tersely_provider_tokens_total",
                &["upstream", "team", "model", "kind"],
                "Tokens that providers reported.",
            ),
            cost: counter(
                &all,
                "tersely_cost_dollars_total",
                &["upstream", "team", "model"],
                "What requests cost.",
            ),
            saved_cost: counter(
                &all,
                "tersely_saved_dollars_total",
                &["upstream", "team", "model"],
                "What was saved, or with --measure-only would be.",
            ),
            results: counter(
                &all,
                "tersely_results_total",
                &["cache"],
                "Tool results, by whether they were remembered.",
            ),
            shrink_seconds: register(
                &all,
                Histogram::with_opts(timing.buckets(SHRINK_SECONDS.into())),
            ),
            cache_bytes: register(&all, cache),
            teams: Mutex::default(),
            registry: all,
        }
    }

    /// A request's team, or `other` once there are too many.
    pub(super) fn team_name(&self, origin: &Origin) -> String {
        self.teams.lock().admit(&origin.team)
    }

    pub(super) fn count_request(&self, origin: &Origin, status: StatusCode) {
        // A refused caller must not use up the names of teams.
        let team = if origin.server.is_empty() { String::new() } else { self.team_name(origin) };
        self.requests.with_label_values(&[&origin.server, &team, status.as_str()]).inc();
    }

    pub(super) fn count_failure(&self, origin: &Origin, kind: &str) {
        self.failures.with_label_values(&[&origin.server, kind]).inc();
    }

    pub(super) fn count_event(&self, account: &Account, kind: EventKind, route: &str) {
        self.events.with_label_values(&[&account.server, &account.team, kind.name(), route]).inc();
    }

    pub(super) fn count_shrinking(&self, time: Duration, remembered: usize, new: usize) {
        self.shrink_seconds.observe(time.as_secs_f64());
        self.results.with_label_values(&["hit"]).inc_by(remembered as f64);
        self.results.with_label_values(&["miss"]).inc_by(new as f64);
    }

    pub(super) fn count_bill(&self, account: &Account, bill: &Bill) {
        let Account { server, team, model, .. } = account;
        let usage = bill.usage;

        for (stage, tokens) in [("before", bill.counts.before), ("after", bill.counts.after)] {
            self.result_tokens
                .with_label_values(&[server, team, model, stage])
                .inc_by(tokens as f64);
        }
        for (kind, tokens) in [
            ("input", usage.fresh()),
            ("cache_write", usage.cache_written),
            ("cache_read", usage.cached),
            ("output", usage.output),
        ] {
            self.provider_tokens
                .with_label_values(&[server, team, model, kind])
                .inc_by(tokens as f64);
        }
        for (metric, amount) in [(&self.cost, bill.cost), (&self.saved_cost, bill.saved_cost)] {
            // A counter may never go down.
            if let Some(amount) = amount {
                metric.with_label_values(&[server, team, model]).inc_by(amount.max(0.0));
            }
        }
    }

    pub(super) fn text(&self, cache_bytes: usize) -> String {
        self.cache_bytes.set(cache_bytes as i64);
        let text = TextEncoder::new().encode_to_string(&self.registry.gather());
        text.expect("a registry gathers only metrics that have names and values")
    }
}
