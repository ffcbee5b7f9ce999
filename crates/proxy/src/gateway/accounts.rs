//! Counts and prices what the gateway has relayed, on a thread of its own, so that no reply waits for that.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::JoinHandle;

use tersely_pack::Tokenizer;
use tersely_stats::{
    Account, Bill, Counter, EventKind, Prices, Recorder, Reported, SentResult, Statement, Sums,
    truncated,
};
use tokio::sync::oneshot;

use super::lanes::Permit;
use super::metrics::Metrics;
use crate::Error;

/// Clients choose teams, models and paths. Beyond so many of each, further ones count as `other`.
const MAX_NAMES: usize = 1000;

/// Whose request it is, and where it went.
#[derive(Clone)]
pub(super) struct Origin {
    /// Empty if it was refused before an upstream was chosen.
    pub(super) server: String,
    pub(super) team: String,
    pub(super) route: String,
}

/// The results of one request.
#[derive(Default)]
pub(super) struct Results {
    pub(super) all: Vec<SentResult>,
    pub(super) answered: usize,
}

/// What a gateway has done since its start.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    /// The requests to a model that the upstream accepted.
    pub requests: usize,
    /// How many of them told the provider to drop earlier thinking.
    pub thinking_dropped: usize,
    /// Their tokens and their cost.
    pub bill: Bill,
}

enum Job {
    /// The permit is held until then, so that texts can't pile up faster than they are counted.
    Count(Vec<SentResult>, Arc<Permit>),
    Settle {
        origin: Origin,
        results: Results,
        reported: Reported,
    },
    Note(Origin, EventKind),
    Tell(oneshot::Sender<Totals>),
    Stop,
}

/// The way to the thread. Dropping it saves what is left.
pub(super) struct Accounts {
    jobs: Sender<Job>,
    thread: Option<JoinHandle<()>>,
}

/// A request whose reply has begun.
pub(super) struct OpenBill {
    jobs: Sender<Job>,
    origin: Origin,
    model_in_path: Option<String>,
    results: Results,
}

impl OpenBill {
    pub(super) fn settle(self, mut reported: Reported) {
        name_model(&mut reported, self.model_in_path);
        send(&self.jobs, Job::Settle { origin: self.origin, results: self.results, reported });
    }
}

/// Takes the model's name from the request's path where the reply has none, or not the one that has a price.
pub(super) fn name_model(reported: &mut Reported, model_in_path: Option<String>) {
    // Bedrock's prices go by the name in the path. Its replies have another, or none.
    if let Some(model) = model_in_path
        && (reported.model.is_empty() || model.contains("anthropic."))
    {
        reported.model = model;
    }
}

fn send(jobs: &Sender<Job>, job: Job) {
    if jobs.send(job).is_err() {
        tracing::warn!("a count is lost, as the thread that counts has ended");
    }
}

impl Accounts {
    pub(super) fn start(
        source: &'static str,
        tokenizer: Tokenizer,
        prices: Prices,
        recorder: Option<Recorder>,
        metrics: Arc<Metrics>,
    ) -> Result<Self, Error> {
        let (jobs, receiver) = mpsc::channel();
        let accountant = Accountant {
            source,
            counter: Counter::new(tokenizer),
            prices,
            recorder,
            metrics,
            models: Names::default(),
            routes: Names::default(),
            totals: Totals::default(),
        };
        let thread = std::thread::Builder::new().spawn(move || accountant.run(&receiver));
        Ok(Self { jobs, thread: Some(thread.map_err(Error::Start)?) })
    }

    /// Counts new results while the upstream works, which frees their texts.
    pub(super) fn count_soon(&self, results: Vec<SentResult>, permit: Arc<Permit>) {
        if !results.is_empty() {
            send(&self.jobs, Job::Count(results, permit));
        }
    }

    pub(super) fn open(
        &self,
        origin: Origin,
        model_in_path: Option<String>,
        results: Option<Results>,
    ) -> OpenBill {
        // A body that wasn't understood has no results, but is billed all the same.
        OpenBill {
            jobs: self.jobs.clone(),
            origin,
            model_in_path,
            results: results.unwrap_or_default(),
        }
    }

    pub(super) fn note(&self, origin: &Origin, kind: EventKind) {
        send(&self.jobs, Job::Note(origin.clone(), kind));
    }

    /// The totals, once all earlier jobs are done.
    pub(super) async fn totals(&self) -> Totals {
        let (sender, totals) = oneshot::channel();
        send(&self.jobs, Job::Tell(sender));
        // `send` has logged it if the thread is gone.
        totals.await.unwrap_or_default()
    }
}

impl Drop for Accounts {
    fn drop(&mut self) {
        send(&self.jobs, Job::Stop);
        if self.thread.take().is_some_and(|thread| thread.join().is_err()) {
            tracing::error!("the thread that counts panicked");
        }
    }
}

/// A bounded set of names.
#[derive(Default)]
pub(super) struct Names(HashSet<String>);

impl Names {
    pub(super) fn admit(&mut self, name: &str) -> String {
        let name = truncated(name);
        if self.0.len() < MAX_NAMES {
            self.0.insert(name.clone());
        }
        if self.0.contains(&name) { name } else { "other".into() }
    }
}

struct Accountant {
    source: &'static str,
    counter: Counter,
    prices: Prices,
    recorder: Option<Recorder>,
    metrics: Arc<Metrics>,
    models: Names,
    routes: Names,
    totals: Totals,
}

impl Accountant {
    fn run(mut self, jobs: &Receiver<Job>) {
        for job in jobs {
            match job {
                Job::Count(results, _permit) => {
                    for result in results {
                        result.count(&mut self.counter);
                    }
                }
                Job::Settle { origin, results, reported } => {
                    self.settle(&origin, &results, &reported);
                }
                Job::Note(origin, kind) => self.note(&origin, kind),
                // Whoever asked may have left.
                Job::Tell(sender) => _ = sender.send(self.totals),
                Job::Stop => return,
            }
        }
    }

    fn settle(&mut self, origin: &Origin, results: &Results, reported: &Reported) {
        let account = self.account(origin, &reported.model);
        let usage = Some(reported.usage).filter(|usage| usage.requests > 0);

        let mut sums = Sums::default();
        sums.add_results(&account, &results.all, results.answered, usage, &mut self.counter);
        match usage {
            Some(usage) => sums.add_usage(account.clone(), usage),
            None => self.note(origin, EventKind::NoUsage),
        }

        let statement = Statement::of(&sums, &self.prices);
        self.metrics.count_bill(&account, &statement.total());
        self.totals.requests += 1;
        self.totals.bill.add(&statement);
        self.record(sums);
    }

    fn note(&mut self, origin: &Origin, kind: EventKind) {
        let account = self.account(origin, "");
        let route = self.routes.admit(&origin.route);
        self.metrics.count_event(&account, kind, &route);
        if kind == EventKind::ThinkingDropped {
            self.totals.thinking_dropped += 1;
        }

        let mut sums = Sums::default();
        sums.add_event(account, kind, &route);
        self.record(sums);
    }

    fn account(&mut self, origin: &Origin, model: &str) -> Account {
        Account::new(
            self.source,
            &origin.server,
            &self.models.admit(model),
            &self.metrics.team_name(origin),
        )
    }

    fn record(&self, sums: Sums) {
        if let Some(recorder) = &self.recorder {
            recorder.add(sums);
        }
    }
}
