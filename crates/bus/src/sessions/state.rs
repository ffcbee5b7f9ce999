//! The sessions of two agents, and what each message between them does to those.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tersely_message::{Message, Value};

use super::{Detail, Terms, context, namespace_of};
use crate::time::{Time, millis};
use crate::types::directory::Directory;
use crate::types::error::{Error, ErrorKind, Result, quoted, refuse_errors};
use crate::types::fields::{field_is_true, field_text, registered_extension, sender_of};

const MAX_OPEN: usize = 256;
/// So many ended sessions are remembered, to refuse what still names them.
const MAX_ENDED: usize = 64;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SessionPair {
    /// By `sid`. A session without one is under the empty string.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    sessions: BTreeMap<String, SessionState>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SessionState {
    /// Each side's terms, as a `HELLO`. The session is open when both are there.
    offers: BTreeMap<String, String>,
    /// The extensions proposed since, each with who proposed it, and those accepted.
    proposed: BTreeSet<(String, String)>,
    accepted: Vec<String>,
    /// A JSON object, as text so that its numbers keep their spelling.
    context: Option<String>,
    heard_at: Time,
    is_closed: bool,
}

fn conflict(message: String, hint: &str) -> Error {
    Error::new(ErrorKind::Conflict, message).with_hint(hint)
}

impl SessionState {
    /// What was agreed, or so far offered.
    pub(crate) fn terms(&self) -> Option<Terms> {
        let offers = self.offers.values().filter_map(|hello| read_offer(hello));
        let mut terms = offers.reduce(|one, other| one.common(&other))?;
        for name in &self.accepted {
            terms.support(name);
        }
        Some(terms)
    }

    pub(crate) fn is_agreed(&self) -> bool {
        self.offers.len() == 2
    }

    pub(crate) fn context(&self) -> Value {
        let Some(json) = &self.context else { return Value::Map(Vec::new()) };
        json.parse().unwrap_or_else(|_| {
            tracing::warn!("a session's stored context can't be parsed, and reads as empty");
            Value::Map(Vec::new())
        })
    }

    /// Why it has ended, if it has.
    fn end_reason(&self, now: Time) -> Option<String> {
        if self.is_closed {
            return Some("was closed".into());
        }
        let timeout = self.terms()?.timeout()?;
        if now > self.heard_at + millis(timeout) {
            return Some(format!("ended after {timeout:?} of silence"));
        }
        None
    }

    fn is_open(&self, now: Time) -> bool {
        self.end_reason(now).is_none()
    }

    /// Refuses what the two haven't agreed to.
    fn check(&self, message: &Message, sid: &str, directory: &Directory) -> Result<()> {
        // A session that was begun by SYNC has no terms.
        let Some(terms) = self.terms() else {
            return refuse_errors(directory.checker.check(message));
        };

        // While only one side has made an offer, neither bodies nor extensions are agreed.
        let allows_bodies = self.is_agreed() && terms.detail() != Detail::Brief;
        let extensions = if self.is_agreed() { terms.extensions() } else { &[] };

        if message.body().is_some() && !allows_bodies {
            let reason = format!("the session {} has not agreed on bodies", quoted(sid));
            let hint = "put it in the payload, or agree on hybrid:T and a detail other than brief";
            return Err(conflict(reason, hint));
        }
        for line in std::iter::once(message).chain(message.also()) {
            if let Some((namespace, _)) = line.command().split_once('.')
                && !extensions.iter().any(|name| namespace_of(name) == namespace)
            {
                let reason = format!(
                    "the session {} has not agreed on the extension {}",
                    quoted(sid),
                    quoted(namespace)
                );
                return Err(conflict(reason, "offer it in HELLO, or with META:ext:NAME|propose:T"));
            }
        }

        let schemas = directory.listing.schemas(extensions.iter());
        refuse_errors(directory.checker.clone().extensions(schemas).check(message))
    }

