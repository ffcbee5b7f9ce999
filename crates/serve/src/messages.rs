//! `POST /messages`

use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use tersely_bus::internal::{is_party_to, is_reply_in_words};
use tersely_bus::{Letter, Mail, MessageId, NoteDraft};
use tersely_message::internal::{Payload, as_body};
use tersely_message::{Dialect, Receiver, ail};
use tracing::debug;

use crate::Shared;
use crate::access::Caller;
use crate::refusal::{Refusal, Result};
use crate::request::{Params, looks_like_json};
use crate::response::json_response;

/// With one of these parameters, the request's body is the body of a note.
const NOTE_PARAMS: [&str; 5] = ["topic", "thread", "status", "refs", "cc"];
const NOTE_HINT: &str = "to send any text or JSON as the body of a note, add ?to=NAME&topic=TOPIC";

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
    let mut known = vec!["to", "reply_to"];
    known.extend(NOTE_PARAMS);
    let params = Params::parse(&uri, &known)?;
    let reply_to = params.parsed::<MessageId>("reply_to", "a message's id")?;
    let text = shared.read_body(body).await?;

    let original = match reply_to {
        Some(id) => Some(letter_to_answer(&shared, &caller, id).await?),
        None => None,
    };
    let is_note_body = is_note_body(&params, original.as_ref(), &text);
    let mut mail =
        if is_note_body { note_with_body(&params, &text)? } else { whole_message(&params, &text)? };
    if let Some(key) = idempotency_key(&headers)? {
        mail = mail.key(key);
    }

    let sent = match &original {
        Some(letter) => caller.agent.reply(letter.id(), mail).await,
        None => caller.agent.send(mail).await,
    };
    let receipt = match sent {
        Ok(receipt) => receipt,
        // The bus wrote the note's header, so a place in the note is not one in the request.
        Err(error) if is_note_body => return Err(Refusal::from(error).without_place()),
        Err(error) => return Err(error.into()),
    };
    debug!(id = %receipt.id, is_repeat = receipt.is_repeat, is_note_body, "accepted a message");

    let status = if receipt.is_repeat { StatusCode::OK } else { StatusCode::CREATED };
    let response = json_response(&Sent { id: receipt.id.to_string(), repeat: receipt.is_repeat });
    Ok((status, response).into_response())
}

async fn letter_to_answer(shared: &Shared, caller: &Caller, id: MessageId) -> Result<Letter> {
    let letter = shared.options.bus.letter(id).await?;
    // A reply takes over the topic and the thread, so it would show the caller something of others' mail.
    if !is_party_to(&caller.agent, &letter).await? {
        return Err(Refusal::forbidden(format!("`{id}` was not sent to {}", caller.agent.name())));
    }
    Ok(letter)
}

fn idempotency_key(headers: &HeaderMap) -> Result<Option<&str>> {
    let Some(value) = headers.get("idempotency-key") else { return Ok(None) };
    let key = str::from_utf8(value.as_bytes())
        .map_err(|_| Refusal::invalid("the Idempotency-Key is not UTF-8"))?;

    // The draft standard quotes the key, and most clients don't.
    let unquoted = key.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    Ok(Some(unquoted.unwrap_or(key)))
}

/// Whether the text is only the body of a note, and not a whole message.
fn is_note_body(params: &Params, original: Option<&Letter>, text: &str) -> bool {
    if NOTE_PARAMS.iter().any(|key| params.text(key).is_some()) {
        return true;
    }
    original.is_some_and(|letter| is_reply_in_words(letter, text) && !is_json_form(text))
}

fn is_json_form(text: &str) -> bool {
    looks_like_json(text) && Payload::in_json_form(text).is_ok()
}

fn is_plain_words(text: &str) -> bool {
    match Dialect::of(text) {
        None => true,
        // A text with a colon is taken for faulty AIL, so that the client is told of the fault.
        Some(Dialect::Ail) => !text.contains(':') && ail::decode(text).is_err(),
        Some(_) => false,
    }
}

fn note_with_body(params: &Params, text: &str) -> Result<Mail> {
    let is_addressed = params.text("to").is_some() && params.text("topic").is_some();
    if !is_addressed && params.text("reply_to").is_none() {
        return Err(Refusal::invalid("a note needs `to` and `topic`, or else `reply_to`"));
    }

    let mut draft = NoteDraft::new(as_body(text));
    for key in ["to"].into_iter().chain(NOTE_PARAMS) {
        if let Some(value) = params.text(key) {
            draft = draft.field(key, value);
        }
    }
    Ok(draft.into())
}

fn whole_message(params: &Params, text: &str) -> Result<Mail> {
    let mail = if looks_like_json(text) {
        from_json_form(text)?
    } else if is_plain_words(text) {
        let message = "the body is not AIL, A2AL or a message's JSON form";
        return Err(Refusal::invalid(message).with_hint(NOTE_HINT));
    } else {
        Mail::new(text)
    };

    match params.text("to") {
        Some(to) => Ok(mail.to(Receiver::named(to))),
        None => Ok(mail),
    }
}

fn from_json_form(json: &str) -> Result<Mail> {
    match Payload::in_json_form(json) {
        Ok(Payload::Note(note)) => Ok(Mail::new(note)),
        Ok(payload) => Ok(Mail::new(payload.into_message()?)),
        // It is valid JSON and no message, so it may be meant as a note's body.
        Err(problem) if problem.code() == "bad-message" => {
            let hint = format!("{}; {NOTE_HINT}", problem.hint());
            Err(Refusal::from(problem).with_hint(hint))
        }
        Err(problem) => Err(problem.into()),
    }
}
