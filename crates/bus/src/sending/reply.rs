//! Addresses a reply, and links it to what it answers.

use tersely_message::{Dialect, Message, ail};
use tersely_system::hash::digest;

use super::{Receipt, send};
use crate::core::Core;
use crate::types::content::Content;
use crate::types::directory::Directory;
use crate::types::error::Result;
use crate::types::fields::field_text;
use crate::types::id::MessageId;
use crate::types::letter::Letter;
use crate::types::mail::{Mail, NoteDraft, Source};
use crate::types::name::group_in;

/// Sends `mail` as `agent`'s reply to `letter`.
///
/// `delivered_as` is the letter's id, or that of the `RETRY` that brought it again.
pub(crate) async fn send_reply(
    core: &Core,
    agent: &str,
    letter: &Letter,
    delivered_as: MessageId,
    mail: Mail,
) -> Result<Receipt> {
    let cc = inherited_cc(letter, agent, &*core.directory().await?);
    let (source, fingerprint) = with_link(mail.source, letter, cc.as_deref())?;

    let mut receiver = mail.receiver;
    let lacks_receiver =
        matches!(&source, Source::Command(message) if message.receiver().is_none());
    if receiver.is_none() && lacks_receiver {
        receiver = Some(letter.sender().into());
    }

    // With this key, a handler that runs twice sends the same reply only once.
    let key =
        mail.key.unwrap_or_else(|| format!("reply to {delivered_as} {}", digest([&*fingerprint])));
    let reply = Mail { source, key: Some(key), receiver, answered: Some(letter.clone()) };
    send(core, Some(agent), reply).await
}

/// Whether a text that answers a letter is the body of a note, and not a message in a dialect.
pub fn is_reply_in_words(letter: &Letter, text: &str) -> bool {
    if Dialect::of(text) == Some(Dialect::A2al) {
        return false;
    }
    match ail::decode(text) {
        // `LGTM` is valid AIL too, so the answer to a note is a command only if it has a route.
        Ok(command) => letter.note().is_some() && command.receiver().is_none(),
        Err(_) => true,
    }
}

/// The reply with its link, and a fingerprint that tells it from another reply.
fn with_link(source: Source, letter: &Letter, cc: Option<&str>) -> Result<(Source, String)> {
    match source {
        Source::Text(text) => {
            let Content { message, note, .. } = Content::read(&text)?;
            match note {
                Some(note) => with_link(Source::Note(*note), letter, cc),
                None => with_link(Source::Command(message), letter, cc),
            }
        }
        Source::Command(message) => {
            let linked = link_command(message, letter)?;
            let fingerprint = linked.to_string();
            Ok((Source::Command(linked), fingerprint))
        }
        Source::Note(note) => {
            let note = note.with_prose_in_body();
            let mut draft = NoteDraft::new(note.body().unwrap_or(""));
            for (key, value) in note.header() {
                draft = draft.field(key, value);
            }
            with_link(Source::Draft(draft), letter, cc)
        }
        Source::Draft(draft) => {
            let linked = link_note(draft, letter).or_field("cc", cc);
            let fields = linked.fields.iter().flat_map(|(key, value)| [key.as_str(), value]);
            let fingerprint = digest(fields.chain([linked.body.as_str()]));
            Ok((Source::Draft(linked), fingerprint))
        }
    }
}

fn link_command(reply: Message, letter: &Letter) -> Result<Message> {
    let lacks_ref = reply.get("ref").is_none();
    let lacks_sid = reply.get("sid").is_none();

    let mut builder = reply.into_builder();
    if lacks_ref {
        builder = builder.field("ref", letter.name());
    }
    if lacks_sid && let Some(sid) = letter.message().get("sid") {
        builder = builder.field("sid", sid.clone());
    }
    Ok(builder.build()?)
}

fn link_note(draft: NoteDraft, letter: &Letter) -> NoteDraft {
    let name = match letter.own_id() {
        Some(id) if fits_header(id) => id.to_owned(),
        _ => letter.id().to_string(),
    };
    draft
        .or_field("to", Some(letter.sender()))
        .or_field("topic", inherited(letter, "topic").or(Some(&name)))
        .or_field("thread", inherited(letter, "thread"))
        .or_field("in-reply-to", Some(&name))
}

/// Those who got a copy of a note, but for the agent that replies.
///
/// A note from a file may copy in people who aren't on the bus, and they must not fail the reply.
fn inherited_cc(letter: &Letter, agent: &str, directory: &Directory) -> Option<String> {
    let mut names = letter.note()?.cc();
    names.retain(|name| match group_in(name) {
        Some(group) => directory.group(group).is_ok(),
        None => directory.inbox_for(name).is_ok_and(|inbox| inbox.as_str() != agent),
    });
    if names.is_empty() { None } else { Some(names.join(", ")) }
}

/// A field of the letter that the header of its reply repeats.
fn inherited<'l>(letter: &'l Letter, key: &str) -> Option<&'l str> {
    let in_header = letter.note().and_then(|note| note.get(key));
    in_header.or(field_text(letter.message(), key).filter(|text| fits_header(text)))
}

fn fits_header(text: &str) -> bool {
    !text.contains([';', ',', '\n', '\r']) && text.trim() == text && !text.is_empty()
}
