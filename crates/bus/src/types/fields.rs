//! The parts of a message that have a meaning for the bus.

use tersely_message::{Message, MessageBuilder, Receiver, Value};

use super::error::{Error, Result, quoted};
use super::name::SYS;
use crate::time::millis;

/// A field that is a string or a number, as text.
pub(crate) fn field_text<'m>(message: &'m Message, key: &str) -> Option<&'m str> {
    message.get(key).and_then(as_text)
}

/// A field that is a whole number and not negative.
pub(crate) fn field_count(message: &Message, key: &str) -> Option<u64> {
    message.get(key)?.as_number()?.as_i64()?.try_into().ok()
}

/// Whether a field is this text, in any case.
pub(crate) fn field_equals(message: &Message, key: &str, text: &str) -> bool {
    field_text(message, key).is_some_and(|own| own.eq_ignore_ascii_case(text))
}

pub(crate) fn field_is_true(message: &Message, key: &str) -> bool {
    message.get(key) == Some(&Value::Bool(true))
}

/// The items of a list, or any other value as a list of one. A missing field has none.
pub(crate) fn field_items<'m>(message: &'m Message, key: &str) -> &'m [Value] {
    match message.get(key) {
        Some(Value::List(items)) => items,
        Some(item) => std::slice::from_ref(item),
        None => &[],
    }
}

/// The ids in a field, which is a list or has commas between them.
pub(crate) fn field_ids<'m>(
    message: &'m Message,
    key: &'static str,
) -> impl Iterator<Item = &'m str> {
    let ids = field_items(message, key).iter().filter_map(as_text).flat_map(|list| list.split(','));
    ids.map(|id| id.trim().trim_start_matches('#')).filter(|id| !id.is_empty())
}

pub(crate) fn as_text(value: &Value) -> Option<&str> {
    value.as_str().or_else(|| Some(value.as_number()?.as_str()))
}

/// The names of the messages that this one answers: `in-reply-to`, `ref`, or as in `ACK:#m1`.
pub(crate) fn reply_links(message: &Message) -> impl Iterator<Item = &str> {
    let marked = field_text(message, "_0").and_then(|first| first.strip_prefix('#'));
    field_ids(message, "in-reply-to").chain(field_ids(message, "ref")).chain(marked)
}

/// `ttl` in milliseconds.
pub(crate) fn ttl_millis(message: &Message) -> Result<Option<u64>> {
    let Some(value) = message.get("ttl") else { return Ok(None) };
    let Some(ttl) = value.as_duration() else {
        let reason = format!("expected a duration as `ttl`, found {}", quoted(&value.to_string()));
        return Err(Error::invalid(reason, "write a number and ms, s, m, h or d, as in 30s"));
    };
    Ok(Some(millis(ttl)))
}

pub(crate) fn sender_of(message: &Message) -> Result<&str> {
    message.sender().ok_or_else(Error::no_sender)
}

pub(crate) fn is_for_bus(message: &Message) -> bool {
    matches!(message.receiver(), Some(Receiver::Single(name)) if name == SYS)
}

/// The name of the extension that a message registers.
pub(crate) fn registered_extension(message: &Message) -> Option<&str> {
    if message.command() != "META" || message.get("schema").is_none() {
        return None;
    }
    field_text(message, "ext")
}

/// The `RES` that answers a `GET`.
pub(crate) fn data_answer(data: Value) -> MessageBuilder {
    Message::builder("RES").field("data", data)
}

/// The `ERR` that answers a question about something that doesn't exist.
pub(crate) fn not_found_answer(what: &str) -> MessageBuilder {
    Message::builder("ERR").field("code", 404).field("msg", format!("no such {what}"))
}
