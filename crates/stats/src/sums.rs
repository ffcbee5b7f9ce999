//! The rows of the ledger, in memory.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::counter::{Counter, Counts, Entry, SentResult};
use crate::outcome::Outcome;
use crate::usage::{Tokens, Usage};

/// The source of a gateway that changes nothing. Its rows say what would have been saved.
pub const MEASURE_ONLY: &str = "measure-only";
/// Peers choose the names of servers, tools, models and teams, so longer ones are cut.
const MAX_NAME_CHARS: usize = 128;

/// Whose traffic a row is about.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Account {
    /// In UTC, like `2026-05-13`.
    pub day: String,
    /// The part of Tersely that saw it.
    pub source: String,
    /// The MCP server's name, or the provider's host.
    pub server: String,
    /// The model, as the provider names it. Empty if it is not known.
    pub model: String,
    /// Empty if the request named none.
    pub team: String,
}

impl Account {
    /// For traffic of today.
    pub fn new(source: &str, server: &str, model: &str, team: &str) -> Self {
        Self {
            day: jiff::Timestamp::now().strftime("%F").to_string(),
            source: source.into(),
            server: truncated(server),
            model: truncated(model),
            team: truncated(team),
        }
    }

    /// Whether the traffic went out unchanged, and was only measured.
    pub fn is_measured(&self) -> bool {
        self.source == MEASURE_ONLY
    }
}

/// What the results of one row have in common.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Key {
    /// Whose they are.
    #[serde(flatten)]
    pub account: Account,
    /// The tool's name.
    pub tool: String,
    /// An [`Outcome::name`].
    pub outcome: String,
    /// What counted them.
    pub tokenizer: String,
}

/// What a gateway counts beside tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    /// A request passed unread, as its method and path are not those of a conversation.
    UnknownPath,
    /// A request passed unchanged, as its body is not a request that we know.
    UnknownBody,
    /// A request passed unchanged, as a signature covers its body.
    Signed,
    /// A reply reported no usage.
    NoUsage,
    /// A request was sent again, and told the provider to drop earlier thinking.
    ThinkingDropped,
}

impl EventKind {
    const ALL: [Self; 5] =
        [Self::UnknownPath, Self::UnknownBody, Self::Signed, Self::NoUsage, Self::ThinkingDropped];

    /// The word that is stored.
    pub fn name(self) -> &'static str {
        match self {
            Self::UnknownPath => "unknown-path",
            Self::UnknownBody => "unknown-body",
            Self::Signed => "signed",
            Self::NoUsage => "no-usage",
            Self::ThinkingDropped => "thinking-dropped",
        }
    }

    /// The kind with this [name](Self::name).
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }
}

/// What the events of one row have in common.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Event {
    /// Whose they are.
    #[serde(flatten)]
    pub account: Account,
    /// An [`EventKind::name`].
    pub kind: String,
    /// The method and path, without ids.
    pub route: String,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Saving {
    pub(crate) counts: Counts,
    /// The tokens saved, by their price. They are none where the provider's usage is not known.
    pub(crate) saved: Tokens,
}

/// Some rows of each table.
#[derive(Debug, Default)]
pub struct Sums {
    pub(crate) savings: BTreeMap<Key, Saving>,
    /// By account, and by the size of the requests.
    pub(crate) usage: BTreeMap<(Account, i64), Usage>,
    pub(crate) events: BTreeMap<Event, i64>,
}

impl Sums {
    pub(crate) fn add_entry(&mut self, source: &str, entry: &Entry, counter: &mut Counter) {
        let account = Account::new(source, &entry.server, "", "");
        let counts = counter.count_entry(entry);
        let saving = Saving { counts, saved: Tokens::default() };
        self.add_saving(key(account, &entry.tool, entry.outcome, counter), saving);
    }

    /// Adds what a provider has reported of one request.
    pub fn add_usage(&mut self, account: Account, usage: Usage) {
        *self.usage.entry((account, usage.size_class())).or_default() += usage;
    }

    /// Adds the results of one request. The model has answered the first `answered` of them before.
    pub fn add_results(
        &mut self,
        account: &Account,
        results: &[SentResult],
        answered: usize,
        usage: Option<Usage>,
        counter: &mut Counter,
    ) {
        // A request may hold thousands of results, and has few tools.
        let mut by_tool = foldhash::HashMap::<_, Saving>::default();
        for (index, result) in results.iter().enumerate() {
            let counts = result.count(counter);
            let saving = by_tool.entry((result.tool(), result.outcome())).or_default();
            saving.counts += counts;

            let Some(usage) = usage else { continue };
            let sent_tokens = if account.is_measured() { counts.before } else { counts.after };
            let is_sent_again =
                index < answered || result.bill() || usage.must_have_cached(sent_tokens);
            let saved = counts.before - counts.after;
            saving.saved += if is_sent_again { usage.sort(0, saved) } else { usage.sort(saved, 0) };
        }

        for ((tool, outcome), saving) in by_tool {
            self.add_saving(key(account.clone(), tool, outcome, counter), saving);
        }
    }

    /// Counts one event.
    pub fn add_event(&mut self, account: Account, kind: EventKind, route: &str) {
        let event = Event { account, kind: kind.name().into(), route: truncated(route) };
        *self.events.entry(event).or_default() += 1;
    }

    fn add_saving(&mut self, key: Key, saving: Saving) {
        let sum = self.savings.entry(key).or_default();
        sum.counts += saving.counts;
        sum.saved += saving.saved;
    }

    pub(crate) fn merge(&mut self, other: Self) {
        for (key, saving) in other.savings {
            self.add_saving(key, saving);
        }
        for (key, usage) in other.usage {
            *self.usage.entry(key).or_default() += usage;
        }
        for (event, count) in other.events {
            *self.events.entry(event).or_default() += count;
        }
    }
}

fn key(account: Account, tool: &str, outcome: Outcome, counter: &Counter) -> Key {
    Key {
        account,
        tool: truncated(tool),
        outcome: outcome.name().into(),
        tokenizer: counter.tokenizer_name(),
    }
}

/// A name as the ledger keeps it.
pub fn truncated(name: &str) -> String {
    name.chars().take(MAX_NAME_CHARS).collect()
}
