//! Addresses a reply, and links it to what it answers.

use tersely_message::{Dialect, Message, ail};

use crate::agent::Agent;
use crate::bus::Receipt;
use crate::content::Content;
use crate::error::Result;
use crate::id::MessageId;
use crate::letter::{Letter, word};
use crate::mail::{Mail, NoteDraft, Source};
use crate::util::digest;

impl Agent {
    /// Answers a message's sender, with the link that [`request`](Self::request) and the log look for.
    ///
    /// A command gets `ref` and the session's `sid`; a note gets `in-reply-to`, and the `topic` and
    /// `thread`. What it has already stays. The same reply to the same message is sent once, so a
    /// handler that runs twice doesn't answer twice.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send), or there is no such message.
    pub async fn reply(&self, id: MessageId, mail: impl Into<Mail>) -> Result<Receipt> {
        let mail = mail.into();
        self.reply_to(&self.bus.letter(id).await?, id, mail).await
    }

    /// `occasion` is the letter's id, or that of the `RETRY` that brought it again.
    pub(crate) async fn reply_to(
        &self,
        letter: &Letter,
        occasion: MessageId,
        mail: Mail,
    ) -> Result<Receipt> {
        let (source, text) = linked(mail.source, letter)?;
        let is_addressed =
            !matches!(&source, Source::Command(message) if message.receiver().is_none());
        let receiver = mail.receiver.or_else(|| (!is_addressed).then(|| letter.sender().into()));
        let key = mail.key.or_else(|| Some(format!("reply to {occasion} {}", digest([&*text]))));
        self.send(Mail { source, key, receiver, answered: Some(letter.clone()) }).await
    }
}

/// Whether a text that answers a letter is the body of a note. `LGTM` is AIL too, so the answer to a note is one unless it has a route.
pub fn is_reply_in_words(letter: &Letter, text: &str) -> bool {
    Dialect::of(text) != Some(Dialect::A2al)
        && ail::decode(text)
            .map_or(true, |command| letter.note().is_some() && command.receiver().is_none())
}

/// Whether an agent has sent a letter, or may receive it.
///
/// # Errors
///
/// The agent was removed, or the store fails.
pub async fn is_party_to(agent: &Agent, letter: &Letter) -> Result<bool> {
    let directory = agent.bus.directory().await?;
    let own = directory.agent(&agent.name)?.1;
    Ok(letter.sender() == agent.name()
        || own.iter().any(|queue| letter.envelope().queues.contains(queue)))
}

/// The reply with its link, and a text that tells it from another reply.
fn linked(source: Source, letter: &Letter) -> Result<(Source, String)> {
    match source {
        Source::Text(text) => {
            let Content { message, note, .. } = Content::read(&text)?;
            linked(note.map_or(Source::Command(message), |note| Source::Note(*note)), letter)
        }
        Source::Command(message) => {
            let message = linked_command(message, letter)?;
            let text = message.to_string();
            Ok((Source::Command(message), text))
        }
        Source::Note(note) => {
            let note = note.with_prose_in_body();
            let draft = NoteDraft::new(note.body().unwrap_or_default());
            let draft = note.header().fold(draft, |draft, (key, value)| draft.field(key, value));
            linked(Source::Draft(draft), letter)
        }
        Source::Draft(draft) => {
            let draft = linked_note(draft, letter);
            let fields = draft.fields.iter().flat_map(|(key, value)| [key.as_str(), value]);
            let text = digest(fields.chain([draft.body.as_str()]));
            Ok((Source::Draft(draft), text))
        }
    }
}

fn linked_command(message: Message, letter: &Letter) -> Result<Message> {
    let asked = letter.message();
    let sid = asked.get("sid").filter(|_| message.get("sid").is_none());
    let name = message.get("ref").is_none().then(|| letter.name());
    let fields = name
        .map(|name| ("ref", name.into()))
        .into_iter()
        .chain(sid.map(|sid| ("sid", sid.clone())));
    Ok(fields
        .fold(message.into_builder(), |builder, (key, value)| builder.field(key, value))
        .build()?)
}

fn linked_note(draft: NoteDraft, letter: &Letter) -> NoteDraft {
    let fits = |text: &&str| {
        !text.contains([';', ',', '\n', '\r']) && text.trim() == *text && !text.is_empty()
    };
    let name = letter.own_id().filter(fits).map_or_else(|| letter.id().to_string(), String::from);
    let inherited = |key| {
        letter.note().and_then(|note| note.get(key)).or(word(letter.message(), key).filter(fits))
    };
    draft
        .or_field("to", Some(letter.sender()))
        .or_field("topic", inherited("topic").or(Some(&name)))
        .or_field("thread", inherited("thread"))
        .or_field("in-reply-to", Some(&name))
}
