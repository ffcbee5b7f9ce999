//! Messages in either dialect.

use serde::Deserialize;
use tersely::a2al::{self, Defaults, Note, Vocabulary};
use tersely::ail::{self, Extensions};
use tersely::{Dialect, Message};
use tersely_message::internal::Payload;

use crate::fault::{Fault, Result};
use crate::json::to_json;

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

/// The extensions of AIL that a text registers.
pub(crate) fn load_extensions(registrations: Option<&str>) -> Result<Extensions> {
    let mut extensions = Extensions::new();
    if let Some(text) = registrations {
        extensions.load(text)?;
    }
    Ok(extensions)
}

/// Writes a JSON form as text. Unless a dialect is named, a note becomes A2AL and all else AIL.
pub(crate) fn encode(json: &str, encoding: Encoding) -> Result<String> {
    let Encoding { dialect, ascii, date, topic } = encoding;
    let mut defaults = Defaults::new();
    if let Some(date) = date {
        defaults = defaults.date(date);
    }
    if let Some(topic) = topic {
        defaults = defaults.topic(topic);
    }

    Ok(match (Payload::in_json_form(json)?, dialect) {
        (Payload::Note(note), None | Some(DialectName::A2al)) => note.to_string(),
        (payload, Some(DialectName::A2al)) => {
            Note::from_message(&payload.into_message()?, &defaults)?.to_string()
        }
        (payload, _) => ail::Encoder::new().ascii(ascii).encode(&payload.into_message()?),
    })
}

pub(crate) fn decode_note(text: &str, is_lenient: bool) -> Result<Note> {
    if is_lenient {
        let (note, _problems) = a2al::decode_lenient(text)?;
        Ok(note)
    } else {
        Ok(a2al::decode(text)?)
    }
}

pub(crate) fn decode(text: &str, is_lenient: bool) -> Result<Message> {
    if is_note(text) {
        Ok(decode_note(text, is_lenient)?.into())
    } else if is_lenient {
        let (message, _problems) = ail::decode_lenient(text)?;
        Ok(message)
    } else {
        Ok(ail::decode(text)?)
    }
}

/// The problems of one message, as a JSON list of faults.
pub(crate) fn check(text: &str, is_strict: bool, extensions: Extensions) -> String {
    let (mut problems, decoding_problem) = if is_note(text) {
        let checker = a2al::Checker::new().strict(is_strict);
        (checker.check_text(text), a2al::decode(text).err())
    } else {
        let checker = ail::Checker::new().strict(is_strict).extensions(extensions);
        (checker.check_text(text), ail::decode(text).err())
    };

    // A checker accepts a text of several messages, and only decoding refuses it.
    if let Some(problem) = decoding_problem
        && problem.code() == "several-messages"
    {
        problems.push(problem);
    }

    let faults: Vec<_> = problems.into_iter().map(Fault::from).collect();
    to_json(&faults)
}

pub(crate) fn expand(text: &str, extensions: &Extensions) -> Result<String> {
    if is_note(text) {
        Ok(a2al::expand(&a2al::decode(text)?, &Vocabulary::new()))
    } else {
        Ok(ail::expand(&ail::decode(text)?, extensions))
    }
}

pub(crate) fn prompt(dialect: DialectName, extensions: &Extensions) -> Result<String> {
    Ok(match dialect {
        DialectName::Ail => ail::prompt(extensions),
        DialectName::A2al => a2al::prompt(&Vocabulary::new(), &[])?,
    })
}
