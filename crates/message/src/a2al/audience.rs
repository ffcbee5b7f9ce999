//! Whether to write A2AL or Markdown.

use super::body::lexicon::has;
use super::header::party::parties;
use super::note::Note;
use super::traffic::Traffic;
use crate::dialect::Dialect;
use crate::problem::Result;

const AGENT_FOLDERS: [&str; 3] = ["agent-channel", ".a2a", "inbox-internal"];

/// Words that name a kind of document wherever they stand in a name.
const DOCUMENTS: [&str; 6] =
    ["postmortem", "post-mortem", "rca", "adr", "decision-record", "design-doc"];

/// Words that name a kind of document only at the end of a name: `api-design`, but not `design-review-ack`.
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
        let (name, _) = self.name_and_reason();
        name
    }

    /// Why it applies, in a sentence.
    pub fn reason(self) -> &'static str {
        let (_, reason) = self.name_and_reason();
        reason
    }

    fn name_and_reason(self) -> (&'static str, &'static str) {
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

    /// Notes that a rule applies. The one that is declared first in [`Rule`] wins.
    fn with(self, rule: Rule) -> Self {
        Self(self.0.min(rule))
    }

    /// A person will read it at some point.
    pub fn human_reader(self) -> Self {
        self.with(Rule::HumanReader)
    }

    /// It goes to this file or folder, which need not exist. `/` and `\` both separate folders.
    pub fn path(mut self, path: &str) -> Self {
        let parts = normalized_parts(path);
        let agent_folder = parts.iter().position(|part| AGENT_FOLDERS.contains(part));
        if agent_folder.is_some() {
            self = self.with(Rule::AgentPath);
        }

        // Folders far above a file say nothing about it. Only the names from the agents' folder
        // down count, or else those of the file and its own folder.
        let nearest = agent_folder.unwrap_or(parts.len().saturating_sub(2));
        if parts[nearest..].iter().any(|part| is_document(part)) {
            self = self.with(Rule::Document);
        }
        self
    }

    /// It answers this text: a note, AIL, or anything else. `earlier` may hold more of a note's thread.
    ///
    /// # Errors
    ///
    /// The text is meant as a note, and can't be read.
    pub fn reply_to<'a>(mut self, text: &'a str, mut earlier: Traffic<'a>) -> Result<Self> {
        if Dialect::of(text) != Some(Dialect::A2al) {
            // Valid AIL shows that an agent wrote it. Any other text says nothing about its sender.
            if crate::ail::decode(text).is_ok() {
                self = self.with(Rule::AgentSender);
            }
            return Ok(self);
        }

        earlier.add("", text)?;
        let Some(answered) = earlier.entries.last() else { return Ok(self) };
        let note = &answered.parsed.note;

        if note.says("audience", "mixed") {
            self = self.with(Rule::MixedAudience);
        }
        if is_in_agent_thread(&earlier, answered.index) {
            self = self.with(Rule::AgentThread);
        }
        if is_from_agent(note) {
            self = self.with(Rule::AgentSender);
        }
        Ok(self)
    }

    /// The rule that decides.
    pub fn rule(self) -> Rule {
        self.0
    }
}

/// The parts of a path, with `.` and `..` resolved.
fn normalized_parts(path: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    parts
}

/// Whether any note in the thread of the entry at `index` says `audience=agent`.
fn is_in_agent_thread(traffic: &Traffic, index: usize) -> bool {
    traffic.threads().iter().any(|thread| {
        thread.iter().any(|entry| entry.index == index)
            && thread.iter().any(|entry| entry.parsed.note.says("audience", "agent"))
    })
}

fn is_from_agent(note: &Note) -> bool {
    if note.carried().is_some() {
        return true;
    }

    // A role like `human agent` is a person's.
    let roles = parties(note.get("from")).into_iter().filter_map(|party| party.role);
    let words: Vec<_> = roles.flat_map(|role| role.split(|c: char| !c.is_alphabetic())).collect();
    words.iter().any(|word| has(&AGENT_ROLES, word)) && !has(&words, "human")
}

fn is_document(name: &str) -> bool {
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem).to_lowercase();

    // `Design_Docs` becomes `-design-doc-`, so that only whole words match, singular or plural.
    let mut words = String::from("-");
    for word in stem.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()) {
        words.push_str(word.strip_suffix('s').unwrap_or(word));
        words.push('-');
    }

    DOCUMENTS.iter().any(|kind| words.contains(&format!("-{kind}-")))
        || DOCUMENT_ENDINGS.iter().any(|kind| words.ends_with(&format!("-{kind}-")))
}
