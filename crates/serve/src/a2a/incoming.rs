//! Turns an A2A message into mail for an agent.

use a2a::A2AError;
use tersely_bus::internal::has_same_content;
use tersely_bus::{Letter, Mail, NoteDraft};
use tersely_message::a2al::Note;
use tersely_message::internal::Payload;
use tersely_message::{Message, Value};

use super::{Result, a2a_error, non_empty};
use crate::value::plain_text;

const MAX_TOPIC_WORDS: usize = 6;
const MAX_TOPIC_BYTES: usize = 60;
const MAX_CONTEXT_BYTES: usize = 256;
/// The fields that a message may gain on its way to the bus.
const ADDED_FIELDS: [&str; 6] = ["id", "in-reply-to", "ref", "sid", "thread", "topic"];

/// The mail that a message stands for. `context` becomes its thread.
pub(super) fn mail(message: &a2a::Message, agent: &str, context: Option<&str>) -> Result<Mail> {
    if message.message_id.is_empty() {
        return Err(A2AError::invalid_params("the message needs a messageId"));
    }
    if let Some(context) = context {
        check_context(context)?;
    }

    let mail: Mail = match payload(message)? {
        Payload::Command(command) => command_in_thread(command, context)?.into(),
        Payload::Note(note) => note_in_thread(note, context)?,
        Payload::Words(words) => {
            let mut draft = NoteDraft::new(&words).to(agent);
            // A message that goes on with a task is a reply, and takes its topic from what it answers.
            if non_empty(&message.task_id).is_none() {
                draft = draft.topic(topic_of(&words));
            }
            if let Some(context) = context {
                draft = draft.field("thread", context);
            }
            draft.into()
        }
    };

    // With the message's id as its key, a client may send it again and it is stored once.
    Ok(mail.to(agent).key(format!("a2a {agent} {}", message.message_id)))
}

/// Whether a stored message is this one, sent before.
pub(super) fn is_stored_as(message: &a2a::Message, letter: &Letter) -> bool {
    // A message that can't be read was never stored.
    let Ok(payload) = payload(message) else { return false };
    let Ok(given) = payload.into_message() else { return false };
    has_same_content(letter, &given, &ADDED_FIELDS)
}

fn payload(message: &a2a::Message) -> Result<Payload> {
    let json =
        serde_json::to_string(message).expect("a message read from JSON can be written as JSON");
    Payload::in_a2a(&json).map_err(a2a_error)
}

/// A context must be fit to be a value in a note's header.
fn check_context(context: &str) -> Result<()> {
    if context.len() > MAX_CONTEXT_BYTES
        || context.contains([';', '\n', '\r'])
        || context.trim() != context
    {
        return Err(A2AError::invalid_params(format!(
            "a contextId names a thread, and so has up to {MAX_CONTEXT_BYTES} bytes, \
             with no `;`, no line break and no white space at an edge"
        )));
    }
    Ok(())
}

/// The context, if a message doesn't name it as its thread already. It must not name another.
fn thread_to_add<'c>(thread: Option<&str>, context: Option<&'c str>) -> Result<Option<&'c str>> {
    match (thread, context) {
        (None, _) => Ok(context),
        (Some(thread), Some(context)) if thread != context => Err(A2AError::invalid_params(
            format!("the message's thread `{thread:.80}` is not its context `{context}`"),
        )),
        (Some(_), _) => Ok(None),
    }
}

fn command_in_thread(command: Message, context: Option<&str>) -> Result<Message> {
    let named = command.get("thread").map(plain_text);
    let Some(thread) = thread_to_add(named.as_deref(), context)? else { return Ok(command) };
    command.into_builder().field("thread", Value::from(thread)).build().map_err(a2a_error)
}

fn note_in_thread(note: Note, context: Option<&str>) -> Result<Mail> {
    let note = note.with_prose_in_body();
    let Some(thread) = thread_to_add(note.get("thread"), context)? else { return Ok(note.into()) };

    // A note that carries a command would stop doing so with one more field in its header.
    let carried = Message::from(note.clone());
    if carried.command() != "NOTE" {
        return Ok(command_in_thread(carried, context)?.into());
    }

    let header = note.header().chain([("thread", thread)]);
    let in_thread = Note::new(header, note.body().unwrap_or_default()).map_err(a2a_error)?;
    Ok(in_thread.into())
}

/// The first few words of a text, without any character that a header can't hold.
fn topic_of(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '\'');
    let mut topic = String::new();
    for word in words.filter(|word| !word.is_empty()).take(MAX_TOPIC_WORDS) {
        topic.push(' ');
        topic.push_str(word);
    }

    match topic[..topic.floor_char_boundary(MAX_TOPIC_BYTES)].trim() {
        "" => "message".into(),
        clipped => clipped.into(),
    }
}
