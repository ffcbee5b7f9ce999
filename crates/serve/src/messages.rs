//! `POST /messages`

use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use tersely_bus::internal::{is_party_to, is_reply_in_words};
use tersely_bus::{Letter, Mail, MessageId, NoteDraft};
use tersely_message::internal::Payload;
use tersely_message::internal::as_body;
use tersely_message::{Dialect, Receiver, ail};

use crate::Shared;
use crate::access::Caller;
use crate::refusal::{Refusal, Result, json};
use crate::request::Params;

/// With one of these, the body is that of a note.
const HEADER: [&str; 5] = ["topic", "thread", "status", "refs", "cc"];
const KEY: &str = "idempotency-key";
const WORDS: &str = "to send any text or JSON as the body of a note, add ?to=NAME&topic=TOPIC";

#[derive(Serialize)]
struct Sent {
    id: String,
    repeat: bool,
}

pub(crate) async fn send(
    State(shared): State<Arc<Shared>>,
    caller: Caller,
    uri: Uri,
    headers: HeaderMap,
    body: Body,
) -> Result<Response> {
    let params = Params::of(&uri, &[&["to", "reply_to"], &HEADER[..]].concat())?;
    let (answered, text) =
        (params.parsed::<MessageId>("reply_to", "a message's id")?, shared.text_of(body).await?);
    let answered = match answered {
        Some(id) => Some(answerable(&shared, &caller, id).await?),
        None => None,
    };
    let is_words = HEADER.iter().any(|key| params.text(key).is_some())
        || answered
            .as_ref()
            .is_some_and(|letter| is_reply_in_words(letter, &text) && !is_json_form(&text));
    let mail = if is_words { note(&params, &text)? } else { whole(&params, &text)? };
    let mail = key_in(&headers)?.into_iter().fold(mail, Mail::key);
    let sent = match &answered {
        Some(letter) => caller.agent.reply(letter.id(), mail).await,
        None => caller.agent.send(mail).await,
    };
    let receipt = sent
        .map_err(|error| if is_words { Refusal::from(error).unplaced() } else { error.into() })?;
    let status = if receipt.is_repeat { StatusCode::OK } else { StatusCode::CREATED };
    Ok((status, json(&Sent { id: receipt.id.to_string(), repeat: receipt.is_repeat }))
        .into_response())
}

/// A reply takes over the topic and the thread, so it would show the caller something of others' mail.
async fn answerable(shared: &Shared, caller: &Caller, id: MessageId) -> Result<Letter> {
    let letter = shared.options.bus.letter(id).await?;
    match is_party_to(&caller.agent, &letter).await? {
        true => Ok(letter),
        false => Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "forbidden",
            format!("`{id}` was not sent to {}", caller.agent.name()),
        )),
    }
}

/// The draft standard quotes the key, and most clients don't.
fn key_in(headers: &HeaderMap) -> Result<Option<&str>> {
    let Some(key) = headers.get(KEY) else { return Ok(None) };
    let key = str::from_utf8(key.as_bytes())
        .map_err(|_| Refusal::invalid("the Idempotency-Key is not UTF-8"))?;
    Ok(Some(key.strip_prefix('"').and_then(|key| key.strip_suffix('"')).unwrap_or(key)))
}

fn is_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '['])
}

fn is_plain_words(text: &str) -> bool {
    Dialect::of(text).is_none_or(|dialect| {
        dialect == Dialect::Ail && !text.contains(':') && ail::decode(text).is_err()
    })
}

fn is_json_form(text: &str) -> bool {
    is_json(text) && Payload::in_json_form(text).is_ok()
}

fn note(params: &Params, text: &str) -> Result<Mail> {
    if params.text("reply_to").or(params.text("to").and(params.text("topic"))).is_none() {
        return Err(Refusal::invalid("a note needs `to` and `topic`, or else `reply_to`"));
    }
    let fields = ["to"].into_iter().chain(HEADER).filter_map(|key| Some((key, params.text(key)?)));
    Ok(fields
        .fold(NoteDraft::new(as_body(text)), |draft, (key, value)| draft.field(key, value))
        .into())
}

fn whole(params: &Params, text: &str) -> Result<Mail> {
    let mail = match is_json(text).then(|| Payload::in_json_form(text)) {
        Some(Ok(Payload::Note(note))) => Mail::new(note),
        Some(Ok(payload)) => Mail::new(payload.into_message()?),
        Some(Err(problem)) if problem.code() == "bad-message" => {
            let hint = format!("{}; {WORDS}", problem.hint());
            return Err(Refusal::from(problem).with_hint(hint));
        }
        Some(Err(problem)) => return Err(problem.into()),
        None if is_plain_words(text) => {
            return Err(Refusal::invalid("the body is not AIL, A2AL or a message's JSON form")
                .with_hint(WORDS));
        }
        None => Mail::new(text),
    };
    Ok(params.text("to").map(Receiver::named).into_iter().fold(mail, Mail::to))
}