    fn apply(&mut self, message: &Message, sender: &str) -> Result<()> {
        match (message.command(), field_text(message, "ext")) {
            ("HELLO", _) => {
                let offer = Terms::read(message)?.hello().build()?;
                self.offers.insert(sender.into(), offer.to_string());
            }
            ("BYE", _) => self.is_closed = true,
            ("SYNC", _) => {
                self.context = Some(context::updated(self.context(), message)?.to_string());
            }
            ("META", Some(name))
                if field_is_true(message, "propose") || registered_extension(message).is_some() =>
            {
                self.proposed.insert((name.into(), sender.into()));
            }
            (answer @ ("ACK" | "NAK"), Some(name)) => {
                // An agent can answer only the other side's proposal.
                let count = self.proposed.len();
                self.proposed.retain(|(proposal, proposer)| proposal != name || proposer == sender);
                let was_proposed = self.proposed.len() < count;
                if answer == "ACK" && was_proposed {
                    self.accepted.push(name.into());
                }
            }
            // A NAK in answer to the first HELLO declines the session.
            ("NAK", None) if self.offers.len() == 1 && !self.offers.contains_key(sender) => {
                self.is_closed = true;
            }
            _ => {}
        }
        Ok(())
    }
}

fn read_offer(hello: &str) -> Option<Terms> {
    if let Ok(message) = hello.parse()
        && let Ok(terms) = Terms::read(&message)
    {
        return Some(terms);
    }
    tracing::warn!("a session's stored offer can't be parsed, and is ignored");
    None
}

impl SessionPair {
    /// The `sid` that a message means. One that has none means the only session, if there is just
    /// one.
    fn resolve_sid(&self, sid: Option<&str>, now: Time) -> String {
        if let Some(sid) = sid {
            return sid.into();
        }
        let mut open = self.sessions.iter().filter(|(_, state)| state.is_open(now));
        match (open.next(), open.next()) {
            (Some((only, _)), None) => only.clone(),
            _ => String::new(),
        }
    }

    /// A new `sid`. It is short, as every message of the session carries it.
    pub(crate) fn unused_id(&self) -> String {
        loop {
            let sid = format!("s{}", fastrand::u32(100_000..1_000_000));
            if !self.sessions.contains_key(&sid) {
                return sid;
            }
        }
    }

    /// The open session that a `sid` means, with its id.
    pub(crate) fn open(&self, sid: Option<&str>, now: Time) -> Option<(String, &SessionState)> {
        let sid = self.resolve_sid(sid, now);
        let state = self.sessions.get(&sid).filter(|state| state.is_open(now))?;
        Some((sid, state))
    }

    /// Lets a message take effect, or refuses it.
    pub(super) fn apply(
        &mut self,
        message: &Message,
        directory: &Directory,
        now: Time,
    ) -> Result<()> {
        let command = message.command();
        let named = field_text(message, "sid");
        let sid = self.resolve_sid(named, now);

        if let Some(state) = self.sessions.get(&sid) {
            if let Some(reason) = state.end_reason(now) {
                if command == "HELLO" || (named.is_none() && context::is_set_by(message)) {
                    self.begin(&sid, now)?;
                } else if named.is_none() || matches!(command, "ACK" | "NAK" | "ERR" | "BYE") {
                    // Last answers, such as the ACK of a BYE, come after the end.
                    return Ok(());
                } else {
                    return Err(conflict(
                        format!("the session {} {reason}", quoted(&sid)),
                        "open it again with HELLO",
                    ));
                }
            }
        } else if command == "HELLO" || context::is_set_by(message) {
            self.begin(&sid, now)?;
        } else {
            // `sid` may be a stream's, or mean something else to the two.
            return refuse_errors(directory.checker.check(message));
        }

        let state = self.sessions.entry(sid.clone()).or_default();
        if command != "HELLO" {
            state.check(message, &sid, directory)?;
        }
        state.heard_at = now;
        state.apply(message, sender_of(message)?)
    }

    fn begin(&mut self, sid: &str, now: Time) -> Result<()> {
        let mut ended: Vec<_> = self
            .sessions
            .iter()
            .filter(|(_, state)| !state.is_open(now))
            .map(|(sid, state)| (state.heard_at, sid.clone()))
            .collect();
        if self.sessions.len() - ended.len() >= MAX_OPEN {
            let reason =
                format!("the two agents have reached the limit of {MAX_OPEN} open sessions");
            return Err(Error::new(ErrorKind::Full, reason)
                .with_hint("close some with BYE, or give each a ttl"));
        }

        ended.sort_unstable();
        for (_, old_sid) in ended.iter().rev().skip(MAX_ENDED) {
            self.sessions.remove(old_sid);
        }
        self.sessions.insert(sid.into(), SessionState::default());
        Ok(())
    }
}
