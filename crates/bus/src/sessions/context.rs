//! A session's context: one object, which `SYNC` sets whole or by path.

use tersely_message::{Message, Value};

use crate::types::error::{Error, Result, quoted};
use crate::types::fields::{data_answer, field_text};

const MAX_PATH_DEPTH: usize = 32;

/// The steps of `ctx.a.b`, if the key is about the context.
fn path(key: &str) -> Option<Vec<&str>> {
    let mut steps = key.split('.');
    if steps.next() != Some("ctx") {
        return None;
    }
    Some(steps.collect())
}

pub(super) fn is_set_by(message: &Message) -> bool {
    message.command() == "SYNC" && message.payload().iter().any(|(key, _)| path(key).is_some())
}

/// Whether a message sets the context, and has nothing else that a handler might need.
pub(crate) fn only_sets_context(message: &Message) -> bool {
    is_set_by(message)
        && message.body().is_none()
        && message.payload().iter().all(|(key, _)| {
            path(key).is_some() || matches!(key.as_str(), "sid" | "id" | "ts" | "pri" | "ttl")
        })
}

pub(crate) fn asks_for_context(message: &Message) -> bool {
    message.command() == "GET" && field_text(message, "_0").and_then(path).is_some()
}

/// The part of a context that a `GET` asks for.
pub(super) fn asked<'c>(context: &'c Value, message: &Message) -> Option<&'c Value> {
    path(field_text(message, "_0")?)?.into_iter().try_fold(context, Value::get)
}

pub(super) fn updated(mut context: Value, message: &Message) -> Result<Value> {
    for (key, value) in message.payload() {
        let Some(steps) = path(key) else { continue };
        if steps.len() > MAX_PATH_DEPTH || (steps.is_empty() && !matches!(value, Value::Map(_))) {
            let hint = format!(
                "write ctx:{{env:prod}}, or ctx.env:prod with up to {MAX_PATH_DEPTH} steps"
            );
            return Err(Error::invalid(format!("{} can't be set to that", quoted(key)), hint));
        }
        set(&mut context, &steps, value.clone());
    }

    // The context must fit the answer to a GET.
    data_answer(context.clone()).build()?;
    Ok(context)
}

fn set(target: &mut Value, steps: &[&str], value: Value) {
    let Some((step, rest)) = steps.split_first() else {
        *target = value;
        return;
    };

    // A path that leads through anything but an object replaces it with one.
    let mut fields = match std::mem::replace(target, Value::Null) {
        Value::Map(fields) => fields,
        _ => Vec::new(),
    };
    let index = fields.iter().position(|(key, _)| key == step).unwrap_or(fields.len());
    if index == fields.len() {
        fields.push((step.to_string(), Value::Null));
    }

    set(&mut fields[index].1, rest, value);
    *target = Value::Map(fields);
}
