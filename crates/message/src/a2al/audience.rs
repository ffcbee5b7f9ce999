//! Whether to write A2AL or Markdown.

use super::lexicon::has;
use super::note::Note;
use super::party::parties;
use super::traffic::Traffic;
use crate::dialect::Dialect;
use crate::problem::Result;

const AGENT_FOLDERS: [&str; 3] = ["agent-channel", ".a2a", "inbox-internal"];

/// Words that name a kind of document wherever they stand in a name.
const DOCUMENTS: [&str; 6] =
    ["postmortem", "post-mortem", "rca", "adr", "decision-record", "design-doc"];

/// Words that do so only at a name's end: `api-design`, but not `design-review-ack`.
const DOCUMENT_ENDINGS: [&str; 3] = ["design", "decision", "spec"];

const AGENT_ROLES: [&str; 5] = ["agent", "ai", "bot", "llm", "assistant"];

/// The rule that decides between A2AL and Markdown. Of those that apply, the first here wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Rule {
    /// A person will read it.
    HumanReader,
    /// Its path names a post-mortem, a decision record or a design.
    Document,
    /// The note being answered says `audience=mixed`.
    MixedAudience,
    /// The note being answered, or another of its thread, says `audience=agent`.
    AgentThread,
    /// The message being answered is AIL, or its sender's role says that it is an agent.
    AgentSender,
    /// Its path is under `agent-channel/`, `.a2a/` or `inbox-internal/`.
    AgentPath,
    /// Nothing says that only agents will read it.
    Unclear,
}

impl Rule {
    /// Whether it asks for A2AL rather than Markdown.
    pub fn wants_a2al(self) -> bool {
        matches!(self, Self::AgentThread | Self::AgentSender | Self::AgentPath)
    }

    /// Its name, such as `agent-path`, which never changes.
    pub fn name(self) -> &'static str {
        self.words().0
    }

    /// Why it applies, in a sentence.
    pub fn reason(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::HumanReader => ("human-reader", "a person will read it"),
            Self::Document => {
                ("document", "people return to post-mortems, decision records and designs")
            }
            Self::MixedAudience => {
                ("mixed-audience", "the note being answered says audience=mixed")
            }
            Self::AgentThread => ("agent-thread", "the thread being answered says audience=agent"),
            Self::AgentSender => {
                ("agent-sender", "the sender being answered declared itself an agent")
            }
            Self::AgentPath => {
                ("agent-path", "agent-channel/, .a2a/ and inbox-internal/ are for agents only")
            }
            Self::Unclear => ("unclear", "nothing says that only agents will read it"),
        }
    }
}

/// What is known of a text that is about to be written.
///
/// ```
/// use tersely_message::a2al::{Audience, Rule};
///
/// assert_eq!(Audience::new().path("team/.a2a/status.txt").rule(), Rule::AgentPath);
/// assert!(!Audience::new().path("team/.a2a/status.txt").human_reader().rule().wants_a2al());
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Audience(Rule);

impl Default for Audience {
    fn default() -> Self {
        Self(Rule::Unclear)
    }
}

impl Audience {
    /// Nothing is known.
    pub fn new() -> Self {
        Self::default()
    }

    fn and(self, rule: Option<Rule>) -> Self {
        Self(rule.map_or(self.0, |rule| rule.min(self.0)))
    }

    /// A person will read it at some point.
    pub fn human_reader(self) -> Self {
        self.and(Some(Rule::HumanReader))
    }

    /// It goes to this file or folder, which need not exist. `/` and `\` both part folders.
    pub fn path(self, path: &str) -> Self {
        let mut parts = Vec::new();
        for part in path.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")) {
            if part == ".." { _ = parts.pop() } else { parts.push(part) }
        }
        let channel = parts.iter().position(|part| AGENT_FOLDERS.contains(part));
        // The folders far above a file say nothing of it.
        let near = &parts[channel.unwrap_or(parts.len().saturating_sub(2))..];
        self.and(channel.map(|_| Rule::AgentPath))
            .and(near.iter().any(|part| is_document(part)).then_some(Rule::Document))
    }

    /// It answers this text: a note, AIL, or anything else. `earlier` may hold more of a note's thread.
    ///
    /// # Errors
    ///
    /// The text is meant as a note, and can't be read.
    pub fn reply_to<'a>(self, text: &'a str, mut earlier: Traffic<'a>) -> Result<Self> {
        match Dialect::of(text) {
            Some(Dialect::A2al) => earlier.add("", text)?,
            _ => return Ok(self.and(crate::ail::decode(text).ok().map(|_| Rule::AgentSender))),
        }
        let Some(last) = earlier.entries.last() else { return Ok(self) };
        let thread = earlier
            .threads()
            .into_iter()
            .find(|thread| thread.iter().any(|entry| entry.index == last.index));
        let is_agent_thread =
            thread.into_iter().flatten().any(|entry| entry.parsed.note.says("audience", "agent"));
        let note = &last.parsed.note;
        Ok(self
            .and(note.says("audience", "mixed").then_some(Rule::MixedAudience))
            .and(is_agent_thread.then_some(Rule::AgentThread))
            .and(is_from_agent(note).then_some(Rule::AgentSender)))
    }

    /// The rule that decides.
    pub fn rule(self) -> Rule {
        self.0
    }
}

fn is_from_agent(note: &Note) -> bool {
    let roles = parties(note.get("from")).into_iter().filter_map(|party| party.role);
    let words: Vec<_> = roles.flat_map(|role| role.split(|c: char| !c.is_alphabetic())).collect();
    note.carried().is_some()
        || words.iter().any(|word| has(&AGENT_ROLES, word)) && !has(&words, "human")
}

fn is_document(name: &str) -> bool {
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem).to_lowercase();
    let words = stem.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    let name = words
        .fold(String::from("-"), |name, word| name + word.strip_suffix('s').unwrap_or(word) + "-");
    DOCUMENTS.iter().any(|word| name.contains(&format!("-{word}-")))
        || DOCUMENT_ENDINGS.iter().any(|word| name.ends_with(&format!("-{word}-")))
}
