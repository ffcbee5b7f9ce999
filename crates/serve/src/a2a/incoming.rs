//! Turns an A2A message into mail for an agent.

use a2a::A2AError;
use tersely_bus::internal::says_the_same;
use tersely_bus::{Letter, Mail, NoteDraft};
use tersely_message::a2al::Note;
use tersely_message::internal::Payload;
use tersely_message::{Message, Value};

use super::{Result, refused};

const LONGEST_TOPIC: usize = 60;
const LONGEST_CONTEXT: usize = 256;
/// The fields that a message may gain on its way to the bus.
const ADDED: [&str; 6] = ["id", "in-reply-to", "ref", "sid", "thread", "topic"];

fn payload(message: &a2a::Message) -> Result<Payload> {
    Payload::in_a2a(&serde_json::to_string(message).unwrap_or_default()).map_err(refused)
}

/// Whether a stored message is this one, sent before.
pub(super) fn is_stored_as(message: &a2a::Message, letter: &Letter) -> bool {
    let given = payload(message).ok().and_then(|payload| payload.into_message().ok());
    given.is_some_and(|given| says_the_same(letter, &given, &ADDED))
}

/// The message's id is its key, so a client may send it again.
pub(super) fn mail(message: &a2a::Message, agent: &str, thread: Option<&str>) -> Result<Mail> {
    if message.message_id.is_empty() {
        return Err(A2AError::invalid_params("the message needs a messageId"));
    }
    let is_unfit = |thread: &str| {
        thread.len() > LONGEST_CONTEXT
            || thread.contains([';', '\n', '\r'])
            || thread.trim() != thread
    };
    if thread.is_some_and(is_unfit) {
        let rule = format!(
            "up to {LONGEST_CONTEXT} bytes, with no `;`, no line break and no white space at an edge"
        );
        return Err(A2AError::invalid_params(format!(
            "a contextId names a thread, and so has {rule}"
        )));
    }
    let mail = match payload(message)? {
        Payload::Command(command) => in_thread(command, thread)?.into(),
        Payload::Note(note) => note_in_thread(note, thread)?,
        Payload::Words(words) => {
            let draft = NoteDraft::new(&words).to(agent);
            let draft = if message.task_id.as_ref().is_none_or(String::is_empty) {
                draft.topic(topic_of(&words))
            } else {
                draft
            };
            thread.into_iter().fold(draft, |draft, thread| draft.field("thread", thread)).into()
        }
    };
    Ok(Mail::to(mail, agent).key(format!("a2a {agent} {}", message.message_id)))
}

/// The thread that a message must be given, if it doesn't name it already.
fn lacking<'t>(own: Option<&str>, thread: Option<&'t str>) -> Result<Option<&'t str>> {
    match own.zip(thread) {
        Some((own, thread)) if own != thread => Err(A2AError::invalid_params(format!(
            "the message's thread `{own:.80}` is not its context `{thread}`"
        ))),
        _ => Ok(thread.filter(|_| own.is_none())),
    }
}

fn in_thread(command: Message, thread: Option<&str>) -> Result<Message> {
    let own =
        command.get("thread").map(|own| own.as_str().map_or_else(|| own.to_string(), String::from));
    match lacking(own.as_deref(), thread)? {
        Some(thread) => {
            command.into_builder().field("thread", Value::from(thread)).build().map_err(refused)
        }
        None => Ok(command),
    }
}

fn note_in_thread(note: Note, thread: Option<&str>) -> Result<Mail> {
    let note = note.with_prose_in_body();
    let carried = Message::from(note.clone());
    match lacking(note.get("thread"), thread)? {
        None => Ok(note.into()),
        // With one more field in its header, it would carry its command no longer.
        Some(_) if carried.command() != "NOTE" => in_thread(carried, thread).map(Mail::from),
        Some(thread) => {
            Note::new(note.header().chain([("thread", thread)]), note.body().unwrap_or_default())
                .map(Mail::from)
                .map_err(refused)
        }
    }
}

/// The first few words, as far as a header can hold them.
fn topic_of(words: &str) -> String {
    let mut topic = String::new();
    for word in words
        .split(|c: char| !c.is_alphanumeric() && !"-'".contains(c))
        .filter(|word| !word.is_empty())
        .take(6)
    {
        topic.extend([" ", word]);
    }
    match topic[..topic.floor_char_boundary(LONGEST_TOPIC)].trim() {
        "" => "message".into(),
        topic => topic.into(),
    }
}
