//! Messages in either dialect.

use serde::Deserialize;
use tersely::a2al::{self, Defaults, Note, Vocabulary};
use tersely::ail::{self, Extensions};
use tersely::{Dialect, Message};
use tersely_message::internal::Payload;

use crate::fault::{Fault, Result, written};

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum DialectName {
    Ail,
    A2al,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Encoding {
    dialect: Option<DialectName>,
    ascii: bool,
    date: Option<String>,
    topic: Option<String>,
}

fn is_note(text: &str) -> bool {
    Dialect::of(text) == Some(Dialect::A2al)
}

pub(crate) fn extensions(registrations: Option<&str>) -> Result<Extensions> {
    let mut extensions = Extensions::new();
    registrations.into_iter().try_for_each(|text| extensions.load(text))?;
    Ok(extensions)
}

pub(crate) fn encode(
    json: &str,
    Encoding { dialect, ascii, date, topic }: Encoding,
) -> Result<String> {
    let defaults = topic
        .into_iter()
        .fold(date.into_iter().fold(Defaults::new(), Defaults::date), Defaults::topic);
    Ok(match (Payload::in_json_form(json)?, dialect) {
        (Payload::Note(note), None | Some(DialectName::A2al)) => note.to_string(),
        (payload, Some(DialectName::A2al)) => {
            Note::from_message(&payload.into_message()?, &defaults)?.to_string()
        }
        (payload, _) => ail::Encoder::new().ascii(ascii).encode(&payload.into_message()?),
    })
}

pub(crate) fn decode_note(text: &str, is_lenient: bool) -> Result<Note> {
    Ok(if is_lenient { a2al::decode_lenient(text)?.0 } else { a2al::decode(text)? })
}

pub(crate) fn decode(text: &str, is_lenient: bool) -> Result<Message> {
    Ok(match (is_note(text), is_lenient) {
        (true, _) => decode_note(text, is_lenient)?.into(),
        (false, true) => ail::decode_lenient(text)?.0,
        (false, false) => ail::decode(text)?,
    })
}

/// The problems of a text, as a list of faults. A text that holds several messages is not one.
pub(crate) fn check(text: &str, is_strict: bool, extensions: Extensions) -> String {
    let (mut problems, whole) = match is_note(text) {
        true => (a2al::Checker::new().strict(is_strict).check_text(text), a2al::decode(text).err()),
        false => (
            ail::Checker::new().strict(is_strict).extensions(extensions).check_text(text),
            ail::decode(text).err(),
        ),
    };
    problems.extend(whole.filter(|problem| problem.code() == "several-messages"));
    written(&Vec::from_iter(problems.into_iter().map(Fault::from)))
}

pub(crate) fn expand(text: &str, extensions: &Extensions) -> Result<String> {
    Ok(match is_note(text) {
        true => a2al::expand(&a2al::decode(text)?, &Vocabulary::new()),
        false => ail::expand(&ail::decode(text)?, extensions),
    })
}

pub(crate) fn prompt(dialect: DialectName, extensions: &Extensions) -> Result<String> {
    Ok(match dialect {
        DialectName::Ail => ail::prompt(extensions),
        DialectName::A2al => a2al::prompt(&Vocabulary::new(), &[])?,
    })
}
