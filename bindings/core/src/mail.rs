//! Mail as a package hands it over, and letters and receipts as it gets them back.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;
use tersely::Value;
use tersely::bus::internal;
use tersely::bus::{Letter, Mail, NoteDraft, Receipt};
use tersely_message::internal::Payload;

use crate::fault::Result;

/// Reads a text in either dialect, or a JSON form.
pub(crate) fn parse_mail(text: &str) -> Result<Mail> {
    if !text.trim_start().starts_with('{') {
        return Ok(text.into());
    }

    match Payload::in_json_form(text) {
        Ok(Payload::Note(note)) => Ok(note.into()),
        Ok(payload) => Ok(payload.into_message()?.into()),
        // A note's header may lack what the bus fills in, such as the sender.
        Err(problem) => match parse_note_draft(text) {
            Some(draft) => Ok(draft.into()),
            None => Err(problem.into()),
        },
    }
}

/// Reads an object that has a `header` of texts, perhaps a `body`, and nothing else.
fn parse_note_draft(json: &str) -> Option<NoteDraft> {
    let form: Value = json.parse().ok()?;
    let Value::Map(fields) = &form else { return None };
    if !fields.iter().all(|(key, _)| key == "header" || key == "body") {
        return None;
    }

    let Value::Map(header) = form.get("header")? else { return None };
    let body = match form.get("body") {
        Some(body) => body.as_str()?,
        None => "",
    };

    let mut draft = NoteDraft::new(body);
    for (key, value) in header {
        draft = draft.field(key, value.as_str()?);
    }
    Some(draft)
}

pub(crate) fn receipt_json(receipt: Receipt) -> String {
    json!({"id": receipt.id.to_string(), "repeat": receipt.is_repeat}).to_string()
}

/// A letter with its message's JSON form, and the fields of `extra` beside its own.
#[derive(Serialize)]
pub(crate) struct LetterJson<E = ()> {
    #[serde(flatten)]
    letter: internal::LetterJson,
    message: Option<Box<RawValue>>,
    #[serde(flatten)]
    extra: E,
}

impl LetterJson {
    pub(crate) fn new(letter: &Letter) -> Self {
        Self::with(letter, letter.text(), ())
    }
}

impl<E> LetterJson<E> {
    /// `text` is what the reader is shown, which may be packed.
    pub(crate) fn with(letter: &Letter, text: Cow<str>, extra: E) -> Self {
        // A message's JSON form is always JSON. If it were not, the letter would still have its text.
        let message = RawValue::from_string(letter.message().to_json()).ok();
        Self { letter: internal::LetterJson::new(letter, text), message, extra }
    }
}
